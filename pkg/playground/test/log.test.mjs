// An evidence log that a real host wrote and exported.
import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import test, { before } from "node:test";
import { NEWER, timed } from "../../../tests/e2e/evidence/format-2.mjs";
import { bodyOf, forge, publicKey, seal } from "../../../tests/e2e/support/logs.mjs";
import { Workspace, workspace } from "./binary.mjs";
import { visit } from "./browser.mjs";

const SOURCES = `[sources.roles]
kind = "file"
path = "roles.json"
select = "/{subject}"
agent_writable = false
watch = ["/role", "/limit"]
version = "/revision"`;

let log;
let key;
let archive;
let later;

before(async () => {
  const regrant = new Workspace();
  try {
    const roles = (role, revision, limit = "9007199254740993") =>
      `{"bot": {"role": "${role}", "limit": ${limit}, "revision": ${revision}}}`;
    regrant.write("roles.json", roles("éditeur", 5));
    await regrant.host(SOURCES);
    const call = { recipient: "bot", scope: "write:docs" };
    const { token, grant } = await regrant.post("/v1/grants", {
      ...call,
      source: "roles",
      ttl: "1h",
      pending: true,
      uses: 99,
    });
    await regrant.post(`/v1/grants/${grant.grant_id}/approve`);
    const check = (more) => regrant.post("/v1/check", { token, ...call, ...more });
    for (const text of [
      roles("éditeur", 6),
      roles("éditeur", 7, "9007199254740992"),
      roles("éditeur", 1),
      "{",
      '{"other": 1}',
    ]) {
      regrant.write("roles.json", text);
      await check();
    }
    await check({ scope: "delete:docs" });
    for (let count = 0; count < 4; count++) await check({ token: null });
    log = regrant.run("audit", "export");
    key = regrant.run("audit", "key");
    regrant.run("audit", "archive", "archive.jsonl");
    archive = regrant.read("archive.jsonl");
    await check({ token: null });
    later = regrant.run("audit", "export");
  } finally {
    await regrant.close();
  }
});

/** The status and text of the findings on decisions, the chain and the signatures. */
async function findings(ui, key) {
  await ui.page.getByLabel("Public key").fill(key);
  await ui.page.waitForFunction(() => !document.querySelector(".audit").textContent.includes("Checking…"));
  const read = (items) =>
    items.slice(0, 3).map((item) => `${item.dataset.status}: ${item.lastChild.textContent}`);
  return ui.page.locator(".audit li").evaluateAll(read);
}

test("each decision of a real log is recomputed, step by step", async (t) => {
  const ui = await visit(t);
  await ui.open("evidence.jsonl", log);
  const reasons = [
    "source_unchanged",
    "source_unchanged",
    "source_changed",
    "rolled_back",
    "incomplete",
    "subject_gone",
    "wrong_scope",
  ];
  for (const [index, reason] of [...reasons, ...Array(4).fill("no_grant")].entries()) {
    const title = await ui.text(".heading h2");
    assert.equal(JSON.parse(await ui.text(".outputs pre")).reason, reason);
    assert.match(await ui.text(".story"), new RegExp(`recorded \\w+ \\(${reason}\\).*the same`));
    if (reason === "source_changed")
      assert.deepEqual(await ui.diff(), [["/limit", "9007199254740993", "9007199254740992"]]);
    if (reason === "wrong_scope") assert.match(await ui.text(".instead"), /was not read/);
    if (index === 10) break;
    await ui.button("next case").click();
    await ui.page.waitForFunction((old) => document.querySelector(".heading h2").textContent !== old, title);
  }
  assert.match(await ui.text(".pages"), /11–11 of 11/);
  await ui.assertAccessible();
});

test("signatures count as checked only with the host's key", async (t) => {
  const ui = await visit(t);
  await ui.open("evidence.jsonl", `\uFEFF${log.replaceAll("\n", "\r\n")}`);
  const [decisions, chain, signatures] = await findings(ui, "");
  assert.match(decisions, /^holds: 11 decisions/);
  assert.match(chain, /^holds: Unbroken from record 1 to/);
  assert.match(signatures, /^unchecked: Not checked: no key/);
  assert.match((await findings(ui, key.trim()))[2], /^holds: Checked/);
  const { x } = generateKeyPairSync("ed25519").publicKey.export({ format: "jwk" });
  assert.match(
    (await findings(ui, Buffer.from(x, "base64url").toString("hex")))[2],
    /^fails: .*not signed with this key/,
  );
  assert.match((await findings(ui, "abc"))[2], /^unchecked: .*64 hexadecimal digits/);
});

