import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { ExactNumber, parse, stringify } from "regrant";
import { seeded } from "../../tests/e2e/support/load.mjs";

function randomValue(next, depth = 0) {
  const text = () =>
    String.fromCharCode(...Array.from({ length: next(5) }, () => next(next(2) ? 128 : 65536)));
  const several = (make) => Array.from({ length: next(4) }, make);
  const makers = [
    text,
    () => [null, true, false][next(3)],
    () => (next(2_000_000) - 999_999) / 10 ** next(12),
    () => several(() => randomValue(next, depth + 1)),
    () => Object.fromEntries(several(() => [text(), randomValue(next, depth + 1)])),
  ];
  return makers[next(depth < 4 ? 5 : 3)]();
}

test("on ordinary values, both agree with the built-in JSON", () => {
  const next = seeded(1).below;
  for (let round = 0; round < 3000; round++) {
    const [value, indent] = [randomValue(next), [0, 2, "\t"][next(3)]];
    const text = JSON.stringify(value, null, indent);
    assert.equal(stringify(value, indent), text);
    assert.deepEqual(parse(text), value);
  }
});

test("parse accepts a damaged text only if JSON.parse does", () => {
  const next = seeded(2).below;
  const accepts = (read, text) => {
    try {
      read(text);
      return true;
    } catch (error) {
      return /duplicate key/.test(error.message) && accepts(JSON.parse, text);
    }
  };
  for (let round = 0; round < 5000; round++) {
    const whole = JSON.stringify([randomValue(next), randomValue(next)]);
    const at = next(whole.length);
    const text = whole.slice(0, at) + '"\\,:[]{}0-.e \n'.charAt(next(15)) + whole.slice(at + next(2));
    assert.equal(accepts(parse, text), accepts(JSON.parse, text), text);
  }
});

test("a number is a double only if that loses nothing", () => {
  const plain = {
    "7.0": 7,
    "1e2": 100,
    0.1: 0.1,
    "0e999": 0,
    9007199254740991: 2 ** 53 - 1,
    "5e-324": 5e-324,
  };
  for (const [text, value] of Object.entries(plain)) assert.equal(parse(text), value);
  for (const text of ["9007199254740992", "-9007199254740993"]) assert.equal(parse(text), BigInt(text));
  for (const text of ["0.10000000000000001", "1e400", "1e-400", "4e-324", "1e30", "9".repeat(5000)]) {
    assert.deepEqual(parse(text), new ExactNumber(text));
    assert.equal(stringify(parse(`[${text}]`)), `[${text}]`);
  }
  assert.throws(() => new ExactNumber('1,"admin":true'), { code: "invalid" });
});

test("parse names the place of a fault", () => {
  assert.throws(() => parse('{\r\n  "a": 1,\r\n  "\\u0061": 2\r\n}'), {
    message: /duplicate key/,
    line: 3,
    column: 3,
  });
  assert.throws(() => parse('["😀", nul]'), { code: "invalid", line: 1, column: 7 });
  assert.throws(() => parse("[".repeat(100_000)), /limit of 100 levels/);
  assert.throws(() => parse(undefined), /expected JSON text/);
});

test("parse takes a BOM, and keeps __proto__ as data", () => {
  const text = '{"__proto__":{"admin":true}}';
  assert.equal(parse(`\ufeff${text}`).admin, undefined);
  assert.equal(stringify(parse(text)), text);
});

test("stringify refuses what JSON would drop or flatten, by its path", () => {
  const cycle = [];
  cycle.push(cycle);
  const refused = [
    [new Map(), /instance of Map/],
    [new Set(), /instance of Set/],
    [new Uint8Array(1), /Uint8Array/],
    [Promise.resolve(), /Promise/],
    [new (class User {})(), /instance of User/],
    [Object.create({ role: "admin" }), /would flatten/],
    [new Date(Number.NaN), /invalid Date/],
    [Number.POSITIVE_INFINITY, /Infinity/],
    [2 ** 53, /beyond 2\^53/],
    [() => {}, /function/],
    [Symbol("role"), /symbol/],
    [undefined, /undefined/],
    [{ [Symbol("role")]: 1 }, /symbol or non-enumerable/],
    [Object.defineProperty({}, "role", { value: 1 }), /non-enumerable/],
    [Object.assign([], { role: 1 }), /named property/],
    [new Array(1), /undefined/, "[0]"],
    [{ toJSON: () => 1 }, /function/, ".toJSON"],
    [cycle, /cycle/, "[0]"],
  ];
  for (const [value, message, below = ""] of refused) {
    assert.throws(() => stringify({ a: [{ "b c": value }] }), {
      code: "invalid",
      field: `a[0]["b c"]${below}`,
      message,
    });
  }
});

test("stringify takes shared parts, bare objects and values of another realm", () => {
  const shared = Object.assign(Object.create(null), { a: 1 });
  assert.equal(stringify([shared, shared]), '[{"a":1},{"a":1}]');
  assert.equal(stringify(runInNewContext("({ at: [new Date(0)] })")), '{"at":["1970-01-01T00:00:00.000Z"]}');
});

test("stringify stops at its limits of depth and size", () => {
  const nest = (levels, wrap, core) => Array.from({ length: levels }).reduce(wrap, core);
  assert.throws(() => stringify(nest(100_000, (inner) => [inner], 1)), /limit of 100 levels/);
  assert.throws(() => stringify(nest(60, (inner) => [inner, inner], "x".repeat(1 << 16))), /limit of 64 MiB/);
});
