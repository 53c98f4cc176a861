import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { ALLOW, CHANGED, expect } from "../support/expect.mjs";
import { configuration, startHost, tempDir } from "../support/host.mjs";
import { tables, withConfiguration } from "../support/settings.mjs";
import { agent, publicDir, rootTest, shell } from "./accounts.mjs";
import { startService } from "./support.mjs";

const doctor = (t, body, args = [], { agent, dir } = {}) =>
  withConfiguration(t, configuration(body, { agent }), ["doctor", ...args], { dir });
const rotated = (items, by) => items.map((_, index) => items[(index + by) % items.length]);

const NOISE = {
  "a request id and an array's order": [
    (n) => ({ request_id: n, groups: rotated(["a", "b", "c"], n) }),
    ['ignore = ["/request_id"]', 'unordered = ["/groups"]'],
  ],
  "a field in each element, and keys that need escaping": [
    (n) => ({ groups: [1, 2].map((id) => ({ id, seen: n })), 'a/b~"c\\': n }),
    ['ignore = [\'/a~1b~0"c\\\', "/groups/*/seen"]'],
  ],
  "a shuffled array whose elements also move": [
    (n) => ({ groups: rotated([1, 2, 3], n).map((id) => ({ id, seen: n })) }),
    ['ignore = ["/groups/*/seen"]', 'unordered = ["/groups"]'],
  ],
  "a shuffled array of shuffled arrays": [
    (n) => ({ groups: rotated([1, 2, 3], n).map((id) => ({ id, tags: rotated([id, "x"], n) })) }),
    ['unordered = ["/groups", "/groups/*/tags"]'],
  ],
};

test("the lines that doctor gives quieten the noise, and nothing else", { concurrency: 2 }, async (t) => {
  async function quieten(t, noise, lines) {
    let role = "admin";
    const service = await startService(t, () => ({ body: { role, ...noise(service.requests.length) } }));
    const source = tables({ roles: { kind: "http", url: service.url } });
    const { code, stdout } = await doctor(t, source);
    const pasted = stdout.split("under [sources.roles]:\n")[1];
    assert.deepEqual([code, pasted.trim().split(/\n */)], [1, lines]);

    const control = tables({ control: { kind: "http", url: service.url } });
    const host = await startHost(t, configuration(control + source + pasted));
    await expect(await host.issue({ source: "control" }), CHANGED);
    const grant = await host.issue({ source: "roles" });
    for (let read = 0; read < 6; read++) await expect(grant, ALLOW);
    role = "viewer";
    assert.deepEqual((await expect(grant, CHANGED)).changed, ["/role"]);
    assert.equal((await doctor(t, source + pasted)).code, 0);
  }
  await Promise.all(Object.entries(NOISE).map(([title, row]) => t.test(title, (t) => quieten(t, ...row))));
});

test("doctor reports on each source, and creates nothing", async (t) => {
  const dir = tempDir(t);
  writeFileSync(join(dir, "roles.json"), '{"a": {"role": "\\u001b[2J", "email": "unwatched"}}');
  const noisy = await startService(t, () => ({ body: { role: "admin", a: 1, b: noisy.requests.length } }));
  const down = await startService(t, () => ({ status: 503 }));
  const body = tables({
    roles: { kind: "file", path: "roles.json", select: "/{subject}", watch: ["/role"] },
    noisy: { kind: "http", url: noisy.url, ignore: ["/a"] },
    down: { kind: "http", url: down.url },
    misspelt: { kind: "file", path: "roles.json", select: "/{subject}", watch: ["/rolle"] },
  });

  const { code, stdout } = await doctor(t, body, ["--subject", "a", "--json"], { dir });
  const found = Object.fromEntries(JSON.parse(stdout).sources.map((finding) => [finding.source, finding]));
  const { reachable, boundary, snapshot, problems, latency_ms } = found.roles;
  assert.deepEqual(
    [code, reachable, boundary, snapshot, problems, typeof latency_ms],
    [1, true, { finding: "declared" }, { role: "\x1b[2J" }, [], "number"],
  );
  assert.deepEqual(found.noisy.paste, ['ignore = ["/a", "/b"]']);
  assert.equal(found.down.reachable, false);
  assert.match(found.down.problems.join(), /503/);
  assert.match(found.misspelt.problems.join(), /nearest path there is "\/role"/);

  const text = await doctor(t, body, ["--source", "roles", "--subject", "a"], { dir });
  assert.deepEqual([text.code, text.stdout.includes("\x1b")], [0, false]);
  assert.match(text.stdout, /source roles: ok.*latency.*snapshot/s);
  assert.match((await doctor(t, body, ["--source", "roles"], { dir })).stdout, /needs --subject/);
  assert.equal(existsSync(join(dir, "state")), false);
});

test("doctor finds a ceiling that the source does not have", async (t) => {
  const { url } = await startService(t, () => ({ body: { scopes: "*" } }));
  const examine = (ceiling) => doctor(t, tables({ roles: { kind: "http", url, ceiling } }));
  const { code, stdout } = await examine("/scpoes");
  assert.match(stdout, /ceiling: "\/scpoes" is not in the source/);
  assert.deepEqual([code, (await examine("/scopes")).code], [1, 0]);
});

rootTest("doctor names a way in, and the command that closes it", async (t) => {
  const dir = publicDir(t);
  await shell(dir, `echo '{"role":"admin"}' > roles.json; chmod o+w roles.json`);
  const body = tables({ roles: { kind: "file", path: "roles.json" } });
  const { code, stdout } = await doctor(t, body, [], { agent, dir });
  assert.equal(code, 1);
  await shell(dir, /To close that: (\S+ \S+ \S+)/.exec(stdout)[1]);
  assert.equal((await doctor(t, body, [], { agent, dir })).code, 0);
});
