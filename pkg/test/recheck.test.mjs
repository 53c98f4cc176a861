// A guarded function that is checked again while it runs. frameworks-recheck.test.mjs has the adapters.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mock, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { guard, RegrantError } from "regrant";
import { onBothGates } from "./support/both-gates.mjs";
import { localGate } from "./support/local.mjs";
import { run } from "./support/paths.mjs";
import { deferred, RECHECK, STOPPED, severalIntervals, until } from "./support/waiting.mjs";
import { ADMIN, PROMOTED, status, VIEWER } from "./support/world.mjs";

await onBothGates(({ gate, granted }) => {
  /** A call that has begun, ignores its signal, and ends when `work` is settled. */
  async function begun(fields, options) {
    const grant = await granted(fields);
    const [work, started, records] = [deferred(), deferred(), []];
    const read = (input, { signal }) => {
      input.path = "changed by the tool";
      started.resolve(signal);
      return work.promise;
    };
    const result = guard(read, {
      ...{ gate, token: grant.token, recipient: grant.user.name, scope: "read:logs", recheck: RECHECK },
      onDecision: (record) => records.push(record),
      ...options,
    })({ path: "a" }, { signal: new AbortController().signal });
    const outcome = result.catch((error) => error);
    const sees = (decision) => {
      const from = records.length;
      return until(() => records.slice(from).some((record) => record.decision === decision));
    };
    return { ...grant, work, records, outcome, sees, signal: await started.promise };
  }

  test("rechecks spend no use, and end with the call", async () => {
    const { id, work, records, outcome, signal } = await begun({ uses: 2, bind: { "/path": "a" } });
    await until(() => records.length >= 4);
    work.resolve("read");
    assert.equal(await outcome, "read");
    const count = records.length;
    await severalIntervals();
    assert.ok(records.length <= count + 1, "only one that was under way may end later");
    assert.deepEqual([(await gate.get(id)).used, signal.aborted], [1, false]);
  });

  test("a demotion stops the call at once, and the tool's later failure is handled", async () => {
    const { user, work, outcome, signal } = await begun({ renew_for: "1d" });
    user.answer = VIEWER;
    const error = await outcome;
    assert.match(error.message, STOPPED);
    assert.deepEqual(
      [error.stopped, error.advice, error.record.decision],
      [true, "ask_again", "REFUSED_STALE"],
    );
    assert.equal(signal.reason, error);
    work.reject(new Error("too late"));
    await setTimeout(10);
  });

  test("a revocation stops it", async () => {
    const { id, outcome } = await begun();
    await gate.revoke(id);
    assert.match((await outcome).message, /while it ran: .*BLOCK revoked/);
  });

  test("a harmless change is renewed", async () => {
    const { user, work, outcome, sees } = await begun({ renew_for: "1d" });
    user.answer = PROMOTED;
    await sees("REFUSED_STALE");
    await sees("ALLOW");
    work.resolve("read");
    assert.equal(await outcome, "read");
  });

  test("an outage of the source or the gate stops nothing, and the rechecks go on", async () => {
    let isDown = false;
    const check = (request) =>
      isDown ? Promise.reject(new RegrantError("host_unreachable", "down")) : gate.check(request);
    const onError = mock.fn();
    const { user, outcome, sees, signal } = await begun({ uses: 1 }, { gate: { ...gate, check }, onError });
    user.answer = status(503);
    await sees("REFUSED_UNREACHABLE");
    isDown = true;
    await until(() => onError.mock.callCount() >= 2);
    [isDown, user.answer] = [false, ADMIN];
    await sees("ALLOW");
    assert.equal(signal.aborted, false);
    user.answer = VIEWER;
    assert.match((await outcome).message, STOPPED);
  });
});

async function guarded(fn, options) {
  const local = await localGate();
  const call = guard(fn, { ...local.standing, scope: "tool:read", recheck: RECHECK, ...options?.(local) });
  return { ...local, call };
}

test("recheck is a duration from 100ms to 24h", async () => {
  const { standing } = await localGate();
  const make = (recheck) => guard(function read() {}, { ...standing, recheck });
  for (const recheck of ["100ms", "1m 30s", "24h", 100, undefined]) make(recheck);
  for (const recheck of ["99ms", "24h1s", "30", "", "soon", 0, true, null])
    assert.throws(() => make(recheck), { code: "invalid", field: "recheck" }, String(recheck));
});

test("slow rechecks do not overlap", async () => {
  const [counts, work] = [[], deferred()];
  let open = 0;
  const slow = (gate) => async (request) => {
    counts.push(++open);
    await setTimeout(250);
    return gate.check(request).finally(() => open--);
  };
  const { call } = await guarded(
    () => work.promise,
    ({ gate }) => ({ gate: { ...gate, check: slow(gate) } }),
  );
  const result = call();
  await until(() => counts.length >= 3);
  work.resolve();
  await result;
  assert.deepEqual(new Set(counts), new Set([1]));
});

test("a generator's later items are withheld, and it is closed though nobody reads it", async () => {
  let isClosed = false;
  const { call, user } = await guarded(async function* () {
    try {
      yield* [1, 2];
    } finally {
      isClosed = true;
    }
  });
  const items = call();
  assert.equal((await items.next()).value, 1);
  user.role = "viewer";
  await until(() => isClosed);
  await assert.rejects(items.next(), STOPPED);
});

test("a ReadableStream stays one, and fails while it is being read", async () => {
  const cancel = mock.fn();
  const { call, user } = await guarded(() => new ReadableStream({ start: (out) => out.enqueue(1), cancel }));
  const reader = (await call()).getReader();
  assert.equal((await reader.read()).value, 1);
  user.role = "viewer";
  await Promise.all([assert.rejects(reader.read(), STOPPED), until(() => cancel.mock.callCount() === 1)]);
});

test("rechecks end when a stream is read, closed unread, or fails", async () => {
  async function* one() {
    yield 1;
  }
  const { call, records } = await guarded((_, make) => make());
  for await (const item of await call(null, one)) assert.equal(item, 1);
  await (await call(null, one)).return();
  await assert.rejects((await call(null, one)).throw(new Error("failed")), /failed/);
  assert.equal(await new Response(await call(null, () => new Blob(["all"]).stream())).text(), "all");
  await (await call(null, () => new ReadableStream())).cancel();
  await assert.rejects(call(null, assert.fail));
  await setTimeout(50);
  const count = records.length;
  await severalIntervals();
  assert.equal(records.length, count);
});

test("the caller's own signal still reaches the tool, and ends the call", async () => {
  const [own, started] = [new AbortController(), deferred()];
  const { call } = await guarded((_, signal) => {
    started.resolve(signal);
    return once(signal, "abort");
  });
  const result = call(null, own.signal);
  const signal = await started.promise;
  own.abort(new Error("cancelled"));
  await assert.rejects(result, /cancelled/);
  assert.equal(signal.reason, own.signal.reason);
});

test("an onDecision that throws stops the call", async () => {
  let count = 0;
  const { call } = await guarded(
    () => deferred().promise,
    () => ({ onDecision: () => assert.ok(++count < 2, "no log") }),
  );
  await Promise.all([assert.rejects(call(), /no log/), until(() => count === 2)]);
});

test("the timer keeps no process alive", async () => {
  const code = `import { guard } from "regrant";
    import { localGate } from "./pkg/test/support/local.mjs";
    const hang = () => new Promise(() => console.log("running"));
    guard(hang, { ...(await localGate()).standing, recheck: "100ms" })();`;
  assert.equal(
    await run(process.execPath, ["--input-type=module", "-e", code], { timeout: 60_000 }),
    "running\n",
  );
});
