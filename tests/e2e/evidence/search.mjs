// Searching a host's records, and the same search done plainly on an export.
import assert from "node:assert/strict";
import { grantOf } from "../support/logs.mjs";

export const page = (host, filter, key) =>
  host.request("GET", `/v1/audit/records?${new URLSearchParams(filter)}`, undefined, key);

export const idsOf = (records) => records.map(({ record_id }) => record_id);

/** The ids on every page. */
export async function found(host, filter) {
  const ids = [];
  let after;
  do {
    const { status, body, text } = await page(host, { limit: 1000, ...filter, ...(after && { after }) });
    assert.equal(status, 200, text);
    assert.ok(body.records.length <= (filter.limit ?? 1000));
    ids.push(...idsOf(body.records));
    after = body.next;
  } while (after);
  return ids;
}

/** A time in UTC, as text that sorts to the microsecond. */
const sortable = (time) => time.replace(/\.?(?<=\.|:\d\d)(\d*)Z$/, (_, digits) => digits.padEnd(6, "0"));

const MATCHES = {
  recipient: (record, name) =>
    [record, record.request, record.grant, record.case?.grant, record.case?.call].some(
      (part) => part?.recipient === name,
    ),
  subject: ({ subject }, name) =>
    typeof subject === "string" ? subject === name : Object.values(subject ?? {}).includes(name),
  grant_id: (record, id) => grantOf(record) === id,
  source: ({ source }, name) => source === name,
  decision: ({ verdict }, decision) => verdict?.decision === decision,
  reference: ({ reference }, text) => reference === text,
  kind: ({ kind }, name) => kind === name,
  since: ({ at }, time) => sortable(at) >= sortable(time),
  until: ({ at }, time) => sortable(at) < sortable(time),
};

/** Asserts that a search gives just the matching ones of `records`, newest first, and gives their ids. */
export async function assertFinds(host, records, filter) {
  const { limit, ...wanted } = filter;
  const isMatch = (record) => Object.entries(wanted).every(([name, value]) => MATCHES[name](record, value));
  const ids = records.filter(isMatch).map(({ seq }) => `r-${seq}`);
  assert.equal((await found(host, filter)).join(), ids.reverse().join(), JSON.stringify(filter));
  return ids;
}
