// Running the manual's shell examples as a reader would.
import assert from "node:assert/strict";
import { chmodSync, chownSync, copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { binary, run, tempDir } from "../support/host.mjs";
import { blocks, page } from "../support/manual.mjs";
import { reservePort } from "../support/ports.mjs";
import { quoted } from "../support/terminal.mjs";

const NOBODY = 65534;

/** Without what differs from run to run. */
export const steady = (text) =>
  text
    .replace(/rg_[\w-]{43}|g-[0-9a-f]{22}|\d{4}-\d\d-\d\dT[\d:.]+Z|\d+ min left/g, "*")
    .replace(/(?<="ttl_remaining_hours": ?)[\d.]+/g, "0");

/**
 * Runs a script in an empty folder, as an ordinary user, with a free port in place of the default one.
 * Every command must succeed, but for those whose comment ends in "exit N". Gives what it printed.
 */
export async function runExamples(t, script) {
  const [bin, cwd, address] = [tempDir(t), tempDir(t), `127.0.0.1:${await reservePort()}`];
  copyFileSync(binary, join(bin, "real"));
  const shim = `[ "$1" = init ] && set -- "$@" --listen ${address}\nexec ${quoted(join(bin, "real"))} "$@"`;
  writeFileSync(join(bin, "regrant"), `#!/bin/sh\n${shim}\n`);
  for (const name of [".", "real", "regrant"]) chmodSync(join(bin, name), 0o755);
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(cwd, NOBODY, NOBODY);

  const traps = `trap 'echo "failed with $?" >&2' ERR\ntrap 'kill $(jobs -p); wait' EXIT\n`;
  const env = { PATH: `${bin}:${process.env.PATH}`, HOME: cwd, no_proxy: "*", BASH_ENV: undefined };
  const args = ["--norc", "-c", traps + script.replaceAll("127.0.0.1:7468", address)];
  const { stdout, stderr } = await run("bash", args, { cwd, env, ...user });
  const codes = (text, pattern) => text.match(pattern) ?? [];
  assert.deepEqual(
    codes(stderr, /(?<=^failed with )\d+$/gm),
    codes(script, /(?<=#.* exit )[1-9]\d*$/gm),
    stderr,
  );
  return stdout;
}

/** The blocks in one language under a heading, up to the next heading. */
export function under(path, heading, language) {
  const section = page(path)
    .split(/^#{2,} /m)
    .find((text) => text.startsWith(`${heading}\n`));
  assert.ok(section, `${path} has no heading "${heading}"`);
  return blocks(section, language);
}
