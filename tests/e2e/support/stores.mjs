// The two stores behind one interface, so that one suite runs against both.
import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { configuration, run, startHost, tempDir } from "./host.mjs";
import { startPostgres } from "./postgres.mjs";

/** A signing key that only tests use. */
export const SEED = "5e".repeat(32);

/** `host(t, body, options)` starts a host on the store. `options` are those of `configuration` and `startHost`. */
function store(location, rest) {
  const host = (t, body = "", { top = "", seed = SEED, agent, requests, ...options } = {}) => {
    const settings = `${location}\nsigning_key = "${seed}"\n${top}`;
    return startHost(t, configuration(body, { top: settings, agent, requests }), options);
  };
  return { host, ...rest };
}

export function sqliteStore(t, folder = tempDir(t)) {
  const file = join(folder, "regrant.db");
  async function sql(input) {
    const { code, stdout, stderr } = await run("sqlite3", ["-bail", "-cmd", ".timeout 5000", file], {
      input,
    });
    assert.equal(code, 0, stderr);
    return stdout.trim();
  }
  return store(`state_dir = ${JSON.stringify(folder)}`, { file, sql });
}

let databases = 0;

/** A new database in `cluster`. `clauses` end its CREATE DATABASE. `through(port)` is it behind a pooler or a relay. */
export async function postgresStore(cluster, clauses = "") {
  const database = `store_${++databases}`;
  await cluster.sql(`CREATE DATABASE ${database} ${clauses}`);
  const sql = (text) => cluster.sql(`SET search_path = regrant;\n${text}`, { database });
  function through(port) {
    const url = cluster.url("postgres", database).replace(`:${cluster.port}/`, `:${port}/`);
    return store(`store = "${url}"`, { cluster, url, sql, through });
  }
  return through(cluster.port);
}

/** Runs `body(t, store)` on an empty store of each kind. */
export function eachStore(title, body) {
  describe(title, { concurrency: true }, () => {
    test("on SQLite", { concurrency: false }, (t) => body(t, sqliteStore(t)));
    test("on PostgreSQL", { concurrency: false }, async (t) =>
      body(t, await postgresStore(await startPostgres(t))),
    );
  });
}

/** Asserts that a host exits with `code` and a matching message, and returns the message. */
export async function assertNoStart(starting, code, message) {
  const exit = await starting.then(
    () => assert.fail("the host started"),
    (error) => error,
  );
  assert.match(exit.stderr, message);
  assert.equal(exit.code, code);
  return exit.stderr;
}
