import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { ALLOW, expect, unreachable } from "../support/expect.mjs";
import {
  binary,
  CHECKER,
  configuration,
  defer,
  ISSUER,
  regrant,
  start,
  startHost,
  succeed,
} from "../support/host.mjs";
import { example } from "../support/manual.mjs";
import { hostWith, tables } from "../support/settings.mjs";
import { AGENT, agent, can, fixIn, publicDir, rootTest, shell, VERIFIED } from "./accounts.mjs";
import { startService } from "./support.mjs";

const WRITABLE = unreachable("agent_writable");
const roles = { kind: "file", path: "roles.json" };

async function createFolder(t) {
  const dir = publicDir(t);
  await shell(
    dir,
    `echo '{"role":"viewer"}' > roles.json; umask 077; echo token > token; echo ${ISSUER} > ops.key`,
  );
  return dir;
}

rootTest("the gate's own files are checked with each read", async (t) => {
  const dir = await createFolder(t);
  const service = await startService(t, () => ({ body: { role: "viewer" } }));
  const directory = { kind: "http", url: service.url, headers: { "X-Token": { file: "token" } } };
  const text = configuration(tables({ roles, directory }), { agent });
  const host = await startHost(t, text.replace(`secret = "${ISSUER}"`, 'secret_file = "ops.key"'), { dir });
  const grants = { roles: await host.issue({ source: "roles" }) };
  grants.directory = await host.issue({ source: "directory" });
  await shell(dir, "chmod 755 state");

  const write = (path) => [`writing ${path}`, `chmod o+w ${path}`, `true >> ${path}`];
  const read = (path) => [`reading ${path}`, `chmod o+r ${path}`, `head -c 1 ${path}`];
  const openings = [
    ...["regrant.toml", "ops.key", "state/signing.key", "state/regrant.db", "state/regrant.db-wal"].flatMap(
      (path) => [write(path), read(path)],
    ),
    ["adding to the state's folder", "chmod o+w state", "touch state/$$; rm state/$$"],
    ["adding to the configuration's folder", "chmod o+w .", "touch $$; rm $$"],
    [...read("token"), "directory"],
    [...write("token"), "directory"],
  ];
  for (const [title, open, act, source = "roles"] of openings) {
    await t.test(`finds the agent ${title}`, async () => {
      await shell(dir, open);
      assert.equal(await can(dir, act), true);
      const { detail } = await expect(grants[source], WRITABLE);
      await shell(dir, fixIn(detail));
      assert.equal(await can(dir, act), false);
      await expect(grants[source], ALLOW);
    });
  }

  await t.test("an http source is declared, even with its credentials checked", async () => {
    assert.deepEqual((await expect(grants.directory, ALLOW)).boundary, { finding: "declared" });
  });
});

rootTest("the agent may read a configuration only if no credential is written in it", async (t) => {
  const dir = await createFolder(t);
  const { url } = await startService(t);
  async function problem(source) {
    const text = configuration(tables({ source }), { agent }).replace(
      /secret = "(issuer|checker).*"/g,
      (_, role) => `secret = "\${${role}}"`,
    );
    writeFileSync(join(dir, "regrant.toml"), text);
    await shell(dir, "chmod 644 regrant.toml");
    const env = { issuer: ISSUER, checker: CHECKER };
    return JSON.parse((await regrant(["doctor", "--json"], { cwd: dir, env })).stdout).gate_problem;
  }
  const sources = (secret) => [
    { kind: "http", url: `${url}/{subject}`, headers: { Authorization: `Bearer ${secret}` } },
    { kind: "http", url: `${url}/{subject}`, secret_query: { key: secret } },
    {
      kind: "postgres",
      url: url.replace("http://", `postgres://gate:${secret}@`),
      query: "SELECT {subject}",
    },
  ];
  for (const source of sources("hush")) assert.match(await problem(source), /can read \S+regrant.toml/);
  for (const source of sources(`\${issuer}`)) assert.equal(await problem(source), null);
});

rootTest("no signing key is written where the agent could read it", async (t) => {
  const dir = await createFolder(t);
  await shell(dir, "mkdir -m 777 state");
  const { stderr } = await hostWith(t, { roles }, { agent, dir }).then(assert.fail, (error) => error);
  assert.equal(existsSync(join(dir, "state/signing.key")), false);
  await shell(dir, fixIn(stderr));
  const host = await hostWith(t, { roles }, { agent, dir });
  assert.deepEqual((await expect(await host.issue({ source: "roles" }), ALLOW)).boundary, VERIFIED);
  assert.equal(await can(dir, "cat state/signing.key"), false);
  assert.equal(await can(dir, "cat state/regrant.db"), false);
});

rootTest("the manual's two accounts give a verified boundary", async (t) => {
  const home = publicDir(t);
  const dir = join(home, "gate");
  copyFileSync(binary, join(home, "regrant"));
  const env = { PATH: home + delimiter + process.env.PATH };
  const steps = example("boundary.md", "regrant init")
    .replaceAll("/etc/regrant", dir)
    .replace(/(-[ou]) regrant/g, "$1 daemon")
    .replace("--agent-user agent", `--agent-user ${AGENT} --listen 127.0.0.1:0`);
  const printed = await succeed("sh", ["-ec", steps], { env });
  assert.equal(printed.match(new RegExp(`verified for user ${AGENT}`, "g")).length, 2);

  const id = (flag) => Number(execFileSync("id", [flag, "daemon"]));
  const host = start(join(home, "regrant"), ["serve"], { cwd: dir, uid: id("-u"), gid: id("-g") });
  defer(t, () => host.child.kill() && host.done);
  await Promise.race([once(host.child.stdout, "data"), host.done]);
  const [, REGRANT_URL] = /listening on (\S+)/.exec(host.output.stdout) ?? assert.fail(host.output.stderr);
  const key = (name) => readFileSync(join(dir, `keys/${name}.key`), "utf8").trim();
  const call = ["--recipient", "agent:worker-3", "--scope", "read:credentials:dev"];
  const token = await succeed(binary, ["issue", ...call, "--source", "roles", "--ttl", "1h"], {
    env: { REGRANT_URL, REGRANT_KEY: key("ops") },
  });

  const record = await succeed("runuser", ["-u", AGENT, "--", "regrant", "check", ...call, "--json"], {
    cwd: home,
    env: { ...env, REGRANT_URL, REGRANT_KEY: key("app"), REGRANT_GRANT: token.trim() },
  });
  assert.deepEqual(JSON.parse(record).boundary, VERIFIED);
  assert.equal(await can(home, "echo > gate/roles.json"), false);
  assert.equal(await can(home, "cat gate/keys/ops.key"), false);
});
