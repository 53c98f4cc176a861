//! What a verifier knows of one grant, and the line of an anchor's state that says so.

use std::fmt::Write;

use regrant_json::{Value, push_string};

use super::Contradiction;
use crate::{
    Error, Instant, Status,
    fields::{count, fields, instant, list, one_of, string},
    limits::KEEP_EXPIRED_DAYS,
};

pub const HOUR: i64 = 3_600_000_000;
pub const DAY: i64 = 24 * HOUR;

/// Which ALLOWs can still be continued is followed for a grant with at most this many uses.
const FOLLOWED_USES: u64 = 100;

/// A SHA-256, in half the space of its hex.
type Digest = [u128; 2];

pub fn digest(hex: &str) -> Option<Digest> {
    let (high, low) = hex.split_at_checked(32)?;
    Some([u128::from_str_radix(high, 16).ok()?, u128::from_str_radix(low, 16).ok()?])
}

pub struct Known {
    /// Of its terms as they are in any format. None until a record in this log has shown them.
    pub fingerprint: Option<Digest>,
    /// Its `shared` value. None until a record of format 2 has shown that.
    pub shared: Option<Digest>,
    pub status: Status,
    pub expires_at: i64,
    pub uses: Option<u64>,
    pub used: u64,
    /// The ALLOWs that have not been continued. None if that is not followed.
    pub open: Option<Vec<u64>>,
    /// The grant with which it was approved.
    pub approved_with: Option<Box<str>>,
}

impl Known {
    /// As its issue leaves it.
    pub fn issued(self) -> Self {
        Self { used: 0, open: self.uses.filter(|uses| *uses <= FOLLOWED_USES).map(|_| Vec::new()), ..self }
    }

    /// Whether it is active, with a use left.
    pub fn is_live(&self) -> bool {
        self.status == Status::Active && self.uses.is_none_or(|uses| self.used < uses)
    }

    /// An expired grant may still be renewed, unless it could never allow anything again.
    pub fn is_worth_keeping(&self, now: i64) -> bool {
        now < self.expires_at + if self.is_live() { KEEP_EXPIRED_DAYS as i64 * DAY } else { HOUR }
    }

    /// Whether a record shows the terms that are known. It learns those that are not.
    pub fn agrees_with(&mut self, shown: &Self, is_approval: bool) -> bool {
        let agrees = match (self.fingerprint, self.shared.zip(shown.shared)) {
            (Some(_), _) => self.fingerprint == shown.fingerprint,
            (None, Some((known, shown))) => known == shown,
            (None, None) if self.shared.is_some() && !is_approval => false,
            (None, None) => {
                self.status == Status::Revoked
                    || (self.expires_at, self.uses) == (shown.expires_at, shown.uses)
            }
        };
        // An approval shows no `shared`, so it must not settle the terms of a grant that has one.
        if self.shared.is_none() || shown.shared.is_some() {
            self.fingerprint = shown.fingerprint;
            self.shared = shown.shared;
            self.expires_at = shown.expires_at;
        }
        agrees
    }

    pub fn spend(&mut self, seq: u64) -> Option<Contradiction> {
        let uses = self.uses?;
        self.used += 1;
        if let Some(open) = &mut self.open {
            open.push(seq);
        }
        (self.used > uses).then_some(Contradiction::BeyondUses)
    }

    /// The record numbered `seq` continues the one numbered `continued`.
    pub fn continue_call(&mut self, continued: u64, seq: u64) -> Option<Contradiction> {
        let open = self.open.as_mut()?.iter_mut().find(|open| **open == continued);
        open.map_or(Some(Contradiction::NothingToContinue), |open| {
            *open = seq;
            None
        })
    }

    /// A grant's id, and what its line says.
    pub fn from_line(line: Value<'_>) -> Result<(String, Self), Error> {
        let names = ["grant_id", "shared", "status", "expires_at", "uses", "used", "open", "approved_with"];
        let [id, shared, status, expires_at, uses, used, open, approved_with] =
            fields(line, names, &["v", "kind"])?;
        let known = Self {
            fingerprint: None,
            shared: shared.optional(string)?.and_then(|hex| digest(&hex)),
            status: status.required(one_of(Status::CODES))?,
            expires_at: expires_at.required(instant)?.as_micros(),
            uses: uses.optional(count)?,
            used: used.optional(count)?.unwrap_or(0),
            open: open.optional(list(count))?,
            approved_with: approved_with.optional(string)?.map(Into::into),
        };
        Ok((id.required(string)?.into_owned(), known))
    }

    pub fn to_line(&self, id: &str) -> String {
        let mut line = String::from(r#"{"v":2,"kind":"grant","grant_id":"#);
        push_string(&mut line, id);
        if let Ok(expires_at) = Instant::from_micros(self.expires_at) {
            let _ = write!(line, r#","status":"{}","expires_at":"{expires_at}""#, self.status);
        }
        if let Some([high, low]) = self.shared {
            let _ = write!(line, r#","shared":"{high:032x}{low:032x}""#);
        }
        if let Some(uses) = self.uses {
            let _ = write!(line, r#","uses":{uses},"used":{}"#, self.used);
        }
        if let Some(open) = &self.open {
            let _ = write!(line, r#","open":{open:?}"#);
        }
        if let Some(approver) = &self.approved_with {
            line += r#","approved_with":"#;
            push_string(&mut line, approver);
        }
        line + "}"
    }
}
