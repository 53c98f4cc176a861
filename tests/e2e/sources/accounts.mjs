// Acting as the agent's account. That needs root.
import { chmodSync } from "node:fs";
import test from "node:test";
import { run, succeed, tempDir } from "../support/host.mjs";

export const AGENT = "nobody";
export const agent = `user = "${AGENT}"`;
export const VERIFIED = { finding: "verified", identity: `user ${AGENT}` };

export function rootTest(name, body) {
  test(name, (t) => {
    if (process.getuid() === 0) return body(t);
    if (process.env.CI) throw new Error("this test needs root");
    t.skip("needs root");
  });
}

/** A folder that every account can enter, and only root can write. */
export function publicDir(t) {
  const dir = tempDir(t);
  chmodSync(dir, 0o755);
  return dir;
}

const script = (text) => ["-ec", `umask 022; AGENT=${AGENT}; GROUP=$(id -gn $AGENT); ${text}`];

/** Runs a script as root. `$AGENT` and `$GROUP` are the agent's account and group. */
export const shell = (cwd, text) => succeed("sh", script(text), { cwd });

/** Whether a script succeeds as an account, with all its groups. */
export async function can(cwd, text, account = AGENT) {
  return (await run("runuser", ["-u", account, "--", "sh", ...script(text)], { cwd })).code === 0;
}

export const fixIn = (message) => /To close that: (.*)/.exec(message)[1];
