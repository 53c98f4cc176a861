// Random histories of issues, checks, revocations, kills, clock jumps, archives and restores, against a model.
// MODEL_SEEDS=1-50 runs more of them, MODEL_SEEDS=7 one, and MODEL_STEPS longer ones.
import assert from "node:assert/strict";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DAY, fakeClock } from "../support/clock.mjs";
import { ALLOW } from "../support/expect.mjs";
import { issue, pathOf, revoke } from "../support/grants.mjs";
import { tempDir, verdict } from "../support/host.mjs";
import { checkOn, seeded } from "../support/load.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { startRegistry } from "../support/registry.mjs";
import { assertNoStart, eachStore } from "../support/stores.mjs";
import { accept, backUp } from "./backups.mjs";
import { Model } from "./model.mjs";

const [FIRST_SEED, LAST_SEED = FIRST_SEED] = (process.env.MODEL_SEEDS ?? "1").split("-").map(Number);
const STEPS = Number(process.env.MODEL_STEPS ?? 500);
const WEIGHTS = { check: 120, issue: 40, revoke: 10, jump: 12, kill: 3, archive: 1, backUp: 2, restore: 2 };
const DECK = Object.entries(WEIGHTS).flatMap(([name, weight]) => Array(weight).fill(name));

/** A host with a clock and a folder of its own, which outlast it. */
async function startMachine(t, store, source) {
  const [clock, dir] = [fakeClock(t), tempDir(t)];
  const machine = {
    day: 0,
    async start() {
      machine.host = await clock.host(t, store, source, { dir });
    },
    jump(day) {
      machine.day = day;
      clock.set(day * DAY);
    },
  };
  await machine.start();
  return machine;
}

async function play(t, store, seed) {
  const random = seeded(seed);
  const source = (await startRegistry(t)).source('timeout = "60s"');
  const machines = [await startMachine(t, store, source)];
  if (store.cluster) machines.push(await startMachine(t, store, source));
  const [model, grants, backups, seen] = [new Model(), [], [], {}];
  const note = (name) => Object.assign(seen, { [name]: (seen[name] ?? 0) + 1 });
  const idOf = (issued) => issued.grant.grant_id;
  const someGrant = () => random.pick(random() < 0.8 ? grants.slice(-6) : grants);
  let [archived, archives] = ["", 0];
  const verify = async ({ host }) => assertVerifies(archived + (await exportLog(host)).text);

  const acts = {
    async issue({ host, day }) {
      const [days, uses] = [random.pick([0, 1, 3, 9]), random.pick([undefined, undefined, 1, 3])];
      // Half a day more, so that the time that the test takes never matters.
      grants.push(await issue(host, { ttl: `${days * 24 + 12}h`, uses }));
      model.issue(idOf(grants.at(-1)), day, days, uses);
    },
    async check({ host, day }, issued = someGrant()) {
      const { wanted, byRecord } = model.check(idOf(issued), day);
      const answer = await checkOn(host, issued.call);
      assert.equal(verdict(answer), wanted, `grant ${grants.indexOf(issued)}: ${JSON.stringify(answer)}`);
      note(byRecord ? "expired by a record" : wanted);
    },
    async revoke({ host, day }, issued = someGrant()) {
      if (!model.knows(idOf(issued)))
        return assert.equal((await host.request("DELETE", pathOf(issued))).status, 404);
      await revoke(host, issued);
      model.revoke(idOf(issued), day);
    },
    // Within 30 days, so that archiving deletes no grant.
    jump: (machine) => machine.jump(random.pick([0, 0, 0, 0, 1, 2, 5, -1, -4])),
    /** In the middle of a revocation, which holds if it was answered, and may hold if not. */
    async kill(machine) {
      const issued = someGrant();
      const revoking = machine.host.request("DELETE", pathOf(issued)).catch(() => ({}));
      await Promise.race([revoking, new Promise((resolve) => setTimeout(resolve, random.below(6)))]);
      await machine.host.stop("SIGKILL");
      await machine.start();
      const { body } = await machine.host.request("GET", pathOf(issued));
      if ((await revoking).status === 200 || body.status === "revoked")
        model.revoke(idOf(issued), machine.day);
    },
    async archive(machine) {
      // So that there is something to prune, which is a record too.
      await acts.check(machine);
      const file = join(machine.host.dir, `part-${archives++}.jsonl`);
      const { code, stderr } = await machine.host.cli(["audit", "archive", file]);
      assert.equal(code, 0, stderr);
      archived += readFileSync(file, "utf8");
    },
    async backUp({ host }) {
      backups.push({ ...(await backUp(t, store, host)), archived, rewind: model.backUp() });
    },
    /** By the manual, or by hand. Another host may be left running. */
    async restore(machine) {
      const [backup, byHand] = [random.pick(backups), random() < 0.5];
      const stopped = machines.filter((other) => other === machine || random() < 0.5);
      // So that this host has noted a record which no backup holds.
      await acts.check(machine);
      await verify(machine);
      for (const { host } of stopped)
        await host.stop(byHand ? "SIGTERM" : random.pick(["SIGTERM", "SIGKILL"]));
      if (byHand) {
        await (store.cluster ? backup.putBack() : copyFileSync(backup.file, store.file));
        await assertNoStart(machine.start(), 1, /regrant restore/);
        await accept(machine.host);
      } else {
        await backup.restore(machine.host);
      }
      backup.rewind();
      archived = backup.archived;
      for (const other of stopped) await other.start();
    },
  };

  const opening = ["issue", "backUp"];
  for (let step = 0; step < STEPS; step++) {
    const [name, machine] = [opening[step] ?? random.pick(DECK), random.pick(machines)];
    try {
      await acts[name](machine);
    } catch (cause) {
      throw new Error(`step ${step}, ${name} on host ${machines.indexOf(machine)}: ${cause.message}`, {
        cause,
      });
    }
    note(name);
  }
  for (const issued of grants) await acts.check(random.pick(machines), issued);
  await verify(machines[0]);
  t.diagnostic(JSON.stringify(seen));
  // The history that always runs must not be a trivial one.
  if (seed !== 1) return;
  for (const name of [ALLOW, "expired by a record", "BLOCK revoked", "BLOCK used_up", "kill", "restore"]) {
    assert.ok(seen[name], `this history had no ${name}; give it more steps`);
  }
}

for (let seed = FIRST_SEED; seed <= LAST_SEED; seed++) {
  eachStore(`history ${seed}: every verdict is the model's, and every log verifies`, (t, store) =>
    play(t, store, seed),
  );
}
