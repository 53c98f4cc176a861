// A wall clock that a test moves under a running host, with libfaketime.
import assert from "node:assert/strict";
import { existsSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { tempDir } from "./host.mjs";

export const MINUTE = 60;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

function findLibrary() {
  const folders = [
    "/usr/lib",
    "/usr/lib64",
    ...readdirSync("/usr/lib").map((name) => join("/usr/lib", name)),
  ];
  const found = folders.map((folder) => join(folder, "faketime/libfaketimeMT.so.1")).find(existsSync);
  assert.ok(found, "libfaketime was not found: install the faketime package");
  return found;
}

/** `set` puts the clock that many seconds from the true time. `host` is a store's `host`, on this clock. */
export function fakeClock(t, seconds = 0) {
  const file = join(tempDir(t), "offset");
  const env = {
    LD_PRELOAD: findLibrary(),
    FAKETIME_TIMESTAMP_FILE: file,
    FAKETIME_NO_CACHE: "1",
    FAKETIME_DONT_FAKE_MONOTONIC: "1",
    NO_FAKE_STAT: "1",
  };
  function set(seconds) {
    writeFileSync(`${file}.new`, `${seconds < 0 ? "" : "+"}${seconds}\n`);
    renameSync(`${file}.new`, file);
  }
  async function host(t, store, body, options) {
    const started = await store.host(t, body, { ...options, env });
    // The library would leave these behind in a host that is killed.
    for (const name of ["faketime_shm", "sem.faketime_sem"]) {
      rmSync(`/dev/shm/${name}_${started.pid}`, { force: true });
    }
    return started;
  }
  set(seconds);
  return { set, host };
}
