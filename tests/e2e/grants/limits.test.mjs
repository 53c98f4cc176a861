// `limits`: bounds on a call's arguments.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startDirectory } from "../support/directory.mjs";
import { ALLOW, expectFailure, expectNoGrant } from "../support/expect.mjs";
import { FORWARD_AUTH, GATEWAYS } from "../support/gateways.mjs";
import { pathOf } from "../support/grants.mjs";
import { verdict } from "../support/host.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { ok, recordsOf, shown } from "../support/renewals.mjs";
import { sqliteStore } from "../support/stores.mjs";

const WRONG = "BLOCK wrong_arguments";
const json = JSON.stringify;

/** A limit, the values of the argument `a` that keep to it, and those that do not. All are JSON texts. */
const LIMITS = {
  "min and max": [
    '{"at": "/a", "min": 0, "max": 100}',
    ["0", "-0", "100", "1e2", "100.000", "99.99999999999999999999", "1e-400", "10000e-2"],
    ["-1", "101", "100.00000000000000000001", "-1e-400", "1e400", "0.1001e3", '"50"', "null", "true", "[50]"],
  ],
  "a bound that no float holds": [
    '{"at": "/a", "max": 9007199254740992}',
    ["9007199254740992", "-1e400"],
    ["9007199254740993", "9007199254740992.5"],
  ],
  "negative bounds": [
    '{"at": "/a", "min": -10, "max": -0.5}',
    ["-10", "-0.5", "-2"],
    ["-10.1", "-0.05", "0", "2"],
  ],
  one_of: [
    '{"at": "/a", "one_of": ["EUR", 1, null, {"x": [1, 2]}]}',
    ['"EUR"', '"\\u0045UR"', "1.0", "null", '{"x": [1.0, 2]}'],
    ['"eur"', '"EUR "', '["EUR"]', '"1"', "true", '{"x": [2, 1]}', '{"x": [1, 2], "y": 1}', '"*"'],
  ],
  "all that one limit has": ['{"at": "/a", "one_of": [1, 50, "x"], "max": 10}', ["1"], ["50", "2", '"x"']],
  under: [
    '{"at": "/a", "under": "/srv/files"}',
    ["/srv/files", "/srv/files/", "/srv/files/a/b.txt", "/srv/files/..a", "/srv/files/é"].map((path) =>
      json(path),
    ),
    [
      ...["/srv/files2", "/srv/file", "/srv", "/SRV/files/a", "srv/files/a", " /srv/files/a", ""],
      ...["/srv/files/..", "/srv/files/../etc", "/srv/files/a/../../etc", "/srv/files/./a", "//srv/files/a"],
      ...["/srv/files/..\\etc", "/srv/files/a\0", "/srv/files/a\n/etc", "/srv/files/\x7f", "/srv/files/\x85"],
      ...["file:///srv/files/a", ["/srv/files/a"], null, 1],
    ]
      .map((path) => json(path))
      .concat('"/srv/files/\\u002e\\u002e\\/etc"'),
  ],
  "under a folder with a closing slash": [
    '{"at": "/a", "under": "/srv/"}',
    ['"/srv"', '"/srv/a"'],
    ['"/srva"'],
  ],
  "under the root": ['{"at": "/a", "under": "/"}', ['"/"', '"/a"'], ['"//host/a"', '"/.."', '"a"', '""']],
  "every element": [
    '{"at": "/a/*/price", "max": 10}',
    ["[]", '[{"price": 1}, {"price": 10, "note": 99}]'],
    [
      ...['[{"price": 1}, {"price": 11}]', '[{"price": 1}, {"cost": 11}]', '[{"price": 1}, 11]'],
      ...['[{"price": 1}, null]', '[[{"price": 1}]]', '{"price": 1}', '{"x": {"price": 1}}', "11", "null"],
    ],
  ],
  "every element of every element": [
    '{"at": "/a/*/*", "max": 10}',
    ["[[1], [], [2, 3]]"],
    ["[[1], [2, 11]]", "[[1], 2]", '[[1], "x"]'],
  ],
  "one element": ['{"at": "/a/1", "max": 10}', ["[99, 1]"], ["[1, 99]", "[1]"]],
};

