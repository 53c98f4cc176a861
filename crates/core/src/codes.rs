//! The words of a verdict. They are declared here once, and the npm package's types are generated from them.

/// An enum whose variants have stable names, in JSON and in text.
macro_rules! coded {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $code:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$variant_doc])* $variant),+ }

        impl $name {
            /// Every variant, by its name.
            pub const CODES: &[(&str, Self)] = &[$(($code, Self::$variant)),+];

            /// Its stable name.
            pub fn code(self) -> &'static str {
                match self { $(Self::$variant => $code),+ }
            }
        }

        $crate::codes::named!($name, Self::CODES.iter().copied());
    };
}
pub(crate) use coded;

/// Reads and writes an enum by its `code`. `$all` gives each name with its variant.
macro_rules! named {
    ($name:ident, $all:expr) => {
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.code())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let found = $all.find(|(code, _)| *code == text).map(|(_, variant)| variant);
                found.ok_or_else(|| {
                    let codes: Vec<&str> = $all.map(|(code, _)| code).collect();
                    $crate::Error::new("", format_args!("expected one of {}", codes.join(", ")))
                })
            }
        }

        #[cfg(feature = "serde")]
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.serialize_str(self.code())
            }
        }

        #[cfg(feature = "serde")]
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }

        #[cfg(feature = "openapi")]
        impl utoipa::ToSchema for $name {}

        #[cfg(feature = "openapi")]
        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                let text = utoipa::openapi::ObjectBuilder::new().schema_type(utoipa::openapi::Type::String);
                text.enum_values(Some($all.map(|(code, _)| code))).into()
            }
        }
    };
}
pub(crate) use named;

coded!(
    /// What a gate answers. Only the first permits anything.
    Decision {
        /// The grant covers the call, and its source still says what it said.
        Allow = "ALLOW",
        /// The grant does not cover the call. No source was needed to say so.
        Block = "BLOCK",
        /// The source answered, and differs.
        RefusedStale = "REFUSED_STALE",
        /// The source gave no whole, trustworthy answer.
        RefusedUnreachable = "REFUSED_UNREACHABLE",
    }
);

coded!(
    /// Why a source gave no whole, trustworthy answer.
    Outage {
        /// A time-out, a failed connection or certificate, or a missing file.
        NoAnswer = "no_answer",
        /// A failed query, or a status other than 200.
        SourceError = "source_error",
        /// Not a valid document, or an error in place of one.
        Malformed = "malformed",
        /// Cut off, in mid-save, short of a page, or too large.
        Incomplete = "incomplete",
        /// It came from a cache or a replica.
        NotFresh = "not_fresh",
        /// Its `version` counter went down.
        RolledBack = "rolled_back",
        /// The agent can write it.
        AgentWritable = "agent_writable",
    }
);

coded!(
    /// What has been done to a grant. One that is active may still be expired, used up or stale.
    Status {
        /// It may be used.
        Active = "active",
        /// It waits for approval.
        Pending = "pending",
        /// It never allows anything again.
        Revoked = "revoked",
    }
);

coded!(
    /// Whether the earlier ALLOW that a call continues can still be continued by it.
    Continuation {
        /// That ALLOW was for this call, and nothing has continued it.
        Open = "open",
        /// It was for another call, or has been continued already.
        Closed = "closed",
    }
);

coded!(
    /// What a caller should do about a refusal.
    Advice {
        /// The same call may pass later, with the same grant.
        Retry = "retry",
        /// The call needs a new grant or approval.
        AskAgain = "ask_again",
        /// The holder can renew the grant, and then make the call again.
        Renew = "renew",
        /// Someone has said no.
        Stop = "stop",
    }
);

/// Why a decision is what it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    /// The reading equals the snapshot.
    SourceUnchanged,
    /// There is no token, or it is not one that was issued.
    NoGrant,
    /// By the clock, or by a time that was recorded since the grant's issue.
    Expired,
    /// Its time of issue is in the future.
    NotYetValid,
    /// A case's grant has no time of issue.
    Undated,
    /// It waits for approval.
    Pending,
    /// It was revoked, before or during the read.
    Revoked,
    /// No use is left, or the call that it continues cannot be continued.
    UsedUp,
    /// It is another recipient's.
    WrongRecipient,
    /// None of its scopes covers the call's.
    WrongScope,
    /// The call's arguments are not those that it binds.
    WrongArguments,
    /// Its source no longer has the address and rules that it had at issue.
    SourceRedefined,
    /// A compared value differs.
    SourceChanged,
    /// The source says that there is no such subject.
    SubjectGone,
    /// The source gave no whole, trustworthy answer.
    Unreachable(Outage),
}

