//! A JSON resource read with GET.

mod address;
mod answer;
mod credentials;
mod gone;
mod pages;
pub(crate) mod secrets;

use std::{borrow::Cow, collections::BTreeMap, path::PathBuf, sync::Arc};

use async_trait::async_trait;
use http::{Request, StatusCode, Uri};
use regrant_core::answer::{Declared, Flaw, cache_sign, inspect};
use regrant_gate::{
    Boundary, Error, Outage,
    source::{Reading, Source, Subject, Unreachable, parse},
    support::offload,
};
use serde::Deserialize;

use self::{
    address::Address,
    answer::{HttpResponse, with_remedy},
    credentials::Credentials,
    pages::{Pager, Pass},
    secrets::Secrets,
};
use crate::{
    boundary::{Agent, Files, Protect},
    net::http::Client,
};

pub use self::secrets::is_credential_header;
pub use self::{
    credentials::{HeaderSetting, OAuth},
    gone::Gone,
    pages::Pages,
};

/// The settings of an [`Http`] source.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpSettings {
    /// `{subject}`, or each `{name}`, stands for one percent-encoded value in the path or the query.
    pub url: String,
    /// Sent with each request.
    #[serde(default)]
    pub headers: BTreeMap<String, HeaderSetting>,
    /// Credentials that go in the query. Unlike `url`, their values may change under a grant.
    #[serde(default)]
    pub secret_query: BTreeMap<String, String>,
    /// Signs in with client credentials.
    pub oauth: Option<OAuth>,
    /// Trust only these certificates, in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// Allow plain http to another machine.
    #[serde(default)]
    pub allow_plaintext: bool,
    /// The answers that mean that there is no such subject.
    #[serde(skip)]
    pub gone: Vec<Gone>,
    /// How a list goes on after its first page.
    pub pages: Option<Pages>,
    /// The body is whole even if it looks like the first page of a list.
    #[serde(default)]
    pub whole: bool,
    /// A field such as `error` is a fact of the record, and does not report a failure.
    #[serde(default)]
    pub errors_are_facts: bool,
}

/// A service that answers a GET with JSON.
pub struct Http {
    service: Arc<Service>,
    pager: Option<Pager>,
}

struct Service {
    address: Address,
    client: Client,
    credentials: Credentials,
    gone: Vec<Gone>,
    declared: Declared,
    files: Files,
}

impl Http {
    /// Checks the settings. It sends nothing yet.
    pub fn new(settings: HttpSettings, agent: Agent) -> Result<Self, Error> {
        let address = Address::new(&settings).map_err(|error| error.within("url"))?;
        let credentials = Credentials::new(&settings)?;
        let secrets = credentials.files().map(|path| (path, Protect::Secret));
        let mut protected = secrets.chain(settings.ca_file.as_deref().map(|path| (path, Protect::Contents)));
        let files =
            protected.try_fold(Files::new(agent), |files, (path, protect)| files.with(path, protect))?;
        drop(protected);
        settings.gone.iter().try_for_each(Gone::validate).map_err(|error| error.within("gone"))?;
        let service = Service {
            client: Client::new(&address.origin, settings.ca_file.as_deref())?,
            gone: settings.gone,
            declared: Declared { whole: settings.whole, errors_are_facts: settings.errors_are_facts },
            address,
            credentials,
            files,
        };
        let pager = settings.pages.map(Pager::new).transpose().map_err(|error| error.within("pages"))?;
        Ok(Self { service: Arc::new(service), pager })
    }

    /// The reading as the service sent it. `secrets` gains the credentials that were used.
    async fn fetch(&self, subject: &Subject, secrets: &mut Cow<'_, Secrets>) -> Result<Reading, Unreachable> {
        let service = &self.service;
        let url = service.address.url(subject)?;
        let mut answer = service.get(&url, secrets).await?;
        if offload::sized(answer.body.len(), || service.gone.iter().any(|gone| gone.matches(&answer))) {
            return Ok(Reading::Gone);
        }
        let Some(pager) = &self.pager else {
            return offload::sized(answer.body.len(), || {
                let text = answer.text()?;
                let document = parse(&text)?;
                let body = Some(document.root());
                inspect(body, &answer.headers(), service.declared).map_err(|flaw| with_remedy(flaw, body))?;
                drop(document);
                Ok(Reading::Document(text))
            });
        };
        let mut pass = Pass::new(pager, &url, service.declared)?;
        while let Some(next) = offload::sized(answer.body.len(), || pass.take(&answer))? {
            answer = service.get(next.as_str(), secrets).await?;
        }
        offload::sized(pass.bytes, || pass.finish())
    }
}

impl Service {
    async fn get(&self, url: &str, secrets: &mut Cow<'_, Secrets>) -> Result<HttpResponse, Unreachable> {
        let uri: Uri = self
            .address
            .with_secrets(url)
            .parse()
            .map_err(|error| Unreachable::new(Outage::SourceError, error))?;
        let mut rejected = None;
        loop {
            let headers = self.credentials.headers(rejected.as_ref(), secrets).await?;
            let request = || {
                let mut request = Request::default();
                (*request.uri_mut(), *request.headers_mut()) = (uri.clone(), headers.clone());
                request
            };
            let answer = HttpResponse::read(self.client.send_or_repeat(request).await).await?;
            if answer.status == StatusCode::UNAUTHORIZED && self.credentials.can_renew() && rejected.is_none()
            {
                rejected = Some(headers);
            } else if let Some(sign) = cache_sign(&answer.headers()) {
                return Err(with_remedy(Flaw::Cached(sign), None));
            } else {
                return Ok(answer);
            }
        }
    }
}

#[async_trait]
impl Source for Http {
    fn address(&self) -> String {
        let shape = self.pager.as_ref().and_then(Pager::shape);
        serde_json::json!(["http", self.service.address.written, shape]).to_string()
    }

    fn accepts(&self, subject: &Subject) -> Result<(), Error> {
        self.service.address.url(subject).map(drop)
    }

    fn earlier_definitions(&self) -> Vec<Arc<dyn Source>> {
        let Some(mut pager) = self.pager.clone() else { return Vec::new() };
        pager.keeps_next = true;
        vec![Arc::new(Self { service: self.service.clone(), pager: Some(pager) })]
    }

    async fn read(&self, subject: &Subject) -> Result<Reading, Unreachable> {
        let mut secrets = Cow::Borrowed(&self.service.credentials.secrets);
        match self.fetch(subject, &mut secrets).await {
            Ok(Reading::Document(text)) => Ok(Reading::Document(secrets.redact_json(text))),
            Ok(Reading::Pages(text)) => Ok(Reading::Pages(secrets.redact_json(text))),
            Ok(Reading::Gone) => Ok(Reading::Gone),
            Err(error) => {
                Err(Unreachable { detail: secrets.redact(&error.detail).unwrap_or(error.detail), ..error })
            }
        }
    }

    async fn boundary(&self) -> Result<Boundary, Unreachable> {
        // The credentials can be checked. Who may write to the service cannot.
        self.service.files.check().await.map(|_| Boundary::Declared)
    }
}
