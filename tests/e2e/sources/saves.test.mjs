import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { ALLOW, CHANGED, expect } from "../support/expect.mjs";
import { regrant, root, startHost, tempDir } from "../support/host.mjs";
import { SAVES } from "../support/saves.mjs";
import { hostWith } from "../support/settings.mjs";

const SAMPLES = {
  json: `{"agents": {
  "agent:a": {"role": "rédacteur 🔑", "note": "one\\ntwo\\n"}
}}
`,
  yaml: `agents:
  agent:a:
    note: |
      one
      two
    role: rédacteur 🔑 # a comment
`,
  toml: `[agents."agent:a"]
role = "rédacteur 🔑" # a comment
note = """
one
two
"""
`,
};

test("a source file is the same however it is saved", async (t) => {
  const source = (format) => [format, { kind: "file", path: `roles.${format}`, select: "/agents/{subject}" }];
  const host = await hostWith(t, Object.fromEntries(Object.keys(SAMPLES).map(source)));

  for (const [format, sample] of Object.entries(SAMPLES)) {
    await t.test(format, async () => {
      const path = join(host.dir, `roles.${format}`);
      writeFileSync(path, sample);
      const grant = await host.issue({ source: format });
      assert.deepEqual(grant.grant.source_snapshot, { role: "rédacteur 🔑", note: "one\ntwo\n" });
      for (const encode of Object.values(SAVES)) {
        writeFileSync(path, encode(sample));
        await expect(grant, ALLOW);
        writeFileSync(path, encode(sample.replace("🔑", "🔒")));
        assert.deepEqual((await expect(grant, CHANGED)).changed, ["/role"]);
      }
    });
  }
});

test("the repository's sample files pass as editors save them", async (t) => {
  const packet = readFileSync(join(root, "host/assets/scenarios.json"), "utf8");
  const dir = tempDir(t);
  await regrant(["init", "--agent-elsewhere", "--listen", "127.0.0.1:0"], { cwd: dir });
  const read = (name) => readFileSync(join(dir, name), "utf8");
  const written = ["roles.json", "keys/ops.key", "keys/app.key"].map((name) => [name, read(name)]);
  const [config, key] = [read("regrant.toml"), read("keys/ops.key").trim()];
  let first;

  for (const [title, encode] of Object.entries(SAVES)) {
    await t.test(`with ${title}`, async (t) => {
      const { code, stdout } = await regrant(["packet", "-"], { input: encode(packet) });
      assert.deepEqual([code, stdout.includes("7 of 7")], [0, true]);

      for (const [name, text] of written) writeFileSync(join(dir, name), encode(text));
      const host = await startHost(t, encode(config), { dir });
      const wanted = { recipient: "agent:worker-3", scope: "read:credentials:dev", source: "roles" };
      first ??= await host.issue(wanted, key);
      assert.equal((await host.request("POST", "/v1/check", first.call, key)).body.decision, "ALLOW");
    });
  }
});