named!(Reason, Self::all().map(|reason| (reason.code(), reason)));

impl Reason {
    /// Every reason.
    pub fn all() -> impl Iterator<Item = Self> {
        use Reason::*;
        let decided = [
            SourceUnchanged,
            NoGrant,
            Expired,
            NotYetValid,
            Undated,
            Pending,
            Revoked,
            UsedUp,
            WrongRecipient,
            WrongScope,
            WrongArguments,
            SourceRedefined,
            SourceChanged,
            SubjectGone,
        ];
        decided.into_iter().chain(Outage::CODES.iter().map(|(_, outage)| Unreachable(*outage)))
    }

    /// The decision that it is a reason for.
    pub fn decision(self) -> Decision {
        match self {
            Self::SourceUnchanged => Decision::Allow,
            Self::SourceChanged | Self::SubjectGone => Decision::RefusedStale,
            Self::Unreachable(_) => Decision::RefusedUnreachable,
            _ => Decision::Block,
        }
    }

    /// Whether a new snapshot, the source's present rules and a new lifetime can lift it.
    pub fn yields_to_renewal(self) -> bool {
        matches!(self, Self::Expired | Self::SourceRedefined | Self::SourceChanged)
    }

    /// What to do about it, unless the refusal is renewable. None for an ALLOW.
    pub fn advice(self) -> Option<Advice> {
        match self {
            Self::SourceUnchanged => None,
            Self::Unreachable(_) | Self::NotYetValid | Self::Pending => Some(Advice::Retry),
            Self::Revoked => Some(Advice::Stop),
            _ => Some(Advice::AskAgain),
        }
    }

    /// The same for an agent to read. It holds no value from a source.
    pub fn advice_in_words(self, is_renewable: bool) -> &'static str {
        match self {
            _ if is_renewable => {
                "The grant needs renewing, which its holder may do. Renew it, and then retry."
            }
            Self::SourceUnchanged => "Go ahead.",
            Self::Unreachable(_) => {
                "The facts behind the grant could not be confirmed just now. Retry later; the grant is kept."
            }
            Self::NotYetValid => "The grant is not valid yet. Retry later.",
            Self::Pending => "The grant is waiting for approval. Retry once it is approved.",
            Self::Revoked => "The grant was revoked. Do not retry; tell the user.",
            Self::SourceChanged => {
                "The facts behind the grant have changed. Do not retry; ask for a new grant, or for an operator to renew this one."
            }
            Self::Expired | Self::SourceRedefined => {
                "There is no usable grant. Do not retry; ask for a new one, or for an operator to renew this one."
            }
            Self::SubjectGone => {
                "The facts behind the grant have changed. Do not retry; ask for a new grant."
            }
            Self::WrongScope | Self::WrongArguments | Self::WrongRecipient => {
                "The grant does not cover this call. Do not retry it; ask for a grant that does."
            }
            Self::NoGrant | Self::Undated | Self::UsedUp => {
                "There is no usable grant. Do not retry; ask for a new one."
            }
        }
    }

    /// Its stable name.
    pub fn code(self) -> &'static str {
        match self {
            Self::SourceUnchanged => "source_unchanged",
            Self::NoGrant => "no_grant",
            Self::Expired => "expired",
            Self::NotYetValid => "not_yet_valid",
            Self::Undated => "undated",
            Self::Pending => "pending",
            Self::Revoked => "revoked",
            Self::UsedUp => "used_up",
            Self::WrongRecipient => "wrong_recipient",
            Self::WrongScope => "wrong_scope",
            Self::WrongArguments => "wrong_arguments",
            Self::SourceRedefined => "source_redefined",
            Self::SourceChanged => "source_changed",
            Self::SubjectGone => "subject_gone",
            Self::Unreachable(outage) => outage.code(),
        }
    }
}
