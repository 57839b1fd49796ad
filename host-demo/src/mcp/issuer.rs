//! The authorization server whose tokens name our callers, and the check of those tokens.

use crate::Request;
use crate::http::Wire;
use anyhow::{Context, Result, anyhow, ensure};
use axum::http::Uri;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header, Validation};
use serde::Deserialize;
use serde_json::{Value, json};
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
/// A key that the issuer has withdrawn stops working within this time.
const KEYS_FRESH_FOR: Duration = Duration::from_secs(300);
/// Anybody can send a token with an unknown key, and must not make us flood the issuer.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(5);
/// For a token that is not valid yet by our clock. One that has expired gets none.
const CLOCK_SLACK_S: u64 = 30;

pub struct Issuer {
    /// As the operator wrote it, and as it calls itself, which may differ by a last slash.
    pub url: String,
    name: String,
    audience: String,
    pub resource: Uri,
    scopes: Vec<String>,
    keys_url: String,
    keys: RwLock<(Instant, Arc<Vec<Key>>)>,
    /// When the keys were last asked for again.
    asked: Mutex<Option<Instant>>,
}

struct Key {
    id: Option<String>,
    public: DecodingKey,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    /// It binds a token to its holder's key, of which we cannot ask for proof.
    cnf: Option<Value>,
    /// Names with spaces between, or a list of them.
    #[serde(default)]
    scope: Value,
    /// Microsoft's and Okta's name for that.
    #[serde(default)]
    scp: Value,
}

/// Why a request is not let in.
pub enum Rejection {
    NoToken,
    InvalidToken,
    MissingScope,
}

impl Issuer {
    pub fn discover(url: &str, audience: &str, scopes: &[String]) -> Result<Self> {
        let scopes: Vec<String> =
            scopes.iter().flat_map(|names| names.split_whitespace()).map(Into::into).collect();
        let is_allowed = |byte: u8| byte.is_ascii_graphic() && !br#""\"#.contains(&byte);
        ensure!(scopes.concat().bytes().all(is_allowed), "--scope takes ASCII with no quote or backslash");
        let is_a_url =
            |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https")) && !audience.contains(['"', '#']);
        let resource = audience.parse().ok().filter(is_a_url);
        let resource =
            resource.context("--audience is this server's URL, such as https://mcp.example.com/mcp")?;
        let about = || format!("--issuer {url}");
        let metadata = metadata_of(url.trim_end_matches('/')).with_context(about)?;
        let text = |key: &str| {
            metadata[key].as_str().map(str::to_owned).with_context(|| format!("it has no `{key}`"))
        };
        let (name, keys_url) = (text("issuer").with_context(about)?, text("jwks_uri").with_context(about)?);
        ensure!(
            name.trim_end_matches('/') == url.trim_end_matches('/'),
            "{}: it calls itself {name:?}",
            about()
        );
        let keys = RwLock::new((Instant::now(), keys_at(&keys_url).with_context(about)?.into()));
        Ok(Self {
            url: url.into(),
            name,
            audience: audience.into(),
            resource,
            scopes,
            keys_url,
            keys,
            asked: Mutex::default(),
        })
    }

    /// As RFC 9728 lays it out.
    pub fn resource_metadata(&self) -> Value {
        let mut metadata = json!({"resource": self.audience, "authorization_servers": [self.url], "bearer_methods_supported": ["header"]});
        if !self.scopes.is_empty() {
            metadata["scopes_supported"] = json!(self.scopes);
        }
        metadata
    }

