import { expect, expectFields, isOptional, milliseconds, type Timeout } from "../options.js";
import { approve, check, existing, revoke } from "./checking.js";
import type { Context, OnDecision } from "./context.js";
import { grantIdFor, issue } from "./issuing.js";
import { Ledger, type Row, toGrant } from "./ledger.js";
import { checkQuery } from "./requests.js";
import { SeenTimes } from "./seen-times.js";
import { Reader, type Source } from "./source.js";
import { type GrantStore, memoryStore } from "./store.js";
import { StoreClient } from "./store-client.js";
import type { Gate, GrantPage, GrantQuery, Subject } from "./types.js";

export interface GateOptions<S extends Subject = string> {
  sources: Record<string, Source<S>>;
  /** Gets every record, and is awaited before the answer. If it throws, there is no answer. */
  onDecision?: OnDecision;
  /** The default is the system's. A number is milliseconds since 1970. */
  clock?: () => Date | number;
  /** The default keeps grants in memory. */
  store?: GrantStore;
  /** For each call of the store. The default is 5 s. */
  storeTimeout?: Timeout;
}

const PAGE = 100;

/** A time is stored, so one that RFC 3339 cannot spell would fail every later check. */
const YEAR_10000 = Date.UTC(10_000, 0);

/** A gate inside this process, for a model that acts only through tools. Otherwise use `connect`. */
export function createGate<S extends Subject = string>(options: GateOptions<S>): Gate {
  expectFields(options, ["sources", "onDecision", "clock", "store", "storeTimeout"]);
  const { onDecision, store } = options;
  const sources = Object.entries(options.sources ?? {});
  expect(sources.length > 0, "sources", "at least one source, by name");
  expect(isOptional(onDecision, "function"), "onDecision", "a function");
  expect(isOptional(options.clock, "function"), "clock", "a function that returns the time");
  const methods = store ? [store.get, store.swap, store.values] : [];
  expect(
    methods.every((method) => typeof method === "function"),
    "store",
    "get, swap and values methods",
  );

  const clock = () => {
    const now = (options.clock ?? Date.now)()?.valueOf();
    expect(
      Number.isFinite(now) && now >= 0 && now < YEAR_10000,
      "clock",
      "a Date, or milliseconds since 1970",
    );
    return now;
  };
  const timeout = milliseconds(options.storeTimeout ?? "5s", "storeTimeout");
  const client = new StoreClient(store ?? memoryStore(), timeout);
  const context: Context = {
    readers: new Map(sources.map(([name, source]) => [name, new Reader(name, source)])),
    store: client,
    ledger: new Ledger(client),
    times: new SeenTimes(client),
    clock,
    onDecision,
  };
  return {
    issue: (request) => issue(context, request),
    check: (request) => check(context, request),
    approve: (grantId, options = {}) => approve(context, grantId, options),
    revoke: (grantId) => revoke(context, grantId),
    get: async (grantId) => toGrant((await existing(context, grantId)).row),
    list: (query = {}) => list(context, query),
  };
}

async function list({ ledger }: Context, query: GrantQuery): Promise<GrantPage> {
  checkQuery(query);
  const { status, recipient, idempotency_key: key, after, limit = PAGE } = query;
  const candidates = key === undefined ? await ledger.grants() : [(await ledger.grant(grantIdFor(key)))?.row];
  const rows = candidates
    .filter((row): row is Row => row !== undefined && (after === undefined || row.order < String(after)))
    .filter((row) => row.status === (status ?? row.status) && row.recipient === (recipient ?? row.recipient))
    .sort((a, b) => (a.order < b.order ? 1 : -1));
  const page = rows.slice(0, limit);
  return { grants: page.map(toGrant), next: (rows.length > limit && page.at(-1)?.order) || null };
}
