import type { Ledger } from "./ledger.js";
import type { SeenTimes } from "./seen-times.js";
import type { Reader } from "./source.js";
import type { StoreClient } from "./store-client.js";
import type { CheckRecord, Subject } from "./types.js";

/** What a record of the in-process gate was about. */
export interface DecisionEvent {
  kind: "check" | "approval";
  /** Of the call. An approval has none. */
  recipient?: string;
  scope?: string;
  /** Of the call, if it has one. */
  reference?: string;
  /** Of the grant, if there is one. */
  source?: string;
  subject?: Subject;
  /** What `read` threw. */
  cause?: unknown;
}

export type OnDecision = (record: CheckRecord, event: DecisionEvent) => unknown;

/** The parts of an in-process gate. */
export interface Context {
  readers: Map<string, Reader>;
  store: StoreClient;
  ledger: Ledger;
  times: SeenTimes;
  clock: () => number;
  onDecision?: OnDecision;
}
