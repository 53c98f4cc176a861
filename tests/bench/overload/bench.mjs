// Memory and time under each overload. usage: node bench.mjs [TEXT...], for only the rows that hold a TEXT
import { readFileSync, writeFileSync } from "node:fs";
import { ask, check, counted, health, meanwhile } from "../../e2e/overload/clients.mjs";
import * as loads from "../../e2e/overload/loads.mjs";
import { serving, startStage } from "../../e2e/overload/stage.mjs";
import { ALLOW } from "../../e2e/support/expect.mjs";
import { ISSUER } from "../../e2e/support/host.mjs";
import { together } from "../../e2e/support/load.mjs";
import { directoryEntry } from "../cases.mjs";
import { heading, row, scoped } from "../host/rig.mjs";
import { memoryCap } from "./cap.mjs";

const readings = (options) => async (_, stage) => {
  const calls = await loads.largeReadings(stage, options);
  return { load: () => loads.checksAtOnce(stage, calls, 200, options.key) };
};
const unfinished = (bytes, count) => (t, stage) => ({ load: loads.stalled(t, stage, bytes, count, 12_000) });
const manyReads = async (_, stage) => ({ load: await loads.manyReads(stage) });

async function slowCalls(_, stage) {
  const { call } = await loads.slowGrant(stage);
  const spare = await together(100, () => stage.issue({ source: "other" }));
  let revoked = 0;
  const revoke = () => loads.revoke(stage, spare[revoked++ % spare.length]);
  const probe = async () => (await Promise.all([health(stage), revoke()])).join();
  return { load: () => together(4, () => check(stage, call)), probe, normal: "200,200" };
}

async function unreadAnswers(t, stage) {
  const [call] = await loads.largeReadings(stage, { source: "plain", subjects: 1, grows: true });
  const load = loads.stalled(
    t,
    stage,
    loads.asIssuer("POST", "/v1/check", JSON.stringify(call)),
    100,
    12_000,
  );
  return { load: async () => [...(await load()), ...(await load())] };
}

async function largeGrants(_, stage) {
  stage.handlers.plain = serving(loads.LARGE);
  const { grant } = await stage.issue({ source: "plain" });
  return {
    load: () => together(200, () => ask(stage, "GET", `/v1/grants/${grant.grant_id}`, { key: ISSUER })),
  };
}

async function largeExports(_, stage) {
  // They differ, since a log gives each value once.
  for (const bytes of [8_000_000, 7_999_000]) {
    stage.handlers.plain = serving(Buffer.from(JSON.stringify(directoryEntry(bytes))));
    await stage.issue({ source: "plain" });
  }
  return { load: () => together(100, () => ask(stage, "GET", "/v1/audit/export", { key: ISSUER })) };
}

const watched = { source: "watched", grows: true };
const LARGE = "200 checks on 8 MB readings";
/** Each row's name, what prepares it, and if it needs a host of its own, the shell commands for that. */
const OVERLOADS = [
  [`${LARGE}: \`watch\`, 1 subject`, readings({ ...watched, subjects: 1 })],
  [`${LARGE}: \`watch\`, 200 subjects`, readings({ ...watched, subjects: 200 })],
  [`${LARGE}: \`watch\`, 200 subjects, no length`, readings({ ...watched, subjects: 200, announced: false })],
  [`${LARGE}: 1 subject`, readings({ source: "plain", subjects: 1 })],
  [`${LARGE}: 10 subjects, no length`, readings({ source: "plain", subjects: 10, announced: false })],
  [
    `${LARGE}: 200 subjects, all changed`,
    readings({ source: "plain", subjects: 200, grows: true, key: ISSUER }),
  ],
  ["200 answers of 8 MB that are left unread", unreadAnswers],
  ["200 requests for a grant with an 8 MB snapshot", largeGrants],
  ["1,000 unfinished 400 KB headers", unfinished(loads.unfinishedHead(400_000), 1000)],
  ["4,000 unfinished 30 KB headers", unfinished(loads.unfinishedHead(30_000), 4000)],
  ["500 unfinished 1 MB bodies to `/mcp`", unfinished(loads.unfinishedBody("/mcp/tools", 1_000_000), 500)],
  ["4,000 unfinished 100-byte bodies to `/mcp`", unfinished(loads.unfinishedBody("/mcp/tools", 100), 4000)],
  [
    "a save of 100,000 YAML entries, at 50 checks a second",
    async (_, stage) => ({ load: await loads.savedYaml(stage, 12) }),
  ],
  ["4 component calls of seconds; meanwhile `/healthz` and revocations", slowCalls],
  ["100 exports of a log with two 8 MB snapshots", largeExports, []],
  ["900 checks, with a soft limit of 1,024 descriptors", manyReads, ["ulimit -Sn 1024"]],
  ["900 checks, with a hard limit of 1,024 descriptors", manyReads, ["ulimit -n 1024"]],
];
const STOPPING = "SIGTERM with one idle MCP client";