    /// The value of `WWW-Authenticate`, which tells a client how to get a token that will do.
    pub fn challenge(&self, rejection: &Rejection) -> String {
        let (origin, path) = (origin(&self.resource), self.resource.path().trim_end_matches('/'));
        let scope = match self.scopes.join(" ").as_str() {
            "" => String::new(),
            names => format!(r#", scope="{names}""#),
        };
        let error = match rejection {
            Rejection::NoToken => "",
            Rejection::InvalidToken => r#", error="invalid_token""#,
            Rejection::MissingScope => r#", error="insufficient_scope""#,
        };
        format!(r#"Bearer resource_metadata="{origin}{METADATA_PATH}{path}"{scope}{error}"#)
    }

    /// Whom a token was issued to, if it is valid here. It may wait for the issuer.
    pub fn subject_of(&self, token: &str) -> Result<String, Rejection> {
        if token.is_empty() {
            return Err(Rejection::NoToken);
        }
        let claims = self.claims_of(token).ok_or(Rejection::InvalidToken)?;
        let is_enough = self.scopes.iter().all(|scope| claims.has_scope(scope));
        if is_enough { Ok(claims.sub) } else { Err(Rejection::MissingScope) }
    }

    fn claims_of(&self, token: &str) -> Option<Claims> {
        let header = jsonwebtoken::decode_header(token).ok()?;
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        validation.set_issuer(&[&self.name]);
        validation.set_audience(&[&self.audience]);
        validation.validate_nbf = true;
        (validation.leeway, validation.reject_tokens_expiring_in_less_than) = (CLOCK_SLACK_S, CLOCK_SLACK_S);
        let keys = self.keys_for(&header);
        let mut candidates = keys.iter().filter(|key| key.may_have_signed(&header));
        let claims: Claims =
            candidates.find_map(|key| jsonwebtoken::decode(token, &key.public, &validation).ok())?.claims;
        let Claims { sub, cnf, .. } = &claims;
        (!sub.is_empty() && !sub.contains(char::is_control) && cnf.is_none()).then_some(claims)
    }

    /// If the issuer cannot be reached, its last keys still serve.
    fn keys_for(&self, header: &Header) -> Arc<Vec<Key>> {
        let held = || self.keys.read().unwrap_or_else(PoisonError::into_inner).clone();
        let (since, keys) = held();
        let is_known = keys.iter().any(|key| key.may_have_signed(header));
        if is_known && since.elapsed() < KEYS_FRESH_FOR {
            return keys;
        }
        let turn = if is_known { self.asked.try_lock().ok() } else { self.asked.lock().ok() };
        if let Some(mut asked) = turn.filter(|asked| asked.is_none_or(|at| at.elapsed() >= LOOK_AGAIN_AFTER))
        {
            if let Ok(keys) = keys_at(&self.keys_url) {
                *self.keys.write().unwrap_or_else(PoisonError::into_inner) = (Instant::now(), keys.into());
            }
            *asked = Some(Instant::now());
        }
        held().1
    }
}

impl Claims {
    /// Microsoft is asked for `api://app/read`, and writes only `read`.
    fn has_scope(&self, wanted: &str) -> bool {
        let texts = [&self.scope, &self.scp]
            .into_iter()
            .flat_map(|claim| claim.as_array().into_iter().flatten().chain([claim]));
        let mut names = texts.filter_map(Value::as_str).flat_map(str::split_whitespace);
        names.any(|name| name == wanted || self.scp.is_string() && wanted.rsplit('/').next() == Some(name))
    }
}

impl Key {
    fn may_have_signed(&self, header: &Header) -> bool {
        self.public.family().algorithms().contains(&header.alg)
            && (header.kid.is_none() || header.kid == self.id)
    }
}

fn origin(uri: &Uri) -> String {
    format!(
        "{}://{}",
        uri.scheme_str().unwrap_or(""),
        uri.authority().map_or("", |authority| authority.as_str())
    )
}

fn metadata_of(issuer: &str) -> Result<Value> {
    let uri: Uri = issuer.parse()?;
    let path = uri.path().trim_end_matches('/');
    get(&format!("{}/.well-known/oauth-authorization-server{path}", origin(&uri)))
        .or_else(|_| get(&format!("{issuer}/.well-known/openid-configuration")))
}

/// A shared secret that is published would let anybody sign, so only public keys count.
fn keys_at(url: &str) -> Result<Vec<Key>> {
    let read = |listed: &Value| {
        let jwk = Jwk::deserialize(listed).ok()?;
        let public = DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
        (jwk.common.public_key_use != Some(PublicKeyUse::Encryption))
            .then_some(Key { id: jwk.common.key_id, public })
    };
    let keys: Vec<_> = get(url)?["keys"].as_array().into_iter().flatten().filter_map(read).collect();
    ensure!(!keys.is_empty(), "{url} has no public key for signatures");
    Ok(keys)
}

fn get(url: &str) -> Result<Value> {
    let uri: Uri = url.parse()?;
    let host = uri.host().unwrap_or("").trim_matches(['[', ']']);
    let is_loopback =
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    ensure!(uri.scheme_str() == Some("https") || is_loopback, "it must be HTTPS, or on loopback");
    let (method, headers) = ("GET".into(), Vec::new());
    let request =
        Request { method, url: url.into(), headers, body: None, timeout_ms: 10_000, max_body_bytes: 1 << 20 };
    let reply = Wire::once(request, None).map_err(|error| anyhow!(error.message))?;
    ensure!(reply.status == 200, "{url} gave HTTP {}", reply.status);
    serde_json::from_str(&reply.body.unwrap_or_default()).with_context(|| format!("{url} is not JSON"))
}
