// An HTTPS source is trusted by the system's roots, or by a named CA alone.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { test } from "node:test";
import { ALLOW, CHANGED, expect, expectNoGrant, unreachable } from "../support/expect.mjs";
import { onLoopback, succeed, tempDir } from "../support/host.mjs";
import { hostWith } from "../support/settings.mjs";

test("an HTTPS source", async (t) => {
  const dir = tempDir(t);
  async function certificate(name, more) {
    const command = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${name}`;
    await succeed("openssl", `${command} -keyout ${name}.key -out ${name}.pem ${more}`.split(" "), {
      cwd: dir,
    });
    return { key: readFileSync(join(dir, `${name}.key`)), cert: readFileSync(join(dir, `${name}.pem`)) };
  }
  const signed = (ca, address) =>
    certificate(
      `${ca}-${address}`,
      `-CA ${ca}.pem -CAkey ${ca}.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:${address}`,
    );
  for (const ca of ["named", "system"]) await certificate(ca, "-addext keyUsage=keyCertSign");

  let [role, requests] = ["admin", 0];
  const server = createServer(await signed("named", "127.0.0.1"), (_, response) => {
    requests++;
    response.setHeader("connection", "close").end(JSON.stringify({ role }));
  });
  const address = await onLoopback(t, server);

  const source = { kind: "http", url: `https://${address}/{subject}` };
  const host = await hostWith(
    t,
    { named: { ...source, ca_file: "named.pem" }, system: source },
    { dir, env: { SSL_CERT_FILE: join(dir, "system.pem"), SSL_CERT_DIR: undefined } },
  );
  const grant = await host.issue({ source: "named" });

  await t.test("is read when the named CA vouches for it", async () => {
    await expect(grant, ALLOW);
    role = "viewer";
    await expect(grant, CHANGED);
    role = "admin";
  });

  await t.test("is sent nothing when its CA is not trusted", async () => {
    const before = requests;
    await expectNoGrant(host, { source: "system" }, 503, /certificate/);
    assert.equal(requests, before);
  });

  await t.test("a named CA takes the place of the system's roots", async () => {
    server.setSecureContext(await signed("system", "127.0.0.1"));
    await expect(await host.issue({ source: "system" }), ALLOW);
    await expect(grant, unreachable("no_answer"), /certificate/);
  });

  await t.test("a certificate for another address is refused", async () => {
    server.setSecureContext(await signed("named", "127.0.0.2"));
    await expect(grant, unreachable("no_answer"), /not valid for name/);
  });
});
