// The bodies of records that need format 2, for `forge`.
const AT = "2026-06-05T20:30:00.000000Z";
const body = (fields) => JSON.stringify(fields).slice(1);

/** A decision on a grant that lives from 20:00 to 21:00, whose source is unchanged. Times are of that day. */
export function timed(now, latest, reason, kind = "decision") {
  const on = (time) => time && `2026-06-05T${time}Z`;
  const call = { recipient: "agent:a", scope: "read:logs" };
  const terms = { grant_id: "g", issued_at: on("20:00:00"), ttl_hours: 1, status: "active" };
  const facts = {
    now: on(now),
    latest_time: on(latest),
    grant: { ...terms, ...call, source_snapshot: { role: "admin" } },
    call: kind === "decision" ? call : undefined,
    source_current: { role: "admin" },
    source_recorded: true,
  };
  const decision = reason === "source_unchanged" ? "ALLOW" : "BLOCK";
  return body({ kind, case: facts, verdict: { decision, reason, changed: [] }, at: on(now), key: "ops" });
}

export const NEWER = {
  "a restore": body({ kind: "restore", noted: null, at: AT, key: "restore" }),
  "a count": body({ kind: "count", requests: 3, at: AT, key: "count" }),
  "a decision with `latest_time`": timed("20:30:00", "21:00:00", "expired"),
  "an approval with `latest_time`": timed("20:30:00", "21:00:00", "expired", "approval"),
};
