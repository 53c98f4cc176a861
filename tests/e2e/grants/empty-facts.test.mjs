// A grant that watches nothing could never go stale, so it is not issued, and `doctor` says so beforehand.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ALLOW, CHANGED, expect, expectNoGrant } from "../support/expect.mjs";
import { hostOnRegistry, saved } from "../support/fixtures.mjs";
import { configuration } from "../support/host.mjs";
import { tables, withConfiguration } from "../support/settings.mjs";

const EMPTY = [null, "", [], {}];

test("facts that are empty", async (t) => {
  const { registry, host } = await hostOnRegistry(t, {
    everything: {},
    groups: { watch: ["/groups"] },
    names: { watch: ["/groups/*/name"] },
    both: { watch: ["/groups", "/role"] },
    required: { watch: ["/groups"], require: { "/active": true }, ceiling: "/scopes" },
    optional: { watch: ["/groups"], optional: ["/groups"] },
  });
  const set = (entry) => Object.assign(registry.entries, { "agent:a": entry });
  const refused = (source) => expectNoGrant(host, { source }, 422, /empty/);

  for (const groups of EMPTY) {
    await t.test(`${JSON.stringify(groups)} justifies no grant, even beside \`require\``, async () => {
      set({ groups, role: null, active: true, scopes: "*" });
      for (const source of ["groups", "both", "required"]) await refused(source);
      set({ groups });
      await refused("everything");
    });

    await t.test(`${JSON.stringify(groups)} may be \`optional\`, or stand beside a fact`, async () => {
      for (const source of ["optional", "both"]) {
        set({ groups, role: "admin" });
        const grant = await host.issue({ source });
        await expect(grant, ALLOW);
        set({ groups: ["suspended"], role: "admin" });
        await expect(grant, CHANGED);
      }
    });
  }

  await t.test("a `*` that passes over nothing, or finds only blanks, justifies no grant", async () => {
    for (const groups of [[], [{ id: 1, name: "" }], [{ id: 1, name: null }]]) {
      set({ groups, role: "admin" });
      await refused("names");
    }
  });

  await t.test("false and zero are facts, and a fact that is emptied is drift", async () => {
    for (const groups of [false, 0]) {
      set({ groups });
      const grant = await host.issue({ source: "groups" });
      set({ groups: null });
      await expect(grant, CHANGED);
    }
  });
});

test("doctor names each watched path that is empty or absent, optional or not", async (t) => {
  const path = saved(t, "user.json", '{"role":"admin","locked":false,"groups":[],"manager":null,"team":""}');
  const blank = ["/groups", "/manager", "/team", "/suspended"];
  const source = {
    kind: "file",
    path,
    watch: ["/role", "/locked", ...blank],
    optional: ["/suspended", "/team"],
  };
  const text = configuration(tables({ source }));
  const { code, stdout } = await withConfiguration(t, text, ["doctor", "--json"]);
  const problems = JSON.parse(stdout).sources[0].problems.join("\n");
  assert.deepEqual([code, source.watch.filter((path) => problems.includes(`"${path}"`))], [1, blank]);
});
