//! SHA-256.

use aws_lc_rs::digest::{Context, SHA256};

/// SHA-256 of the concatenated parts, in hex.
pub fn sha256<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut context = Context::new(&SHA256);
    parts.into_iter().for_each(|part| context.update(part));
    // `hex::encode` goes a character at a time, and a check takes four digests.
    let mut digits = vec![0; 64];
    let _ = hex::encode_to_slice(context.finish(), &mut digits);
    String::from_utf8(digits).unwrap_or_default()
}

/// A digest that tells one list of texts from every other.
pub fn fingerprint(parts: &[&str]) -> String {
    // No UTF-8 text holds the byte 0xff.
    sha256(parts.iter().flat_map(|part| [part.as_bytes(), &[0xff]]))
}

/// The first 60 bits of a digest in hex, which any database's integer can hold.
pub fn prefix(digest: &str) -> u64 {
    digest.get(..15).and_then(|digits| u64::from_str_radix(digits, 16).ok()).unwrap_or(0)
}
