// Frameworks start all the calls of one model turn at once. If they were all checked at once too, one that
// removes a role could not stop the next. So they take turns.

export interface Turn {
  /** Settles when the calls ahead have ended. */
  ready: Promise<unknown>;
  /** The tool is about to run. Calls that arrive from now on may be its own, and must not wait for it. */
  start(): void;
  end(): void;
}

/** What the calls of one model turn have in common: an object by its identity, or a text. */
export type TurnKey = object | string;

interface Batch {
  tail: Promise<unknown>;
  /** How many of its calls have not ended. */
  size: number;
  /** The `listedId` of the call that is running. */
  running?: string;
}

/** Batches that take calls until one starts. */
const unlistedBatches = new Map<TurnKey, Batch>();

/** Batches that take calls until all have ended. */
const listedBatches = new Map<TurnKey, Batch>();

/**
 * Joins the calls that share `key` and that arrive before any of them has started. A call that the model's
 * message is known to list, as `listedId`, is not made by a running tool, so it may join later too.
 */
export function takeTurn(key: TurnKey = {}, listedId?: string): Turn {
  // A tool that hands its own context to another tool hands on its id.
  const isListed = listedId !== undefined && listedBatches.get(key)?.running !== listedId;
  const batches = isListed ? listedBatches : unlistedBatches;
  const batch = batches.get(key) ?? { tail: Promise.resolve(), size: 0 };
  batches.set(key, batch);
  batch.size++;
  const ready = batch.tail;
  const close = () => {
    if (batches.get(key) === batch) batches.delete(key);
  };
  const start = () => {
    if (isListed) batch.running = listedId;
    else close();
  };
  let end = () => {};
  const ended = new Promise<void>((resolve) => {
    end = () => {
      if (batch.running === listedId) batch.running = undefined;
      if (--batch.size === 0) close();
      resolve();
    };
  });
  batch.tail = ready.then(() => ended);
  return { ready, start, end };
}
