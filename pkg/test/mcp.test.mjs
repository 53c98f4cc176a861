// The MCP SDK's own traps, on both revisions and both major versions. frameworks.test.mjs has the shared cases.
import assert from "node:assert/strict";
import { describe, mock, test } from "node:test";
import { Client, InMemoryTransport } from "@modelcontextprotocol/client";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { McpServer as McpServerV1 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createRequestStateCodec, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { guardTool } from "regrant/mcp";
import { z } from "zod";
import { CONFIRM, INFO, modernClient } from "./drivers/mcp.mjs";
import { localGate } from "./support/local.mjs";

const ACCEPT = { action: "accept", content: {} };
const PAID = { content: [{ type: "text", text: "paid" }], structuredContent: { paid: true } };
const SCHEMAS = {
  inputSchema: z.object({ amount: z.number() }),
  outputSchema: z.object({ paid: z.boolean() }),
};

const overConnection = (Server, ClientClass) => async (register) => {
  const [server, client] = [
    new Server(INFO),
    new ClientClass(INFO, { capabilities: { elicitation: { form: {}, url: {} } } }),
  ];
  register(server);
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(far), client.connect(near)]);
  return client;
};

const PEERS = {
  "SDK 2 on 2026-07-28": modernClient,
  "SDK 2 on 2025-11-25": overConnection(McpServer, Client),
  "SDK 1": overConnection(McpServerV1, ClientV1),
};

/** A client of one guarded tool. `person` answers what the server asks. Each has an amount of its own. */
let amounts = 0;
async function connected(t, open, options, person, handler = mock.fn(() => PAID)) {
  const client = await open((server) =>
    server.registerTool("pay", SCHEMAS, guardTool("pay", handler, options)),
  );
  t.after(() => client.close());
  client.setRequestHandler(
    client instanceof ClientV1 ? ElicitRequestSchema : "elicitation/create",
    ({ params }) => person(params),
  );
  // A client holds results to an output schema only once it has listed it.
  await client.listTools();
  const request = { name: "pay", arguments: { amount: ++amounts } };
  return { client, request, pay: () => client.callTool(request), runs: () => handler.mock.callCount() };
}

const refusalOf = (result) => result._meta["regrant/refusal"];

/** Options for a standing grant, and the reference of each check that is made with them. */
async function noting() {
  const { standing, gate } = await localGate();
  const references = [];
  const check = (request) => references.push(request.reference) && gate.check(request);
  return { options: { ...standing, gate: { check } }, references };
}

test("a request's id that cannot be a reference is left out, and the call runs", async () => {
  const { options, references } = await noting();
  const pay = guardTool("pay", () => PAID, options);
  const longest = "é".repeat(128);
  for (const id of [longest, `${longest}x`, "\ud800"])
    assert.deepEqual(await pay({}, { mcpReq: { id } }), PAID);
  assert.deepEqual(references, [longest, undefined, undefined]);
});

for (const [name, open] of Object.entries(PEERS)) {
  describe(name, () => {
    test("a refusal is an error result that a client takes, with no value in it", async (t) => {
      const { standing, user } = await localGate();
      const { pay, runs } = await connected(t, open, standing);
      assert.deepEqual((await pay()).structuredContent, { paid: true });
      user.role = "viewer";
      const result = await pay();
      assert.deepEqual([result.isError, refusalOf(result).decision, runs()], [true, "REFUSED_STALE", 1]);
      assert.doesNotMatch(JSON.stringify(result), /admin|viewer/);
    });

    test("the request's id is the reference of its check", async (t) => {
      const { options, references } = await noting();
      const handler = mock.fn(() => PAID);
      await (await connected(t, open, options, undefined, handler)).pay();
      const [, context] = handler.mock.calls[0].arguments;
      assert.deepEqual(references, [(context.mcpReq?.id ?? context.requestId).toString()]);
    });

    test("the check comes after the person's answer, and each call needs its own approval", async (t) => {
      const { approval, approveAll, user, reasons } = await localGate();
      let roleAfterwards = "admin";
      const person = mock.fn(async () => {
        await approveAll();
        user.role = roleAfterwards;
        return ACCEPT;
      });
      const { pay, runs, request } = await connected(t, open, approval, person);
      await pay();
      roleAfterwards = "viewer";
      await pay();
      assert.deepEqual([reasons(), runs()], [["source_unchanged", "source_changed"], 1]);
      assert.ok(person.mock.calls[1].arguments[0].message.includes(JSON.stringify(request.arguments)));
    });

    test("the client's accept is no approval, and a plain retry finds the one given later", async (t) => {
      const { approval, approveAll, user, reasons } = await localGate();
      const person = mock.fn(() => ({ action: "accept" }));
      const approvalUrl = ({ grant_id }) => `https://app.example/approve/${grant_id}`;
      const { pay, runs } = await connected(t, open, { ...approval, approvalUrl }, person);
      await pay();
      await approveAll();
      user.role = undefined;
      await pay();
      user.role = "admin";
      await pay();
      assert.deepEqual(
        [reasons(), runs(), person.mock.callCount()],
        [["pending", "malformed", "source_unchanged"], 1, 1],
      );
      assert.match(person.mock.calls[0].arguments[0].url, /approve\/g-/);
    });

    test("a declined call does not run, even if it was approved", async (t) => {
      const { approval, approveAll } = await localGate();
      const { pay, runs } = await connected(t, open, approval, () =>
        approveAll().then(() => ({ action: "decline" })),
      );
      assert.deepEqual([refusalOf(await pay()), runs()], [{ advice: "stop" }, 0]);
    });

    test("a tool without a schema is guarded too", async (t) => {
      const { standing, user } = await localGate();
      const client = await open((server) =>
        server.registerTool(
          "ping",
          {},
          guardTool("ping", () => PAID, standing),
        ),
      );
      t.after(() => client.close());
      assert.ok(!(await client.callTool({ name: "ping" })).isError);
      user.role = "viewer";
      assert.ok((await client.callTool({ name: "ping" })).isError);
    });
  });
}

