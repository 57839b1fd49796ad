//! A server that is reached over Streamable HTTP. The SDK's transport keeps the session and its streams.
//! Its requests go through our own client, so that a credential is added, renewed and redacted as anywhere else.

use super::message::{self, Message, PROTOCOL_VERSION};
use super::server::Server;
use crate::cli::Keys;
use crate::http::{Client, Opened};
use crate::source::Source;
use crate::{Engine, Refusal, Request};
use anyhow::Result;
use axum::http::{HeaderName, HeaderValue};
use bytes::Bytes;
use clap::Args;
use futures::StreamExt;
use futures::stream::BoxStream;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
    StreamableHttpError, StreamableHttpPostResponse,
};
use sse_stream::{Sse, SseStream};
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::thread::{self, JoinHandle};
use std::time::Duration;
use tokio::task::spawn_blocking;

const MOST_MESSAGE_BYTES: u64 = 64 << 20;
/// A stream stays open for as long as the server likes. Each caller bounds its own wait.
const STREAM_TIME_MS: u64 = 7 * 24 * 3_600_000;
const CLOSING_TIME: Duration = Duration::from_secs(2);

#[derive(Args)]
#[command(next_help_heading = "With a URL instead of a command")]
pub struct Flags {
    /// A server that speaks Streamable HTTP
    #[arg(long)]
    pub url: Option<String>,
    /// A header for every request
    #[arg(short = 'H', long = "header", value_name = "NAME: VALUE", requires = "url")]
    headers: Vec<String>,
    /// The environment variable that holds a bearer token
    #[arg(long, value_name = "VARIABLE", requires = "url")]
    auth_env: Option<String>,
    /// A key of `auth`, or `ca_file`, as in a source file: auth.type=basic
    #[arg(long, value_name = "KEY=VALUE", requires = "url")]
    set: Vec<String>,
}

/// The thread ends with the connection, and gives why if we did not close it.
pub fn start(
    engine: &Engine,
    url: &str,
    flags: &Flags,
    server: Arc<Server>,
    lines: Receiver<String>,
) -> Result<JoinHandle<Option<String>>> {
    if !url.contains("://") {
        return Err(Refusal::usage("--url takes a whole address, starting with https://."));
    }
    let (headers, auth_env, set) = (flags.headers.clone(), flags.auth_env.clone(), flags.set.clone());
    let source = Source::open(engine, url, &Keys { headers, auth_env, set, ..Keys::default() })?;
    let headers = source.about.resolved["headers"].as_object().into_iter().flatten();
    let headers = headers
        .map(|(name, value)| (name.clone(), value.as_str().map_or(value.to_string(), Into::into)))
        .collect();
    let mut grant = source.grant(None)?;
    grant.holder.relays = true;
    let http = Http { client: source.connect(grant)?, headers: Arc::new(headers) };
    // The client lets a request through only if it starts with the origin as the component spells it.
    let rest =
        url.split_once("://").map_or("", |(_, rest)| rest.find(['/', '?']).map_or("", |at| &rest[at..]));
    let url = format!("{}/{}", source.about.origin, rest.strip_prefix('/').unwrap_or(rest));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (queue, outgoing) = tokio::sync::mpsc::unbounded_channel();
    thread::spawn(move || lines.iter().try_for_each(|line| queue.send(line)));
    Ok(thread::spawn(move || {
        let why = runtime.block_on(relay(http, url, outgoing, server.clone()));
        runtime.shutdown_background();
        server.fail(&why).then_some(why)
    }))
}

async fn relay(
    http: Http,
    url: String,
    mut outgoing: tokio::sync::mpsc::UnboundedReceiver<String>,
    server: Arc<Server>,
) -> String {
    let connect = || {
        let config = StreamableHttpClientTransportConfig::with_uri(url.clone()).max_concurrent_requests(64);
        StreamableHttpClientTransport::with_client(http.clone(), config)
    };
    let (mut transport, mut is_closed, mut shook_hands) = (connect(), false, false);
    loop {
        tokio::select! {
            line = outgoing.recv() => {
                let Some(line) = line else { break };
                let head = Message::parse(&line);
                // A client that finds one revision refused starts afresh in another, with a handshake or without.
                let shakes_hands = head.as_ref().is_some_and(|head| head.method.as_deref() == Some("initialize"));
                let follows_a_handshake = std::mem::replace(&mut shook_hands, shakes_hands);
                if is_closed || shakes_hands || follows_a_handshake && line.contains(PROTOCOL_VERSION) {
                    (transport, is_closed) = (connect(), false);
                }
                let asked = head.filter(|head| head.method.is_some()).and_then(|head| head.id);
                let (sent, server) = (serde_json::from_str(&line).map(|message| transport.send(message)), server.clone());
                tokio::spawn(async move {
                    let outcome = match sent {
                        Ok(sent) => sent.await.map_err(|error| error.to_string().replace("Client error: ", "")),
                        Err(error) => Err(error.to_string()),
                    };
                    if let (Err(why), Some(id)) = (outcome, asked) {
                        let error = message::error(&format!("The wrapped server gave no answer: {why}"));
                        server.receive(Ok(&message::answer(&id, &Err(error))));
                    }
                });
            }
            message = transport.receive(), if !is_closed => match message {
                Some(message) => server.receive(serde_json::to_string(&message).as_deref().map_err(ToString::to_string)),
                None => is_closed = true,
            },
        }
    }
    drop(tokio::time::timeout(CLOSING_TIME, transport.close()).await);
    "The connection to the wrapped server has been closed.".into()
}

