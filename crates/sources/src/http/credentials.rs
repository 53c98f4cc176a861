//! The headers of a read: fixed ones, ones from files that rotate, and an OAuth token.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue, Request, header};
use regrant_gate::{
    Error, Outage,
    source::{Unreachable, blocking, parse},
    support::files,
};
use serde::Deserialize;
use tokio::sync::Mutex;
use url::{Url, form_urlencoded};

use super::{HttpResponse, HttpSettings, Secrets, is_credential_header};
use crate::net::http::{Client, encode, parse_url};

#[derive(Clone, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a string, or a table of `file` and optionally `prefix`"
)]
/// The value of a request's header.
pub enum HeaderSetting {
    /// This text.
    Fixed(String),
    /// Read again for each request, and put after `prefix`.
    File {
        /// The file that holds it.
        file: PathBuf,
        /// What goes in front, such as `Bearer `.
        #[serde(default)]
        prefix: String,
    },
}

/// The client credentials grant of RFC 6749, section 4.4.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OAuth {
    /// Where tokens are asked for.
    pub token_url: String,
    /// The client's name there.
    pub client_id: String,
    /// Give this or `client_secret_file`.
    pub client_secret: Option<String>,
    /// Read again for each new token.
    pub client_secret_file: Option<PathBuf>,
    /// The scopes to ask for.
    pub scope: Option<String>,
    /// The audience to ask for.
    pub audience: Option<String>,
    /// Send the client's credentials in the form, and not by HTTP Basic.
    #[serde(default)]
    pub secret_in_body: bool,
}

pub struct Credentials {
    fixed: HeaderMap,
    from_files: Vec<(HeaderName, PathBuf, String)>,
    oauth: Option<TokenSource>,
    /// Those that never change.
    pub secrets: Secrets,
}

impl Credentials {
    pub fn new(settings: &HttpSettings) -> Result<Self, Error> {
        let mut fixed = HeaderMap::from_iter([
            (header::ACCEPT, HeaderValue::from_static("application/json, application/scim+json, */*;q=0.1")),
            (header::USER_AGENT, HeaderValue::from_static(concat!("regrant/", env!("CARGO_PKG_VERSION")))),
        ]);
        let mut from_files = Vec::new();
        let mut secrets = Secrets::default();
        settings.secret_query.iter().for_each(|(name, value)| secrets.add_parameter(name, value));
        for (name, setting) in &settings.headers {
            let field = format!("headers.{name}");
            let name: HeaderName =
                name.parse().map_err(|_| Error::invalid(&field, "is not a header's name"))?;
            match setting {
                HeaderSetting::Fixed(value) => {
                    if is_credential_header(name.as_str()) {
                        secrets.add_header(name.as_str(), value);
                    }
                    fixed.insert(name, secret(value).map_err(|error| error.within(&field))?);
                }
                HeaderSetting::File { file, prefix } => from_files.push((name, file.clone(), prefix.clone())),
            }
        }
        fixed.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        let oauth = settings
            .oauth
            .clone()
            .map(|oauth| TokenSource::new(oauth, settings).map_err(|error| error.within("oauth")));
        Ok(Self { fixed, from_files, oauth: oauth.transpose()?, secrets })
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let secret_file = self.oauth.as_ref().and_then(|oauth| oauth.settings.client_secret_file.as_deref());
        self.from_files.iter().map(|(_, path, _)| path.as_path()).chain(secret_file)
    }

    pub fn can_renew(&self) -> bool {
        self.oauth.is_some() || !self.from_files.is_empty()
    }

