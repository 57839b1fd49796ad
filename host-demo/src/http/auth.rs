//! Finds a credential and adds it to requests. The component never sees it.

use super::redact::{Redactor, escape};
use super::sigv4::Aws;
use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use lastpage::Request;
use serde::Deserialize;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// How long a command's token or AWS credentials are used before they are asked for again.
const FRESH_FOR: Duration = Duration::from_secs(120);
/// Every request of the caller waits for the command.
const COMMAND_TIME: Duration = Duration::from_secs(60);
/// A shorter password is a filler, as in `KEY:X`, and hiding it would damage records and links.
const SHORTEST_PASSWORD: usize = 4;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Auth {
    #[serde(rename = "type")]
    scheme: Scheme,
    env: Option<String>,
    command: Option<Vec<String>>,
    name: Option<String>,
    prefix: Option<String>,
    username: Option<String>,
    service: Option<String>,
    region: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Scheme {
    Bearer,
    Basic,
    Header,
    Query,
    Sigv4,
}

pub struct Signer {
    auth: Option<Auth>,
    cached: Mutex<Option<(Instant, Arc<Credential>)>>,
}

#[derive(Default)]
pub struct Credential {
    carrier: Option<Carrier>,
    pub redactor: Redactor,
}

enum Carrier {
    Header(String, String),
    Query(String, String),
    Signature(Aws),
}

impl Signer {
    pub fn new(auth: Option<Auth>) -> Self {
        Self { auth, cached: Mutex::default() }
    }

    pub fn credential(&self) -> Result<Arc<Credential>> {
        let mut cached = self.cached.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, credential)) = cached.as_ref().filter(|(since, _)| since.elapsed() < FRESH_FOR) {
            return Ok(credential.clone());
        }
        let credential = Arc::new(self.auth.as_ref().map(Auth::resolve).transpose()?.unwrap_or_default());
        *cached = Some((Instant::now(), credential.clone()));
        Ok(credential)
    }

    /// Whether asking again may give another token.
    pub fn forget_if_renewable(&self) -> bool {
        *self.cached.lock().unwrap_or_else(PoisonError::into_inner) = None;
        self.auth.as_ref().is_some_and(|auth| auth.command.is_some())
    }
}

impl Auth {
    fn resolve(&self) -> Result<Credential> {
        let name = || self.name.clone().context("`auth` needs `name`");
        let authorization = |value| Carrier::Header("Authorization".into(), value);
        if self.scheme == Scheme::Sigv4 {
            let aws =
                Aws::load(self.service.as_deref().context("`auth` needs `service`")?, self.region.clone())?;
            return Ok(Credential {
                redactor: Redactor::new(&aws.secrets())?,
                carrier: Some(Carrier::Signature(aws)),
            });
        }
        let mut secrets = vec![self.secret()?];
        let secret = secrets[0].clone();
        let carrier = match self.scheme {
            Scheme::Header => {
                Carrier::Header(name()?, format!("{}{secret}", self.prefix.as_deref().unwrap_or("")))
            }
            Scheme::Query => Carrier::Query(escape(&name()?), escape(&secret)),
            Scheme::Basic => {
                // With no user name, the secret is `user:password`, or a key that stands for the user.
                let login = match &self.username {
                    Some(user) => format!("{user}:{secret}"),
                    None if secret.contains(':') => secret,
                    None => format!("{secret}:"),
                };
                let password = login.split_once(':').map(|(_, password)| password.to_owned());
                secrets.extend(password.filter(|password| password.len() >= SHORTEST_PASSWORD));
                secrets.push(BASE64.encode(&login).trim_end_matches('=').into());
                authorization(format!("Basic {}", BASE64.encode(login)))
            }
            _ => authorization(format!("Bearer {secret}")),
        };
        Ok(Credential { carrier: Some(carrier), redactor: Redactor::new(&secrets)? })
    }

    fn secret(&self) -> Result<String> {
        let (secret, origin) = match (&self.env, self.command.as_deref()) {
            (Some(variable), _) => {
                (std::env::var(variable).unwrap_or_default(), format!("the environment variable {variable}"))
            }
            (_, Some([program, arguments @ ..])) => {
                (output_of(program, arguments, COMMAND_TIME)?, format!("the output of `{program}`"))
            }
            _ => bail!("`auth` needs `env` or `command`"),
        };
        let secret = secret.trim();
        ensure!(!secret.is_empty(), "there is no credential: {origin} is missing or empty");
        ensure!(!secret.contains(char::is_control), "a credential is one line, but {origin} is not");
        Ok(secret.into())
    }
}

fn output_of(program: &str, arguments: &[String], time: Duration) -> Result<String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let output = runtime.block_on(async {
        let mut command = tokio::process::Command::new(program);
        command.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true);
        let child =
            command.spawn().with_context(|| format!("the token command `{program}` did not start"))?;
        let late = format!("the token command `{program}` took over {} s", time.as_secs());
        anyhow::Ok(tokio::time::timeout(time, child.wait_with_output()).await.context(late)??)
    })?;
    ensure!(output.status.success(), "the token command `{program}` failed ({})", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

impl Credential {
    pub fn apply(&self, request: &mut Request) -> Result<()> {
        self.redactor.restore(request);
        match &self.carrier {
            None => {}
            Some(Carrier::Header(name, value)) => set_header(request, name, value),
            Some(Carrier::Signature(aws)) => {
                for (name, value) in aws.sign(request)? {
                    set_header(request, &name, &value);
                }
            }
            Some(Carrier::Query(name, value)) => {
                // A link that carries the key keeps it in its place.
                let (base, query) = request.url.split_once('?').unwrap_or((&request.url, ""));
                let pair = format!("{name}={value}");
                let is_key = |part: &str| part.split('=').next() == Some(name);
                let parts = query.split('&').filter(|_| !query.is_empty());
                let mut parts: Vec<_> = parts.map(|part| if is_key(part) { &pair } else { part }).collect();
                parts.extend((!parts.contains(&pair.as_str())).then_some(pair.as_str()));
                request.url = format!("{base}?{}", parts.join("&"));
            }
        }
        Ok(())
    }
}

fn set_header(request: &mut Request, name: &str, value: &str) {
    request.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
    request.headers.push((name.into(), value.into()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_command_that_hangs_is_given_up() {
        let error = output_of("sleep", &["600".into()], Duration::ZERO).unwrap_err();
        assert_eq!(error.to_string(), "the token command `sleep` took over 0 s");
    }
}
