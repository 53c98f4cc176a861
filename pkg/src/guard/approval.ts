// The application's side of an approval. These need an issuer key, or an approver's token as the key.
import { withCore } from "../core.js";
import { digest } from "../crypto.js";
import { RegrantError } from "../error.js";
import type { Gate, Grant, Subject } from "../gate/types.js";
import { stringify, stringifyInput } from "../json/stringify.js";
import { expect, isOptional, isText } from "../options.js";
import type { Json } from "../types.js";

/** Names one tool call that asked for approval. */
export interface CallRef {
  recipient: string;
  tool: string;
  /** The framework's id for the call. */
  callId: string;
  /** As `approval.thread` gave it. */
  thread?: string;
}

/** A tool call that asked for approval, as the gate holds it. */
export interface ApprovalRequest extends CallRef {
  grant_id: string;
  scope: string;
  /** Where the facts behind it are read, and about whom. The agent's side chose these and the scope. */
  source: string;
  subject: Subject;
  /** What will execute. Show this, not what saved state or the model says. */
  arguments: Json;
  status: Grant["status"];
  expires_at: string;
}

/** The idempotency key of a call's grant. It finds the same snapshot from any process, with nothing saved. */
export async function keyOf({ recipient, tool, callId, thread }: CallRef): Promise<string> {
  for (const [field, value] of Object.entries({ recipient, tool, callId }))
    expect(isText(value), field, "text");
  expect(isOptional(thread, "string"), "thread", "text");
  return `call-${await digest(recipient, tool, callId, thread)}`;
}

export function toRequest({ recipient, tool, callId, thread }: CallRef, grant: Grant): ApprovalRequest {
  const { grant_id, scope, source, subject, status, expires_at } = grant;
  return {
    recipient,
    tool,
    callId,
    thread,
    grant_id,
    scope,
    source,
    subject,
    arguments: grant.bind[""] ?? null,
    status,
    expires_at,
  };
}

async function grantOf(gate: Gate, call: CallRef): Promise<Grant> {
  const { grants } = await gate.list({ idempotency_key: await keyOf(call), recipient: call.recipient });
  const [grant, other] = grants;
  if (!grant) throw new RegrantError("not_found", `no such call of ${call.tool} asked for approval`);
  if (other)
    throw new RegrantError("conflict", `two API keys asked for approval of this call of ${call.tool}`);
  return grant;
}

/** Looks up what a call asked for, to show it to the person who decides. */
export async function findCall(gate: Gate, call: CallRef): Promise<ApprovalRequest> {
  const grant = await grantOf(gate, call);
  // Whatever holds the checker key can ask under a call's name, on terms of its own.
  if (grant.uses !== 1 || !Object.hasOwn(grant.bind, "")) {
    const problem = "is for more than one run with fixed arguments, so no guard asked for it; reject it";
    throw new RegrantError("conflict", `the grant of this call of ${call.tool} ${problem}`);
  }
  return toRequest(call, grant);
}

/**
 * Approves a call, if `arguments`, which the person saw, are exactly what will execute. With the `token` of a
 * `may_approve` grant, the approval is that person's, and holds only while their grant does.
 */
export async function approveCall(
  gate: Gate,
  call: CallRef & { arguments: unknown } & (
      | { approver?: string; token?: never }
      | { token: string; approver?: never }
    ),
  ...extra: never[]
): Promise<Grant> {
  expect(call?.arguments !== undefined, "arguments", "the arguments that were shown for approval");
  // A token that is missing by mistake must not leave the approval to the issuer key, which may approve anything.
  expect(!("token" in call) || isText(call.token), "token", "the token of an approver's grant");
  expect(extra.length === 0, "token", "it in the call, as in { ...request, token }");
  // An application may keep fields of its own with a request, so only those are refused that were meant as the token.
  for (const [name, value] of Object.entries(call)) {
    const isToken = /token/i.test(name) || (typeof value === "string" && /^rg_[\w-]{38,}$/.test(value));
    expect(
      !isToken || ["token", "approver", "arguments"].includes(name),
      name,
      "an approver's token as token",
    );
  }
  const shown = stringifyInput(call.arguments);
  const request = await findCall(gate, call);
  if (withCore((core) => core.canonical(shown) !== core.canonical(stringify(request.arguments)), String)) {
    const problem = "are not the ones that would execute; show those that findCall returns";
    throw RegrantError.at("conflict", problem, { field: "arguments" });
  }
  const { approver, token } = call;
  const by = token === undefined ? { approver } : { approver, token };
  return gate.approve(request.grant_id, by);
}

/** Rejects a call for good: it cannot be approved afterwards. */
export async function rejectCall(gate: Gate, call: CallRef): Promise<Grant> {
  expect(
    !("token" in Object(call)),
    "token",
    "none: to reject as an approver, connect with their token as the key",
  );
  return gate.revoke((await grantOf(gate, call)).grant_id);
}