    /// `rejected` is what the source has just answered with 401. `secrets` gains the credentials that rotate.
    pub async fn headers(
        &self,
        rejected: Option<&HeaderMap>,
        secrets: &mut Cow<'_, Secrets>,
    ) -> Result<HeaderMap, Unreachable> {
        let mut headers = self.fixed.clone();
        for (name, path, prefix) in &self.from_files {
            let value = read_secret(path).await?;
            secrets.to_mut().add_header(name.as_str(), &value);
            headers.insert(name, secret(&format!("{prefix}{value}"))?);
        }
        if let Some(oauth) = &self.oauth {
            let token = oauth.token(rejected.and_then(|headers| headers.get(header::AUTHORIZATION))).await;
            let token = token.map_err(|error| {
                Unreachable::new(error.outage, format_args!("no OAuth token: {}", error.detail))
            })?;
            secrets.to_mut().add_header("authorization", token.to_str().unwrap_or_default());
            headers.insert(header::AUTHORIZATION, token);
        }
        Ok(headers)
    }
}

fn secret(value: &str) -> Result<HeaderValue, Error> {
    let mut value = HeaderValue::from_str(value)
        .map_err(|_| Error::invalid("", "a header's value has a line break or a control character"))?;
    value.set_sensitive(true);
    Ok(value)
}

async fn read_secret(path: &Path) -> Result<String, Unreachable> {
    let path = path.to_owned();
    blocking(move || Ok(files::read_secret(&path)?)).await
}

struct TokenSource {
    settings: OAuth,
    url: Url,
    client: Client,
    /// The header, and when to stop using it.
    current: Mutex<Option<(HeaderValue, Instant)>>,
}

impl TokenSource {
    fn new(settings: OAuth, source: &HttpSettings) -> Result<Self, Error> {
        if settings.client_secret.is_some() == settings.client_secret_file.is_some() {
            return Err(Error::invalid("", "needs either client_secret or client_secret_file"));
        }
        let url = parse_url(&settings.token_url, source.allow_plaintext)
            .map_err(|error| error.within("token_url"))?;
        Ok(Self {
            client: Client::new(&url, source.ca_file.as_deref())?,
            settings,
            url,
            current: Mutex::default(),
        })
    }

    async fn token(&self, rejected: Option<&HeaderValue>) -> Result<HeaderValue, Unreachable> {
        let mut current = self.current.lock().await;
        match &*current {
            Some((token, until)) if Instant::now() < *until && Some(token) != rejected => Ok(token.clone()),
            _ => Ok(current.insert(self.fetch().await?).0.clone()),
        }
    }

    async fn fetch(&self) -> Result<(HeaderValue, Instant), Unreachable> {
        let OAuth { client_id, client_secret, client_secret_file, scope, audience, secret_in_body, .. } =
            &self.settings;
        let client_secret = match client_secret_file {
            Some(path) => read_secret(path).await?,
            None => client_secret.clone().unwrap_or_default(),
        };
        let mut form = vec![("grant_type", "client_credentials")];
        form.extend(
            [("scope", scope), ("audience", audience)]
                .iter()
                .filter_map(|(name, value)| Some((*name, value.as_deref()?))),
        );
        let mut request = Request::post(self.url.as_str())
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        if *secret_in_body {
            form.extend([("client_id", client_id.as_str()), ("client_secret", &client_secret)]);
        } else {
            let pair = BASE64_STANDARD.encode(format!("{}:{}", encode(client_id), encode(&client_secret)));
            request = request.header(header::AUTHORIZATION, secret(&format!("Basic {pair}"))?);
        }
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        let request =
            request.header(header::ACCEPT, "application/json").body(body.into()).map_err(Error::internal)?;

        let asked = Instant::now();
        let text = HttpResponse::read(self.client.send_or_repeat(|| request.clone()).await).await?.text()?;
        let answer = parse(&text)?;
        let token = answer.root().get("access_token").and_then(|token| token.as_str());
        let token =
            token.ok_or_else(|| Unreachable::new(Outage::SourceError, "the answer has no access_token"))?;
        let seconds =
            answer.root().get("expires_in").and_then(|seconds| seconds.as_u64()).unwrap_or(300).min(86_400);
        Ok((secret(&format!("Bearer {token}"))?, asked + Duration::from_secs(seconds) * 9 / 10))
    }
}
