// Generated cases. Cedar has no null and no fractions, so the documents have none.
// Run as a program, it prints them, one to a line.
import { fileURLToPath } from "node:url";

export const SIZES = { "60 B": 60, "1 KB": 1024, "64 KB": 65_536 };
export const ALL_SIZES = { ...SIZES, "640 KB": 655_360 };

const NOW = "2026-06-05T21:00:00Z";

export function directoryEntry(bytes) {
  const entry = { role: "admin", active: true, groups: ["ops", "dev"], seen: 1 };
  if (bytes < 100) return entry;
  entry.groups = [];
  for (let size = JSON.stringify(entry).length; size < bytes; ) {
    const n = entry.groups.length;
    const value = (Math.imul(n + 1, 2654435761) >>> 0).toString(36);
    entry.groups.push({ value, display: `Team ${n}`, level: n % 7, direct: n % 3 === 0 });
    size += JSON.stringify(entry.groups[n]).length + 1;
  }
  return entry;
}

/** The same value as another writer would spell it: keys in reverse, and a space after each separator. */
export function respell(value) {
  if (Array.isArray(value)) return `[${value.map(respell).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  const members = Object.entries(value).map(([key, member]) => `"${key}": ${respell(member)}`);
  return `{${members.reverse().join(", ")}}`;
}

/** A case's JSON text. A change is to the last group, so that no comparison can stop early. */
function caseText({ bytes, rules, changed }) {
  const snapshot = directoryEntry(bytes);
  const current = structuredClone(snapshot);
  if (rules) {
    current.seen++;
    current.groups.reverse();
  }
  if (changed)
    current.groups.push(bytes < 100 ? `${current.groups.pop()}x` : { ...current.groups.pop(), level: 9 });
  const grant = {
    ...{
      grant_id: "g-1",
      recipient: "agent:a",
      scope: "read:logs",
      issued_at: "2026-06-04T20:00:00Z",
      ttl_hours: 72,
    },
    compare: rules ? { ignore: ["/seen"], unordered: ["/groups"] } : undefined,
    source_snapshot: snapshot,
  };
  const head = JSON.stringify({ now: NOW, grant, call: { recipient: "agent:a", scope: "read:logs" } });
  // Through a buffer, so that it is one flat string, as text from a file or a socket is.
  return Buffer.from(`${head.slice(0, -1)},"source_current":${respell(current)}}`).toString();
}

/** Every case of the benchmarks, with its label as table cells. */
export const CASES = Object.entries(ALL_SIZES).flatMap(([size, bytes]) =>
  [false, true].flatMap((rules) =>
    [false, true].map((changed) => ({
      label: [size, rules ? "ignore, unordered" : "none", changed ? "changed" : "unchanged"].join(" | "),
      text: caseText({ bytes, rules, changed }),
      changed,
    })),
  ),
);

if (process.argv[1] === fileURLToPath(import.meta.url))
  for (const { label, text } of CASES) console.log(`${label}\t${text}`);
