// Clients that open a connection for each request, finished or not, and say what kind of answer it got.
import { request } from "node:http";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { CHECKER, defer } from "../support/host.mjs";

export const OVERLOADED = "503 overloaded";
export const CLOSED = "closed";
export const OPEN = "still open";
const PATIENCE = 90_000;

/** A verdict, or a status and a problem's code. Only the start of a body is needed, and some are 16 MB. */
function kindOf(status, start) {
  const field = (name) => new RegExp(`"${name}":"(\\w+)"`).exec(start)?.[1];
  return (field("decision") ? [field("decision"), field("reason")] : [status, field("code")])
    .join(" ")
    .trim();
}

/** The kind of answer that a request gets. It never rejects. */
export function ask(host, method, path, { body, key = CHECKER, agent = false } = {}) {
  const options = {
    method,
    agent,
    signal: AbortSignal.timeout(PATIENCE),
    headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
  };
  return new Promise((resolve) => {
    const fail = (error) => resolve(error.name === "AbortError" ? "no answer" : CLOSED);
    const read = (response) => {
      let start = "";
      response.on("data", (bytes) => {
        if (start.length < 2000) start += bytes.toString("latin1", 0, 2000);
      });
      response.on("error", fail).on("end", () => resolve(kindOf(response.statusCode, start)));
    };
    request(host.url + path, options, read)
      .on("error", fail)
      .end(body);
  });
}

export const check = (host, call, key) => ask(host, "POST", "/v1/check", { body: JSON.stringify(call), key });
export const health = (host) => ask(host, "GET", "/healthz");

/**
 * Sends these bytes, and reads only the start of an answer. `ended` gives its status, or CLOSED if the host
 * closes without one, and `outcome` is the same so far.
 */
export function sendRaw(t, host, bytes) {
  const socket = connect(new URL(host.url).port, "127.0.0.1").on("error", () => {});
  defer(t, () => socket.destroy());
  socket.write(bytes);
  const client = { socket, outcome: OPEN };
  client.ended = new Promise((resolve) => {
    socket.once("data", (start) => {
      socket.pause();
      resolve(start.toString("latin1", 9, 12));
    });
    socket.once("close", () => resolve(CLOSED));
  }).then((outcome) => Object.assign(client, { outcome }).outcome);
  return client;
}

/** Waits until the host has ended every one of these clients, or for so long, and gives their outcomes. */
export async function outcomes(clients, ms) {
  await Promise.race([Promise.all(clients.map(({ ended }) => ended)), sleep(ms, null, { ref: false })]);
  return clients.map(({ outcome }) => outcome);
}

/** Asks `probe` ten times a second until `work` ends. Gives the work's result, and the probe's answers and worst time. */
export async function meanwhile(work, probe) {
  let [isOver, worstMs] = [false, 0];
  const result = work.finally(() => {
    isOver = true;
  });
  const probes = [];
  const probing = async () => {
    while (!isOver) {
      const began = performance.now();
      probes.push(await probe());
      worstMs = Math.max(worstMs, performance.now() - began);
      await sleep(100);
    }
  };
  const [answers] = await Promise.all([result, probing()]);
  return { answers, probes, worstMs };
}

/** How many there are of each kind. */
export function counted(kinds) {
  const counts = {};
  for (const kind of kinds.toSorted()) counts[kind] = (counts[kind] ?? 0) + 1;
  return counts;
}
