//! Grants and calls.

use std::borrow::Cow;

use regrant_json::{Pointer, Value};

use crate::{
    CallScope, Continuation, Error, Instant, Limits, Link, Rules, Scopes, Status, Ttl,
    limits::{MAX_NAME, MAX_POINTERS},
    rules,
};

/// The terms of a grant: all that can be decided without its source.
#[derive(Clone, Debug)]
pub struct Grant<'a> {
    /// Its id.
    pub id: Cow<'a, str>,
    /// Who may use it.
    pub recipient: Cow<'a, str>,
    /// What it allows.
    pub scope: Scopes<'a>,
    /// When it was issued, and for how long. A grant without them is never allowed.
    pub dates: Option<(Instant, Ttl)>,
    /// Values that a call's arguments must have.
    pub bind: Binding<'a>,
    /// Bounds that they must keep to.
    pub limits: Limits<'a>,
    /// Until when its holder may renew it. None if only an issuer may.
    pub renew_until: Option<Instant>,
    /// The id of the grant that it was delegated from. It has no source then.
    pub parent: Option<Cow<'a, str>>,
    /// Its holder may delegate from it.
    pub delegable: bool,
    /// It says what its holder may approve, and allows no call itself.
    pub may_approve: bool,
    /// None if it is the grant that is checked.
    pub link: Option<Link>,
    /// What has been done to it.
    pub status: Status,
    /// None if it may be used any number of times.
    pub uses_left: Option<u64>,
    /// Its source no longer has the address and rules that it had at issue.
    pub source_redefined: bool,
    /// The latest time that was recorded since its issue. A clock that is set back does not undo that.
    pub latest_time: Option<Instant>,
}

/// What a grant recorded of its source.
#[derive(Clone, Debug)]
pub struct Snapshot<'a> {
    /// What the rules kept of the source.
    pub value: Value<'a>,
    /// How it is compared.
    pub rules: Rules,
    /// Digests of the top-level keys that the rules dropped from the reading at issue.
    pub dropped_keys: Vec<u32>,
    /// For a reading made of several answers: digests of the top-level keys of each, by its name.
    pub part_keys: Vec<(String, Vec<u32>)>,
    /// The highest `version` counter known: that at issue, or a later one.
    pub version_floor: Option<u64>,
}

/// What is being attempted.
#[derive(Clone, Debug)]
pub struct Call<'a> {
    /// Who is calling.
    pub recipient: Cow<'a, str>,
    /// What is being attempted.
    pub scope: CallScope<'a>,
    /// None if the call has none.
    pub arguments: Option<Value<'a>>,
    /// Set if it continues an earlier ALLOW.
    pub continuation: Option<Continuation>,
}

/// Values that a call's arguments must have.
#[derive(Clone, Debug, Default)]
pub struct Binding<'a> {
    pointers: Vec<Pointer>,
    values: Vec<Value<'a>>,
}

impl<'a> Binding<'a> {
    /// From pointers and their values.
    pub fn new(pairs: impl IntoIterator<Item = (impl AsRef<str>, Value<'a>)>) -> Result<Self, Error> {
        let mut binding = Self::default();
        for (pointer, value) in pairs {
            if binding.values.len() == MAX_POINTERS {
                return Err(rules::too_many());
            }
            binding.pointers.push(Pointer::exact(pointer.as_ref()).map_err(|error| Error::new("", error))?);
            binding.values.push(value);
        }
        Ok(binding)
    }

    pub(crate) fn into_pairs(self) -> Vec<(Pointer, Value<'a>)> {
        self.pointers.into_iter().zip(self.values).collect()
    }

    pub(crate) fn admits(&self, arguments: Option<Value<'a>>) -> bool {
        let mut pairs = self.pointers.iter().zip(&self.values);
        pairs.all(|(pointer, value)| arguments.and_then(|root| pointer.find(root)) == Some(*value))
    }
}

/// The parts of a call's arguments that some grants bind or limit, in their shape. Evidence holds only these, since
/// the other parts may be secret. Those are hidden in the arguments from here on.
pub fn bound_part(grants: &[Grant<'_>], call: &Call<'_>) -> Option<String> {
    let paths = grants.iter().flat_map(|grant| grant.bind.pointers.iter().chain(grant.limits.paths(call)));
    let paths: Vec<Pointer> = paths.cloned().collect();
    let arguments = call.arguments.filter(|_| !paths.is_empty())?;
    rules::project(arguments, Some(&paths), &[]).then(|| arguments.to_json())
}

/// Checks a recipient's name.
pub(crate) fn recipient(name: Cow<'_, str>) -> Result<Cow<'_, str>, Error> {
    if name.is_empty() || name.len() > MAX_NAME || name.bytes().any(|byte| byte.is_ascii_control()) {
        return Err(Error::new("", "must be 1 to 1024 bytes long, with no control character"));
    }
    Ok(name)
}

impl<'a> Call<'a> {
    /// A call with no arguments.
    pub fn new(recipient: Cow<'a, str>, scope: Cow<'a, str>) -> Result<Self, Error> {
        Ok(Self {
            recipient: self::recipient(recipient).map_err(|error| error.within("recipient"))?,
            scope: CallScope::parse(scope).map_err(|error| error.within("scope"))?,
            arguments: None,
            continuation: None,
        })
    }
}

impl<'a> Grant<'a> {
    /// An active, undated grant with no binding and no limit on its uses.
    pub fn new(id: Cow<'a, str>, recipient: Cow<'a, str>, scope: Cow<'a, str>) -> Result<Self, Error> {
        Ok(Self {
            id,
            recipient: self::recipient(recipient).map_err(|error| error.within("recipient"))?,
            scope: Scopes::parse(scope).map_err(|error| error.within("scope"))?,
            dates: None,
            bind: Binding::default(),
            limits: Limits::default(),
            renew_until: None,
            parent: None,
            delegable: false,
            may_approve: false,
            link: None,
            status: Status::Active,
            uses_left: None,
            source_redefined: false,
            latest_time: None,
        })
    }

    pub(crate) fn holder_may_renew(&self, now: Instant) -> bool {
        let now = self.latest_time.map_or(now, |latest| latest.max(now));
        self.link.is_none()
            && self.status == Status::Active
            && self.uses_left != Some(0)
            && self.renew_until.is_some_and(|until| now < until)
    }

    /// Microseconds until it expires: by the clock, unless a time past its expiry has been recorded.
    pub(crate) fn remaining(&self, now: Instant) -> Option<i64> {
        let (issued_at, ttl) = self.dates?;
        let expiry = issued_at.as_micros() + ttl.as_micros();
        let passed = self.latest_time.map(Instant::as_micros).filter(|&latest| latest >= expiry);
        Some(expiry - passed.unwrap_or(i64::MIN).max(now.as_micros()))
    }
}
