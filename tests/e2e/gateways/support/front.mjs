// Several clients of one MCP server over HTTP, each of whose requests a test writes out.
import { randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";
import { listen, send } from "./setup.mjs";
import { POST_HEADERS, request, scriptedServer } from "./wire.mjs";

/** The table for `/mcp/NAME`, whose recipient is in `X-Agent`. */
export const frontTable = (upstream, name = "shared") =>
  `[mcp.${name}]\nupstream = "http://${upstream}"\nrecipient_header = "X-Agent"\n`;

/**
 * A scripted server that knows the ids in `sessions`, and opens `nextId()` at each `initialize`.
 * `hits` counts every request. With `streams` set, it answers in events, whose id is `hits`.
 */
export async function sessionServer(t) {
  const server = Object.assign(scriptedServer(), { sessions: new Set(), nextId: randomUUID, hits: 0 });
  server.address = await listen(t, async (request, response) => {
    server.hits++;
    const [body, session] = [await text(request), request.headers["mcp-session-id"]];
    if (session && !server.sessions.has(session)) return response.writeHead(404).end();
    if (body.includes('"method":"initialize"')) {
      const id = server.nextId();
      server.sessions.add(id);
      response.setHeader("mcp-session-id", id);
    }
    if (request.method === "DELETE") server.sessions.delete(session);
    const answer = body && server.take(body);
    if (!answer) return response.writeHead(body ? 202 : 200).end();
    response.setHeader("content-type", server.streams ? "text/event-stream" : "application/json");
    response.end(server.streams ? `id: ${server.hits}\ndata: ${answer}\n\n` : answer);
  });
  return server;
}

/** A client of `host` that says it is `agent`. Any of `token`, `session` and `lastEvent` may be left out. */
export function caller(host, who) {
  const { agent = "agent:a", token, session, lastEvent, name = "shared", pool = false } = who;
  const own = {
    "x-agent": agent,
    "regrant-grant": token,
    "mcp-session-id": session,
    "last-event-id": lastEvent,
  };
  const headers = {
    ...POST_HEADERS,
    ...Object.fromEntries(Object.entries(own).filter(([, value]) => value)),
  };
  const exchange = (method, body) => send(host.url, `/mcp/${name}`, { method, headers, body, agent: pool });
  const but = (changes, other = host) => caller(other, { ...who, ...changes });
  return {
    ...who,
    headers,
    exchange,
    but,
    status: async (method, body) => (await exchange(method, body)).status,
    /** The JSON-RPC answer, whether it comes whole or as an event. */
    ask: async (body) => JSON.parse((await exchange("POST", body)).text.replace(/^id: .*\ndata: /, "")),
    /** The same client, in a new session. */
    initialize: async () =>
      but({ session: (await exchange("POST", request("initialize", {}))).headers["mcp-session-id"] }),
  };
}

/** A client with a new grant, in no session yet. */
export async function granted(host, agent, fields) {
  const grant = await host.grant({ recipient: agent, scope: "tool:*", ...fields });
  return caller(host, { agent, token: grant.token, grant });
}
