// nginx and Traefik, running the configurations in docs/gateways.md.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { accessSync, appendFileSync, chmodSync, constants, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { binary, ISSUER, succeed, tempDir } from "../support/host.mjs";
import { exampleUnder, substitute } from "../support/manual.mjs";
import { reservePort } from "../support/ports.mjs";
import { asker, OVERRIDES, runGateway, startShop } from "./support/shop.mjs";

const [ADD_USER, ...TRY_IT] = exampleUnder("gateways.md", "Forward auth", "sh").split("\n");

function find(name) {
  for (const dir of [...process.env.PATH.split(delimiter), "/usr/sbin"]) {
    try {
      accessSync(join(dir, name), constants.X_OK);
      return join(dir, name);
    } catch {}
  }
  assert.fail(`${name} is not on PATH`);
}

/** Each writes its configuration into `dir`, and returns its arguments. */
const GATEWAYS = {
  nginx(dir, addresses, address) {
    const server = substitute(exampleUnder("gateways.md", "nginx", "nginx"), {
      ...addresses,
      "127.0.0.1:8080": address,
    });
    const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
      (name) => `${name}_temp_path ${name};`,
    );
    const main = `daemon off; pid nginx.pid; events {} http { access_log off; ${paths.join(" ")}\n${server}}`;
    writeFileSync(join(dir, "nginx.conf"), main);
    return ["-p", dir, "-c", "nginx.conf", "-e", "stderr"];
  },
  traefik(dir, addresses, address) {
    writeFileSync(
      join(dir, "shop.yml"),
      substitute(exampleUnder("gateways.md", "Traefik", "yaml"), addresses),
    );
    const command = substitute(exampleUnder("gateways.md", "Traefik", "sh"), {
      "127.0.0.1:8080": address,
      "/etc/traefik": dir,
    });
    return command.trim().split(" ").slice(1);
  },
};

async function startGateway(t, name, host, api) {
  const [dir, address] = [tempDir(t), `127.0.0.1:${await reservePort()}`];
  // nginx's workers run as another account when it is started by root.
  chmodSync(dir, 0o755);
  const users = ["ada", "bob"].map(
    (user) => `${user}:{SHA}${createHash("sha1").update(`${user}'s`).digest("base64")}\n`,
  );
  await succeed("sh", ["-ec", substitute(ADD_USER, { "/etc/regrant": dir })]);
  appendFileSync(join(dir, "agents.htpasswd"), users.join(""));
  chmodSync(join(dir, "agents.htpasswd"), 0o644);
  const addresses = { "http://127.0.0.1:7468": host.url, "127.0.0.1:3000": api, "/etc/regrant": dir };
  await runGateway(t, find(name), GATEWAYS[name](dir, addresses, address), { dir, address, ready: 401 });
  return `http://${address}`;
}

