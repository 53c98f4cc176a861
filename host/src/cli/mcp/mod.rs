//! `regrant mcp`: the proxy between a client on standard input and output, and a child process.

mod host;
mod identity;

use std::{io, process::Stdio, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    process::Command,
    sync::mpsc,
    time::timeout,
};

use self::identity::Identity;
use super::{
    Failure, Outcome, args,
    client::{Client, variable},
    serve::stop_signal,
    show,
};
use crate::{
    config::{McpApproval, McpTools},
    route::check_scope,
    serve::{
        limits::MAX_MESSAGE,
        mcp::{
            self, Proxy,
            message::{Message, rejection},
        },
    },
};

/// How long the server gets to finish once its input has closed.
const GRACE: Duration = Duration::from_secs(5);

type Lines = mpsc::Sender<Vec<u8>>;

struct Link {
    proxy: Proxy,
    tools: McpTools,
    host: Arc<Client>,
    identity: Identity,
}

pub async fn run(options: args::Mcp) -> Outcome {
    let args::Mcp { scopes, approved_tools, approval_source, approval_ttl, recheck, command } = options;
    scopes.iter().try_for_each(|(_, scope)| check_scope(scope)).map_err(|error| error.within("--scope"))?;
    let approval =
        approval_source.map(|source| McpApproval { tools: approved_tools, source, ttl: approval_ttl });
    let tools = McpTools::new(scopes.into_iter().collect(), approval, recheck)?;
    let key = variable("REGRANT_KEY")
        .ok_or_else(|| Failure::usage("REGRANT_KEY is not set; see `regrant mcp --help`"))?;
    let identity = Identity::from_environment()?;
    let token = identity.token()?;
    let (program, arguments) =
        command.split_first().ok_or_else(|| Failure::usage("the server's command is missing"))?;
    let mut server = Command::new(program);
    // Whatever they are called, the variables that hold the key or the grant are kept from the server.
    for (name, value) in std::env::vars_os() {
        if name.to_string_lossy().starts_with("REGRANT_")
            || [&key, &token]
                .iter()
                .any(|secret| !secret.is_empty() && value.to_string_lossy().contains(*secret))
        {
            server.env_remove(name);
        }
    }
    let host = Arc::new(Client::new(variable("REGRANT_URL"), &key)?);
    let link = Arc::new(Link { proxy: Proxy::new(), tools, host, identity });
    // Nor can it read them from this process's entry in /proc.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)
        .map_err(io::Error::from)?;

    let stop = stop_signal()?;
    let started =
        server.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn();
    let mut server =
        started.map_err(|error| Failure::usage(format_args!("cannot start {program}: {error}")))?;
    let (input, output) = server
        .stdin
        .take()
        .zip(server.stdout.take())
        .ok_or_else(|| Failure::gate("the server has no pipes"))?;
    let ((to_server, _), (to_client, flushed)) = (writer(input), writer(tokio::io::stdout()));

    let from_client = async {
        tokio::select! {
            result = client_lines(&link, to_server, to_client.clone()) => result?,
            () = stop => {}
        }
        tokio::time::sleep(GRACE).await;
        Ok::<_, io::Error>(())
    };
    tokio::select! {
        result = from_client => result?,
        result = server_lines(&link, BufReader::new(output), &to_client) => result?,
    }
    drop(to_client);
    let _ = timeout(GRACE, flushed).await;
    match timeout(Duration::from_secs(1), server.wait()).await {
        Ok(status) => Ok(status?.code().and_then(|code| code.try_into().ok()).unwrap_or(1)),
        Err(_) => Ok(server.kill().await.map(|()| 0)?),
    }
}

/// Writes whole lines, and closes `out` once every sender is gone.
fn writer(
    mut out: impl AsyncWrite + Send + Unpin + 'static,
) -> (Lines, tokio::task::JoinHandle<io::Result<()>>) {
    let (lines, mut waiting) = mpsc::channel::<Vec<u8>>(64);
    let task = tokio::spawn(async move {
        while let Some(mut line) = waiting.recv().await {
            line.push(b'\n');
            out.write_all(&line).await?;
            out.flush().await?;
        }
        Ok(())
    });
    (lines, task)
}

