// Which events make a notice, what it holds, and that each makes only one.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fakeClock, MINUTE } from "../support/clock.mjs";
import { DEMOTED, GARBLED, IN_SUPPORT, MEMBER, PROMOTED } from "../support/directory.mjs";
import { ALLOW, CHANGED, expect, GONE, unreachable } from "../support/expect.mjs";
import { expectOn, pathOf, REVOKED, revoke } from "../support/grants.mjs";
import { together } from "../support/load.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { asHolder, asIssuer, ok, RENEWABLE } from "../support/renewals.mjs";
import { eachStore, postgresStore } from "../support/stores.mjs";
import { grantsIn, idsOf, startNotifying } from "./receiver.mjs";

const PUBLIC_URL = "https://regrant.example";
const MALFORMED = unreachable("malformed");

const summaryOf = ({ grant: { grant_id, recipient, scope, source, subject } }) => ({
  grant_id,
  recipient,
  scope,
  source,
  subject,
});

/** An outage is told once in each five minutes of the clock. This offset leaves four of them. */
const earlyInPeriod = () => 6 * MINUTE - (Math.floor(Date.now() / 1000) % (5 * MINUTE));

eachStore("notices", async (t, store) => {
  const rules = { staff: IN_SUPPORT, plain: {}, observed: { mode: "observe" } };
  const top = `public_url = "${PUBLIC_URL}"`;
  const { host, directory, grant, ask, sent, sentOne } = await startNotifying(t, { store, rules, top });

  await t.test("request.pending has the form that Standard Webhooks gives", async () => {
    const request = await ask();
    const { id, method, headers, body } = await sentOne();
    assert.deepEqual([method, headers["content-type"]], ["POST", "application/json"]);
    assert.match(id, /^msg_\w+$/);
    assert.match(headers["webhook-timestamp"], /^\d+$/);
    assert.match(headers["webhook-signature"], /^v1,[\w+/]{43}=$/);
    const { text, timestamp, ...rest } = body;
    const link = `${PUBLIC_URL}/console/#grants/${request.id}`;
    const data = { ...summaryOf(request), expires_at: request.grant.expires_at };
    assert.deepEqual(rest, { type: "request.pending", data, link, unfurl_links: false });
    assert.match(timestamp, /^\d{4}-\d\d-\d\dT[\d:.]+Z$/);
    assert.equal(Date.parse(timestamp), Date.parse(request.grant.issued_at));
    assert.match(text, /^`agent:a` asks for `read:logs`/);
    assert.ok(text.endsWith(`<${link}|Open in Regrant>`), text);
  });

  await t.test("a request is told once, however often it is repeated or checked", async () => {
    const wanted = { ...directory.add().fields, pending: true, idempotency_key: "once" };
    const request = await host.issue(wanted);
    await together(4, () => host.issue(wanted));
    await expect(request, "BLOCK pending");
    await ok(host.request("POST", `${pathOf(request)}/approve`, {}));
    await expect(request, ALLOW);
    assert.deepEqual(grantsIn(await sent()), [request.grant.grant_id]);
  });

  await t.test("an issue, an ALLOW, a BLOCK and an observed refusal are not told", async () => {
    const [issued, observed] = [await grant(), await grant({ source: "observed" })];
    await expect(issued, ALLOW);
    await revoke(host, issued);
    issued.set(DEMOTED);
    await expect(issued, REVOKED);
    observed.set(DEMOTED);
    await expect(observed, CHANGED);
    assert.deepEqual(await sent(), []);
  });

  await t.test("grant.stale names the reason and the paths", async () => {
    const issued = await grant();
    issued.set(PROMOTED);
    const refusal = await expect(issued, CHANGED);
    const { body } = await sentOne();
    assert.deepEqual(
      [body.type, body.data, body.link],
      [
        "grant.stale",
        { ...summaryOf(issued), reason: "source_changed", changed: ["/title"] },
        `${PUBLIC_URL}/console/#grants/${issued.id}`,
      ],
    );
    assert.equal(Date.parse(body.timestamp), Date.parse(refusal.decision_timestamp));

    const deleted = await grant();
    deleted.set(undefined);
    await expect(deleted, GONE);
    assert.equal((await sentOne()).body.data.reason, "subject_gone");
  });

  await t.test("a grant is told stale once, until it has been good again", async () => {
    const issued = await grant();
    const ids = new Set();
    for (const mend of [() => issued.set(MEMBER), () => ok(asIssuer(host, issued, {})), () => {}]) {
      issued.set({ ...MEMBER, desk: ids.size });
      await together(10, () => expect(issued, CHANGED));
      issued.set({ ...PROMOTED, desk: ids.size });
      await expect(issued, CHANGED);
      ids.add((await sentOne()).id);
      await mend();
      await issued.check();
    }
    assert.equal(ids.size, 3);
  });

  await t.test("a stale grant that its holder renews at once is not told, and any other is", async () => {
    const [renewed, left, demoted] = await together(3, () => grant(RENEWABLE));
    left.set(PROMOTED);
    demoted.set(DEMOTED);
    renewed.set(PROMOTED);
    for (const issued of [left, demoted, renewed]) await expect(issued, CHANGED);
    await ok(asHolder(host, renewed));
    assert.deepEqual(grantsIn(await sent()), idsOf([left, demoted]));
  });

  await t.test("a delegated grant's refusal is told of the grant that went stale", async () => {
    const root = await grant({ delegable: true });
    const children = await together(2, () => host.issue({ parent: root.token, recipient: "agent:b" }));
    root.set(DEMOTED);
    for (const issued of [...children, root]) await expect(issued, CHANGED);
    assert.deepEqual(grantsIn(await sent()), [root.id]);
  });
});

