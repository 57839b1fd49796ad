//! One caller's sessions, for the revisions of MCP that have them.
//!
//! No answer depends on a session's handshake, so there is nothing to share between servers. A session's
//! id is signed for its caller, and any server that has the same key takes it up on sight.

use super::call::{Caller, Shared};
use super::server::Server;
use aws_lc_rs::hmac;
use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::{SessionState, SessionStore, SessionStoreError};
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::json;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const MOST_ENDED: usize = 100;

#[derive(Clone)]
pub struct Service {
    sdk: StreamableHttpService<Server, LocalSessionManager>,
    key: Arc<hmac::Key>,
    /// The last sessions that were ended here, which must not be taken up again.
    ended: Arc<Mutex<VecDeque<HeaderValue>>>,
}

impl Service {
    pub fn new(shared: &Arc<Shared>, caller: Arc<Caller>, config: &StreamableHttpServerConfig) -> Self {
        let secret = json!(["session", shared.options["key"], caller.name]).to_string();
        // A result is kept for a client that reconnects, which it does after three seconds. The usual
        // minute would make memory grow with the rate of calls.
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.completed_cache_ttl = Duration::from_secs(5);
        let (server, mut config) = (Server { shared: shared.clone(), caller }, config.clone());
        config.session_store = Some(Arc::new(AnySession));
        Self {
            sdk: StreamableHttpService::new(move || Ok(server.clone()), sessions.into(), config),
            key: hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()).into(),
            ended: Arc::default(),
        }
    }

    pub async fn handle(&self, mut request: Request) -> Response {
        if let Some(signed) = request.headers_mut().remove(SESSION_ID) {
            let Some(id) = self.verified(&signed).filter(|id| !self.ended().contains(id)) else {
                return (StatusCode::NOT_FOUND, "Not Found: Session not found").into_response();
            };
            if request.method() == Method::DELETE {
                let mut ended = self.ended();
                ended.truncate(MOST_ENDED - 1);
                ended.push_front(id.clone());
            }
            request.headers_mut().insert(SESSION_ID, id);
        }
        let mut response = self.sdk.handle(request).await.into_response();
        if let Some(signed) = response.headers().get(SESSION_ID).and_then(|id| self.signed(id)) {
            response.headers_mut().insert(SESSION_ID, signed);
        }
        response
    }

    fn ended(&self) -> MutexGuard<'_, VecDeque<HeaderValue>> {
        self.ended.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn signed(&self, id: &HeaderValue) -> Option<HeaderValue> {
        let tag = URL_SAFE_NO_PAD.encode(hmac::sign(&self.key, id.as_bytes()));
        format!("{}.{tag}", id.to_str().ok()?).parse().ok()
    }

    fn verified(&self, signed: &HeaderValue) -> Option<HeaderValue> {
        let (id, tag) = signed.to_str().ok()?.rsplit_once('.')?;
        hmac::verify(&self.key, id.as_bytes(), &URL_SAFE_NO_PAD.decode(tag).ok()?).ok()?;
        id.parse().ok()
    }
}

/// Has the SDK take up any session that it is shown, with a handshake of the last revision that has one.
struct AnySession;

#[async_trait::async_trait]
impl SessionStore for AnySession {
    async fn load(&self, _: &str) -> Result<Option<SessionState>, SessionStoreError> {
        let client = json!({"name": "a client of another server", "version": ""});
        let handshake = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        Ok(Some(SessionState::new(serde_json::from_value(handshake)?)))
    }

    async fn store(&self, _: &str, _: &SessionState) -> Result<(), SessionStoreError> {
        Ok(())
    }

    async fn delete(&self, _: &str) -> Result<(), SessionStoreError> {
        Ok(())
    }
}