test("an altered, thinned, cut or re-dated log does not pass", async (t) => {
  const ui = await visit(t);
  const lines = log.trimEnd().split("\n");
  const stale = lines.findIndex((line) => line.includes('"source_changed"'));
  const findingsOf = async (name, altered) => {
    await ui.open(name, altered.join("\n"));
    return findings(ui, key.trim());
  };
  const [decisions, chain, signatures] = await findingsOf(
    "altered",
    lines.with(stale, lines[stale].replace("REFUSED_STALE", "ALLOW")),
  );
  assert.match(decisions, /^fails: 1 of 11 decisions/);
  assert.equal(chain, `fails: Line ${stale + 1}: the record does not match its hash: it was edited.`);
  assert.match(signatures, /^unchecked/);
  await ui.button("Next mismatch").click();
  await ui.page.getByText("the result is different").waitFor();

  const [, thinned] = await findingsOf("thinned", lines.toSpliced(stale, 1));
  assert.match(thinned, /^fails: Line \d+: record \d+ stands where record \d+ belongs/);
  assert.match(
    (await findingsOf("cut", lines.slice(0, stale + 1)))[1],
    /^fails: .*does not end in a checkpoint/,
  );
  const lastRecord = lines.findLastIndex((line) => line.startsWith('{"hash"'));
  assert.match(
    (await findingsOf("tailless", lines.toSpliced(lastRecord, 1)))[1],
    /^fails: .*but the last record before it is/,
  );
  assert.match(
    (await findingsOf("redated", lines.with(-1, lines.at(-1).replace('"at":"2', '"at":"1'))))[2],
    /^fails/,
  );

  await ui.pick("torn", `${lines[0]}\n${lines[1].slice(0, 90)}`);
  assert.match(await ui.notice(), /torn was not opened.*line 2,/);
});

test("a log that starts at an anchor holds, alone or behind its archive", async (t) => {
  const ui = await visit(t);
  await ui.open("later", later);
  assert.match(
    (await findings(ui, key.trim())).join(),
    /^holds: 1 decision .*holds: .*were archived.*holds: Checked/,
  );
  await ui.open("joined", archive + later);
  assert.match(
    (await findings(ui, key.trim())).join(),
    /^holds: 12 decisions.*holds: .*record 1 to.*holds: Checked/,
  );
});

test("the page passes the logs that regrant audit verify passes, and no others", async (t) => {
  const [ui, regrant] = [await visit(t), workspace(t)];
  const bodies = log.match(/^\{"hash".*/gm).map(bodyOf);
  const lines = forge(bodies);
  const sealAt = (kind, seq) => seal(kind, seq, JSON.parse(lines[seq - 1]).hash);
  const lastSeal = (from, to) => lines.with(-1, lines.at(-1).replace(from, to));
  /** With its last record edited by someone who has the signing key. */
  const resigned = (from, to) => forge(bodies.with(-1, bodies.at(-1).replace(from, to)));
  const sound = {
    whole: lines,
    "checkpoint within": lines.toSpliced(2, 0, sealAt("checkpoint", 2)),
    "from an anchor": [sealAt("anchor", 2), ...lines.slice(2)],
    "blank lines": lines.flatMap((line) => ["", line]),
    "CRLF twice over": lines.map((line) => `${line}\r\r`),
    "both formats": forge([...Object.values(NEWER), ...bodies]),
  };
  const unsound = {
    "start cut off": lines.slice(2),
    "from a checkpoint": [sealAt("checkpoint", 2), ...lines.slice(2)],
    "anchor over a gap": [lines[0], sealAt("anchor", 3), ...lines.slice(3)],
    "ends in an anchor": lines.with(-1, sealAt("anchor", bodies.length)),
    "ends in a record": lines.with(-1, lines.at(-2)).with(-2, sealAt("checkpoint", bodies.length - 1)),
    reordered: lines.with(2, lines[3]).with(3, lines[2]),
    "another key": forge(bodies, "11".repeat(32)),
    "unsigned field": lastSeal("{", '{"note":"approved by the auditor",'),
    "seq as text": lastSeal(/"seq":(\d+)/, '"seq":"$1"'),
    "unknown kind": resigned('"kind":"decision"', '"kind":"Decision"'),
    "undated case": resigned(/"now":"[^"]+"/, '"now":null'),
    "another verdict": resigned('"BLOCK"', '"ALLOW"'),
    "other paths": resigned('"changed":[]', '"changed":["/role"]'),
    "seal in format 2": lastSeal('"v":1', '"v":2'),
    "allowed after its latest time": forge([timed("20:30:00", "21:00:00", "source_unchanged")]),
    ...Object.fromEntries(
      Object.values(NEWER).map((body, n) => [`format 1, ${n}`, forge([...bodies, body], undefined, () => 1)]),
    ),
  };
  const [page, binary, wanted] = [{}, {}, {}];
  for (const [name, altered] of Object.entries({ ...sound, ...unsound })) {
    const text = altered.join("\n");
    await ui.open(name, text);
    page[name] = (await findings(ui, publicKey())).every((finding) => finding.startsWith("holds"));
    regrant.write("log", text);
    binary[name] = regrant.succeeds("audit", "verify", "log", "--key", publicKey());
    wanted[name] = name in sound;
  }
  assert.deepEqual({ page, binary }, { page: wanted, binary: wanted });
});
