//! `regrant revoke`.

use http::{Method, StatusCode};
use regrant_sources::net::http::encode;

use super::{
    Outcome, args,
    client::Client,
    grants,
    show::{self, plain, say},
};
use crate::{GrantSummary, RevokeRequest, Revoked};

pub async fn run(client: &Client, options: args::Revoke, json: bool) -> Outcome {
    let args::Revoke { grant_id, recipient, subject, dry_run } = options;
    if let Some(grant_id) = grant_id {
        let path = format!("/v1/grants/{}", encode(&grant_id));
        return grants::print(
            &client.ask(Method::DELETE, &path, None::<&()>, &[StatusCode::OK]).await??,
            json,
        );
    }
    let request = RevokeRequest { recipient, subject, dry_run };
    let revoked: Revoked =
        client.ask(Method::POST, "/v1/revoke", Some(&request), &[StatusCode::OK]).await??;
    if json {
        return show::json(&revoked).map(|()| 0);
    } else if revoked.count == 0 {
        return say("Nothing to revoke: no grant that is not revoked yet has exactly that name.").map(|()| 0);
    }
    let row = |grant: &GrantSummary| {
        let (subject, rests_on) = (grant.subject.to_string(), grant.rests_on.clone().unwrap_or_default());
        [&grant.grant_id, &grant.recipient, &grant.scope, &grant.source, &subject, &rests_on]
            .map(|cell| plain(cell))
    };
    say(show::table(
        ["grant", "recipient", "scope", "source", "subject", "rests on"],
        revoked.grants.iter().map(row),
    ))?;
    let (count, listed) = (revoked.count, revoked.grants.len() as u64);
    say(format_args!(
        "\n{} {count} grant{}{}.",
        if dry_run { "It would revoke" } else { "Revoked" },
        if count == 1 { "" } else { "s" },
        if listed < count { format!("; the oldest {listed} are listed") } else { String::new() }
    ))
    .map(|()| 0)
}
