// What the gateway tests share: waiting, raw requests, and a host whose source a test can change.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { configuration, onLoopback, startHost } from "../../support/host.mjs";
import { recordsOn } from "../../support/records.mjs";
import { startRegistry } from "../../support/registry.mjs";

/** Waits until `probe` gives something, and returns that. */
export async function until(probe, what) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await setTimeout(20)) {
    const found = await probe();
    if (found) return found;
  }
  assert.fail(`gave up waiting for ${what}`);
}

/** Serves `handler` on loopback, and returns its `host:port`. */
export function listen(t, handler) {
  const server = createServer(handler);
  // Idle connections stay open, so that no request meets one that is closing.
  server.keepAliveTimeout = 0;
  return onLoopback(t, server);
}

/** A request whose path and headers go out as written, which `fetch` does not promise. */
export async function send(origin, path, { body, ...options } = {}) {
  const [response] = await once(request(origin, { agent: false, path, ...options }).end(body), "response");
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}

/** A host with `tables` added, and a source `roles` in which each `grant` has a subject of its own. */
export async function startGate(t, tables, { top, ...options } = {}) {
  const registry = await startRegistry(t);
  const toml = configuration(registry.source('timeout = "30s"', "roles") + tables, { top });
  const host = await startHost(t, toml, options);
  let subjects = 0;

  async function grant(fields) {
    const subject = `subject-${subjects++}`;
    const set = (entry) => {
      registry.entries[subject] = entry;
    };
    const restore = () => set({ role: "admin" });
    restore();
    const { token, grant } = await host.issue({ source: "roles", subject, ...fields });
    return {
      token,
      restore,
      demote: () => set({ role: "viewer" }),
      garble: () => set("not JSON"),
      revoke: async () =>
        assert.equal((await host.request("DELETE", `/v1/grants/${grant.grant_id}`)).body.status, "revoked"),
      used: async () => (await host.request("GET", `/v1/grants/${grant.grant_id}`)).body.used,
      /** Its decisions in the evidence log. */
      decisions: async () =>
        (await recordsOn(host)).filter((record) => record.kind === "decision" && record.subject === subject),
    };
  }
  /** Stops this host, and starts another on its store. */
  async function restart(t) {
    await host.stop();
    return startHost(t, toml, { ...options, dir: host.dir });
  }
  return { ...host, registry, grant, restart };
}
