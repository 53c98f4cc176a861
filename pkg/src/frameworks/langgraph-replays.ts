// LangGraph runs a call again whenever a checkpoint from before it is resumed. An approval may lie in an earlier
// node, where a tool cannot see it. So a call under a standing grant is claimed before it runs, in the one thing
// that every process that can resume it shares: the checkpointer. Whether a call asks for approval is kept there too.
import { digest } from "../crypto.js";
import { invalid } from "../error.js";
import type { Basis } from "../guard/attempt.js";
import { RefusalError } from "../guard/refusal.js";
import { savedCallKey, scratchpadOf, type TaskConfig } from "./langgraph-task.js";

/** A channel and a value. A saved one has its writer's id before them. */
type Write =
  | [channel: "claimed", nodeRun: string]
  | [channel: "released", claim: string]
  | [channel: "basis", basis: Basis];

interface Checkpointer {
  getTuple(config: object): Promise<{ pendingWrites?: [string, ...Write][] } | undefined>;
  put(config: object, checkpoint: object, metadata: object, newVersions: object): Promise<unknown>;
  putWrites(config: object, writes: Write[], taskId: string): Promise<void>;
}

/** Gives up a claim, so that the call may be resumed. */
export type Release = () => Promise<void>;

const CHECKPOINT_ID = "00000000-0000-6000-8000-000000000000";
const MAX_BACKOFF_MS = 500;

/** An id for each run of a node. Within one run, middleware may repeat a call. */
const nodeRuns = new WeakMap<object, string>();

/**
 * Claims a call, and throws if another run of its node has. Without a checkpointer, nothing can be replayed.
 *
 * A checkpointer has no compare-and-set. So each claimant writes and then reads, and goes on only if it finds no
 * rival: of two that race, at least one sees the other. If both do, both step back and try again.
 */
export async function claimCall(
  config: TaskConfig,
  tool: string,
  input: unknown,
): Promise<Release | undefined> {
  const claims = await claimsOn(config, tool, input);
  if (!claims) return undefined;
  const node = scratchpadOf(config);
  const nodeRun = nodeRuns.get(node) ?? crypto.randomUUID();
  nodeRuns.set(node, nodeRun);
  const isRival = ([, owner]: [string, string]) => owner !== nodeRun;

  for (let backoff = 10; ; backoff = Math.min(2 * backoff, MAX_BACKOFF_MS)) {
    const earlier = await claims.read();
    if (!earlier) await claims.create();
    else if (earlier.some(isRival)) throw RefusalError.replayed();

    const claim = crypto.randomUUID();
    const release = () => claims.write(crypto.randomUUID(), ["released", claim]);
    let won = false;
    try {
      await claims.write(claim, ["claimed", nodeRun]);
      const held = await claims.read();
      if (!held?.some(([id]) => id === claim)) throw forgetful(tool);
      won = !held.some(isRival);
    } finally {
      if (!won) await release();
    }
    if (won) return release;
    await new Promise((resolve) => setTimeout(resolve, Math.random() * backoff));
  }
}

/**
 * What a call runs on: what `choose` said when the call was first seen. If a rerun chose anew, a rejected call could
 * run on a standing grant that has since grown, and one that has run could ask for approval and run again.
 */
export async function keepBasis(
  config: TaskConfig,
  tool: string,
  input: unknown,
  choose: () => Promise<Basis>,
): Promise<Basis> {
  const claims = await claimsOn(config, tool, input);
  if (!claims) return choose();
  let bases = await claims.bases();
  if (!bases?.length) {
    const chosen = await choose();
    if (!bases) await claims.create();
    await claims.write(crypto.randomUUID(), ["basis", chosen]);
    bases = await claims.bases();
  }
  const [basis] = bases ?? [];
  if (!basis) throw forgetful(tool);
  // Two runs raced and chose differently, and one of them may have gone on.
  if (bases?.some((other) => other !== basis)) throw RefusalError.replayed();
  return basis;
}

async function claimsOn(config: TaskConfig, tool: string, input: unknown): Promise<Claims | undefined> {
  const { thread_id, __pregel_checkpointer: checkpointer } = config.configurable ?? {};
  if (!checkpointer) return undefined;
  return new Claims(checkpointer, thread_id, await digest(savedCallKey(config, tool, input)));
}

function forgetful(tool: string): Error {
  const remedy = "guard it with approval: { source } in place of token";
  return invalid(
    tool,
    `the checkpointer does not return its writes, so a replay would run it again; ${remedy}`,
  );
}

/**
 * The claims on one call: the writes of an empty checkpoint. It has a namespace of its own in the call's thread,
 * so it is no part of the graph's state or history, and is deleted with the thread.
 */
class Claims {
  private readonly place: object;

  constructor(
    private readonly checkpointer: Checkpointer,
    thread_id: unknown,
    call: string,
  ) {
    this.place = { thread_id, checkpoint_ns: `regrant:${call}` };
  }

  private get config(): object {
    return { configurable: { ...this.place, checkpoint_id: CHECKPOINT_ID } };
  }

  create(): Promise<unknown> {
    const empty = { channel_values: {}, channel_versions: {}, versions_seen: {} };
    const checkpoint = { v: 4, id: CHECKPOINT_ID, ts: new Date().toISOString(), ...empty };
    const metadata = { source: "update", step: -1, parents: {} };
    return this.checkpointer.put({ configurable: this.place }, checkpoint, metadata, {});
  }

  /** Each write has an id of its own, since checkpointers differ on whether a second one replaces the first. */
  write(id: string, write: Write): Promise<void> {
    return this.checkpointer.putWrites(this.config, [write], id);
  }

  /** The claims that have not been released, or nothing before `create`. */
  async read(): Promise<[claim: string, nodeRun: string][] | undefined> {
    const writes = await this.writes();
    if (!writes) return undefined;
    const released = new Set(
      writes.filter(([, channel]) => channel === "released").map(([, , claim]) => claim),
    );
    return writes
      .filter(([id, channel]) => channel === "claimed" && !released.has(id))
      .map(([id, , nodeRun]) => [id, nodeRun]);
  }

  /** What each run chose, or nothing before `create`. */
  async bases(): Promise<Basis[] | undefined> {
    return (await this.writes())?.flatMap(([, channel, basis]) => (channel === "basis" ? [basis] : []));
  }

  private async writes(): Promise<[string, ...Write][] | undefined> {
    const saved = await this.checkpointer.getTuple(this.config);
    return saved ? (saved.pendingWrites ?? []) : undefined;
  }
}
