// How the MCP proxies learn a client's token, and whose it is.
import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { DEMOTED } from "../support/directory.mjs";
import { CHANGED } from "../support/expect.mjs";
import { saved } from "../support/fixtures.mjs";
import { NO_GRANT, REVOKED } from "../support/grants.mjs";
import { CHECKER, ISSUER, regrant } from "../support/host.mjs";
import { together } from "../support/load.mjs";
import { recordsOf } from "../support/renewals.mjs";
import { outcome, sayYes, toolsOf } from "./support/clients.mjs";
import { AFTER_A_QUESTION, AT_ONCE, inOffice } from "./support/office.mjs";
import { listen, send, startGate } from "./support/setup.mjs";
import { message, POST_HEADERS, request } from "./support/wire.mjs";

const DEPLOY = { scope: "tool:deploy" };

async function fromAFile(t, { host, open, connectWith }) {
  async function reading(t, more) {
    const { grant } = await open(t, DEPLOY);
    const file = saved(t, "token", `${grant.token}\n`);
    const opened = await connectWith(t, "", { env: { REGRANT_GRANT_FILE: file, ...more?.(grant) } });
    const deploy = async (args = AT_ONCE) => outcome(await opened.call("deploy", args));
    return { ...opened, grant, file, deploy, put: (token) => writeFileSync(file, token) };
  }

  await t.test("each call has the token that is there, and its recipient", async (t) => {
    const { grant, client, deploy, put } = await reading(t);
    assert.equal(await deploy(), "deployed");
    await grant.revoke();
    assert.equal(await deploy(), REVOKED);
    put((await host.grant({ scope: "files:read" })).token);
    assert.deepEqual(await toolsOf(client), ["read_text_file"]);
    assert.equal(await deploy(), "BLOCK wrong_scope");
    put((await host.grant(DEPLOY)).token);
    assert.equal(await deploy(), "deployed");
  });

  await t.test("the last token does not stand in for one that is wrong, blank or gone", async (t) => {
    const { grant, file, deploy, put, acts } = await reading(t);
    assert.equal(await deploy(), "deployed");
    put(grant.token.slice(0, -1));
    assert.equal(await deploy(), NO_GRANT);
    put("");
    assert.match(await deploy(), /no_grant|could not check/);
    rmSync(file);
    assert.match(await deploy(), /could not check/);
    assert.deepEqual(acts(), ["deployed"]);
    put(grant.token);
    assert.equal(await deploy(), "deployed");
  });

  await t.test("REGRANT_RECIPIENT keeps another's token out", async (t) => {
    const { client, deploy, put } = await reading(t, ({ call }) => ({ REGRANT_RECIPIENT: call.recipient }));
    assert.equal(await deploy(), "deployed");
    put((await host.grant(DEPLOY)).token);
    assert.equal(await deploy(), "BLOCK wrong_recipient");
    assert.deepEqual(await toolsOf(client), []);
  });

  await t.test("a paused call is not carried on by a token that does not cover it", async (t) => {
    const { grant, client, deploy, put, acts } = await reading(t);
    const other = await host.grant({ scope: "files:read" });
    sayYes(client, () => {
      grant.set(DEMOTED);
      put(other.token);
    });
    assert.match(await deploy(AFTER_A_QUESTION), /source_changed|wrong_scope/);
    assert.deepEqual(acts(), []);
  });
}

test("a token in REGRANT_GRANT_FILE", (t) => inOffice(t, fromAFile, { transports: ["stdio"] }));

test("regrant mcp does not start with two tokens, or with a file that is not there", async (t) => {
  const file = saved(t, "token", "rg_one");
  const mistakes = [
    [{ REGRANT_GRANT: "rg_two", REGRANT_GRANT_FILE: file }, /not both/],
    [{ REGRANT_GRANT_FILE: `${file}.absent` }, /REGRANT_GRANT_FILE/],
  ];
  for (const [env, error] of mistakes) {
    const { code, stderr } = await regrant(["mcp", "--", "true"], { env: { REGRANT_KEY: CHECKER, ...env } });
    assert.equal(code, 2);
    assert.match(stderr, error);
  }
});

