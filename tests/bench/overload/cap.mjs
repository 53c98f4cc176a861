// A cap on memory: a new cgroup inside the one that this process is in. No other cgroup is changed.
import { existsSync, mkdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defer } from "../../e2e/support/host.mjs";

/** This process's cgroup, and the files that limit a cgroup's memory and its swap, for either version. */
function hierarchy(bytes) {
  const own = readFileSync("/proc/self/cgroup", "utf8");
  const first = /^\d+:memory:(.*)$/m.exec(own);
  return first
    ? [`/sys/fs/cgroup/memory${first[1]}`, "memory.limit_in_bytes", ["memory.memsw.limit_in_bytes", bytes]]
    : [`/sys/fs/cgroup${/^0::(.*)$/m.exec(own)?.[1]}`, "memory.max", ["memory.swap.max", 0]];
}

/** Gives the shell `commands` that put a process under the cap, or none and `whyNot`. */
export function memoryCap(t, bytes) {
  try {
    const [parent, limit, [swapLimit, swap]] = hierarchy(bytes);
    const dir = join(parent, `regrant-bench-${process.pid}`);
    mkdirSync(dir);
    defer(t, () => rmdirSync(dir));
    writeFileSync(join(dir, limit), String(bytes), { flag: "r+" });
    if (existsSync(join(dir, swapLimit))) writeFileSync(join(dir, swapLimit), String(swap));
    return { commands: [`echo $$ > '${dir}/cgroup.procs'`] };
  } catch (error) {
    return { commands: [], whyNot: error.message };
  }
}
