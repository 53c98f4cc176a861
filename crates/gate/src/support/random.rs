//! Random bytes, for tokens, ids and keys.

use aws_lc_rs::rand;

use crate::Error;

/// From the system's generator.
pub fn bytes<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    rand::fill(&mut bytes).map_err(|_| Error::internal("the system gave no random bytes"))?;
    Ok(bytes)
}
