// Times evaluate against Cedar and Casbin, in turns within one run, and prints the medians as a Markdown table.
import { cpus } from "node:os";
import { setFlagsFromString } from "node:v8";
import { CASES } from "../cases.mjs";
import { figure, median } from "../host/rig.mjs";
import { ENGINES, inProcess } from "./engines.mjs";

// With this inlining on, Node 20's V8 aborts when it deoptimises a call into Cedar.
setFlagsFromString("--no-turbo-inline-js-wasm-calls");

const ROUNDS = 15;
const ROUND_MS = 30;
const WARM_UP_MS = 300;

/** Microseconds per call, over about `duration` ms. Every answer is checked. */
function time(name, text, allowed, duration) {
  const engine = ENGINES[name];
  const start = performance.now();
  let [calls, elapsed] = [0, 0];
  while (elapsed < duration) {
    const batch = 1 + (calls >> 3);
    for (let call = 0; call < batch; call++)
      if (engine(text) !== allowed) throw new Error(`${name} answered wrongly`);
    calls += batch;
    elapsed = performance.now() - start;
  }
  return (1000 * elapsed) / calls;
}

function medians(text, allowed) {
  const names = Object.keys(ENGINES);
  for (const name of names) time(name, text, allowed, WARM_UP_MS);
  const rounds = Array.from({ length: ROUNDS }, () =>
    names.map((name) => time(name, text, allowed, ROUND_MS)),
  );
  return names.map((_, column) => median(rounds.map((round) => round[column])));
}

console.log(
  `Node ${process.version} on ${cpus()[0].model}. Microseconds per case from JSON text, median of ${ROUNDS}.\n`,
);
console.log(
  "| document | rules | source | evaluate | evaluateJson | Cedar | Casbin | Cedar / evaluate | Casbin / evaluate |",
);
console.log("|---|---|---|--:|--:|--:|--:|--:|--:|");
for (const { label, text, changed } of CASES) {
  const [regrant, asText, cedar, casbin] = medians(text, !changed);
  const figures = [regrant, asText, cedar, casbin, cedar / regrant, casbin / regrant].map(figure);
  console.log(`| ${[label, ...figures].join(" | ")} |`);
}

console.log("\nMicroseconds for a whole check by `createGate`, whose source is an object in memory.\n");
console.log("| document | rules | source | check |\n|---|---|---|--:|");
for (const { label, text, changed } of CASES) {
  const check = await inProcess(text);
  const rounds = [];
  for (let round = 0; round < 2 * ROUNDS; round++) {
    const start = performance.now();
    let calls = 0;
    for (; performance.now() - start < ROUND_MS; calls++)
      if ((await check()) === changed) throw new Error("createGate answered wrongly");
    rounds.push((1000 * (performance.now() - start)) / calls);
  }
  console.log(`| ${label} | ${figure(median(rounds))} |`);
}
