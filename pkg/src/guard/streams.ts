// Tools that give their result piece by piece.

export function isAsyncGenerator(value: unknown): value is AsyncGenerator {
  return (
    typeof (value as AsyncGenerator | undefined)?.[Symbol.asyncIterator] === "function" &&
    "next" in (value as object)
  );
}

/** Whether a function is declared `async function*`. A wrapper has to know before it may call it. */
export function streams(fn: unknown): boolean {
  return Object.prototype.toString.call(fn) === "[object AsyncGeneratorFunction]";
}

export async function* endingWith(stream: AsyncGenerator, end: () => void): AsyncGenerator {
  try {
    return yield* stream;
  } finally {
    end();
  }
}
