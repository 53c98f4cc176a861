//! `regrant report`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use regrant_json::{Document, Kind, Value};

use super::{
    Outcome,
    client::Client,
    show::{self, BOLD, DIM, field, paint, plain, say},
};
use crate::{Report, SourceReport};

/// The most reasons, recipients or paths that are named for a source.
const SHOWN: usize = 20;

pub async fn run(client: &Client, since: Option<Timestamp>, json: bool) -> Outcome {
    let report: Report = client.get_with("/v1/report", &serde_json::json!({ "since": since })).await?;
    if json {
        return show::json(&report).map(|()| 0);
    }
    let sources: Vec<_> =
        report.sources.iter().map(|(name, source)| describe(&plain(name), source)).collect();
    say(sources.join("\n\n"))?;
    if report.truncated {
        show::note("Only the newest 100,000 of each decision are counted; give a later --since.");
    }
    Ok(0)
}

fn describe(name: &str, source: &SourceReport) -> String {
    let SourceReport {
        observed,
        refused,
        would_be_refused,
        renewable,
        reasons,
        recipients,
        paths,
        suggested,
    } = source;
    let mode = if *observed { "observed" } else { "enforced" };
    let mut lines = vec![format!(
        "{} ({mode}): {refused} refused, {would_be_refused} would have been",
        paint(BOLD, format_args!("source {name}"))
    )];
    lines.extend((*renewable > 0).then(|| field("renewable", &format!("{renewable} of those"))));
    for (title, counts) in [("by reason", reasons), ("by recipient", recipients), ("by changed path", paths)]
    {
        lines.extend(table(title, counts));
    }
    if !suggested.is_empty() {
        lines.push(format!("  Some of it looks like noise. If no authority rests on that, put this under [sources.{name}], in place of those keys:"));
    }
    for (key, rule) in suggested {
        let rule =
            Document::parse_envelope(rule.get(), 4).map(|rule| to_toml(rule.root())).unwrap_or_default();
        lines.push(format!("    {}", plain(&format!("{key} = {rule}"))));
    }
    lines.join("\n")
}

/// The highest counts first.
fn table(title: &str, counts: &BTreeMap<String, u64>) -> Vec<String> {
    let mut rows: Vec<_> = counts.iter().collect();
    rows.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let mut lines = Vec::from_iter((!rows.is_empty()).then(|| format!("  {}", paint(DIM, title))));
    let name = |name: &str| if name.is_empty() { "the whole record".to_owned() } else { plain(name) };
    lines.extend(rows.iter().take(SHOWN).map(|(row, count)| format!("  {count:>8}  {}", name(row))));
    lines.extend((rows.len() > SHOWN).then(|| {
        paint(DIM, format_args!("            and {} more; --json has them all", rows.len() - SHOWN))
    }));
    lines
}

/// An inline value, with its numbers as they are written. A plain `${` is `$${` in the configuration.
fn to_toml(value: Value<'_>) -> String {
    let text = |text: &str| toml::Value::from(text).to_string();
    match value.kind() {
        Kind::Array => format!("[{}]", value.elements().map(to_toml).collect::<Vec<_>>().join(", ")),
        Kind::Object if value.is_empty() => "{}".to_owned(),
        Kind::Object => {
            let members = value.members().map(|(key, member)| {
                let key =
                    if key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') && !key.is_empty() {
                        key.into_owned()
                    } else {
                        text(&key)
                    };
                format!("{key} = {}", to_toml(member))
            });
            format!("{{ {} }}", members.collect::<Vec<_>>().join(", "))
        }
        _ => {
            value.as_str().map_or_else(|| value.raw().to_owned(), |string| text(&string.replace("${", "$${")))
        }
    }
}
