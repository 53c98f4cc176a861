// A file that is being saved is no reading, however long its writer pauses.
import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ALLOW, CHANGED, expect, expectNoGrant, unreachable } from "../support/expect.mjs";
import { binary, defer, start, tempDir, verdict } from "../support/host.mjs";
import { tally, together } from "../support/load.mjs";
import { hostWith } from "../support/settings.mjs";
import { rootTest } from "./accounts.mjs";

/** Well over the half second for which a file must be still when no event tells of its writer. */
const PAUSE = 1500;
const NOBODY = 65534;

/** The file at issue, which is also the first part of the next one, and the rest of that. */
const PARTS = {
  yaml: ["agents:\n  agent:a:\n    role: admin\n", "    suspended: true\n"],
  toml: ['[agents."agent:a"]\nrole = "admin"\n', "suspended = true\n"],
  json: ['{"agents":{"agent:a":{"role":"admin"}}}', "\n"],
};
const [ADMIN, SUSPENDED] = PARTS.yaml;

const source = (path, more) => ({ kind: "file", path, select: "/agents/{subject}", ...more });

/** Opens a file and writes `text`. Gives the function that writes the rest and closes it. */
function begin(path, text, flags = "w") {
  const file = fs.openSync(path, flags);
  fs.writeSync(file, text);
  return (rest) => {
    fs.writeSync(file, rest);
    fs.closeSync(file);
  };
}

/** Asserts that a check has no answer while the writer pauses, and gives its verdict once `finish` has run. */
async function checkAcross(grant, finish) {
  const check = grant.check();
  const early = await Promise.race([check, sleep(PAUSE)]);
  finish();
  assert.equal(early && verdict(early), undefined);
  return verdict(await check);
}

/** Each begins to save `path` anew, and stops where the file reads as it did, or is empty. */
const WRITERS = {
  "in place": (path) => begin(path, ADMIN),
  "over the old text": (path) => begin(path, ADMIN, "r+"),
  "by appending": (path) => begin(path, "    # under review\n", "a"),
  "by a command that is slow to print, as after >": (path) => {
    const finish = begin(path, "");
    return (rest) => finish(ADMIN + rest);
  },
  "after moving the old file aside, as Vim does": (path) => {
    fs.renameSync(path, `${path}~`);
    return begin(path, ADMIN);
  },
  "after deleting the old file, as git does": (path) => {
    fs.rmSync(path);
    return begin(path, ADMIN);
  },
  "under another name, in another folder": (path, elsewhere) => {
    fs.linkSync(path, elsewhere);
    return begin(elsewhere, ADMIN);
  },
  "behind a symlink that is new": (path, elsewhere) => {
    const finish = begin(elsewhere, ADMIN);
    fs.symlinkSync(elsewhere, `${path}.new`);
    fs.renameSync(`${path}.new`, path);
    return finish;
  },
  "while another program opens and closes it, as touch does": (path) => {
    const finish = begin(path, ADMIN);
    fs.closeSync(fs.openSync(path, "a"));
    return finish;
  },
};

test("a check waits for a save to end", { concurrency: true }, async (t) => {
  const saves = [
    ...Object.entries(WRITERS).map(([title, write]) => [title, "yaml", write, CHANGED]),
    ["in place", "toml", (path) => begin(path, PARTS.toml[0]), CHANGED],
    ["in place", "json", (path) => begin(path, PARTS.json[0]), ALLOW],
  ];
  const paths = saves.map(([, format], index) => join(tempDir(t), `${index}.${format}`));
  const host = await hostWith(t, Object.fromEntries(paths.map((path, index) => [`s${index}`, source(path)])));

  await together(saves.length, (index) => {
    const [title, format, write, outcome] = saves[index];
    return t.test(`${format}, saved ${title}`, async (t) => {
      const [first, rest] = PARTS[format];
      fs.writeFileSync(paths[index], first);
      const grant = await host.issue({ source: `s${index}` });
      const finish = write(paths[index], join(tempDir(t), "other"));
      assert.equal(await checkAcross(grant, () => finish(rest)), outcome);
    });
  });
});

