// Secrets, unwatched fields and unbound arguments reach no answer, log, record or file of the store.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ALLOW, CHANGED } from "../support/expect.mjs";
import { wanted } from "../support/fixtures.mjs";
import { CHECKER, ISSUER, verdict } from "../support/host.mjs";
import { startRegistry } from "../support/registry.mjs";
import { hostWith } from "../support/settings.mjs";

const entry = (role, more) => ({ role, salary: "HIDDEN-value", "HIDDEN-name": 1, ...more });

const BROKEN_FILES = {
  json: ['{"role":"a","HIDDEN":1,"HIDDEN":2}', '{"role":HIDDEN}', '{"salary":"HIDDEN'],
  yaml: [
    "HIDDEN: 1\nHIDDEN: 2",
    "salary: *HIDDEN",
    "salary: !HIDDEN 1",
    "salary: [HIDDEN}",
    "salary: !HIDDEN!x 1",
  ],
  toml: ["HIDDEN = 1\nHIDDEN = 2", "salary = HIDDEN", "[HIDDEN]\n[HIDDEN]", "HIDDEN = 1\nHIDDEN.a = 2"],
};

test("a host that logs all it can gives away nothing but what is watched", async (t) => {
  const registry = await startRegistry(t, { "agent:a": entry("WATCHED-before") });
  const http = {
    kind: "http",
    url: `${registry.url}/agents/{subject}`,
    headers: { Authorization: `Bearer $\{SOURCE_TOKEN}` },
  };
  const file = (format) => [format, { kind: "file", path: `roles.${format}`, watch: ["/role"] }];
  const sources = {
    registry: { ...http, watch: ["/role"] },
    ignoring: { ...http, ignore: ["/salary"] },
    query: { ...http, url: `${registry.url}/?id={subject}`, secret_query: { key: "HIDDEN-query" } },
    ...Object.fromEntries(Object.keys(BROKEN_FILES).map(file)),
  };
  const host = await hostWith(t, sources, { env: { REGRANT_LOG: "debug", SOURCE_TOKEN: "HIDDEN-header" } });

  const answers = [];
  async function send(method, path, body, key) {
    const answer = await host.request(method, path, body, key);
    answers.push(answer.text);
    return answer.body;
  }
  const bind = { "/to": "BOUND" };
  const grants = [await host.issue({ source: "registry", bind })];
  const check = ({ call }) =>
    send("POST", "/v1/check", { ...call, arguments: { to: "BOUND", pin: "HIDDEN-pin" } });
  assert.equal(verdict(await check(grants[0])), ALLOW);
  registry.entries["agent:a"] = entry("WATCHED-after");
  assert.equal(verdict(await check(grants[0])), CHANGED);

  registry.entries["agent:a"] = { role: "a", salary: "HIDDEN-ignored" };
  grants.push(await host.issue({ source: "ignoring" }));
  assert.equal(verdict(await check(grants[1])), ALLOW);

  // A source in trouble may say anything, and may repeat the credentials that it was sent.
  for (const handler of [
    (request, response) => response.writeHead(401, "HIDDEN-phrase").end(request.headers.authorization),
    (request, response) => response.writeHead(302, { location: `/HIDDEN${request.url}` }).end(),
    (_, response) => response.end('{"error":"HIDDEN-error"}'),
    (_, response) => response.end('"HIDDEN-scalar"'),
    (_, response) => response.end("<p>HIDDEN-page</p>"),
    (request) => request.socket.end("HIDDEN-banner\r\n\r\n"),
  ]) {
    registry.handler = handler;
    assert.equal((await check(grants[0])).decision, "REFUSED_UNREACHABLE");
  }
  assert.equal((await send("POST", "/v1/grants", wanted({ source: "query" }))).code, "unreachable");
  assert.match(registry.requests.at(-1).url, /key=HIDDEN-query/);
  assert.equal(registry.requests[0].headers.authorization, "Bearer HIDDEN-header");

  for (const [format, texts] of Object.entries(BROKEN_FILES)) {
    const write = (text) => writeFileSync(join(host.dir, `roles.${format}`), text);
    write(format === "toml" ? 'role = "a"\nsalary = "HIDDEN-file"' : JSON.stringify(entry("a")));
    grants.push(await host.issue({ source: format }));
    for (const text of texts) {
      write(text);
      assert.equal((await check(grants.at(-1))).decision, "REFUSED_UNREACHABLE", text);
    }
  }

  assert.equal((await send("POST", "/v1/check", grants[0].call, "HIDDEN-wrong-key")).status, 401);
  assert.equal(
    (await send("POST", "/v1/check", { ...grants[0].call, token: "HIDDEN-token" }, CHECKER)).reason,
    "no_grant",
  );
  assert.equal((await send("POST", "/v1/grants", wanted({ uses: "HIDDEN-misplaced" }))).status, 400);
  for (const path of ["/v1/grants", "/v1/audit/export", "/v1/audit/records", "/metrics"])
    await send("GET", path);

  const state = join(host.dir, "state");
  const files = () => readdirSync(state).map((name) => join(state, name));
  const store = () =>
    files()
      .map((path) => readFileSync(path, "latin1"))
      .join("\n");
  for (const path of [state, ...files()]) assert.equal(statSync(path).mode & 0o077, 0, `${path} is private`);
  const running = store();
  const { stdout, stderr } = await host.stop();

  const places = { answers: answers.join("\n"), log: stdout + stderr, running, stopped: store() };
  for (const [name, text] of Object.entries(places)) {
    for (const secret of ["HIDDEN", ISSUER, CHECKER, ...grants.map(({ token }) => token.slice(3))]) {
      const at = text.indexOf(secret);
      assert.equal(at, -1, `${name}: ${text.slice(Math.max(0, at - 200), at + 50)}`);
    }
    // The search would have found them: what is meant to be there is there, as plain text.
    const kept = name === "log" ? ['"allowed"', '"refused"'] : ["WATCHED-before", "WATCHED-after", "BOUND"];
    for (const expected of kept) assert.ok(text.includes(expected), `${name} has ${expected}`);
  }
  assert.doesNotMatch(places.log, /WATCHED|BOUND/);
});
