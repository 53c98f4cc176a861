//! Checking a call again while it runs, and stopping it.

use std::{
    sync::{Arc, Weak, atomic::Ordering::Relaxed},
    time::Duration,
};

use tokio::time::{Instant, sleep};

use super::{Check, Proxy, Unchecked, session::Call};
use crate::{Decision, serve::limits::WATCH_ABANDONED};

/// A call that is being watched. It does not keep the call's arguments in memory.
pub struct Watch {
    session: String,
    pub id: String,
    call: Weak<Call>,
    every: Duration,
}

/// The messages that stop a call.
pub struct Stop {
    pub for_server: String,
    pub for_client: String,
}

impl Proxy {
    /// None unless the request is a checked call that the server has yet to answer.
    pub fn watch(&self, session: &str, id: &str, every: Duration) -> Option<Watch> {
        let call = self.session(session, |session| session.running(id))??;
        Some(Watch { session: session.to_owned(), id: id.to_owned(), call: Arc::downgrade(&call), every })
    }

    /// Has the server's answer to a call dropped. False if the client has had an answer, or has cancelled the call.
    pub fn finish(&self, session: &str, id: &str) -> bool {
        let finished = self.session(session, |session| {
            let call = session.running(id);
            session.abandon(id);
            call.is_some_and(|call| !call.is_over.swap(true, Relaxed))
        });
        finished == Some(true)
    }
}

impl Watch {
    /// Checks the call until it is over. If a check is a BLOCK or a REFUSED_STALE, the refusal takes the place of any
    /// answer that the server still gives. An outage stops nothing: it says nothing against the grant.
    pub async fn until_stopped(&self, proxy: &Proxy, gate: &impl Check) -> Option<Stop> {
        let mut last_awaited = Instant::now();
        loop {
            sleep(self.every).await;
            let call = self.call.upgrade().filter(|call| !call.is_over.load(Relaxed))?;
            let is_abandoned = proxy.session(&self.session, |session| {
                session
                    .running(&self.id)
                    .filter(|running| Arc::ptr_eq(running, &call))
                    .map(|_| session.is_abandoned(&self.id))
            })??;
            if !is_abandoned {
                last_awaited = Instant::now();
            }
            // A client that has hung up may come back for the result, but not for ever.
            let outcome = if last_awaited.elapsed() > WATCH_ABANDONED {
                Err(Unchecked::ForGood)
            } else {
                match call.permit.check_again(gate).await {
                    Ok(record) if !record.allows() && record.decision != Decision::RefusedUnreachable => {
                        Ok(record)
                    }
                    _ => continue,
                }
            };
            let for_client = call.refusal.get_or_init(|| call.request.interruption(&outcome)).clone();
            let for_server = format!(
                r#"{{"jsonrpc":"2.0","method":"notifications/cancelled","params":{{"requestId":{},"reason":"Regrant no longer allows this call"}}}}"#,
                call.request.id.raw
            );
            return Some(Stop { for_server, for_client });
        }
    }
}
