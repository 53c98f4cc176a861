// A throwaway PostgreSQL cluster on loopback, which lasts until its test ends.
import { execFileSync, spawnSync } from "node:child_process";
import { chownSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defer, run, start, tempDir } from "./host.mjs";
import { reservePort } from "./ports.mjs";

const DEBIAN = "/usr/lib/postgresql";
const PROGRAMS = ["initdb", "postgres", "psql", "pg_basebackup"];
const SIGNALS = { fast: "SIGINT", immediate: "SIGQUIT" };

function findPrograms() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  const folder = [
    ...process.env.PATH.split(delimiter),
    spawnSync("pg_config", ["--bindir"], { encoding: "utf8" }).stdout?.trim(),
    ...versions.map((version) => join(DEBIAN, version, "bin")),
  ].find((folder) => folder && PROGRAMS.every((name) => existsSync(join(folder, name))));
  if (!folder) throw new Error("PostgreSQL was not found: install the postgresql package");
  return folder;
}

/** The server refuses to run as root. */
export function unprivileged() {
  if (process.getuid() !== 0) return undefined;
  const id = (flag) => Number(execFileSync("id", [flag, "daemon"]));
  return { uid: id("-u"), gid: id("-g") };
}

/**
 * Starts a cluster in which `postgres` is the superuser and every role logs in without a password.
 * `settings` are server settings, `files` (by name) are written to its data folder, and
 * `standbyOf` makes it a streaming standby of another cluster.
 */
export async function startPostgres(t, { settings = {}, files = {}, standbyOf } = {}) {
  const programs = findPrograms();
  const account = unprivileged();
  const own = (path) => account && chownSync(path, account.uid, account.gid);
  const [dir, port] = [tempDir(t), await reservePort()];
  const unset = Object.keys(process.env).filter((name) => name.startsWith("PG"));
  const env = { ...Object.fromEntries(unset.map((name) => [name, undefined])), LC_ALL: "C", HOME: dir };
  const options = { ...account, cwd: dir, env };
  own(dir);

  async function tool(name, args, input) {
    const { code, stdout, stderr } = await run(join(programs, name), args, { ...options, input });
    if (code !== 0) throw new Error(`${name} failed: ${stderr}`);
    return stdout.trim();
  }

  if (standbyOf) await tool("pg_basebackup", ["-D", dir, "-d", standbyOf.url(), "-RN", "-c", "fast"]);
  else await tool("initdb", ["-D", dir, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]);
  for (const [name, contents] of Object.entries(files)) {
    writeFileSync(join(dir, name), contents, { mode: 0o600 });
    own(join(dir, name));
  }

  const base = { port, listen_addresses: "127.0.0.1", unix_socket_directories: "", fsync: "off" };
  const flags = Object.entries({ ...base, ...settings }).map(([name, value]) => `--${name}=${value}`);
  let server;
  const cluster = {
    dir,
    port,
    programs,
    psql: join(programs, "psql"),
    url: (role = "postgres", database = "postgres") => `postgres://${role}@127.0.0.1:${port}/${database}`,
    /** Runs statements, and gives their rows, one a line with `|` between columns. Rejects on an error. */
    sql: (text, { role, database } = {}) =>
      tool("psql", ["-XAtq", "-v", "ON_ERROR_STOP=1", "-d", cluster.url(role, database)], text),
    start() {
      server = start(join(programs, "postgres"), ["-D", dir, ...flags], options);
      const { child, output, done } = server;
      return new Promise((resolve, reject) => {
        child.stderr.on("data", function ready() {
          if (!output.stderr.includes("database system is ready to accept")) return;
          child.stderr.off("data", ready);
          resolve();
        });
        done.then((exit) => reject(new Error(`PostgreSQL exited: ${exit.stderr}`)), reject);
      });
    },
    /** `mode` is one of pg_ctl's: fast or immediate. */
    async stop(mode = "fast") {
      server.child.kill(SIGNALS[mode]);
      await server.done;
    },
  };
  const started = cluster.start();
  defer(t, () => cluster.stop("immediate"));
  await started;
  return cluster;
}
