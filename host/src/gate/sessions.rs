//! Who holds a token, and whose a gateway's session is. Neither is a verdict, and neither is recorded.

use super::Gate;
use crate::{Error, store::Change, text};

/// The recipient of the grant that a token names, whatever has become of that grant.
pub(crate) struct Holder {
    pub recipient: String,
    pub grant_id: String,
}

impl Gate {
    pub(crate) async fn holder(&self, token: Option<&str>) -> Result<Option<Holder>, Error> {
        let Some(token) = token else { return Ok(None) };
        let token_hash = text::sha256([token.as_bytes()]);
        let found = match self.0.grant_cache.get(&token_hash) {
            Some(stored) => Some((stored.grant.grant_id.clone(), stored.grant.recipient.clone())),
            None => self.0.store.holder_of_token(&token_hash).await?,
        };
        Ok(found.map(|(grant_id, recipient)| Holder { recipient, grant_id }))
    }

    pub(crate) async fn session_owner(&self, session: &str) -> Result<Option<Holder>, Error> {
        Ok(self
            .0
            .store
            .holder_of_session(session)
            .await?
            .map(|(grant_id, recipient)| Holder { recipient, grant_id }))
    }

    pub(crate) async fn is_active(&self, holder: &Holder) -> Result<bool, Error> {
        self.0.store.is_active(&holder.grant_id).await
    }

    /// Makes a session the holder's. Unless it `is_new`, one that is another's stays so, and this is false.
    pub(crate) async fn claim_session(
        &self,
        session: &str,
        holder: &Holder,
        is_new: bool,
    ) -> Result<bool, Error> {
        let change = Change::ClaimSession {
            id: session.to_owned(),
            recipient: holder.recipient.clone(),
            grant_id: holder.grant_id.clone(),
            is_new,
        };
        Ok(self.0.store.commit(change.into()).await?.is_some())
    }

    pub(crate) async fn end_session(&self, session: &str) -> Result<(), Error> {
        self.0.store.commit(Change::EndSession { id: session.to_owned() }.into()).await.map(drop)
    }
}
