//! Finds a source's credential in the environment, and adds it to requests.

use super::redact::Redactor;
use super::sigv4::Aws;
use super::{escape, set_header};
use crate::config::Environment;
use crate::engine::Request;
use crate::prelude::*;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::Value;

/// A shorter password is a filler, as in `KEY:X`, and hiding it would damage records and links.
const SHORTEST_PASSWORD: usize = 4;

#[derive(Default)]
pub struct Credential {
    carrier: Option<Carrier>,
    pub redactor: Redactor,
}

enum Carrier {
    Header(String, String),
    /// Both escaped.
    Query(String, String),
    Signature(Aws),
}

impl Credential {
    /// The engine has checked that `auth` has the keys that its type needs.
    pub fn resolve(auth: &Value, environment: &Environment) -> Result<Self, String> {
        let key = |name: &str| auth[name].as_str();
        let Some(scheme) = key("type") else { return Ok(Self::default()) };
        if scheme == "sigv4" {
            let aws = Aws::new(key("service").unwrap_or_default(), key("region"), environment)?;
            return Ok(Self {
                redactor: Redactor::new(aws.secrets()),
                carrier: Some(Carrier::Signature(aws)),
            });
        }
        let variable = key("env").ok_or("a plugin cannot run `auth.command`. Use `auth.env`.")?;
        let secret = read_secret(environment, variable)?;
        let (name, mut secrets) = (key("name").unwrap_or_default(), vec![secret.clone()]);
        let carrier = match scheme {
            "bearer" => Carrier::Header("Authorization".into(), format!("Bearer {secret}")),
            "header" => Carrier::Header(name.into(), format!("{}{secret}", key("prefix").unwrap_or(""))),
            "query" => Carrier::Query(escape(name), escape(secret)),
            "basic" => {
                // With no user name, the secret is `user:password`, or a key that stands for the user.
                let (user, password) = match key("username") {
                    Some(user) => (user, secret.as_str()),
                    None => secret.split_once(':').unwrap_or((&secret, "")),
                };
                let login = BASE64.encode(format!("{user}:{password}"));
                secrets.extend((password.len() >= SHORTEST_PASSWORD).then(|| password.into()));
                secrets.push(login.trim_end_matches('=').into());
                Carrier::Header("Authorization".into(), format!("Basic {login}"))
            }
            other => return Err(format!("the plugin has no auth of type `{other}`.")),
        };
        Ok(Self { carrier: Some(carrier), redactor: Redactor::new(secrets) })
    }

    pub fn apply(&self, request: &mut Request) {
        self.redactor.restore(request);
        match &self.carrier {
            None => {}
            Some(Carrier::Header(name, value)) => set_header(request, name, value),
            Some(Carrier::Query(name, value)) => request.url = with_parameter(&request.url, name, value),
            Some(Carrier::Signature(aws)) => aws.sign(request, wasi::clocks::wall_clock::now().seconds),
        }
    }
}

pub fn read_secret(environment: &Environment, variable: &str) -> Result<String, String> {
    match environment.get(variable) {
        None => Err(format!("there is no credential: the variable {variable} is missing or empty.")),
        Some(secret) if secret.contains(char::is_control) => {
            Err(format!("a credential is one line, but the variable {variable} is not."))
        }
        Some(secret) => Ok(secret.into()),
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
