//! `regrant audit list` and `regrant audit show`.

use regrant_core::limits::RECORD_LEVELS;
use regrant_json::{Document, Value};
use regrant_sources::net::http::encode;

use super::{
    Failure, args, changes,
    client::Client,
    show::{self, BOLD, field, paint, plain, say},
};
use crate::{
    Json,
    evidence::{RecordFilter, RecordPage, RecordSummary, RecordedDelta},
};

pub async fn list(client: &Client, options: args::Records, json: bool) -> Result<(), Failure> {
    let args::Records {
        recipient,
        subject,
        grant_id,
        source,
        decision,
        reference,
        kind,
        since,
        until,
        limit,
        after,
    } = options;
    let [since, until] = [since, until].map(|time| time.map(|time| time.to_string()));
    let mut filter = RecordFilter {
        limit: Some(limit),
        after,
        recipient,
        subject,
        grant_id,
        source,
        decision,
        reference,
        kind,
        since,
        until,
    };
    let mut page: RecordPage = client.get_with("/v1/audit/records", &filter).await?;
    // The host bounds its work for each page, so one may be short.
    while page.next.is_some() && page.records.len() < limit as usize {
        filter.after = page.next;
        filter.limit = Some(limit - page.records.len() as u32);
        let RecordPage { records, next } = client.get_with("/v1/audit/records", &filter).await?;
        page.records.extend(records);
        page.next = next;
    }
    if json {
        return show::json(&page);
    } else if page.records.is_empty() {
        return say("No records.");
    }
    let text = |text: &Option<String>| plain(text.as_deref().unwrap_or_default());
    let row = |record: &RecordSummary| {
        let why = [
            via(record).map(|via| format!("via {via}")),
            record.reason.clone(),
            changes::paths(&record.changed),
        ]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>();
        [
            plain(&record.record_id),
            format!("{:.0}", record.at),
            what(record),
            text(&record.recipient),
            text(&record.scope),
            text(&record.source),
            plain(&why.join(": ")),
        ]
    };
    say(show::table(
        ["record", "time", "what", "recipient", "scope", "source", "why"],
        page.records.iter().map(row),
    ))?;
    page.next.inspect(|next| show::note(format_args!("There are more: add --after {}", plain(next))));
    Ok(())
}

fn what(record: &RecordSummary) -> String {
    match record.decision {
        Some(decision) if !record.enforced => format!("{}, not enforced", show::decision(decision)),
        Some(decision) if record.kind == "decision" => show::decision(decision),
        Some(decision) => format!("{}: {}", plain(&record.kind), show::decision(decision)),
        None => plain(&record.kind),
    }
}

/// The grant that was refused, if the record's own rests on it.
fn via(record: &RecordSummary) -> Option<String> {
    Some(format!(
        "{} (source {}, subject {})",
        record.via.as_ref()?,
        record.via_source.as_ref()?,
        record.via_subject.as_ref()?
    ))
}

pub async fn show(client: &Client, record_id: &str, json: bool) -> Result<(), Failure> {
    let whole: Json = client.get(&format!("/v1/audit/records/{}", encode(record_id))).await?;
    if json {
        return show::json(&whole);
    }
    let record = RecordSummary::of(whole.get())?;
    let reason = record.reason.as_deref().map(|reason| format!(" ({})", plain(reason))).unwrap_or_default();
    let mut lines = vec![format!("{}: {}{reason}", paint(BOLD, plain(&record.record_id)), what(&record))];
    let subject = record.subject.as_ref().map(|subject| format!(", subject {subject}")).unwrap_or_default();
    let via = via(&record);
    let fields = [
        ("time", Some(record.at.to_string())),
        ("key", record.key),
        ("reference", record.reference),
        ("grant", record.grant_id),
        ("recipient", record.recipient),
        ("granted to", record.granted_to),
        ("scope", record.scope),
        ("source", record.source.map(|source| source + &subject)),
        ("via", via.map(|via| format!("{via}: the refusal, and any change below, is that grant's"))),
        ("why", record.detail),
    ];
    lines.extend(fields.iter().filter_map(|(label, value)| Some(field(label, value.as_ref()?))));

    let document = Document::parse_envelope(whole.get(), RECORD_LEVELS).map_err(Failure::gate)?;
    let at = |path: &str| path.split('.').try_fold(document.root(), |value, name| value.get(name));
    for (label, name) in
        [("by", "by"), ("approver", "approver"), ("continues", "continues"), ("new key", "new_key")]
    {
        lines.extend(at(name).and_then(Value::as_str).map(|text| field(label, &text)));
    }
    for (label, name) in [("through", "through"), ("requests", "requests")] {
        lines.extend(at(name).map(|number| field(label, number.raw())));
    }
    lines.extend(at("case.call.arguments").map(|arguments| show::document("arguments", arguments.raw())));
    if let Some(RecordedDelta { before, after, changed }) = RecordedDelta::of(document.root()) {
        lines.extend(changes::describe(before, after, &changed));
    }
    say(lines.join("\n"))
}
