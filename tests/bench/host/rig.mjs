// What the host's benchmarks share: nginx as the source, wrk as the load, and hosts with grants.
import assert from "node:assert/strict";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  CHECKER,
  configuration,
  defer,
  ISSUER,
  run,
  start,
  startHost,
  tempDir,
} from "../../e2e/support/host.mjs";
import { reservePort } from "../../e2e/support/ports.mjs";
import { directoryEntry, respell } from "../cases.mjs";

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
export const row = (...cells) =>
  console.log(`| ${cells.map((cell) => (typeof cell === "number" ? figure(cell) : cell)).join(" | ")} |`);

export function heading(title, ...columns) {
  console.log(`\n${title}\n`);
  row(...columns);
  row(...columns.map(() => "---"));
}

/** Runs `work` with a stand-in for a test's context, and then its clean-ups. */
export async function scoped(work) {
  const cleanups = [];
  try {
    return await work({ after: (cleanup) => cleanups.push(cleanup) });
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}

/** Starts a server on a free port, and returns its URL once it answers. */
export async function listening(t, launch) {
  const port = await reservePort();
  const { child, done, output } = launch(port);
  defer(t, () => child.kill() && done);
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(url).catch(() => sleep(20)))) assert.equal(child.exitCode, null, output.stderr);
  return url;
}

export function nginx(t, location, { workers = 1, upstream = "" } = {}) {
  const dir = tempDir(t);
  chmodSync(dir, 0o755);
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (name) => `${name}_temp_path ${name};`,
  );
  return listening(t, (port) => {
    writeFileSync(
      join(dir, "nginx.conf"),
      `daemon off; pid nginx.pid; worker_processes ${workers}; events { worker_connections 1000; }
       http { access_log off; keepalive_requests 100000000; open_file_cache max=10; ${paths.join(" ")} ${upstream}
              server { listen 127.0.0.1:${port} backlog=4096; location / { ${location} } } }`,
    );
    return start("nginx", ["-p", dir, "-c", "nginx.conf", "-e", "stderr"]);
  });
}

/**
 * An HTTP source that gives every subject the same document of about this size. `issuing` runs `work`
 * while the document is spelt in another way, so that key order and spacing differ.
 */
export async function source(t, bytes) {
  const dir = tempDir(t);
  chmodSync(dir, 0o755);
  const serve = (spell) => {
    writeFileSync(join(dir, "entry.json"), spell(directoryEntry(bytes)), { mode: 0o644 });
    // nginx looks at the file again after a second.
    return sleep(2100);
  };
  serve(respell);
  const url = await nginx(t, `root ${dir}; try_files /entry.json =404; open_file_cache_valid 1s;`);
  const table = `kind = "http"\nurl = "${url}/agents/{subject}"`;
  const issuing = async (work) => {
    await serve(JSON.stringify);
    const result = await work();
    await serve(respell);
    return result;
  };
  return { url, table, issuing };
}

/**
 * Sends `requests` (bodies to POST, or paths to GET) in turn for `seconds`, and fails on any refusal.
 * Returns requests a second, and the median latency in milliseconds.
 */
export async function load(t, url, requests, { connections = 256, seconds = 3, key = CHECKER } = {}) {
  const list = join(tempDir(t), "requests");
  writeFileSync(list, requests.join("\n"));
  const script = join(import.meta.dirname, "requests.lua");
  const { stdout, stderr } = await run("wrk", [
    "-t1",
    `-c${connections}`,
    `-d${seconds}s`,
    "--timeout=20s",
    "-s",
    script,
    url,
    "--",
    list,
    key,
  ]);
  const result = JSON.parse(stdout.trim().split("\n").at(-1) || stderr);
  assert.equal(result.errors, 0, stdout);
  return result;
}

export const wanted = (subject) => ({
  recipient: `agent:${subject}`,
  scope: "read:logs",
  source: "s",
  ttl: "2h",
});

/** A host on one source, and the bodies of checks of `count` grants on as many subjects. */
export async function gate(t, table, count, options) {
  const host = await startHost(t, configuration(`[sources.s]\nagent_writable = false\n${table}`, options));
  const checks = [];
  const addGrants = (more) => {
    const issuer = async () => {
      while (more > 0) checks.push(JSON.stringify((await host.issue(wanted(--more))).call));
    };
    return Promise.all(Array.from({ length: 64 }, issuer));
  };
  await addGrants(count);
  const check = (options, some = checks) => load(t, `${host.url}/v1/check`, some, options);
  const issue = (options) =>
    load(
      t,
      `${host.url}/v1/grants`,
      Array.from({ length: count }, (_, subject) => JSON.stringify(wanted(subject))),
      { ...options, key: ISSUER },
    );
  return { ...host, checks, addGrants, check, issue, grant: host.issue };
}

/** Runs each contender in turn, `rounds` times over, and returns the median of each. */
export async function interleaved(contenders, rounds = 3) {
  const results = contenders.map(() => []);
  for (let round = 0; round < rounds; round++)
    for (const [index, contender] of contenders.entries()) results[index].push(await contender());
  return results.map(median);
}

/** The most memory that a process has held, in MB. */
export const peakMemory = (pid) =>
  Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1000;