describe("a handler that asks for input itself", () => {
  const codec = createRequestStateCodec({ key: "k".repeat(32) });
  const open = (register) => modernClient(register, { requestState: { verify: codec.verify } });
  const handler = async (_, { mcpReq }) => {
    if (mcpReq.inputResponses?.CONFIRM && mcpReq.requestState() === "asked") return PAID;
    return inputRequired({ inputRequests: { CONFIRM }, requestState: await codec.mint("asked") });
  };

  test("keeps its own state, and needs one approval for all its rounds", async (t) => {
    const { approval, approveAll, reasons } = await localGate();
    const { pay } = await connected(t, open, approval, () => approveAll().then(() => ACCEPT), handler);
    assert.deepEqual((await pay()).structuredContent, { paid: true });
    assert.deepEqual(reasons(), ["source_unchanged", "source_unchanged"]);
  });

  test("cannot be finished twice by a replay of its requestState", async (t) => {
    const { standing, reasons } = await localGate({ uses: 1 });
    const { client, request } = await connected(t, open, standing, undefined, handler);
    const { inputRequests, requestState } = await client.callTool(request, { allowInputRequired: true });
    const retry = { ...request, requestState, inputResponses: { [Object.keys(inputRequests)[0]]: ACCEPT } };
    await client.callTool(retry);
    await client.callTool(retry);
    assert.deepEqual(reasons(), ["source_unchanged", "source_unchanged", "used_up"]);
  });

  for (const [what, name, mode] of [
    ["another tool", "refund", "approval"],
    ["a tool of the same name that needs approval", "pay", "standing"],
  ]) {
    test(`does not pass its permit to ${what}, though scope and input are the same`, async (t) => {
      const gate = await localGate();
      const scope = "tool:payments";
      const { client, request } = await connected(t, open, { ...gate[mode], scope }, undefined, handler);
      const round = async (more) => {
        const { inputRequests } = await client.callTool(
          { ...request, ...more },
          { allowInputRequired: true },
        );
        return { [Object.keys(inputRequests)[0]]: ACCEPT };
      };
      let inputResponses = await round();
      await gate.approveAll();
      if (mode === "approval") inputResponses = await round({ inputResponses });

      const other = mock.fn(() => PAID);
      const second = await open((server) =>
        server.registerTool(name, SCHEMAS, guardTool(name, other, { ...gate.approval, scope })),
      );
      t.after(() => second.close());
      const result = await second.callTool(
        { ...request, name, inputResponses },
        { allowInputRequired: true },
      );
      assert.equal(other.mock.callCount(), 0);
      assert.match(Object.keys(result.inputRequests)[0], /^regrant\.approval\./);
    });
  }
});

test("an overlong call id from a client is not kept: the call is a new one", async (t) => {
  const { approval } = await localGate();
  const { client, request } = await connected(t, modernClient, approval);
  const inputResponses = { [`regrant.approval.${"x".repeat(100_000)}`]: ACCEPT };
  await client.callTool({ ...request, inputResponses }, { allowInputRequired: true });
  const { inputRequests } = await client.callTool(request, { allowInputRequired: true });
  assert.equal(Object.keys(inputRequests)[0].length, "regrant.approval.".length + 22);
});

test("the question spells out characters that would hide or reorder the input", async (t) => {
  const { approval } = await localGate();
  const client = await modernClient((server) =>
    server.registerTool(
      "mail",
      { inputSchema: z.object({ to: z.string() }) },
      guardTool("mail", () => PAID, approval),
    ),
  );
  t.after(() => client.close());
  const request = { name: "mail", arguments: { to: "zoë \u202e\u009b\u200b\u{e0041}" } };
  const { inputRequests } = await client.callTool(request, { allowInputRequired: true });
  const { message } = Object.values(inputRequests)[0].params;
  assert.ok(message.includes(String.raw`{"to":"zoë \u202e\u009b\u200b\udb40\udc41"}`), message);
});
