// Ports for servers that must be told theirs, or that stop and start again.
import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:net";

/**
 * Below those that a kernel hands out, for port 0 and for outgoing connections. They are all even, since Vault
 * also listens on the port after its own.
 */
const PORTS = Array.from({ length: 3000 }, (_, index) => 10_000 + 2 * index);

async function isListening(socket) {
  try {
    return Boolean(await once(socket, "listening"));
  } catch (error) {
    if (error.code !== "EADDRINUSE") throw error;
    socket.close();
    return false;
  }
}

/**
 * A free TCP port of loopback that no other test takes while this process lives. Test files run side by side,
 * so the UDP port of the same number is held as a lock.
 */
export async function reservePort() {
  const start = randomInt(PORTS.length);
  for (const port of [...PORTS.slice(start), ...PORTS.slice(0, start)]) {
    if (!(await isListening(createSocket("udp4").bind(port, "127.0.0.1").unref()))) continue;
    const trial = createServer().listen(port, "127.0.0.1");
    if (!(await isListening(trial))) continue;
    await once(trial.close(), "close");
    return port;
  }
  throw new Error(`no port from ${PORTS[0]} to ${PORTS.at(-1)} is free`);
}
