// The MCP proxies in front of a directory of people, whose source `staff` rests on being in support.
import assert from "node:assert/strict";
import { IN_SUPPORT, startDirectory } from "../../support/directory.mjs";
import { pathOf, revoke } from "../../support/grants.mjs";
import { verdict } from "../../support/host.mjs";
import { exampleUnder, substitute } from "../../support/manual.mjs";
import { ok } from "../../support/renewals.mjs";
import { sqliteStore } from "../../support/stores.mjs";
import { onEveryPairing } from "./clients.mjs";

export const PENDING = "BLOCK pending";
export const NO_STANDING = /no usable grant with which to ask/;
export const NOT_JUSTIFIED = /do not justify asking/;

/** The arguments of a `deploy` that asks nothing, and of one that pauses for a question. */
export const [AT_ONCE, AFTER_A_QUESTION] = [{ questions: 0 }, { questions: 1 }];

/** The manual's `approval` line, and the same as options of `regrant mcp`. */
function approvalSettings({ tools, source = "staff", ttl = "15m" }) {
  const line = substitute(exampleUnder("mcp.md", "Tools that need approval", "toml"), {
    '["write_file"]': JSON.stringify(tools),
    roles: source,
    "15m": ttl,
  });
  const flags = tools.flatMap((tool) => ["--approve", tool]);
  return [line, [...flags, "--approval-source", source, "--approval-ttl", ttl]];
}

/**
 * As `onEveryPairing`, where each grant is for a new person. `rules` are the sources', by name, and `scopes` maps
 * further tools. The host also has `directory`, and `another`, which starts one more on its store.
 */
export function inOffice(t, suite, options = {}) {
  const { rules = { staff: IN_SUPPORT }, scopes = {}, approval, store = sqliteStore(t), clock } = options;
  const [line, flags] = approval ? approvalSettings(approval) : ["", []];
  const mapped = Object.entries(scopes);

  async function start(t, table) {
    const directory = await startDirectory(t);
    const front = substitute(table, {
      "scopes = {": `scopes = {${mapped.map(([tool, scope]) => ` ${tool} = "${scope}",`).join("")}`,
    }).replace(/^headers = .*\n/m, "");
    const body = front + line + directory.sources(rules);
    const settings = { requests: approval ? [approval.source ?? "staff"] : [] };
    const another = (t, more) => store.host(t, body, { ...settings, ...more });
    const host = await (clock ? clock.host(t, store, body, settings) : another(t));

    async function grant(wanted) {
      const { fields, set } = directory.add();
      const issued = await host.issue({ ...fields, recipient: fields.subject, ...wanted });
      return { ...issued, set, revoke: () => revoke(host, issued) };
    }
    return { ...host, directory, another, grant };
  }
  flags.push(...mapped.flatMap((pair) => ["--scope", pair.join("=")]));
  return onEveryPairing(t, suite, { ...options, start, flags });
}

/** Asserts that a call was answered with a request for approval, and gives that request. */
export async function requestOf(calling) {
  const result = await calling.catch((error) => error);
  const record = result._meta?.["regrant/record"] ?? result.data;
  assert.equal(record && verdict(record), PENDING, result.message ?? JSON.stringify(result));
  return { grant: { grant_id: record.grant_id } };
}

export const approve = (host, request) => ok(host.request("POST", `${pathOf(request)}/approve`, {}));
