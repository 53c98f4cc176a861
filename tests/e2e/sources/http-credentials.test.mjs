import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { ALLOW, expect, unreachable } from "../support/expect.mjs";
import { tempDir } from "../support/host.mjs";
import { hostWith } from "../support/settings.mjs";
import { startService } from "./support.mjs";

const ERROR = unreachable("source_error");
const ADMIN = { body: { role: "admin" } };

async function expectNoLeak(host, secrets) {
  const { stdout } = await host.cli(["audit", "export"]);
  assert.match(stdout, /REFUSED_UNREACHABLE/);
  assert.doesNotMatch(stdout + host.output.stderr, secrets);
}

test("a credential in a file", async (t) => {
  const dir = tempDir(t);
  let valid;
  function rotate(token, contents = `${token}\n`) {
    valid = `Bearer ${token}`;
    writeFileSync(join(dir, "token"), contents);
  }
  const answer = ({ headers }) => (headers.authorization === valid ? ADMIN : { status: 401 });
  const service = await startService(t, answer);
  const headers = { Authorization: { file: "token", prefix: "Bearer " } };
  const host = await hostWith(t, { roles: { kind: "http", url: service.url, headers } }, { dir });
  rotate("hush-1");
  const grant = await host.issue({ source: "roles" });

  await t.test("rotates under a grant, however the file is saved", async () => {
    rotate("hush-2");
    await expect(grant, ALLOW);
    rotate("hush-3", Buffer.from("\ufeffhush-3\r\n", "utf16le"));
    await expect(grant, ALLOW);
  });

  await t.test("is read again if it rotates during a request", async () => {
    service.answer = (request) => {
      rotate("hush-4");
      return answer(request);
    };
    await expect(grant, ALLOW);
    const sent = service.requests.slice(-2).map(({ headers }) => headers.authorization);
    assert.deepEqual(sent, ["Bearer hush-3", "Bearer hush-4"]);
    service.answer = answer;
  });

  await t.test("that is wrong, broken or missing is an outage, and is not quoted", async () => {
    rotate("hush-5", "hush-old");
    await expect(grant, ERROR, /401/);
    rotate("hush-5", "hush-5\nX-Injected: 1");
    await expect(grant, ERROR, /line break/);
    rmSync(join(dir, "token"));
    await expect(grant, ERROR, /cannot read \S+token/);
    rotate("hush-5");
    await expect(grant, ALLOW);
    await expectNoLeak(host, /hush/);
  });
});

test("OAuth client credentials", async (t) => {
  const dir = tempDir(t);
  const valid = new Set();
  let [secret, expires_in] = ["hush +/:%é", 3600];
  function issueToken({ method, headers, body }) {
    const form = Object.fromEntries(new URLSearchParams(body));
    // RFC 6749, section 2.3.1: both parts are form-encoded before they are joined.
    const basic = headers.authorization && atob(headers.authorization.slice("Basic ".length)).split(":");
    const decoded = basic?.map((part) => new URLSearchParams(`part=${part}`).get("part"));
    const [id, given] = decoded ?? [form.client_id, form.client_secret];
    if (method !== "POST" || form.grant_type !== "client_credentials") return { status: 400 };
    if (id !== "gate:1" || given !== secret) return { status: 401, body: { error: `not ${given}` } };
    const access_token = `hush-token-${idp.requests.length}`;
    valid.add(`Bearer ${access_token}`);
    return { body: { access_token, token_type: "Bearer", expires_in } };
  }
  const idp = await startService(t, issueToken);
  const service = await startService(t, ({ headers }) =>
    valid.has(headers.authorization) ? ADMIN : { status: 401 },
  );
  const source = (more) => ({
    kind: "http",
    url: service.url,
    oauth: { token_url: idp.url, client_id: "gate:1", ...more },
  });
  const sources = {
    basic: source({ client_secret_file: "secret", scope: "read users", audience: "directory" }),
    form: source({ client_secret: secret, secret_in_body: true }),
  };
  writeFileSync(join(dir, "secret"), secret);
  const host = await hostWith(t, sources, { dir });
  const grant = await host.issue({ source: "basic" });
  async function tokensFor(checks) {
    const before = idp.requests.length;
    await checks();
    return idp.requests.length - before;
  }

  await t.test("are sent by HTTP Basic, or in the form", async () => {
    assert.equal(idp.requests[0].body, "grant_type=client_credentials&scope=read+users&audience=directory");
    await expect(await host.issue({ source: "form" }), ALLOW);
    assert.equal(idp.requests[1].headers.authorization, undefined);
  });

  await t.test("give a token that is kept, and renewed once when the service rejects it", async () => {
    const subjects = Array.from({ length: 8 }, (_, index) => `user-${index}`);
    const grants = await Promise.all(subjects.map((subject) => host.issue({ source: "basic", subject })));
    const checkAll = () => Promise.all(grants.map((grant) => expect(grant, ALLOW)));
    assert.equal(await tokensFor(checkAll), 0);
    valid.clear();
    assert.equal(await tokensFor(checkAll), 1);
  });

  await t.test("give a new token once the old one has expired", async () => {
    expires_in = 0;
    valid.clear();
    await expect(grant, ALLOW);
    assert.equal(await tokensFor(() => expect(grant, ALLOW)), 1);
  });

  await t.test("that fail are an outage until the secret's file is rotated", async () => {
    secret = "hush-rotated";
    await expect(grant, ERROR, /no OAuth token: .*401/);
    writeFileSync(join(dir, "secret"), secret);
    await expect(grant, ALLOW);
  });

  await t.test("are not sent on after a redirect, nor quoted", async () => {
    idp.answer = () => ({ status: 307, headers: { location: service.url } });
    await expect(grant, ERROR, /redirects are not followed/);
    idp.answer = () => ({ body: { id_token: "hush" } });
    await expect(grant, ERROR, /no access_token/);
    assert.ok(service.requests.every(({ method }) => method === "GET"));
    await expectNoLeak(host, /hush/);
  });
});
