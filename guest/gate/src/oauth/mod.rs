//! OAuth2: an access token by client credentials, by a refresh token, or in exchange for a caller's.
//!
//! A cache entry has these keys:
//! - `refresh`: the newest refresh token, which stands in for the variable's;
//! - `login`: a random name, if `lastpage login` made the entry;
//! - `subject`: whom the first token was for, or empty if the server did not say;
//! - `access`: for each scope and audience, a `token` and the time `until` which it is used.

mod login;
mod server;

pub use login::login;

use crate::cache::Entry;
use crate::credential::{Session, Shared};
use crate::digest::fingerprint;
use crate::message::Failure;
use crate::redact::Role;
use crate::supply::{self, Identity, PAUSE_BEFORE_RETRY_MS, Token};
use lastpage_cipher::decode;
use lastpage_formats::prelude::*;
use serde_json::{Value, json};
use server::{Reply, Server};

/// For a server that does not say when its token expires. A 401 ends it sooner.
const USUAL_LIFETIME_S: u64 = 3600;
const LONGEST_MARGIN_MS: u64 = 60_000;
const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";

/// A client of one server, and its entry in the cache.
struct Client<'a> {
    session: &'a Session,
    server: Server<'a>,
    /// The value of `refresh_env`.
    first_refresh: Option<String>,
}

fn text(key: &Option<String>) -> &str {
    key.as_deref().unwrap_or("")
}

fn named(session: &Shared, subject: &str) -> Identity {
    let auth = &session.auth;
    let server = text(if auth.issuer.is_some() { &auth.issuer } else { &auth.token_url });
    Identity::named(&["oauth2", server, text(&auth.client_id), subject])
}

pub fn identity_without_a_token(session: &Shared) -> Option<Identity> {
    session.auth.exchanges().then(|| named(session, session.setting("caller")))
}

pub async fn obtain(session: &Session) -> Result<Token, Failure> {
    let mut client = Client::new(session).await?;
    let mut entry = Entry::open(session, &client.entry_name(), session.auth.refresh_env.is_some()).await?;
    session.conceal(entry.content["refresh"].as_str().unwrap_or(""), Role::Private);
    if let Some(token) = client.token(&entry).filter(|token| session.now_ms() < token.until_ms)
        && !session.has_refused(&token.secret)
    {
        return Ok(Token { is_from_the_cache: true, ..token });
    }
    let form = client.grant(&entry).await?;
    let mut reply = client.server.post("token_endpoint", &form).await;
    if reply.as_ref().is_err_and(|failure| failure.code == "network") {
        session.host.wait(PAUSE_BEFORE_RETRY_MS).await?;
        reply = client.server.post("token_endpoint", &form).await;
    }
    let is_refresh = form[0].1 == "refresh_token";
    match reply? {
        Reply::Granted(reply) => client.keep(&mut entry, &reply, is_refresh).await,
        Reply::Refused { error, message } if is_refresh && error != "invalid_client" => {
            Err(Failure::credential(format!("{message}. {}", client.way_back_in())))
        }
        Reply::Refused { message, .. } => Err(Failure::credential(message)),
    }
}

impl<'a> Client<'a> {
    async fn new(session: &'a Session) -> Result<Self, Failure> {
        let server = Server::new(session, supply::secret(session).await?);
        let mut first_refresh = None;
        if let Some(name) = &session.auth.refresh_env {
            let value = session.host.ask("variable", name).await?.filter(|value| !value.trim().is_empty());
            let origin = format!("the environment variable {name}");
            first_refresh = value.map(|value| supply::checked(&value, &origin)).transpose()?;
            session.conceal(text(&first_refresh), Role::Private);
        }
        Ok(Self { session, server, first_refresh })
    }

    /// All who start from one refresh token must share its successors, whatever their scope.
    fn entry_name(&self) -> String {
        let (auth, client) = (&self.session.auth, named(self.session, "").who);
        match &self.first_refresh {
            Some(first) => fingerprint(&["refresh", text(&auth.client_id), first]),
            None if auth.exchanges() => {
                let [issuer, caller] = ["callers_issuer", "caller"].map(|name| self.session.setting(name));
                fingerprint(&["exchange", &client, issuer, caller])
            }
            None => fingerprint(&["client", &client, text(&auth.scope), text(&auth.refresh_env)]),
        }
    }

    /// Names an access token among those of the entry. Nobody gets it who lacks the client's secret.
    fn purpose(&self) -> String {
        let auth = &self.session.auth;
        let keys =
            [&auth.token_url, &auth.issuer, &auth.scope, &auth.audience, &auth.resource, &self.server.secret];
        fingerprint(&keys.map(text))
    }