async function onOneEndpoint(t, { revision, host, open, connectWith }) {
  await t.test("each is checked as themselves, and one's demotion stops no other", async (t) => {
    const people = await together(8, () => open(t, DEPLOY));
    people[3].grant.set(DEMOTED);
    const outcomes = await Promise.all(
      people.map(async ({ call }) => outcome(await call("deploy", AT_ONCE))),
    );
    assert.deepEqual(outcomes, Array(8).fill("deployed").with(3, CHANGED));
    for (const { grant } of people) {
      const [, decision, ...more] = await recordsOf(host, grant);
      assert.deepEqual([decision.case.call.recipient, more], [grant.call.recipient, []]);
    }
  });

  await t.test("Regrant-Grant wins over Authorization", async (t) => {
    const [wide, narrow] = [await host.grant(DEPLOY), await host.grant({ scope: "files:read" })];
    async function deploy(token, bearer) {
      const headers = { "Regrant-Grant": token, Authorization: `Bearer ${bearer}` };
      return outcome(await (await connectWith(t, "", { headers })).call("deploy", AT_ONCE));
    }
    assert.equal(await deploy(wide.token, "a-gateway's-own"), "deployed");
    assert.equal(await deploy(narrow.token, wide.token), "BLOCK wrong_scope");
    await assert.rejects(deploy("rg_unknown", wide.token), { status: 403 });
  });

  await t.test("no token, an unknown one and an API key let nobody in", async (t) => {
    await assert.rejects(connectWith(t, "", { headers: {} }), { status: 403 });
    for (const token of ["rg_unknown", ISSUER]) await assert.rejects(connectWith(t, token), { status: 403 });
  });

  if (revision !== "2025-11-25") return;
  await t.test("a colleague can neither call in a session nor end it", async (t) => {
    const [{ client, call, acts }, colleague] = [await open(t, DEPLOY), await host.grant(DEPLOY)];
    const authorization = `Bearer ${colleague.token}`;
    const headers = { ...POST_HEADERS, authorization, "mcp-session-id": client.transport.sessionId };
    const bodies = { POST: request("tools/call", { name: "deploy", arguments: AT_ONCE }) };
    for (const method of ["POST", "GET", "DELETE"]) {
      const { status } = await send(host.url, "/mcp/files", { method, headers, body: bodies[method] });
      assert.equal(status, 403, method);
    }
    assert.equal(outcome(await call("deploy", AT_ONCE)), "deployed");
    assert.deepEqual(acts(), ["deployed"]);
  });
}

test("many people on one endpoint", (t) => inOffice(t, onOneEndpoint, { transports: ["HTTP"] }));

test("a bearer token does not reach the server, nor choose a recipient that is fixed", async (t) => {
  const received = [];
  const upstream = await listen(t, ({ headers }, response) => {
    received.push(headers);
    response.writeHead(200, { "content-type": "application/json" }).end(message({ id: 1, result: {} }));
  });
  const host = await startGate(t, `[mcp.own]\nupstream = "http://${upstream}"\nrecipient = "agent:a"`);
  async function callAs(recipient) {
    const { token } = await host.grant({ ...DEPLOY, recipient });
    const headers = { ...POST_HEADERS, authorization: `Bearer ${token}` };
    const body = request("tools/call", { name: "deploy" }, 1);
    return JSON.parse((await send(host.url, "/mcp/own", { method: "POST", headers, body })).text).result;
  }
  assert.deepEqual(await callAs("agent:a"), {});
  assert.equal(outcome(await callAs("agent:b")), "BLOCK wrong_recipient");
  assert.equal(received.length, 1);
  assert.doesNotMatch(JSON.stringify(received), /authorization|rg_/);
});