/** The most memory that a process has held, in MB. Nothing if it has ended. */
function peak(pid) {
  try {
    return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) * 0.001024;
  } catch {
    return undefined;
  }
}

const listed = (kinds) =>
  Object.entries(counted(kinds))
    .map(([kind, count]) => `${count} ${kind}`)
    .join(", ");
const secondsSince = (began) => (performance.now() - began) / 1000;

/** Prints an overload's row, and says whether the host then answered normally. */
async function measure(name, prepare, stage) {
  const { answers, probes, worstMs, seconds, normal } = await scoped(async (t) => {
    const { load, probe = stage.checkOther, normal = ALLOW } = await prepare(t, stage);
    // This sets the peak back to what the process holds now.
    writeFileSync(`/proc/${stage.pid}/clear_refs`, "5");
    const began = performance.now();
    return { ...(await meanwhile(load(), probe)), seconds: secondsSince(began), normal };
  });
  const isWell = (await stage.checkOther()) === ALLOW && (await health(stage)) === "200";
  const memory = peak(stage.pid);
  const failed = probes.filter((kind) => kind !== normal);
  const worst = failed.length > 0 ? listed(failed) : worstMs;
  const afterwards = isWell ? "normal" : memory ? "not normal" : "dead";
  row(name, memory ?? "killed", listed(answers), seconds, memory ? worst : "", afterwards);
  return isWell;
}

async function measureStop(stage) {
  const stream = await loads.idleStream(stage);
  const began = performance.now();
  const [{ code }] = await Promise.all([stage.stop("SIGTERM"), stream.text().catch(() => {})]);
  row(STOPPING, "", `exit ${code}`, secondsSince(began), "", "");
}

const texts = process.argv.slice(2);
const isWanted = (name) => texts.length === 0 || texts.some((text) => name.includes(text));

await scoped(async (t) => {
  const cap = memoryCap(t, 2 ** 30);
  const start = (t, ...more) => startStage(t, { timeout: "5s", before: [...cap.commands, ...more] });
  heading(
    cap.whyNot
      ? `Overloads, with NO cap on memory, since no cgroup could be made (${cap.whyNot}).`
      : "Overloads, under a cgroup's cap of 1 GiB on memory.",
    "overload",
    "peak MB",
    "answers",
    "seconds",
    "another source's slowest check, ms",
    "afterwards",
  );
  let stage = await start(t);
  for (const [name, prepare, own] of OVERLOADS.filter(([name]) => isWanted(name))) {
    const isWell = own
      ? await scoped(async (t) => measure(name, prepare, await start(t, ...own)))
      : await measure(name, prepare, stage);
    if (isWell) continue;
    process.exitCode = 1;
    if (own) continue;
    await stage.stop("SIGKILL");
    stage = await start(t);
  }
  if (isWanted(STOPPING)) await measureStop(stage);
});
