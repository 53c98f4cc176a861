import { createGate } from "regrant";

/** An in-process gate on one user, with guard options for a standing grant, for approvals and for both. */
export async function localGate(grant = {}) {
  const user = { role: "admin" };
  const records = [];
  const roles = { agentWritable: false, read: () => user, require: { "/role": "admin" } };
  const gate = createGate({ sources: { roles } });
  const request = { recipient: "ada", scope: "tool:*", source: "roles", ttl: "1h" };
  const { token } = await gate.issue({ ...request, ...grant });
  const common = { gate, recipient: "ada", onDecision: (record) => records.push(record) };
  return {
    ...{ gate, user, records },
    reasons: () => records.map((record) => record.reason),
    standing: { ...common, token },
    approval: { ...common, approval: { source: "roles" } },
    both: { ...common, token, approval: { source: "roles" } },
    /** The token of a further standing grant. */
    tokenFor: async (fields) => (await gate.issue({ ...request, ...fields })).token,
    async approveAll() {
      for (const { grant_id } of (await gate.list({ status: "pending" })).grants)
        await gate.approve(grant_id);
    },
  };
}
