import { describe } from "node:test";
import { setTimeout } from "node:timers/promises";
import { hostAndWorld, startHost, startInProcess } from "./host.mjs";

/** A `ttl` or `renew_for` that is over when `grantFor` returns. */
export const INSTANT = "0.001ms";

export const requestFor = (user) => ({
  recipient: user.name,
  scope: "read:*",
  source: "directory",
  ttl: "1h",
});

/** A grant for a user, with what can be done to it. */
export async function grantFor(gate, user, fields) {
  const request = { ...requestFor(user), ...fields };
  const { token, grant } = await gate.issue(request);
  // The in-process gate's clock counts whole milliseconds.
  if (Object.values(request).includes(INSTANT)) await setTimeout(2);
  const id = grant.grant_id;
  const call = { token, recipient: user.name, scope: "read:logs" };
  const check = (more) => gate.check({ ...call, ...more });
  return {
    ...{ user, request, token, grant, id, call, check },
    reason: async (more) => (await check(more)).reason,
    state: async () => (await gate.get(id)).state,
    renewAsHolder: (more) => gate.renewAsHolder({ token, recipient: user.name, ...more }),
  };
}

/** Defines one suite for `connect` and one for `createGate`. `sources` are added to the usual ones. */
export async function onBothGates(define, sources) {
  const { world, host } = await hostAndWorld(sources);
  for (const [name, start, { gate }] of [
    ["connect", startHost, host],
    ["createGate", startInProcess, startInProcess(world, sources)],
  ]) {
    const granted = (fields, user = world.addUser()) => grantFor(gate, user, fields);
    describe(name, () => define({ world, gate, granted, start }));
  }
}
