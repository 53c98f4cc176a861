//! What each kind of record says. docs/evidence.md is the specification.

use std::collections::BTreeMap;

use jiff::Timestamp;
use regrant_core::limits::MAX_CASE;
use serde::Serialize;
use serde_json::value::RawValue;

use super::{CheckedRead, Inner, reader::ReadTimes, stored::StoredGrant};
use crate::{
    Boundary, Decision, Error, Json, Outage, Reason, Rules, Status, evidence::Format, record::hours,
    source::Subject, store::Evidence, support::offload,
};

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Event<'a> {
    Issue {
        grant: CaseGrant<'a>,
        require: &'a BTreeMap<String, Json>,
        ceiling: Option<&'a str>,
    },
    /// A further token, for a repeated request.
    Token {
        grant_id: &'a str,
    },
    Approval {
        approver: Option<&'a str>,
        bind: &'a BTreeMap<String, Json>,
        case: Case<'a>,
        verdict: Verdict<'a>,
    },
    Revocation {
        grant_id: &'a str,
    },
    Decision {
        #[serde(skip_serializing_if = "Option::is_none")]
        continues: Option<String>,
        case: Case<'a>,
        verdict: Verdict<'a>,
    },
    Prune {
        through: u64,
    },
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    event: Event<'a>,
    at: Timestamp,
    key: &'a str,
    component: &'a str,
    source: Option<&'a str>,
    subject: Option<&'a Subject>,
    read: Option<ReadTimes>,
    boundary: Option<&'a Boundary>,
    gate_boundary: Option<&'a Boundary>,
}

impl Inner {
    pub(super) fn evidence(
        &self,
        event: Event<'_>,
        key: &str,
        at: Timestamp,
        stored: Option<&StoredGrant>,
        read: Option<&CheckedRead>,
    ) -> Result<Evidence, Error> {
        let format = match &event {
            Event::Decision { case, .. } | Event::Approval { case, .. } if case.latest_time.is_some() => {
                Format::Two
            }
            _ => Format::One,
        };
        let line = Line {
            event,
            at,
            key,
            component: self.engine.digest(),
            source: stored.map(|stored| stored.grant.source.as_str()),
            subject: stored.map(|stored| &stored.grant.subject),
            read: read.map(|read| read.source.read),
            boundary: read.and_then(|read| read.source.boundary.as_ref()),
            gate_boundary: read.and_then(|read| read.own_boundary.as_ref()),
        };
        let snapshot = stored.and_then(|stored| stored.grant.source_snapshot.as_ref());
        let size = snapshot.map_or(0, |snapshot| snapshot.get().len());
        let json = offload::sized(size, || {
            let mut bytes = Vec::with_capacity(1024 + 2 * size);
            serde_json::to_writer(&mut bytes, &line).map_err(Error::internal)?;
            String::from_utf8(bytes).map_err(Error::internal)
        })?;
        // Its case could not be replayed, and the log would never verify again.
        if json.len() > MAX_CASE {
            return Err(Error::invalid("", "the record of this request would be over the limit of 18 MiB"));
        }
        Ok(Evidence { json, at, format })
    }
}

#[derive(Serialize)]
pub struct Verdict<'a> {
    pub decision: Decision,
    pub reason: Reason,
    pub changed: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<&'a str>,
}

/// Every fact of a decision, in the form that `evaluate` takes.
#[derive(Serialize)]
pub struct Case<'a> {
    pub now: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_time: Option<Timestamp>,
    pub grant: Option<CaseGrant<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<CaseCall<'a>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub source_redefined: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version_floor: Option<u64>,
    #[serde(flatten)]
    pub answer: CaseReading<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum CaseReading<'a> {
    Read {
        source_current: &'a RawValue,
        source_recorded: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        source_version: Option<u64>,
    },
    None {
        source_reachable: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        source_outage: Option<Outage>,
    },
}

#[derive(Serialize)]
pub struct CaseCall<'a> {
    pub recipient: &'a str,
    pub scope: &'a str,
    /// Only the bound ones: the others may hold secrets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continuation: Option<&'static str>,
}

#[derive(Serialize)]
pub struct CaseGrant<'a> {
    grant_id: &'a str,
    recipient: &'a str,
    scope: &'a str,
    issued_at: Timestamp,
    #[serde(serialize_with = "hours")]
    ttl_hours: f64,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    uses: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    used: Option<u32>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    bind: &'a BTreeMap<String, Json>,
    compare: &'a Rules,
    #[serde(skip_serializing_if = "Option::is_none")]
    source_version: Option<u64>,
    source_snapshot: Option<&'a RawValue>,
}

impl<'a> From<&'a StoredGrant> for CaseGrant<'a> {
    fn from(StoredGrant { grant, source_version, .. }: &'a StoredGrant) -> Self {
        Self {
            grant_id: &grant.grant_id,
            recipient: &grant.recipient,
            scope: &grant.scope,
            issued_at: grant.issued_at,
            ttl_hours: grant.ttl_hours,
            status: grant.status,
            uses: grant.uses,
            used: grant.uses.map(|_| grant.used),
            bind: &grant.bind,
            compare: &grant.compare,
            source_version: *source_version,
            source_snapshot: grant.source_snapshot.as_deref(),
        }
    }
}
