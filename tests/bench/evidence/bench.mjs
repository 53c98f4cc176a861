// Benchmarks of the evidence log, on the built binary.
import { scoped } from "../host/rig.mjs";
import { bytes } from "./bytes.mjs";
import { search } from "./search.mjs";

const [name, ...options] = process.argv.slice(2);
const benchmark = { bytes, search }[name];
if (!benchmark) throw new Error("usage: node bench.mjs bytes | search [RECORDS] [sqlite | postgres]");
await scoped((t) => benchmark(t, ...options));
