// Writers change a source while clients check and renew, and every answer is held to what was true when it began.
// All of them share one thread, so "before" and "after" are exact and no clock is read.
import { createServer } from "node:http";
import { connect } from "node:net";
import { ISSUER, onLoopback } from "../support/host.mjs";
import { seeded, signal, together } from "../support/load.mjs";

const CLIENTS = 64;
const SUBJECTS = 8;
/** On both sides of the 5 ms that a host lets a read wait for the one before it. */
const DELAYS_MS = [0, 0, 1, 2, 4, 8, 12];
/** A client renews a grant before one in this many of its checks. */
const CHECKS_PER_RENEWAL = 40;

/** Every eighth revision is a suspension, which justifies no grant. */
const isActive = (revision) => revision % 8 !== 7;
const wasSuspended = (from, to) => from <= to && (!isActive(from) || wasSuspended(from + 1, to));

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
      response.end(`{"revision":${read.revision},"active":${isActive(read.revision)}}`);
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
require = { "/active" = true }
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

function post(path, fields) {
  const body = JSON.stringify(fields);
  const head = `POST ${path} HTTP/1.1\r\nhost: gate\r\nauthorization: Bearer ${ISSUER}\r\n`;
  return `${head}content-type: application/json\r\ncontent-length: ${body.length}\r\n\r\n${body}`;
}

/**
 * Makes this many checks, spread over the hosts. Of the counts that it returns, `exposed` is how many began after
 * a change, on a grant from before it, while a read from before it was still in flight. `overtaken` is how many
 * began on such a grant, and were rightly allowed on a renewal that had not answered yet.
 */
export async function runHistory(hosts, { subjects, random, joinsReads }, checks) {
  const found = {
    ...{ checks: 0, changes: 0, allowed: 0, stale: 0, exposed: 0, staleAllows: 0 },
    ...{ renewals: 0, refusedRenewals: 0, overtaken: 0, otherFaults: [] },
  };
  const fault = (details) => found.otherFaults.length < 5 && found.otherFaults.push(details);
  let [begun, finished] = [0, false];

  /** A grant's `revision` is that of the latest snapshot that a host has said it has. */
  async function grantAnew(subject) {
    const fields = { source: "history", subject: `${subject.id}`, renew_for: "1d" };
    const { call, grant } = await random.pick(hosts).issue(fields);
    subject.grant = {
      revision: grant.source_snapshot.revision,
      request: post("/v1/check", call),
      issuer: post(`/v1/grants/${grant.grant_id}/renew`, {}),
      holder: post("/v1/renew", { token: call.token, recipient: call.recipient }),
    };
  }

  function change(subject) {
    subject.revision++;
    found.changes++;
  }

  /** After each change, a writer tries to get its subject going again, by a new grant or by a renewal. */
  async function write(subject) {
    const client = connection(random.pick(hosts));
    try {
      while (!finished) {
        Object.assign(subject, { due: signal(), checksLeft: 1 + random.below(60) });
        await subject.due.fired;
        change(subject);
        if (!isActive(subject.revision) || random.below(2)) await renew(client, subject);
        // A read that is joined may still show a suspension.
        else await grantAnew(subject).catch((error) => joinsReads || Promise.reject(error));
      }
    } finally {
      client.close();
    }
  }

  async function renew({ send }, subject) {
    const { grant, revision: atStart } = subject;
    const [by, known] = [random.pick(["issuer", "holder"]), grant.revision];
    const answer = await send(grant[by]);
    const taken = answer.source_snapshot?.revision;
    // A holder may be given a renewal that another began earlier.
    const least = by === "issuer" ? atStart : known;
    if (least <= taken && taken <= subject.revision && isActive(taken)) {
      grant.revision = Math.max(grant.revision, taken);
      found.renewals++;
    } else if (answer.code === "unjustified" && wasSuspended(atStart, subject.revision))
      found.refusedRenewals++;
    else fault({ atStart, by, answer });
  }

  /** The revision of the snapshot that an ALLOW rests on. */
  async function restsOn({ record_id }) {
    const { body } = await hosts[0].request("GET", `/v1/audit/records/${record_id}`);
    return body.case.grant.source_snapshot.revision;
  }

  async function check({ send }, subject) {
    const { grant, revision: atStart } = subject;
    const known = grant.revision;
    if (known < atStart && subject.inFlight[0]?.began === known) found.exposed++;
    if (--subject.checksLeft === 0) subject.due.fire();
    const answer = await send(grant.request);
    found.checks++;
    const [had, read] = ["before", "after"].map((side) => answer.condition_delta?.[side].revision);
    if (answer.decision === "ALLOW" && known === atStart) found.allowed++;
    else if (answer.decision === "ALLOW") {
      const revision = await restsOn(answer);
      found[revision >= atStart && isActive(revision) ? "overtaken" : "staleAllows"]++;
    } else if (known <= had && had !== read && atStart <= read && read <= subject.revision) found.stale++;
    else fault({ atStart, answer });
  }

  for (const subject of subjects) if (!isActive(subject.revision)) change(subject);
  await Promise.all(subjects.map(grantAnew));
  const clients = together(CLIENTS, async (index) => {
    const client = connection(hosts[index % hosts.length]);
    try {
      while (begun++ < checks) {
        if (random.below(CHECKS_PER_RENEWAL) === 0) await renew(client, random.pick(subjects));
        await check(client, random.pick(subjects));
      }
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