test("limits", async (t) => {
  const directory = await startDirectory(t);
  const host = await sqliteStore(t).host(t, FORWARD_AUTH + directory.sources());
  const grant = (fields) => directory.grant(host, fields);
  /** Posts some fields and one more, whose JSON goes as it is written. */
  const post = (path, fields, name, text) =>
    host.request("POST", path, `${json(fields).slice(0, -1)}, "${name}": ${text}}`);

  for (const [title, [limit, within, outside]] of Object.entries(LIMITS)) {
    await t.test(title, async () => {
      const call = { recipient: "agent:a", scope: "refund" };
      const fields = { ...call, ...directory.add().fields, ttl: "1h" };
      const { token } = (await post("/v1/grants", fields, "limits", `[${limit}]`)).body;
      const check = (text) => post("/v1/check", { ...call, token }, "arguments", text);
      for (const value of within) assert.equal(verdict((await check(`{"a": ${value}}`)).body), ALLOW, value);
      const reads = directory.requests.length;
      for (const text of [
        ...outside.map((value) => `{"a": ${value}}`),
        "{}",
        "[]",
        "null",
        `{"A": ${within[0]}}`,
      ]) {
        assert.equal(verdict((await check(text)).body), WRONG, text);
      }
      assert.equal(directory.requests.length, reads);
      const twice = await check(`{"a": ${within[0]}, "\\u0061": ${outside[0]}}`);
      assert.deepEqual([twice.status, twice.body.code], [400, "invalid"]);
    });
  }

  await t.test("all apply, and `bind` too, and a refusal spends nothing", async () => {
    const limits = [
      { at: "/amount", min: 1 },
      { at: "/amount", max: 100 },
      { at: "/currency", one_of: ["EUR"] },
    ];
    const issued = await grant({ limits, bind: { "/order": 7 }, uses: 1 });
    assert.deepEqual((await shown(host, issued)).limits, limits);
    const good = { amount: 5, currency: "EUR", order: 7 };
    for (const bad of [{ amount: 0 }, { amount: 101 }, { currency: "USD" }, { order: 8 }]) {
      assert.equal(verdict(await issued.check({ arguments: { ...good, ...bad } })), WRONG);
    }
    assert.equal(verdict(await issued.check()), WRONG);
    assert.equal(verdict(await issued.check({ arguments: good })), ALLOW);
  });

  await t.test("one with a scope applies only to the calls in it", async () => {
    const limits = [
      { scope: "tool:write tool:move", at: "/path", under: "/tmp" },
      { scope: "tool:pay:*", at: "/amount", max: 5 },
    ];
    const issued = await grant({ scope: "tool:*", limits });
    for (const [scope, wanted] of Object.entries({
      "tool:write": WRONG,
      "tool:move": WRONG,
      "tool:pay:card": WRONG,
      "tool:read": ALLOW,
    })) {
      assert.equal(verdict(await issued.check({ scope, arguments: { path: "/etc", amount: 6 } })), wanted);
      assert.equal(verdict(await issued.check({ scope, arguments: { path: "/tmp", amount: 5 } })), ALLOW);
    }
  });

  await t.test("the evidence has the limited values, and no others", async () => {
    const issued = await grant({ limits: [{ at: "/items/*/price", max: 10 }] });
    for (const price of [10, 11]) {
      await issued.check({ arguments: { items: [{ price, note: "private" }], card: "private" } });
      const { call } = (await recordsOf(host, issued)).at(-1).case;
      assert.deepEqual(call.arguments, { items: [{ price }] });
    }
    assert.doesNotMatch((await exportLog(host)).text, /private/);
  });

  await t.test("they hold after an approval, and a repeated request cannot change them", async () => {
    const fields = { ...directory.add().fields, pending: true, idempotency_key: "call-1" };
    const limits = [{ at: "/amount", max: 5 }];
    const issued = await host.issue({ ...fields, limits });
    for (const other of [undefined, [{ at: "/amount", max: 6 }]]) {
      await expectNoGrant(host, { ...fields, limits: other }, 409, /./);
    }
    await ok(host.request("POST", `${pathOf(issued)}/approve`));
    assert.deepEqual((await recordsOf(host, issued)).at(-1).limits, limits);
    assert.equal(verdict(await issued.check({ arguments: { amount: 6 } })), WRONG);
    const { record_id: continues, decision } = await issued.check({ arguments: { amount: 5 } });
    assert.equal(decision, "ALLOW");
    assert.equal(verdict(await issued.check({ arguments: { amount: 6 }, continues })), WRONG);
  });

  await t.test("gateways keep to them", async () => {
    const { call } = await grant({ limits: [{ at: "/params/name", one_of: ["today"] }] });
    for (const ask of Object.values(GATEWAYS)) {
      assert.equal((await ask(host, call)).goesAhead, true);
      const { goesAhead, record } = await ask(host, { ...call, name: "secret" });
      assert.deepEqual([goesAhead, verdict(record)], [false, WRONG]);
    }
  });

  await t.test("one that is unclear, or that nothing could keep to, gets no grant", async () => {
    const { fields } = directory.add();
    for (const [limit, message] of [
      [{ at: "/a" }, /needs min, max, one_of or under/],
      [{ max: 1 }, /limits\.0\.at/],
      [{ at: "a", max: 1 }, /limits\.0\.at/],
      [{ at: "/a", min: 0, maximum: 1 }, /maximum: unknown field/],
      [{ at: "/a", min: 0, max: null }, /max: is null/],
      [{ at: "/a", max: 1, scope: null }, /scope: is null/],
      [{ at: "/a", max: 1, scope: "" }, /limits\.0\.scope/],
      [{ at: "/a", max: 1, scope: "raed:logs" }, /limits\.0\.scope/],
      [{ at: "/a", max: "1" }, /expected a number/],
      [{ at: "/a", min: 2, max: 1 }, /above max/],
      [{ at: "/a", one_of: [] }, /from 1 to 1024/],
      [{ at: "/a", under: "/srv", max: 1 }, /nothing could pass/],
      ...["", "srv", "/srv/..", "//srv", "/a\\b"].map((under) => [{ at: "/a", under }, /absolute path/]),
    ]) {
      await expectNoGrant(host, { ...fields, limits: [limit] }, 400, message);
    }
    await expectNoGrant(host, { ...fields, limits: { at: "/a", max: 1 } }, 400, /expected an array/);
    await expectNoGrant(host, { ...fields, limits: Array(257).fill({ at: "/a", max: 1 }) }, 400, /256/);
  });

  await t.test("`regrant issue --limit` can be repeated, and `regrant grants` shows each", async () => {
    const call = ["--recipient", "agent:a", "--scope", "refund"];
    const terms = ["--source", "staff", "--subject", directory.add().fields.subject, "--ttl", "1h", "--json"];
    const issue = (...limits) =>
      host.cli(["issue", ...call, ...terms, ...limits.flatMap((limit) => ["--limit", limit])]);
    const { stdout } = await issue('{"at":"/a","max":9007199254740993}', '{"at":"/b","under":"/srv"}');
    const { token, grant } = JSON.parse(stdout);
    assert.match((await host.cli(["grants", grant.grant_id])).stdout, /9007199254740993.*\/srv/s);
    for (const [text, code] of [
      ['{"a":9007199254740993,"b":"/srv/x"}', 0],
      ['{"a":9007199254740994,"b":"/srv/x"}', 10],
      ['{"a":1,"b":"/etc"}', 10],
    ]) {
      const exit = await host.cli(["check", ...call, "--arguments", text], { env: { REGRANT_GRANT: token } });
      assert.equal(exit.code, code, exit.stderr);
    }
    for (const bad of ["max=1", "null", '{"at":"/a"}']) expectFailure(await issue(bad), 2, /limit/);
  });

  await t.test("the log of all this verifies", async () => assertVerifies((await exportLog(host)).text));
});
