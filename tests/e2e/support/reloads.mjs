// A running host's log lines, and having it read its configuration again.
import assert from "node:assert/strict";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const OUTCOME = /^reloaded$|not reloaded/;

/** The whole lines that a host has logged since its standard error had this length. */
export const logOf = (host, from = 0) =>
  host.output.stderr
    .slice(from)
    .split("\n")
    .slice(0, -1)
    .filter((line) => line.startsWith("{"))
    .map((line) => JSON.parse(line));

/** Waits for a line that `isWanted`. */
export async function logged(host, isWanted, from = 0) {
  for (const deadline = performance.now() + 60_000; performance.now() < deadline; await sleep(10)) {
    const found = logOf(host, from).find(isWanted);
    if (found) return found;
  }
  assert.fail(`the host did not log it: ${host.output.stderr.slice(from).slice(-2000)}`);
}

/** Replaces a host's configuration with what `change` makes of its text. */
export function editConfiguration(host, change) {
  writeFileSync(`${host.config}.new`, change(readFileSync(host.config, "utf8")), { mode: 0o600 });
  renameSync(`${host.config}.new`, host.config);
}

/** An edit that puts these tables in the place of all from the first source on. */
export const withSources = (tables) => (text) => text.slice(0, text.indexOf("[sources.")) + tables;

/** Sends SIGHUP, and gives the line with the outcome. Its `warnings` are the lines that came with it. */
export async function hangUp(host) {
  const from = host.output.stderr.lastIndexOf("\n") + 1;
  process.kill(host.pid, "SIGHUP");
  const outcome = await logged(host, ({ message }) => OUTCOME.test(message), from);
  return { ...outcome, warnings: logOf(host, from).filter(({ level }) => level === "WARN") };
}

/** Edits the configuration, and asserts that the host takes it. */
export async function reload(host, change = (text) => text) {
  editConfiguration(host, change);
  const outcome = await hangUp(host);
  assert.equal(outcome.message, "reloaded", outcome.error);
  return outcome;
}
