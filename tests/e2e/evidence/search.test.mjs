// Finding records: GET /v1/audit/records and `regrant audit list`.
import assert from "node:assert/strict";
import { DAY, fakeClock, HOUR } from "../support/clock.mjs";
import { expectFailure, expectProblem } from "../support/expect.mjs";
import { wanted } from "../support/fixtures.mjs";
import { issue, pathOf, revoke } from "../support/grants.mjs";
import { CHECKER } from "../support/host.mjs";
import { exportLog } from "../support/logs.mjs";
import { recordsOn } from "../support/records.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore } from "../support/stores.mjs";
import { assertFinds, found, idsOf, page } from "./search.mjs";
import { fill, read } from "./version-1.mjs";

const AUDITOR = "auditor-secret-for-tests";
const ODD = "a&b=c d%2F'\"é_%";
const ids = (...numbers) => numbers.map((seq) => `r-${seq}`);

eachStore("searching", async (t, store) => {
  const registry = await startRegistry(t, { "agent:a": { role: "admin" }, "agent:b": { role: "admin" } });
  const body = `${registry.source()}${registry.source("", "other")}
${registry.source("", "teams").replace("{subject}", "{team}:{member}")}
[[keys]]
name = "audit"
role = "auditor"
secret = "${AUDITOR}"
`;
  const clock = fakeClock(t, -3 * DAY);
  const host = await clock.host(t, store, body);

  const a = await issue(host, { ttl: "30d", reference: "job-1" }); // 1
  await a.check({ reference: "job-1" }); // 2
  const asked = { recipient: "agent:b", source: "other", ttl: "30d", pending: true, idempotency_key: "b" };
  const b = await issue(host, asked); // 3
  await issue(host, asked); // 4, a token
  clock.set(-5 * HOUR);
  await host.request("POST", `${pathOf(b)}/approve`); // 5
  await b.check({ recipient: "agent:c", reference: ODD }); // 6, a BLOCK
  await issue(host, { recipient: "agent:c", source: "teams", subject: { team: "agent", member: "a" } }); // 7
  clock.set(0);
  registry.entries["agent:a"] = { role: "viewer" };
  const refusal = await a.check({ reference: "job-10" }); // 8
  registry.handler = (_, response) => response.writeHead(503).end();
  await b.check(); // 9
  await host.request("POST", "/v1/grants", wanted({ reference: "job-1" })); // 10, refused
  registry.handler = undefined;
  await revoke(host, b); // 11
  await a.check({ token: "rg_unknown", recipient: "agent:d" }); // 12
  const { records, byId } = await exportLog(host);

  async function list(...args) {
    const { code, stdout, stderr } = await host.cli(["audit", "list", "--json", ...args]);
    assert.equal(code, 0, stderr);
    return JSON.parse(stdout);
  }
  async function expectBoth(filter, numbers) {
    const options = Object.entries(filter).flatMap(([name, value]) => [`--${name.replace("_", "-")}`, value]);
    const answers = [await found(host, filter), idsOf((await list(...options)).records)];
    assert.deepEqual(answers, [ids(...numbers), ids(...numbers)], JSON.stringify(filter));
  }

  const FILTERS = [
    [{ recipient: "agent:a" }, [10, 8, 2, 1]],
    [{ recipient: "agent:b" }, [11, 9, 6, 5, 4, 3]],
    [{ recipient: "agent:c" }, [7, 6]],
    [{ recipient: "agent:d" }, [12]],
    [{ recipient: "agent" }, []],
    [{ subject: "agent:b" }, [11, 9, 6, 5, 4, 3]],
    [{ subject: "a" }, [7]],
    [{ grant_id: a.grant.grant_id }, [8, 2, 1]],
    [{ grant_id: b.grant.grant_id }, [11, 9, 6, 5, 4, 3]],
    [{ source: "registry" }, [10, 8, 2, 1]],
    [{ source: "teams" }, [7]],
    [{ decision: "ALLOW" }, [5, 2]],
    [{ decision: "BLOCK" }, [12, 6]],
    [{ decision: "REFUSED_STALE" }, [8]],
    [{ decision: "REFUSED_UNREACHABLE" }, [9]],
    [{ reference: "job-1" }, [10, 2, 1]],
    [{ reference: ODD }, [6]],
    [{ reference: "job-%" }, []],
    [{ kind: "decision" }, [12, 9, 8, 6, 2]],
    [{ kind: "issue" }, [7, 3, 1]],
    [{ kind: "issue_refusal" }, [10]],
    [{ since: byId.get("r-6").at }, [12, 11, 10, 9, 8, 7, 6]],
    [{ until: byId.get("r-6").at }, [5, 4, 3, 2, 1]],
  ];

  await t.test("each filter finds its records, newest first", async () => {
    await expectBoth({}, [12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]);
    for (const [filter, numbers] of FILTERS) await expectBoth(filter, numbers);
  });

  await t.test("filters together must all match", async () => {
    for (const [index, [first]] of FILTERS.entries()) {
      for (const [second] of FILTERS.slice(0, index))
        await assertFinds(host, records, { ...first, ...second });
    }
    const about = {
      recipient: "agent:a",
      subject: "agent:a",
      grant_id: a.grant.grant_id,
      source: "registry",
    };
    const what = { decision: "ALLOW", reference: "job-1", kind: "decision" };
    await expectBoth({ ...about, ...what, since: "4d", until: "1d" }, [2]);
  });

  await t.test("a subject with several names is found as the API gives it", async () => {
    await expectBoth({ subject: '{"team":"agent","member":"a"}' }, [7]);
    await expectBoth({ subject: '{"team":"agent","member":"b"}' }, []);
  });

  await t.test("and not by its names in other places", () =>
    expectBoth({ subject: '{"team":"a","member":"agent"}' }, []),
  );

  await t.test("a time is how long ago, a date, or RFC 3339", async () => {
    await expectBoth({ since: "2h" }, [12, 11, 10, 9, 8]);
    await expectBoth({ since: "1d", until: "90m" }, [7, 6, 5]);
    await expectBoth({ since: "90m", until: "1d" }, []);
    const third = Date.parse(byId.get("r-3").at);
    const date = (time) => new Date(time).toISOString().slice(0, 10);
    await expectBoth({ until: date(Date.parse(byId.get("r-1").at)) }, []);
    await expectBoth({ until: date(third + DAY * 1000), kind: "issue" }, [3, 1]);
    const eastern = new Date(third + 2 * HOUR * 1000).toISOString().slice(0, 19);
    const fraction = byId.get("r-3").at.slice(19, -1);
    await expectBoth({ until: `${eastern}${fraction}+02:00` }, [2, 1]);
  });

  await t.test("an export's --before takes the same times", async () => {
    const { stdout } = await host.cli(["audit", "export", "--before", "2h"]);
    assert.equal(JSON.parse(stdout.trimEnd().split("\n").at(-1)).seq, 7);
    assert.equal((await exportLog(host, "?before=1d")).records.length, 4);
  });

  await t.test("a summary says who asked for what, and why it was refused, with no value", async () => {
    assert.deepEqual((await page(host, { decision: "REFUSED_STALE" })).body, {
      records: [
        {
          ...{ record_id: "r-8", kind: "decision", at: refusal.decision_timestamp, key: "ops" },
          ...{ reference: "job-10", grant_id: a.grant.grant_id, recipient: "agent:a", scope: "read:logs" },
          ...{ source: "registry", subject: "agent:a", decision: "REFUSED_STALE", reason: "source_changed" },
          ...{ changed: ["/role"], enforced: true, renewable: false, detail: null },
        },
      ],
      next: null,
    });
    const [{ recipient, granted_to }] = (await list("--reference", ODD)).records;
    assert.deepEqual([recipient, granted_to], ["agent:c", "agent:b"]);
    const { stdout } = await host.cli(["audit", "list", "--reference", "job-10"]);
    assert.match(stdout, /^\| r-8 .*REFUSED_STALE.*agent:a.*read:logs.*registry.*source_changed: \/role/m);
    assert.equal((await host.cli(["audit", "list", "--source", "none"])).stdout, "No records.\n");
  });

  await t.test("a filter that makes no sense is refused by its name", async () => {
    for (const [name, value] of [
      ["since", "yesterday"],
      ["until", "2026-02-30"],
      ["decision", "DENY"],
      ["limit", "0"],
      ["limit", "1001"],
      ["after", "12"],
      ["recipent", "agent:a"],
    ]) {
      expectProblem(await page(host, { [name]: value }), 400, "invalid", new RegExp(name));
      expectFailure(await host.cli(["audit", "list", `--${name}`, value]), 2, new RegExp(name));
    }
  });

  await t.test("an auditor may search, and a checker may not", async () => {
    assert.equal((await page(host, {}, AUDITOR)).text, (await page(host, {})).text);
    for (const path of ["/v1/audit/records", "/v1/audit/records/r-8"]) {
      const status = async (key) => (await host.request("GET", path, undefined, key)).status;
      assert.deepEqual(await Promise.all([AUDITOR, CHECKER, null].map(status)), [200, 403, 401]);
    }
  });

  await t.test("pages of any size give each record once, though new ones come between", async () => {
    for (const limit of [1, 2, 5, 6, 12]) {
      for (const filter of [{}, { recipient: "agent:b" }])
        await assertFinds(host, records, { ...filter, limit });
    }
    const first = await list("--kind", "decision", "--limit", "3");
    await a.check();
    const second = await list("--kind", "decision", "--after", first.next);
    assert.deepEqual(
      [idsOf(first.records), idsOf(second.records), second.next],
      [ids(12, 9, 8), ids(6, 2), null],
    );
    assert.match((await host.cli(["audit", "list", "--limit", "2"])).stderr, /add --after r-12\n/);
  });

  await t.test("after an archive, only what is left is found", async () => {
    assert.equal((await host.cli(["audit", "archive", "old.jsonl", "--before", "1d"])).code, 0);
    const left = await recordsOn(host);
    assert.equal(left[0].seq, 5);
    for (const [filter] of [[{}], ...FILTERS]) await assertFinds(host, left, filter);
    await expectBoth({ kind: "prune" }, [14]);
    await expectBoth({ after: "r-3" }, []);
    assert.equal((await host.request("GET", "/v1/audit/records/r-4")).status, 404);
    const { body } = await host.request("GET", "/v1/audit/records/r-8");
    assert.deepEqual(
      body.case.grant.source_snapshot,
      { role: "admin" },
      "its value came with an archived record",
    );
  });
});

eachStore("records of format 1 are found among the newer ones", async (t, store) => {
  await fill(store);
  const host = await store.host(t, read("source.toml") + (await startRegistry(t)).source());
  await (await issue(host)).check();
  const records = await recordsOn(host);
  const { at, case: facts } = records.find(({ seq }) => seq === 8);
  for (const filter of [
    { recipient: "agent:a", limit: 3 },
    { subject: "agent:a" },
    { grant_id: facts.grant.grant_id },
    { source: "roles" },
    { decision: "ALLOW" },
    { decision: "REFUSED_STALE", source: "roles" },
    { kind: "token" },
    { since: at },
    { until: at },
  ]) {
    assert.notEqual((await assertFinds(host, records, filter)).length, 0, JSON.stringify(filter));
  }
  const { record_id, changes, ...record } = (await host.request("GET", "/v1/audit/records/r-10")).body;
  assert.deepEqual(
    record,
    records.find(({ seq }) => seq === 10),
  );
  assert.deepEqual(changes, [{ path: "/role", before: "admin", after: "viewer" }]);
});
