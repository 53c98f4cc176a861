// A webhook that verifies each delivery with the Standard Webhooks library, and a host that sends to it.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { text } from "node:stream/consumers";
import { mock } from "node:test";
import { Webhook } from "standardwebhooks";
import { startDirectory } from "../support/directory.mjs";
import { eventually } from "../support/grants.mjs";
import { onLoopback } from "../support/host.mjs";
import { toml } from "../support/settings.mjs";
import { sqliteStore } from "../support/stores.mjs";

export const newSecret = (bytes = 32) => `whsec_${randomBytes(bytes).toString("base64")}`;

/** The `[notify]` table. A setting that is undefined is left out. */
export function notifyTable(settings) {
  const given = Object.entries(settings).filter(([, value]) => value !== undefined);
  return `[notify]\n${given.map(([key, value]) => `${key} = ${toml(value)}\n`).join("")}`;
}

/** Replaces the `[notify]` table of a configuration, or adds it. */
export const withNotify = (table) => (text) =>
  text.replace(/(^\[notify\]\n(\w.*\n)*)?(?=\[sources\.)/m, () => table);

/** What a receiver can do with a delivery. */
export const status = (code, headers) => (response) => response.writeHead(code, headers).end();
export const hang = () => {};
export const reset = (response) => response.socket.resetAndDestroy();

/** Throws unless the library accepts the delivery, on a clock that is `ahead` by so many seconds. */
function verify({ secret, ahead }, raw, headers) {
  const now = Date.now() + ahead * 1000;
  const clock = mock.method(Date, "now", () => now);
  try {
    return new Webhook(secret).verify(raw, headers);
  } finally {
    clock.mock.restore();
  }
}

/**
 * Each delivery gets the next of `answers`, or else `answer`. As with Slack, the URL's path is a secret.
 * One that does not verify is an uncaught error, which fails the test.
 */
export async function startReceiver(t, { tls, secret = newSecret() } = {}) {
  const receiver = { secret, ahead: 0, deliveries: [], answers: [], answer: status(200) };
  async function receive(request, response) {
    const { method, url, headers } = request;
    const raw = await text(request);
    const body = verify(receiver, raw, headers);
    receiver.deliveries.push({ id: headers["webhook-id"], at: Date.now(), method, url, headers, raw, body });
    (receiver.answers.shift() ?? receiver.answer)(response);
  }
  const server = tls ? createTlsServer(tls, receive) : createServer(receive);
  server.keepAliveTimeout = 0;
  receiver.path = `/services/${randomBytes(12).toString("hex")}?key=${randomBytes(12).toString("hex")}`;
  receiver.url = `${tls ? "https" : "http"}://${await onLoopback(t, server)}${receiver.path}`;
  receiver.table = (more) => notifyTable({ url: receiver.url, secret: receiver.secret, ...more });

  /** Waits until there are `count` deliveries, and gives the last of them. */
  receiver.nth = async (count) => {
    await eventually(`delivery ${count}`, () => receiver.deliveries.length >= count);
    return receiver.deliveries[count - 1];
  };
  return receiver;
}

/**
 * A directory, a receiver and a host. `another` starts one more host on the store. With a `clock`, `setClock` moves
 * it for the host and the receiver. `sent` waits until no notice is left to send, and takes the deliveries.
 */
export async function startNotifying(t, { store = sqliteStore(t), rules, clock, top, ...more } = {}) {
  const [directory, receiver] = [await startDirectory(t), more.receiver ?? (await startReceiver(t))];
  const body = (more.table ?? receiver.table()) + directory.sources(rules);
  const another = () => (clock ? clock.host(t, store, body, { top }) : store.host(t, body, { top }));
  const host = await another();

  async function sent() {
    const waiting = () => store.sql("SELECT count(*) FROM notices WHERE due_at IS NOT NULL");
    await eventually("the notices to be sent", async () => (await waiting()) === "0");
    return receiver.deliveries.splice(0);
  }
  async function sentOne() {
    const deliveries = await sent();
    assert.equal(deliveries.length, 1, deliveries.map(({ raw }) => raw).join("\n"));
    return deliveries[0];
  }
  function setClock(seconds) {
    receiver.ahead = seconds;
    clock.set(seconds);
  }
  const grant = (fields, entry) => directory.grant(host, fields, entry);
  const ask = (fields) => grant({ pending: true, ...fields });
  return { host, directory, receiver, another, grant, ask, sent, sentOne, setClock };
}

/** The ids of the grants that some deliveries are about, sorted. */
export const grantsIn = (deliveries) => deliveries.map(({ body }) => body.data.grant_id).sort();
export const idsOf = (grants) => grants.map(({ id }) => id).sort();
