/** An SQL literal for `text` as SQLite holds a large one: its length, and an LZ4 block. `cut` bytes are left off. */
export function compressed(text, cut = 0) {
  const bytes = Buffer.from(text);
  const [size, more] = [Buffer.alloc(4), bytes.length - 15];
  size.writeUInt32LE(bytes.length);
  // One sequence, which holds only literals: 15 of them are counted in its first byte.
  const count = [Buffer.of(0xf0), Buffer.alloc(more / 255, 255), Buffer.of(more % 255)];
  return `x'${Buffer.concat([size, ...count, bytes.subarray(0, bytes.length - cut)]).toString("hex")}'`;
}
