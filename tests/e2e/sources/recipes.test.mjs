// The recipes of docs/sources.md, each on a stand-in that answers as its service is documented to.
import assert from "node:assert/strict";
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { createAuthority } from "../support/certificates.mjs";
import { ALLOW, CHANGED, expect, expectNoGrant, GONE, unreachable } from "../support/expect.mjs";
import { configuration, startHost, tempDir } from "../support/host.mjs";
import { example } from "../support/manual.mjs";
import { startService } from "./support.mjs";

const TOKEN = "the-token";
const ERROR = unreachable("source_error");
const notFound = (body) => ({ status: 404, body });

test("the recipes", async (t) => {
  const replies = {};
  const service = await startService(t, ({ method, url, headers }) => {
    if (method === "POST" && url.pathname.endsWith("/token")) return { body: { access_token: TOKEN } };
    if (headers.authorization !== `Bearer ${TOKEN}`) return { status: 401 };
    return replies[url.pathname + url.search] ?? notFound("<html>no such route</html>");
  });
  const dir = tempDir(t);
  writeFileSync(join(dir, "token"), TOKEN);
  copyFileSync((await createAuthority(t)).caFile, join(dir, "ca.crt"));
  const recipes = ["scim", "keycloak", "graph", "github", "kubernetes"]
    .map((name) => example("sources.md", `[sources.${name}]`))
    .join("")
    .replace(/https?:\/\/[^/"]+/g, service.url)
    .replaceAll("/var/run/secrets/kubernetes.io/serviceaccount", dir);
  const variables = [...recipes.matchAll(/\$\{(\w+)\}/g)].map(([, name]) => [name, TOKEN]);
  const host = await startHost(t, configuration(recipes), { env: Object.fromEntries(variables) });
  const issue = (source) => host.issue({ source, recipient: "u1" });
  const expectUnjustified = (source, path) => expectNoGrant(host, { source, recipient: "u1" }, 422, path);

  await t.test("SCIM", async () => {
    const path = "/scim/v2/Users/u1";
    function serve(ids, active = true) {
      const meta = { version: `W/"${service.requests.length}"` };
      replies[path] = {
        body: { id: "u1", active, meta, groups: ids?.map((value) => ({ value, display: "" })) },
      };
    }
    serve(undefined);
    const groupless = await issue("scim");
    await expect(groupless, ALLOW);
    serve(["a", "b"]);
    await expect(groupless, CHANGED);
    const grant = await issue("scim");
    serve(["b", "a"]);
    await expect(grant, ALLOW);
    serve(undefined);
    await expect(grant, CHANGED);
    serve(["a", "b"], false);
    await expect(grant, CHANGED);
    await expectUnjustified("scim", /active/);
    replies[path] = notFound({ schemas: ["urn:ietf:params:scim:api:messages:2.0:Error"], status: "404" });
    await expect(grant, GONE);
  });

  await t.test("Keycloak", async () => {
    const user = "/admin/realms/acme/users/u1";
    const roles = `${user}/role-mappings/realm/composite`;
    const held = Array.from({ length: 100 }, (_, id) => ({ id, name: `role-${id}` }));
    replies[user] = { body: { id: "u1", enabled: true } };
    replies[roles] = { body: held };
    const grant = await issue("keycloak");
    held.reverse();
    await expect(grant, ALLOW);
    held.pop();
    await expect(grant, CHANGED);
    replies[user].body.enabled = false;
    await expectUnjustified("keycloak", /enabled/);
    replies[user] = replies[roles] = notFound({ error: "Realm not found." });
    await expect(grant, ERROR);
    replies[user] = replies[roles] = notFound({ error: "User not found" });
    await expect(grant, GONE);
  });

  await t.test("Microsoft Graph", async () => {
    const [user, groups] = ["/v1.0/users/u1?$select=accountEnabled", "/v1.0/users/u1/transitiveMemberOf"];
    function serve(...pages) {
      const address = (page) => groups + (page > 0 ? `?$skiptoken=${page}` : "");
      for (const [page, ids] of pages.entries()) {
        const next = page + 1 < pages.length ? service.url + address(page + 1) : undefined;
        replies[address(page)] = { body: { "@odata.nextLink": next, value: ids.map((id) => ({ id })) } };
      }
    }
    replies[user] = { body: { "@odata.context": "users(accountEnabled)", accountEnabled: true } };
    serve(["a"], [], ["b"]);
    const grant = await issue("graph");
    serve(["b", "a"]);
    await expect(grant, ALLOW);
    serve(["a"], [], []);
    await expect(grant, CHANGED);
    replies[user].body.accountEnabled = false;
    await expectUnjustified("graph", /accountEnabled/);
    replies[user] = replies[groups] = notFound({ error: { code: "Request_ResourceNotFound" } });
    await expect(grant, GONE);
  });

  await t.test("GitHub", async () => {
    const path = "/repos/acme/app/collaborators/u1/permission";
    replies[path] = { body: { permission: "write", role_name: "maintain", user: { login: "u1", id: 1 } } };
    const grant = await issue("github");
    await expect(grant, ALLOW);
    replies[path].body.role_name = "write";
    assert.deepEqual((await expect(grant, CHANGED)).changed, ["/role_name"]);
    for (const status of [403, 404, 429]) {
      replies[path] = { status };
      await expect(grant, ERROR);
    }
  });

  await t.test("Kubernetes", async () => {
    const namespace = "/apis/rbac.authorization.k8s.io/v1/namespaces/shop";
    const metadata = { resourceVersion: "1" };
    const binding = { metadata, roleRef: { kind: "Role", name: "deployer" }, subjects: [{ name: "u1" }] };
    const role = { metadata, rules: [{ resources: ["deployments"], verbs: ["get", "update"] }] };
    replies[`${namespace}/rolebindings/deployers`] = { body: binding };
    replies[`${namespace}/roles/deployer`] = { body: role };
    const grant = await issue("kubernetes");
    await expectNoGrant(host, { source: "kubernetes", recipient: "stranger" }, 422, /subjects/);
    metadata.resourceVersion = "2";
    await expect(grant, ALLOW);
    role.rules[0].verbs.pop();
    await expect(grant, CHANGED);
    delete binding.subjects;
    assert.ok((await expect(grant, CHANGED)).changed.includes("/binding/subjects"));
    replies[`${namespace}/roles/deployer`] = notFound({ kind: "Status", reason: "NotFound", code: 404 });
    await expect(grant, GONE);
  });
});
