// An HTTPS source is trusted by the system's roots, or by a named CA alone.
import assert from "node:assert/strict";
import { createServer } from "node:https";
import { test } from "node:test";
import { createAuthority } from "../support/certificates.mjs";
import { ALLOW, CHANGED, expect, expectNoGrant, unreachable } from "../support/expect.mjs";
import { onLoopback } from "../support/host.mjs";
import { hostWith } from "../support/settings.mjs";

test("an HTTPS source", async (t) => {
  const [named, system] = [await createAuthority(t, "named"), await createAuthority(t, "system")];

  let [role, requests] = ["admin", 0];
  const server = createServer(await named.sign(), (_, response) => {
    requests++;
    response.setHeader("connection", "close").end(JSON.stringify({ role }));
  });
  const address = await onLoopback(t, server);

  const source = { kind: "http", url: `https://${address}/{subject}` };
  const host = await hostWith(
    t,
    { named: { ...source, ca_file: named.caFile }, system: source },
    { env: { SSL_CERT_FILE: system.caFile, SSL_CERT_DIR: undefined } },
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
    server.setSecureContext(await system.sign());
    await expect(await host.issue({ source: "system" }), ALLOW);
    await expect(grant, unreachable("no_answer"), /certificate/);
  });

  await t.test("a certificate for another address is refused", async () => {
    server.setSecureContext(await named.sign("127.0.0.2"));
    await expect(grant, unreachable("no_answer"), /not valid for name/);
  });
});
