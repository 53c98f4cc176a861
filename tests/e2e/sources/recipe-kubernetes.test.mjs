// The Kubernetes recipe on a real API server.
import { generateKeyPairSync } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { createAuthority } from "../support/certificates.mjs";
import { ALLOW, CHANGED, expect, expectNoGrant, GONE, unreachable } from "../support/expect.mjs";
import { configuration, startHost, tempDir } from "../support/host.mjs";
import { reservePort } from "../support/ports.mjs";
import {
  client,
  eventually,
  expectRefusals,
  NO_SUBJECT,
  recipe,
  startServer,
  unjustified,
} from "./recipe-support.mjs";

const ADMIN = "admin-token-for-tests";
const RBAC = "rbac.authorization.k8s.io";
const ACCOUNTS = "/api/v1/namespaces/shop/serviceaccounts";
const ROLES = `/apis/${RBAC}/v1/namespaces/shop/roles`;
const BINDINGS = `/apis/${RBAC}/v1/namespaces/shop/rolebindings`;
const [ROLE, BINDING] = [`${ROLES}/deployer`, `${BINDINGS}/deployers`];
const RULE = { apiGroups: ["apps"], resources: ["deployments"], verbs: ["get", "update"] };
const NOT_BOUND = unjustified(/\/binding\/subjects/);

const flags = (settings) => Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
const account = (name, namespace = "shop") => ({ kind: "ServiceAccount", name, namespace });

