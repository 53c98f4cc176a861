// Chains on two hosts that share a PostgreSQL store.
import assert from "node:assert/strict";
import { test } from "node:test";
import { MEMBER, PROMOTED, startDirectory } from "../support/directory.mjs";
import { ALLOW, CHANGED } from "../support/expect.mjs";
import { expectOn, REVOKED } from "../support/grants.mjs";
import { verdict } from "../support/host.mjs";
import { checkOn, seeded, signal, together } from "../support/load.mjs";
import { assertVerifies, exportLog, grantOf } from "../support/logs.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { recordsOn } from "../support/records.mjs";
import { asIssuer, ok, shown, stateOf } from "../support/renewals.mjs";
import { postgresStore } from "../support/stores.mjs";
import { grantsOn, killSwitch, SOURCES, USED_UP } from "./support.mjs";

const SEEDS = [1, 2, 3, 4, 5, 6];

test("two hosts", async (t) => {
  const [directory, store] = [await startDirectory(t), await postgresStore(await startPostgres(t))];
  const hosts = await together(2, () => store.host(t, directory.sources(SOURCES)));
  const makers = hosts.map((host) => grantsOn(host, directory));

  /** Adds descendants to a root, on either host. Each grant has its `line`, which is itself and its ancestors. */
  async function tree(top, random, fields = () => ({})) {
    const grants = [{ ...top, line: [top.id] }];
    while (grants.length < 7) {
      const parent = random.pick(grants);
      const child = await random.pick(makers).delegate(parent, { delegable: true, ...fields() });
      grants.push({ ...child, line: [child.id, ...parent.line] });
    }
    return grants;
  }

  await t.test("a child sees on one host its root's renewal on the other", async () => {
    const [top, , leaf] = await makers[0].chain({}, {}, {});
    for (const [before, after] of [
      [MEMBER, PROMOTED],
      [PROMOTED, MEMBER],
    ]) {
      await expectOn(hosts[1], leaf, ALLOW);
      top.set(after);
      await ok(asIssuer(hosts[0], top));
      top.set(before);
      await expectOn(hosts[1], leaf, CHANGED);
      top.set(after);
    }
    await expectOn(hosts[1], leaf, ALLOW);
  });

  for (const seed of SEEDS) {
    await t.test(
      `siblings spend no more than any ancestor has, and lose nothing (seed ${seed})`,
      async () => {
        const random = seeded(seed);
        const top = await makers[0].root({ uses: 1 + random.below(30) });
        const grants = await tree(top, random, () => ({ uses: random.pick([undefined, 1, 3, 8]) }));
        const calls = Array.from({ length: 80 }, () => random.pick(grants));
        const answers = await together(calls.length, (index) => checkOn(hosts[index % 2], calls[index].call));

        const allowed = calls.filter((_, index) => answers[index].decision === "ALLOW");
        const usedUp = new Set();
        for (const each of grants.filter(({ grant }) => grant.uses)) {
          const [{ used, uses }, spent] = [
            await shown(hosts[1], each),
            allowed.filter(({ line }) => line.includes(each.id)),
          ];
          assert.equal(used, spent.length);
          assert.ok(used <= uses, `${used} of ${uses}`);
          if (used === uses) usedUp.add(each.id);
        }
        for (const answer of answers.filter(({ decision }) => decision !== "ALLOW")) {
          assert.equal(verdict(answer), USED_UP, JSON.stringify(answer));
          assert.ok(usedUp.has(answer.via ?? answer.grant_id), JSON.stringify(answer));
        }
      },
    );
  }

  for (const seed of SEEDS) {
    await t.test(
      `under load, nothing is allowed once a kill switch has answered (seed ${seed})`,
      async () => {
        const random = seeded(seed);
        // An approved grant always counts its uses, so it takes the other way through the store.
        const [top, by] =
          seed % 2 ? await makers[0].approved({ delegable: true, uses: 100_000 }) : [await makers[0].root()];
        const grants = await tree(top, random);
        const [named, name] = [by ?? top, seed % 3 ? "recipient" : "subject"];
        const [busy, enough] = [signal(), 20 + random.below(40)];
        let [checks, hasAnswered] = [0, false];

        async function keepChecking(index) {
          for (let late = 0; late < 3; checks++) {
            const isLate = hasAnswered;
            const answer = await checkOn(hosts[index % 2], random.pick(grants).call);
            assert.ok(
              (isLate ? [REVOKED] : [ALLOW, REVOKED]).includes(verdict(answer)),
              JSON.stringify(answer),
            );
            if (isLate) late++;
            if (checks >= enough) busy.fire();
          }
        }
        // A child may be born between the search for the grants and their revocation.
        const born = [];
        async function keepDelegating(index) {
          while (!hasAnswered) {
            const { status, body, text } = await makers[index % 2].askToDelegate(top);
            assert.ok([201, 409].includes(status), text);
            if (status === 201) born.push({ ...body, id: body.grant.grant_id });
          }
        }
        const working = Promise.all([together(12, keepChecking), together(2, keepDelegating)]);
        try {
          await Promise.race([busy.fired, working]);
          await ok(killSwitch(random.pick(hosts), { [name]: named.grant[name] }));
        } finally {
          hasAnswered = true;
        }
        await working;

        for (const { token, grant } of born) {
          await expectOn(hosts[0], { call: { ...top.call, token, recipient: grant.recipient } }, REVOKED);
          assert.equal(await stateOf(hosts[1], { grant }), "revoked");
        }
        const ids = new Set([named, ...grants, ...born].map(({ id }) => id));
        const records = (await recordsOn(hosts[1])).filter((record) => ids.has(grantOf(record)));
        const [revocations, allows] = [
          records.filter(({ kind }) => kind === "revocation"),
          records.filter((record) => record.verdict?.decision === "ALLOW"),
        ];
        assert.ok(allows.length >= enough && allows.at(-1).seq < revocations[0].seq);
        assert.equal(revocations.at(-1).seq - revocations[0].seq + 1, revocations.length, "one transaction");
      },
    );
  }

  await t.test("both verifiers accept the log", async () => assertVerifies((await exportLog(hosts[0])).text));
});
