import { createGate, memoryStore } from "regrant";

/** A child of a grant, with what can be done to it. */
export async function childOf(gate, parent, fields) {
  const request = { recipient: "helper", scope: "read:logs", ttl: "1h", ...fields };
  const { token, grant } = await gate.delegate(parent.token, request);
  const id = grant.grant_id;
  const call = { token, recipient: request.recipient, scope: "read:logs" };
  const check = (more) => gate.check({ ...call, ...more });
  return {
    ...{ request, token, grant, id, call, check },
    /** The reason of a check, and its `via`. */
    async verdict(more) {
      const { reason, via } = await check(more);
      return [reason, via];
    },
    state: async () => (await gate.get(id)).state,
  };
}

/** Whole numbers below a bound, the same for the same seed. */
export function seeded(seed) {
  let state = seed;
  return (bound) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

/** In-process gates on one store, clock and directory. `before(method, key)` is awaited at each call of the store. */
export function sharedStore(before = () => {}) {
  const inner = memoryStore();
  const shared = { now: Date.UTC(2026, 0), users: {}, keptUntil: new Map(), dropped: new Set(), inner };
  const store = {
    async get(key) {
      await before("get", key);
      return shared.dropped.has(key) ? undefined : inner.get(key);
    },
    async swap(key, expected, next, keepFor) {
      await before("swap", key);
      const isSwapped = inner.swap(key, expected, next, keepFor);
      if (isSwapped) shared.keptUntil.set(key, shared.now + keepFor);
      return isSwapped;
    },
    values: (prefix) => inner.values(prefix),
  };
  const read = (name) => shared.users[name] ?? { role: "admin" };
  const roles = { agentWritable: false, read, require: { "/role": "admin" } };
  shared.open = (options) => createGate({ sources: { roles }, store, clock: () => shared.now, ...options });
  return shared;
}
