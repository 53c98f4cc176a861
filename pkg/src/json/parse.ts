import { invalid, RegrantError } from "../error.js";
import type { Json } from "../types.js";
import { MAX_NESTING, TOO_DEEP } from "./limits.js";
import { readNumber } from "./number.js";

const SPACE = /[ \t\r\n]*/y;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const QUOTE_OR_ESCAPE = /"|\\./gs;
const WORDS = [true, false, null];

/** Any number with more than 15 digits or an exponent, and now and then a string that looks like one. */
const MAY_ROUND = /[:,[]-?\d(?:[\d.]{15}|[\d.]*[eE])/;

/**
 * Reads JSON without losing anything: an integer beyond 2^53 becomes a BigInt, another number that a double
 * cannot hold becomes an `ExactNumber`, and a duplicate key is an error.
 */
export function parse(text: string): Json {
  if (typeof text !== "string") throw invalid("", "expected JSON text");
  return new Parser(text.replace(/^\uFEFF/, "")).document();
}

/** `parse` for an object or array that the core or `stringify` wrote, which is compact and has no duplicate keys. */
export function parseOutput<T>(text: string): T {
  return MAY_ROUND.test(text) ? (parse(text) as T) : JSON.parse(text);
}

class Parser {
  private at = 0;

  constructor(private readonly text: string) {}

  document(): Json {
    const value = this.value(0);
    if (this.peek() !== undefined) this.fail("expected the end of the text");
    return value;
  }

  private value(depth: number): Json {
    const first = this.peek();
    if (first === '"') return this.string();
    if (first === "{" || first === "[") {
      if (depth === MAX_NESTING) this.fail(`the document ${TOO_DEEP}`);
      this.at++;
      return first === "{" ? this.object(depth + 1) : this.array(depth + 1);
    }
    NUMBER.lastIndex = this.at;
    const number = NUMBER.exec(this.text)?.[0];
    const word = number ? undefined : WORDS.find((word) => this.text.startsWith(String(word), this.at));
    if (!number && word === undefined) this.fail("expected a value");
    this.at += (number ?? String(word)).length;
    return number ? readNumber(number) : (word as Json);
  }

  private array(depth: number): Json {
    const elements: Json[] = [];
    if (this.take("]")) return elements;
    do elements.push(this.value(depth));
    while (this.take(","));
    return this.take("]") ? elements : this.fail('expected "," or "]"');
  }

  private object(depth: number): Json {
    const members = new Map<string, Json>();
    if (this.take("}")) return {};
    do {
      if (this.peek() !== '"') this.fail("expected a key in double quotes");
      const start = this.at;
      const key = this.string();
      if (members.has(key)) this.fail("duplicate key", start);
      if (!this.take(":")) this.fail('expected ":"');
      members.set(key, this.value(depth));
    } while (this.take(","));
    // Unlike assignment, fromEntries keeps a key named __proto__ as data.
    return this.take("}") ? Object.fromEntries(members) : this.fail('expected "," or "}"');
  }

  private string(): string {
    const start = this.at;
    QUOTE_OR_ESCAPE.lastIndex = start + 1;
    let found: string | undefined;
    do found = QUOTE_OR_ESCAPE.exec(this.text)?.[0];
    while (found !== undefined && found !== '"');
    if (found === undefined) this.fail("the string is not closed");
    this.at = QUOTE_OR_ESCAPE.lastIndex;
    try {
      return JSON.parse(this.text.slice(start, this.at));
    } catch {
      return this.fail("the string has a bad escape or a control character", start);
    }
  }

  private peek(): string | undefined {
    SPACE.lastIndex = this.at;
    SPACE.test(this.text);
    this.at = SPACE.lastIndex;
    return this.text[this.at];
  }

  private take(character: string): boolean {
    if (this.peek() !== character) return false;
    this.at++;
    return true;
  }

  private fail(problem: string, at = this.at): never {
    const lines = this.text.slice(0, at).split("\n");
    throw RegrantError.at("invalid", problem, {
      line: lines.length,
      column: [...(lines.at(-1) ?? "")].length + 1,
    });
  }
}