#[derive(Clone)]
struct Http {
    client: Arc<Client>,
    headers: Arc<Vec<(String, String)>>,
}

type Failure = StreamableHttpError<Refusal>;
type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;

fn failure(message: String) -> Failure {
    Failure::Client(Refusal { code: "request_failed".into(), message })
}

impl Http {
    async fn open(
        &self,
        (method, url): (&str, &str),
        session: Option<Arc<str>>,
        more: HashMap<HeaderName, HeaderValue>,
        body: Option<String>,
    ) -> Result<Opened, Failure> {
        let mut headers = self.headers.to_vec();
        headers.push(("Accept".into(), "application/json, text/event-stream".into()));
        // A compressed stream would be held back until enough of it had come.
        headers.push(("Accept-Encoding".into(), "identity".into()));
        headers.extend(body.is_some().then(|| ("Content-Type".into(), "application/json".into())));
        headers.extend(session.as_deref().map(|session| ("Mcp-Session-Id".into(), session.into())));
        headers.extend(
            more.iter()
                .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())),
        );
        let (method, url, client) = (method.into(), url.into(), self.client.clone());
        let request = Request {
            method,
            url,
            headers,
            body,
            timeout_ms: STREAM_TIME_MS,
            max_body_bytes: MOST_MESSAGE_BYTES,
        };
        let opened =
            spawn_blocking(move || client.open(request)).await?.map_err(|error| failure(error.message))?;
        if opened.status == 404 && session.is_some() { Err(Failure::SessionExpired) } else { Ok(opened) }
    }

    /// Each line is redacted as it comes, since a secret is never spelled across two.
    fn events(&self, body: Box<dyn Read + Send>) -> Events {
        let (client, (sender, lines)) = (self.client.clone(), futures::channel::mpsc::unbounded());
        thread::spawn(move || {
            let (mut body, mut line) = (BufReader::new(body), String::new());
            while body.by_ref().take(MOST_MESSAGE_BYTES).read_line(&mut line).is_ok_and(|length| length > 0) {
                let text = client.redact(std::mem::take(&mut line));
                if sender.unbounded_send(text.map(Bytes::from).map_err(Refusal::from)).is_err() {
                    break;
                }
            }
        });
        SseStream::from_bytes_stream(lines).boxed()
    }

    async fn text(&self, body: Box<dyn Read + Send>) -> Result<String, Failure> {
        let text = spawn_blocking(move || std::io::read_to_string(body.take(MOST_MESSAGE_BYTES))).await??;
        self.client.redact(text).map_err(|error| failure(error.message))
    }

    async fn refusal(&self, Opened { status, body, .. }: Opened) -> Result<String, Failure> {
        let text = self.text(body).await?;
        let advice =
            if status == 401 { " Name the variable that holds a valid token with --auth-env." } else { "" };
        Ok(format!("HTTP {status}: {}{advice}", text.chars().take(200).collect::<String>()))
    }
}

impl StreamableHttpClient for Http {
    type Error = Refusal;

    async fn post_message(
        &self,
        url: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: HashMap<HeaderName, HeaderValue>,
    ) -> Result<StreamableHttpPostResponse, Failure> {
        let opened =
            self.open(("POST", &url), session, headers, Some(serde_json::to_string(&message)?)).await?;
        let (session, kind) =
            (opened.header("mcp-session-id"), opened.header("content-type").unwrap_or_default());
        match opened.status {
            200 if kind.starts_with("text/event-stream") => {
                Ok(StreamableHttpPostResponse::Sse(self.events(opened.body), session))
            }
            200..300 if !matches!(message, ClientJsonRpcMessage::Request(_)) => {
                Ok(StreamableHttpPostResponse::Accepted)
            }
            200 | 400 | 404 | 500 if kind.starts_with("application/json") => {
                let text = self.text(opened.body).await?;
                // An error with no id would reach nobody.
                let answer = Message::parse(&text)
                    .filter(|answer| answer.id.is_some() && answer.id != Some("server-error".into()));
                let answer = answer.and_then(|_| serde_json::from_str::<ServerJsonRpcMessage>(&text).ok());
                let excerpt = || {
                    failure(format!("HTTP {}: {}", opened.status, text.chars().take(200).collect::<String>()))
                };
                Ok(StreamableHttpPostResponse::Json(answer.ok_or_else(excerpt)?, session))
            }
            _ => Err(failure(self.refusal(opened).await?)),
        }
    }

    async fn delete_session(
        &self,
        url: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: HashMap<HeaderName, HeaderValue>,
    ) -> Result<(), Failure> {
        self.open(("DELETE", &url), Some(session), headers, None).await.map(drop)
    }

    async fn get_stream(
        &self,
        url: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        mut headers: HashMap<HeaderName, HeaderValue>,
    ) -> Result<Events, Failure> {
        let last_event = last_event.and_then(|id| HeaderValue::from_str(&id).ok());
        headers.extend(last_event.map(|id| (HeaderName::from_static("last-event-id"), id)));
        let opened = self.open(("GET", &url), session, headers, None).await?;
        match opened.status {
            200 => Ok(self.events(opened.body)),
            405 => Err(Failure::ServerDoesNotSupportSse),
            _ => Err(failure(self.refusal(opened).await?)),
        }
    }
}
