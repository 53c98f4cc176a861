// The official MCP client, connected through the proxy by the configurations in docs/mcp.md.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { binary, CHECKER, defer, tempDir, verdict } from "../../support/host.mjs";
import { exampleUnder, substitute } from "../../support/manual.mjs";
import * as sdkServer from "./sdk-server.mjs";
import { listen, startGate } from "./setup.mjs";

const clientSettings = (heading, values) =>
  JSON.parse(substitute(exampleUnder("mcp.md", heading, "json"), values)).mcpServers.files;

/** `server` turns the manual's server command into the one to run. */
export function stdioTransport(host, token, server) {
  const values = { "http://127.0.0.1:7468": host.url, CHECKER_KEY: CHECKER, GRANT_TOKEN: token };
  const { args, env } = clientSettings("A stdio server", values);
  const command = args.splice(args.indexOf("--") + 1);
  return new StdioClientTransport({
    command: binary,
    args: [...args, ...server(command)],
    env,
    stderr: "ignore",
  });
}

function httpTransport(host, token) {
  const values = { "http://127.0.0.1:7468": host.url, GRANT_TOKEN: token };
  const { url, headers } = clientSettings("A Streamable HTTP server", values);
  return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
}

export async function connect(t, transport, mode, { Kind = Client, ...more } = {}) {
  const options = { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode }, ...more };
  const client = new Kind({ name: "test-client", version: "1.0.0" }, options);
  defer(t, () => client.close());
  await client.connect(transport);
  return client;
}

const MODES = { "2025-11-25": "legacy", "2026-07-28": { pin: "2026-07-28" } };

/** Runs `suite(t, {revision, open})` for each transport and revision, on one host. */
export async function onEveryPairing(t, suite, { server = sdkServer, revisions = Object.keys(MODES) } = {}) {
  const log = join(tempDir(t), "log");
  const upstream = await listen(t, server.httpHandler(t, log));
  const table = substitute(exampleUnder("mcp.md", "A Streamable HTTP server", "toml"), {
    "127.0.0.1:3001": upstream,
  });
  const host = await startGate(t, table, { env: { FILES_TOKEN: "the-server's-own" } });
  const transports = {
    stdio: (token, revision) =>
      stdioTransport(host, token, () => [process.execPath, server.program, log, revision]),
    HTTP: (token) => httpTransport(host, token),
  };
  for (const [name, transport] of Object.entries(transports)) {
    for (const revision of revisions) {
      /** A new grant and a client that holds it. `acts` lists what the server has done since. */
      async function open(t, fields, options) {
        writeFileSync(log, "");
        const grant = await host.grant(fields);
        const client = await connect(t, transport(grant.token, revision), MODES[revision], options);
        const call = (name, args, options) => client.callTool({ name, arguments: args }, options);
        return { grant, client, call, acts: () => readFileSync(log, "utf8").split("\n").slice(0, -1) };
      }
      await t.test(`${name}, ${revision}`, (t) => suite(t, { revision, open }));
    }
  }
}

/** For `assert.rejects`: the error that carries a refusal with this verdict. */
export const refusedAs = (expected) => (error) => error.code === 7468 && verdict(error.data) === expected;

/** A tool's text, or the verdict that took its place. */
export function outcome(result) {
  const record = result._meta?.["regrant/record"];
  return result.isError && record ? verdict(record) : result.content[0].text;
}
