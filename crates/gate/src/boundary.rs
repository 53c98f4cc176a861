//! What is known of the agent's access to what decisions rest on.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What is known of the agent's access. What could not be determined is never `Verified`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "finding", rename_all = "lowercase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Boundary {
    /// The host checked that this identity has no way to write.
    Verified {
        /// Such as `user agent`.
        identity: String,
    },
    /// The operator says that the agent cannot write.
    Declared,
}

impl Boundary {
    /// The finding for two things together, which is as weak as the weaker.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Verified { identity: a }, Self::Verified { identity: b }) => Self::Verified {
                identity: if a.split(", ").any(|known| known == b) { a } else { format!("{a}, {b}") },
            },
            _ => Self::Declared,
        }
    }
}

impl fmt::Display for Boundary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Verified { identity } => write!(f, "verified for {identity}"),
            Self::Declared => f.write_str("declared"),
        }
    }
}
