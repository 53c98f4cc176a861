// Tasks, as a scripted server makes them.
import { request } from "./wire.mjs";

/** The result by which a server says that a call became a task. */
export const HANDLES = {
  "2025-11-25": (taskId) => ({ task: { taskId, status: "working" } }),
  "the extension": (taskId) => ({ resultType: "task", taskId, status: "working" }),
};
export const TASK_METHODS = ["tasks/get", "tasks/result", "tasks/update", "tasks/cancel"];
export const NO_SUCH_TASK = -32602;

/** A `result` for a scripted server: each tool call becomes the task that its argument `id` names. */
export const makingTasks =
  (handle = HANDLES["the extension"]) =>
  ({ method, params }) =>
    method === "tools/call" ? handle(params.arguments.id) : {};

export const startTask = (id, more) => request("tools/call", { name: "report", arguments: { id }, ...more });
export const aboutTask = (taskId, method = "tasks/get") => request(method, { taskId });
