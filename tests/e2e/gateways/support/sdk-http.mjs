// Streamable HTTP for a server on the official SDK.
import { randomUUID } from "node:crypto";
import { toNodeHandler } from "@modelcontextprotocol/node";
import {
  createMcpHandler,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { defer } from "../../support/host.mjs";

/** One session's events, so that its streams can be resumed. An event's id is its position. */
function eventStore() {
  const events = [];
  return {
    storeEvent: async (stream, message) => String(events.push({ stream, message }) - 1),
    async replayEventsAfter(last, { send }) {
      const { stream } = events[last];
      for (const [id, event] of events.entries()) {
        if (id > Number(last) && event.stream === stream) await send(String(id), event.message);
      }
      return stream;
    },
  };
}

/** A node:http handler: `build()` is stateless for 2026-07-28, and `buildLegacy()` has sessions for 2025-11-25. */
export function bothRevisions(t, build, buildLegacy = build) {
  const stateless = createMcpHandler(build, { legacy: "reject" });
  const sessions = new Map();
  defer(t, () => Promise.all([...sessions.values()].map((transport) => transport.close())));
  async function openSession() {
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
      eventStore: eventStore(),
    });
    await buildLegacy().connect(transport);
    return transport;
  }
  return toNodeHandler({
    async fetch(request) {
      if (!(await isLegacyRequest(request))) return stateless.fetch(request);
      const transport = sessions.get(request.headers.get("mcp-session-id")) ?? (await openSession());
      return transport.handleRequest(request);
    },
  });
}
