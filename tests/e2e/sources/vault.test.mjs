import assert from "node:assert/strict";
import test from "node:test";
import { ALLOW, CHANGED, expect, expectNoGrant, GONE, unreachable } from "../support/expect.mjs";
import { configuration, defer, start, startHost, tempDir } from "../support/host.mjs";
import { example } from "../support/manual.mjs";
import { reservePort } from "../support/ports.mjs";
import { tables, withConfiguration } from "../support/settings.mjs";
import { expectSeven } from "./support.mjs";

async function startVault(t) {
  const address = `127.0.0.1:${await reservePort()}`;
  const unset = Object.keys(process.env).filter((name) => name.startsWith("VAULT_"));
  const env = {
    ...Object.fromEntries(unset.map((name) => [name, undefined])),
    HOME: tempDir(t),
    CHECKPOINT_DISABLE: "1",
    VAULT_ADDR: `http://${address}`,
    VAULT_TOKEN: "root-token-for-tests",
  };
  const flags = [`-dev-listen-address=${address}`, `-dev-root-token-id=${env.VAULT_TOKEN}`];
  const { child, output, done } = start("vault", ["server", "-dev", "-dev-no-store-token", ...flags], {
    env,
  });
  defer(t, () => child.kill("SIGKILL") && done.catch(() => {}));
  env.UNSEAL_KEY = await new Promise((resolve, reject) => {
    child.stdout.on("data", () => {
      const found = /Unseal Key: (\S+)\n/.exec(output.stdout);
      if (found) resolve(found[1]);
    });
    done.then((exit) => reject(new Error(`vault exited: ${exit.stderr}`)), reject);
  });

  async function api(method, path, body) {
    const request = { method, headers: { "x-vault-token": env.VAULT_TOKEN }, body: JSON.stringify(body) };
    const response = await fetch(`${env.VAULT_ADDR}/v1/${path}`, request);
    const text = await response.text();
    assert.ok(response.ok, text);
    return text && JSON.parse(text).data;
  }
  return { env, api };
}

test("the recipes, on a real Vault", async (t) => {
  const { env, api } = await startVault(t);
  const recipes = example("sources.md", "[sources.vault]") + example("sources.md", "[sources.entity]");
  const host = await startHost(t, configuration(recipes), { env });
  const put = (subject, role) => api("POST", `secret/data/agents/${subject}`, { data: { role } });
  async function grantOn(subject) {
    await put(subject, "admin");
    const grant = await host.issue({ source: "vault", subject });
    await expect(grant, ALLOW);
    return grant;
  }

  await t.test("seven of seven", (t) => expectSeven(t, recipes, "vault", "vault.sh", { env }));

  await t.test("a new version is drift only if its data differ", async () => {
    const grant = await grantOn("changing");
    await put("changing", "admin");
    await expect(grant, ALLOW);
    await put("changing", "viewer");
    assert.deepEqual((await expect(grant, CHANGED)).changed, ["/data/data/role"]);
  });

  const removals = [
    ["deleted", "DELETE", "data"],
    ["destroyed", "PUT", "destroy", { versions: [1] }],
    ["forgotten", "DELETE", "metadata"],
  ];
  for (const [subject, method, route, body] of removals) {
    await t.test(`a secret that is ${subject} is gone`, async () => {
      const grant = await grantOn(subject);
      await api(method, `secret/${route}/agents/${subject}`, body);
      await expect(grant, GONE);
    });
  }

  await t.test("versions that start again are rolled back", async () => {
    await put("again", "admin");
    const grant = await grantOn("again");
    await api("DELETE", "secret/metadata/agents/again");
    await put("again", "admin");
    await expect(grant, unreachable("rolled_back"));
  });

  await t.test("an entity: its groups in any order, their policies, and its end", async () => {
    const { id } = await api("POST", "identity/entity", { name: "agent:a", policies: ["read"] });
    for (const name of ["deployers", "a", "b", "c", "d"]) {
      await api("POST", "identity/group", { name, policies: ["deploy"], member_entity_ids: [id] });
    }
    const grant = await host.issue({ source: "entity" });
    for (let read = 0; read < 10; read++) await expect(grant, ALLOW);
    await api("POST", "identity/group/name/deployers", { policies: ["read"] });
    assert.match((await expect(grant, CHANGED)).changed.join(), /^\/group\/data\/policies/);
    await api("POST", `identity/entity/id/${id}`, { disabled: true });
    await expectNoGrant(host, { source: "entity" }, 422, /disabled/);
    await api("DELETE", `identity/entity/id/${id}`);
    await expect(grant, GONE);
  });

  await t.test("doctor finds that request_id moves", async (t) => {
    await put("noisy", "admin");
    const url = `${env.VAULT_ADDR}/v1/secret/data/agents/noisy`;
    const vault = { kind: "http", url, headers: { "X-Vault-Token": env.VAULT_TOKEN } };
    const { stdout } = await withConfiguration(t, configuration(tables({ vault })), ["doctor", "--json"]);
    assert.deepEqual(JSON.parse(stdout).sources[0].paste, ['ignore = ["/request_id"]']);
  });

  await t.test("a sealed Vault and a missing mount are outages", async () => {
    const grant = await grantOn("steady");
    await api("PUT", "sys/seal");
    await expect(grant, unreachable("source_error"), /503/);
    await api("PUT", "sys/unseal", { key: env.UNSEAL_KEY });
    await expect(grant, ALLOW);
    await api("DELETE", "sys/mounts/secret");
    await expect(grant, unreachable("source_error"), /404/);
  });
});
