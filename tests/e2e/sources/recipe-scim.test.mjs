// The SCIM recipe on scim2-server, which leaves `groups` out of its users.
import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import test from "node:test";
import { ALLOW, CHANGED, expect, expectNoGrant, GONE } from "../support/expect.mjs";
import { configuration, root, startHost } from "../support/host.mjs";
import { reservePort } from "../support/ports.mjs";
import { withConfiguration } from "../support/settings.mjs";
import { client, expectRefusals, NO_SUBJECT, recipe, startServer, unjustified } from "./recipe-support.mjs";

const SERVER = join(dirname(process.env.PYTHON ?? join(root, "target/venv/bin/python")), "scim2-server");
const SCIM_TOKEN = "scim-token-for-tests";
const NO_MEMBER = unjustified(/\/group\//);

test("the SCIM recipe, on a real server", async (t) => {
  const port = await reservePort();
  const base = `http://127.0.0.1:${port}/v2`;
  const api = client(base, {
    authorization: `Bearer ${SCIM_TOKEN}`,
    "content-type": "application/scim+json",
  });
  const flags = ["--hostname", "127.0.0.1", "--port", `${port}`, "--bearer-token", SCIM_TOKEN];
  await startServer(t, SERVER, flags, {}, () => api("GET", "/Users"));

  const create = async (type, fields) =>
    (
      await api("POST", `/${type}s`, {
        schemas: [`urn:ietf:params:scim:schemas:core:2.0:${type}`],
        ...fields,
      })
    ).id;
  const patch = (path, ...Operations) =>
    api("PATCH", path, { schemas: ["urn:ietf:params:scim:api:messages:2.0:PatchOp"], Operations });
  let users = 0;
  const createUser = () => create("User", { userName: `user-${users++}`, active: true });

  const env = { SCIM_TOKEN, SCIM_GROUP: await create("Group", { displayName: "deployers" }) };
  const group = `/Groups/${env.SCIM_GROUP}`;
  const settings = configuration(recipe("scim", { "https://idp.example.com/scim/v2": base }));
  const host = await startHost(t, settings, { env });
  async function createMember() {
    const recipient = await createUser();
    await patch(group, { op: "add", path: "members", value: [{ value: recipient }] });
    return { recipient, user: `/Users/${recipient}` };
  }

  await t.test(
    "a grant outlasts another member's arrival, another group, and a new display name",
    async () => {
      const { recipient, user } = await createMember();
      assert.equal((await api("GET", user)).groups, undefined);
      const grant = await host.issue({ source: "scim", recipient });
      await createMember();
      await create("Group", { displayName: "chess", members: [{ value: recipient }] });
      await patch(user, { op: "replace", path: "displayName", value: "Kim" });
      await expect(grant, ALLOW);
    },
  );

  await t.test("a member of another group of the same name gets no grant", async () => {
    const recipient = await createUser();
    await create("Group", { displayName: "deployers", members: [{ value: recipient }] });
    await expectNoGrant(host, { source: "scim", recipient }, ...NO_MEMBER);
  });

  await t.test("doctor passes a member, and flags a user who is none", async (t) => {
    const doctor = (subject) => withConfiguration(t, settings, ["doctor", "--subject", subject], { env });
    const member = await doctor((await createMember()).recipient);
    assert.equal(member.code, 0, member.stdout + member.stderr);
    const stranger = await doctor(await createUser());
    assert.equal(stranger.code, 1, stranger.stdout + stranger.stderr);
    assert.match(stranger.stdout, /\/group\/Resources/);
  });

  const leave = ({ recipient }) => patch(group, { op: "remove", path: `members[value eq "${recipient}"]` });
  const disable = ({ user }) => patch(user, { op: "replace", path: "active", value: false });
  await expectRefusals(t, host, "scim", createMember, [
    ["the user leaves the group", leave, CHANGED, NO_MEMBER],
    ["the user is disabled", disable, CHANGED, unjustified(/active/)],
    ["the user is deleted", ({ user }) => api("DELETE", user), GONE, NO_SUBJECT],
    ["the group is emptied", () => patch(group, { op: "remove", path: "members" }), CHANGED, NO_MEMBER],
    ["the group is deleted", () => api("DELETE", group), CHANGED, NO_MEMBER],
  ]);
});
