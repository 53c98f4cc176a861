// A service may repeat the credentials that it was sent. They reach no snapshot, delta or evidence.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { ALLOW, CHANGED, expect } from "../support/expect.mjs";
import { tempDir } from "../support/host.mjs";
import { hostWith } from "../support/settings.mjs";
import { startService } from "./support.mjs";

const key = ({ url }) => url.searchParams.get("key");
const bearer = ({ headers }) => headers.authorization.slice("Bearer ".length);
const quote = JSON.stringify;
const hex = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
const lowerEscapes = (text) => text.replace(/%../g, (code) => code.toLowerCase());

/** The source, the JSON text that the service makes of a request, and what must be left of that. */
const ECHOES = {
  "its own address": ["query", ({ url }) => quote({ self: url.search }), { self: "?key=[secret]" }],
  "the decoded value": ["query", (request) => quote(key(request)), "[secret]"],
  "slashes escaped, as by PHP": [
    "query",
    (request) => quote(key(request)).replaceAll("/", "\\/"),
    "[secret]",
  ],
  "signs escaped, as by .NET": ["query", (request) => quote(key(request)).replace(/[+&é]/g, hex), "[secret]"],
  "a space as %20": ["query", (request) => quote(encodeURIComponent(key(request))), "[secret]"],
  "only some signs encoded": ["query", (request) => quote(encodeURI(key(request))), "[secret]"],
  "escapes in lower case": ["query", ({ url }) => quote(lowerEscapes(url.search)), "?key=[secret]"],
  "the name of a member": ["query", (request) => quote({ [key(request)]: 1 }), { "[secret]": 1 }],
  "a key header": ["header", ({ headers }) => quote(headers["x-api-key"]), "[secret]"],
  "a token without its scheme": ["header", (request) => quote(bearer(request)), "[secret]"],
  "a token from a file": ["file", (request) => quote(`as ${bearer(request)}.`), "as [secret]."],
  "an OAuth token": ["oauth", (request) => quote(bearer(request)), "[secret]"],
  "a header that is no credential": [
    "header",
    ({ headers }) => quote(headers.accept),
    "application/scim+json",
  ],
};

test("credentials that an answer echoes", async (t) => {
  const dir = tempDir(t);
  const rotate = (token) => writeFileSync(join(dir, "token"), token);
  rotate("hush-first-token");
  const service = await startService(t);
  const idp = await startService(t, () => ({
    body: { access_token: `hush-access-${idp.requests.length}`, token_type: "Bearer", expires_in: 0 },
  }));
  const source = (more) => ({ kind: "http", url: service.url, ...more });
  const headers = {
    Authorization: "Bearer hush-bearer",
    "X-Api-Key": "hush-api-key",
    Accept: "application/scim+json",
  };
  const sources = {
    query: source({ secret_query: { key: "hush/a+b&c= é" } }),
    header: source({ headers }),
    file: source({ headers: { Authorization: { file: "token", prefix: "Bearer " } } }),
    oauth: source({ oauth: { token_url: idp.url, client_id: "gate", client_secret: "hush-client" } }),
  };
  const host = await hostWith(t, sources, { dir });
  function serve(role, echo) {
    service.answer = (request) => ({ body: `{"role":"${role}","links":${echo(request)}}` });
  }

  for (const [title, [source, echo, links]] of Object.entries(ECHOES)) {
    await t.test(title, async () => {
      serve("admin", echo);
      const grant = await host.issue({ source });
      assert.deepEqual(grant.grant.source_snapshot, { role: "admin", links });
      rotate(`hush-token-${service.requests.length}`);
      await expect(grant, ALLOW);
      serve("viewer", echo);
      assert.deepEqual((await expect(grant, CHANGED)).condition_delta.after, { role: "viewer", links });
    });
  }

  await t.test("are in neither the evidence, the log nor the store", async () => {
    const { stdout } = await host.cli(["audit", "export"]);
    const { stderr } = await host.stop();
    const state = join(dir, "state");
    const store = readdirSync(state).map((name) => readFileSync(join(state, name), "latin1"));
    for (const kept of [stdout, store.join()]) assert.ok(kept.includes("[secret]"));
    assert.equal([stdout, stderr, ...store].join().match(/hush.{0,20}/g), null);
  });
});