/** Starts etcd and an API server in `cwd`, which then holds `ca.crt`. `as` gives a client for a token. */
async function startCluster(t, cwd) {
  const [store, peer] = [
    `http://127.0.0.1:${await reservePort()}`,
    `http://127.0.0.1:${await reservePort()}`,
  ];
  const etcd = flags({
    "data-dir": "etcd",
    "listen-client-urls": store,
    "advertise-client-urls": store,
    "listen-peer-urls": peer,
    "initial-advertise-peer-urls": peer,
    "initial-cluster": `default=${peer}`,
  });
  await startServer(t, "etcd", etcd, { cwd }, () => client(store)("GET", "/health"));

  const authority = await createAuthority(t);
  const [ca, { key, cert }] = [readFileSync(authority.caFile), await authority.sign()];
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const files = {
    "ca.crt": ca,
    "server.crt": cert,
    "server.key": key,
    "accounts.key": privateKey.export({ type: "sec1", format: "pem" }),
    "tokens.csv": `${ADMIN},admin,admin,system:masters\n`,
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  const port = await reservePort();
  const url = `https://127.0.0.1:${port}`;
  const server = flags({
    "etcd-servers": store,
    "bind-address": "127.0.0.1",
    "advertise-address": "127.0.0.1",
    "endpoint-reconciler-type": "none",
    "secure-port": port,
    "tls-cert-file": "server.crt",
    "tls-private-key-file": "server.key",
    "authorization-mode": "RBAC",
    "token-auth-file": "tokens.csv",
    "service-account-issuer": url,
    "service-account-key-file": "accounts.key",
    "service-account-signing-key-file": "accounts.key",
    "service-cluster-ip-range": "10.0.0.0/24",
  });
  const as = (token) => client(url, { authorization: `Bearer ${token}` }, { ca });
  await startServer(t, "kube-apiserver", server, { cwd }, () => as(ADMIN)("GET", "/readyz"));
  return { url, as };
}

test("the Kubernetes recipe, on a real API server", async (t) => {
  const dir = tempDir(t);
  const { url, as } = await startCluster(t, dir);
  const api = as(ADMIN);
  const create = (path, name, fields) => api("POST", path, { metadata: { name }, ...fields });
  const patch = (path, fields) =>
    api("PATCH", path, fields, { "content-type": "application/merge-patch+json" });
  const bind = (name, role, subjects, kind = "Role") =>
    create(BINDINGS, name, { roleRef: { apiGroup: RBAC, kind, name: role }, subjects });
  const remove = (collection, name) => api("DELETE", `${collection}?fieldSelector=metadata.name=${name}`);

  let accounts = 0;
  async function createDeployer() {
    const recipient = `worker-${accounts++}`;
    await create(ACCOUNTS, recipient);
    await Promise.all([remove(ROLES, "deployer"), remove(BINDINGS, "deployers")]);
    await create(ROLES, "deployer", { rules: [RULE] });
    await bind("deployers", "deployer", [account("colleague"), account(recipient)]);
    return { recipient, path: `${ACCOUNTS}/${recipient}` };
  }

  await create("/api/v1/namespaces", "shop");
  await create(ACCOUNTS, "regrant");
  const rules = [
    { verbs: ["get"], apiGroups: [""], resources: ["serviceaccounts"] },
    { verbs: ["get"], apiGroups: [RBAC], resources: ["rolebindings"], resourceNames: ["deployers"] },
    { verbs: ["get"], apiGroups: [RBAC], resources: ["roles"], resourceNames: ["deployer"] },
  ];
  await create(ROLES, "regrant", { rules });
  await bind("regrant", "regrant", [account("regrant")]);
  const { token } = (await api("POST", `${ACCOUNTS}/regrant/token`, { spec: {} })).status;
  writeFileSync(join(dir, "token"), token);
  // The authorizer learns of a new binding a moment later.
  await eventually(() => as(token)("GET", `${ACCOUNTS}/regrant`));
  const places = {
    "https://kubernetes.default.svc": url,
    "/var/run/secrets/kubernetes.io/serviceaccount": dir,
  };
  const host = await startHost(t, configuration(recipe("kubernetes", places)));

  await t.test("a grant outlasts labels, annotations and subjects in another order", async () => {
    const { recipient, path } = await createDeployer();
    const grant = await host.issue({ source: "kubernetes", recipient });
    const metadata = { labels: { team: "web" }, annotations: { note: "seen" } };
    for (const object of [path, ROLE, BINDING]) await patch(object, { metadata });
    await patch(BINDING, { subjects: [account(recipient), account("colleague")] });
    await expect(grant, ALLOW);
  });

  await t.test("a grant outlasts colleagues who come and go, and the Role's other rules", async () => {
    const { recipient } = await createDeployer();
    const grant = await host.issue({ source: "kubernetes", recipient });
    await patch(BINDING, { subjects: [account("newcomer"), account(recipient, "lab"), account(recipient)] });
    await patch(ROLE, { rules: [{ apiGroups: [""], resources: ["pods"], verbs: ["list"] }, RULE] });
    await expect(grant, ALLOW);
  });

  await t.test("another's ServiceAccount cannot stand in for a deleted one", async () => {
    const { recipient, path } = await createDeployer();
    await api("DELETE", path);
    await expectNoGrant(host, { source: "kubernetes", recipient, subject: "regrant" }, 422, /\/account\//);
  });

  async function makeAgain({ recipient, path }) {
    await api("DELETE", path);
    await create(ACCOUNTS, recipient);
  }
  async function deleteHeld({ path }) {
    await patch(path, { metadata: { finalizers: ["example.com/hold"] } });
    await api("DELETE", path);
  }
  const replaceWith =
    (others) =>
    ({ recipient }) =>
      patch(BINDING, { subjects: [account("colleague"), ...others(recipient)] });
  async function bindToClusterRole({ recipient }) {
    await api("DELETE", BINDING);
    await bind("deployers", "deployer", [account("colleague"), account(recipient)], "ClusterRole");
  }
  const narrow = (change) => () => patch(ROLE, { rules: [{ ...RULE, ...change }] });
  const noRule = unjustified(/\/role\/rules/);
  await expectRefusals(t, host, "kubernetes", createDeployer, [
    ["the ServiceAccount is deleted", ({ path }) => api("DELETE", path), GONE, NO_SUBJECT],
    ["it is deleted and made again", makeAgain, CHANGED],
    ["it is deleted, and a finalizer holds it", deleteHeld, CHANGED],
    ["it is removed from the binding", replaceWith(() => []), CHANGED, NOT_BOUND],
    [
      "another namespace's takes its place",
      replaceWith((name) => [account(name, "lab")]),
      CHANGED,
      NOT_BOUND,
    ],
    ["a User takes its place", replaceWith((name) => [{ kind: "User", name }]), CHANGED, NOT_BOUND],
    ["the binding is emptied", () => patch(BINDING, { subjects: null }), CHANGED, NOT_BOUND],
    ["the binding is deleted", () => api("DELETE", BINDING), GONE, NO_SUBJECT],
    ["the binding points at a ClusterRole of that name", bindToClusterRole, CHANGED, unjustified(/roleRef/)],
    ["the Role is deleted", () => api("DELETE", ROLE), GONE, NO_SUBJECT],
    ["the rule loses a verb", narrow({ verbs: ["get"] }), CHANGED, noRule],
    ["the rule is narrowed to one name", narrow({ resourceNames: ["web"] }), CHANGED, noRule],
  ]);

  await t.test("the loss of Regrant's own permission is an outage", async () => {
    const grant = await host.issue({ source: "kubernetes", recipient: (await createDeployer()).recipient });
    await patch(`${ROLES}/regrant`, { rules: rules.slice(1) });
    await eventually(() => expect(grant, unreachable("source_error"), /account.*403/));
  });
});
