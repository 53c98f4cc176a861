/** Far more calls than wait on people at once. */
const MAX_RECENT = 10_000;

/** A map that forgets its oldest entries. */
export class Recent<T> extends Map<string, T> {
  override set(key: string, value: T): this {
    if (this.size >= MAX_RECENT) this.delete(this.keys().next().value ?? "");
    return super.set(key, value);
  }
}
