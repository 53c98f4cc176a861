import type { RegrantError } from "../error.js";
import type { CheckRecord, Gate, Subject } from "../gate/types.js";
import { expect, expectFields, isOptional, isText, milliseconds, type Timeout } from "../options.js";
import type { ApprovalRequest } from "./approval.js";

/** One attempt to run a tool. */
export interface ToolCall<Context = unknown, Input = unknown> {
  tool: string;
  /** What the tool will get, after its schema's defaults and transforms. */
  input: Input;
  /** What the framework hands to the tool beside its input. */
  context: Context;
}

/** A value, or a function that gives it for each call. */
export type PerCall<T, Context, Input> = T | ((call: ToolCall<Context, Input>) => T | Promise<T>);

interface CommonOptions<Context, Input> {
  /** Give it a checker key: nothing here approves, revokes or lists. Without `renewAsHolder`, nothing is renewed. */
  gate: Pick<Gate, "issue" | "check"> & Partial<Pick<Gate, "renewAsHolder">>;
  /** Who acts. Take it from your own session, never from the model or from saved state. */
  recipient: PerCall<string, Context, Input>;
  /** The default is `tool:NAME`. Pass a name from the input through `scopeSegment`. */
  scope?: PerCall<string, Context, Input>;
  /** Lets the calls of one model turn run at once, so that one may be checked before another's effect. */
  concurrent?: boolean;
  /** How often a running call is checked again, such as `"30s"`: from 100 ms to 24 hours. The default is never. */
  recheck?: Timeout;
  /** Gets each record, those of rechecks too. If it throws, the tool does not run, or is stopped. */
  onDecision?(record: CheckRecord, call: ToolCall<Context, Input>): unknown;
  /** Gets each error of the gate. The model is told only its code. */
  onError?(error: RegrantError, call: ToolCall<Context, Input>): unknown;
}

interface Standing<Context, Input> {
  token: PerCall<string | null | undefined, Context, Input>;
  /** What is held to the standing grant's `bind` and `limits`. The default is the input. */
  arguments?(call: ToolCall<Context, Input>): unknown;
}

export interface Approval<Context, Input> {
  source: string;
  /** The default is the recipient. */
  subject?: PerCall<Subject, Context, Input>;
  /** From the request to the run. The default is `"15m"`. */
  ttl?: string;
  /** Tells conversations apart, for a provider whose call ids repeat. */
  thread?: PerCall<string, Context, Input>;
  /** Gets each request that waits for approval. A framework that reruns code can repeat one. */
  onRequest?(request: ApprovalRequest, call: ToolCall<Context, Input>): unknown;
}

/** Each call rests on a grant that was issued beforehand. */
export interface StandingOptions<Context = unknown, Input = unknown>
  extends CommonOptions<Context, Input>,
    Standing<Context, Input> {
  approval?: never;
}

/** Each call needs a grant of its own, for one use and exactly its input, that the application approves. */
export interface ApprovalOptions<Context = unknown, Input = unknown> extends CommonOptions<Context, Input> {
  approval: Approval<Context, Input>;
  token?: never;
  arguments?: never;
}

/** A call that the standing grant covers runs on it, and any other asks for approval. */
export interface CombinedOptions<Context = unknown, Input = unknown>
  extends CommonOptions<Context, Input>,
    Standing<Context, Input> {
  gate: CommonOptions<Context, Input>["gate"] & Pick<Gate, "covers">;
  approval: Approval<Context, Input>;
}

export type GuardOptions<Context = unknown, Input = unknown> =
  StandingOptions<Context, Input> | ApprovalOptions<Context, Input> | CombinedOptions<Context, Input>;

const COMMON = [
  "gate",
  "recipient",
  "scope",
  "concurrent",
  "recheck",
  "onDecision",
  "onError",
  "token",
  "approval",
];

export function checkOptions<Context, Input>(options: GuardOptions<Context, Input>): void {
  const isApprovalOnly = Boolean(options?.approval) && !("token" in options);
  expectFields(options, isApprovalOnly ? COMMON : [...COMMON, "arguments"]);
  const { gate, recipient, scope = "the default", approval } = options;
  expect(typeof gate?.check === "function", "gate", "what connect or createGate returned");
  expect(isText(recipient) || typeof recipient === "function", "recipient", "text or a function");
  expect(isText(scope) || typeof scope === "function", "scope", "text or a function");
  expect(isOptional(options.onDecision, "function"), "onDecision", "a function");
  expect(isOptional(options.onError, "function"), "onError", "a function");
  expect(Boolean(approval) || "token" in options, "token", "a token, approval, or both");
  if (!approval) return;
  expectFields(approval, ["source", "subject", "ttl", "thread", "onRequest"], "approval");
  expect(isText(approval.source), "approval.source", "the name of a source");
  expect(isApprovalOnly || "covers" in gate, "gate", "a covers method, for token with approval");
}

/** The same bounds as a host's MCP proxy has, in milliseconds. */
const MIN_RECHECK = 100;
const MAX_RECHECK = 86_400_000;

/** The time between rechecks in milliseconds, if there are to be any. */
export function recheckInterval(recheck: Timeout | undefined): number | undefined {
  if (recheck === undefined) return undefined;
  const interval = milliseconds(recheck, "recheck");
  expect(interval >= MIN_RECHECK && interval <= MAX_RECHECK, "recheck", 'from "100ms" to "24h"');
  return interval;
}

/** Percent-encodes a name, so that it is exactly one segment of a scope and never a wildcard. */
export function scopeSegment(name: string): string {
  expect(isText(name) && name.isWellFormed(), "name", "text that is not empty");
  return encodeURIComponent(name).replace(
    /[!'()*]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}
