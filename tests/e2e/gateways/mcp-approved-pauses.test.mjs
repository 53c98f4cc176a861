// An approved MCP call that pauses for a question, or becomes a task.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DEMOTED } from "../support/directory.mjs";
import { saved } from "../support/fixtures.mjs";
import { revoke } from "../support/grants.mjs";
import { together } from "../support/load.mjs";
import { outcome, sayYes } from "./support/clients.mjs";
import { AFTER_A_QUESTION, approve, inOffice, PENDING, requestOf } from "./support/office.mjs";
import { CLIENTS } from "./support/task-clients.mjs";
import * as taskServer from "./support/task-server.mjs";

const STANDING = { scope: "files:read" };

/** `start(t, pairing)` gives a client whose `run(whenAsked)` makes the call and answers its question. */
const suiteFor = (start, result) => async (t, pairing) => {
  const { host } = pairing;
  async function approved(t) {
    const opened = await start(t, pairing);
    const request = await requestOf(opened.run());
    await approve(host, request);
    return { ...opened, request };
  }

  await t.test("runs to its end on one approval, and only once", async (t) => {
    const { run, request, acts } = await approved(t);
    assert.equal(outcome(await run()), result);
    assert.notDeepEqual(await requestOf(run()), request);
    assert.equal(acts().length, 1);
  });

  const ends = {
    "its approval is revoked": ({ request }) => revoke(host, request),
    "the person is demoted": ({ grant }) => grant.set(DEMOTED),
    "the standing grant is revoked": ({ grant }) => grant.revoke(),
  };
  for (const [name, end] of Object.entries(ends)) {
    await t.test(`does not go on if ${name} while it waits`, async (t) => {
      const opened = await approved(t);
      let asked = 0;
      const said = await opened
        .run(() => ++asked && end(opened))
        .then(
          ({ content }) => content[0].text,
          ({ message }) => message,
        );
      assert.match(said, /Regrant (refused|could not check) this call/);
      await opened.client.listTools();
      assert.deepEqual([asked, opened.acts()], [1, []]);
    });
  }
};

async function deployer(t, { open }) {
  const opened = await open(t, STANDING);
  function run(whenAsked) {
    sayYes(opened.client, whenAsked);
    return opened.call("deploy", { questions: 2 });
  }
  return { ...opened, run };
}

const reporter = (t, { revision, open }) => CLIENTS[revision]((options) => open(t, STANDING, options));

test("an approved call that pauses", (t) =>
  inOffice(t, suiteFor(deployer, "deployed"), { approval: { tools: ["deploy"] } }));

test("an approved call that becomes a task", (t) =>
  inOffice(t, suiteFor(reporter, "the report for 2030"), {
    server: taskServer,
    approval: { tools: ["report"] },
  }));

const revisions = ["2026-07-28"];

/** The retries of that revision, made by hand. `pause` and `resume` take a tool's name. */
const byHand = (suite) => async (t, pairing) => {
  const opened = await pairing.open(t, STANDING);
  const args = { ...AFTER_A_QUESTION, path: saved(t, "note", "read") };
  const call = (name, more) =>
    opened.client.callTool({ name, arguments: args, ...more }, { allowInputRequired: true });
  const inputResponses = { sure: { action: "accept", content: { sure: true } } };
  const resume = (name) => call(name, { requestState: "1", inputResponses });
  await suite({ ...pairing, ...opened, pause: call, resume });
};

test("an approved call's pause is resumed once, and a made-up one not at all", (t) =>
  inOffice(
    t,
    byHand(async ({ host, pause, resume, acts }) => {
      await approve(host, await requestOf(resume("deploy")));
      assert.equal((await pause("deploy")).requestState, "1");
      const results = await together(4, () => resume("deploy"));
      assert.deepEqual(results.map(outcome).sort(), [PENDING, PENDING, PENDING, "deployed"]);
      assert.deepEqual(acts(), ["deployed"]);
    }),
    { revisions, approval: { tools: ["deploy"] } },
  ));

test("another tool's pause does not stand in for an approval, though it has the same scope", (t) =>
  inOffice(
    t,
    byHand(async ({ pause, resume, acts }) => {
      assert.equal((await pause("deploy")).requestState, "1");
      await requestOf(resume("read_text_file"));
      assert.deepEqual(acts(), []);
    }),
    { revisions, scopes: { deploy: "files:read" }, approval: { tools: ["read_text_file"] } },
  ));
