import { withCore } from "../core.js";
import { random } from "../crypto.js";
import { invalid, RegrantError } from "../error.js";
import { parseOutput } from "../json/parse.js";
import { defined, stringify } from "../json/stringify.js";
import type { Context } from "./context.js";
import { digestSync } from "./digest.js";
import { keepFor, nextOrder, type Row, toGrant } from "./ledger.js";
import { checkIssue, requestText, withoutOrigin } from "./requests.js";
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
  checkIssue(given);
  const { readers, store, ledger, times, clock } = context;
  const fromAgent = given.from_agent;
  const text = requestText(withoutOrigin(given));
  // A copy, which the caller cannot change while the source is read.
  const request = parseOutput<IssueRequest>(text);
  const { recipient, scope, source, ttl, ttl_hours, bind } = request;
  const id = grantIdFor(request.idempotency_key);
  const terms = defined({ grant_id: id, recipient, scope, ttl, ttl_hours });
  withCore((core) => core.checkRequest(stringify(defined({ ...terms, bind }))), String);

  const fingerprint = digestSync(withCore((core) => core.canonical(text)));
  const reader = readers.get(source);
  if (!reader) throw invalid("source", `no such source; expected one of ${[...readers.keys()].join(", ")}`);
  await times.note(clock());
  if (fromAgent) reader.checkAgentRequest(recipient, request.subject ?? recipient);

  let row = (await ledger.grant(id))?.row;
  if (!row) {
    const fresh = { ...(await admit(context, reader, request, terms)), id, request: fingerprint };
    row = await store.retry(async () =>
      (await ledger.save(fresh)) ? fresh : ((await ledger.grant(id))?.row ?? false),
    );
  }
  if (row.request !== fingerprint) {
    throw RegrantError.at("conflict", "was used for a different request", { field: "idempotency_key" });
  }
  return { token: await ledger.mintToken(row), grant: toGrant(row) };
}

async function admit(
  context: Context,
  reader: Reader,
  request: IssueRequest,
  asked: object,
): Promise<Omit<Row, "id" | "request">> {
  const { ledger, times, clock } = context;
  const { recipient, source, pending } = request;
  const subject = request.subject ?? recipient;
  const counterKey = reader.counterKey(subject);
  const floor = counterKey && (await ledger.counter(counterKey));

  const reading = await reader.read(subject);
  if ("outage" in reading) {
    throw new RegrantError("unreachable", reading.detail, { reason: reading.outage, cause: reading.cause });
  }
  const now = clock();
  await times.note(now);
  const text = stringify(defined({ ...asked, version_floor: floor }));
  const terms = withCore((core) => core.admit(text, reader.policy, reading.text, now), String);
  const { ttl_hours, source_version } = parseOutput<Terms>(terms);
  if (counterKey && source_version !== undefined)
    await ledger.raiseCounter(counterKey, BigInt(source_version));
  // The core counts microseconds.
  const expiresAt = Math.ceil(now + Math.round(ttl_hours * 3_600_000_000) / 1000);
  const life = { expiresAt, order: nextOrder(now) };

  return {
    ...{ terms, recipient, source, subject },
    bind: stringify(request.bind ?? {}),
    policy: reader.fingerprint,
    status: pending ? "pending" : "active",
    uses: request.uses ?? (pending ? 1 : null),
    used: 0,
    approver: null,
    idempotencyKey: request.idempotency_key ?? null,
    secret: random(32),
    ...life,
    epoch: await times.noteIssue(now, life.expiresAt, keepFor(life)),
  };
}
