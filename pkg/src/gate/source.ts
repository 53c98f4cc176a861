import { withCore } from "../core.js";
import { defined, stringify } from "../json/stringify.js";
import { expect, expectFields, milliseconds, type Timeout } from "../options.js";
import type { CompareRules } from "../types.js";
import { digestSync } from "./digest.js";
import { type Reading, toReading, unlessFirstPage } from "./reading.js";
import type { Subject } from "./types.js";

/** Where the facts behind a grant are read. */
export interface Source<S extends Subject = string> extends CompareRules {
  /** Your statement that the agent cannot write what `read` reads. Nothing in this process can check it. */
  agentWritable: false;
  /**
   * Reads the subject afresh, with no cache. Returns a value or a fetch `Response`. `null` means that the
   * subject is gone; a throw, a time-out or `undefined` means that the source is unreachable.
   */
  read(subject: S, options: { signal: AbortSignal }): unknown;
  /** The default is 2 s. */
  timeout?: Timeout;
  /** The status with which a `Response` says that the subject is gone. Without it, 404 is unreachable. */
  gone?: { status: number };
  /** The answer is complete, even though it looks like the first page of a list. */
  whole?: boolean;
  /** JSON Pointers, and the values that they must have for a grant to be issued. */
  require?: Record<string, unknown>;
  /** Points at the scope or scopes that must cover a grant's. */
  ceiling?: string;
}

const FIELDS =
  "agentWritable read timeout gone whole watch ignore unordered optional version require ceiling".split(" ");

/** A source whose options have been checked. */
export class Reader {
  /** The rules, `require` and `ceiling`, as JSON text. */
  readonly policy: string;
  /** What a grant pins: with another policy, the source is redefined. */
  readonly fingerprint: string;
  private readonly timeout: number;

  constructor(
    private readonly name: string,
    private readonly source: Source<Subject>,
  ) {
    const field = `sources.${name}`;
    expectFields(source, FIELDS, field);
    const { agentWritable, read, timeout = "2s", gone, whole = false, ...policy } = source;
    expect(
      agentWritable === false,
      `${field}.agentWritable`,
      "false: an agent must not write its own source",
    );
    expect(typeof read === "function", `${field}.read`, "a function");
    expect(typeof whole === "boolean", `${field}.whole`, "true or false");
    if (gone !== undefined) {
      expectFields(gone, ["status"], `${field}.gone`);
      expect(gone.status === 404 || gone.status === 410, `${field}.gone.status`, "404 or 410");
    }
    this.timeout = milliseconds(timeout, `${field}.timeout`);
    this.policy = stringify(defined(policy));
    withCore(
      (core) => core.checkPolicy(this.policy),
      (inner) => `${field}.${inner}`,
    );
    this.fingerprint = withCore((core) => core.canonical(this.policy));
  }

  /** Names the `version` counter of a subject, if the source has one. */
  counterKey(subject: Subject): string | undefined {
    const { version } = this.source;
    if (version === undefined) return undefined;
    return digestSync(
      this.name,
      version,
      withCore((core) => core.canonical(stringify(subject))),
    );
  }

  /** Starts a new read. A failure of the source is an outage, not a throw. */
  async read(subject: Subject): Promise<Reading> {
    const controller = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const late = new Promise<Reading>((resolve) => {
      timer = setTimeout(() => {
        const detail = `the source gave no answer in ${this.timeout} ms`;
        resolve({ outage: "no_answer", detail });
        controller.abort(new DOMException(detail, "TimeoutError"));
      }, this.timeout);
    });
    try {
      const reading = await Promise.race([late, this.ask(subject, controller.signal)]);
      return this.source.whole ? reading : unlessFirstPage(reading);
    } finally {
      clearTimeout(timer);
    }
  }

  private async ask(subject: Subject, signal: AbortSignal): Promise<Reading> {
    try {
      const answer = await this.source.read(structuredClone(subject), { signal });
      return await toReading(answer, this.source.gone?.status);
    } catch (cause) {
      // Its message may hold an address or a credential, so it stays out of the record.
      return { outage: "source_error", detail: "read threw an error", cause };
    }
  }
}