test("three sources on one file all wait for a save in place, and all see its end", async (t) => {
  const [path, sources] = [join(tempDir(t), "roles.yaml"), ["a", "b", "c"]];
  fs.writeFileSync(path, ADMIN);
  const host = await hostWith(t, Object.fromEntries(sources.map((name) => [name, source(path)])));
  const grants = await Promise.all(sources.map((source) => host.issue({ source })));
  const checkAll = () => together(12, (index) => grants[index % 3].check());

  for (const [rest, outcome] of [
    [SUSPENDED, CHANGED],
    ["", ALLOW],
    [SUSPENDED, CHANGED],
  ]) {
    const finish = begin(path, ADMIN);
    const checks = checkAll();
    await sleep(PAUSE);
    finish(rest);
    assert.deepEqual(tally(await checks), { [outcome]: 12 });
  }
});

test("a writer that does not finish", async (t) => {
  const path = join(tempDir(t), "roles.yaml");
  const sources = { roles: source(path), hasty: source(path, { timeout: "3s" }) };
  const finish = begin(path, ADMIN);
  const host = await hostWith(t, sources);

  await t.test("gives no grant, though it began before the host did", async () => {
    assert.equal((await expectNoGrant(host, { source: "hasty" }, 503, /./)).reason, "incomplete");
  });
  finish("");
  const [grant, hasty] = [await host.issue({ source: "roles" }), await host.issue({ source: "hasty" })];

  await t.test("holds up nothing if it has changed nothing, and nor does a reader", async (t) => {
    for (const file of ["r", "r+"].map((flags) => fs.openSync(path, flags))) {
      defer(t, () => fs.closeSync(file));
    }
    await expect(grant, ALLOW);
  });

  await t.test(
    "is incomplete at the time-out, until a finished file is renamed into its place",
    async (t) => {
      const finish = begin(path, ADMIN);
      defer(t, () => finish(""));
      await expect(hasty, unreachable("incomplete"));
      fs.writeFileSync(`${path}.new`, ADMIN + SUSPENDED);
      fs.renameSync(`${path}.new`, path);
      await expect(grant, CHANGED);
    },
  );
});

rootTest("a check waits for a writer whose process the host cannot see", async (t) => {
  const dir = tempDir(t);
  const [path, program] = [join(dir, "roles.yaml"), join(dir, "regrant")];
  fs.copyFileSync(binary, program);
  fs.writeFileSync(path, ADMIN);
  fs.writeFileSync(join(dir, "regrant.toml"), "");
  for (const name of [".", ...fs.readdirSync(dir)]) fs.chownSync(join(dir, name), NOBODY, NOBODY);
  const host = await hostWith(t, { roles: source(path) }, { dir, program, uid: NOBODY, gid: NOBODY });
  const grant = await host.issue({ source: "roles" });
  for (const write of [
    WRITERS["while another program opens and closes it, as touch does"],
    (path) => begin(path, ADMIN),
  ]) {
    const finish = write(path);
    assert.equal(await checkAcross(grant, () => finish(SUSPENDED)), CHANGED);
  }
});

test("a file that is saved over and over, 4 KiB at a time, is never drift", async (t) => {
  const path = join(tempDir(t), "roles.yaml");
  // Each entry has 32 bytes, so every write leaves a valid file, and all but the last leave out agent:a.
  const others = Array.from({ length: 1023 }, (_, index) => `  agent:${1000 + index}: { role: viewer } #\n`);
  fs.writeFileSync(path, `${"agents:".padEnd(31)}\n${others.join("")}  agent:a: { role: admin }\n`);
  const host = await hostWith(t, { roles: source(path) });
  const grant = await host.issue({ source: "roles" });

  const script = `const [path] = process.argv.slice(1), text = fs.readFileSync(path);
    const pause = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    for (let turn = 0; turn < 40; turn++, pause(25)) {
      const file = fs.openSync(path, "w");
      for (let at = 0; at < text.length; at += 4096, pause(2)) fs.writeSync(file, text.subarray(at, at + 4096));
      fs.closeSync(file);
    }`;
  const [{ child, done }, records] = [start(process.execPath, ["-e", script, path]), []];
  await together(4, async () => {
    while (child.exitCode === null) records.push(await grant.check());
  });
  assert.equal((await done).code, 0);
  const { [ALLOW]: allowed, [unreachable("incomplete")]: _, ...wrong } = tally(records);
  assert.deepEqual([allowed > 0, wrong], [true, {}]);
});
