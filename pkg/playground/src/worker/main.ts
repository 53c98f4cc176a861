// The worker: everything that parses JSON or calls the core.

import { checkSeals, followChain } from "./audit.ts";
import { decide } from "./decide.ts";
import { addRule, toDraft, withSnapshot } from "./draft.ts";
import { builtIn, openFile } from "./open.ts";
import { toPacket } from "./packet.ts";

const api = { addRule, builtIn, checkSeals, decide, followChain, openFile, toDraft, toPacket, withSnapshot };
export type Api = typeof api;

self.onmessage = async ({ data }: MessageEvent<{ id: number; name: keyof Api; args: unknown[] }>) => {
  try {
    self.postMessage({ id: data.id, value: await Reflect.apply(api[data.name], undefined, data.args) });
  } catch (error) {
    self.postMessage({ id: data.id, error: error instanceof Error ? error.message : String(error) });
  }
};
