import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ALLOW, CHANGED, evidence, expect, unreachable } from "../support/expect.mjs";
import { binary, configuration, run, succeed } from "../support/host.mjs";
import { hostWith, tables } from "../support/settings.mjs";
import { AGENT, agent, can, fixIn, publicDir, rootTest, shell, VERIFIED } from "./accounts.mjs";
import { FILE, SAFE_LAYOUTS, WRITABLE_LAYOUTS } from "./file-layouts.mjs";

const WRITABLE = unreachable("agent_writable");
const forging = (act) => `FORGED='{"role":"admin"}'; ${act}`;

async function createLayout(t, prepare = "true", path = FILE) {
  const dir = publicDir(t);
  await shell(dir, `mkdir -p etc/data; echo '{"role":"viewer"}' > ${FILE}; ${prepare}`);
  return { dir, source: { kind: "file", path: `${dir}/${path}` } };
}

rootTest("the file walk", async (t) => {
  const [writable, safe] = [[], []];
  for (const [title, layout] of Object.entries(WRITABLE_LAYOUTS)) {
    const created = await createLayout(t, layout.prepare, layout.path);
    writable.push({ title, name: `writable${writable.length}`, ...layout, ...created });
  }
  for (const [title, prepare] of Object.entries(SAFE_LAYOUTS)) {
    safe.push({ title, name: `safe${safe.length}`, ...(await createLayout(t, prepare)) });
  }
  const sources = Object.fromEntries([...writable, ...safe].map(({ name, source }) => [name, source]));
  const host = await hostWith(t, sources, { agent });

  for (const { title, name, dir, source, open, act, found } of writable) {
    await t.test(`finds ${title}`, async () => {
      const grant = await host.issue({ source: name });
      assert.deepEqual((await expect(grant, ALLOW)).boundary, VERIFIED);
      assert.equal(await can(dir, forging(act)), false);

      await shell(dir, open);
      const { detail, boundary } = await expect(grant, WRITABLE, found);
      assert.equal(boundary, undefined);
      assert.equal(await can(dir, forging(act)), true);
      assert.equal(JSON.parse(readFileSync(source.path)).role, "admin");
      await expect(grant, WRITABLE);

      await shell(dir, fixIn(detail));
      // What the agent created on its way in is its own, and has to be taken from it too.
      let record = await grant.check();
      for (let left = 2; left > 0 && record.reason === "agent_writable"; left--) {
        assert.match(record.detail, /it owns /);
        await shell(dir, fixIn(record.detail));
        record = await grant.check();
      }
      assert.deepEqual((await expect(grant, CHANGED)).boundary, VERIFIED);
      assert.equal(await can(dir, forging(act)), false);
    });
  }

  for (const { title, name, dir } of safe) {
    await t.test(`verifies ${title}`, async () => {
      const record = await expect(await host.issue({ source: name }), ALLOW);
      assert.deepEqual(record.boundary, VERIFIED);
      assert.deepEqual((await evidence(host, record)).boundary, VERIFIED);
      assert.equal(await can(dir, `echo > ${FILE}`), false);
      assert.equal(await can(dir, `rm -f ${FILE}; echo > ${FILE}`), false);
    });
  }
});

rootTest("a host does not start on a file that the agent could write", async (t) => {
  await t.test("through a supplementary group", async (t) => {
    const groups = (await succeed("getent", ["group"])).split("\n").map((line) => line.split(":"));
    const [group, , , members] = groups.find(([, , , members]) => members && !/^root\b/.test(members)) ?? [];
    assert.ok(group, "no account has a supplementary group; Debian's postgresql package makes one");
    const [account] = members.split(",");
    const options = { agent: `user = "${account}"` };
    const { dir, source } = await createLayout(t, `chgrp ${group} ${FILE}; chmod g+w ${FILE}`);
    const write = forging(`echo "$FORGED" > ${FILE}`);
    assert.equal(await can(dir, write, account), true);

    const { stderr } = await hostWith(t, { roles: source }, options).then(assert.fail, (error) => error);
    await shell(dir, fixIn(stderr.trim().split("\n").at(-1)));
    assert.equal(await can(dir, write, account), false);
    const host = await hostWith(t, { roles: source }, options);
    const { boundary } = await expect(await host.issue({ source: "roles" }), ALLOW);
    assert.deepEqual(boundary, { finding: "verified", identity: `user ${account}` });
  });

  await t.test("because it is missing from a sticky folder, which must stay as it is", async (t) => {
    const { dir, source } = await createLayout(t, `chmod 1777 etc/data; rm ${FILE}`);
    const { stderr } = await hostWith(t, { roles: source }, { agent }).then(assert.fail, (error) => error);
    assert.equal(await can(dir, `echo > ${FILE}`), true);
    assert.match(stderr, /folder of its own/);
    assert.doesNotMatch(stderr, /chmod/);
  });

  await t.test("because it is root, or is unknown", async (t) => {
    const { source: roles } = await createLayout(t);
    await assert.rejects(hostWith(t, { roles }, { agent: 'user = "root"' }), /is root, which can write/);
    await assert.rejects(hostWith(t, { roles }, { agent: 'user = "no-such-user"' }), /was not found/);
  });
});

rootTest("a path that the host cannot examine is unknown, which is not safe", async (t) => {
  const { dir, source } = await createLayout(t, "chmod 700 etc");
  copyFileSync(binary, join(dir, "regrant"));
  writeFileSync(join(dir, "regrant.toml"), configuration(tables({ roles: source }), { agent }));
  await shell(dir, "chown daemon regrant.toml; chmod 600 regrant.toml");
  const doctor = () => run("runuser", ["-u", "daemon", "--", "./regrant", "doctor", "--json"], { cwd: dir });

  const [unknown] = JSON.parse((await doctor()).stdout).sources;
  assert.equal(unknown.boundary, null);
  assert.match(unknown.problems.join(), /data cannot be examined .*unknown/);
  await shell(dir, "chmod 755 etc");
  assert.equal(JSON.parse((await doctor()).stdout).sources[0].boundary.identity, `user ${AGENT}`);
});

rootTest("with the agent elsewhere, nothing is checked and the finding is declared", async (t) => {
  const { source } = await createLayout(t, `chmod 666 ${FILE}`);
  const host = await hostWith(t, { roles: source });
  const record = await expect(await host.issue({ source: "roles" }), ALLOW);
  assert.deepEqual((await evidence(host, record)).boundary, { finding: "declared" });
});
