// A week of a team's agents on one host: observe, read the report, tune the rules, enforce.
import assert from "node:assert/strict";
import { test } from "node:test";
import { generateText, stepCountIs, tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { z } from "zod";
import { guardTools } from "../../../pkg/dist/frameworks/ai.js";
import { connect } from "../../../pkg/dist/index.js";
import { outcome } from "../gateways/support/clients.mjs";
import { AT_ONCE, inOffice } from "../gateways/support/office.mjs";
import { DAY, fakeClock, HOUR } from "../support/clock.mjs";
import { DEMOTED, IN_SUPPORT, MEMBER, PROMOTED, SUSPENDED } from "../support/directory.mjs";
import { CHECKER } from "../support/host.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { reload } from "../support/reloads.mjs";
import { asHolder, asIssuer, ok, RENEWABLE, storyOf } from "../support/renewals.mjs";

const NAMES = ["ada", "ben", "cleo", "dev"];
const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const DONE = "deployed";

/** A model that calls `deploy`, and then says what it was told. */
function scriptedModel() {
  async function doGenerate({ prompt }) {
    const { role, content } = prompt.at(-1);
    const part =
      role === "user"
        ? { type: "tool-call", toolName: "deploy", toolCallId: crypto.randomUUID(), input: "{}" }
        : { type: "text", text: content[0].output.value };
    const finishReason = { unified: role === "user" ? "tool-calls" : "stop" };
    const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
    return { content: [part], finishReason, usage, warnings: [] };
  }
  return new MockLanguageModelV4({ doGenerate });
}

/** Each is given its token once. `deploy` gives what the model is told, and `runs` counts the tool's. */
const AGENTS = {
  async "AI SDK"(_, { host }, wanted) {
    const issued = await host.issue(wanted);
    const { token, recipient } = issued.call;
    let runs = 0;
    const deploy = tool({ inputSchema: z.object({}), execute: async () => ++runs && DONE });
    const tools = guardTools(
      { deploy },
      { gate: connect({ url: host.url, key: CHECKER }), recipient, token },
    );
    const settings = {
      model: scriptedModel(),
      tools,
      stopWhen: stepCountIs(2),
      telemetry: { isEnabled: false },
    };
    return {
      issued,
      deploy: async () => (await generateText({ ...settings, prompt: "Deploy." })).text,
      runs: () => runs,
    };
  },
  async MCP(t, { open }, wanted) {
    const { grant: issued, call, acts } = await open(t, wanted);
    return { issued, deploy: async () => outcome(await call("deploy", AT_ONCE)), runs: () => acts().length };
  },
};

/** Each person has an agent of each kind, on grants that last a working day. */
async function hire(t, pairing) {
  const { host } = pairing;
  const [people, agents] = [{}, []];
  let syncs = 0;
  const entry = (facts) => ({ ...facts, synced_at: new Date(syncs * 1000), etag: `v${syncs}` });
  for (const name of NAMES) {
    const { fields, set } = host.directory.add(entry(MEMBER));
    people[name] = { facts: MEMBER, set };
    for (const [kind, start] of Object.entries(AGENTS)) {
      const wanted = { ...fields, ...RENEWABLE, recipient: name, scope: "tool:deploy", ttl: "8h" };
      agents.push({ name, kind, ...(await start(t, pairing, wanted)) });
    }
  }
  /** The directory takes these changes, and stamps every record anew. */
  function sync(changes = {}) {
    syncs++;
    for (const [name, person] of Object.entries(people)) {
      person.facts = changes[name] ?? person.facts;
      person.set(entry(person.facts));
    }
  }
  return { agents, sync };
}

async function week(t, pairing, clock) {
  const { host } = pairing;
  const { agents, sync } = await hire(t, pairing);
  const at = (day, hour) => clock.set(DAYS.indexOf(day) * DAY + (hour - 9) * HOUR);
  const report = async () => (await ok(host.request("GET", "/v1/report"))).sources.staff;

  /** Every agent makes one call. `stopped` has the reason for each person whose tool must not run. */
  async function work(stopped = {}) {
    for (const { name, kind, deploy, runs } of agents) {
      const before = runs();
      const told = await deploy();
      assert.match(told, new RegExp(stopped[name] ?? `^${DONE}$`), `${name}, ${kind}: ${told}`);
      assert.equal(runs() - before, stopped[name] ? 0 : 1, `${name}, ${kind}`);
    }
  }

  /** The grants have expired overnight, and the directory syncs twice more by noon. */
  async function morning(day, stopped) {
    for (const hour of [9, 10, 12]) {
      at(day, hour);
      sync();
      await work(stopped);
    }
  }

  await t.test("Monday and Tuesday: observing stops nobody, not even someone who is demoted", async () => {
    await morning("Monday");
    sync({ cleo: DEMOTED });
    await work();
    sync({ cleo: MEMBER });
    await morning("Tuesday");
    assert.equal((await report()).would_be_refused, 6 * agents.length);
  });

  await t.test("Tuesday afternoon: the report's rule goes in, and the agents carry on", async () => {
    at("Tuesday", 14);
    const { stdout } = await host.cli(["report"]);
    const [, rule] = /in place of those keys:\n *(.*)\n/.exec(stdout) ?? assert.fail(stdout);
    assert.equal(rule, 'ignore = ["/etag", "/synced_at"]');
    assert.equal((await reload(host, (text) => `${text}${rule}\n`)).redefined, agents.length);
    await work();
  });

  await t.test("Wednesday: nothing more would be refused, so the source is enforced", async () => {
    const before = (await report()).would_be_refused;
    await morning("Wednesday");
    assert.equal((await report()).would_be_refused, before);
    await reload(host, (text) => text.replace('"observe"', '"enforce"'));
    await work();
  });

  await t.test("Thursday: an expiry, a sync, a new group and a promotion stop nobody", async () => {
    const stories = () => Promise.all(agents.map(({ issued }) => storyOf(host, issued)));
    const before = await stories();
    await morning("Thursday");
    sync({ ada: { ...MEMBER, groups: ["book-club", "support"] }, ben: PROMOTED });
    await work();
    for (const [index, story] of (await stories()).entries()) {
      const promotion = agents[index].name === "ben" ? ["source_changed", "renewal"] : [];
      assert.deepEqual(story.slice(before[index].length), [
        ...["expired", "renewal", ...Array(3).fill("source_unchanged")],
        ...[...promotion, "source_unchanged"],
      ]);
    }
  });

  await t.test("Friday: a demotion and a suspension stop those two at their next call", async () => {
    await morning("Friday");
    sync({ cleo: DEMOTED });
    await work({ cleo: "source_changed" });
    sync({ dev: SUSPENDED });
    await work({ cleo: "source_changed", dev: "source_changed" });
  });

  await t.test("the weekend: no renewal revives them, and the others work on", async () => {
    for (const day of ["Saturday", "Sunday"]) {
      for (const { issued } of agents.filter(({ name }) => ["cleo", "dev"].includes(name))) {
        for (const renew of [asHolder, asIssuer])
          assert.equal((await renew(host, issued)).body.code, "unjustified");
      }
      await morning(day, { cleo: "expired", dev: "expired" });
    }
  });

  await t.test("Monday's grants are still the only ones, and the evidence verifies", async () => {
    const { grants } = await ok(host.request("GET", "/v1/grants"));
    const ids = (grants) => grants.map(({ grant_id }) => grant_id).sort();
    assert.deepEqual(ids(grants), ids(agents.map(({ issued }) => issued.grant)));
    await assertVerifies((await exportLog(host)).text);
  });
}

test("a week", (t) => {
  const clock = fakeClock(t);
  const rules = { staff: { ...IN_SUPPORT, mode: "observe" } };
  const options = { clock, rules, transports: ["HTTP"], revisions: ["2026-07-28"] };
  return inOffice(t, (t, pairing) => week(t, pairing, clock), options);
});
