import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

export const ADMIN = '{"role":"admin","ceiling":"tool:* read:*","seen":1}';
export const VIEWER = '{"role":"viewer","ceiling":"read:*","seen":1}';
/** It differs from ADMIN in what `directory` compares, and justifies the same grants. */
export const PROMOTED = '{"role":"admin","ceiling":"tool:* read:* audit:*"}';

/** Serves `handler` on a free port of loopback. */
export async function serve(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  return { url: `http://127.0.0.1:${server.address().port}`, close };
}

/**
 * A directory of users, and a log of what tools did for each. A user's `answer` is JSON text, or a function that
 * writes the response.
 */
export async function startWorld() {
  const users = new Map();
  const server = await serve(async (request, response) => {
    const [, route, name] = request.url.split("/");
    const user = users.get(decodeURIComponent(name));
    if (!user) return response.writeHead(404).end();
    if (route === "runs") {
      const run = JSON.parse(await text(request));
      user.runs.push(run);
      if (run.tool === "demote") user.answer = VIEWER;
      return response.end();
    }
    user.reads++;
    response.setHeader("content-type", "application/json");
    return typeof user.answer === "function" ? user.answer(response) : response.end(user.answer);
  });
  const addUser = (answer = ADMIN, name = `user-${users.size}`) => {
    users.set(name, { name, answer, reads: 0, runs: [] });
    return users.get(name);
  };
  return { ...server, addUser };
}

export const status = (code) => (response) => response.writeHead(code).end("{}");

/** Makes the next read wait. Resolves, once it has begun, to a function that lets it give the old answer. */
export function holdNextRead(user) {
  const { answer } = user;
  return new Promise((resolve) => {
    user.answer = (response) => {
      user.answer = answer;
      resolve(() => response.end(answer));
    };
  });
}