for (const name of Object.keys(GATEWAYS)) {
  test(name, async (t) => {
    const { host, api, received } = await startShop(t, name);
    const gateway = await startGateway(t, name, host, api);

    /** A grant of ada's, and `ask`, which gives a request's status and, for a refusal, its verdict. */
    async function open(fields) {
      const grant = await host.grant({ recipient: "ada", ...fields });
      return { grant, ask: asker(gateway, grant, { auth: "ada:ada's" }) };
    }

    await t.test(
      "a request passes, the role changes, and the very next one never reaches the API",
      async () => {
        const { grant, ask } = await open({ scope: "orders:read:*" });
        assert.equal(await ask("GET /orders/42?full=1"), "200");
        grant.demote();
        assert.equal(await ask("GET /orders/42?full=1"), "403 REFUSED_STALE source_changed");
        grant.garble();
        assert.equal(await ask("GET /orders/42?full=1"), "403 REFUSED_UNREACHABLE malformed");

        assert.deepEqual(
          received.map(({ line }) => line),
          ["GET /orders/42?full=1"],
        );
        const [{ headers }] = received;
        assert.deepEqual(
          [headers["x-agent"], headers["regrant-grant"], headers.authorization],
          ["ada", undefined, undefined],
        );
      },
    );

    await t.test("the manual's commands reach the API", async () => {
      host.registry.entries.bot = { scope_ceiling: "orders:*" };
      const script = substitute(TRY_IT.join("\n"), {
        "(regrant ": '("$0" ',
        "http://127.0.0.1:8080": gateway,
      });
      const env = { REGRANT_URL: host.url, REGRANT_KEY: ISSUER, no_proxy: "*" };
      assert.match(await succeed("sh", ["-ec", script, binary], { env }), /^HTTP\S+ 200 .*from the API$/s);
      assert.equal(received[0].headers["x-agent"], "bot");
    });

    await t.test("a bound single-use grant allows one request, with its body", async () => {
      const { ask } = await open({ scope: "orders:refund", bind: { "/params/id": "42" }, uses: 1 });
      assert.equal(await ask("POST /orders/43/refund"), "403 BLOCK wrong_arguments");
      assert.equal(await ask("POST /orders/42/refund", { auth: "ada:wrong" }), "401");
      assert.equal(await ask("POST /orders/42/refund", { body: "amount=40" }), "200");
      assert.equal(await ask("POST /orders/42/refund"), "403 BLOCK used_up");
      assert.deepEqual(
        received.map(({ body }) => body),
        ["amount=40"],
      );
    });

    await t.test("no grant, no route or another scope is refused", async () => {
      const { ask } = await open({ scope: "orders:read:42" });
      assert.equal(await ask("GET /orders/42", { headers: { "regrant-grant": "" } }), "403 BLOCK no_grant");
      assert.equal(await ask("GET /orders/43"), "403 BLOCK wrong_scope");
      assert.equal(await ask("DELETE /orders/42"), "403 BLOCK no_route");
      assert.equal(await ask("GET /admin"), "403 BLOCK no_route");
      assert.deepEqual(received, []);
    });

    await t.test("a client cannot name its own recipient, method or path", async () => {
      const { ask } = await open({ scope: "files" });
      const forged = {
        "x-agent": "ada",
        "x-original-method": "GET",
        "x-original-uri": "/files/a",
        "x-forwarded-method": "GET",
        "x-forwarded-uri": "/files/a",
        "regrant-decision": "ALLOW",
      };
      assert.equal(await ask("POST /orders/42/refund", { headers: forged }), "403 BLOCK wrong_scope");
      assert.equal(
        await ask("GET /files/a", { headers: forged, auth: "bob:bob's" }),
        "403 BLOCK wrong_recipient",
      );
      for (const headers of [{ "x-http-method-override": "DELETE" }, { "x-original-url": "/admin" }]) {
        assert.equal(await ask("GET /files/a", { headers }), "403 BLOCK ambiguous_request");
      }
      assert.equal(await ask("POST /files/a?_method=DELETE"), "403 BLOCK ambiguous_request");
      assert.deepEqual(received, []);
      assert.equal(await ask("GET /files/a", { headers: forged }), "200");
    });

    await t.test("no spelling of an override header reaches the API", async () => {
      const { ask } = await open({ scope: "files" });
      for (const override of OVERRIDES) {
        // nginx drops a header whose name it finds odd, and passes the request on without it.
        const answer = await ask("POST /files/a", { headers: { [override]: "DELETE" } });
        assert.match(answer, /^(200|403 BLOCK ambiguous_request)$/, override);
      }
      await ask("POST /files/a", { headers: { "x-http-method": "DELETE", connection: "x-http-method" } });
      assert.deepEqual(
        received.filter(({ headers }) => Object.values(headers).includes("DELETE")),
        [],
      );
    });

    await t.test("no spelling of another path passes as one that is granted", async () => {
      const { ask } = await open({ scope: "files" });
      const ways = [
        "..",
        "%2e%2e",
        ".%2E",
        "%252e%252e",
        "..;",
        "a/../..",
        "/..",
        "..%2f.",
        "..%5c.",
        "..\\.",
        "..%00",
      ];
      // A gateway may refuse a path itself, or tidy it before it asks.
      for (const way of ways) assert.match(await ask(`GET /files/${way}/orders/42`), /^40[03]/, way);
      assert.deepEqual(received, []);
    });

    await t.test("nothing passes while the host is down", async () => {
      const { ask } = await open({ scope: "files" });
      assert.equal(await ask("GET /files/a"), "200");
      await host.stop();
      assert.equal(await ask("GET /files/a"), "500");
      assert.equal(received.length, 1);
    });
  });
}
