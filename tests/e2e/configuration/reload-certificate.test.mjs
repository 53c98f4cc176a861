// A reload takes a new certificate, and keeps the connections that have the old one.
import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { createAuthority } from "../support/certificates.mjs";
import { ALLOW } from "../support/expect.mjs";
import { wanted } from "../support/fixtures.mjs";
import { eventually } from "../support/grants.mjs";
import { defer, ISSUER, tempDir, verdict } from "../support/host.mjs";
import { tally, together } from "../support/load.mjs";
import { startRegistry } from "../support/registry.mjs";
import { editConfiguration, hangUp, reload } from "../support/reloads.mjs";
import { sqliteStore } from "../support/stores.mjs";

const TLS = 'tls = { cert_file = "host.crt", key_file = "host.key" }';
const serialOf = ({ cert }) => new X509Certificate(cert).serialNumber;

test("a reload of the certificate", async (t) => {
  const [authority, dir] = [await createAuthority(t), tempDir(t)];
  const pairs = [await authority.sign(), await authority.sign(), await authority.sign()];
  function install({ cert, key }) {
    writeFileSync(join(dir, "host.crt"), cert);
    writeFileSync(join(dir, "host.key"), key, { mode: 0o600 });
  }
  install(pairs[0]);
  const host = await sqliteStore(t).host(t, (await startRegistry(t)).source(), { top: TLS, dir });
  const ca = readFileSync(authority.caFile);

  /** Gives the answer, with the `serial` of the host's certificate. With no `agent`, it makes a new connection. */
  async function post(path, body, agent = false) {
    const headers = { authorization: `Bearer ${ISSUER}`, "content-type": "application/json" };
    const sent = request(host.url + path, { method: "POST", headers, ca, agent }).end(JSON.stringify(body));
    const [response] = await once(sent, "response");
    return { serial: response.socket.getPeerCertificate().serialNumber, ...(await json(response)) };
  }
  const { token, grant } = await post("/v1/grants", wanted());
  const check = (agent) =>
    post("/v1/check", { token, recipient: grant.recipient, scope: grant.scope }, agent);

  await t.test("serves new connections with it, and fails no check on any", async (t) => {
    const kept = new Agent({ keepAlive: true, maxSockets: 1 });
    defer(t, () => kept.destroy());
    const answers = [await check(kept)];
    let isOver = false;
    const load = together(4, async (index) => {
      while (!isOver) answers.push(await check(index === 0 && kept));
    });
    async function rotate() {
      for (const pair of pairs.slice(1)) {
        install(pair);
        await reload(host);
        assert.equal((await check()).serial, serialOf(pair));
        await eventually("checks under it", () => answers.some(({ serial }) => serial === serialOf(pair)));
      }
    }
    await Promise.all([load, rotate().finally(() => (isOver = true))]);
    assert.deepEqual(tally(answers), { [ALLOW]: answers.length });
    assert.equal((await check(kept)).serial, serialOf(pairs[0]));
  });

  async function expectKept(message) {
    assert.match((await hangUp(host)).error, message);
    const answer = await check();
    assert.deepEqual([verdict(answer), answer.serial], [ALLOW, serialOf(pairs[2])]);
  }

  await t.test("that is half written keeps the old one, and the old sources", async () => {
    editConfiguration(host, (text) => `${text}ignore = ["/seen"]\n`);
    for (const half of [{ cert: pairs[0].cert }, { cert: pairs[2].cert.subarray(0, 200) }, { key: "" }]) {
      install({ ...pairs[2], ...half });
      await expectKept(/tls/);
    }
  });

  await t.test("does not happen if the rest is refused", async () => {
    install(pairs[0]);
    editConfiguration(host, (text) => `${text}watch = []\n`);
    await expectKept(/watch/);
  });

  await t.test("cannot turn TLS off", async () => {
    editConfiguration(host, (text) => text.replace("watch = []", "").replace(TLS, ""));
    await expectKept(/tls.*restart/);
  });
});
