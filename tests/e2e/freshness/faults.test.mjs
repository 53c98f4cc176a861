import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { defer, verdict } from "../support/host.mjs";
import { checkOn, holdReads, signal, tally, together } from "../support/load.mjs";
import { startRegistry } from "../support/registry.mjs";
import { sqliteStore } from "../support/stores.mjs";

const intact = (socket, bytes) => socket.end(bytes);

/** Passes each request on, and hands the source's whole answer to `deliver(socket, bytes)`. */
async function startProxy(t, registry) {
  const proxy = { deliver: intact };
  const server = createServer({ noDelay: true }, (socket) => {
    const [upstream, chunks] = [connect(registry.server.address().port, "127.0.0.1"), []];
    for (const side of [socket, upstream]) side.on("error", () => {});
    socket.on("data", (chunk) => upstream.write(chunk)).on("close", () => upstream.destroy());
    upstream.on("data", (chunk) => chunks.push(chunk));
    upstream.on("end", () => proxy.deliver(socket, Buffer.concat(chunks)));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  defer(t, () => server.close());
  proxy.source = (more) =>
    registry.source(more).replace(registry.url, `http://127.0.0.1:${server.address().port}`);
  return proxy;
}

const drip = (from, pause) => async (socket, bytes) => {
  let sent = from(bytes);
  socket.write(bytes.subarray(0, sent));
  while (sent < bytes.length && socket.writable) {
    await sleep(pause);
    socket.write(bytes.subarray(sent, ++sent));
  }
  socket.end();
};
const bodyStart = (bytes) => bytes.indexOf("\r\n\r\n") + 4;

/** The three ways in which HTTP/1.1 says where a body ends. */
const FRAMINGS = {
  "a length": (body) => `content-length: ${body.length}\r\n\r\n${body}`,
  chunks: (body) => `transfer-encoding: chunked\r\n\r\n${body.length.toString(16)}\r\n${body}\r\n0\r\n\r\n`,
  "the connection's end": (body) => `\r\n${body}`,
};
const STATES = [
  ['{"role":"admin","groups":["blue","green"]}', "ALLOW source_unchanged"],
  ['{"role":"viewer","groups":["blue","green"]}', "REFUSED_STALE source_changed"],
];

test("faults between a host and its source are never ALLOW or REFUSED_STALE", async (t) => {
  const registry = await startRegistry(t);
  const proxy = await startProxy(t, registry);
  function serve(body, frame = FRAMINGS["a length"]) {
    const answer = `HTTP/1.1 200 OK\r\nconnection: close\r\n${frame(body)}`;
    registry.handler = (request) => request.socket.end(answer);
    proxy.deliver = intact;
    return answer.length;
  }
  // Only what must time out goes to the hasty host, so a busy machine changes no verdict.
  const store = sqliteStore(t);
  const patient = await store.host(t, proxy.source('timeout = "60s"'));
  const hasty = await store.host(t, proxy.source('timeout = "300ms"'));
  serve(STATES[0][0]);
  const { check, call } = await patient.issue({ source: "registry" });

  for (const [framing, frame] of Object.entries(FRAMINGS)) {
    await t.test(`a close or a reset after each byte of an answer that ends by ${framing}`, async () => {
      for (const [body, truth] of STATES) {
        const length = serve(body, frame);
        assert.equal(verdict(await check()), truth);
        for (let kept = 0; kept < length; kept++) {
          for (const end of ["end", "resetAndDestroy"]) {
            proxy.deliver = (socket, bytes) => socket.write(bytes.subarray(0, kept), () => socket[end]());
            assert.match(
              verdict(await check()),
              /^REFUSED_UNREACHABLE (no_answer|incomplete)$/,
              `${end} at ${kept}`,
            );
          }
        }
      }
    });
  }

  await t.test("a bare number that is cut short is not taken for a smaller one", async () => {
    serve("12");
    const limit = await patient.issue({ source: "registry" });
    for (const frame of Object.values(FRAMINGS)) {
      serve("1200", frame);
      proxy.deliver = (socket, bytes) => socket.end(bytes.subarray(0, bytes.lastIndexOf("1200") + 2));
      assert.equal(verdict(await limit.check()), "REFUSED_UNREACHABLE incomplete");
    }
  });

  await t.test("a slow drip has one time-out for the whole answer, not one for each byte", async () => {
    for (const [body, truth] of STATES) {
      serve(body);
      for (const from of [() => 0, bodyStart]) {
        proxy.deliver = drip(from, 100);
        assert.equal(verdict(await checkOn(hasty, call)), "REFUSED_UNREACHABLE no_answer");
        proxy.deliver = drip(from, 1);
        assert.equal(verdict(await check()), truth);
      }
    }
  });

  await t.test("an answer that is delayed past the time-out serves no check, then or later", async () => {
    const late = signal();
    for (const [body] of STATES.toReversed()) {
      serve(body);
      proxy.deliver = (...answer) => late.fired.then(() => intact(...answer));
      assert.equal(verdict(await checkOn(hasty, call)), "REFUSED_UNREACHABLE no_answer");
    }
    serve(STATES[1][0]);
    late.fire();
    assert.match((await checkOn(hasty, call)).decision, /^REFUSED_(STALE|UNREACHABLE)$/);
    assert.equal(verdict(await check()), "REFUSED_STALE source_changed");
  });
});

test("a hanging source does not hold up checks on another", async (t) => {
  // More subjects than the 256 reads that a host makes of one source at once.
  const entries = Object.fromEntries(Array.from({ length: 300 }, (_, id) => [id, { role: "admin" }]));
  const [hanging, healthy] = await together(2, () => startRegistry(t, entries));
  const sources = hanging.source('timeout = "60s"', "hanging") + healthy.source('timeout = "60s"', "healthy");
  const host = await sqliteStore(t).host(t, sources);
  const grants = await together(300, (id) => host.issue({ source: "hanging", subject: `${id}` }));

  const [reads, answered] = [holdReads(hanging, 256), []];
  const waiting = Promise.all(grants.map(async ({ check }) => answered.push(await check())));
  await reads.arrived;
  const { check } = await host.issue({ source: "healthy", subject: "0" });
  assert.deepEqual(tally(await together(100, () => check())), { "ALLOW source_unchanged": 100 });
  assert.equal((await host.request("GET", "/healthz")).status, 200);
  assert.deepEqual(answered, []);

  reads.release();
  await waiting;
  assert.deepEqual(tally(answered), { "ALLOW source_unchanged": 300 });
});
