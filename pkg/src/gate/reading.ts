import { withCore } from "../core.js";
import { RegrantError } from "../error.js";
import { stringify } from "../json/stringify.js";
import type { Outage } from "../types.js";

/** What a source answered: a text for the core to judge, or why there is none. No `detail` quotes a value. */
export type Reading = Answer | Unusable;

interface Answer {
  text: string;
  /** It is a response's body, which the application has not looked at. */
  asSent?: boolean;
}

export interface Unusable {
  outage: Outage;
  detail: string;
  cause?: unknown;
}

const MAX_READING = 8 << 20;

/** What a source's `read` returned, as a reading. */
export async function toReading(answer: unknown, goneStatus: number | undefined): Promise<Reading> {
  if (answer === undefined) return { outage: "no_answer", detail: "read returned undefined" };
  // By its tag, since undici and other libraries have a Response class of their own.
  const isResponse = Object.prototype.toString.call(answer) === "[object Response]";
  return isResponse ? fromResponse(answer as Response, goneStatus) : fromValue(answer);
}

/** The reading, unless it looks like the first page of a list. */
export function unlessFirstPage(reading: Reading): Reading {
  if (!("text" in reading) || reading.text.length > MAX_READING) return reading;
  const sign = withCore((core) => core.signOfFirstPage(reading.text, reading.asSent ?? false));
  return sign ? firstPage(`has ${sign}`, ", or set whole: true if there are no more") : reading;
}

function firstPage(sign: string, otherwise = ""): Unusable {
  const detail = `the answer ${sign}; fetch every page in read and return them as one${otherwise}`;
  return { outage: "incomplete", detail };
}

function fromValue(value: unknown): Reading {
  try {
    return { text: stringify(value) };
  } catch (cause) {
    if (!(cause instanceof RegrantError)) throw cause;
    return { outage: "malformed", detail: cause.message, cause };
  }
}

async function fromResponse(response: Response, goneStatus: number | undefined): Promise<Reading> {
  const early = withoutBody(response, goneStatus);
  if (!early) return readBody(response);
  response.body?.cancel().catch(() => undefined);
  return early;
}

function withoutBody(
  { status, redirected, headers }: Response,
  goneStatus: number | undefined,
): Reading | undefined {
  if (redirected) return { outage: "source_error", detail: "the source answered with a redirect" };
  if (status !== 200 && status !== goneStatus) {
    return { outage: "source_error", detail: `the source answered with status ${status}` };
  }
  if (/[1-9]/.test(headers.get("age") ?? "")) {
    return { outage: "not_fresh", detail: "the answer came from a cache" };
  }
  if (status === goneStatus) return { text: "null" };
  const linksOn = /;\s*rel\s*=\s*(?:"(?:[^"]*\s)?)?next\b/i.test(headers.get("link") ?? "");
  return linksOn ? firstPage("links to a next page") : undefined;
}

async function readBody(response: Response): Promise<Reading> {
  const reader = response.body?.getReader();
  const chunks: BlobPart[] = [];
  let size = 0;
  try {
    for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
      size += chunk.value.length;
      if (size > MAX_READING) {
        await reader?.cancel();
        return { outage: "incomplete", detail: "the reading is over the limit of 8 MiB" };
      }
      chunks.push(chunk.value);
    }
  } catch (cause) {
    return { outage: "incomplete", detail: "the answer was cut off", cause };
  }
  try {
    // Not response.text(), which turns every bad byte into U+FFFD and so makes different answers equal.
    const text = new TextDecoder("utf-8", { fatal: true }).decode(await new Blob(chunks).arrayBuffer());
    return { text, asSent: true };
  } catch (cause) {
    return { outage: "malformed", detail: "the answer is not UTF-8", cause };
  }
}
