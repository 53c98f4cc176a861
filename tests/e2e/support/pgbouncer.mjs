// PgBouncer in front of a test's cluster, until the test ends.
import assert from "node:assert/strict";
import { chownSync, existsSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defer, start, tempDir } from "./host.mjs";
import { reservePort } from "./ports.mjs";
import { unprivileged } from "./postgres.mjs";

/** Serves every database of `cluster` to the roles `postgres` and `gate`, and gives its port. */
export async function startPgBouncer(t, cluster, settings) {
  const folders = [...process.env.PATH.split(delimiter), "/usr/sbin"];
  const program = folders.map((folder) => join(folder, "pgbouncer")).find(existsSync);
  assert.ok(program, "PgBouncer was not found: install the pgbouncer package");
  const [dir, port, account] = [tempDir(t), await reservePort(), unprivileged()];
  if (account) chownSync(dir, account.uid, account.gid);
  const all = {
    listen_addr: "127.0.0.1",
    listen_port: port,
    unix_socket_dir: "",
    auth_type: "trust",
    auth_file: "users",
    server_login_retry: 0.1,
    ...settings,
  };
  const lines = Object.entries(all).map(([name, value]) => `${name} = ${value}\n`);
  const ini = `[databases]\n* = host=127.0.0.1 port=${cluster.port}\n[pgbouncer]\n${lines.join("")}`;
  writeFileSync(join(dir, "pgbouncer.ini"), ini, { mode: 0o644 });
  writeFileSync(join(dir, "users"), '"postgres" ""\n"gate" ""\n', { mode: 0o644 });

  const { child, output, done } = start(program, ["pgbouncer.ini"], { ...account, cwd: dir });
  defer(t, () => child.kill("SIGKILL") && done);
  await new Promise((resolve, reject) => {
    child.stderr.on("data", () => output.stderr.includes("process up") && resolve());
    done.then((exit) => reject(new Error(`PgBouncer exited: ${exit.stderr}`)), reject);
  });
  return port;
}
