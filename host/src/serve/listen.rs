//! Accepting connections, with or without TLS, and stopping cleanly.

use std::{net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::{GracefulShutdown, Watcher},
    service::TowerToHyperService,
};
use rustls::pki_types::{PrivateKeyDer, pem::PemObject};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket},
    time::timeout,
};
use tokio_rustls::TlsAcceptor;

use crate::{
    Error,
    config::{Config, Tls},
    net, text,
};

/// How long a client may take over a handshake, or leave a connection idle. It is longer than
/// proxies keep theirs, so that it is they who close.
const IDLE: Duration = Duration::from_secs(120);
/// How long a stop waits for the requests that are under way.
const DRAIN: Duration = Duration::from_secs(10);

pub struct Listener {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    /// With the port that was really bound.
    pub address: SocketAddr,
}

impl Listener {
    pub fn bind(config: &Config) -> Result<Self, Error> {
        if config.tls.is_none() && !config.allow_plaintext && !config.listen.ip().to_canonical().is_loopback()
        {
            return Err(config.locate(Error::invalid(
                "listen",
                "is beyond this machine, where keys and tokens would cross the network in the clear; \
                 add `tls`, or `allow_plaintext = true` if a proxy in front or the network itself encrypts",
            )));
        }
        let tls = config
            .tls
            .as_ref()
            .map(acceptor)
            .transpose()
            .map_err(|error| config.locate(error.within("tls")))?;
        Self::at(config.listen, tls)
    }

    pub(crate) fn at(address: SocketAddr, tls: Option<TlsAcceptor>) -> Result<Self, Error> {
        let bind = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            Ok::<_, std::io::Error>((socket.local_addr()?, socket.listen(4096)?))
        };
        let (bound, socket) = bind().map_err(|error| {
            let is_taken = error.kind() == std::io::ErrorKind::AddrInUse;
            let hint =
                if is_taken { "; stop the other host or program there, or change `listen`" } else { "" };
            Error::internal(format_args!("cannot listen on {address}: {error}{hint}"))
        })?;
        Ok(Self { socket, tls, address: bound })
    }

    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address)
    }
}

fn acceptor(Tls { cert_file, key_file }: &Tls) -> Result<TlsAcceptor, Error> {
    let certificates = net::certificates(cert_file).map_err(|error| error.within("cert_file"))?;
    let key = PrivateKeyDer::from_pem_slice(
        text::read_file(key_file).map_err(|error| error.within("key_file"))?.as_bytes(),
    );
    let key = key.map_err(|_| Error::invalid("key_file", "holds no PEM private key"))?;
    let builder = rustls::ServerConfig::builder_with_provider(net::cryptography());
    let builder =
        builder.with_safe_default_protocol_versions().map_err(Error::internal)?.with_no_client_auth();
    Ok(Arc::new(
        builder.with_single_cert(certificates, key).map_err(|error| Error::invalid("key_file", error))?,
    )
    .into())
}

/// Serves until `stop` completes, and then lets the requests that are under way finish.
pub async fn serve(listener: Listener, router: Router, stop: impl Future<Output = ()>) {
    let (connections, mut stop) = (GracefulShutdown::new(), pin!(stop));
    loop {
        let accepted = tokio::select! {
            accepted = listener.socket.accept() => accepted,
            () = &mut stop => break,
        };
        match accepted {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                let (router, watcher, tls) = (router.clone(), connections.watcher(), listener.tls.clone());
                tokio::spawn(async move {
                    let Some(tls) = tls else { return converse(stream, router, watcher).await };
                    if let Ok(Ok(stream)) = timeout(IDLE, tls.accept(stream)).await {
                        converse(stream, router, watcher).await;
                    }
                });
            }
            // Most likely there is no file descriptor left, and trying again at once would spin.
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    let _ = timeout(DRAIN, connections.shutdown()).await;
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    router: Router,
    watcher: Watcher,
) {
    let mut http = http1::Builder::new();
    // Copying a small answer into one buffer costs less than a vectored write.
    let connection = http
        .timer(TokioTimer::new())
        .writev(false)
        .header_read_timeout(IDLE)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    // A client that goes away is no concern of the host's.
    let _ = watcher.watch(connection).await;
}
