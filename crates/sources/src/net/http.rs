//! An HTTP/1.1 client that follows no redirect and uses no proxy.

use std::{path::Path, time::Duration};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regrant_gate::Error;
use url::Url;

type Pool = legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>;

#[derive(Clone)]
pub struct Client {
    pooled: Pool,
    /// Opens a connection for each request.
    fresh: Pool,
}

impl Client {
    /// A client for the origin of `url`.
    pub fn new(url: &Url, ca_file: Option<&Path>) -> Result<Self, Error> {
        let tls = if url.scheme() == "https" { super::tls(ca_file)? } else { super::no_tls()? };
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(Duration::from_secs(10)));
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls)
            .https_or_http()
            .enable_http1()
            .wrap_connector(tcp);
        let mut builder = legacy::Client::builder(TokioExecutor::new());
        builder.http1_writev(false).pool_timer(TokioTimer::new()).pool_idle_timeout(Duration::from_secs(30));
        Ok(Self {
            pooled: builder.build(connector.clone()),
            fresh: builder.pool_max_idle_per_host(0).build(connector),
        })
    }

    pub async fn send(&self, request: Request<Full<Bytes>>) -> Result<Response<Incoming>, legacy::Error> {
        self.pooled.request(request).await
    }

    /// For a request that is safe to repeat. If a connection closes before the answer starts, as a
    /// pooled one may at any time, it is sent once more on a new one.
    pub async fn send_or_repeat(
        &self,
        request: impl Fn() -> Request<Full<Bytes>>,
    ) -> Result<Response<Incoming>, legacy::Error> {
        match self.pooled.request(request()).await {
            Err(error) if !error.is_connect() => self.fresh.request(request()).await,
            result => result,
        }
    }
}

/// Reads an `http` or `https` URL. An error quotes none of it, since it may hold a secret.
pub fn parse_url(text: &str, allow_plaintext: bool) -> Result<Url, Error> {
    const NO_SCHEME: &str = "must start with https:// or http://";
    let url = Url::parse(text).map_err(|error| match error {
        url::ParseError::RelativeUrlWithoutBase => Error::invalid("", NO_SCHEME),
        _ => Error::invalid("", format_args!("is not a URL: {error}")),
    })?;
    let problem = match url.scheme() {
        _ if !url.username().is_empty() || url.password().is_some() => {
            "must not hold a user or a password; send them in a header"
        }
        _ if url.fragment().is_some() => "must not have a #fragment",
        "https" => return Ok(url),
        "http" if allow_plaintext || url.host_str().is_some_and(super::is_loopback) => return Ok(url),
        "http" => {
            "is plain http to another machine, where anyone on the way could answer; use https, or set allow_plaintext = true"
        }
        _ => NO_SCHEME,
    };
    Err(Error::invalid("", problem))
}

/// Percent-encodes all but the unreserved characters of RFC 3986, so that `text` stays one segment.
pub fn encode(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}
