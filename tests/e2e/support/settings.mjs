// Configurations written as objects.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { configuration, regrant, startHost, tempDir } from "./host.mjs";

export function toml(value) {
  if (Array.isArray(value)) return `[${value.map(toml).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  return `{ ${assignments(value).join(", ")} }`;
}

const assignments = (table) => Object.entries(table).map(([key, value]) => `${toml(key)} = ${toml(value)}`);

/** The `[sources.NAME]` tables for an object of settings by name. */
export const tables = (sources) =>
  Object.entries(sources)
    .flatMap(([name, settings]) => [
      `[sources.${name}]`,
      ...assignments({ agent_writable: false, timeout: "30s", ...settings }),
    ])
    .map((line) => `${line}\n`)
    .join("");

export const hostWith = (t, sources, { agent, top, ...options } = {}) =>
  startHost(t, configuration(tables(sources), { agent, top }), options);

/** Runs a command that reads the configuration itself, as `doctor` and `packet` do. */
export function withConfiguration(t, text, args, { dir = tempDir(t), ...options } = {}) {
  writeFileSync(join(dir, "regrant.toml"), text, { mode: 0o600 });
  return regrant(args, { cwd: dir, ...options });
}
