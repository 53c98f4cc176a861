// The MCP proxies renew a grant by themselves, when its holder may.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DAY, fakeClock, HOUR } from "../support/clock.mjs";
import { DEMOTED, GARBLED, MEMBER, PROMOTED, SUSPENDED } from "../support/directory.mjs";
import { CHANGED, GONE } from "../support/expect.mjs";
import { EXPIRED, REVOKED } from "../support/grants.mjs";
import { together } from "../support/load.mjs";
import { asIssuer, ok, RENEWABLE, shown, storyOf } from "../support/renewals.mjs";
import { outcome, refusedAs, sayYes, toolsOf } from "./support/clients.mjs";
import { AFTER_A_QUESTION, AT_ONCE, inOffice } from "./support/office.mjs";
import { CLIENTS } from "./support/task-clients.mjs";
import * as taskServer from "./support/task-server.mjs";

const STANDING = { scope: "tool:deploy", ...RENEWABLE };

test("a grant that its holder may renew", (t) => {
  const clock = fakeClock(t);
  let elapsed = 0;
  function wait(seconds) {
    elapsed += seconds;
    clock.set(elapsed);
  }

  async function suite(t, { host, open }) {
    async function deployer(t, fields) {
      const opened = await open(t, { ...STANDING, ...fields });
      return { ...opened, deploy: async (args = AT_ONCE) => outcome(await opened.call("deploy", args)) };
    }

    await t.test("outlasts a promotion and an expiry, on one use for each call", async (t) => {
      const { grant, client, deploy } = await deployer(t, { uses: 2 });
      grant.set(PROMOTED);
      assert.equal(await deploy(), "deployed");
      wait(2 * HOUR);
      assert.deepEqual(await toolsOf(client), ["deploy"]);
      assert.equal(await deploy(), "deployed");
      assert.equal(await deploy(), "BLOCK used_up");
      assert.deepEqual(await storyOf(host, grant), [
        ...["source_changed", "renewal", "source_unchanged"],
        ...["expired", "renewal", "source_unchanged"],
        "used_up",
      ]);
    });

    await t.test("is not revived after a demotion, a suspension, a deletion or a revocation", async (t) => {
      const { grant, call, deploy, acts } = await deployer(t);
      for (const entry of [DEMOTED, SUSPENDED]) {
        grant.set(entry);
        const refused = await call("deploy", AT_ONCE);
        assert.equal(outcome(refused), CHANGED);
        assert.equal(refused._meta["regrant/record"].renewable, undefined);
        assert.match(refused.content[0].text, /Do not retry/);
      }
      grant.set(undefined);
      assert.equal(await deploy(), GONE);
      wait(2 * HOUR);
      for (const entry of [DEMOTED, SUSPENDED, undefined]) {
        grant.set(entry);
        assert.equal(await deploy(), EXPIRED);
      }
      grant.set(MEMBER);
      await grant.revoke();
      assert.equal(await deploy(), REVOKED);
      assert.deepEqual([acts(), (await shown(host, grant)).renewed_at], [[], undefined]);
    });

    await t.test("waits out an outage, and ends with its time to renew", async (t) => {
      const { grant, call, deploy, acts } = await deployer(t);
      wait(2 * HOUR);
      grant.set(GARBLED);
      const refused = await call("deploy", AT_ONCE);
      assert.equal(outcome(refused), EXPIRED);
      assert.doesNotMatch(refused.content[0].text, /Do not retry/);
      grant.set(MEMBER);
      assert.equal(await deploy(), "deployed");
      wait(30 * DAY);
      assert.equal(await deploy(), EXPIRED);
      assert.deepEqual(acts(), ["deployed"]);
    });

    await t.test("keeps its limits, and serves many calls that find it expired", async (t) => {
      const { deploy } = await deployer(t, { limits: [{ at: "/questions", max: 0 }] });
      wait(2 * HOUR);
      assert.equal(await deploy(AFTER_A_QUESTION), EXPIRED);
      assert.deepEqual(await together(10, () => deploy()), Array(10).fill("deployed"));
      assert.equal(await deploy(AFTER_A_QUESTION), "BLOCK wrong_arguments");
    });

    await t.test("lets a paused call go on after an expiry, but not after a demotion too", async (t) => {
      const { grant, client, deploy, acts } = await deployer(t);
      sayYes(client, () => wait(2 * HOUR));
      assert.equal(await deploy(AFTER_A_QUESTION), "deployed");
      sayYes(client, () => {
        wait(2 * HOUR);
        grant.set(DEMOTED);
      });
      assert.equal(await deploy(AFTER_A_QUESTION), EXPIRED);
      assert.deepEqual(acts(), ["deployed"]);
    });

    await t.test("any other waits for an issuer, and then works under the same token", async (t) => {
      const { grant, deploy } = await deployer(t, { renew_for: undefined });
      grant.set(PROMOTED);
      assert.equal(await deploy(), CHANGED);
      await ok(asIssuer(host, grant, {}));
      assert.equal(await deploy(), "deployed");
    });
  }
  return inOffice(t, suite, { clock });
});

test("a task on such a grant outlasts a promotion, and not a demotion", (t) =>
  inOffice(
    t,
    async (t, { revision, open }) => {
      const { grant, run, acts } = await CLIENTS[revision]((options) =>
        open(t, { scope: "tool:report", ...RENEWABLE }, options),
      );
      assert.equal(outcome(await run(() => grant.set(PROMOTED))), "the report for 2030");
      await assert.rejects(
        run(() => grant.set(DEMOTED)),
        refusedAs(CHANGED),
      );
      assert.deepEqual(acts(), ["reported 2030"]);
    },
    { server: taskServer },
  ));
