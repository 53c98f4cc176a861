// LangGraph runs a call again whenever a checkpoint from before it is resumed. An approval may lie in an earlier
// node, where a tool cannot see it. So this process remembers which calls have run under a standing grant.
import { isAsyncGenerator } from "../guard/guard.js";
import { RefusalError } from "../guard/refusal.js";
import { Recent } from "../recent.js";

/** For each call, the run of a node in which it started. */
const started = new Recent<WeakRef<object>>();

/** Throws if the call has started in another run of its node. Within one run, middleware may repeat it. */
export function rejectReplay(call: string | undefined, node: object): void {
  const earlier = call && started.get(call);
  if (earlier && earlier.deref() !== node) throw RefusalError.replayed();
}

/** Runs a tool and remembers the call, unless it throws: after a failure or an interrupt it may be resumed. */
export async function rememberRun(
  call: string | undefined,
  node: object,
  run: () => unknown,
): Promise<unknown> {
  if (call === undefined || started.has(call)) return run();
  started.set(call, new WeakRef(node));
  try {
    const result = await run();
    return isAsyncGenerator(result) ? forgettingOnThrow(call, result) : result;
  } catch (error) {
    started.delete(call);
    throw error;
  }
}

async function* forgettingOnThrow(call: string, stream: AsyncGenerator): AsyncGenerator {
  try {
    return yield* stream;
  } catch (error) {
    started.delete(call);
    throw error;
  }
}
