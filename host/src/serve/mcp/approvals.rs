//! Tools of which each call needs a grant of its own, which someone approves.
//!
//! A client learns of an approval only by making the same call again, to any host. So the idempotency key of a
//! call's grant follows from the call. Once that grant is over, the same call gets the next key, which follows from
//! that grant's id.

use jiff::Timestamp;
use quick_cache::sync::Cache;
use regrant_gate::{NotRenewed, support::digest};
use serde_json::value::RawValue;

use super::{Check, Unchecked};
use crate::{
    CheckRequest, Decision, Grant, IssueRequest, Issued, Json, Reason, Record, State,
    config::McpApproval,
    serve::{
        api::Introspection,
        limits::{MAX_REMEMBERED, MAX_REPEATS},
    },
};

pub struct Approvals {
    /// By a call's first key: the last one that it had.
    keys: Cache<String, String>,
}

impl Approvals {
    pub fn new() -> Self {
        Self { keys: Cache::new(MAX_REMEMBERED) }
    }

    /// The call as it is to be checked: with the token of its own grant, which is asked for if there is none.
    /// Only the holder of a live grant may ask: if its source refuses that, the refusal is given instead.
    pub async fn own_grant(
        &self,
        gate: &impl Check,
        approval: &McpApproval,
        tool: &str,
        call: &CheckRequest,
    ) -> Result<Result<CheckRequest, Record>, Unchecked> {
        let standing = standing_grant(gate, call).await?;
        match standing.refusal {
            Some(block) if block.decision == Decision::Block => {
                return Err(Unchecked::NoStanding(block.reason));
            }
            Some(refusal) => return Ok(Err(refusal)),
            None => {}
        }
        let arguments = call.arguments.clone().or_else(no_arguments).ok_or(Unchecked::ForGood)?;
        let named = CheckRequest {
            token: Some(standing.grant_id),
            arguments: Some(arguments.clone()),
            ..call.clone()
        };
        let first = digest::fingerprint(&[
            &named.digest().map_err(|_| Unchecked::ForGood)?,
            tool,
            &approval.source,
            &approval.ttl,
        ]);
        let mut request = IssueRequest {
            subject: (standing.source == approval.source).then_some(standing.subject),
            bind: [(String::new(), arguments.clone())].into(),
            pending: true,
            reference: call.reference.clone(),
            ..IssueRequest::new(&call.recipient, &call.scope, &approval.source, &approval.ttl)
        };
        let mut key = self.keys.get(&first).unwrap_or_else(|| first.clone());
        for _ in 0..MAX_REPEATS {
            // Tools may share a scope, so this is where an approver sees which it is.
            request.idempotency_key = Some(format!("{tool} {key}"));
            let Issued { token, grant } = gate.ask(request.clone()).await?;
            if !is_over(&grant) {
                return Ok(Ok(CheckRequest {
                    token: Some(token),
                    arguments: Some(arguments),
                    ..call.clone()
                }));
            }
            key = digest::fingerprint(&[&first, &grant.grant_id]);
            self.keys.insert(first.clone(), key.clone());
        }
        Err(Unchecked::ForNow)
    }
}

/// What an approved call with no arguments is bound to.
pub fn no_arguments() -> Option<Json> {
    RawValue::from_string("{}".to_owned()).ok()
}

/// A request that was turned down stays so until it expires, so that the same call does not ask again at once.
fn is_over(grant: &Grant) -> bool {
    match grant.state {
        State::Active | State::Pending => false,
        State::Revoked => grant.expires_at <= Timestamp::now(),
        State::Stale | State::Redefined | State::Expired | State::UsedUp => true,
    }
}

/// The caller's own grant, by a fresh read. It is renewed if it needs that and may be.
pub async fn standing_grant(gate: &impl Check, call: &CheckRequest) -> Result<Introspection, Unchecked> {
    let token = call.token.as_deref().ok_or(Unchecked::NoStanding(Reason::NoGrant))?;
    let read = async || {
        let grant = gate.introspect(token, true).await?;
        grant
            .filter(|grant| grant.recipient == call.recipient && !grant.may_approve)
            .ok_or(Unchecked::NoStanding(Reason::NoGrant))
    };
    let mut grant = read().await?;
    let Some(refusal) = grant.refusal.as_mut().filter(|refusal| refusal.renewable) else { return Ok(grant) };
    match gate.renew(call).await {
        Ok(()) => read().await,
        Err(NotRenewed::ForNow) => Err(Unchecked::ForNow),
        Err(NotRenewed::ForGood) => {
            refusal.renewable = false;
            Ok(grant)
        }
    }
}
