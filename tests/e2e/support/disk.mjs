// A small disk of a test's own, to fill.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { defer, tempDir } from "./host.mjs";

/** The reason to skip a test that mounts a disk. CI never skips one. */
export const NO_MOUNTS = process.getuid() !== 0 && !process.env.CI && "needs root";

/** `fill` takes whatever space is free, and `free` gives it all back. */
export function smallDisk(t, mebibytes) {
  const path = tempDir(t);
  execFileSync("mount", ["-t", "tmpfs", "-o", `size=${mebibytes}m,mode=700`, "tmpfs", path]);
  defer(t, () => execFileSync("umount", [path]));
  const ballast = join(path, "ballast");
  return {
    path,
    fill: () =>
      assert.throws(() => appendFileSync(ballast, Buffer.alloc(mebibytes << 20)), { code: "ENOSPC" }),
    free: () => rmSync(ballast),
  };
}
