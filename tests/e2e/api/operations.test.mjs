import assert from "node:assert/strict";
import { CHECKER, verdict } from "../support/host.mjs";
import { holdReads, signal, tally, together } from "../support/load.mjs";
import { exportLog } from "../support/logs.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore } from "../support/stores.mjs";

const MAX_WAITING = 4;

eachStore("operations", async (t, store) => {
  const [registry, other] = await together(2, () => startRegistry(t));
  const sources = registry.source('timeout = "60s"') + other.source("", "other");
  const host = await store.host(t, sources, { top: `max_waiting = ${MAX_WAITING}` });
  const issued = await host.issue({ source: "registry" });
  const open = (path) => host.request("GET", path, undefined, null);
  const samples = async (name) =>
    (await open("/metrics")).text
      .split("\n")
      .filter((line) => line.startsWith(name))
      .map((line) => line.slice(name.length))
      .sort();

  const admin = registry.entries["agent:a"];
  await together(2, () => issued.check());
  await issued.check({ token: "rg_unknown" });
  registry.entries["agent:a"] = { ...admin, role: "demoted-value" };
  const stale = await issued.check({}, CHECKER);
  registry.entries = {};
  await issued.check();

  await t.test("a source that is down does not make the host unready", async () => {
    assert.deepEqual((await open("/healthz")).body, { status: "ready" });
  });
  registry.entries["agent:a"] = admin;

  await t.test("metrics count by decision, reason and source", async () => {
    assert.deepEqual(await samples("regrant_decisions_total"), [
      '{decision="ALLOW",reason="source_unchanged",source="registry"} 2',
      '{decision="BLOCK",reason="no_grant",source=""} 1',
      '{decision="REFUSED_STALE",reason="source_changed",source="registry"} 1',
      '{decision="REFUSED_UNREACHABLE",reason="source_error",source="registry"} 1',
    ]);
    assert.deepEqual(await samples("regrant_check_duration_seconds_count"), [" 5"]);
    const { headers, text } = await open("/metrics");
    assert.match(headers.get("content-type"), /^application\/openmetrics-text/);
    assert.ok(text.endsWith("# EOF\n"));
  });

  await t.test("beyond max_waiting, checks on that source are shed at once", async () => {
    const onOther = await host.issue({ source: "other" });
    const before = (await exportLog(host)).records.length;
    const [reads, shed, answers] = [holdReads(registry), signal(), []];
    const checking = together(20, async () => {
      const { status, headers, body } = await host.request("POST", "/v1/check", issued.call);
      if (body.code) assert.deepEqual([status, headers.get("retry-after")], [503, "1"]);
      if (answers.push(body) === 20 - MAX_WAITING) shed.fire();
    });
    await Promise.race([shed.fired, checking]);
    assert.deepEqual(tally(answers), { overloaded: 20 - MAX_WAITING });
    assert.equal(verdict(await onOther.check()), "ALLOW source_unchanged");
    reads.release();
    await checking;
    assert.equal(tally(answers)["ALLOW source_unchanged"], MAX_WAITING);
    assert.equal((await exportLog(host)).records.length, before + MAX_WAITING + 1);
    assert.deepEqual(await samples("regrant_check_errors_total"), [
      `{code="overloaded"} ${20 - MAX_WAITING}`,
    ]);
    assert.equal(verdict(await issued.check()), "ALLOW source_unchanged");
  });

  await t.test("SIGTERM closes the port, and lets a check that is under way finish", async () => {
    const reads = holdReads(registry);
    const checking = issued.check();
    await reads.arrived;
    const stopping = host.stop("SIGTERM");
    await assert.rejects(async () => {
      for (;;) await open("/healthz");
    }, TypeError);
    reads.release();
    assert.equal(verdict(await checking), "ALLOW source_unchanged");
    assert.equal((await stopping).code, 0);
  });

  await t.test("logs are JSON lines that name each refusal, and hold no value", () => {
    const lines = host.output.stderr.trimEnd().split("\n");
    const events = lines.map((line) => JSON.parse(line));
    const decisions = events.filter((event) => event.decision);
    assert.deepEqual(decisions.map(verdict), [
      "BLOCK no_grant",
      "REFUSED_STALE source_changed",
      "REFUSED_UNREACHABLE source_error",
    ]);
    const { timestamp, ...event } = decisions[1];
    assert.ok(Date.parse(timestamp));
    assert.deepEqual(event, {
      level: "INFO",
      message: "refused",
      decision: "REFUSED_STALE",
      reason: "source_changed",
      key: "app",
      source: "registry",
      grant_id: stale.grant_id,
      record_id: stale.record_id,
      recipient: "agent:a",
      scope: "read:logs",
      changed: "/role",
      enforced: true,
    });
    assert.match(decisions[2].detail, /404/);
    assert.doesNotMatch(host.output.stderr, /demoted-value|rg_/);
  });
});
