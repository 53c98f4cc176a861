import { createGate } from "regrant";

export const HOUR = 3_600_000;
export const REQUEST = { recipient: "ada", scope: "pay", source: "roles", ttl: "1h" };
export const admin = () => ({ role: "admin" });

/** An in-process gate whose one source is `roles`. */
export function gateOn(source, options) {
  return createGate({ sources: { roles: { agentWritable: false, read: admin, ...source } }, ...options });
}

/** Issues a grant. `call` is a check that it allows. */
export async function grantOn(gate, fields) {
  const { token, grant } = await gate.issue({ ...REQUEST, ...fields });
  const call = { token, recipient: "ada", scope: "pay" };
  const check = (more) => gate.check({ ...call, ...more });
  return { grant, call, check, reason: async (more) => (await check(more)).reason };
}

/** A gate with one grant. Set `state.read` to change what the source does. */
export async function granted({ source, fields, ...options } = {}) {
  const state = { read: source?.read ?? admin };
  const gate = gateOn({ ...source, read: (...args) => state.read(...args) }, options);
  return { gate, state, ...(await grantOn(gate, fields)) };
}
