// The forward-auth endpoint, asked directly, in the way that each gateway asks.
import assert from "node:assert/strict";
import { test } from "node:test";
import { configuration, startHost } from "../support/host.mjs";
import { exampleUnder } from "../support/manual.mjs";
import { send, startGate } from "./support/setup.mjs";
import { OVERRIDES } from "./support/shop.mjs";

const table = (name, gateway, routes) => `[forward_auth.${name}]
gateway = "${gateway}"
recipient = "agent:a"
routes = [${routes}]
`;
const ROUTES = `
  { method = "GET", path = "/admin/users", scope = "admin" },
  { method = "GET", path = "/orders/{id}", scope = "orders:{id}" },
  { method = "*", path = "/*", scope = "public" },
`;

test("forward auth", async (t) => {
  const families = { shop: "envoy", nginx: "nginx", traefik: "traefik" };
  const host = await startGate(
    t,
    Object.entries(families)
      .map((entry) => table(...entry, ROUTES))
      .join(""),
  );
  const recipe = exampleUnder("gateways.md", "Envoy", "yaml");
  const [, prefix] = /path_prefix: (\S+)/.exec(recipe);

  async function ask({ token }, line, headers, base = prefix) {
    const [method, path = ""] = line.split(" ");
    const response = await send(host.url, base + path, {
      method,
      headers: { "regrant-grant": token, ...headers },
    });
    assert.doesNotMatch(response.text, /viewer/);
    return `${response.status} ${response.headers["regrant-decision"]} ${response.headers["regrant-reason"]}`;
  }
  const ALLOWED = "200 ALLOW source_unchanged";

  await t.test("Envoy: a request passes until the role changes, and each leaves evidence", async () => {
    const grant = await host.grant({ scope: "orders:42 public" });
    assert.equal(await ask(grant, "GET /orders/42?full=1"), ALLOWED);
    assert.equal(await ask(grant, "PATCH /"), ALLOWED);
    grant.demote();
    assert.equal(await ask(grant, "GET /orders/42"), "403 REFUSED_STALE source_changed");
    assert.deepEqual(
      (await grant.decisions()).map(({ key }) => key),
      Array(3).fill("forward_auth:shop"),
    );
  });

  await t.test("bind sees the method, the path, the query and the decoded placeholders", async () => {
    const call = { method: "GET", path: "/orders/a%20b:*", query: "x=1", params: { id: "a b:*" } };
    const grant = await host.grant({ scope: "orders:a%20b%3A%2A", bind: { "": call } });
    assert.equal(await ask(grant, "GET /orders/a%20b:*?x=1"), ALLOWED);
    assert.equal(await ask(grant, "GET /orders/a%20b:*?x=2"), "403 BLOCK wrong_arguments");
  });

  await t.test("no spelling of a strict route falls through to a lax one", async () => {
    const grant = await host.grant({ scope: "public" });
    assert.equal(await ask(grant, "GET /admin/%75sers"), "403 BLOCK wrong_scope");
    const paths = [
      ...["/x/../admin/users", "/./admin/users", "/x/%2E%2e/admin/users", "//admin/users", "/admin//users"],
      ...["/admin%2Fusers", "/admin%5Cusers", "/admin;x/users", "/admin/users%3F", "/admin/%2575sers"],
      ...["/admin/users%00", "/admin/users%ff", "/ADMIN/users", "/admin/users/"],
    ];
    for (const line of [...paths.map((path) => `GET ${path}`), "HEAD /admin/users"]) {
      assert.equal(await ask(grant, line), "403 BLOCK ambiguous_request", line);
    }
  });

  await t.test("an override header is refused, whatever stands between its words", async () => {
    const grant = await host.grant({ scope: "public" });
    for (const name of OVERRIDES)
      assert.equal(await ask(grant, "POST /a", { [name]: "x" }), "403 BLOCK ambiguous_request", name);
    for (const name of ["X-HTTP-Methods", "X1HTTP1Method", "X-Payment-Method", "X-Callback-URL"])
      assert.equal(await ask(grant, "POST /a", { [name]: "x" }), ALLOWED, name);
  });

  await t.test("a _method parameter is refused, however it is spelt", async () => {
    const grant = await host.grant({ scope: "public" });
    for (const name of ["_method", "%5Fmethod", ".method", "+_method", "a=1&_method"])
      assert.equal(await ask(grant, `POST /a?${name}=DELETE`), "403 BLOCK ambiguous_request", name);
    for (const query of ["x_method=DELETE", "method=DELETE", "a=_method"])
      assert.equal(await ask(grant, `POST /a?${query}`), ALLOWED, query);
  });

  await t.test("only the configured family's headers count, once each", async () => {
    const grant = await host.grant({ scope: "public" });
    const own = {
      nginx: { "x-original-method": "GET", "x-original-uri": "/a" },
      traefik: { "x-forwarded-method": "GET", "x-forwarded-uri": "/a" },
    };
    const by = (name, headers) => ask(grant, "GET", headers, `/v1/forward-auth/${name}`);
    assert.equal(
      await ask(grant, "GET /admin/users", { ...own.nginx, ...own.traefik }),
      "403 BLOCK wrong_scope",
    );
    assert.deepEqual([await by("nginx", own.nginx), await by("traefik", own.traefik)], [ALLOWED, ALLOWED]);
    assert.equal(await by("nginx", own.traefik), "403 BLOCK bad_request");
    assert.equal(await by("traefik", own.nginx), "403 BLOCK bad_request");
    assert.equal(
      await by("nginx", { ...own.nginx, "x-original-uri": ["/a", "/admin/users"] }),
      "403 BLOCK bad_request",
    );
    assert.equal(await by("unknown", own.nginx), "403 BLOCK no_route");
  });
});

test("a gateway table that cannot be meant does not load", async (t) => {
  const route = (method, path, scope) =>
    table("a", "nginx", `{ method = "${method}", path = "${path}", scope = "${scope}" }`);
  const mistakes = [
    [route("get", "/a", "a"), /method.*capitals/],
    [route("GET", "/a/*/b", "a"), /path.*expected a path/],
    [route("GET", "/a", "a:{id}"), /scope.*placeholder/],
    [table("a", "nginx", ""), /routes.*required/],
    [table("a", "apache", ROUTES), /gateway.*nginx/],
    ['[mcp.a]\nupstream = "http://127.0.0.1:1"', /either recipient or recipient_header/],
    ['[mcp.a]\nupstream = "http://127.0.0.1:1"\nrecipient = "a"\nscopes = { t = "files:*" }', /scopes/],
  ];
  for (const [tables, stderr] of mistakes)
    await assert.rejects(startHost(t, configuration(tables)), { code: 2, stderr }, tables);
});
