// An HTTP source on loopback whose answers a test controls.
import { randomBytes, randomInt } from "node:crypto";
import { createServer } from "node:http";
import { onLoopback } from "./host.mjs";

/**
 * Answers `GET /agents/NAME` from `entries` (a value, or JSON text), or with 404.
 * While `handler` is set, it answers in their place. `requests` holds every request so far.
 */
export async function startRegistry(t, entries = { "agent:a": { role: "admin", scope_ceiling: "*" } }) {
  const registry = { entries, handler: undefined, requests: [] };
  registry.server = createServer((request, response) => {
    registry.requests.push(request);
    if (registry.handler) return registry.handler(request, response);
    const entry = registry.entries[decodeURIComponent(request.url.slice("/agents/".length))];
    response.writeHead(entry === undefined ? 404 : 200, { "content-type": "application/json" });
    response.end(typeof entry === "string" ? entry : JSON.stringify(entry ?? {}));
  });
  registry.url = `http://${await onLoopback(t, registry.server)}`;
  /** Its table for regrant.toml, with `more` lines added. */
  registry.source = (more = "", name = "registry") => `[sources.${name}]
kind = "http"
url = "${registry.url}/agents/{subject}"
agent_writable = false
${more}
`;
  return registry;
}

/** Gives one unordered list of 60 KB in a new order at each read, so that every ALLOW stores that much more. */
export async function startBulkyRegistry(t) {
  const items = Array.from({ length: 1000 }, () => randomBytes(30).toString("hex"));
  const registry = await startRegistry(t, {
    get "agent:a"() {
      items.push(...items.splice(randomInt(items.length - 1), 1));
      return { items };
    },
  });
  return { source: (more = "") => registry.source(`unordered = ["/items"]\n${more}`) };
}
