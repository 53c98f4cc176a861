// `regrant init` writes a configuration that works, and asks where the agent runs rather than guess.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { expectFailure } from "../support/expect.mjs";
import { binary, regrant, startHost, succeed, tempDir } from "../support/host.mjs";
import { reservePort } from "../support/ports.mjs";
import { atTerminal } from "../support/terminal.mjs";

const read = (...path) => readFileSync(join(...path), "utf8");
const init = (cwd) => regrant(["init", "--agent-elsewhere"], { cwd });

test("it writes private files, new keys each time, and a loopback address", async (t) => {
  const [one, other] = [tempDir(t), tempDir(t)];
  for (const cwd of [one, other]) assert.equal((await init(cwd)).code, 0);
  const keys = ["keys/ops.key", "keys/app.key"];
  for (const name of ["regrant.toml", ...keys]) assert.equal(statSync(join(one, name)).mode & 0o777, 0o600);
  assert.equal(new Set(keys.flatMap((name) => [read(one, name), read(other, name)])).size, 4);
  assert.match(read(one, "regrant.toml"), /^listen = "127\.0\.0\.1:7468"$/m);
});

test("it overwrites nothing", async (t) => {
  const cwd = tempDir(t);
  writeFileSync(join(cwd, "roles.json"), "mine");
  await init(cwd);
  const key = read(cwd, "keys/ops.key");
  expectFailure(await init(cwd), 2, /regrant\.toml exists/);
  expectFailure(
    await regrant(["init", "--agent-elsewhere", "--config", "b.toml"], { cwd }),
    2,
    /ops\.key exists/,
  );
  assert.deepEqual([read(cwd, "roles.json"), read(cwd, "keys/ops.key")], ["mine", key]);
});

test("with no terminal and no option, it names the options and writes nothing", async (t) => {
  const cwd = tempDir(t);
  expectFailure(await regrant(["init"], { cwd, input: "2\n" }), 2, /--agent-user NAME.*--agent-elsewhere/);
  assert.deepEqual(readdirSync(cwd), []);
});

test("at a terminal it asks, and takes no answer for none", async (t) => {
  for (const [input, line] of [
    ["2\n", /^elsewhere = true$/m],
    ["1\nnobody\n", /^user = "nobody"$/m],
    ["\n"],
    ["yes\n"],
    ["1\n\n"],
  ]) {
    const cwd = tempDir(t);
    const { code, text } = await atTerminal(["init"], { cwd, input });
    assert.match(text, /Where does the agent run\?/);
    assert.equal(code, line ? 0 : 2, text);
    if (line) assert.match(read(cwd, "regrant.toml"), line);
    else assert.deepEqual(readdirSync(cwd), []);
  }
});

test("clients find the host through the configuration, and the environment goes first", async (t) => {
  const dir = join(tempDir(t), "new folder");
  const config = join(dir, "regrant.toml");
  await succeed(binary, [
    "init",
    "--agent-elsewhere",
    "--config",
    config,
    "--listen",
    `127.0.0.1:${await reservePort()}`,
  ]);
  await startHost(t, read(config), { dir });
  for (const [args, options] of [
    [[], { cwd: dir }],
    [["--config", config], {}],
    [[], { env: { REGRANT_CONFIG: config } }],
  ]) {
    assert.equal(await succeed(binary, ["grants", ...args], options), "No grants.\n");
  }
  const env = { REGRANT_KEY: read(dir, "keys/app.key") };
  expectFailure(await regrant(["grants"], { cwd: dir, env }), 2, /needs an auditor or an issuer key/);
});
