import assert from "node:assert/strict";
import test from "node:test";
import { ALLOW, CHANGED, expect, expectNoGrant, GONE, unreachable } from "../support/expect.mjs";
import { configuration, defer, start, startHost, tempDir } from "../support/host.mjs";
import { reservePort } from "../support/ports.mjs";
import { tables, withConfiguration } from "../support/settings.mjs";
import { expectRefusals, NO_SUBJECT, recipe, unjustified } from "./recipe-support.mjs";
import { expectSeven } from "./support.mjs";

const POLICY = "sys/policies/acl/deploy";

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
    const answer = JSON.parse(text || "{}");
    return answer.auth ?? answer.data;
  }
  return { env, api };
}

test("the recipes, on a real Vault", async (t) => {
  const { env, api } = await startVault(t);
  const allow = (policy, ...paths) =>
    api("PUT", `sys/policies/acl/${policy}`, {
      policy: paths.map((path) => `path "${path}" { capabilities = ["read"] }`).join("\n"),
    });
  await allow("regrant", "secret/data/agents/*", "identity/entity/name/*", "identity/group/id/*", POLICY);
  const reader = await api("POST", "auth/token/create", { policies: ["regrant"], no_default_policy: true });
  env.VAULT_GROUP = (await api("POST", "identity/group", { name: "deployers" })).id;
  const recipes = recipe("vault") + recipe("entity");
  const host = await startHost(t, configuration(recipes), {
    env: { ...env, VAULT_TOKEN: reader.client_token },
  });
  const put = (subject, role, scope_ceiling = "read:*") =>
    api("POST", `secret/data/agents/${subject}`, { data: { role, scope_ceiling } });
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

  await t.test("a secret that does not cover the scope gives no grant", async () => {
    await put("narrow", "viewer", "read:notes");
    await expectNoGrant(host, { source: "vault", recipient: "narrow" }, 422, /scope_ceiling/);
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

  const group = `identity/group/id/${env.VAULT_GROUP}`;
  let entities = 0;
  async function createMember(recipient = `agent:${entities++}`) {
    const { id } = await api("POST", "identity/entity", { name: recipient, policies: ["read"] });
    await allow("deploy", "secret/data/deploy/*");
    await api("POST", group, { policies: ["deploy"], member_entity_ids: [id] });
    return { recipient, id, entity: `identity/entity/id/${id}` };
  }

  await t.test("an entity's other groups are no change", async () => {
    const { recipient, id } = await createMember();
    const grant = await host.issue({ source: "entity", recipient });
    for (const name of ["a", "b", "c", "d"])
      await api("POST", "identity/group", { name, member_entity_ids: [id] });
    for (let read = 0; read < 10; read++) await expect(grant, ALLOW);
  });

  async function makeAgain({ recipient, entity }) {
    await api("DELETE", entity);
    await createMember(recipient);
  }
  const editEntity =
    (fields) =>
    ({ entity }) =>
      api("POST", entity, fields);
  const editGroup = (fields) => () => api("POST", group, fields);
  await expectRefusals(t, host, "entity", createMember, [
    ["the entity is disabled", editEntity({ disabled: true }), CHANGED, unjustified(/disabled/)],
    ["the entity gets another policy", editEntity({ policies: ["read", "deny"] }), CHANGED],
    ["the entity is deleted", ({ entity }) => api("DELETE", entity), GONE, NO_SUBJECT],
    ["the entity is deleted and made again", makeAgain, CHANGED],
    ["the entity leaves the group", editGroup({ member_entity_ids: [] }), CHANGED, unjustified(/group_ids/)],
    ["the group loses the policy", editGroup({ policies: ["read"] }), CHANGED, unjustified(/policies/)],
    ["the policy is narrowed", () => allow("deploy", "secret/data/deploy/dev"), CHANGED],
    ["the policy is deleted", () => api("DELETE", POLICY), GONE, NO_SUBJECT],
    ["the group is deleted", () => api("DELETE", group), GONE, NO_SUBJECT],
  ]);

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
