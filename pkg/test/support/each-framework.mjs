import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { after, before, describe } from "node:test";
import { approveCall, findCall } from "regrant";
import { takeReasons } from "../drivers/shared.mjs";
import { hostAndWorld } from "./host.mjs";

export const REFUND = { tool: "refund", callId: "call_refund", input: { amount: 42.17 } };
export const REFUNDED = { tool: "refund", amount: 42.17 };

async function startWorker(name) {
  const child = fork(new URL("../drivers/worker.mjs", import.meta.url), [name]);
  const exited = once(child, "exit").then(() => [{ error: "the worker ended" }]);
  const receive = async () => {
    const [message] = await Promise.race([once(child, "message"), exited]);
    assert.ifError(message.error);
    return message;
  };
  await receive();
  return { resume: (...args) => child.send(args) && receive(), close: () => child.kill() };
}

/** Defines a suite for each real framework, on a real host. Runs start here and resume in other processes. */
export async function inEachFramework(define, sources) {
  const { world, host } = await hostAndWorld(sources);
  for (const name of ["ai", "ai-stream", "ai-v6", "langchain", "langgraph", "openai-agents", "mcp"]) {
    describe(name, () => {
      let driver;
      let workers = [];
      before(async () => {
        [driver, ...workers] = await Promise.all([
          import(`../drivers/${name}.mjs`),
          startWorker(name),
          startWorker(name),
        ]);
      });
      after(() => {
        for (const worker of workers) worker.close();
      });

      async function begin({ calls = [REFUND], user = world.addUser(), ...fields } = {}) {
        const setup = { host: host.url, world: world.url, recipient: user.name, mode: "approval", ...fields };
        const { state, asked, told } = await driver.start(setup, calls);
        const refs = asked.map((call) => ({ ...call, recipient: user.name }));
        return {
          ...{ user, refs, told, reasons: takeReasons() },
          async approve() {
            for (const ref of refs) await approveCall(host.gate, await findCall(host.gate, ref));
          },
          resume: ({ edit = (text) => text, approved = true, worker = 0, ...changes } = {}) =>
            workers[worker].resume({ ...setup, ...changes }, edit(state), approved),
        };
      }

      async function approved(options) {
        const run = await begin(options);
        await run.approve();
        return run;
      }

      define({ name, world, host, begin, approved });
    });
  }
}
