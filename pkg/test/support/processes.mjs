// Processes that run the graphs of drivers/graph-replays.mjs, on a checkpointer that their parent holds.
import { fork } from "node:child_process";
import { fileURLToPath } from "node:url";
import { BaseCheckpointSaver } from "@langchain/langgraph";
import { graphOf } from "../drivers/graph-replays.mjs";
import { localGate } from "./local.mjs";
import { QUIET } from "./paths.mjs";

const SELF = fileURLToPath(import.meta.url);

/** Answers the other side's calls with `answer`, and gives a function that calls the other side. */
function link(port, serde, answer) {
  const waiting = new Map();
  let next = 0;
  const send = async (head, body) =>
    port.send({ ...head, body: Buffer.from((await serde.dumpsTyped({ body }))[1]).toString() });
  port.on("message", async ({ call, reply, error, body: text }) => {
    const { body } = await serde.loadsTyped("json", text);
    if (reply) return waiting.get(reply)(error ? Promise.reject(new Error(error)) : body);
    await answer(body).then(
      (result) => send({ reply: call }, result),
      (failure) => send({ reply: call, error: failure.stack }),
    );
  });
  return (body) =>
    new Promise((resolve) => {
      waiting.set(++next, resolve);
      send({ call: next }, body);
    });
}

/** For each process, a function that has it take one step of a graph, and gives the result and the tool's runs. */
export function sharingProcesses(t, count, checkpointer) {
  return Array.from({ length: count }, () => {
    const child = fork(SELF, { env: { ...process.env, ...QUIET } });
    t.after(() => child.kill());
    return link(child, checkpointer.serde, async ([method, ...args]) => {
      if (method !== "list") return checkpointer[method](...args);
      const tuples = [];
      for await (const tuple of checkpointer.list(...args)) tuples.push(tuple);
      return tuples;
    });
  });
}

function serve() {
  const checkpointer = new BaseCheckpointSaver();
  const parent = link(process, checkpointer.serde, async ({ library, form, step, config }) => {
    let runs = 0;
    const execute = () => `run ${++runs}`;
    const graph = await graphOf(form, {
      library,
      checkpointer,
      execute,
      options: (await localGate()).standing,
    });
    return { result: await graph[step](config), runs };
  });
  for (const method of ["getTuple", "put", "putWrites"]) {
    checkpointer[method] = ({ configurable: { thread_id, checkpoint_ns, checkpoint_id } }, ...args) =>
      parent([method, { configurable: { thread_id, checkpoint_ns, checkpoint_id } }, ...args]);
  }
  checkpointer.list = async function* ({ configurable: { thread_id, checkpoint_ns } }, options) {
    yield* await parent(["list", { configurable: { thread_id, checkpoint_ns } }, options]);
  };
}

if (process.argv[1] === SELF) serve();
