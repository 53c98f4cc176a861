// `mode = "observe"` lets a stale or unreadable grant's call go ahead, and says so everywhere.
import assert from "node:assert/strict";
import { DEMOTED, GARBLED, IN_SUPPORT, MEMBER, PROMOTED, startDirectory } from "../support/directory.mjs";
import { ALLOW, CHANGED, expect, expectNoGrant, expectProblem, GONE } from "../support/expect.mjs";
import { FORWARD_AUTH, GATEWAYS } from "../support/gateways.mjs";
import { pathOf, REVOKED, revoke } from "../support/grants.mjs";
import { verdict } from "../support/host.mjs";
import { checkOn, holdReads, tally, together } from "../support/load.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { logged, reload, withSources } from "../support/reloads.mjs";
import { asHolder, ok, REDEFINED, RENEWABLE, recordsOf, stateOf, storyOf } from "../support/renewals.mjs";
import { eachStore } from "../support/stores.mjs";

const OBSERVED = { ...IN_SUPPORT, mode: "observe" };

eachStore("a source that is observed", async (t, store) => {
  const directory = await startDirectory(t);
  const sources = (staff) => directory.sources({ staff, strict: IN_SUPPORT });
  const host = await store.host(t, FORWARD_AUTH + sources(OBSERVED));
  const define = (staff) => reload(host, withSources(sources(staff)));
  const approve = (issued) => host.request("POST", `${pathOf(issued)}/approve`);
  const metrics = async () => (await host.request("GET", "/metrics")).text;
  const command = ({ token, recipient, scope }, ...more) =>
    host.cli(["check", "--recipient", recipient, "--scope", scope, ...more], {
      env: { REGRANT_GRANT: token },
    });

  async function demoted(fields) {
    const issued = await directory.grant(host, fields);
    issued.set(DEMOTED);
    return issued;
  }

  /** Makes a call in each of the four ways that there are. */
  async function expectEverywhere(call, wanted, goesAhead) {
    const { status, body } = await host.request("POST", "/v1/check", call);
    const { code, stdout } = await command(call, "--json");
    const answers = [
      { goesAhead: status === 200, record: body },
      { goesAhead: code === 0, record: JSON.parse(stdout) },
    ];
    for (const ask of Object.values(GATEWAYS)) answers.push(await ask(host, call));
    const enforced = goesAhead && wanted !== ALLOW ? false : undefined;
    for (const answer of answers) {
      assert.deepEqual(
        [verdict(answer.record), answer.goesAhead, answer.record.enforced],
        [wanted, goesAhead, enforced],
      );
    }
  }

  await t.test("lets a change, a deletion and an outage through, and keeps the true decision", async () => {
    const issued = await directory.grant(host);
    for (const [entry, wanted] of [
      [MEMBER, ALLOW],
      [undefined, GONE],
      [GARBLED, "REFUSED_UNREACHABLE malformed"],
      [DEMOTED, CHANGED],
    ]) {
      issued.set(entry);
      await expectEverywhere(issued.call, wanted, true);
      const recorded = (await recordsOf(host, issued)).at(-1).verdict;
      assert.deepEqual(
        [verdict(recorded), recorded.enforced],
        [wanted, wanted === ALLOW ? undefined : false],
      );
    }
    assert.equal(await stateOf(host, issued), "stale");
    assert.match(await metrics(), /^regrant_unenforced_total\{source="staff"\} 12$/m);
    assert.match((await command(issued.call)).stdout, /REFUSED_STALE.*observ/s);
  });

  await t.test("is named at start-up, by doctor and in the metrics", async () => {
    const { level, source } = await logged(host, ({ mode }) => mode === "observe");
    assert.deepEqual([level, source], ["WARN", "staff"]);
    const modes = JSON.parse((await host.cli(["doctor", "--json"])).stdout).sources.map(({ mode }) => mode);
    assert.deepEqual(modes, ["observe", "enforce"]);
    assert.match((await host.cli(["doctor"])).stdout, /source staff: ok\n +mode +observe/);
    assert.deepEqual((await metrics()).match(/^regrant_source_observed\{.* 1$/gm), [
      'regrant_source_observed{source="staff"} 1',
    ]);
  });

  await t.test(
    "a refusal's log line has who, what, the changed paths, and whether it was enforced",
    async () => {
      for (const source of ["staff", "strict"]) {
        const issued = await directory.grant(host, { source });
        issued.set({ title: "private", groups: [] });
        const { record_id } = await expect(issued, CHANGED);
        const line = await logged(host, (line) => line.record_id === record_id);
        assert.deepEqual(
          [line.recipient, line.scope, line.changed, line.enforced],
          ["agent:a", "read:logs", "/groups /title", source === "strict"],
        );
        assert.doesNotMatch(JSON.stringify(line), /private/);
      }
    },
  );

  await t.test("still blocks", async () => {
    const [issued, revoked] = [await demoted(), await demoted()];
    await revoke(host, revoked);
    for (const [reason, { call }, more] of [
      ["no_grant", issued, { token: "rg_unknown" }],
      ["wrong_recipient", issued, { recipient: "agent:b" }],
      ["wrong_scope", issued, { scope: "write:logs" }],
      ["wrong_arguments", await demoted({ limits: [{ at: "/amount", max: 1 }] })],
      ["pending", await demoted({ pending: true })],
      ["expired", await demoted({ ttl: "1ms" })],
      ["revoked", revoked],
    ]) {
      await expectEverywhere({ ...call, ...more }, `BLOCK ${reason}`, false);
    }
  });

  await t.test("a revocation beats a call that would be let through", async () => {
    for (const uses of [undefined, 5]) {
      const issued = await demoted({ uses });
      const reads = holdReads(directory);
      const checking = host.request("POST", "/v1/check", issued.call);
      await reads.arrived;
      await revoke(host, issued);
      reads.release();
      const { status, body } = await checking;
      assert.deepEqual([status, verdict(body)], [403, REVOKED]);
    }
  });

  await t.test("a call that is let through spends a use, and can be continued once", async () => {
    const issued = await demoted({ uses: 3 });
    const answers = await together(30, () => checkOn(host, issued.call));
    assert.deepEqual(tally(answers), { [CHANGED]: 3, "BLOCK used_up": 27 });
    const continues = answers.find(({ enforced }) => enforced === false).record_id;
    const resumed = await together(10, () => issued.check({ continues }));
    assert.deepEqual(tally(resumed), { [CHANGED]: 1, "BLOCK used_up": 9 });
  });

  await t.test("a refusal that was enforced cannot be continued once it is observed", async () => {
    await define(IN_SUPPORT);
    const issued = await demoted({ uses: 1 });
    const continues = (await expect(issued, CHANGED)).record_id;
    await define(OBSERVED);
    assert.equal(verdict(await issued.check({ continues })), "BLOCK used_up");
  });

  await t.test("approving is enforced, and so is a grant that was approved", async () => {
    const issued = await demoted({ pending: true, uses: 9 });
    expectProblem(await approve(issued), 409, "not_approvable");
    issued.set(GARBLED);
    expectProblem(await approve(issued), 503, "unreachable");
    issued.set(MEMBER);
    await ok(approve(issued));
    issued.set(DEMOTED);
    await expectEverywhere(issued.call, CHANGED, false);
    issued.set(GARBLED);
    await expectEverywhere(issued.call, "REFUSED_UNREACHABLE malformed", false);
  });

  await t.test("so are issuing and renewing, and what is let through is not renewed", async () => {
    await expectNoGrant(host, directory.add(DEMOTED).fields, 422, /match/);
    const issued = await directory.grant(host, RENEWABLE);
    issued.set(PROMOTED);
    await expectEverywhere(issued.call, CHANGED, true);
    assert.deepEqual(await storyOf(host, issued), Array(4).fill("source_changed"));
    issued.set(DEMOTED);
    expectProblem(await asHolder(host, issued), 422, "unjustified");
  });

  await t.test("only the configuration can ask for it", async () => {
    const issued = await demoted({ source: "strict" });
    await expectEverywhere(issued.call, CHANGED, false);
    for (const field of [{ mode: "observe" }, { enforced: false }]) {
      assert.equal((await issued.check(field)).code, "invalid");
      await expectNoGrant(host, { ...directory.add().fields, ...field }, 400, /unknown field/);
    }
  });

  await t.test("a reload enforces it at once, and no grant is redefined by that", async () => {
    const [good, bad] = [await directory.grant(host), await demoted()];
    await expectEverywhere(bad.call, CHANGED, true);
    assert.equal((await define({ ...IN_SUPPORT, mode: "enforce" })).redefined, 0);
    await expectEverywhere(bad.call, CHANGED, false);
    await expect(good, ALLOW);
    assert.doesNotMatch(await metrics(), /^regrant_source_observed\{.* 1$/m);
    await define({ ...OBSERVED, ignore: ["/title"] });
    await expectEverywhere(good.call, REDEFINED, false);
  });

  await t.test("the log of all this verifies", async () => assertVerifies((await exportLog(host)).text));
});
