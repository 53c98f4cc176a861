//! Whose calls the proxy makes: the token, which a file may replace at any time, and its recipient.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex},
};

use regrant_gate::support::{files, mutex::lock};

use super::host::unchecked;
use crate::{
    cli::{
        Failure,
        client::{Client, variable},
    },
    serve::mcp::{self, Check, Unchecked},
};

/// The recipient of a token that names no grant. A check then says so.
const NOBODY: &str = "unknown";

enum Token {
    Fixed(String),
    File(PathBuf),
}

pub struct Identity {
    token: Token,
    /// None if it is the grant's own.
    recipient: Option<String>,
    last: Mutex<mcp::Client>,
}

impl Identity {
    pub fn from_environment() -> Result<Self, Failure> {
        let token = match (variable("REGRANT_GRANT"), variable("REGRANT_GRANT_FILE")) {
            (Some(token), None) => Token::Fixed(token),
            (None, Some(file)) => Token::File(file.into()),
            (None, None) => {
                return Err(Failure::usage(
                    "REGRANT_GRANT is not set, and nor is REGRANT_GRANT_FILE; see `regrant mcp --help`",
                ));
            }
            (Some(_), Some(_)) => {
                return Err(Failure::usage("set either REGRANT_GRANT or REGRANT_GRANT_FILE, not both"));
            }
        };
        let last = mcp::Client { session: String::new(), token: None, recipient: NOBODY.to_owned() };
        Ok(Self { token, recipient: variable("REGRANT_RECIPIENT"), last: Mutex::new(last) })
    }

    /// As it is now.
    pub fn token(&self) -> Result<String, Failure> {
        match &self.token {
            Token::Fixed(token) => Ok(token.clone()),
            Token::File(file) => {
                Ok(files::read_secret(file).map_err(|error| error.within("REGRANT_GRANT_FILE"))?)
            }
        }
    }

    /// For a request that needs the grant.
    pub async fn afresh(&self, host: &Arc<Client>) -> Result<mcp::Client, Unchecked> {
        let token = self.token().map_err(unchecked)?;
        let last = self.last();
        if last.token.as_ref() == Some(&token) {
            return Ok(last);
        }
        let recipient = match &self.recipient {
            Some(recipient) => recipient.clone(),
            None => host
                .introspect(&token, false)
                .await?
                .map_or_else(|| NOBODY.to_owned(), |grant| grant.recipient),
        };
        let client = mcp::Client { token: Some(token), recipient, ..last };
        *lock(&self.last) = client.clone();
        Ok(client)
    }

    /// As of the last such request.
    pub fn last(&self) -> mcp::Client {
        lock(&self.last).clone()
    }
}
