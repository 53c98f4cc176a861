// What the tests of the gate's spine share.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { binary, run, succeed, tempDir } from "../support/host.mjs";
import { startRegistry } from "../support/registry.mjs";
import { hostWith } from "../support/settings.mjs";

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

/** Asserts that a command exited with `code`, printed no result, and gave an error that matches. */
export function expectFailure(exit, code, message) {
  assert.deepEqual([exit.code, exit.stdout], [code, ""], exit.stderr);
  assert.match(exit.stderr, message);
}

/** Asserts that an answer is a problem document with this status and code. */
export function expectProblem(answer, status, code, detail = /./) {
  assert.deepEqual(
    [answer.status, answer.body.status, answer.body.code],
    [status, status, code],
    answer.text,
  );
  assert.equal(answer.headers.get("content-type"), "application/problem+json");
  assert.match(answer.body.detail, detail);
}

export const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/** Runs the binary on a pseudo-terminal. `stdout` is all that the terminal was sent; `text` has no styles. */
export async function atTerminal(args, { env, ...options } = {}) {
  const command = [binary, ...args].map(quoted).join(" ");
  const colours = { TERM: "xterm", NO_COLOR: undefined, CLICOLOR: undefined, SHELL: "/bin/sh" };
  const exit = await run("script", ["-qec", command, "/dev/null"], {
    ...options,
    env: { ...colours, ...env },
  });
  return { ...exit, text: stripVTControlCharacters(exit.stdout).replaceAll("\r\n", "\n") };
}

/** The commands that `regrant --help` lists. */
export async function commands() {
  const [, list] = /^Commands:\n(.*?)\n\n/ms.exec(await succeed(binary, ["--help"]));
  return list.match(/(?<=^ {2})\w+/gm).filter((name) => name !== "help");
}
