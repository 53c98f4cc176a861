import { allows, connect, createGate, type Decision, evaluate, type Gate, guard, type State } from "regrant";
import { exactly } from "./exactly.js";

exactly<Decision>()(evaluate("{}").decision);
// @ts-expect-error: a case has a grant
evaluate({ source_current: {} });

const gate = connect({ url: "http://127.0.0.1:7468", key: "key" });
exactly<Gate>()(
  createGate({
    sources: { roles: { agentWritable: false, read: (name, { signal }) => fetch(name, { signal }) } },
  }),
);
createGate({ sources: { roles: { agentWritable: false, read: ({ team }: { team: string }) => team } } });
// @ts-expect-error: a source that the agent can write proves nothing
createGate({ sources: { roles: { agentWritable: true, read: () => null } } });
// @ts-expect-error: a grant has a lifetime
gate.issue({ recipient: "a", scope: "s", source: "roles" });

const roles = { agentWritable: false, read: () => null } as const;
createGate({
  sources: { roles: { ...roles, mode: "observe", match: { "/groups/*": { any_of: ["support"] } } } },
  onRenewal: (grant, { changed }) => exactly<string[]>()([grant.grant_id, ...changed]),
});
// @ts-expect-error: a source is enforced or observed
createGate({ sources: { roles: { ...roles, mode: "off" } } });

const request = { recipient: "a", scope: "s", source: "roles", ttl: "1h" };
gate.issue({ ...request, renew_for: "30d", limits: [{ at: "/amount", max: 100n }] });
// @ts-expect-error: a limit has no such bound
gate.issue({ ...request, limits: [{ at: "/amount", below: 100 }] });
exactly<State>()((await gate.renew("g", { record_id: "r" })).state);
exactly<State>()((await gate.renewAsHolder({ token: "t", recipient: "a" })).state);
gate.list({ state: "stale", subject: "a", source: "roles" });

const { token } = await gate.issue({ ...request, delegable: true, may_approve: false });
const child = { recipient: "b", scope: "s", ttl_hours: 1 };
exactly<string | undefined>()((await gate.delegate(token, { ...child, uses: 1 })).grant.parent);
// @ts-expect-error: a child has its parent's source
gate.delegate(token, { ...child, source: "roles" });
exactly<string | undefined>()((await gate.approve("g", { token })).approved_with);
exactly<number>()((await gate.revokeAll({ subject: "a", dry_run: true })).count);
// @ts-expect-error: one name or the other
gate.revokeAll({ recipient: "a", subject: "a" });

const call = { token: "t", recipient: "a", scope: "s" };
exactly<boolean>()(allows(await gate.check(call)));
exactly<string | undefined>()((await gate.check(call)).via);
// @ts-expect-error: coverage is no verdict
allows(await gate.covers(call));

const standing = { gate, recipient: "a", token: "t" };
const pay = guard((input: { amount: number }, note: string) => input.amount + note.length, {
  ...standing,
  scope: ({ input }) => `pay:${input.amount.toFixed()}`,
});
exactly<Promise<number>>()(pay({ amount: 1 }, ""));
// @ts-expect-error: the parameters are kept
pay({ amount: "1" }, "");

declare function count(): AsyncGenerator<number, void>;
exactly<AsyncGenerator<number, void>>()(guard(count, standing)());
// @ts-expect-error: a plain function cannot pause
guard(count, { ...standing, approval: { source: "roles" } });
