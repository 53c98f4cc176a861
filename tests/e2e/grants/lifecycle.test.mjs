// What a stop, a crash and a changed configuration do to grants and to checks under way.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ALLOW, CHANGED, evidence, expect } from "../support/expect.mjs";
import { ADMIN, hostOnRegistry } from "../support/fixtures.mjs";
import { tempDir, verdict } from "../support/host.mjs";
import { holdReads } from "../support/load.mjs";
import { startRegistry } from "../support/registry.mjs";
import { hostWith } from "../support/settings.mjs";

const recheck = async (host, { call }) => verdict((await host.request("POST", "/v1/check", call)).body);

const restart = (t, { dir }, registry) =>
  hostWith(t, { registry: { kind: "http", url: `${registry.url}/agents/{subject}` } }, { dir });

/** Waits until nothing listens at `url`. */
async function closed(url) {
  for (;;) {
    const socket = connect(new URL(url).port, "127.0.0.1");
    const outcome = await once(socket, "connect").catch((error) => error);
    socket.destroy();
    if (outcome.code === "ECONNREFUSED") return;
    await sleep(20);
  }
}

for (const signal of ["SIGINT", "SIGKILL"]) {
  test(`grants, revocations and answered decisions survive ${signal}`, async (t) => {
    const { registry, host } = await hostOnRegistry(t);
    const [kept, revoked] = [
      await host.issue({ source: "registry" }),
      await host.issue({ source: "registry" }),
    ];
    await host.request("DELETE", `/v1/grants/${revoked.grant.grant_id}`);
    const record = await expect(kept, ALLOW);
    assert.equal((await host.stop(signal)).code, signal === "SIGINT" ? 0 : null);

    // The snapshot is the one taken at issue, not a new one.
    registry.entries["agent:a"] = { role: "viewer" };
    const next = await restart(t, host, registry);
    assert.deepEqual([await recheck(next, kept), await recheck(next, revoked)], [CHANGED, "BLOCK revoked"]);
    registry.entries["agent:a"] = ADMIN;
    assert.equal(await recheck(next, kept), ALLOW);
    assert.equal(verdict((await evidence(next, record)).verdict), ALLOW);
  });
}

test("SIGTERM takes no new connection, and finishes the check in flight", async (t) => {
  const { registry, host } = await hostOnRegistry(t);
  const grant = await host.issue({ source: "registry" });
  const { arrived, release } = holdReads(registry);
  const check = grant.check();
  await arrived;
  const stopped = host.stop("SIGTERM");
  await closed(host.url);
  release();
  const record = await check;
  assert.deepEqual([verdict(record), (await stopped).code], [ALLOW, 0]);
  assert.equal(verdict((await evidence(await restart(t, host, registry), record)).verdict), ALLOW);
});

test("a grant pins its source's address and rules, and nothing else", async (t) => {
  const [registry, dir] = [await startRegistry(t), tempDir(t)];
  for (const name of ["a.json", "b.json"])
    writeFileSync(join(dir, name), JSON.stringify({ a: ADMIN, b: ADMIN }));
  const http = { kind: "http", url: `${registry.url}/agents/{subject}`, watch: ["/role", "/scope_ceiling"] };
  const file = { kind: "file", path: "a.json", select: "/a" };
  const REDEFINED = "BLOCK source_redefined";
  const edits = {
    header: [{ ...http, headers: { Authorization: "old" } }, { headers: { Authorization: "new" } }, ALLOW],
    timeout: [http, { timeout: "20s" }, ALLOW],
    order: [http, { watch: ["/scope_ceiling", "/role"] }, ALLOW],
    url: [http, { url: `${registry.url}/agents/agent:a` }, REDEFINED],
    watch: [http, { watch: ["/role"] }, REDEFINED],
    ignore: [file, { ignore: ["/role"] }, REDEFINED],
    unordered: [http, { unordered: ["/role"] }, REDEFINED],
    optional: [http, { optional: ["/role"] }, REDEFINED],
    require: [http, { require: { "/role": "admin" } }, REDEFINED],
    ceiling: [{ ...file, ceiling: "/scope_ceiling" }, { ceiling: "/role" }, REDEFINED],
    path: [file, { path: "b.json" }, REDEFINED],
    select: [file, { select: "/b" }, REDEFINED],
    removed: [file, undefined, REDEFINED],
  };
  const each = (value) =>
    Object.fromEntries(Object.entries(edits).map(([name, edit]) => [name, value(edit)]));
  const before = each(([settings]) => settings);
  const { removed: _, ...after } = each(([settings, edit]) => ({ ...settings, ...edit }));

  const [first, grants] = [await hostWith(t, before, { dir }), {}];
  for (const source of Object.keys(edits)) grants[source] = await first.issue({ source });
  await first.stop();
  async function verdicts(sources) {
    const [host, found] = [await hostWith(t, sources, { dir }), {}];
    for (const [source, grant] of Object.entries(grants)) found[source] = await recheck(host, grant);
    await host.stop();
    return found;
  }

  registry.requests.length = 0;
  assert.deepEqual(
    await verdicts(after),
    each(([, , outcome]) => outcome),
  );
  assert.deepEqual(
    registry.requests.map(({ headers }) => headers.authorization),
    ["new", undefined, undefined],
  );
  assert.deepEqual(
    await verdicts(before),
    each(() => ALLOW),
    "undoing the edit restores the grants",
  );
});