test("no notice holds a source's value, an argument or a token", async (t) => {
  const { directory, grant, sent } = await startNotifying(t);
  const entry = (word) => Object.fromEntries([..."abcdefghijkl"].map((key) => [key, `private-${word}`]));
  const bound = { source: "plain", pending: true, bind: { "/amount": "private-argument" } };
  const [request, issued] = [
    await grant(bound, entry("old")),
    await grant({ source: "plain" }, entry("old")),
  ];
  issued.set(entry("new"));
  await issued.check({ arguments: { note: "private-argument" } });
  directory.handler = (_, response) => response.writeHead(500, "private-status").end("private-error");
  await issued.check();

  const deliveries = await sent();
  const byType = Object.fromEntries(deliveries.map(({ body }) => [body.type, body]));
  assert.deepEqual(Object.keys(byType).sort(), ["grant.stale", "request.pending", "source.down"]);
  assert.equal(byType["grant.stale"].data.changed.length, 10);
  for (const hidden of ["private-", request.token, issued.token, directory.url]) {
    assert.ok(!JSON.stringify(deliveries).includes(hidden), hidden);
  }
});

test("source.down is told when a source goes down, and at most once in five minutes", async (t) => {
  const { grant, sent, sentOne, setClock } = await startNotifying(t, { clock: fakeClock(t) });
  const start = earlyInPeriod();
  setClock(start);
  const issued = await grant();
  async function flap() {
    issued.set(MEMBER);
    await expect(issued, ALLOW);
    issued.set(GARBLED);
    await together(5, () => expect(issued, MALFORMED));
  }
  await flap();
  const { id, body } = await sentOne();
  assert.deepEqual([body.type, body.data], ["source.down", { source: "staff", reason: "malformed" }]);
  assert.match(body.link, /^http:\/\/127\.0\.0\.1:\d+\/console\/#sources\/staff$/);

  async function stillDownAfter(minutes) {
    setClock(start + minutes * MINUTE);
    await expect(issued, MALFORMED);
    return sent();
  }
  // The second outage is told once it lasts into the next five minutes, and then no more.
  await flap();
  assert.deepEqual(await sent(), []);
  const [second, ...more] = await stillDownAfter(5);
  assert.deepEqual([second?.body.type, more], ["source.down", []]);
  assert.notEqual(second.id, id);
  assert.deepEqual(await stillDownAfter(10), []);
});

test("two hosts on PostgreSQL send each notice once between them", async (t) => {
  const store = await postgresStore(await startPostgres(t));
  const { host, another, grant, ask, sent, sentOne, setClock } = await startNotifying(t, {
    store,
    clock: fakeClock(t),
  });
  const hosts = [host, await another()];
  const onBoth = (issued, wanted) => together(6, (index) => expectOn(hosts[index % 2], issued, wanted));
  setClock(earlyInPeriod());

  const [requests, grants] = [await together(15, () => ask()), await together(15, () => grant())];
  for (const issued of grants) issued.set(DEMOTED);
  await Promise.all(grants.map((issued) => onBoth(issued, CHANGED)));
  assert.deepEqual(grantsIn(await sent()), idsOf([...requests, ...grants]));

  grants[0].set(GARBLED);
  await onBoth(grants[0], MALFORMED);
  assert.equal((await sentOne()).body.type, "source.down");

  // An outage does not make a stale grant good.
  grants[0].set(DEMOTED);
  await onBoth(grants[0], CHANGED);
  assert.deepEqual(await sent(), []);
});
