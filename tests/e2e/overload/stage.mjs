// A host with a source for each overload, and the loopback server that is its HTTP sources and its MCP server.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { listen } from "../gateways/support/setup.mjs";
import { binary, configuration, startHost, tempDir } from "../support/host.mjs";
import { together } from "../support/load.mjs";
import { tables } from "../support/settings.mjs";
import { check } from "./clients.mjs";

export const SMALL = '{"role":"admin","groups":[]}';

/** A handler that answers with these bytes. Without `announced` it sends no Content-Length. */
export const serving =
  (body, { announced = true } = {}) =>
  (_, response) => {
    const length = announced && { "content-length": Buffer.byteLength(body) };
    response.writeHead(200, { "content-type": "application/json", ...length }).end(body);
  };

/** A handler that closes the connection after its answer. */
export const closing = (handler) => (request, response) =>
  handler(request, response.setHeader("connection", "close"));

/** A program that runs the binary after these shell commands, as the same process. */
function after(t, commands) {
  const path = join(tempDir(t), "regrant");
  writeFileSync(path, ["#!/bin/sh -e", ...commands, 'exec "$BINARY" "$@"'].join("\n"), { mode: 0o700 });
  return path;
}

/**
 * `handlers` has what answers for each HTTP source and for `mcp`, by name; the default is SMALL.
 * `before` holds shell commands for the host's process, such as `ulimit`.
 */
export async function startStage(t, { timeout = "30s", top, before = [], env } = {}) {
  const handlers = {};
  const http = async (name, rules) => {
    const address = await listen(t, (...exchange) => (handlers[name] ?? serving(SMALL))(...exchange));
    return { kind: "http", url: `http://${address}/{subject}`, timeout, ...rules };
  };
  const sources = {
    other: await http("other"),
    plain: await http("plain"),
    watched: await http("watched", { watch: ["/role"] }),
    unordered: await http("unordered", { unordered: ["/groups"] }),
    file: { kind: "file", path: "roles.yaml", select: "/agents/{subject}", timeout },
  };
  const upstream = new URL((await http("mcp")).url).origin;
  const toml = `${tables(sources)}[mcp.tools]\nupstream = "${upstream}"\nrecipient = "agent:a"`;
  const options = { program: after(t, before), env: { BINARY: binary, ...env } };
  const host = await startHost(t, configuration(toml, { top }), options);

  /** The calls of grants on so many subjects of a source, issued a few at a time. */
  async function grants(source, count) {
    const calls = [];
    await together(2, async () => {
      while (count > 0) calls.push((await host.issue({ source, subject: `s${--count}` })).call);
    });
    return calls;
  }
  const [bystander] = await grants("other", 1);
  return { ...host, handlers, grants, checkOther: () => check(host, bystander) };
}
