// A request's JSON-RPC id is the `reference` of its record.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { CHANGED } from "../support/expect.mjs";
import { fate, onEachTransport, request } from "./support/wire.mjs";

/** `id` is JSON text. */
const call = (id) => `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"t"}}`;

/** Each id as it is sent, and its reference. One of more than 256 bytes has none. */
const IDS = [
  ["7", "7"],
  ["0", "0"],
  ["-9007199254740991", "-9007199254740991"],
  ['"call-1"', "call-1"],
  ['"\\u00e9 \\"q\\""', 'é "q"'],
  [`"${"é".repeat(128)}"`, "é".repeat(128)],
  [`"${"é".repeat(128)}x"`, undefined],
];

test("a call's reference", (t) =>
  onEachTransport(t, async (t, { host, open }) => {
    await t.test("is its id's text or digits, and the server gets the call as it was", async (t) => {
      const { grant, ask, server } = await open(t, { scope: "tool:t" });
      for (const [id] of IDS) assert.equal(fate(await ask(call(id))), "forwarded", id);
      assert.deepEqual(
        server.received,
        IDS.map(([id]) => call(id)),
      );
      assert.deepEqual(
        (await grant.decisions()).map(({ reference }) => reference),
        IDS.map(([, reference]) => reference),
      );
    });

    await t.test("never stops a call, whatever a string id holds", async (t) => {
      const { ask } = await open(t, { scope: "tool:t" });
      for (const id of ['""', '"a\\nb"', '"\\u0000"'])
        assert.equal(fate(await ask(call(id))), "forwarded", id);
    });

    await t.test("finds the record of a refusal", async (t) => {
      const { grant, ask } = await open(t, { scope: "tool:t" });
      const id = randomUUID();
      grant.demote();
      await ask(request("tools/call", { name: "t" }));
      const answer = await ask(request("tools/call", { name: "t" }, id));
      assert.equal(fate(answer), CHANGED);
      const { records } = (await host.request("GET", `/v1/audit/records?reference=${id}`)).body;
      assert.deepEqual(
        records.map(({ record_id }) => record_id),
        [answer.result._meta["regrant/record"].record_id],
      );
    });
  }));
