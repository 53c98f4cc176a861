// For tests of calls that are checked while they run.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";

export const RECHECK = "100ms";
export const STOPPED = /Regrant stopped this call while it ran: .*REFUSED_STALE.* is not undone\./;

/** Long enough for a recheck that should not happen. */
export const severalIntervals = () => setTimeout(350);

/** Waits for a condition. It keeps the process alive meanwhile, which a guard's timer does not. */
export async function until(holds) {
  for (const deadline = Date.now() + 30_000; !holds(); await setTimeout(10))
    assert.ok(Date.now() < deadline, `still not so: ${holds}`);
}

export function deferred() {
  const parts = {};
  parts.promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }));
  return parts;
}
