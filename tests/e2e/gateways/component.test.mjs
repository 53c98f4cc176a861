// The file that `regrant component` writes, alone in a host that is not Regrant's: PyPI's wasmtime.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { VECTORS } from "../../../pkg/test/support/vectors.mjs";
import { regrant, root, run, tempDir } from "../support/host.mjs";

const python = process.env.PYTHON ?? join(root, "target/venv/bin/python");

/** WIT spells `source_changed` as `source-changed`. */
const code = (name) => name.replaceAll("-", "_");

/** The component's answers, under the names that a vector's `expect` uses. */
function found({ evaluate: { payload: verdict }, "expiry-only": baseline }) {
  return {
    decision: code(verdict.decision).toUpperCase(),
    reason: code(verdict.reason.payload ?? verdict.reason.tag),
    changed: verdict.changed,
    ttl_remaining_hours: verdict["ttl-remaining-hours"],
    renewable: verdict.renewable,
    via: verdict.via,
    expiry_only: code(baseline).toUpperCase(),
    ...verdict["condition-delta"],
  };
}

test("the component passes the shared vectors in PyPI's wasmtime", async (t) => {
  assert.ok(existsSync(python), `${python} is missing: set PYTHON to one that has tests/requirements.txt`);
  const dir = join(tempDir(t), "out");
  assert.equal((await regrant(["component", dir])).code, 0);
  assert.match(readFileSync(join(dir, "regrant.wit"), "utf8"), /^package regrant:gate@/m);

  const args = [join(root, "tests/e2e/gateways/support/evaluate.py"), join(dir, "regrant.wasm")];
  const ran = await run(python, args, { input: JSON.stringify(VECTORS.map((vector) => vector.case)) });
  assert.equal(ran.code, 0, ran.stderr);
  const results = JSON.parse(ran.stdout);
  assert.ok(results.length > 0);

  for (const [index, { name, expect, error }] of VECTORS.entries()) {
    const { tag, payload } = results[index].evaluate;
    assert.equal(tag, error ? "err" : "ok", name);
    if (error) {
      assert.equal(payload.field, error.field, name);
      const shown = `${payload.message} (line ${payload.position?.[0]})`;
      assert.ok(shown.includes(error.includes ?? ""), `${name}: ${shown}`);
    } else {
      const answers = found(results[index]);
      assert.deepEqual({ name, ...answers }, { name, ...answers, ...expect });
    }
  }
  t.diagnostic(`${results.length} vectors`);
});
