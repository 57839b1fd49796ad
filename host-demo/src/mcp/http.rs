//! Streamable HTTP, behind checks of the Host, the Origin and the caller's token.

use super::call::Shared;
use super::callers::Offer;
use super::issuer::{Issuer, METADATA_PATH, Rejection};
use super::sessions::Service;
use super::{Setup, ToolOptions, new_runtime, serve_until, stop_handle};
use crate::credential::CallerToken;
use crate::{Engine, Refusal, Source, StopHandle};
use anyhow::Result;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use rmcp::transport::streamable_http_server::StreamableHttpServerConfig;
use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

/// Beyond this, whoever has been away longest is forgotten. Their sessions, cursors and jobs stay good.
const MOST_SUBJECTS: usize = 2000;

/// Where an [`HttpServer`] listens, and whom it lets in. Later releases may add fields, so end a literal
/// with `..Default::default()`.
#[derive(Clone, Debug, Default)]
pub struct HttpOptions {
    /// A host and port. A bare port binds loopback.
    pub address: String,
    /// `Host` headers to accept besides loopback.
    pub allowed_hosts: Vec<String>,
    /// Browser origins to accept.
    pub allowed_origins: Vec<String>,
    /// Let in anybody who has a token from this OAuth authorization server.
    pub issuer: Option<IssuerOptions>,
}

/// An OAuth authorization server that vouches for callers.
#[derive(Clone, Debug, Default)]
pub struct IssuerOptions {
    /// The issuer's own URL.
    pub url: String,
    /// This server's URL as clients know it, which their tokens must name.
    pub audience: String,
    /// Scopes that clients are told to ask for, and that their tokens must have.
    pub scopes: Vec<String>,
}

/// Serves sources as tools over MCP's Streamable HTTP, at `/mcp`. It has no TLS.
///
/// Every caller needs a bearer token: their own from the grants file, or one from the issuer. Where
/// there are neither callers nor an issuer, it is the one in `LASTPAGE_MCP_TOKEN`.
pub struct HttpServer {
    runtime: Runtime,
    listener: TcpListener,
    address: SocketAddr,
    door: Door,
    stopped: CancellationToken,
}

/// Lets in the listed callers by their tokens, and anybody whom the issuer vouches for.
struct Door {
    listed: Vec<(String, Service)>,
    issuer: Option<Issuer>,
    subjects: Mutex<HashMap<String, Subject>>,
    offer: Offer,
    shared: Arc<Shared>,
    config: StreamableHttpServerConfig,
}

struct Subject {
    service: Service,
    token: CallerToken,
    last_seen: Instant,
}

impl HttpServer {
    /// Checks the sources, the options and the callers, and takes the port.
    pub fn bind(
        engine: &Engine,
        sources: impl IntoIterator<Item = Source>,
        tools: ToolOptions,
        http: HttpOptions,
    ) -> Result<Self> {
        let setup = Setup::check(engine, sources.into_iter().collect(), tools)?;
        let issuer = http.issuer.as_ref().map(|IssuerOptions { url, audience, scopes }| {
            setup.offer.check_for_subjects()?;
            Issuer::discover(url, audience, scopes).map_err(|error| Refusal::usage(format!("{error:#}")))
        });
        let issuer = issuer.transpose()?;
        let listed = setup.offer.listed_callers(issuer.is_some())?;
        let (shared, runtime) = (setup.open_store()?, new_runtime()?);
        let listener = runtime.block_on(listen(&http.address))?;
        let address = listener.local_addr()?;
        let config = admission(http, address, issuer.as_ref());
        let listed = listed
            .into_iter()
            .map(|(token, caller)| (token, Service::new(&shared, caller, &config)))
            .collect();
        let door = Door { listed, issuer, subjects: Mutex::default(), offer: setup.offer, shared, config };
        Ok(Self { runtime, listener, address, door, stopped: CancellationToken::new() })
    }

    /// Where it listens, which tells the port if 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// For making [`serve`](Self::serve) return.
    pub fn stop_handle(&self) -> StopHandle {
        stop_handle(&self.stopped)
    }

    /// Answers callers until it is stopped.
    pub fn serve(self) -> Result<()> {
        let routes = axum::Router::new()
            .route("/mcp", any(sign_in))
            .route(METADATA_PATH, get(resource_metadata))
            .route(&format!("{METADATA_PATH}/{{*path}}"), get(resource_metadata))
            .layer(cross_origin(self.door.config.allowed_origins.clone()))
            .with_state(Arc::new(self.door));
        serve_until(&self.stopped, self.runtime, async { Ok(axum::serve(self.listener, routes).await?) })
    }
}

async fn listen(address: &str) -> Result<TcpListener> {
    let address = address
        .trim_start_matches(':')
        .parse::<u16>()
        .map_or(address.into(), |port| format!("127.0.0.1:{port}"));
    TcpListener::bind(&address).await.map_err(|error| Refusal::usage(format!("--http {address}: {error}")))
}

