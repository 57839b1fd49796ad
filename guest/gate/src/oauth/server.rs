//! Requests to an authorization server: finding its endpoints, and posting forms as the client.

use crate::auth::private;
use crate::credential::Session;
use crate::message::{Failure, Request, Response};
use crate::redact::Role;
use lastpage_cipher::encode_padded;
use lastpage_formats::address::{Address, escape, pairs_of};
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::excerpt;
use lastpage_formats::table;
use serde_json::Value;

const TIMEOUT_MS: u64 = 30_000;
const MOST_BODY_BYTES: u64 = 1 << 20;
/// What a server says if it wants the client's secret in the form, and got it in a header.
const UNKNOWN_CLIENT: [&str; 3] = ["invalid_client", "invalid_request", "unauthorized_client"];

pub struct Server<'a> {
    session: &'a Session,
    /// None for a public client.
    pub secret: Option<String>,
    wants_secret_in_form: bool,
    metadata: Value,
}

pub enum Reply {
    Granted(Value),
    /// `error` is OAuth's code, and `message` names it too.
    Refused {
        error: String,
        message: String,
    },
}

impl<'a> Server<'a> {
    pub fn new(session: &'a Session, secret: Option<String>) -> Self {
        session.conceal(secret.as_deref().unwrap_or(""), Role::Private);
        Self { session, secret, wants_secret_in_form: false, metadata: Value::Null }
    }

    /// `name` is as in RFC 8414. What `auth` says goes before what the issuer does.
    pub async fn endpoint(&mut self, name: &str) -> Result<Address, Failure> {
        let auth = &self.session.auth;
        let (key, written) = match name {
            "token_endpoint" => ("token_url", &auth.token_url),
            "authorization_endpoint" => ("authorization_url", &auth.authorization_url),
            _ => ("device_url", &auth.device_url),
        };
        if let (None, Some(issuer), Value::Null) = (written, &auth.issuer, &self.metadata) {
            self.metadata = self.discover(issuer).await?;
        }
        let why = match written.as_deref().or(self.metadata[name].as_str()).map(private) {
            Some(Some(address)) => return Ok(address),
            Some(None) => format!("the issuer's `{name}` is not HTTPS"),
            None => format!("no `{name}` is known. Set `auth.{key}`, or an `auth.issuer` that has one"),
        };
        Err(Failure::credential(why))
    }

    async fn discover(&self, issuer: &str) -> Result<Value, Failure> {
        let issuer = issuer.trim_end_matches('/');
        let origin = private(issuer).map(|address| address.origin()).unwrap_or_default();
        let path = issuer.splitn(4, '/').nth(3).map(|path| format!("/{path}")).unwrap_or_default();
        for url in [
            format!("{issuer}/.well-known/openid-configuration"),
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
        ] {
            let (status, metadata) = self.send(self.request("GET", url)).await?;
            match metadata["issuer"].as_str().filter(|_| status == 200) {
                Some(named) if named.trim_end_matches('/') == issuer => return Ok(metadata),
                Some(named) => {
                    let named = self.shown(named);
                    return Err(Failure::credential(format!("the issuer {issuer} calls itself {named}")));
                }
                None => {}
            }
        }
        Err(Failure::credential(format!("the issuer {issuer} has no metadata. Set `auth.token_url`")))
    }

    /// Every server should take the secret in a header, and some take it only in the form.
    pub async fn post(&mut self, endpoint: &str, form: &[(&str, String)]) -> Result<Reply, Failure> {
        let url = self.endpoint(endpoint).await?.to_string();
        let reply = self.post_once(&url, form).await?;
        let is_unknown = |reply: &Reply| matches!(reply, Reply::Refused { error, .. } if error.is_empty() || UNKNOWN_CLIENT.contains(&error.as_str()));
        if !is_unknown(&reply) || self.secret.is_none() || self.wants_secret_in_form {
            return Ok(reply);
        }
        self.wants_secret_in_form = true;
        let second = self.post_once(&url, form).await?;
        Ok(if is_unknown(&second) { reply } else { second })
    }

    async fn post_once(&self, url: &str, form: &[(&str, String)]) -> Result<Reply, Failure> {
        let (mut request, mut form) = (self.request("POST", url.into()), form.to_vec());
        let id = self.session.auth.client_id.clone().unwrap_or_default();
        match &self.secret {
            Some(secret) if !self.wants_secret_in_form => {
                let login = encode_padded(format!("{}:{}", escape(&id), escape(secret)).as_bytes());
                self.session.conceal(login.trim_end_matches('='), Role::Private);
                request.set_header("Authorization", &format!("Basic {login}"));
            }
            secret => {
                form.push(("client_id", id));
                form.extend(secret.clone().map(|secret| ("client_secret", secret)));
            }
        }
        let fields: Vec<_> = form.iter().map(|(name, value)| format!("{name}={}", escape(value))).collect();
        request.set_header("Content-Type", "application/x-www-form-urlencoded");
        request.body = Some(fields.join("&"));
        let (status, reply) = self.send(request).await?;
        // GitHub and Slack refuse with a 200.
        Ok(match (status, &reply["error"]) {
            (200..300, Value::Null) => Reply::Granted(reply),
            _ => self.refusal(&reply, &format!("HTTP {status}")),
        })
    }

    /// `otherwise` is said of a reply that names no error.
    pub fn refusal(&self, reply: &Value, otherwise: &str) -> Reply {
        let error = self.shown(reply["error"].as_str().unwrap_or(""));
        let detail = reply["error_description"].as_str().map(|text| format!(" ({})", self.shown(text)));
        let name = if error.is_empty() { otherwise } else { &error };
        let message = format!("the authorization server refused: {name}{}", detail.unwrap_or_default());
        Reply::Refused { error, message }
    }

    /// The server's text, fit for a message. It is cut only after redaction, which needs whole secrets.
    pub fn shown(&self, text: &str) -> String {
        excerpt(&self.session.redactor.borrow().hide(text), 200)
    }

    fn request(&self, method: &str, url: String) -> Request {
        Request {
            method: method.into(),
            url,
            headers: vec![("Accept".into(), "application/json".into())],
            body: None,
            timeout_ms: self.session.patience_ms(TIMEOUT_MS),
            max_body_bytes: MOST_BODY_BYTES,
        }
    }

    /// The status, and the body as JSON. A few servers answer with a form.
    async fn send(&self, request: Request) -> Result<(u16, Value), Failure> {
        let failed =
            |code: &str, why: &str| Failure::new(code, format!("the authorization server failed: {why}"));
        let sent = self.session.host.fetch(request).await;
        let Response { status, body, .. } =
            sent.map_err(|failure| failed(&failure.code, &failure.message))?;
        if matches!(status, 429 | 500..) {
            return Err(failed("network", &format!("HTTP {status}")));
        }
        let body = body.unwrap_or_default();
        Ok((status, serde_json::from_str(&body).unwrap_or_else(|_| fields_of(&format!("?{body}")))))
    }
}

/// The query of a link, as an object.
pub fn fields_of(link: &str) -> Value {
    table(pairs_of(link)).into()
}
