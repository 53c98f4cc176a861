// A directory in which each grant has a person of its own, whose record a test can change.
import { startRegistry } from "./registry.mjs";
import { tables } from "./settings.mjs";

export const MEMBER = { title: "agent", groups: ["support"] };
export const PROMOTED = { title: "lead", groups: ["support"] };
export const DEMOTED = { title: "agent", groups: [] };
export const SUSPENDED = { title: "agent", groups: ["support", "suspended"] };
export const GARBLED = "not JSON";

export const IN_SUPPORT = { match: { "/groups/*": { any_of: ["support"], none_of: ["suspended"] } } };

/** A registry with `sources`, which gives the tables for some rules by name, and `grant`. */
export async function startDirectory(t) {
  const registry = await startRegistry(t, {});
  const address = { kind: "http", url: `${registry.url}/agents/{subject}`, gone: { status: 404 } };
  let people = 0;

  const sources = (rules = { staff: IN_SUPPORT, plain: {} }) =>
    tables(Object.fromEntries(Object.entries(rules).map(([name, more]) => [name, { ...address, ...more }])));

  /** Adds a person, and gives the fields that ask for a grant on their record, and `set`, which replaces that. */
  function add(entry = MEMBER) {
    const subject = `person-${people++}`;
    const set = (entry) => {
      registry.entries[subject] = entry;
    };
    set(entry);
    return { fields: { source: "staff", subject }, set };
  }

  /** A grant for a new person, with its `id` and their `set`. */
  async function grant(host, fields, entry) {
    const person = add(entry);
    const issued = await host.issue({ ...person.fields, ...fields });
    return { ...issued, id: issued.grant.grant_id, set: person.set };
  }
  return Object.assign(registry, { sources, add, grant });
}
