// Runs the built binary: one command, or a host that lasts until its test ends.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { reservePort } from "./ports.mjs";

export const root = fileURLToPath(new URL("../../..", import.meta.url));
export const binary = process.env.REGRANT_BIN ?? join(root, "target/release/regrant");

export const ISSUER = "issuer-secret-for-tests";
export const CHECKER = "checker-secret-for-tests";

const cleanups = new WeakMap();

/** Runs `cleanup` when the test ends, last registered first. */
export function defer(t, cleanup) {
  if (!cleanups.has(t)) {
    cleanups.set(t, []);
    t.after(async () => {
      for (const next of cleanups.get(t).reverse()) await next();
    });
  }
  cleanups.get(t).push(cleanup);
}

export function tempDir(t) {
  const dir = mkdtempSync(join(tmpdir(), "regrant-"));
  defer(t, () => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** Has an HTTP or HTTPS server listen on loopback until the test ends, and returns its `host:port`. */
export async function onLoopback(t, server) {
  await once(server.listen(await reservePort(), "127.0.0.1"), "listening");
  defer(t, () => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

/** Starts a program without the caller's REGRANT_ variables. `done` gives `{code, signal, stdout, stderr}`. */
export function start(program, args, { env, input, ...options } = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("REGRANT_"));
  const child = spawn(program, args, { ...options, env: { ...Object.fromEntries(inherited), ...env } });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  child.stdin.on("error", () => {}).end(input);
  const done = once(child, "close").then(([code, signal]) => ({ code, signal, ...output }));
  return { child, output, done };
}

export const run = (program, args, options) => start(program, args, options).done;
export const regrant = (args, options) => run(binary, args, options);

/** Runs a program that must succeed, and gives what it printed. */
export async function succeed(program, args, options) {
  const { code, stdout, stderr } = await run(program, args, options);
  assert.equal(code, 0, `${program} ${args.join(" ")}: ${stderr}`);
  return stdout;
}

/** A configuration with the keys `ops` and `app`. `top` goes before the first table, and `body` after the last. */
export function configuration(body, { top = "", agent = "elsewhere = true", requests = [] } = {}) {
  return `listen = "127.0.0.1:0"
${top}
[agent]
${agent}
[[keys]]
name = "ops"
role = "issuer"
secret = "${ISSUER}"
[[keys]]
name = "app"
role = "checker"
secret = "${CHECKER}"
requests = ${JSON.stringify(requests)}
${body}`;
}

/**
 * Starts `regrant serve` on a configuration's text. If it exits instead, the error has `code` and `stderr`.
 * `onSpawn` gets the process before it listens.
 */
export async function startHost(t, toml, { dir = tempDir(t), program = binary, onSpawn, ...options } = {}) {
  const config = join(dir, "regrant.toml");
  writeFileSync(config, toml, { mode: 0o600 });
  const { child, output, done } = start(program, ["serve", "--config", config], options);
  onSpawn?.(child);
  const stop = (signal = "SIGTERM") => {
    child.kill(signal);
    return done;
  };
  defer(t, () => stop("SIGKILL"));
  const url = await new Promise((resolve, reject) => {
    child.stdout.on("data", () => {
      const found = /listening on (\S+)\n/.exec(output.stdout);
      if (found) resolve(found[1]);
    });
    done.then((exit) => reject(Object.assign(new Error(`the host exited: ${exit.stderr}`), exit)), reject);
  });

  /** `body` is JSON text, or a value to send as JSON. */
  async function request(method, path, body, key = ISSUER) {
    const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
    const sent = body === undefined || typeof body === "string" ? body : JSON.stringify(body);
    const response = await fetch(url + path, { method, headers, body: sent });
    const text = await response.text();
    const isJson = /[/+]json$/.test(response.headers.get("content-type") ?? "");
    return {
      status: response.status,
      headers: response.headers,
      text,
      body: isJson ? JSON.parse(text) : undefined,
    };
  }

  /** Issues a grant, and returns it with its token and a `check` of its own call. */
  async function issue(fields, key) {
    const wanted = { recipient: "agent:a", scope: "read:logs", ttl: "1h", ...fields };
    const { status, text, body } = await request("POST", "/v1/grants", wanted, key);
    if (status !== 201) throw new Error(`no grant: ${text}`);
    const call = { token: body.token, recipient: wanted.recipient, scope: wanted.scope };
    const check = async (more, key) => (await request("POST", "/v1/check", { ...call, ...more }, key)).body;
    return { ...body, call, check };
  }

  const cli = (args, { env, ...more } = {}) =>
    regrant(args, { cwd: dir, ...more, env: { REGRANT_URL: url, REGRANT_KEY: ISSUER, ...env } });
  return { url, dir, config, pid: child.pid, output, stop, request, issue, cli };
}

/** A record's decision and reason, as one string to compare. */
export const verdict = (record) => `${record.decision} ${record.reason}`;
