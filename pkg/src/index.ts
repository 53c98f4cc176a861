export { type ErrorCode, RegrantError } from "./error.js";
export { evaluate, evaluateJson, expiryOnly } from "./evaluate.js";
export { type ConnectOptions, connect } from "./gate/connect.js";
export type { DecisionEvent } from "./gate/context.js";
export { createGate, type GateOptions } from "./gate/create.js";
export type { Source } from "./gate/source.js";
export { type GrantStore, memoryStore } from "./gate/store.js";
export type {
  CheckRecord,
  CheckRequest,
  Gate,
  Grant,
  GrantPage,
  GrantQuery,
  IssueRequest,
  Subject,
} from "./gate/types.js";
export type { Advice, Decision, Outage, Reason } from "./generated.js";
export { type ApprovalRequest, approveCall, type CallRef, findCall, rejectCall } from "./guard/approval.js";
export { guard } from "./guard/function.js";
export { type GuardOptions, scopeSegment, type ToolCall } from "./guard/options.js";
export { RefusalError } from "./guard/refusal.js";
export { ExactNumber } from "./json/number.js";
export { parse } from "./json/parse.js";
export { stringify } from "./json/stringify.js";
export type { Case, CompareRules, DecisionRecord, Json } from "./types.js";
