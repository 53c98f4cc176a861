// What the tests of sources share.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { join } from "node:path";
import { configuration, onLoopback, root, succeed } from "../support/host.mjs";
import { withConfiguration } from "../support/settings.mjs";

export const sqlite = (path, sql) => succeed("sqlite3", ["-bail", path], { input: sql });

export const names = (count) => Array.from({ length: count }, (_, index) => `user-${index}`);

/** A JSON service on loopback. `answer` is given `{url, method, headers, body}` and returns `{status, headers, body}`. */
export async function startService(t, answer) {
  const service = { answer, requests: [] };
  const server = createServer(async (incoming, response) => {
    const { method, headers } = incoming;
    const body = (await incoming.setEncoding("utf8").toArray()).join("");
    const request = { url: new URL(service.url + incoming.url), method, headers, body };
    service.requests.push(request);
    const reply = await service.answer(request);
    response.writeHead(reply.status ?? 200, { "content-type": "application/json", ...reply.headers });
    response.end(typeof reply.body === "string" ? reply.body : JSON.stringify(reply.body ?? {}));
  });
  const address = await onLoopback(t, server);
  return Object.assign(service, { url: `http://${address}` });
}

/** Asserts that `regrant packet` gives seven of seven on a source, changed by one of the example drivers. */
export async function expectSeven(t, body, source, driver, options) {
  const command = `'${join(root, "examples/drivers", driver)}'`;
  const args = ["packet", "--source", source, "--driver", command];
  const { code, stdout, stderr } = await withConfiguration(t, configuration(body), args, options);
  assert.equal(code, 0, stdout + stderr);
  assert.deepEqual(stdout.match(/(?<=[| ] )(ALLOW|BLOCK|REFUSED_\w+)(?=[| ]+[a-z])/g), [
    ...["ALLOW", "BLOCK", "REFUSED_STALE", "REFUSED_UNREACHABLE"],
    ...["BLOCK", "REFUSED_STALE", "REFUSED_STALE"],
  ]);
  assert.match(stdout, /7 of 7 as expected\.\nThe expiry-only gate wrongly allows 3, 4, 6 and 7\./);
  return stdout;
}
