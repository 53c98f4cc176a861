//! `tools/list` shows what the grant covers.

use std::collections::BTreeMap;

use regrant_core::{CallScope, Scopes};
use regrant_json::Value;

use super::request::tool_scope;
use crate::{State, config::McpTools, serve::api::Introspection};

/// Which tools a client is shown. It only saves a model from trying the others: each call is still checked.
#[derive(Default)]
pub struct Listing {
    /// Its grant's scopes.
    granted: Option<String>,
    scopes: BTreeMap<String, String>,
    /// Those that it may ask approval for.
    approvable: Vec<String>,
}

impl Listing {
    /// A grant that is stale or expired keeps its tools, since it may be renewed.
    pub fn new(grant: Option<Introspection>, tools: &McpTools) -> Self {
        let Some(grant) = grant.filter(|grant| grant.state != State::Revoked) else { return Self::default() };
        let approvable = tools.approval.iter().flat_map(|approval| approval.tools.clone()).collect();
        Self { granted: Some(grant.scope), scopes: tools.scopes.clone(), approvable }
    }

    /// The server's answer with only those tools. `result` is a part of `message`.
    pub fn apply(&self, message: &str, result: Value<'_>) -> Option<String> {
        let granted = self.granted.as_deref().and_then(|scopes| Scopes::parse(scopes).ok());
        let is_shown = |name: &str| {
            let scope = tool_scope(name, &self.scopes).and_then(|scope| CallScope::parse(scope).ok());
            self.approvable.iter().any(|tool| tool == name)
                || granted.as_ref().zip(scope).is_some_and(|(granted, scope)| granted.cover(&scope))
        };
        let list = result.get("tools")?;
        let shown: Vec<&str> = list
            .elements()
            .filter(|tool| tool.get("name").and_then(Value::as_str).is_some_and(|name| is_shown(&name)))
            .map(Value::raw)
            .collect();
        // The list is now this client's own, so no cache may give it to another.
        let public =
            result.get("cacheScope").filter(|scope| scope.as_str().is_some_and(|scope| scope == "public"));
        let mut edits = Vec::from_iter(public.map(|scope| (scope.span(), r#""private""#.to_owned())));
        if shown.len() < list.elements().count() {
            edits.push((list.span(), format!("[{}]", shown.join(","))));
        }
        edits.sort_by_key(|(span, _)| span.start);
        let mut edited = (!edits.is_empty()).then(|| message.to_owned())?;
        edits.into_iter().rev().for_each(|(span, text)| edited.replace_range(span, &text));
        // It must stay one line of an event stream. In JSON, a line break is only ever white space.
        Some(edited.replace(['\r', '\n'], " "))
    }
}
