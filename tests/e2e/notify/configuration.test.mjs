// `[notify]`: its settings, reloading them, and keeping the URL and the secret out of all output.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createAuthority } from "../support/certificates.mjs";
import { startDirectory } from "../support/directory.mjs";
import { configuration, startHost, tempDir } from "../support/host.mjs";
import { together } from "../support/load.mjs";
import { reservePort } from "../support/ports.mjs";
import { editConfiguration, hangUp, logged, reload } from "../support/reloads.mjs";
import { assertNoStart } from "../support/stores.mjs";
import {
  grantsIn,
  newSecret,
  notifyTable,
  reset,
  startNotifying,
  startReceiver,
  status,
  withNotify,
} from "./receiver.mjs";

const isFailure = ({ message }) => /not delivered/.test(message);

function assertHides(output, { path, secret }) {
  for (const hidden of [...path.match(/\w{24}/g), secret.slice("whsec_".length, 30)]) {
    assert.ok(!output.includes(hidden), output);
  }
}

test("a host does not start, and shows neither the URL nor the secret, with", async (t) => {
  const receiver = await startReceiver(t);
  const { url, path, secret, table } = receiver;
  const sources = (await startDirectory(t)).sources();
  const BAD = {
    "no URL": [table({ url: undefined }), /notify.*url/],
    "a URL with no scheme": [table({ url: path }), /notify\.url.*must start with/],
    "another scheme": [table({ url: url.replace("http", "ftp") }), /notify\.url.*must start with/],
    "a port that is none": [table({ url: `http://127.0.0.1:99999${path}` }), /notify\.url.*not a URL/],
    "plain http to another machine": [table({ url: `http://hooks.invalid${path}` }), /allow_plaintext/],
    "a password in the URL": [table({ url: url.replace("//", "//a:b@") }), /notify\.url.*password/],
    "a list of URLs": [table({ url: [url] }), /notify\.url/],
    "no secret": [table({ secret: undefined }), /secret or secret_file/],
    "two secrets": [table({ secret_file: "regrant.toml" }), /secret or secret_file/],
    "a secret with no prefix": [table({ secret: secret.slice(6) }), /notify\.secret.*whsec_/],
    "a secret that is not base64": [table({ secret: `${secret}!` }), /notify\.secret.*base64/],
    "a secret of 23 bytes": [table({ secret: newSecret(23) }), /24 to 64 bytes/],
    "a secret of 65 bytes": [table({ secret: newSecret(65) }), /24 to 64 bytes/],
    "a missing secret file": [table({ secret: undefined, secret_file: "none" }), /notify\.secret_file/],
    "a missing authority": [
      table({ url: url.replace("http", "https"), ca_file: "none.crt" }),
      /notify\.ca_file/,
    ],
    "an unknown setting": [table({ webhook: url }), /webhook/],
    "the URL as a switch": [table({ allow_plaintext: url }), /notify\.allow_plaintext/],
    "an unclosed URL": [table().replace(`${url}"`, url), /regrant\.toml/],
    "an unquoted secret": [table().replace(`"${secret}"`, secret), /regrant\.toml/],
  };
  for (const [name, [text, message]] of Object.entries(BAD)) {
    await t.test(name, async (t) => {
      const starting = startHost(t, configuration(text + sources));
      assertHides(await assertNoStart(starting, 2, message), receiver);
    });
  }
});

test("a secret may have 24 to 64 bytes, and be in a file", (t) =>
  together(2, async (index) => {
    const receiver = await startReceiver(t, { secret: newSecret([24, 64][index]) });
    const secret_file = join(tempDir(t), "secret");
    writeFileSync(secret_file, `${receiver.secret}\n`, { mode: 0o600 });
    const table = receiver.table({ secret: undefined, secret_file });
    const { host, ask, sentOne } = await startNotifying(t, { receiver, table });
    await ask();
    await sentOne();

    receiver.secret = newSecret();
    writeFileSync(secret_file, receiver.secret);
    await reload(host);
    await ask();
    await sentOne();
  }));

test("a receiver on https gets nothing until its authority is trusted", async (t) => {
  const { caFile, sign } = await createAuthority(t);
  const receiver = await startReceiver(t, { tls: await sign() });
  const table = receiver.table({ ca_file: (await createAuthority(t, "other")).caFile });
  const { host, ask, sent } = await startNotifying(t, { receiver, table });
  const request = await ask();
  assert.match((await logged(host, isFailure)).error, /certificate/);
  assert.deepEqual(receiver.deliveries, []);
  await reload(host, withNotify(receiver.table({ ca_file: caFile })));
  assert.deepEqual(grantsIn(await sent()), [request.id]);
  assertHides(host.output.stderr, receiver);
});

test("no output has the URL or the secret, however a delivery fails", async (t) => {
  const receiver = await startReceiver(t);
  const table = receiver.table({ url: `http://127.0.0.1:${await reservePort()}${receiver.path}` });
  const { host, ask, sent } = await startNotifying(t, { receiver, table });
  await together(4, () => ask());
  assert.match((await logged(host, isFailure)).error, /refused/);
  receiver.answers = [
    reset,
    status(302, { location: receiver.url }),
    (response) => response.writeHead(404, `No ${receiver.path}`).end(`Cannot POST ${receiver.path}`),
    (response) => response.socket.end(`${receiver.url}\r\n\r\n`),
  ];
  await reload(host, withNotify(receiver.table()));
  assert.equal((await sent()).length, 8);

  const answers = ["/metrics", "/healthz", "/v1/sources", "/v1/audit/export"].map((path) =>
    host.request("GET", path),
  );
  const shown = await Promise.all([...answers, host.cli(["doctor"]), host.cli(["doctor", "--json"])]);
  assertHides(JSON.stringify([shown, await host.stop()]), receiver);
});

test("a reload", async (t) => {
  const { host, receiver, ask, sent } = await startNotifying(t, { table: "" });

  await t.test("turns notices on, for what happens from then on", async () => {
    await ask();
    await reload(host, withNotify(receiver.table()));
    const request = await ask();
    assert.deepEqual(grantsIn(await sent()), [request.id]);
  });

  await t.test("that is refused leaves the old receiver", async () => {
    editConfiguration(host, withNotify(notifyTable({ url: receiver.url, secret: `${receiver.secret}!` })));
    assert.match((await hangUp(host)).error, /notify\.secret/);
    const request = await ask();
    assert.deepEqual(grantsIn(await sent()), [request.id]);
    assertHides(host.output.stderr, receiver);
  });

  await t.test("turns them off", async () => {
    await reload(host, withNotify(""));
    await ask();
    await reload(host, withNotify(receiver.table()));
    assert.deepEqual(await sent(), []);
  });

  await t.test("sends a waiting notice to the new URL, under the new secret", async (t) => {
    const next = await startReceiver(t);
    receiver.answer = status(500);
    await ask();
    await logged(host, isFailure);
    await reload(host, withNotify(next.table()));
    const [failed] = await sent();
    assert.deepEqual(
      next.deliveries.map(({ id, raw }) => [id, raw]),
      [[failed.id, failed.raw]],
    );
  });
});