/// The hosts and origins that requests may name.
fn admission(http: HttpOptions, bound: SocketAddr, issuer: Option<&Issuer>) -> StreamableHttpServerConfig {
    let mut config = StreamableHttpServerConfig::default()
        .with_allowed_origins(http.allowed_origins.iter().map(|origin| with_port(origin)))
        .enforce_origin_validation();
    config.allowed_hosts.extend(http.allowed_hosts);
    config.allowed_hosts.extend((!bound.ip().is_unspecified()).then(|| bound.ip().to_string()));
    config.allowed_hosts.extend(issuer.and_then(|issuer| Some(issuer.resource.host()?.to_owned())));
    config
}

/// The SDK takes an origin with no port for any port.
fn with_port(origin: &str) -> String {
    let origin = origin.trim_end_matches('/').to_lowercase();
    match origin.parse::<Uri>().ok().filter(|uri| uri.port().is_none()).as_ref().and_then(Uri::scheme_str) {
        Some("https") => format!("{origin}:443"),
        Some("http") => format!("{origin}:80"),
        _ => origin,
    }
}

/// A browser asks first, with no token, whether a page may call.
fn cross_origin(origins: Vec<String>) -> CorsLayer {
    let is_allowed =
        move |origin: &HeaderValue| origin.to_str().is_ok_and(|origin| origins.contains(&with_port(origin)));
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(move |origin, _| is_allowed(origin)))
        .allow_methods([Method::GET, Method::POST, Method::DELETE])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([HeaderName::from_static("mcp-session-id"), WWW_AUTHENTICATE])
}

async fn resource_metadata(State(door): State<Arc<Door>>) -> Response {
    match &door.issuer {
        Some(issuer) => {
            ([(CONTENT_TYPE, "application/json")], issuer.resource_metadata().to_string()).into_response()
        }
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

/// Hands each request to its caller's service. The caller's token stops here.
async fn sign_in(State(door): State<Arc<Door>>, mut request: Request) -> Response {
    let header = request.headers_mut().remove(AUTHORIZATION);
    let credentials = header.as_ref().and_then(|header| header.to_str().ok()?.split_once(' '));
    let offered = credentials
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map_or("", |(_, token)| token.trim());
    let is_offered = |(token, _): &&(String, Service)| token.as_bytes().ct_eq(offered.as_bytes()).into();
    let found = match door.listed.iter().find(is_offered) {
        Some((_, service)) => Ok(Ok(service.clone())),
        None => {
            let (door, token) = (door.clone(), offered.to_owned());
            let checked = tokio::task::spawn_blocking(move || door.service_of_subject(&token)).await;
            checked.unwrap_or_else(|error| Err(error.into()))
        }
    };
    match found {
        Ok(Ok(service)) => service.handle(request).await,
        Ok(Err(rejection)) => door.challenge(&rejection),
        Err(error) => {
            door.shared.log.error(&format!("{error:#}"));
            StatusCode::INTERNAL_SERVER_ERROR.into_response()
        }
    }
}

impl Door {
    /// The outer error is a failure of ours.
    fn service_of_subject(&self, token: &str) -> Result<Result<Service, Rejection>> {
        let Some(issuer) = &self.issuer else { return Ok(Err(Rejection::InvalidToken)) };
        let name = match issuer.subject_of(token) {
            Ok(name) => name,
            Err(rejection) => return Ok(Err(rejection)),
        };
        let mut subjects = self.subjects.lock().unwrap_or_else(PoisonError::into_inner);
        let mut subject = match subjects.remove(&name) {
            Some(known) => known,
            None => {
                let token = CallerToken::default();
                let caller = self.offer.subject_caller(&issuer.url, &name, &token)?;
                Subject {
                    service: Service::new(&self.shared, caller, &self.config),
                    token,
                    last_seen: Instant::now(),
                }
            }
        };
        if subjects.len() >= MOST_SUBJECTS {
            let oldest = subjects.values().map(|subject| subject.last_seen).min();
            subjects.retain(|_, subject| Some(subject.last_seen) != oldest);
        }
        subject.token.set(token);
        subject.last_seen = Instant::now();
        Ok(Ok(subjects.entry(name).or_insert(subject).service.clone()))
    }

    fn challenge(&self, rejection: &Rejection) -> Response {
        let challenge = self.issuer.as_ref().map_or("Bearer".into(), |issuer| issuer.challenge(rejection));
        let (status, text) = match rejection {
            Rejection::MissingScope => (StatusCode::FORBIDDEN, "The token lacks a scope.\n"),
            _ => (StatusCode::UNAUTHORIZED, "A caller's bearer token is needed.\n"),
        };
        (status, [(WWW_AUTHENTICATE, challenge)], text).into_response()
    }
}
