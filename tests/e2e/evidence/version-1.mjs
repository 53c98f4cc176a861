// version-1/ holds what a host wrote in the first formats. Every later release must open it, so it never changes.
import { readFileSync } from "node:fs";
import { join } from "node:path";

export const path = (name) => join(import.meta.dirname, "version-1", name);
export const read = (name) => readFileSync(path(name), "utf8");
export const facts = JSON.parse(read("facts.json"));

/** The dump is SQLite's. The stores differ only in these spellings. */
const forPostgres = (dump) =>
  `CREATE SCHEMA regrant; ${dump.replaceAll("INTEGER", "BIGINT").replace(/^PRAGMA .*|WITHOUT ROWID/gm, "")}`;

/** Fills an empty store with the fixture's rows. */
export const fill = (store) => store.sql(store.cluster ? forPostgres(read("store.sql")) : read("store.sql"));
