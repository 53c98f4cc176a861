// OpenID AuthZEN Authorization API 1.0.
import assert from "node:assert/strict";
import { test } from "node:test";
import { CHECKER, ISSUER, verdict } from "../support/host.mjs";
import { exampleUnder, substitute } from "../support/manual.mjs";
import { send, startGate } from "./support/setup.mjs";

const [ONE, MANY, METADATA] = [
  "/access/v1/evaluation",
  "/access/v1/evaluations",
  "/.well-known/authzen-configuration",
];
const order = (id) => ({ resource: { type: "order", id } });
const outcome = ({ decision, context }) => `${decision} ${context.error?.status ?? context.reason}`;
const [PERMIT, OTHER_ORDER] = ["true source_unchanged", "false wrong_arguments"];

const MALFORMED = [
  { subject: { id: "agent:a" } },
  { subject: { type: "agent" } },
  { subject: "agent:a" },
  { subject: ["agent", "agent:a"] },
  { action: {} },
  { action: { name: 1 } },
  { action: ["orders:refund"] },
  { resource: { id: "42" } },
  { resource: { type: "order" } },
  { resource: { type: "order", id: 42 } },
  { resource: ["order", "42"] },
  { context: "x" },
];

test("AuthZEN", async (t) => {
  const host = await startGate(t, "");
  const post = (path, body, key = CHECKER) => host.request("POST", path, body, key);
  const one = async (body) => outcome((await post(ONE, body)).body);
  const many = async (body) => (await post(MANY, body)).body.evaluations?.map(outcome);
  /** A grant for order 42, and the manual's request with its token. */
  async function open(fields) {
    const grant = await host.grant({ scope: "orders:refund", bind: { "/id": "42" }, ...fields });
    return {
      grant,
      asked: JSON.parse(
        substitute(exampleUnder("gateways.md", "AuthZEN", "json"), { GRANT_TOKEN: grant.token }),
      ),
    };
  }
  const { asked } = await open();

  await t.test("a permit, and after the role changes a denial, are both 200 with the record", async () => {
    const { grant, asked } = await open();
    assert.deepEqual([await one(asked), await one(asked)], [PERMIT, PERMIT]);
    grant.demote();
    const { status, headers, body, text } = await post(ONE, asked);
    assert.deepEqual([status, headers.get("content-type"), body.decision], [200, "application/json", false]);
    assert.equal(verdict(body.context), "REFUSED_STALE source_changed");
    assert.doesNotMatch(text, /admin|viewer/);
    assert.deepEqual((await post(ONE, asked, ISSUER)).body.context.condition_delta.after, { role: "viewer" });
    assert.equal(
      await one({ ...asked, subject: { ...asked.subject, properties: { role: "admin" } } }),
      "false source_changed",
    );
    grant.garble();
    assert.equal(await one(asked), "false malformed");
  });

  await t.test("each part of the request is checked", async () => {
    assert.equal(await one({ ...asked, subject: { type: "agent", id: "agent:b" } }), "false wrong_recipient");
    assert.equal(await one({ ...asked, action: { name: "orders:read" } }), "false wrong_scope");
    assert.equal(await one({ ...asked, action: { name: "orders:*" } }), "false 400");
    assert.equal(await one({ ...asked, ...order("43") }), OTHER_ORDER);
    assert.equal(await one({ ...asked, context: undefined }), "false no_grant");

    const owned = (await open({ bind: { "/properties/owner": "ada" } })).asked;
    const of = (owner) => one({ ...owned, resource: { ...owned.resource, properties: { owner } } });
    assert.deepEqual([await of("ada"), await of("bob")], [PERMIT, OTHER_ORDER]);
  });

  await t.test("unknown fields are ignored at every level", async () => {
    const extra = { properties: { a: [1] }, later: { b: null } };
    const padded = Object.fromEntries(
      Object.entries(asked).map(([name, part]) => [name, { ...part, ...extra }]),
    );
    assert.equal(await one({ ...padded, ...extra }), PERMIT);
    assert.deepEqual(await many({ ...padded, evaluations: [extra], options: extra }), [PERMIT]);
  });

  await t.test("a missing or mistyped field, or a body that is no JSON object, is 400", async () => {
    const missing = [{ subject: undefined }, { action: undefined }, { resource: undefined }];
    const bodies = [...missing, ...MALFORMED].map((part) => JSON.stringify({ ...asked, ...part }));
    for (const path of [ONE, MANY]) {
      for (const body of [
        ...bodies,
        "",
        "{",
        "[]",
        JSON.stringify(asked).replace("{", '{"action":{"name":"x"},'),
      ]) {
        assert.equal((await post(path, body)).status, 400, `${path} ${body}`);
      }
    }
  });

  await t.test("a key and the JSON media type are required, and X-Request-ID always comes back", async () => {
    const cases = [
      [{}, 200],
      [{ "content-type": "Application/JSON; charset=utf-8" }, 200],
      [{ "content-type": "text/plain" }, 400],
      [{ authorization: "Bearer unknown" }, 401],
    ];
    for (const path of [ONE, MANY]) {
      for (const [more, status] of cases) {
        const headers = {
          authorization: `Bearer ${CHECKER}`,
          "content-type": "application/json",
          "x-request-id": "a 1",
          ...more,
        };
        const response = await send(host.url, path, { method: "POST", headers, body: JSON.stringify(asked) });
        assert.deepEqual([response.status, response.headers["x-request-id"]], [status, "a 1"]);
        if (status === 401) assert.match(response.headers["www-authenticate"], /^Bearer/);
      }
    }
  });

  await t.test("a batch answers in order, and an item's part replaces the default as a whole", async () => {
    const evaluations = [{}, order("43"), { context: { time: "now" } }, { action: { name: "x" } }, asked];
    const expected = [PERMIT, OTHER_ORDER, "false no_grant", "false wrong_scope", PERMIT];
    assert.deepEqual(await many({ ...asked, evaluations }), expected);
    assert.deepEqual(Object.keys((await post(MANY, { evaluations: [asked] })).body), ["evaluations"]);
  });

  await t.test("a batch with no items is a single evaluation", async () => {
    for (const evaluations of [undefined, []])
      assert.equal(outcome((await post(MANY, { ...asked, evaluations })).body), PERMIT);
  });

  await t.test("a bad item is denied, and the others are still decided", async () => {
    assert.deepEqual(await many({ evaluations: [{}, asked] }), ["false 400", PERMIT]);
    assert.deepEqual(await many({ ...asked, evaluations: [...MALFORMED, {}] }), [
      ...MALFORMED.map(() => "false 400"),
      PERMIT,
    ]);
  });

  await t.test("a batch stops where its semantic says, and checks nothing after that", async () => {
    const cases = [
      ["execute_all", ["42", "43", "42"], [PERMIT, OTHER_ORDER, PERMIT]],
      ["deny_on_first_deny", ["42", "43", "42"], [PERMIT, OTHER_ORDER]],
      ["deny_on_first_deny", ["42", "42"], [PERMIT, PERMIT]],
      ["permit_on_first_permit", ["43", "42", "42"], [OTHER_ORDER, PERMIT]],
      ["permit_on_first_permit", ["43", "44"], [OTHER_ORDER, OTHER_ORDER]],
    ];
    for (const [evaluations_semantic, ids, expected] of cases) {
      const { grant, asked } = await open();
      assert.deepEqual(
        await many({ ...asked, evaluations: ids.map(order), options: { evaluations_semantic } }),
        expected,
      );
      assert.equal((await grant.decisions()).length, expected.length);
    }
    const options = { evaluations_semantic: "deny_on_first_deny" };
    assert.deepEqual(await many({ evaluations: [{}, asked], options }), ["false 400"]);
    assert.equal(
      (await post(MANY, { evaluations: [asked], options: { evaluations_semantic: "any" } })).status,
      400,
    );
  });

  await t.test("a batch of 100 gets one permit from a single-use grant, and 101 are too many", async () => {
    const { asked } = await open({ uses: 1 });
    const refused = await post(MANY, { ...asked, evaluations: Array(101).fill({}) });
    assert.deepEqual([refused.status, /limit of 100/.test(refused.text)], [400, true]);
    const answers = await many({ ...asked, evaluations: Array(100).fill({}) });
    assert.deepEqual(answers.sort(), [...Array(99).fill("false used_up"), PERMIT]);
  });

  await t.test(
    "the metadata needs no key, and names the address that was asked or else public_url",
    async (t) => {
      const metadata = (url) => ({
        policy_decision_point: url,
        access_evaluation_endpoint: url + ONE,
        access_evaluations_endpoint: url + MANY,
      });
      const { status, headers, body } = await host.request("GET", METADATA, undefined, null);
      assert.deepEqual(
        [status, headers.get("content-type"), body],
        [200, "application/json", metadata(host.url)],
      );
      const named = await startGate(t, "", { top: 'public_url = "https://pdp.example/"' });
      assert.deepEqual((await named.request("GET", METADATA)).body, metadata("https://pdp.example"));
    },
  );
});
