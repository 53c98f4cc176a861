// `regrant report` counts what was refused, or would have been.
import assert from "node:assert/strict";
import { AUDITOR, AUDITOR_TABLE } from "../support/auditor.mjs";
import { DAY, fakeClock } from "../support/clock.mjs";
import { DEMOTED, GARBLED, IN_SUPPORT, PROMOTED, startDirectory } from "../support/directory.mjs";
import { expectFailure, expectProblem } from "../support/expect.mjs";
import { pathOf } from "../support/grants.mjs";
import { CHECKER } from "../support/host.mjs";
import { together } from "../support/load.mjs";
import { reload, withSources } from "../support/reloads.mjs";
import { asHolder, ok, RENEWABLE } from "../support/renewals.mjs";
import { eachStore } from "../support/stores.mjs";

const COUNTS = { refused: 0, would_be_refused: 0, renewable: 0 };
const QUIET = { observed: false, ...COUNTS, reasons: {}, recipients: {}, paths: {}, suggested: {} };

eachStore("the report", async (t, store) => {
  const [directory, clock] = [await startDirectory(t), fakeClock(t, -10 * DAY)];
  const sources = { staff: { ...IN_SUPPORT, mode: "observe" }, plain: {}, quiet: {} };
  const host = await clock.host(t, store, AUDITOR_TABLE + directory.sources(sources));
  const report = async (...more) => JSON.parse((await host.cli(["report", "--json", ...more])).stdout);

  /** Gives a new person a grant, changes their record, and has them call some times. */
  async function calls(count, fields, entry, first) {
    const issued = await directory.grant(host, fields, first);
    issued.set(entry);
    for (let call = 0; call < count; call++) await issued.check();
    return issued;
  }

  await t.test("of an empty log names each source", async () => {
    const wanted = { staff: { ...QUIET, observed: true }, plain: QUIET, quiet: QUIET };
    assert.deepEqual(await report(), { sources: wanted, truncated: false });
  });

  await t.test("counts calls by source, reason, recipient and path", async () => {
    const roles = (...names) => ({ roles: names.map((name) => ({ name })) });
    await calls(2, { source: "plain", recipient: "agent:old" }, roles("c", "d"), roles("a", "b"));
    clock.set(0);
    await calls(3, { recipient: "agent:ada", ...RENEWABLE }, PROMOTED);
    await calls(1, { recipient: "agent:bob" }, GARBLED);
    const cy = await calls(2, { recipient: "agent:cy" }, { title: "guest", groups: [] });
    await cy.check({ scope: "write:logs" });
    // None of these is a refused call on a source.
    await (await directory.grant(host)).check();
    await cy.check({ token: "rg_unknown" });
    await asHolder(host, cy);
    await host.request("POST", `${pathOf(await calls(0, { pending: true }, DEMOTED))}/approve`);

    const { staff, plain, quiet } = (await report()).sources;
    assert.deepEqual(staff, {
      observed: true,
      refused: 1,
      would_be_refused: 6,
      renewable: 3,
      reasons: { source_changed: 5, malformed: 1, wrong_scope: 1 },
      recipients: { "agent:ada": 3, "agent:bob": 1, "agent:cy": 3 },
      paths: { "/title": 5, "/groups": 2 },
      suggested: {},
    });
    assert.deepEqual([plain.refused, plain.paths, quiet], [2, { "/roles/*/name": 2 }, QUIET]);
  });

  await t.test("in words has the highest counts first", async () => {
    const { code, stdout } = await host.cli(["report"]);
    assert.equal(code, 0);
    assert.match(stdout, /^source plain \(enforced\): 2 refused, 0 would have been$/m);
    assert.match(stdout, /^source staff \(observed\): 1 refused, 6 would have been$/m);
    assert.match(stdout, /by changed path\n +5 {2}\/title\n +2 {2}\/groups\n/);
  });

  await t.test("--since leaves out what is older", async () => {
    const refused = async (since) =>
      Object.values((await report("--since", since)).sources).map((source) => source.refused);
    const day = (days) => new Date(Date.now() + days * DAY * 1000).toISOString().slice(0, 10);
    assert.deepEqual(await refused("11d"), [2, 0, 1]);
    assert.deepEqual(await refused("7d"), [0, 0, 1]);
    assert.deepEqual(await refused(day(-2)), [0, 0, 1]);
    assert.deepEqual(await refused(day(2)), [0, 0, 0]);
    expectFailure(await host.cli(["report", "--since", "lately"]), 2, /since/);
    expectProblem(await host.request("GET", "/v1/report?since=lately"), 400, "invalid", /since/);
  });

  await t.test("is for issuers and auditors", async () => {
    const ask = (key) => host.request("GET", "/v1/report?since=7d", undefined, key);
    assert.deepEqual(await ok(ask(AUDITOR)), await report("--since", "7d"));
    expectProblem(await ask(CHECKER), 403, "forbidden");
    expectProblem(await ask(null), 401, "unauthorized");
  });

  await t.test("counts past one page of the log, and shortens its lists for people", async () => {
    await together(25, (index) => calls(45, { source: "quiet", recipient: `agent:${index}` }, PROMOTED));
    const { refused, recipients } = (await report()).sources.quiet;
    assert.deepEqual([refused, Object.values(recipients)], [1125, Array(25).fill(45)]);
    assert.match((await host.cli(["report"])).stdout, /and 5 more; --json has them all/);
  });

  await t.test("sends a terminal no control character of a source's", async () => {
    await calls(1, { source: "plain" }, { id: 1, "\x1b[2Jetag": 2 }, { id: 1, "\x1b[2Jetag": 1 });
    const { stdout } = await host.cli(["report"]);
    assert.match(stdout, /ignore = .*etag/);
    assert.ok(!stdout.includes("\x1b"));
  });

  await t.test("keeps what happened under an earlier mode, or on a source that is gone", async () => {
    await reload(host, withSources(directory.sources({ staff: IN_SUPPORT })));
    const { staff, plain } = (await report()).sources;
    assert.deepEqual([staff.observed, staff.would_be_refused, plain.refused], [false, 6, 3]);
  });
});
