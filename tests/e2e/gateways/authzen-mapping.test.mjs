// How the subject, action and resource of an AuthZEN request become a recipient, a scope and arguments.
import assert from "node:assert/strict";
import { test } from "node:test";
import { CHECKER } from "../support/host.mjs";
import { exampleUnder, substitute } from "../support/manual.mjs";
import { startGate } from "./support/setup.mjs";

test("an AuthZEN request", async (t) => {
  const host = await startGate(t, "");
  const said = ({ decision, context }) => (decision ? "permit" : (context.reason ?? "denied"));
  const evaluate = async (body, path = "/access/v1/evaluation") =>
    (await host.request("POST", path, body, CHECKER)).body;
  /** A new grant, and `ask`, which changes some parts of a request for it. */
  async function open(fields) {
    const grant = await host.grant({ scope: "pay", ...fields });
    const defaults = {
      subject: { type: "agent", id: "agent:a" },
      action: { name: "pay" },
      resource: { type: "invoice", id: "7" },
      context: { token: grant.token },
    };
    const batch = async (evaluations) =>
      (await evaluate({ ...defaults, evaluations }, "/access/v1/evaluations")).evaluations.map(said);
    return { grant, batch, ask: async (parts) => said(await evaluate({ ...defaults, ...parts })) };
  }

  /** For each recipient, the subjects that are it and some that are not, as "TYPE ID". */
  const SUBJECTS = {
    "user:alice": [
      ["user alice", "user user:alice", "identity user:alice"],
      [
        "service alice",
        "service user:alice",
        "User alice",
        "identity alice",
        " user:alice",
        "user service:alice",
      ],
    ],
    "user:eu:alice": [
      ["user eu:alice", "user user:eu:alice"],
      ["user:eu alice", "user:eu user:eu:alice", "eu alice", "user alice"],
    ],
    "spiffe://example.org/bot": [
      ["identity spiffe://example.org/bot"],
      ["workload spiffe://example.org/bot"],
    ],
    alice: [
      ["user alice", "service alice", "identity alice"],
      ["user bob", "alice bob", "user user:alice"],
    ],
  };
  for (const [recipient, [same, others]] of Object.entries(SUBJECTS)) {
    await t.test(`is for ${recipient} only if its subject is`, async () => {
      const { ask, batch } = await open({ recipient });
      const cases = [...same, ...others].map((name) => {
        const [type, id] = name.split(" ");
        return { name, subject: { type, id }, expected: same.includes(name) ? "permit" : "wrong_recipient" };
      });
      for (const { name, subject, expected } of cases) assert.equal(await ask({ subject }), expected, name);
      assert.deepEqual(
        await batch(cases.map(({ subject }) => ({ subject }))),
        cases.map(({ expected }) => expected),
      );
    });
  }

  await t.test("spends one use and leaves one record, however its subject is written", async () => {
    const { ask, grant } = await open({ recipient: "user:alice", uses: 2 });
    for (const id of ["alice", "user:alice"])
      assert.equal(await ask({ subject: { type: "user", id } }), "permit");
    assert.deepEqual([await grant.used(), (await grant.decisions()).length], [2, 2]);
  });

  const paying = (properties) => ({ action: { name: "pay", properties } });
  const BOUND = { bind: { "/id": "7", "/action/properties/amount": 40 } };

  await t.test("has its action's properties bound, beside the resource's fields", async () => {
    const { ask, batch } = await open(BOUND);
    assert.equal(await ask(paying({ amount: 40, note: "any" })), "permit");
    for (const properties of [{ amount: 41 }, { amount: "40" }, {}, undefined])
      assert.equal(await ask(paying(properties)), "wrong_arguments", JSON.stringify(properties));
    assert.equal(
      await ask({ ...paying({ amount: 40 }), resource: { type: "invoice", id: "8" } }),
      "wrong_arguments",
    );
    assert.deepEqual(await batch([paying({ amount: 40 }), paying({ amount: 41 }), {}]), [
      "permit",
      "wrong_arguments",
      "wrong_arguments",
    ]);
  });

  await t.test("keeps every digit of a bound property", async () => {
    const { grant } = await open(BOUND);
    const body = (
      amount,
    ) => `{"subject":{"type":"agent","id":"agent:a"},"resource":{"type":"invoice","id":"7"},
      "context":{"token":"${grant.token}"},"action":{"name":"pay","properties":{"amount":${amount}}}}`;
    assert.equal(said(await evaluate(body("4.0e1"))), "permit");
    assert.equal(said(await evaluate(body("40.000000000000000001"))), "wrong_arguments");
  });

  await t.test("cannot pass off a member of its resource as its action", async () => {
    const { batch } = await open(BOUND);
    const resource = { type: "invoice", id: "7", action: { properties: { amount: 40 } } };
    const actions = [paying({ amount: 9000 }), paying({ amount: 40 }), paying(null), {}];
    assert.deepEqual(
      await batch(actions.map((action) => ({ ...action, resource }))),
      Array(4).fill("denied"),
    );
  });

  await t.test("in the MCP binding is for one tool, as in the manual", async () => {
    const { grant } = await open({ scope: "tool:list_directory" });
    const example = exampleUnder("gateways.md", "MCP gateways", "json");
    const call = async (tool) =>
      said(await evaluate(substitute(example, { GRANT_TOKEN: grant.token, list_directory: tool })));
    assert.deepEqual([await call("list_directory"), await call("write_file")], ["permit", "wrong_scope"]);
  });

  const mcp = (name, type, id) => ({ action: { name }, resource: { type, id } });
  const MCP_SCOPES = [
    [mcp("tools/call", "tool", "a:* é"), "tool:a%3A%2A%20%C3%A9"],
    [mcp("prompts/get", "prompt", "greet"), "prompt:greet"],
    [mcp("resources/read", "resource", "note://a"), "resource:note%3A%2F%2Fa"],
    [mcp("resources/subscribe", "resource", "note://b"), "resource:note%3A%2F%2Fb"],
    [mcp("resources/unsubscribe", "resource", "note://c"), "resource:note%3A%2F%2Fc"],
  ];

  await t.test("in the MCP binding has the proxy's scope, and not the method's name", async () => {
    for (const [parts, scope] of MCP_SCOPES) {
      assert.equal(await (await open({ scope })).ask(parts), "permit", scope);
      assert.equal(await (await open({ scope: parts.action.name })).ask(parts), "wrong_scope", scope);
    }
  });

  await t.test("in the MCP binding cannot reach another scope through its resource", async () => {
    const { ask } = await open({ scope: "tool:read:* tool:a%20b prompt:greet" });
    assert.equal(await ask(mcp("tools/call", "tool", "a b")), "permit");
    for (const [type, id] of [
      ["tool", "read:all"],
      ["tool", "a%20b"],
      ["tool", "*"],
      ["prompt", "greet"],
      ["tool", ""],
    ])
      assert.notEqual(await ask(mcp("tools/call", type, id)), "permit", id);
  });
});
