// At each limit the gate works. Past it, it refuses by name.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { ALLOW, CHANGED, expect, expectFailure, expectProblem, unreachable } from "../support/expect.mjs";
import { ADMIN, aCase, hostOnRegistry, nested, wanted } from "../support/fixtures.mjs";
import { ISSUER, regrant, verdict } from "../support/host.mjs";
import { holdReads, tally, together } from "../support/load.mjs";
import { hostWith } from "../support/settings.mjs";

const MiB = 1 << 20;
const ofSize = (bytes) => JSON.stringify(ADMIN).padEnd(bytes);

test("the limits of a host", async (t) => {
  const { registry, host } = await hostOnRegistry(
    t,
    { registry: { whole: true } },
    { top: "max_waiting = 4" },
  );
  const grant = await host.issue({ source: "registry" });
  t.afterEach(() => Object.assign(registry, { handler: undefined, entries: { "agent:a": ADMIN } }));

  await t.test("a reading may be 8 MiB", async () => {
    registry.entries["agent:a"] = ofSize(8 * MiB);
    await expect(grant, ALLOW);
    registry.entries["agent:a"] = ofSize(8 * MiB + 1);
    await expect(grant, unreachable("incomplete"), /limit of 8 MiB/);
  });

  await t.test("a reading that announces more is refused before its body", async () => {
    registry.handler = (_, response) => response.writeHead(200, { "content-length": 2 ** 40 }).flushHeaders();
    await expect(grant, unreachable("incomplete"), /limit of 8 MiB/);
  });

  await t.test("a reading may nest 100 levels, and still be stored, compared and shown", async () => {
    registry.entries["agent:a"] = nested(100);
    const deep = await host.issue({ source: "registry" });
    await expect(deep, ALLOW);
    registry.entries["agent:a"] = nested(100).replace("1", "2");
    await expect(deep, CHANGED);
    const { token, recipient, scope } = deep.call;
    assert.equal(
      (await host.cli(["check", "--token", token, "--recipient", recipient, "--scope", scope])).code,
      11,
    );
    for (const levels of [101, 1_000_000]) {
      registry.entries["agent:a"] = nested(levels);
      await expect(deep, unreachable("malformed"), /limit of 100 levels/);
    }
  });

  await t.test("a request may be 1 MiB, whether or not it announces its length", async () => {
    const call = JSON.stringify(grant.call);
    assert.equal(verdict((await host.request("POST", "/v1/check", call.padEnd(MiB))).body), ALLOW);
    // Neither request ends, so the answer cannot have waited for the whole of it.
    for (const [length, body] of [
      [{ "content-length": MiB + 1 }, call],
      [{}, call.padEnd(MiB + 1)],
    ]) {
      const headers = { authorization: `Bearer ${ISSUER}`, ...length };
      const sending = request(`${host.url}/v1/check`, { method: "POST", headers }).on("error", () => {});
      sending.write(body);
      const [response] = await once(sending, "response");
      const { code, detail } = JSON.parse((await response.toArray()).join(""));
      assert.deepEqual([response.statusCode, code], [413, "too_large"]);
      assert.match(detail, /limit of 1 MiB/);
      sending.destroy();
    }
  });

  await t.test("a request may nest 100 levels", async () => {
    const check = (levels) =>
      host.request(
        "POST",
        "/v1/check",
        `{"arguments":${nested(levels - 1)},${JSON.stringify(grant.call).slice(1)}`,
      );
    assert.equal(verdict((await check(100)).body), ALLOW);
    for (const levels of [101, 400_000])
      expectProblem(await check(levels), 400, "invalid", /limit of 100 levels/);
  });

  await t.test("recipients, scopes, bindings and lifetimes are bounded", async () => {
    const pointers = (count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`/${n}`, n]));
    for (const [field, limit, value] of [
      ["recipient", 1024, (length) => "a".repeat(length)],
      ["scope", 8192, (length) => "a".repeat(length)],
      ["bind", 256, pointers],
      ["ttl", 87660, (hours) => `${hours}h`],
    ]) {
      const issue = (size) =>
        host.request("POST", "/v1/grants", wanted({ subject: "agent:a", [field]: value(size) }));
      assert.equal((await issue(limit)).status, 201);
      expectProblem(await issue(limit + 1), 400, "invalid", new RegExp(`^${field}: .*${limit}`));
    }
  });

  await t.test(
    "past max_waiting a check is an error to retry, and those that wait are answered",
    async () => {
      const subjects = ["a", "b", "c", "d"];
      for (const subject of subjects) registry.entries[subject] = ADMIN;
      const grants = await Promise.all(
        subjects.map((subject) => host.issue({ source: "registry", subject })),
      );
      const { arrived, release } = holdReads(registry, 4);
      const waiting = together(4, (index) => grants[index].check());
      await arrived;
      const excess = await host.request("POST", "/v1/check", grant.call);
      expectProblem(excess, 503, "overloaded");
      assert.equal(excess.headers.get("retry-after"), "1");
      release();
      assert.deepEqual(tally(await waiting), { [ALLOW]: 4 });
      await expect(grant, ALLOW);
    },
  );
});

test("a file of any format is bounded in size and nesting", async (t) => {
  const formats = { json: '{"a":@}', yaml: "a: @", toml: "a = @" };
  const source = (format) => [format, { kind: "file", path: `roles.${format}` }];
  const host = await hostWith(t, Object.fromEntries(Object.keys(formats).map(source)));
  for (const [format, frame] of Object.entries(formats)) {
    const write = (value) => writeFileSync(join(host.dir, `roles.${format}`), frame.replace("@", value));
    const padded = (bytes) => "1".padEnd(bytes - frame.length + 1);
    write(padded(8 * MiB));
    const grant = await host.issue({ source: format });
    write(padded(8 * MiB + 1));
    await expect(grant, unreachable("incomplete"), /limit of 8 MiB/);
    // The TOML parser has a lower limit of its own.
    write(nested(format === "toml" ? 79 : 99));
    await expect(grant, CHANGED);
    for (const levels of [100, 1_000_000]) {
      write(nested(levels));
      await expect(grant, unreachable("malformed"), /limit|recursion depth/);
    }
  }
});

test("a case past a limit is bad input", async () => {
  const evaluate = (input) => regrant(["eval"], { input });
  const withSnapshot = (text) => JSON.stringify(aCase({}, { source_snapshot: "@" })).replace('"@"', text);
  expectFailure(await evaluate(withSnapshot(nested(101))), 2, /limit of 100 levels/);
  expectFailure(await evaluate(withSnapshot(`["${"a".repeat(8 * MiB)}"]`)), 2, /source_snapshot: .*8 MiB/);
  expectFailure(await evaluate(" ".repeat(18 * MiB + 1)), 2, /limit of 18 MiB/);
});
