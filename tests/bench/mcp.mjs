// What the MCP proxy adds to a tool call, apart from the check itself. usage: node tests/bench/mcp.mjs [ROUNDS]
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { cpus } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { binary, CHECKER, configuration, defer, startHost, tempDir } from "../e2e/support/host.mjs";
import { median, scoped } from "./host/rig.mjs";

const WARM_UP = 500;
const SELF = fileURLToPath(import.meta.url);
const ARGUMENTS = { path: "/srv/files/plan.txt" };

/** A server that does next to nothing, so that its own jitter does not hide the proxy. */
function serve(transport) {
  const result = { resultType: "complete", content: [{ type: "text", text: "served" }] };
  const answer = (line) => JSON.stringify({ jsonrpc: "2.0", id: JSON.parse(line).id, result });
  if (transport === "stdio")
    return createInterface(process.stdin).on("line", (line) => console.log(answer(line)));
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    response.setHeader("content-type", "application/json").end(answer(await text(request)));
  }).listen(0, "127.0.0.1", () => console.log(server.address().port));
}

/** Times one exchange on bare streams: a client library's own cost would be subtracted with the check's. */
function timer(input, output, frame, expected) {
  output.setEncoding("utf8");
  return async (body) => {
    const [sent, started] = [frame(body), performance.now()];
    input.write(sent);
    let answer = "";
    while (!/}\n?$/.test(answer)) answer += (await once(output, "data"))[0];
    const elapsed = performance.now() - started;
    assert.ok(answer.includes(expected), answer);
    return elapsed;
  };
}

function launch(scope, program, args, env) {
  const child = spawn(program, args, { env, stdio: ["pipe", "pipe", "inherit"] });
  defer(scope, () => child.stdin.end() && child.kill());
  return child;
}

const overStdio = (child) => timer(child.stdin, child.stdout, (body) => `${body}\n`, "served");

function overHttp(scope, url, header, expected = "served") {
  const { host, hostname, port, pathname } = new URL(url);
  const socket = connect({ host: hostname, port, noDelay: true });
  defer(scope, () => socket.destroy());
  const head = `POST ${pathname} HTTP/1.1\r\nHost: ${host}\r\n${header}\r\nContent-Type: application/json\r\n`;
  return timer(socket, socket, (body) => `${head}Content-Length: ${body.length}\r\n\r\n${body}`, expected);
}

/** Each thing to time, as a function from a request's id to milliseconds. */
async function setUp(scope) {
  const dir = tempDir(scope);
  writeFileSync(join(dir, "roles.json"), '{"role": "admin"}');
  const [port] = await once(createInterface(launch(scope, process.execPath, [SELF, "http"]).stdout), "line");
  const upstream = `http://127.0.0.1:${port}/mcp`;
  const tables = `[sources.roles]
kind = "file"
path = "roles.json"
agent_writable = false
[mcp.files]
upstream = "${upstream}"
recipient = "agent:a"`;
  const host = await startHost(scope, configuration(tables), { dir });
  const { token, call } = await host.issue({ source: "roles", scope: "tool:read" });
  const env = {
    REGRANT_URL: host.url,
    REGRANT_KEY: CHECKER,
    REGRANT_GRANT: token,
    REGRANT_RECIPIENT: "agent:a",
  };

  const sending = (ask, method, params) => (id) =>
    ask(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
  const paths = (name, direct, proxied) => ({
    [`${name} direct`]: sending(direct, "tools/call", { name: "read", arguments: ARGUMENTS }),
    [`${name} proxied`]: sending(proxied, "tools/call", { name: "read", arguments: ARGUMENTS }),
    [`${name} unchecked`]: sending(proxied, "ping"),
  });
  const check = overHttp(scope, `${host.url}/v1/check`, `Authorization: Bearer ${CHECKER}`, '"ALLOW"');
  return {
    check: () => check(JSON.stringify({ ...call, arguments: ARGUMENTS })),
    ...paths(
      "stdio",
      overStdio(launch(scope, process.execPath, [SELF, "stdio"])),
      overStdio(launch(scope, binary, ["mcp", "--", process.execPath, SELF, "stdio"], env)),
    ),
    ...paths(
      "HTTP",
      overHttp(scope, upstream, "Accept: application/json"),
      overHttp(scope, `${host.url}/mcp/files`, `Regrant-Grant: ${token}`),
    ),
  };
}

async function measure(scope, rounds) {
  const probes = Object.entries(await setUp(scope));
  const samples = Object.fromEntries(probes.map(([name]) => [name, []]));
  for (let round = -WARM_UP; round < rounds; round++) {
    // A new order each round, so that none always follows a commit or always finds a process awake.
    const shuffled = probes.map((probe) => [Math.random(), ...probe]).sort(([a], [b]) => a - b);
    for (const [, name, probe] of shuffled) {
      const elapsed = await probe(round + WARM_UP);
      if (round >= 0) samples[name].push(elapsed);
    }
  }
  const typical = (name) => median(samples[name]);

  console.log(
    `Medians of ${rounds} interleaved rounds, in ms, on ${cpus().length} cores of ${cpus()[0]?.model}.\n`,
  );
  console.log(
    "| transport | through the proxy | direct | plain `/v1/check` | the proxy's own | added to an unchecked `ping` |",
  );
  console.log("|---|--:|--:|--:|--:|--:|");
  for (const name of ["stdio", "HTTP"]) {
    const [proxied, direct, check] = [
      typical(`${name} proxied`),
      typical(`${name} direct`),
      typical("check"),
    ];
    const row = [proxied, direct, check, proxied - direct - check, typical(`${name} unchecked`) - direct];
    console.log(`| ${name} | ${row.map((ms) => ms.toFixed(3)).join(" | ")} |`);
  }
}

const [argument = "5000"] = process.argv.slice(2);
if (["stdio", "http"].includes(argument)) {
  serve(argument);
} else {
  assert.match(argument, /^[1-9]\d*$/, "ROUNDS must be a positive integer");
  await scoped((scope) => measure(scope, Number(argument)));
}
