//! An allowed call, and the checks that let it go on.

use std::sync::Arc;

use regrant_gate::NotRenewed;
use tokio::sync::Mutex;

use super::{Unchecked, approvals::standing_grant};
use crate::{CheckRequest, IssueRequest, Issued, Record, serve::api::Introspection};

/// The gate, wherever it is. The implementation logs the cause of a failure.
pub trait Check: Clone + Send + Sync + 'static {
    /// Checks a call. If the refusal is renewable, it renews the grant once and checks again.
    fn check(&self, request: &CheckRequest) -> impl Future<Output = Result<Record, Unchecked>> + Send;

    /// Renews the grant of a call, as its holder.
    fn renew(&self, request: &CheckRequest) -> impl Future<Output = Result<(), NotRenewed>> + Send;

    /// None if the token names no grant. With `read`, its source is read too.
    fn introspect(
        &self,
        token: &str,
        read: bool,
    ) -> impl Future<Output = Result<Option<Introspection>, Unchecked>> + Send;

    /// Asks for a pending grant.
    fn ask(&self, request: IssueRequest) -> impl Future<Output = Result<Issued, Unchecked>> + Send;
}

pub struct Permit {
    pub call: CheckRequest,
    /// The token that the client showed. The call has another if it was approved.
    pub owner: Option<String>,
    /// Its latest ALLOW. Locked while it is checked again, since each ALLOW can be continued only once.
    pub record_id: Mutex<Option<String>>,
}

impl Permit {
    pub fn new(call: CheckRequest, owner: Option<String>, allow: Record) -> Arc<Self> {
        Arc::new(Self { call, owner, record_id: Mutex::new(allow.record_id) })
    }

    /// Checks the call again, with a fresh read and no further use.
    pub async fn check_again(self: &Arc<Self>, gate: &impl Check) -> Result<Record, Unchecked> {
        self.continue_as(gate, self.call.clone()).await
    }

    /// The same for the call as a later request makes it.
    pub async fn continue_as(
        self: &Arc<Self>,
        gate: &impl Check,
        call: CheckRequest,
    ) -> Result<Record, Unchecked> {
        let (permit, gate) = (self.clone(), gate.clone());
        // Apart from the caller: if a client hung up after the commit, the new ALLOW's id would be lost.
        let check = tokio::spawn(async move {
            // An approval is good only while the grant holds with which the client asked for it.
            if permit.owner != call.token {
                let standing =
                    standing_grant(&gate, &CheckRequest { token: permit.owner.clone(), ..call.clone() })
                        .await?;
                if let Some(refusal) = standing.refusal {
                    return Ok(refusal);
                }
            }
            let mut record_id = permit.record_id.lock().await;
            let record = gate.check(&CheckRequest { continues: record_id.clone(), ..call }).await?;
            if record.allows() {
                record_id.clone_from(&record.record_id);
            }
            Ok(record)
        });
        check.await.unwrap_or(Err(Unchecked::ForNow))
    }
}