/// The next line without its end, or `Err` with nothing kept of one that is over the limit.
async fn next_line(from: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Result<Vec<u8>, ()>>> {
    let (mut line, mut too_long) = (Vec::new(), false);
    loop {
        line.clear();
        let count = (&mut *from).take(MAX_MESSAGE as u64 + 1).read_until(b'\n', &mut line).await?;
        if count <= MAX_MESSAGE || line.ends_with(b"\n") {
            line.truncate(line.trim_ascii_end().len());
            return Ok((count > 0).then_some(if too_long { Err(()) } else { Ok(line) }));
        }
        too_long = true;
    }
}

async fn client_lines(link: &Arc<Link>, to_server: Lines, to_client: Lines) -> io::Result<()> {
    let mut input = BufReader::new(tokio::io::stdin());
    while let Some(line) = next_line(&mut input).await? {
        // While either side is not reading, neither is the proxy.
        drop((to_server.reserve().await, to_client.reserve().await));
        let (link, to_server, to_client) = (link.clone(), to_server.clone(), to_client.clone());
        let mut handling = Box::pin(async move {
            let mut id = None;
            let _ = match link.decide(&line, &mut id).await {
                mcp::Outcome::Forward => {
                    id.inspect(|id| link.recheck(id, &to_server, &to_client));
                    to_server.send(line.unwrap_or_default()).await
                }
                mcp::Outcome::Substitute(other) => to_server.send(other.into()).await,
                mcp::Outcome::Reply(answer) => to_client.send(answer.into()).await,
                mcp::Outcome::Reject(rejection) if rejection.is_for_notification => {
                    return show::error(&rejection.text);
                }
                mcp::Outcome::Reject(rejection) => to_client.send(rejection.text.into()).await,
                mcp::Outcome::Discard => Ok(()),
            };
        });
        // What needs no check keeps its order. A check runs apart, so that nothing waits behind it.
        if (&mut handling).now_or_never().is_none() {
            tokio::spawn(handling);
        }
    }
    Ok(())
}

impl Link {
    /// Watches a call, if there is `--recheck`. That keeps neither side's input open.
    fn recheck(self: &Arc<Self>, id: &str, to_server: &Lines, to_client: &Lines) {
        let Some(every) = self.tools.recheck else { return };
        let session = self.identity.last().session;
        let Some(watch) = self.proxy.watch(&session, id, every.0) else { return };
        let (link, to_server, to_client) = (self.clone(), to_server.downgrade(), to_client.downgrade());
        tokio::spawn(async move {
            let stop = watch.until_stopped(&link.proxy, &link.host).await?;
            if link.proxy.finish(&session, &watch.id) {
                to_client.upgrade()?.send(stop.for_client.into()).await.ok()?;
                to_server.upgrade()?.send(stop.for_server.into()).await.ok()?;
            }
            Some(())
        });
    }

    /// `id` is given the message's, if it is a request.
    async fn decide(&self, line: &Result<Vec<u8>, ()>, id: &mut Option<String>) -> mcp::Outcome {
        let message = match line.as_deref().map(str::from_utf8) {
            Ok(Ok("")) => return mcp::Outcome::Discard,
            // To some servers, a carriage return would end one message and start another.
            Ok(Ok(text)) if !text.contains('\r') => Message::parse(text, &self.tools.scopes),
            Ok(_) => Err(rejection(None, -32700, "a message must be one line of UTF-8")),
            Err(()) => Err(rejection(None, -32600, "the message is over the limit of 1 MiB")),
        };
        match message {
            Ok(message) => {
                if let Message::Request(request) = &message {
                    *id = Some(request.id.key.clone());
                }
                let client = match &message {
                    Message::Request(request) if request.needs_grant() => {
                        match self.identity.afresh(&self.host).await {
                            Ok(client) => client,
                            Err(why) => return mcp::Outcome::Reply(request.refusal(&Err(why))),
                        }
                    }
                    _ => self.identity.last(),
                };
                self.proxy.client_sent(&self.host, &self.tools, &client, message).await
            }
            Err(rejection) => mcp::Outcome::Reject(rejection),
        }
    }
}

async fn server_lines(
    link: &Link,
    mut output: impl AsyncBufRead + Unpin,
    to_client: &Lines,
) -> io::Result<()> {
    while let Some(line) = next_line(&mut output).await? {
        let line =
            line.map_err(|()| io::Error::other("a message from the server is over the limit of 64 MiB"))?;
        let other = link.proxy.server_sent(&link.identity.last(), None, &String::from_utf8_lossy(&line));
        let is_withheld = other.as_ref().is_some_and(String::is_empty);
        if !is_withheld && to_client.send(other.map_or(line, String::into_bytes)).await.is_err() {
            break;
        }
    }
    Ok(())
}
