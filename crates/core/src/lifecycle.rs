//! The rules around a verdict: what a request means, and what a store must do for a verdict to count.

use std::fmt::Write as _;

use regrant_json::{Document, Kind, Value, push_string};

use crate::{
    Decision, Error, Grant, Limits, Status, Ttl,
    codes::coded,
    fields::{Field, boolean, count, fields, number, string},
    limits::{MAX_LABEL, MAX_REFERENCE, MAX_REQUEST},
    terms::read_binding,
};

coded!(
    /// What a store must do, as one step with keeping the record. If the grant is no longer in the state
    /// that this needs, nothing is written and the check starts over.
    Write {
        /// Change nothing, but the grant must still be active.
        RequireActive = "require_active",
        /// Count a use of an active grant that has one left.
        Spend = "spend",
        /// Close the ALLOW that the call continues, which must be open, on an active grant.
        Continue = "continue",
    }
);

impl Write {
    /// What a decision needs. None for a BLOCK. A call that `goes_ahead` spends a use, if its grant counts them.
    pub fn needed(
        decision: Decision,
        goes_ahead: bool,
        is_continuation: bool,
        has_use_limit: bool,
    ) -> Option<Self> {
        match decision {
            Decision::Block => None,
            _ if goes_ahead && is_continuation => Some(Self::Continue),
            _ if goes_ahead && has_use_limit => Some(Self::Spend),
            _ => Some(Self::RequireActive),
        }
    }
}

/// Whether a refusal is let through, on a source that `is_observed`. A BLOCK never is, nor is anything on a grant
/// that someone approved.
pub fn is_let_through(decision: Decision, is_observed: bool, is_approved: bool) -> bool {
    is_observed && !is_approved && matches!(decision, Decision::RefusedStale | Decision::RefusedUnreachable)
}

coded!(
    /// What a grant is good for just now. Only a check is a verdict.
    State {
        /// Nothing is known against it.
        Active = "active",
        /// Its last check found that its source had changed.
        Stale = "stale",
        /// Its source no longer has the address and rules that it had.
        Redefined = "redefined",
        /// It waits for approval.
        Pending = "pending",
        /// Its lifetime is over.
        Expired = "expired",
        /// No use is left.
        UsedUp = "used_up",
        /// It never allows anything again.
        Revoked = "revoked",
    }
);

impl State {
    /// Of a grant in this state that rests on one in another.
    pub fn resting_on(self, other: Self) -> Self {
        let order = [Self::Revoked, Self::Expired, Self::Pending, Self::UsedUp, Self::Redefined, Self::Stale];
        order.into_iter().find(|state| [self, other].contains(state)).unwrap_or(Self::Active)
    }

    /// The first that applies, in the order in which a check finds them.
    pub fn of(
        status: Status,
        is_expired: bool,
        is_used_up: bool,
        is_redefined: bool,
        is_stale: bool,
    ) -> Self {
        match status {
            Status::Revoked => Self::Revoked,
            _ if is_expired => Self::Expired,
            Status::Pending => Self::Pending,
            Status::Active if is_used_up => Self::UsedUp,
            Status::Active if is_redefined => Self::Redefined,
            Status::Active if is_stale => Self::Stale,
            Status::Active => Self::Active,
        }
    }
}

/// Checks an approver's name. It is stored and shown, so a token must not be given as one.
pub fn check_approver(name: &str) -> Result<(), Error> {
    if name.starts_with("rg_") && name.len() > 40 {
        return Err(Error::new("", "is a name for the evidence, and this is a token; give it as token"));
    }
    check_label(name)
}

fn check_label(label: &str) -> Result<(), Error> {
    if label.is_empty() || label.len() > MAX_LABEL || label.contains(char::is_control) {
        return Err(Error::new(
            "",
            format_args!("must be 1 to {MAX_LABEL} bytes long, with no control character"),
        ));
    }
    Ok(())
}

/// Checks the caller's own name for a call.
pub fn check_reference(reference: &str) -> Result<(), Error> {
    if reference.len() > MAX_REFERENCE {
        return Err(Error::new("reference", format_args!("is over the limit of {MAX_REFERENCE} bytes")));
    }
    Ok(())
}

