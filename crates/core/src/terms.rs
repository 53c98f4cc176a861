//! Reading a grant, its rules and a call from a case.

use regrant_json::Value;

use crate::{
    Binding, Call, Continuation, Error, Grant, Limits, Rules, Snapshot, Status, Ttl,
    fields::{
        Field, boolean, count, document, fields, instant, list, locate, number, object, one_of, string,
    },
};

pub(crate) fn read_grant(value: Value<'_>) -> Result<(Grant<'_>, Option<Snapshot<'_>>), Error> {
    let names = [
        "grant_id",
        "recipient",
        "scope",
        "issued_at",
        "ttl_hours",
        "source_snapshot",
        "bind",
        "compare",
        "status",
        "uses",
        "used",
        "dropped_keys",
        "source_version",
        "limits",
        "renew_until",
        "parent",
        "delegable",
        "may_approve",
    ];
    let [
        id,
        recipient,
        scope,
        issued_at,
        ttl,
        snapshot,
        bind,
        compare,
        status,
        uses,
        used,
        dropped_keys,
        version,
        limits,
        renew_until,
        parent,
        delegable,
        may_approve,
    ] = fields(value, names, &[])?;
    let read_ttl = |value| Ttl::from_hours(number(value)?);
    let dates = match issued_at.optional(instant)? {
        Some(issued_at) => Some((issued_at, ttl.required(read_ttl)?)),
        None => ttl.optional(read_ttl).map(|_| None)?,
    };
    let used = used.optional(count)?.unwrap_or(0);
    let grant = Grant {
        dates,
        bind: read_binding(bind)?,
        limits: limits.optional(Limits::read)?.unwrap_or_default(),
        renew_until: renew_until.optional(instant)?,
        parent: parent.optional(string)?,
        delegable: delegable.optional(boolean)? == Some(true),
        may_approve: may_approve.optional(boolean)? == Some(true),
        status: status.optional(one_of(Status::CODES))?.unwrap_or(Status::Active),
        uses_left: uses.optional(count)?.map(|uses| uses.saturating_sub(used)),
        ..Grant::new(id.required(string)?, recipient.required(string)?, scope.required(string)?)
            .map_err(locate(value))?
    };
    if grant.parent.is_some() {
        let has_source = |_| {
            Err::<(), _>(Error::new("", "cannot go with parent: a delegated grant has no source of its own"))
        };
        return snapshot.optional(has_source).map(|_| (grant, None));
    }
    let digest = |value| u32::try_from(count(value)?).map_err(|_| Error::new("", "expected a 32-bit number"));
    let snapshot = Snapshot {
        value: snapshot.required(document)?,
        rules: compare.optional(read_compare)?.unwrap_or_default(),
        dropped_keys: dropped_keys.optional(list(digest))?.unwrap_or_default(),
        part_keys: Vec::new(),
        version_floor: version.optional(count)?,
    };
    Ok((grant, Some(snapshot)))
}

pub(crate) fn read_binding(bind: Field<'_>) -> Result<Binding<'_>, Error> {
    let read = |value| {
        object(value)?.members().try_for_each(|(_, bound)| document(bound).map(drop))?;
        Binding::new(value.members())
    };
    Ok(bind.optional(read)?.unwrap_or_default())
}

pub(crate) const RULES: [&str; 6] = ["watch", "ignore", "unordered", "optional", "version", "match"];

pub(crate) fn read_compare(value: Value<'_>) -> Result<Rules, Error> {
    read_rules(value, fields(value, RULES, &[])?)
}

pub(crate) fn read_rules(
    parent: Value<'_>,
    [watch, ignore, unordered, optional, version, matching]: [Field<'_>; 6],
) -> Result<Rules, Error> {
    let [watch, ignore, unordered, optional] =
        [watch, ignore, unordered, optional].map(|field| field.optional(list(string)));
    let (ignore, unordered, optional) =
        (ignore?.unwrap_or_default(), unordered?.unwrap_or_default(), optional?.unwrap_or_default());
    let rules =
        Rules::new(watch?.as_deref(), &ignore, &unordered, &optional, version.optional(string)?.as_deref());
    let table = matching.optional(Ok)?;
    rules.and_then(|rules| table.into_iter().try_fold(rules, Rules::matching)).map_err(locate(parent))
}

pub(crate) fn read_call(value: Value<'_>) -> Result<Call<'_>, Error> {
    let [recipient, scope, arguments, continuation] =
        fields(value, ["recipient", "scope", "arguments", "continuation"], &[])?;
    Ok(Call {
        arguments: arguments.value.map(document).transpose().map_err(|error| arguments.blame(error))?,
        continuation: continuation.optional(one_of(Continuation::CODES))?,
        ..Call::new(recipient.required(string)?, scope.required(string)?).map_err(locate(value))?
    })
}
