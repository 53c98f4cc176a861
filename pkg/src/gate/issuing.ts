import { withCore } from "../core.js";
import { random } from "../crypto.js";
import { invalid, RegrantError } from "../error.js";
import { parseOutput } from "../json/parse.js";
import { defined, stringify } from "../json/stringify.js";
import { expect, isOptional } from "../options.js";
import type { Context } from "./context.js";
import { digestJson, digestSync } from "./digest.js";
import { keepFor, nextOrder, type Row, toGrant } from "./ledger.js";
import { checkReference, type NormalRequest, normalise, requestText, without } from "./requests.js";
import type { Reader } from "./source.js";
import type { Grant, IssueRequest } from "./types.js";

interface Terms {
  ttl_hours: number;
  source_version?: number | bigint;
}

/** An idempotency key fixes the grant's id, so two racing requests meet at one entry of the store. */
export function grantIdFor(key: string | null | undefined): string {
  return `g-${key ? digestSync(key).slice(0, 22) : random(16)}`;
}

export async function issue(context: Context, given: IssueRequest): Promise<{ token: string; grant: Grant }> {
  const { readers, store, ledger, times, clock } = context;
  const fromAgent = given?.from_agent;
  expect(isOptional(fromAgent, "boolean"), "from_agent", "true or false");
  checkReference(given?.reference);
  // Who asks, and under what name, is no part of what a repeated request must match.
  const spelt = requestText(without(given, "from_agent", "reference"));
  const { request, text } = normalise(spelt);
  const { recipient, source, subject } = request;
  const id = grantIdFor(request.idempotency_key);
  const fingerprint = digestJson(text);
  const reader = readers.get(source);
  if (!reader) throw invalid("source", `no such source; expected one of ${[...readers.keys()].join(", ")}`);
  await times.note(clock());
  if (fromAgent) reader.checkAgentRequest(recipient, subject);

  let row = (await ledger.grant(id))?.row;
  if (!row) {
    const fresh = { ...(await admit(context, reader, request, id)), id, request: fingerprint };
    row = await store.retry(async () =>
      (await ledger.save(fresh)) ? fresh : ((await ledger.grant(id))?.row ?? false),
    );
  }
  // A stored grant may hold the digest of its request as it was spelt.
  if (row.request !== fingerprint && row.request !== digestJson(spelt)) {
    throw RegrantError.at("conflict", "was used for a different request", { field: "idempotency_key" });
  }
  return { token: await ledger.mintToken(row), grant: toGrant(row) };
}

async function admit(
  context: Context,
  reader: Reader,
  request: NormalRequest,
  id: string,
): Promise<Omit<Row, "id" | "request">> {
  const { ledger, times, clock } = context;
  const { recipient, scope, source, subject, ttl_hours, pending } = request;
  const counterKey = reader.counterKey(subject);
  const floor = counterKey && (await ledger.counter(counterKey));

  const reading = await reader.read(subject);
  if ("outage" in reading) {
    throw new RegrantError("unreachable", reading.detail, { reason: reading.outage, cause: reading.cause });
  }
  const now = clock();
  await times.note(now);
  const text = stringify(defined({ grant_id: id, recipient, scope, ttl_hours, version_floor: floor }));
  const terms = withCore((core) => core.admit(text, reader.policy, reading.text, now), String);
  const { ttl_hours: hours, source_version } = parseOutput<Terms>(terms);
  if (counterKey && source_version !== undefined)
    await ledger.raiseCounter(counterKey, BigInt(source_version));
  // The core counts microseconds.
  const expiresAt = Math.ceil(now + Math.round(hours * 3_600_000_000) / 1000);
  const life = { expiresAt, order: nextOrder(now) };

  return {
    ...{ terms, recipient, source, subject },
    bind: stringify(request.bind),
    policy: reader.fingerprint,
    status: pending ? "pending" : "active",
    uses: request.uses ?? null,
    used: 0,
    approver: null,
    idempotencyKey: request.idempotency_key ?? null,
    secret: random(32),
    ...life,
    epoch: await times.noteIssue(now, life.expiresAt, keepFor(life)),
  };
}
