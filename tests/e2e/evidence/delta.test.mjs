// What changed, as `regrant check` and `regrant audit show` put it to people.
import assert from "node:assert/strict";
import { test } from "node:test";
import { hostOnRegistry } from "../support/fixtures.mjs";

const numbered = (count, make) => Array.from({ length: count }, (_, n) => make(n));

test("a refusal's delta is short, and --json has all of it", async (t) => {
  const sources = { registry: {}, unordered: { unordered: ["/members"] } };
  const { registry, host } = await hostOnRegistry(t, sources);

  /** The lines that both commands print for it, and the record. */
  async function delta(before, after, source = "registry") {
    registry.entries["agent:a"] = before;
    const { token } = await host.issue({ source });
    registry.entries["agent:a"] = after;
    const args = ["check", "--recipient", "agent:a", "--scope", "read:logs"];
    const checked = await host.cli(args, { env: { REGRANT_GRANT: token } });
    const [{ record_id }] = (await host.request("GET", "/v1/audit/records?limit=1")).body.records;
    const shown = await host.cli(["audit", "show", record_id]);
    const [lines, again] = [checked, shown].map(({ stdout, stderr }) => {
      assert.match(stdout, /REFUSED_STALE.*- before {2}\+ after\n/s, stderr);
      assert.ok(stdout.length < 3000, `${stdout.length} characters`);
      return stdout.split("+ after\n")[1].trim().split(/\n */);
    });
    assert.deepEqual(lines, again);
    return { lines, record: JSON.parse((await host.cli(["audit", "show", record_id, "--json"])).stdout) };
  }

  const members = numbered(10_000, (n) => `user-${n}`);
  const reordered = members.with(4321, "mallory").reverse();

  await t.test("one change in a reordered list of 10,000", async () => {
    const { lines, record } = await delta({ members }, { members: reordered }, "unordered");
    assert.deepEqual(lines, ["/members: 1 left, 1 joined", '- "user-4321"', '+ "mallory"']);
    assert.deepEqual(record.changes, [{ path: "/members", left: ["user-4321"], joined: ["mallory"] }]);
    assert.deepEqual(record.case.source_current.members, reordered);
  });

  await t.test("the same where the order counts", async () => {
    const { lines } = await delta({ members }, { members: reordered });
    assert.deepEqual(lines, ["/members: 1 left, 1 joined", '- "user-4321"', '+ "mallory"']);
  });

  await t.test("only another order", async () => {
    const { lines } = await delta({ members }, { members: members.toReversed() });
    assert.deepEqual(lines, ["/members: the same elements, in another order"]);
  });

  await t.test("an element that is there once more", async () => {
    const { lines } = await delta({ members: [{ id: 1 }] }, { members: [{ id: 1 }, { id: 1 }] });
    assert.deepEqual(lines, ["/members: 0 left, 1 joined", '+ {"id":1}']);
  });

  await t.test("a value that changed, went or came", async () => {
    const { lines } = await delta(
      { a: { role: "admin" }, b: null, same: 1 },
      { a: { role: 7 }, c: false, same: 1 },
    );
    assert.equal(lines.join(" "), '/a/role - "admin" + 7 /b - null + (absent) /c - (absent) + false');
  });

  await t.test("at most 10 elements a side", async () => {
    const { lines, record } = await delta({ members }, { members: members.slice(25) });
    assert.deepEqual(lines, [
      "/members: 25 left, 0 joined",
      ...numbered(10, (n) => `- "user-${n}"`),
      "and 15 more; --json has them all",
    ]);
    assert.deepEqual(record.changes[0].left, members.slice(0, 25));
  });

  await t.test("at most 20 paths", async () => {
    const wide = (value) => Object.fromEntries(numbered(23, (n) => [`key-${n}`, value]));
    const { lines, record } = await delta(wide(1), wide(2));
    assert.deepEqual([lines.length, lines.at(-1)], [61, "and 3 more; --json has them all"]);
    assert.equal(record.changes.length, 23);
  });

  await t.test("at most 400 characters of a value", async () => {
    const note = "é".repeat(5000);
    const { lines, record } = await delta({ note: "short" }, { note });
    assert.equal(lines.at(-1), `+ "${note.slice(0, 399)}... (--json has it whole)`);
    assert.equal(record.changes[0].after, note);
  });
});
