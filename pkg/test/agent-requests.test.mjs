// What createGate lets the agent's side ask approval for.
import assert from "node:assert/strict";
import { test } from "node:test";
import { generateText, tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { connect, memoryStore } from "regrant";
import { guardTools } from "regrant/ai";
import { z } from "zod";
import { scriptedModel } from "./drivers/ai-sdk.mjs";
import { gateOn, REQUEST } from "./support/granted.mjs";

const read = () => ({ role: "admin", scopes: "tool:*", owner: "ada", members: [{ name: "ada" }] });
const ADMINS = { read, require: { "/role": "admin" } };

/** Has a model call a guarded tool. Returns "asked", or the gate's error. */
async function ask(gate, subject) {
  let outcome;
  const approval = { source: "roles", subject, onRequest: () => (outcome = "asked") };
  const onError = ({ code, message }) => (outcome = `${code}: ${message}`);
  const pay = tool({ inputSchema: z.object({}), execute: assert.fail });
  const tools = guardTools({ pay }, { gate, recipient: "ada", approval, onError });
  const model = scriptedModel(MockLanguageModelV4, [{ tool: "pay", callId: "call_1", input: {} }]);
  await generateText({ model, tools, prompt: "Go." });
  return outcome;
}

test("a source that would justify anyone is refused, unless it says anyFacts", async () => {
  for (const rules of [
    {},
    { watch: ["/role"] },
    { require: {} },
    { anySubject: true },
    { anyFacts: false },
  ]) {
    const gate = gateOn({ read, ...rules });
    assert.match(await ask(gate), /^forbidden: sources.roles .*anyFacts: true/);
    assert.deepEqual((await gate.list()).grants, []);
  }
  for (const rules of [
    ADMINS,
    { ceiling: "/scopes" },
    { match: { "/role": { any_of: ["admin"] } } },
    { anyFacts: true },
  ])
    assert.equal(await ask(gateOn({ read, ...rules })), "asked");
});

test("another's record is refused, unless it is tied to the recipient or the source says anySubject", async () => {
  for (const subject of ["boss", "Ada", () => "boss", { user: "boss" }, { user: "ada", org: "other" }]) {
    for (const rules of [ADMINS, { read, ceiling: "/scopes" }, { read, anyFacts: true }])
      assert.match(await ask(gateOn(rules), subject), /^forbidden: .*\{recipient\}.*anySubject: true/);
  }
  assert.equal(await ask(gateOn(ADMINS), "ada"), "asked");
  for (const rules of [
    { anySubject: true },
    { match: { "/members/*/name": { any_of: ["{recipient}"] } } },
    { require: { "/owner": "{recipient}" } },
    { require: { "/members/*": { name: "{recipient}" } } },
  ])
    assert.equal(await ask(gateOn({ ...ADMINS, ...rules }), "boss"), "asked", JSON.stringify(rules));
});

test("the limits hold through a wrapper that passes the request on", async () => {
  const copies = [
    (request) => request,
    (request) => ({ ...request, ttl: "5m" }),
    structuredClone,
    (request) => JSON.parse(JSON.stringify(request)),
  ];
  for (const copy of copies) {
    const gate = gateOn(ADMINS);
    const wrapper = { issue: (request) => gate.issue(copy(request)), check: gate.check };
    assert.match(await ask(wrapper, "boss"), /^forbidden/);
    assert.equal(await ask(wrapper), "asked");
  }
});

test("the application's own request is not limited", async () => {
  const { grant } = await gateOn().issue({ ...REQUEST, subject: "boss", pending: true });
  assert.deepEqual([grant.status, grant.subject], ["pending", "boss"]);
});

test("a request that was stored without its origin is found again once the source allows it", async () => {
  const store = memoryStore();
  const gate = gateOn({}, { store });
  const unmarked = { check: gate.check, issue: ({ from_agent: _, ...request }) => gate.issue(request) };
  assert.equal(await ask(unmarked), "asked");
  assert.match(await ask(gate), /^forbidden/);
  assert.equal(await ask(gateOn({ anyFacts: true }, { store })), "asked");
  assert.equal((await gate.list()).grants.length, 1);
});

test("connect sends a host only the fields of its API", async () => {
  const sent = [];
  const fetch = async (_, { body }) => {
    sent.push(Object.keys(JSON.parse(body)).toSorted().join(" "));
    return Response.json({ code: "forbidden", detail: "add any_subject = true" }, { status: 403 });
  };
  assert.match(await ask(connect({ url: "http://127.0.0.1", key: "key", fetch }), "boss"), /^forbidden/);
  assert.deepEqual(sent, ["bind idempotency_key pending recipient reference scope source subject ttl uses"]);
});
