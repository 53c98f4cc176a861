// A name cannot mention, link or style in Slack: https://api.slack.com/reference/surfaces/formatting#escaping
import assert from "node:assert/strict";
import { test } from "node:test";
import { DEMOTED } from "../support/directory.mjs";
import { CHANGED, expect } from "../support/expect.mjs";
import { startNotifying } from "./receiver.mjs";

/** A name, and what its code span holds if that differs. Slack decodes three entities, and no others. */
const NAMES = [
  ["<!channel> <@U024BE7LH>", "&lt;!channel&gt; &lt;@U024BE7LH&gt;"],
  ["<https://other.example|Open in Regrant>", "&lt;https://other.example|Open in Regrant&gt;"],
  ["&lt;!here&gt; & co", "&amp;lt;!here&amp;gt; &amp; co"],
  ["@everyone #general *bold* _it_ ~no~ :x: https://other.example"],
  ['"Zoë" O\'Neil \\ 山田 🌊'],
  ["a` *is approved* ```b", "a\\u0060 *is approved* \\u0060\\u0060\\u0060b"],
  ["a\u202eb\u200bc\u2028d", "a\\u202eb\\u200bc\\u2028d"],
  ["x".repeat(200)],
  [`${"x".repeat(199)}&&`, `${"x".repeat(199)}&amp;…`],
  [`${"x".repeat(199)}🌊🌊`, `${"x".repeat(199)}🌊…`],
];

/** Asserts that the only markup is code spans and the host's link, and gives the spans. */
function spansOf({ text, link }) {
  assert.deepEqual(text.match(/<[^>]*>|[<>\n]|&(?!amp;|lt;|gt;)/g), [`<${link}|Open in Regrant>`]);
  const parts = text.split("`");
  assert.equal(parts.length % 2, 1, text);
  return parts.filter((_, index) => index % 2 === 1);
}

test("`text` shows users' words as they are, and `data` has them whole", async (t) => {
  const { grant, ask, sent, sentOne } = await startNotifying(t);

  await t.test("a recipient", async () => {
    for (const [recipient] of NAMES) {
      await ask({ recipient });
      const issued = await grant({ recipient });
      issued.set(DEMOTED);
      await expect(issued, CHANGED);
    }
    const bodies = (await sent()).map(({ body }) => body);
    for (const [recipient, span = recipient] of NAMES) {
      const about = bodies.filter(({ data }) => data.recipient === recipient);
      assert.deepEqual(Object.fromEntries(about.map((body) => [body.type, spansOf(body)])), {
        "request.pending": [span, "read:logs"],
        "grant.stale": [span, "read:logs", "staff"],
      });
    }
  });

  await t.test("a scope", async () => {
    await ask({ scope: "<!here> `a&b`" });
    assert.deepEqual(spansOf((await sentOne()).body), ["agent:a", "&lt;!here&gt; \\u0060a&amp;b\\u0060"]);
  });
});