/// Checks a request for a grant, and returns it on one line with its defaults filled in and its lifetime
/// in hours. Two requests that ask for the same grant then have the same value, however they were spelt.
pub fn normalise_request(request: &str) -> Result<String, Error> {
    // The deepest document in a request is a limited value: request, limits, a limit, one_of.
    let document = Document::parse_envelope(request, 4)?;
    let root = document.root();
    let names = [
        "recipient",
        "scope",
        "source",
        "ttl",
        "ttl_hours",
        "subject",
        "bind",
        "uses",
        "pending",
        "idempotency_key",
        "limits",
        "renew_for",
        "parent",
        "delegable",
        "may_approve",
    ];
    let [
        recipient,
        scope,
        source,
        ttl,
        ttl_hours,
        subject,
        bind,
        uses,
        pending,
        key,
        limits,
        renew_for,
        parent,
        delegable,
        may_approve,
    ] = fields(root, names, &["reference"])?;
    // It names one call, so it is no part of what is asked for.
    if let Some(reference) = root.get("reference").filter(|reference| reference.kind() != Kind::Null) {
        check_reference(&string(reference).map_err(|error| error.within("reference"))?)?;
    }
    if let Some(flaw) = root.flaw(None) {
        return Err(Error::new("bind", flaw.fault));
    }
    let (recipient, scope) = (recipient.required(string)?, scope.required(string)?);
    let grant = Grant::new("".into(), recipient.clone(), scope.clone())?;
    let ttl = Ttl::requested(ttl_hours.optional(number)?, ttl.optional(string)?.as_deref())?;
    let pending = pending.optional(boolean)?.unwrap_or(false);
    let [delegable, may_approve] =
        [delegable, may_approve].map(|flag| flag.optional(boolean).map(|flag| flag == Some(true)));
    let (delegable, may_approve) = (delegable?, may_approve?);
    // The token is no part of what is asked for, and must not be kept.
    let is_child = parent.optional(string)?.is_some();
    let is_given = |field: Field<'_>| {
        field.value.is_some_and(|value| value.kind() != Kind::Null && value.raw() != "\"\"")
    };
    let clashes = [
        ("source", is_child && is_given(source), "parent"),
        ("subject", is_child && is_given(subject), "parent"),
        ("pending", is_child && pending, "parent"),
        ("renew_for", is_child && is_given(renew_for), "parent"),
        ("may_approve", is_child && may_approve, "parent"),
        ("delegable", may_approve && delegable, "may_approve"),
        ("uses", may_approve && is_given(uses), "may_approve"),
    ];
    if let Some((field, _, other)) = clashes.into_iter().find(|(_, is_clash, _)| *is_clash) {
        return Err(Error::new(field, format_args!("cannot go with {other}")));
    }
    let source = if is_child { "".into() } else { source.required(string)? };
    let uses = uses.optional(count_of_uses)?.or((pending && !may_approve).then_some(1));
    let bound = bind.optional(within_limit)?;
    read_binding(bind)?;

    let mut out =
        format!(r#"{{"ttl_hours":{ttl},"pending":{pending},"bind":{}"#, bound.as_deref().unwrap_or("{}"));
    let key = key.optional(|key| string(key).and_then(|key| check_label(&key).map(|()| key)))?;
    let texts = [
        ("recipient", Some(&recipient)),
        ("scope", Some(&scope)),
        ("source", Some(&source)),
        ("idempotency_key", key.as_ref()),
    ];
    for (name, text) in texts {
        if let Some(text) = text {
            out.extend([",\"", name, "\":"]);
            push_string(&mut out, text);
        }
    }
    out += if delegable { r#","delegable":true"# } else { "" };
    out += if may_approve { r#","may_approve":true"# } else { "" };
    if let Some(uses) = uses {
        let _ = write!(out, r#","uses":{uses}"#);
    }
    if let Some(limits) = limits
        .optional(|limits| {
            Limits::read(limits)?.check_applicable(&grant.scope).and_then(|()| within_limit(limits))
        })?
        .filter(|limits| limits != "[]")
    {
        out.extend([r#","limits":"#, &limits]);
    }
    if let Some(time) = renew_for.optional(|time| Ttl::parse(&string(time)?))? {
        if pending {
            return Err(Error::new(
                "renew_for",
                "cannot go with pending: a renewal would replace the facts that were approved",
            ));
        }
        let _ = write!(out, r#","renew_for":"{time}h""#);
    }
    out += r#","subject":"#;
    match subject.optional(names_of_subject)? {
        Some(subject) => out += &subject.to_json(),
        None => push_string(&mut out, &recipient),
    }
    Ok(out + "}")
}

fn count_of_uses(uses: Value<'_>) -> Result<u64, Error> {
    count(uses).ok().filter(|uses| *uses > 0).ok_or_else(|| Error::new("", "must be 1 or more"))
}

fn within_limit(bind: Value<'_>) -> Result<String, Error> {
    if bind.raw().len() > MAX_REQUEST {
        Err(Error::new("", "is over the limit of 1 MiB"))
    } else {
        Ok(bind.to_json())
    }
}

fn names_of_subject(subject: Value<'_>) -> Result<Value<'_>, Error> {
    let is_named =
        subject.kind() == Kind::Object && subject.members().all(|(_, name)| name.kind() == Kind::String);
    if is_named || subject.kind() == Kind::String {
        Ok(subject)
    } else {
        Err(Error::new("", "expected a string, or an object of strings"))
    }
}
