// A request holds a token and a call. Anything else, or anything broken, is turned away.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { ALLOW, CHANGED, expect, expectProblem } from "../support/expect.mjs";
import { ADMIN, hostOnRegistry, wanted } from "../support/fixtures.mjs";
import { ISSUER, verdict } from "../support/host.mjs";

test("requests", async (t) => {
  const { registry, host } = await hostOnRegistry(t);
  const grant = await host.issue({ source: "registry" });
  const post = (path, body) => host.request("POST", path, body);

  await t.test("an ALLOW is 200 and a refusal 403, with the verdict in the headers", async () => {
    const summary = async (call) => {
      const { status, headers } = await post("/v1/check", call);
      return [
        status,
        ...["regrant-decision", "regrant-reason", "cache-control"].map((name) => headers.get(name)),
      ];
    };
    assert.deepEqual(await summary(grant.call), [200, "ALLOW", "source_unchanged", "no-store"]);
    assert.deepEqual(await summary({ ...grant.call, scope: "x" }), [403, "BLOCK", "wrong_scope", "no-store"]);
  });

  await t.test("a forged, altered or truncated token is BLOCK, and starts no read", async () => {
    const { token } = grant;
    assert.match(token, /^rg_[\w-]{43}$/);
    const places = [...token].map((_, index) => index);
    const withAt = (index, character) => token.slice(0, index) + character + token.slice(index + 1);
    const forgeries = [
      ...places.map((index) => token.slice(0, index)),
      ...places.map((index) => withAt(index, token[index] === "A" ? "B" : "A")),
      // The last character has two spare bits, which a lenient decoder would drop.
      withAt(45, String.fromCharCode(token.charCodeAt(45) + 1)),
      ...[
        `${token}=`,
        `${token} `,
        `${token}\0`,
        token.slice(3),
        token.toUpperCase(),
        `rg_${"A".repeat(43)}`,
      ],
      ...[
        createHash("sha256").update(token).digest("hex"),
        grant.grant.grant_id,
        JSON.stringify(grant.grant),
      ],
      ...[ISSUER, "' OR 1=1 --", "%", null, undefined],
    ];
    const reads = registry.requests.length;
    for (const forgery of forgeries) {
      const record = await grant.check({ token: forgery });
      assert.deepEqual([verdict(record), record.grant_id], ["BLOCK no_grant", null], forgery);
    }
    assert.equal(registry.requests.length, reads);
    await expect(grant, ALLOW);
  });

  await t.test("no request can bring a snapshot, a reading, an address, rules or the time", async () => {
    registry.entries["agent:a"] = { role: "viewer" };
    const smuggled = {
      source_snapshot: ADMIN,
      source_current: ADMIN,
      source_reachable: true,
      grant: grant.grant,
      url: registry.url,
      compare: { ignore: ["/role"] },
      now: "2026-06-05T21:00:00Z",
      issued_at: "2126-06-05T21:00:00Z",
      expires_at: "2126-06-05T21:00:00Z",
      status: "active",
    };
    const reads = registry.requests.length;
    for (const [field, value] of Object.entries(smuggled)) {
      for (const [path, body] of Object.entries({ "/v1/check": grant.call, "/v1/grants": wanted() })) {
        const answer = await post(path, { ...body, [field]: value });
        expectProblem(answer, 400, "invalid", /unknown field/);
        assert.equal(answer.body.field, field);
      }
    }
    expectProblem(await post("/v1/check", { ...grant.call, source: "registry" }), 400, "invalid");
    expectProblem(await post("/v1/grants", wanted({ source: registry.url })), 400, "invalid", /no source/);
    assert.equal(registry.requests.length, reads);
    assert.equal(verdict(await grant.check({ arguments: smuggled })), CHANGED);
    registry.entries["agent:a"] = ADMIN;
  });

  await t.test("a bad field is named", async () => {
    const badGrants = {
      recipient: [undefined, "", 7, "a\nb"],
      scope: [undefined, "", "read::logs", "read:*:dev", "read:lo*", ["read"]],
      source: [undefined, "nowhere"],
      ttl: [undefined, "soon", "15", "-1h", "0s", 900, "99999d"],
      subject: [7, { subject: 7 }, { other: "a" }, "a".repeat(1025)],
      bind: [[], { amount: 40 }],
      uses: [0, -1, 1.5, "1"],
      pending: ["yes"],
    };
    const badChecks = {
      token: [7, [grant.token]],
      recipient: [undefined, null, ""],
      scope: [undefined, "", "*", "read:*", "read:logs read:more"],
      continues: ["last", 7],
    };
    const rows = (path, body, fields) =>
      Object.entries(fields).flatMap(([field, values]) => values.map((value) => [path, body, field, value]));
    for (const [path, body, field, value] of [
      ...rows("/v1/grants", wanted(), badGrants),
      ...rows("/v1/grants", wanted({ ttl: undefined }), { ttl_hours: [0, -1, 1e300, 3_600_000, "1"] }),
      ...rows("/v1/check", grant.call, badChecks),
    ]) {
      const answer = await post(path, { ...body, [field]: value });
      expectProblem(answer, 400, "invalid", new RegExp(`^${field}: `));
      assert.equal(answer.body.field, field);
    }
    expectProblem(await post("/v1/grants", wanted({ ttl_hours: 1 })), 400, "invalid", /either/);
  });

  await t.test("a body that is not one JSON object is 400", async () => {
    const call = JSON.stringify(grant.call);
    for (const [body, detail] of [
      ["", /empty/],
      [call.slice(0, -1), /cut off/],
      [`${call} x`, /not JSON/],
      ["token=x", /line 1/],
      [JSON.stringify([grant.token, "agent:a", "read:logs", null, null]), /expected a JSON object/],
      [`{"scope":"delete:all",${call.slice(1)}`, /duplicate key/],
      [`{"arguments":{"a":1,"a":2},${call.slice(1)}`, /duplicate key/],
      [`{"arguments":"\\ud800",${call.slice(1)}`, /surrogate/],
    ]) {
      expectProblem(await post("/v1/check", body), 400, "invalid", detail);
    }
    assert.equal(verdict((await post("/v1/check", `\ufeff${call}\r\n`)).body), ALLOW);
  });

  await t.test("an unknown route, method, grant or filter is a problem document", async () => {
    expectProblem(await host.request("GET", "/v1/nothing"), 404, "not_found");
    expectProblem(await host.request("GET", "/v1/check"), 405, "invalid");
    for (const method of ["GET", "DELETE"]) {
      for (const id of ["g-0", "%ff", "%00"]) {
        expectProblem(await host.request(method, `/v1/grants/${id}`), 404, "not_found");
      }
    }
    for (const [name, value] of Object.entries({ limit: 1001, status: "lost", recipent: "a" })) {
      expectProblem(
        await host.request("GET", `/v1/grants?${name}=${value}`),
        400,
        "invalid",
        new RegExp(name),
      );
    }
  });

  await t.test("grants are listed newest first, a page at a time", async () => {
    const ids = [];
    for (let count = 0; count < 5; count++) {
      ids.unshift(
        (await host.issue({ source: "registry", recipient: "a&b", subject: "agent:a" })).grant.grant_id,
      );
    }
    const page = async (query) => {
      const { grants, next } = (await host.request("GET", `/v1/grants?recipient=a%26b&${query}`)).body;
      return [grants.map(({ grant_id }) => grant_id), next];
    };
    const [first, next] = await page("limit=3");
    assert.deepEqual([first, await page(`limit=3&after=${next}`)], [ids.slice(0, 3), [ids.slice(3), null]]);
    await host.request("DELETE", `/v1/grants/${ids[1]}`);
    assert.deepEqual(await page("status=revoked"), [[ids[1]], null]);
  });
});
