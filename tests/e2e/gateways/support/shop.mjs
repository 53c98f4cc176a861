// The shop of docs/gateways.md: its API, its host, and requests to the gateway in front.
import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { defer, start } from "../../support/host.mjs";
import { exampleUnder, substitute } from "../../support/manual.mjs";
import { listen, send, startGate, until } from "./setup.mjs";

/** The headers that swap a method or a path, with each sign that HTTP allows in a name between their words. */
export const OVERRIDES = [
  ...[
    "X-HTTP-Method-Override",
    "X-HTTP-Method",
    "X-Method-Override",
    "X-Original-URL",
    "X-Rewrite-URL",
  ].flatMap((name) => [..."-_.!#$%&'*+^`|~"].map((sign) => name.replaceAll("-", () => sign))),
  "x-HTTP_method.OVERRIDE",
];

/** `received` holds what has reached the API in the current subtest. `changes` are made to the manual's table. */
export async function startShop(t, gateway, changes) {
  const received = [];
  t.beforeEach(() => received.splice(0));
  const api = await listen(t, async (request, response) => {
    const { method, url, headers } = request;
    received.push({ line: `${method} ${url}`, headers, body: await text(request) });
    response.end("from the API");
  });
  const table = substitute(exampleUnder("gateways.md", "Forward auth", "toml"), {
    'gateway = "nginx"': `gateway = "${gateway}"`,
    ...changes,
  });
  return { host: await startGate(t, table), api, received };
}

/** Runs a gateway until the test ends. It is up once it answers a bare request with the status `ready`. */
export async function runGateway(t, program, args, { dir, address, ready }) {
  const { child, output, done } = start(program, args, { cwd: dir });
  defer(t, () => child.kill() && done);
  await until(async () => {
    assert.equal(child.exitCode, null, output.stdout + output.stderr);
    return (await send(`http://${address}`, "/").catch(() => ({}))).status === ready;
  }, program);
}

/** Makes `ask("GET /path")`, which gives a request's status and, for a refusal, its verdict. */
export const asker =
  (gateway, { token }, defaults) =>
  async (line, { headers, ...options } = {}) => {
    const [method, path] = line.split(" ");
    const sent = { method, ...defaults, headers: { "regrant-grant": token, ...headers }, ...options };
    const { status, headers: got } = await send(gateway, path, sent);
    return status === 403 ? `403 ${got["regrant-decision"]} ${got["regrant-reason"]}` : String(status);
  };
