// Keys and tokens are bearer secrets, so a host sends them beyond loopback in plain text only if it is told to.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createAuthority } from "../support/certificates.mjs";
import { configuration, startHost, tempDir } from "../support/host.mjs";
import { assertNoStart } from "../support/stores.mjs";

const listenOn = (t, address, top, options) =>
  startHost(t, configuration("", { top }).replace("127.0.0.1:0", address), options);

test("a host that listens beyond loopback", async (t) => {
  await t.test("does not start without `tls`, even with an https `public_url`", async (t) => {
    for (const top of ["", "allow_plaintext = false", 'public_url = "https://gate.example.com"']) {
      await assertNoStart(listenOn(t, "0.0.0.0:0", top), 2, /allow_plaintext = true/);
    }
  });

  await t.test("serves plain text under `allow_plaintext`", async (t) => {
    const { port } = new URL((await listenOn(t, "0.0.0.0:0", "allow_plaintext = true")).url);
    assert.equal((await fetch(`http://127.0.0.1:${port}/healthz`)).status, 200);
  });

  await t.test("needs no more than `tls`", async (t) => {
    const [dir, pems] = [tempDir(t), await (await createAuthority(t)).sign()];
    for (const [name, pem] of Object.entries(pems)) writeFileSync(join(dir, name), pem, { mode: 0o600 });
    const host = await listenOn(t, "0.0.0.0:0", 'tls = { cert_file = "cert", key_file = "key" }', { dir });
    assert.match(host.url, /^https:/);
  });
});
