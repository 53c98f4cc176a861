//! JSON strings: scanning, decoding and encoding.

const ONES: u64 = u64::from_ne_bytes([1; 8]);

/// The offset of the first quote, backslash or control character from `at` on, or the end.
#[inline(always)]
pub(crate) fn skip_plain(bytes: &[u8], mut at: usize) -> usize {
    // Eight bytes at a time. A subtraction borrows into a byte's high bit when the byte is below the
    // subtrahend, and the lowest such bit is always a true match.
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*chunk);
        let equal = |byte: u8| (word ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
        let found = (equal(b'"') | equal(b'\\') | word.wrapping_sub(ONES * 0x20)) & !word & (ONES * 0x80);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    while bytes.get(at).is_some_and(|byte| !matches!(byte, b'"' | b'\\' | 0..0x20)) {
        at += 1;
    }
    at
}

/// `==`, which WebAssembly would do by a call that goes byte by byte.
#[inline(never)]
pub fn same_text(a: &str, b: &str) -> bool {
    same_bytes(a.as_bytes(), b.as_bytes())
}

#[inline(always)]
pub(crate) fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    fn ends<const N: usize>(bytes: &[u8]) -> Option<([u8; N], [u8; N])> {
        Some((*bytes.first_chunk()?, *bytes.last_chunk()?))
    }
    a.len() == b.len()
        && match a.len() {
            0..4 => a.iter().zip(b).all(|(x, y)| x == y),
            4..8 => ends::<4>(a) == ends(b),
            8..=16 => ends::<8>(a) == ends(b),
            _ => {
                ends::<8>(a) == ends(b)
                    && a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0).all(|(x, y)| x == y)
            }
        }
}

/// The first `length` of `bytes`, up to eight, as a number that sorts as they do.
#[inline(always)]
pub(crate) fn prefix(bytes: &[u8], length: usize) -> u64 {
    let word = match bytes.first_chunk() {
        Some(chunk) => u64::from_be_bytes(*chunk),
        None => (0..8).fold(0, |word, at| word << 8 | u64::from(bytes.get(at).copied().unwrap_or(0))),
    };
    if length < 8 { word & !(u64::MAX >> (8 * length)) } else { word }
}

/// Reads the escape that starts `bytes`: its character (none for a lone surrogate) and its length.
pub(crate) fn escape(bytes: &[u8]) -> Option<(Option<char>, usize)> {
    let unit = |at: usize| match bytes.get(at..at + 6)? {
        [b'\\', b'u', hex @ ..] => {
            hex.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))
        }
        _ => None,
    };
    let character = match bytes.get(1)? {
        b'u' => {
            return Some(match (unit(0)?, unit(6)) {
                (high @ 0xD800..0xDC00, Some(low @ 0xDC00..0xE000)) => {
                    (char::from_u32(0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00)), 12)
                }
                (unit, _) => (char::from_u32(unit), 6),
            });
        }
        &byte @ (b'"' | b'\\' | b'/') => char::from(byte),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => return None,
    };
    Some((Some(character), 2))
}

/// Decodes the inside of a string that the parser has accepted.
pub(crate) fn unescape(mut inner: &str) -> String {
    let mut out = String::with_capacity(inner.len());
    while let Some((plain, rest)) = inner.split_at_checked(skip_plain(inner.as_bytes(), 0)) {
        out.push_str(plain);
        let Some((character, length)) = escape(rest.as_bytes()) else { break };
        out.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        inner = rest.get(length..).unwrap_or_default();
    }
    out
}

/// Appends `text` as a JSON string.
pub fn push_string(out: &mut String, mut text: &str) {
    out.push('"');
    while let Some((plain, rest)) = text.split_at_checked(skip_plain(text.as_bytes(), 0)) {
        out.push_str(plain);
        let mut rest = rest.chars();
        match rest.next() {
            None => break,
            Some(special @ ('"' | '\\')) => out.extend(['\\', special]),
            Some('\n') => out.push_str("\\n"),
            Some(control) => {
                out.push_str("\\u00");
                out.extend(
                    [4, 0].iter().filter_map(|shift| char::from_digit(control as u32 >> shift & 15, 16)),
                );
            }
        }
        text = rest.as_str();
    }
    out.push('"');
}
