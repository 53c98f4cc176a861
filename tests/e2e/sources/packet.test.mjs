import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import test from "node:test";
import { binary, configuration, root, run, tempDir } from "../support/host.mjs";
import { example } from "../support/manual.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { tables, withConfiguration } from "../support/settings.mjs";
import { expectSeven, sqlite, startService } from "./support.mjs";

const TABLE = "CREATE TABLE agents (id text PRIMARY KEY, recipient text, role text, scope_ceiling text)";
const FILE_SOURCE = example("sources.md", "[sources.roles]");
const [POSTGRES_SOURCE, SQLITE_SOURCE] = example("sources.md", "[sources.database]").split("\n\n");
const FILE_DRIVER = `'${join(root, "examples/drivers/file.sh")}'`;
const env = { ROLES_FILE: "roles.json" };

test("seven of seven on a file, and by the manual's own command", async (t) => {
  const dir = tempDir(t);
  const table = await expectSeven(t, FILE_SOURCE, "roles", "file.sh", { dir, env });
  assert.equal(table.includes("\x1b"), false);

  symlinkSync(binary, join(dir, "regrant"));
  symlinkSync(join(root, "examples"), join(dir, "examples"));
  const options = { cwd: dir, env: { PATH: dir + delimiter + process.env.PATH } };
  const manual = await run("sh", ["-ec", example("sources.md", "regrant packet")], options);
  assert.equal(manual.stdout, table);
});

test("seven of seven on an HTTP service", async (t) => {
  const resources = new Map();
  const service = await startService(t, ({ method, url: { pathname }, body }) => {
    if (method === "PUT") resources.set(pathname, body);
    if (method === "DELETE") resources.delete(pathname);
    if (method !== "GET") return {};
    return resources.has("/maintenance") ? { status: 503 } : { body: resources.get(pathname) };
  });
  const source = tables({ registry: { kind: "http", url: `${service.url}/agents/{subject}` } });
  await expectSeven(t, source, "registry", "http.mjs", { env: { REGISTRY_URL: service.url } });
});

test("seven of seven on SQLite", async (t) => {
  const dir = tempDir(t);
  await sqlite(join(dir, "roles.db"), TABLE);
  await expectSeven(t, SQLITE_SOURCE, "local", "sqlite.sh", { dir, env: { ROLES_DB: "roles.db" } });
});

test("seven of seven on PostgreSQL", async (t) => {
  const postgres = await startPostgres(t);
  await postgres.sql(`${TABLE}; CREATE ROLE agent; CREATE ROLE regrant LOGIN; GRANT SELECT ON agents TO regrant;
                      REVOKE CREATE ON SCHEMA public FROM PUBLIC`);
  const PATH = dirname(postgres.psql) + delimiter + process.env.PATH;
  const env = { PATH, ADMIN_URL: postgres.url(), DATABASE_URL: postgres.url("regrant") };
  await expectSeven(t, POSTGRES_SOURCE, "database", "postgres.sh", { env });
});

const packet = (t, source, driver, ...more) =>
  withConfiguration(t, configuration(source), ["packet", "--source", "roles", "--driver", driver, ...more], {
    env,
  });

test("a source that does not watch the recipient misses scenario 6", async (t) => {
  const { code, stdout } = await packet(t, `${FILE_SOURCE}watch = ["/role"]`, FILE_DRIVER, "--json");
  const misses = JSON.parse(stdout).results.filter((row) => row.expected !== row.record.decision);
  assert.deepEqual([code, misses.map((row) => [row.id, row.record.decision])], [1, [[6, "ALLOW"]]]);
});

test("a driver that fails stops the run, and what it prints stays out of the table", async (t) => {
  const driver = `drive() { echo chatter; [ $1 != down ] && ${FILE_DRIVER} $1; }; drive`;
  const { code, stdout, stderr } = await packet(t, FILE_SOURCE, driver);
  assert.deepEqual([code, stdout], [2, ""]);
  assert.match(stderr, /chatter.*scenario 4: the driver failed at `down`/s);
});
