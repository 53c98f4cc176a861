//! Who holds a token, and whose a gateway's session is. Neither is a verdict, and neither is recorded.

use super::Gate;
use crate::{Error, store::Change};

/// The recipient of the grant that a token names, whatever has become of that grant.
pub(crate) struct Holder {
    pub recipient: String,
    grant_id: String,
}

impl Gate {
    pub(crate) async fn holder(&self, token: Option<&str>) -> Result<Option<Holder>, Error> {
        Ok(self.0.find(token).await?.map(|stored| Holder {
            recipient: stored.grant.recipient.clone(),
            grant_id: stored.grant.grant_id.clone(),
        }))
    }

    pub(crate) async fn session_owner(&self, session: &str) -> Result<Option<String>, Error> {
        self.0.store.session_owner(session).await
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
