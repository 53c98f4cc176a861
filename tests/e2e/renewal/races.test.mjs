// Renewals that race with revocations, checks and each other, on one host and on two.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { DEMOTED, MEMBER, PROMOTED, startDirectory } from "../support/directory.mjs";
import { ALLOW, CHANGED, expectProblem } from "../support/expect.mjs";
import { FORWARD_AUTH, GATEWAYS } from "../support/gateways.mjs";
import { expectOn, REVOKED, revoke } from "../support/grants.mjs";
import { verdict } from "../support/host.mjs";
import { checkOn, signal, tally, together } from "../support/load.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { startPostgres } from "../support/postgres.mjs";
import {
  asHolder,
  asIssuer,
  expectBarred,
  ok,
  RENEWABLE,
  RENEWERS,
  shown,
  storyOf,
} from "../support/renewals.mjs";
import { postgresStore, sqliteStore } from "../support/stores.mjs";

/** Keeps back one read, after `skipped` others. `release` answers it with `entry`, whatever the source says by then. */
function holdOneRead(directory, entry, skipped = 0) {
  const { fire, fired } = signal();
  let seen = 0;
  directory.handler = (_, response) => {
    if (seen++ < skipped) return response.end(JSON.stringify(entry));
    directory.handler = undefined;
    fire(response);
  };
  return { arrived: fired, release: async () => (await fired).end(JSON.stringify(entry)) };
}