    fn token(&self, entry: &Entry) -> Option<Token> {
        let (session, content) = (self.session, &entry.content);
        let access = &content["access"][self.purpose()];
        let secret = access["token"].as_str()?;
        let subject = content["subject"].as_str().filter(|subject| !subject.is_empty());
        let own_identity = match (content["login"].as_str().or(self.first_refresh.as_deref()), subject) {
            (None, _) => named(session, ""),
            (Some(_), Some(subject)) => named(session, subject),
            (Some(first), None) => Identity::of_secret(first),
        };
        Some(Token {
            secret: secret.into(),
            carrier: session.carrier(secret),
            identity: identity_without_a_token(session).unwrap_or(own_identity),
            issued_ms: session.now_ms(),
            until_ms: access["until"].as_u64()?,
            is_renewable: true,
            is_from_the_cache: false,
        })
    }

    /// The form that asks for a token. Its first field is the grant's type.
    async fn grant(&self, entry: &Entry) -> Result<Vec<(&'static str, String)>, Failure> {
        let (session, auth) = (self.session, &self.session.auth);
        let refresh = entry.content["refresh"].as_str().or(self.first_refresh.as_deref());
        let is_a_person = auth.refresh_env.is_some() || !entry.content["login"].is_null();
        let mut form = match refresh {
            _ if auth.exchanges() => {
                let callers = session.host.ask("caller-token", "").await.ok().flatten().ok_or_else(|| {
                    Failure::credential("`exchange` needs the token of a caller of `mcp --issuer`".into())
                })?;
                session.conceal(&callers, Role::Private);
                let kind = ACCESS_TOKEN.into();
                vec![
                    ("grant_type", TOKEN_EXCHANGE.into()),
                    ("subject_token", callers),
                    ("subject_token_type", kind),
                ]
            }
            Some(token) => vec![("grant_type", "refresh_token".into()), ("refresh_token", token.into())],
            // The client's own token would be another account's.
            None if is_a_person || self.server.secret.is_none() => {
                return Err(Failure::credential(format!(
                    "there is no refresh token. {}",
                    self.way_back_in()
                )));
            }
            None => vec![("grant_type", "client_credentials".into())],
        };
        form.extend(self.wishes());
        Ok(form)
    }

    /// What the token is wanted for.
    fn wishes(&self) -> Vec<(&'static str, String)> {
        let auth = &self.session.auth;
        let wishes = [("scope", &auth.scope), ("audience", &auth.audience), ("resource", &auth.resource)];
        wishes.into_iter().filter_map(|(name, value)| Some((name, value.clone()?))).collect()
    }

    fn way_back_in(&self) -> String {
        let other_way =
            self.session.auth.refresh_env.as_ref().map(|name| format!(", or put a new one in {name}"));
        format!("Log in again with `lastpage login`{}", other_way.unwrap_or_default())
    }

    /// Stores a reply's tokens before either is used. The refresh token is stored even if the other is unusable.
    async fn keep(&self, entry: &mut Entry, reply: &Value, is_a_person: bool) -> Result<Token, Failure> {
        let access =
            supply::checked(reply["access_token"].as_str().unwrap_or(""), "the server's `access_token`");
        if let Some(refresh) = reply["refresh_token"].as_str().filter(|token| !token.is_empty()) {
            self.session.conceal(refresh, Role::Private);
            if is_a_person {
                entry.content["refresh"] = refresh.into();
            }
        }
        if let Ok(token) = &access {
            let lifetime_ms = number(&reply["expires_in"]).unwrap_or(USUAL_LIFETIME_S).saturating_mul(1000);
            let until_ms =
                self.session.now_ms().saturating_add(lifetime_ms - (lifetime_ms / 5).min(LONGEST_MARGIN_MS));
            entry.content["access"][self.purpose()] = json!({"token": token, "until": until_ms});
            entry.remember(token);
            if entry.content["subject"].is_null() {
                let subject = subject_of(&reply["id_token"]).or_else(|| subject_of(&reply["access_token"]));
                entry.content["subject"] = subject.unwrap_or_default().into();
            }
        }
        match entry.save(self.session).await {
            Err(failure) if is_a_person => {
                Err(Failure::credential(format!("the new refresh token was not stored: {}", failure.message)))
            }
            _ => access.and_then(|_| {
                self.token(entry).ok_or_else(|| Failure::credential("there is no token".into()))
            }),
        }
    }
}

/// Some servers write their numbers as text.
fn number(value: &Value) -> Option<u64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).map(|number: f64| number as u64)
}

/// The `sub` of a JWT. It came straight from the server, so its signature need not be checked.
fn subject_of(token: &Value) -> Option<String> {
    let claims: Value = serde_json::from_slice(&decode(token.as_str()?.split('.').nth(1)?)?).ok()?;
    claims["sub"].as_str().map(Into::into)
}
