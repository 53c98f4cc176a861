// Ready-made hosts, requests, cases and files.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { tempDir } from "./host.mjs";
import { startRegistry } from "./registry.mjs";
import { hostWith } from "./settings.mjs";

export const ADMIN = { role: "admin", scope_ceiling: "*" };

/** A registry, and a host with a source on it for each entry of `sources`, which holds further settings. */
export async function hostOnRegistry(t, sources = { registry: {} }, options = {}) {
  const registry = await startRegistry(t, { "agent:a": ADMIN });
  const url = `${registry.url}/agents/{subject}`;
  const settings = Object.entries(sources).map(([name, more]) => [name, { kind: "http", url, ...more }]);
  return { registry, host: await hostWith(t, Object.fromEntries(settings), options) };
}

/** A request for a grant on the source `registry`. */
export const wanted = (fields) => ({
  recipient: "agent:a",
  scope: "read:logs",
  source: "registry",
  ttl: "1h",
  ...fields,
});

/** A case whose grant is in date and whose source is unchanged. */
export const aCase = (fields, grant) => ({
  now: "2026-06-05T21:00:00Z",
  grant: {
    grant_id: "g-1",
    recipient: "agent:a",
    scope: "read:logs",
    issued_at: "2026-06-04T20:00:00Z",
    ttl_hours: 72,
    source_snapshot: { role: "admin" },
    ...grant,
  },
  source_current: { role: "admin" },
  ...fields,
});

export const nested = (levels) => `${"[".repeat(levels)}1${"]".repeat(levels)}`;

/** Writes a file in a folder of its own, and gives its path. */
export function saved(t, name, contents) {
  const path = join(tempDir(t), name);
  writeFileSync(path, contents);
  return path;
}

/** The number of the first line that holds `text`. */
export const lineOf = (whole, text) => whole.split("\n").findIndex((line) => line.includes(text)) + 1;