async function races(t, store, count) {
  const directory = await startDirectory(t);
  const hosts = await together(count, () => store.host(t, FORWARD_AUTH + directory.sources()));
  const [first, last] = [hosts[0], hosts.at(-1)];
  const any = (index) => hosts[index % count];
  const grant = (fields) => directory.grant(first, { ...RENEWABLE, ...fields });
  const expectEverywhere = (issued, wanted) =>
    together(count, (index) => expectOn(any(index), issued, wanted));

  /** Begins something, does `meanwhile` during its read, and gives its answer. */
  async function during(read, begin, meanwhile) {
    const answer = begin();
    await read.arrived;
    await meanwhile();
    await read.release();
    return answer;
  }

  for (const [who, renew] of Object.entries(RENEWERS)) {
    for (const [rival, uses, act, reason] of [
      ["a revocation", undefined, (issued) => revoke(first, issued), "revoked"],
      ["the last use", 1, (issued) => expectOn(first, issued, ALLOW), "used_up"],
    ]) {
      await t.test(`${rival} beats the ${who}'s renewal whose read is under way`, async () => {
        const issued = await grant({ uses });
        const answer = await during(
          holdOneRead(directory, MEMBER),
          () => renew(last, issued),
          () => act(issued),
        );
        expectBarred(answer, reason);
        await expectEverywhere(issued, `BLOCK ${reason}`);
        assert.equal((await shown(last, issued)).renewed_at, undefined);
      });
    }

    await t.test(`the ${who}'s renewal on a reading from before a demotion allows nothing`, async () => {
      const issued = await grant();
      const answer = await during(
        holdOneRead(directory, PROMOTED),
        () => renew(last, issued),
        async () => {
          issued.set(DEMOTED);
          await expectOn(first, issued, CHANGED);
        },
      );
      assert.equal(answer.status, 200, answer.text);
      await expectEverywhere(issued, CHANGED);
    });
  }

  await t.test("a holder's renewal loses to another that is then revoked", async () => {
    const issued = await grant();
    const answer = await during(
      holdOneRead(directory, MEMBER),
      () => asHolder(last, issued),
      () => ok(asHolder(first, issued)).then(() => revoke(first, issued)),
    );
    expectBarred(answer, "revoked");
  });

  await t.test("an issuer's renewal that was overtaken reads again", async () => {
    const issued = await grant();
    const answer = await during(
      holdOneRead(directory, MEMBER),
      () => asIssuer(last, issued),
      () => ok(asHolder(first, issued)).then(() => issued.set(DEMOTED)),
    );
    expectProblem(answer, 422, "unjustified");
  });

  for (const [gateway, ask] of Object.entries(GATEWAYS)) {
    await t.test(
      `a revocation during the renewal of ${gateway}, or its second check, stops the call`,
      async () => {
        for (const [skipped, wanted] of [
          [1, CHANGED],
          [2, REVOKED],
        ]) {
          const issued = await grant();
          const { goesAhead, record } = await during(
            holdOneRead(directory, PROMOTED, skipped),
            () => ask(last, issued.call),
            () => revoke(first, issued),
          );
          assert.deepEqual([goesAhead, verdict(record), record.renewable], [false, wanted, undefined]);
        }
      },
    );
  }

  for (const uses of [undefined, 5]) {
    await t.test(`a check that a renewal overtakes is decided anew, with uses = ${uses}`, async () => {
      const issued = await grant({ uses });
      const answer = await during(
        holdOneRead(directory, MEMBER),
        () => checkOn(last, issued.call),
        async () => {
          issued.set(PROMOTED);
          await ok(asIssuer(first, issued));
          issued.set(DEMOTED);
        },
      );
      assert.deepEqual([verdict(answer), answer.condition_delta.before], [CHANGED, PROMOTED]);
      assert.equal((await shown(first, issued)).used, 0);
    });
  }

  await t.test("no host goes on with the snapshot that it knew before a renewal", async () => {
    const issued = await grant();
    for (const [index, renew] of [asIssuer, asHolder, asHolder, asIssuer].entries()) {
      await expectEverywhere(issued, ALLOW);
      const [before, after] = index % 2 ? [PROMOTED, MEMBER] : [MEMBER, PROMOTED];
      issued.set(after);
      await ok(renew(any(index), issued));
      issued.set(before);
      await expectEverywhere(issued, CHANGED);
      issued.set(after);
    }
  });

  await t.test("holders who renew at once all succeed", async () => {
    const issued = await grant();
    issued.set(PROMOTED);
    await together(50, (index) => ok(asHolder(any(index), issued)));
    await expectEverywhere(issued, ALLOW);
  });

  await t.test("renewals among checks give back no use", async () => {
    const issued = await grant({ uses: 21 });
    // The checks below may spend every use before a renewal gets its turn.
    await checkOn(first, issued.call);
    assert.equal((await asHolder(last, issued)).status, 200);
    const answers = await together(12, async (index) => {
      const own = [];
      for (let call = 0; call < 5; call++) {
        own.push(await checkOn(any(index), issued.call));
        if (index < 2) await asHolder(any(index + 1), issued);
      }
      return own;
    });
    assert.deepEqual(tally(answers.flat()), { [ALLOW]: 20, "BLOCK used_up": 40 });
  });

  await t.test("under load, no renewal and no ALLOW follows a revocation in the log", async () => {
    for (let round = 0; round < 5; round++) {
      const issued = await grant();
      let [renewed, revoking] = [0, undefined];
      await together(8, async (index) => {
        const renew = index < 2 ? asIssuer : asHolder;
        while ((await renew(any(index), issued)).body.reason !== "revoked") {
          if (++renewed === 20) revoking = revoke(first, issued);
          assert.ok(renewed < 10_000, "the revocation has no effect");
          await checkOn(any(index + 1), issued.call);
        }
      });
      await revoking;
      await expectEverywhere(issued, REVOKED);
      const story = await storyOf(last, issued);
      const after = new Set(story.slice(story.indexOf("revocation") + 1));
      assert.deepEqual(after, new Set(["revoked", "renewal_refusal revoked"]));
    }
  });

  await t.test("the log of all this verifies", async () => assertVerifies((await exportLog(last)).text));
}

describe("renewals in a race", { concurrency: true }, () => {
  test("one host on SQLite", { concurrency: false }, (t) => races(t, sqliteStore(t), 1));
  test("two hosts on PostgreSQL", { concurrency: false }, async (t) =>
    races(t, await postgresStore(await startPostgres(t)), 2),
  );
});
