//! What a notice says, to a program and to a person in Slack.

use regrant_gate::{GrantSummary, Notice, NoticeEvent};
use regrant_sources::net::http::encode;
use serde_json::json;

use crate::plain::plain;

/// Slack cuts a long message short, and a name must not push the rest out of it.
const SHOWN_CHARACTERS: usize = 200;

pub fn body(notice: &Notice, base_url: &str) -> String {
    let about = |grant: &GrantSummary| format!("grants/{}", encode(&grant.grant_id));
    let (sentence, place) = match &notice.event {
        NoticeEvent::Pending { grant, expires_at } => (
            format!(
                "{} asks for {}, and waits for approval until {expires_at:.0}.",
                quoted(&grant.recipient),
                quoted(&grant.scope)
            ),
            about(grant),
        ),
        NoticeEvent::Stale { grant, reason, .. } => (
            format!(
                "The grant of {} for {} has gone stale on the source {} ({reason}). Its calls are refused until it is renewed.",
                quoted(&grant.recipient),
                quoted(&grant.scope),
                quoted(&grant.source)
            ),
            about(grant),
        ),
        NoticeEvent::SourceDown { source, reason } => (
            format!("The source {} is unreachable ({reason}).", quoted(source)),
            format!("sources/{}", encode(source)),
        ),
    };
    let link = format!("{base_url}/console/#{place}");
    let mut body = json!(notice.event);
    if let Some(body) = body.as_object_mut() {
        body.insert("timestamp".into(), json!(notice.at));
        body.insert("text".into(), json!(format!("{sentence} <{}|Open in Regrant>", escaped(&link))));
        body.insert("link".into(), json!(link));
        body.insert("unfurl_links".into(), json!(false));
    }
    body.to_string()
}

/// Users' text as a code span, in which Slack makes no link, mention or style. It has no escape for a backtick.
fn quoted(text: &str) -> String {
    let mut shown: String = text.chars().take(SHOWN_CHARACTERS).collect();
    if shown.len() < text.len() {
        shown.push('…');
    }
    format!("`{}`", escaped(&plain(&shown).replace('`', "\\u0060")))
}

/// The three characters that Slack reads as markup.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
