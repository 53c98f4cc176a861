//! Whose each HTTP session is. Its id is no secret: whoever has it could read its streams, or end it.

use quick_cache::sync::Cache;
use regrant_gate::{store::Holder, support::digest};

use crate::{
    Error, Gate,
    serve::limits::{RECENT_EVENTS, SESSIONS_WITHOUT_GRANT},
};

/// Who sent a request.
pub struct Sender {
    pub recipient: String,
    /// Set if it showed the token of a grant to that recipient.
    pub holder: Option<Holder>,
}

#[derive(PartialEq)]
pub enum Access {
    Granted,
    /// It is this recipient's, but the sender has not shown a grant.
    NeedsGrant,
    Foreign,
    Unknown,
}

/// Sessions are named by a digest. Those in which a grant was shown are in the store.
pub struct Owners {
    without_grant: Cache<String, String>,
    /// Digests of each event's id: alone, and with the session that it was sent in.
    events: Cache<String, ()>,
}

impl Owners {
    pub fn new() -> Self {
        Self { without_grant: Cache::new(SESSIONS_WITHOUT_GRANT), events: Cache::new(2 * RECENT_EVENTS) }
    }

    /// The server has just given this session to the sender.
    pub async fn opened(&self, gate: &Gate, session: String, sender: &Sender) -> Result<(), Error> {
        match &sender.holder {
            Some(holder) => drop(gate.claim_session(&session, holder, true).await?),
            None => self.without_grant.insert(session, sender.recipient.clone()),
        }
        Ok(())
    }

    pub async fn access(&self, gate: &Gate, session: &str, sender: &Sender) -> Result<Access, Error> {
        if let Some(owner) = gate.session_owner(session).await? {
            return Ok(match (owner.recipient == sender.recipient, &sender.holder) {
                (true, Some(holder)) => {
                    // The owner is forgotten with its grant, so it moves on to a newer one. Ids sort by time.
                    if holder.grant_id > owner.grant_id {
                        gate.claim_session(session, holder, false).await?;
                    }
                    Access::Granted
                }
                (true, None) => Access::NeedsGrant,
                (false, _) => Access::Foreign,
            });
        }
        Ok(match (self.without_grant.get(session), &sender.holder) {
            (Some(opener), _) if opener != sender.recipient => Access::Foreign,
            (Some(_), None) => Access::Granted,
            (None, None) => Access::Unknown,
            (_, Some(holder)) if gate.claim_session(session, holder, false).await? => Access::Granted,
            (_, Some(_)) => Access::Foreign,
        })
    }

    pub async fn ended(&self, gate: &Gate, session: &str, sender: &Sender) -> Result<(), Error> {
        self.without_grant.remove(session);
        if sender.holder.is_some() { gate.end_session(session).await } else { Ok(()) }
    }

    pub fn event_sent(&self, session: &str, id: &str) {
        self.events.insert(digest::fingerprint(&[id]), ());
        self.events.insert(digest::fingerprint(&[session, id]), ());
    }

    /// Whether an event was sent only in other sessions. A server whose sessions share one store of
    /// events would replay that stream to whoever names it.
    pub fn is_foreign_event(&self, session: &str, id: &str) -> bool {
        self.events.contains_key(&digest::fingerprint(&[id]))
            && !self.events.contains_key(&digest::fingerprint(&[session, id]))
    }
}
