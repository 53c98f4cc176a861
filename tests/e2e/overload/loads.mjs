// The overloads, for the tests and the benchmark. A load is a function that gives the kind of each answer.
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { directoryEntry } from "../../bench/cases.mjs";
import { ISSUER } from "../support/host.mjs";
import { seeded, together } from "../support/load.mjs";
import { ask, check, outcomes, sendRaw } from "./clients.mjs";
import { closing, SMALL, serving } from "./stage.mjs";

const bytesOf = (value) => Buffer.from(JSON.stringify(value));
export const LARGE = bytesOf(directoryEntry(8_000_000));

/** `count` checks at once, which take these calls in turn. */
export const checksAtOnce = (stage, calls, count, key) =>
  together(count, (index) => check(stage, calls[index % calls.length], key));

/** The calls of grants on 8 MB readings. If the reading `grows`, it was small at issue. */
export async function largeReadings(stage, { source, subjects, announced, grows }) {
  const large = serving(LARGE, { announced });
  stage.handlers[source] = grows ? serving(SMALL) : large;
  const calls = await stage.grants(source, subjects);
  stage.handlers[source] = large;
  return calls;
}

/** A head of this size that lacks its last line. */
export const unfinishedHead = (bytes) =>
  Buffer.from("GET /healthz HTTP/1.1\r\nhost: gate\r\nx: ".padEnd(bytes, "a"));

/** A request's text. */
function requestText(method, path, body, ...headers) {
  const head = [`${method} ${path} HTTP/1.1`, "host: gate", "content-type: application/json", ...headers];
  return `${head.join("\r\n")}\r\ncontent-length: ${body.length}\r\n\r\n${body}`;
}

export const asIssuer = (method, path, body) =>
  requestText(method, path, body, `authorization: Bearer ${ISSUER}`);

/** A POST of so many bytes that lacks the last one. */
export const unfinishedBody = (path, bytes, ...headers) =>
  Buffer.from(requestText("POST", path, " ".repeat(bytes), ...headers).slice(0, -1));

/** `count` clients that send the same bytes, read no more than the start of an answer, and wait for `ms`. */
export const stalled = (t, stage, bytes, count, ms) => () =>
  outcomes(
    Array.from({ length: count }, () => sendRaw(t, stage, bytes)),
    ms,
  );

/** 50 checks a second on a YAML file of 100,000 entries, which is saved once, after the first second. */
export async function savedYaml(stage, seconds) {
  const entry = (_, index) =>
    `  s${index}:\n    role: admin\n    teams: [ops, dev]\n    level: ${index % 7}\n`;
  const text = `agents:\n${Array.from({ length: 100_000 }, entry).join("")}`;
  const path = join(stage.dir, "roles.yaml");
  writeFileSync(path, text);
  const calls = await stage.grants("file", 50);
  writeFileSync(`${path}.new`, `${text}  newcomer:\n    role: viewer\n`);
  return () =>
    together(50 * seconds, async (index) => {
      await sleep(20 * index);
      if (index === 50) renameSync(`${path}.new`, path);
      return check(stage, calls[index % calls.length]);
    });
}

/** 900 checks at once, on as many subjects of a source that takes half a second and a new connection for each. */
export async function manyReads(stage) {
  stage.handlers.watched = serving(SMALL);
  const calls = await stage.grants("watched", 900);
  stage.handlers.watched = (...exchange) => setTimeout(closing(serving(SMALL)), 500, ...exchange);
  return () => checksAtOnce(stage, calls, 900);
}

/** Issues a grant whose check keeps the component busy for seconds: a long unordered list comes back shuffled. */
export async function slowGrant(stage) {
  const groups = Array.from({ length: 700_000 }, (_, index) => [[index]]);
  stage.handlers.unordered = serving(bytesOf({ groups }));
  const grant = await stage.issue({ source: "unordered" });
  const random = seeded(1);
  for (const index of groups.keys()) {
    const other = random.below(index + 1);
    [groups[index], groups[other]] = [groups[other], groups[index]];
  }
  stage.handlers.unordered = serving(bytesOf({ groups }));
  return grant;
}

export const revoke = (stage, { grant }) =>
  ask(stage, "DELETE", `/v1/grants/${grant.grant_id}`, { key: ISSUER });

/** Opens a stream through the MCP proxy on which nothing is ever sent. With a `body` it is a POST. */
export async function idleStream(stage, body) {
  stage.handlers.mcp = (_, response) => {
    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
  };
  const { token } = await stage.issue({ source: "other", scope: "*" });
  const accept = "application/json, text/event-stream";
  const headers = { "regrant-grant": token, accept, "content-type": "application/json" };
  return fetch(`${stage.url}/mcp/tools`, { method: body ? "POST" : "GET", headers, body });
}
