//! How a credential travels in a request, and so which of its forms an API may echo.

use crate::auth::{Auth, Scheme};
use crate::message::Request;
use crate::redact::{DISTINCTIVE, Redactor, Role};
use crate::sigv4::Aws;
use lastpage_cipher::{decode_padded, encode_padded};
use lastpage_formats::address::escape;
use lastpage_formats::prelude::*;

/// A shorter password is a filler, as in `KEY:X`, and hiding it would damage records and links.
const SHORTEST_PASSWORD: usize = 4;
/// Hiding every value that a client adds would damage records: a date or a tenant is no secret.
const SECRET_NAMES: [&str; 9] =
    ["auth", "token", "key", "secret", "passw", "credential", "signature", "session", "cookie"];

pub enum Carrier {
    /// The user's own client authenticates, or nothing does.
    None,
    Header(String, String),
    /// Both are escaped.
    Query(String, String),
    Signature(Aws),
}

impl Carrier {
    /// Also tells the redactor of each form that the secret takes.
    pub fn of(auth: &Auth, secret: &str, redactor: &mut Redactor) -> Self {
        let name = auth.name.as_deref().unwrap_or("");
        let carrier = match auth.scheme {
            Scheme::Header => Self::Header(name.into(), auth.prefix.clone().unwrap_or_default() + secret),
            Scheme::Query => Self::Query(escape(name), escape(secret)),
            Scheme::Basic => {
                // With no user name, the secret is `user:password`, or a key that stands for the user.
                let (user, password) = match &auth.username {
                    Some(user) => (user.as_str(), secret),
                    None => secret.split_once(':').unwrap_or((secret, "")),
                };
                if password.len() >= SHORTEST_PASSWORD {
                    redactor.add(password, Role::Password);
                } else if auth.username.is_none() {
                    redactor.add(user, Role::Password);
                }
                let login = encode_padded(format!("{user}:{password}").as_bytes());
                redactor.add(login.trim_end_matches('='), Role::Login);
                Self::Header("Authorization".into(), format!("Basic {login}"))
            }
            _ => Self::Header("Authorization".into(), format!("Bearer {secret}")),
        };
        redactor.add(secret, Role::Token);
        carrier
    }

    pub fn apply(&self, request: &mut Request, now_ms: u64) {
        match self {
            Self::None => {}
            Self::Header(name, value) => request.set_header(name, value),
            Self::Query(name, value) => request.url = with_parameter(&request.url, name, value),
            Self::Signature(aws) => aws.sign(request, now_ms),
        }
    }
}

/// A link that already carries the parameter keeps it in its place.
fn with_parameter(url: &str, name: &str, value: &str) -> String {
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let pair = format!("{name}={value}");
    let parts = query.split('&').filter(|_| !query.is_empty());
    let mut parts: Vec<_> =
        parts.map(|part| if part.split('=').next() == Some(name) { &pair } else { part }).collect();
    if !parts.contains(&pair.as_str()) {
        parts.push(&pair);
    }
    format!("{base}?{}", parts.join("&"))
}

/// Finds the secrets among the headers and parameters that a user's own client has added.
pub fn learn(added: &[(String, String)], redactor: &mut Redactor) {
    let mut role = Role::Learned;
    for (name, value) in added {
        let name = name.to_ascii_lowercase();
        // `X-Auth-Version: 2` must not turn each `page=2` into a secret.
        if value.len() < DISTINCTIVE || !SECRET_NAMES.iter().any(|word| name.contains(word)) {
            continue;
        }
        let is_a_word =
            |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        let (scheme, secret) =
            value.split_once(' ').filter(|(first, _)| is_a_word(first)).unwrap_or(("", value));
        let (secret, is_basic) = (secret.trim(), scheme.eq_ignore_ascii_case("basic"));
        let login =
            decode_padded(secret).filter(|_| is_basic).and_then(|bytes| String::from_utf8(bytes).ok());
        match login.as_deref().and_then(|login| login.split_once(':')) {
            Some((user, password)) => {
                redactor.add(if password.len() < SHORTEST_PASSWORD { user } else { password }, role);
                redactor.add(secret.trim_end_matches('='), Role::Login);
            }
            None => redactor.add(secret, role),
        }
        role = Role::AlsoLearned;
    }
}
