// Writers change a source while clients check, and every answer is held to what was true when its check began.
// All of them share one thread, so "before" and "after" are exact and no clock is read.
import { createServer } from "node:http";
import { connect } from "node:net";
import { ISSUER, onLoopback } from "../support/host.mjs";
import { seeded, signal, together } from "../support/load.mjs";

const CLIENTS = 64;
const SUBJECTS = 8;
/** On both sides of the 5 ms that a host lets a read wait for the one before it. */
const DELAYS_MS = [0, 0, 1, 2, 4, 8, 12];

/**
 * A source whose subjects each hold a rising `revision`. It answers late, with the revision that it had when
 * the request came. While `joinsReads` is set, it breaks the promise: a request gets what the oldest one in flight got.
 */
export async function startSource(t, seed) {
  const random = seeded(seed);
  const subjects = Array.from({ length: SUBJECTS }, (_, id) => ({ id, revision: 0, inFlight: [] }));
  const source = { subjects, random, joinsReads: false };
  const server = createServer((request, response) => {
    const { inFlight, revision } = subjects[request.url.slice(1)];
    const read = {
      revision: source.joinsReads ? (inFlight[0]?.began ?? revision) : revision,
      began: revision,
    };
    inFlight.push(read);
    const answer = () => {
      inFlight.splice(inFlight.indexOf(read), 1);
      response.end(`{"revision":${read.revision}}`);
    };
    const delay = random.pick(DELAYS_MS);
    if (delay > 0) setTimeout(answer, delay);
    else setImmediate(answer);
  });
  const address = await onLoopback(t, server);
  source.table = `[sources.history]
kind = "http"
url = "http://${address}/{subject}"
agent_writable = false
timeout = "60s"
`;
  return source;
}

/** One kept-alive connection, since `fetch` would cost more than the host does. Requests and answers are ASCII. */
function connection(host) {
  const { hostname, port } = new URL(host.url);
  const socket = connect({ host: hostname, port, noDelay: true }).setEncoding("latin1");
  let [text, waiting] = ["", undefined];
  socket.on("data", (more) => {
    text += more;
    const start = text.indexOf("\r\n\r\n") + 4;
    if (start < 4 || text.length < start + Number(/content-length: (\d+)/i.exec(text)[1])) return;
    waiting.resolve(JSON.parse(text.slice(start)));
    text = "";
  });
  socket.on("error", (error) => waiting.reject(error));
  socket.on("close", () => waiting?.reject(new Error("the host closed a connection")));
  const send = (request) =>
    new Promise((resolve, reject) => {
      waiting = { resolve, reject };
      socket.write(request);
    });
  return { send, close: () => socket.destroy() };
}

/**
 * Makes this many checks, spread over the hosts. Of the counts that it returns, `exposed` is how many began after
 * a change, on a grant from before it, while a read from before it was still in flight.
 */
export async function runHistory(hosts, { subjects, random }, checks) {
  const found = { checks: 0, changes: 0, allowed: 0, stale: 0, exposed: 0, staleAllows: 0, otherFaults: [] };
  let [begun, finished] = [0, false];

  async function grantAnew(subject) {
    const { call, grant } = await random.pick(hosts).issue({ source: "history", subject: `${subject.id}` });
    const body = JSON.stringify(call);
    const head = `POST /v1/check HTTP/1.1\r\nhost: gate\r\nauthorization: Bearer ${ISSUER}\r\n`;
    const request = `${head}content-type: application/json\r\ncontent-length: ${body.length}\r\n\r\n${body}`;
    subject.grant = { revision: grant.source_snapshot.revision, request };
  }

  async function write(subject) {
    while (!finished) {
      Object.assign(subject, { due: signal(), checksLeft: 1 + random.below(60) });
      await subject.due.fired;
      subject.revision++;
      found.changes++;
      await grantAnew(subject);
    }
  }

  async function check({ send }, subject) {
    const { grant, revision: atStart } = subject;
    if (grant.revision < atStart && subject.inFlight[0]?.began === grant.revision) found.exposed++;
    if (--subject.checksLeft === 0) subject.due.fire();
    const answer = await send(grant.request);
    found.checks++;
    const read = answer.condition_delta?.after.revision;
    if (answer.decision === "ALLOW") found[grant.revision < atStart ? "staleAllows" : "allowed"]++;
    else if (read !== grant.revision && atStart <= read && read <= subject.revision) found.stale++;
    else if (found.otherFaults.length < 5) found.otherFaults.push({ atStart, answer });
  }

  await Promise.all(subjects.map(grantAnew));
  const clients = together(CLIENTS, async (index) => {
    const client = connection(hosts[index % hosts.length]);
    try {
      while (begun++ < checks) await check(client, random.pick(subjects));
    } finally {
      client.close();
    }
  }).finally(() => {
    finished = true;
    for (const subject of subjects) subject.due.fire();
  });
  await Promise.all([clients, ...subjects.map(write)]);
  return found;
}
