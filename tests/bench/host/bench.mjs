// Benchmarks of the built binary. usage: node bench.mjs NAME...
import assert from "node:assert/strict";
import {
  closeSync,
  fdatasyncSync,
  openSync,
  readFileSync,
  statSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { binary, ISSUER, regrant, run, start, tempDir } from "../../e2e/support/host.mjs";
import { startPostgres } from "../../e2e/support/postgres.mjs";
import { ALL_SIZES, CASES, directoryEntry, SIZES } from "../cases.mjs";
import {
  gate,
  heading,
  interleaved,
  listening,
  load,
  median,
  nginx,
  peakMemory,
  row,
  scoped,
  source,
  wanted,
} from "./rig.mjs";

const ONE = { connections: 1, seconds: 2 };
const rate = async (result) => (await result).rate;
const latency = async (result) => (await result).ms;

async function throughput() {
  heading(
    "Checks a second, at 256 connections.",
    "document",
    "subjects",
    "Regrant",
    "Node",
    "nginx",
    "Regrant / Node",
    "Regrant / nginx",
  );
  for (const [size, bytes] of Object.entries(SIZES))
    await scoped(async (t) => {
      const { url, table, issuing } = await source(t, bytes);
      const host = await issuing(() => gate(t, table, bytes > 10_000 ? 1000 : 10_000));
      const node = await listening(t, (port) =>
        start(process.execPath, [join(import.meta.dirname, "node-peer.mjs"), port, url, bytes]),
      );
      const upstream = `upstream source { server ${new URL(url).host}; keepalive 256; keepalive_requests 100000000; }`;
      const proxy = await nginx(
        t,
        'proxy_pass http://source; proxy_http_version 1.1; proxy_set_header Connection "";',
        { workers: "auto", upstream },
      );
      for (const checks of [host.checks, host.checks.slice(0, 10)]) {
        const paths = checks.map((_, subject) => `/agents/${subject}`);
        const [ours, peer, bare] = await interleaved(
          [
            () => rate(host.check({}, checks)),
            () => rate(load(t, node, checks)),
            () => rate(load(t, proxy, paths)),
          ],
          7,
        );
        row(size, checks.length, ours, peer, bare, ours / peer, ours / bare);
      }
    });
}

/** The least that a durable commit can cost here: one page written in place, and synced. */
function commitTime(t) {
  const [path, page] = [join(tempDir(t), "log"), Buffer.alloc(4096, 1)];
  writeFileSync(path, Buffer.alloc(500 * page.length));
  const file = openSync(path, "r+");
  const times = Array.from({ length: 500 }, (_, index) => {
    const began = performance.now();
    writeSync(file, page, 0, page.length, index * page.length);
    fdatasyncSync(file);
    return performance.now() - began;
  });
  closeSync(file);
  return median(times);
}

async function single() {
  heading(
    "One check at a time, in milliseconds at the median.",
    "document",
    "check",
    "source read",
    "commit",
    "more than both",
  );
  for (const [size, bytes] of Object.entries(ALL_SIZES))
    await scoped(async (t) => {
      const { url, table, issuing } = await source(t, bytes);
      const host = await issuing(() => gate(t, table, bytes > 100_000 ? 100 : 1000));
      const [check, read, commit] = await interleaved([
        () => latency(host.check(ONE)),
        () => latency(load(t, url, ["/agents/0"], ONE)),
        () => commitTime(t),
      ]);
      row(size, check, read, commit, check - read - commit);
    });
}

async function command() {
  heading(
    "`regrant eval`, the whole process, in milliseconds at the median.",
    "document",
    "rules",
    "source",
    "time",
  );
  for (const { label, text } of CASES.filter(({ changed, label }) => changed && label.includes("none"))) {
    const once = async () => {
      const began = performance.now();
      assert.equal((await regrant(["eval"], { input: text })).code, 11);
      return performance.now() - began;
    };
    row(label, ...(await interleaved([once], 15)));
  }
}

async function kinds(t) {
  heading(
    "Each source and store, on 1,000 subjects with 60 B each.",
    "source",
    "store",
    "checks a second",
    "ms for one",
    "issues a second",
  );
  const [dir, postgres, http] = [
    tempDir(t),
    await startPostgres(t, { settings: { fsync: "on" } }),
    await source(t, 60),
  ];
  const subjects = Array.from({ length: 1000 }, (_, subject) => `agent:${subject}`);
  const entry = JSON.stringify(directoryEntry(60));
  writeFileSync(join(dir, "roles.json"), `{${subjects.map((name) => `"${name}":${entry}`)}}`);
  writeFileSync(join(dir, "roles.yaml"), subjects.map((name) => `"${name}": ${entry}\n`).join(""));
  const rows = `CREATE TABLE roles (name text PRIMARY KEY, entry text); INSERT INTO roles VALUES ${subjects.map((name) => `('${name}', '${entry}')`)};`;
  await Promise.all([postgres.sql(rows), run("sqlite3", [join(dir, "roles.db")], { input: rows })]);
  const query = 'query = "SELECT entry FROM roles WHERE name = {subject}"';
  const file = (name) => `kind = "file"\npath = "${join(dir, name)}"\nselect = "/{subject}"`;
  const shared = { top: `store = "${postgres.url()}"\nsigning_key = "${"ab".repeat(32)}"` };
  const setups = [
    ["http", "SQLite", http.table],
    ["http", "PostgreSQL", http.table, shared],
    ["file, JSON of 75 KB", "SQLite", file("roles.json")],
    ["the same, boundary verified", "SQLite", file("roles.json"), { agent: 'user = "nobody"' }],
    ["file, YAML of 75 KB", "SQLite", file("roles.yaml")],
    ["sqlite", "SQLite", `kind = "sqlite"\npath = "${join(dir, "roles.db")}"\n${query}`],
    ["postgres", "SQLite", `kind = "postgres"\nurl = "${postgres.url()}"\n${query}`],
  ];
  for (const [name, store, table, options] of setups)
    await scoped(async (t) => {
      const host = await gate(t, table, subjects.length, options);
      row(name, store, await rate(host.check()), await latency(host.check(ONE)), await rate(host.issue()));
    });
}

async function depth(t) {
  heading(
    "A check at depth 4 against one at depth 1, on the same subjects. The target is a cost of at most 1.3.",
    "subjects",
    "measure",
    "depth 1",
    "depth 4",
    "cost of 4 / cost of 1",
  );
  const host = await gate(t, (await source(t, 60)).table, 0);
  const [roots, leaves] = [[], []];
  for (let subject = 0; subject < 1000; subject++) {
    const fields = { ...wanted(subject), delegable: true };
    let issued = await host.grant(fields);
    roots.push(JSON.stringify(issued.call));
    for (let level = 2; level <= 4; level++)
      issued = await host.grant({ ...fields, source: undefined, parent: issued.token });
    leaves.push(JSON.stringify(issued.call));
  }
  for (const count of [1, roots.length]) {
    const inTurns = (measure, options) =>
      interleaved(
        [roots, leaves].map((checks) => () => measure(host.check(options, checks.slice(0, count)))),
        Number(process.env.BENCH_ROUNDS ?? 7),
      );
    const [shallow, deep] = await inTurns(latency, ONE);
    row(count, "ms for one", shallow, deep, deep / shallow);
    const [shallowRate, deepRate] = await inTurns(rate);
    row(count, "checks a second, at 256 connections", shallowRate, deepRate, shallowRate / deepRate);
  }
}

async function million(t) {
  const { table } = await source(t, 60);
  const [few, many] = [await gate(t, table, 1000), await gate(t, table, 10_000)];
  // Grants whose tokens are kept are spread among the rest, so that checks reach all over the store.
  for (let issued = many.checks.length; issued < 1_000_000; ) {
    issued += (await many.issue({ seconds: 2 })).count;
    await many.addGrants(2000);
    issued += 2000;
  }
  // A host remembers the grants that it has checked lately, so how many are in use matters too.
  const spread = many.checks.filter((_, index) => index % Math.floor(many.checks.length / 1000) === 0);
  const [small, ...large] = await interleaved(
    [() => few.check(), () => many.check({}, spread), () => many.check()].map((run) => () => rate(run())),
    5,
  );
  heading("Checks a second.", "live grants", "in use", "checks a second", "ratio", "peak MB");
  row(1000, 1000, small, 1, peakMemory(few.pid));
  for (const [index, { length }] of [spread, many.checks].entries())
    row(1_000_000, length, large[index], large[index] / small, peakMemory(many.pid));

  heading("That store's evidence.", "command", "records", "MB of log", "seconds", "peak MB");
  const [log, usage, key] = [
    join(many.dir, "log.jsonl"),
    join(many.dir, "usage"),
    (await many.cli(["audit", "key"])).stdout.trim(),
  ];
  const timed = async (line) => {
    const env = { REGRANT_URL: many.url, REGRANT_KEY: ISSUER, BINARY: binary, LOG: log, USAGE: usage };
    const { code, stdout, stderr } = await run(
      "sh",
      ["-c", `env time -f "%e %M" -o "$USAGE" "$BINARY" audit ${line}`],
      { env },
    );
    assert.equal(code, 0, stderr);
    const [seconds, kilobytes] = readFileSync(usage, "utf8").split(" ").map(Number);
    return { stdout, figures: [statSync(log).size / 1e6, seconds, kilobytes / 1000] };
  };
  const [exported, verified] = [
    await timed('export > "$LOG"'),
    await timed(`verify "$LOG" --json --key ${key}`),
  ];
  const { records } = JSON.parse(verified.stdout);
  row("export", records, ...exported.figures);
  row("verify", records, ...verified.figures);
  console.log(`\nThe host's peak after the export: ${Math.round(peakMemory(many.pid))} MB.`);
}

async function soak(t) {
  heading("Ten minutes at 256 connections.", "minute", "checks a second", "peak MB so far");
  const host = await gate(t, (await source(t, 60)).table, 10_000);
  for (let minute = 1; minute <= 10; minute++) {
    row(minute, await rate(host.check({ seconds: 60 })), peakMemory(host.pid));
    // As an operator would, so that the disk does not fill.
    const [checkpoint] = (
      await run("sh", ["-c", '"$0" audit export | tail -n 1', binary], {
        env: { REGRANT_URL: host.url, REGRANT_KEY: ISSUER },
      })
    ).stdout.split("\n");
    assert.equal((await host.request("POST", "/v1/audit/prune", checkpoint)).status, 204);
  }
}

const benchmarks = { throughput, single, command, kinds, depth, million, soak };
for (const name of process.argv.slice(2)) await scoped(benchmarks[name]);
