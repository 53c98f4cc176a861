//! A URL with places for the subject.

use std::borrow::Cow;

use regrant_gate::{Error, source::Subject};
use url::Url;

use super::HttpSettings;
use crate::{
    Template,
    net::http::{encode, parse_url},
};

pub struct Address {
    pub written: String,
    pub origin: Url,
    template: Template,
    /// Encoded and joined, ready to append.
    secret_query: String,
}

impl Address {
    pub fn new(settings: &HttpSettings) -> Result<Self, Error> {
        // The URL is normalised once, around markers that survive it, so that no subject ever is.
        let template = Template::new(&settings.url);
        let marker = |name: &str| format!("regrant-place-{name}-end");
        let origin = parse_url(&template.fill(|_, name| Ok(marker(name)))?, settings.allow_plaintext)?;
        if origin.authority().contains("regrant-place-") {
            return Err(Error::invalid("", "may have placeholders only in its path and its query"));
        }
        let normal = template
            .places
            .iter()
            .fold(origin.to_string(), |url, (_, name)| url.replace(&marker(name), &format!("{{{name}}}")));
        let secrets: Vec<_> = settings
            .secret_query
            .iter()
            .map(|(name, value)| format!("{}={}", encode(name), encode(value)))
            .collect();
        Ok(Self {
            written: settings.url.clone(),
            origin,
            template: Template::new(&normal),
            secret_query: secrets.join("&"),
        })
    }

    pub fn url(&self, subject: &Subject) -> Result<String, Error> {
        self.template.fill(|before, name| {
            let value = subject.get(name)?;
            // Some servers decode a path and then resolve it, so encoding these would not be enough.
            if !before.contains('?')
                && value
                    .split(['/', '\\'])
                    .any(|part| matches!(part, "" | "." | "..") || part.starts_with("..;"))
            {
                return Err(Error::invalid(
                    "subject",
                    "has an empty, \".\" or \"..\" part, which could reach another record",
                ));
            }
            // As in a SCIM filter: userName eq "{subject}".
            let quote = [("%22", '"'), ("%27", '\''), ("'", '\'')]
                .into_iter()
                .find(|(opening, _)| before.ends_with(opening));
            if quote.is_some_and(|(_, quote)| value.contains([quote, '\\'])) {
                return Err(Error::invalid(
                    "subject",
                    "has a quote or a backslash, which could end the quotes around it in the source's url",
                ));
            }
            Ok(encode(value))
        })
    }

    pub fn with_secrets<'a>(&self, url: &'a str) -> Cow<'a, str> {
        if self.secret_query.is_empty() || url.contains(&self.secret_query) {
            return url.into();
        }
        format!("{url}{}{}", if url.contains('?') { '&' } else { '?' }, self.secret_query).into()
    }
}
