// The ways in which editors save a text, each of which must read as the text does.
const crlf = (text) => text.replaceAll("\n", "\r\n");
const utf16 = (text) => Buffer.from(`\ufeff${crlf(text)}`, "utf16le");

export const SAVES = {
  "a byte order mark": (text) => `\ufeff${text}`,
  CRLF: crlf,
  "a byte order mark and CRLF": (text) => `\ufeff${crlf(text)}`,
  "UTF-16 LE with LF": (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  "UTF-16 LE": utf16,
  "UTF-16 BE": (text) => utf16(text).swap16(),
  "no last line end": (text) => text.trimEnd(),
};

export const savings = (text) => Object.values(SAVES).map((save) => save(text));
