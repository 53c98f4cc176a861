// Clients that never finish a request are cut off, and keep nobody else out.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { ALLOW } from "../support/expect.mjs";
import { CHECKER } from "../support/host.mjs";
import { ask, CLOSED, meanwhile, OPEN, outcomes, sendRaw } from "./clients.mjs";
import { expectEach, expectNormal, expectOnly } from "./expect.mjs";
import { stalled, unfinishedBody, unfinishedHead } from "./loads.mjs";
import { startStage } from "./stage.mjs";

/** This leaves room for 64 connections. */
const FEW = { before: ["ulimit -n 256"] };

/** A check whose body is large enough to need memory of its own. */
async function largeCheck(stage) {
  const [call] = await stage.grants("other", 1);
  return () => ask(stage, "POST", "/v1/check", { body: JSON.stringify(call).padEnd(100_000) });
}

async function headSize(t) {
  const stage = await startStage(t);
  const whole = (bytes) => sendRaw(t, stage, `${unfinishedHead(bytes - 4)}\r\n\r\n`).ended;
  assert.deepEqual([await whole(32_768), await whole(32_769)], ["200", "431"]);
}

async function largeHeads(t) {
  const stage = await startStage(t);
  const load = stalled(t, stage, unfinishedHead(400_000), 1000, 30_000);
  const { answers, probes } = await meanwhile(load(), stage.checkOther);
  // A client that is still sending may see only the reset.
  expectOnly(answers, "431", CLOSED);
  expectOnly(probes, ALLOW);
  await expectNormal(stage);
}

async function slowHead(t) {
  const stage = await startStage(t);
  const idle = sendRaw(t, stage, "");
  const [began, slow] = [performance.now(), sendRaw(t, stage, unfinishedHead(100))];
  const dripping = setInterval(() => slow.socket.write("a"), 500);
  assert.deepEqual(await outcomes([slow], 30_000).finally(() => clearInterval(dripping)), [CLOSED]);
  assert.ok(performance.now() - began >= 10_000);
  idle.socket.write(`${unfinishedHead(100)}\r\n\r\n`);
  assert.equal(await idle.ended, "200");
}

async function strangersBodies(t) {
  const stage = await startStage(t);
  const probe = await largeCheck(stage);
  const load = stalled(t, stage, unfinishedBody("/mcp/tools", 1_000_000), 500, 50_000);
  const { answers, probes } = await meanwhile(load(), probe);
  // Those that got memory have 30 seconds to arrive.
  expectEach(answers, "400", "503");
  expectOnly(probes, ALLOW);
  await expectNormal(stage);
}

async function checkersBodies(t) {
  const stage = await startStage(t);
  const [bytes, probe] = [
    unfinishedBody("/v1/check", 1_000_000, `authorization: Bearer ${CHECKER}`),
    await largeCheck(stage),
  ];
  const clients = Array.from({ length: 50 }, () => sendRaw(t, stage, bytes));
  assert.equal(await Promise.race(clients.map(({ ended }) => ended)), "503");
  await expectNormal(stage);
  for (const { socket } of clients) socket.destroy();
  assert.equal(await probe(), ALLOW);
}

/** The oldest are closed for a newcomer, before their time is up, and the newest are not. */
const makingRoom = (bytes) => async (t) => {
  const stage = await startStage(t, FEW);
  const clients = [];
  while (clients.length < 100) {
    clients.push(sendRaw(t, stage, bytes));
    await once(clients.at(-1).socket, "connect");
  }
  await expectNormal(stage);
  assert.deepEqual([...(await outcomes([clients[0]], 5000)), clients.at(-1).outcome], [CLOSED, OPEN]);
};

const CASES = {
  "a head may be 32 KiB": headSize,
  "1,000 unfinished heads of 400 KB are refused": largeHeads,
  "a head has 10 seconds from its first byte, and an idle connection longer": slowHead,
  "500 unfinished bodies to /mcp leave memory for those of callers with a key": strangersBodies,
  "unfinished bodies with a key hold up no small request, and free their memory as they go": checkersBodies,
  "at the cap, silent connections make room": makingRoom(""),
  "at the cap, unfinished heads make room": makingRoom(unfinishedHead(100)),
  "at the cap, unfinished bodies make room": makingRoom(unfinishedBody("/mcp/tools", 100)),
};

// Each has a host of its own, and spends most of its time waiting.
test("unfinished requests", { concurrency: true }, (t) =>
  Promise.all(Object.entries(CASES).map(([name, run]) => t.test(name, run))),
);
