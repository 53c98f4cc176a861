// A configuration that cannot be put in force leaves all of the old one, and the log says why.
import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startDirectory } from "../support/directory.mjs";
import { ALLOW, expect, expectProblem } from "../support/expect.mjs";
import { lineOf } from "../support/fixtures.mjs";
import { FORWARD_AUTH, GATEWAYS } from "../support/gateways.mjs";
import { CHECKER, configuration, startHost } from "../support/host.mjs";
import { editConfiguration, hangUp, reload } from "../support/reloads.mjs";
import { SEED } from "../support/stores.mjs";

const NEW_SECRET = "another-secret-for-tests";
const atTop = (line) => (text) => `${line}\n${text}`;
const atEnd = (line) => (text) => `${text}${line}\n`;
const swap = (from, to) => (text) => text.replace(from, () => to);

const FAULTS = {
  "an empty file": [() => "", /./],
  "a file that is cut off": [(text) => text.slice(0, text.indexOf(NEW_SECRET) + 20), /regrant\.toml/],
  "an unknown key": [atEnd('wacth = ["/a"]'), /wacth/],
  "an unknown mode": [atEnd('mode = "observing"'), /mode|observing/],
  "a rule that hides another": [atEnd('ignore = ["/a"]\nrequire = { "/a" = 1 }'), /sources\.plain.*hides/],
  "a source that the agent may write": [
    swap('"agent_writable" = false', "agent_writable = true"),
    /agent_writable/,
  ],
  "a short secret": [swap(NEW_SECRET, "short"), /secret/],
  "a variable that is not set": [swap(NEW_SECRET, `$\{NO_SUCH_VARIABLE}`), /NO_SUCH_VARIABLE/],
  "a secret file that is not there": [
    swap(`secret = "${NEW_SECRET}"`, 'secret_file = "lost.key"'),
    /lost\.key/,
  ],
  "a key that may ask on no such source": [swap("requests = []", 'requests = ["lost"]'), /lost/],
  "a bad route": [swap('scope = "audit:logs"', 'scope = "logs:{other}"'), /forward_auth/],
  listen: [swap("127.0.0.1:0", "127.0.0.2:0"), /listen.*restart/],
  max_memory: [atTop('max_memory = "200MB"'), /max_memory.*restart/],
  max_waiting: [atTop("max_waiting = 5"), /max_waiting.*restart/],
  state_dir: [atTop('state_dir = "elsewhere"'), /state_dir.*restart/],
  head_file: [atTop('head_file = "elsewhere.json"'), /head_file.*restart/],
  signing_key: [atTop(`signing_key = "${SEED}"`), /signing_key.*restart/],
  signing_key_file: [atTop('signing_key_file = "signing.key"'), /signing_key_file.*restart/],
  next_signing_key: [
    atTop(`signing_key = "${SEED}"\nnext_signing_key = "${"6f".repeat(32)}"`),
    /signing_key.*restart/,
  ],
};

test("a reload is refused for", async (t) => {
  const directory = await startDirectory(t);
  const host = await startHost(t, configuration(FORWARD_AUTH + directory.sources()));
  writeFileSync(join(host.dir, "signing.key"), SEED, { mode: 0o600 });
  const issued = await directory.grant(host);
  /** Each fault comes with good edits of a key, a route and a source, none of which may take effect. */
  const edited = readFileSync(host.config, "utf8")
    .replace(CHECKER, NEW_SECRET)
    .replace("read:logs", "audit:logs")
    .replace("suspended", "banned");

  async function expectRefused(why) {
    const { level, message, error } = await hangUp(host);
    assert.equal(level, "ERROR");
    assert.match(message, /the old one stays in force/);
    assert.match(error, why);
    assert.doesNotMatch(error, /secret-for|5e5e|6f6f/);
    for (const ask of Object.values(GATEWAYS)) assert.equal((await ask(host, issued.call)).goesAhead, true);
    expectProblem(await host.request("POST", "/v1/check", issued.call, NEW_SECRET), 401, "unauthorized");
    return error;
  }

  for (const [title, [spoil, why]] of Object.entries(FAULTS)) {
    await t.test(title, async () => {
      editConfiguration(host, () => spoil(edited));
      await expectRefused(why);
    });
  }

  await t.test("a slip, with its line", async () => {
    const text = `${edited}timeuot = "1s"\n`;
    editConfiguration(host, () => text);
    await expectRefused(new RegExp(`\\b${lineOf(text, "timeuot")}\\b`));
  });

  await t.test("a file that is gone", async () => {
    rmSync(host.config);
    await expectRefused(/regrant\.toml/);
  });

  await t.test("none of that, once the file is mended", async () => {
    await expect(issued, ALLOW);
    writeFileSync(host.config, edited, { mode: 0o600 });
    assert.equal((await reload(host)).redefined, 1);
    assert.equal((await issued.check({}, NEW_SECRET)).reason, "source_redefined");
  });
});
