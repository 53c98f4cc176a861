// An approver sees every character of what is asked for.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ADMIN, aCase, hostOnRegistry } from "../support/fixtures.mjs";
import { regrant } from "../support/host.mjs";

const UNSEEN = /(?![ \n])[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}\p{Z}]/gu;
const escaped = (text) =>
  text.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

const SAMPLES = {
  "a soft hyphen": "\u00ad",
  "Hangul fillers": "\u3164\u115f\uffa0",
  "variation selectors": "\ufe0f\u{e0100}\u180b",
  "a grapheme joiner": "\u034f",
  "Khmer inherent vowels": "\u17b4",
  "annotation and musical format marks": "\ufff9\u{1d173}",
  "spaces that are not the space": "\u00a0\u2009\u3000",
  "line and paragraph separators": "\u2028\u2029",
};

test("characters that a terminal does not show", async (t) => {
  const { registry, host } = await hostOnRegistry(t);

  for (const [title, unseen] of Object.entries(SAMPLES)) {
    await t.test(`${title}: escaped in a pending grant, with the letters around left alone`, async () => {
      const text = `é漢${unseen}🔑`;
      registry.entries["agent:a"] = { ...ADMIN, team: text };
      const { grant } = await host.issue({ source: "registry", pending: true, bind: { "/to": text } });
      for (const args of [["--limit", "1"], [grant.grant_id], [grant.grant_id, "--json"]]) {
        const { stdout } = await host.cli(["grants", ...args]);
        assert.equal(stdout.match(UNSEEN), null);
        assert.equal(stdout.split(`é漢${escaped(unseen)}🔑`).length - 1, 2, stdout);
      }
    });
  }
});

test("every character that Unicode classes so is escaped, and JSON stays the same JSON", async () => {
  const all = Array.from({ length: 0x110000 }, (_, code) => String.fromCodePoint(code));
  const role = all.join("").match(UNSEEN).join("");
  const { stdout } = await regrant(["eval"], { input: JSON.stringify(aCase({ source_current: { role } })) });
  assert.equal(escaped(stdout.match(UNSEEN)?.join("") ?? ""), "");
  assert.equal(JSON.parse(stdout).condition_delta.after.role, role);
});
