// Checks a call again and again while it runs, and stops it once its grant no longer holds.
import type { Permit, Running } from "./attempt.js";
import { isAsyncGenerator } from "./streams.js";

/** Gives the permit to go on with, or throws to stop the call. */
type Recheck = (permit: Permit) => Promise<Permit>;

export class Watch implements Running {
  readonly signal: AbortSignal;
  private readonly stopper = new AbortController();
  private timer?: ReturnType<typeof setTimeout>;
  /** The latest recheck. It never rejects. */
  private checking?: Promise<void>;
  private state: "running" | "paused" | "ended" = "running";

  constructor(
    private permit: Permit,
    private readonly interval: number,
    private readonly recheck: Recheck,
    frameworkSignal?: AbortSignal,
  ) {
    this.signal = frameworkSignal
      ? AbortSignal.any([frameworkSignal, this.stopper.signal])
      : this.stopper.signal;
  }

  /** Watches `body` until it ends, or if it gives a generator or a stream, until that does. */
  async run<T>(body: (running: Running) => T): Promise<Awaited<T>> {
    this.signal.addEventListener("abort", this.end);
    this.schedule();
    const result = await this.unlessAborted(() => body(this));
    if (isAsyncGenerator(result)) return this.followGenerator(result) as Awaited<T>;
    if (result instanceof ReadableStream && !result.locked) return this.followStream(result) as Awaited<T>;
    this.end();
    return result;
  }

  async pause(): Promise<Permit> {
    if (this.state === "running") this.state = "paused";
    clearTimeout(this.timer);
    await this.checking;
    return this.permit;
  }

  private readonly end = (): void => {
    this.state = "ended";
    clearTimeout(this.timer);
    this.signal.removeEventListener("abort", this.end);
  };

  /** The interval runs from the end of one check, so that no two overlap. */
  private schedule(): void {
    if (this.state !== "running") return;
    this.timer = setTimeout(() => {
      this.checking = this.check();
    }, this.interval);
    // Outside Node, a timer may be a number.
    Object(this.timer).unref?.();
  }

  private async check(): Promise<void> {
    try {
      this.permit = await this.recheck(this.permit);
      this.schedule();
    } catch (error) {
      if (this.state !== "ended") this.stopper.abort(error);
    }
  }

  /** Rejects as soon as the signal is aborted, and then drops whatever `work` comes to. A failure ends the call. */
  private async unlessAborted<T>(work: () => T): Promise<Awaited<T>> {
    const { signal } = this;
    let abort = () => {};
    try {
      signal.throwIfAborted();
      return await new Promise<Awaited<T>>((resolve, reject) => {
        abort = () => reject(signal.reason);
        signal.addEventListener("abort", abort);
        Promise.resolve(work()).then(resolve, reject);
      });
    } catch (error) {
      this.end();
      throw error;
    } finally {
      signal.removeEventListener("abort", abort);
    }
  }

  /** Lets a generator or a stream clean up once the call is stopped, even if nobody is reading it. */
  private closeOnAbort(close: () => unknown): () => void {
    const listener = () => void (async () => close())().catch(() => {});
    if (this.signal.aborted) listener();
    else this.signal.addEventListener("abort", listener, { once: true });
    return () => {
      this.signal.removeEventListener("abort", listener);
      this.end();
    };
  }

  /** Not itself a generator function, which would not notice being closed before its first item. */
  private followGenerator(source: AsyncGenerator): AsyncIterableIterator<unknown> {
    const finish = this.closeOnAbort(() => source.return?.(undefined));
    const step = async (take: () => Promise<IteratorResult<unknown>>) => {
      let item: IteratorResult<unknown> | undefined;
      try {
        item = await this.unlessAborted(take);
        return item;
      } finally {
        if (!item || item.done) finish();
      }
    };
    return {
      next: (value) => step(() => source.next(value)),
      throw: (error) => step(() => source.throw?.(error) ?? Promise.reject(error)),
      return: async (value) =>
        this.signal.aborted
          ? { done: true, value }
          : step(async () => source.return?.(value) ?? { done: true, value }),
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }

  private followStream(source: ReadableStream): ReadableStream {
    const reader = source.getReader();
    const finish = this.closeOnAbort(() => reader.cancel(this.signal.reason));
    const pull = async (stream: ReadableStreamDefaultController) => {
      let isOver = true;
      try {
        const { done, value } = await this.unlessAborted(() => reader.read());
        isOver = done;
        if (done) stream.close();
        else stream.enqueue(value);
      } finally {
        if (isOver) finish();
      }
    };
    const cancel = (reason: unknown) => {
      finish();
      return reader.cancel(reason);
    };
    // Nothing is read ahead, so no item waits in a queue when the call is stopped.
    return new ReadableStream({ pull, cancel }, { highWaterMark: 0 });
  }
}
