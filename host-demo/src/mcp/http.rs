//! Streamable HTTP, behind checks of the Host, the Origin and the caller's token.

use super::server::Server;
use crate::cli::Mcp;
use crate::log::Log;
use anyhow::Result;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use lastpage::Refusal;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use std::sync::Arc;
use std::time::Duration;
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

type Service = StreamableHttpService<Server, LocalSessionManager>;

/// A result is kept for a client that reconnects, which it does after three seconds. The usual
/// minute would make memory grow with the rate of calls.
fn sessions() -> Arc<LocalSessionManager> {
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.completed_cache_ttl = Duration::from_secs(5);
    sessions.into()
}

pub async fn serve(servers: Vec<(String, Server)>, address: &str, command: &Mcp, log: &Log) -> Result<()> {
    let address = address
        .trim_start_matches(':')
        .parse::<u16>()
        .map_or(address.into(), |port| format!("127.0.0.1:{port}"));
    let listener = TcpListener::bind(&address)
        .await
        .map_err(|error| Refusal::usage(format!("--http {address}: {error}")))?;
    let bound = listener.local_addr()?;
    let origins = command.allow_origin.iter().map(|origin| with_port(origin));
    let mut config =
        StreamableHttpServerConfig::default().with_allowed_origins(origins).enforce_origin_validation();
    config.allowed_hosts.extend(command.allow_host.iter().cloned());
    config.allowed_hosts.extend((!bound.ip().is_unspecified()).then(|| bound.ip().to_string()));
    // Each caller has sessions of their own, so another's session id opens nothing.
    let service = |server: Server| Service::new(move || Ok(server.clone()), sessions(), config.clone());
    let services: Vec<_> = servers.into_iter().map(|(token, server)| (token, service(server))).collect();
    let routes = axum::Router::new().route("/mcp", any(sign_in)).with_state(Arc::new(services));
    log.say(&format!("Serving MCP at http://{bound}/mcp"));
    Ok(axum::serve(listener, routes).await?)
}

/// The SDK takes an origin with no port for any port.
fn with_port(origin: &str) -> String {
    let origin = origin.trim_end_matches('/');
    match origin.parse::<Uri>().ok().filter(|uri| uri.port().is_none()).as_ref().and_then(Uri::scheme_str) {
        Some("https") => format!("{origin}:443"),
        Some("http") => format!("{origin}:80"),
        _ => origin.into(),
    }
}

/// Hands each request to its caller's service. The caller's token stops here.
async fn sign_in(State(services): State<Arc<Vec<(String, Service)>>>, mut request: Request) -> Response {
    let header = request.headers_mut().remove(AUTHORIZATION);
    let credentials = header.as_ref().and_then(|header| header.to_str().ok()?.split_once(' '));
    let offered = credentials
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map_or("", |(_, token)| token.trim());
    match services.iter().find(|(token, _)| token.as_bytes().ct_eq(offered.as_bytes()).into()) {
        Some((_, service)) => service.handle(request).await.into_response(),
        None => {
            (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], "A caller's bearer token is needed.\n")
                .into_response()
        }
    }
}
