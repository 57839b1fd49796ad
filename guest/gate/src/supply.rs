//! Where a token comes from: the host's own user, a variable, a command or the AWS tools.

use crate::auth::Scheme;
use crate::cache::Entry;
use crate::carrier::Carrier;
use crate::credential::{Session, Shared};
use crate::digest::fingerprint;
use crate::message::Failure;
use crate::oauth;
use crate::redact::Role;
use crate::sigv4::Aws;
use lastpage_formats::prelude::*;
use lastpage_formats::to_json;
use serde_json::{Value, json};

/// How long a token that does not say when it expires is used before it is asked for again.
const FRESH_FOR_MS: u64 = 120_000;
const COMMAND_MS: u64 = 60_000;
pub const PAUSE_BEFORE_RETRY_MS: u64 = 300;

pub struct Token {
    pub secret: String,
    pub carrier: Carrier,
    pub identity: Identity,
    /// On the wall clock.
    pub issued_ms: u64,
    pub until_ms: u64,
    /// Asking again may give another.
    pub is_renewable: bool,
    /// Another run obtained it, so it may have been revoked since.
    pub is_from_the_cache: bool,
}

/// Whose a credential is. The default is for one that the gate cannot see.
#[derive(Clone, Default, PartialEq)]
pub struct Identity {
    pub who: String,
    /// It stays the same when the secret is renewed, so another one means another account.
    pub is_named: bool,
}

impl Identity {
    pub fn named(parts: &[&str]) -> Self {
        Self { who: fingerprint(parts), is_named: true }
    }

    pub fn of_secret(secret: &str) -> Self {
        Self { who: fingerprint(&["secret", secret]), is_named: false }
    }
}

pub fn identity_without_a_token(session: &Shared) -> Option<Identity> {
    let caller = session.setting("caller");
    match (session.auth.scheme, session.setting("given"), command(session)) {
        (Scheme::Oauth2, ..) => oauth::identity_without_a_token(session),
        (Scheme::Sigv4, ..) => None,
        (_, "", Some(words)) => Some(Identity::named(&["command", &to_json(words), caller])),
        _ => None,
    }
}

fn command(session: &Shared) -> Option<&[String]> {
    session.auth.command.as_deref().filter(|words| !words.is_empty() && session.auth.env.is_none())
}

pub async fn obtain(session: &Session) -> Result<Token, Failure> {
    let given = session.setting("given");
    let is_renewable = given == "function" || given.is_empty() && command(session).is_some();
    let (secret, cached_ms) = match (session.auth.scheme, given, command(session)) {
        (_, "client", _) => (None, None),
        (Scheme::Oauth2, ..) => return oauth::obtain(session).await,
        (Scheme::Sigv4, ..) => return aws(session).await,
        (_, "", Some(words)) => {
            shared_output(session, words).await.map(|(token, at_ms)| (Some(token), at_ms))?
        }
        (_, "", None) if session.auth.env.is_none() => {
            return Err(Failure::credential("`auth` needs `env` or `command`".into()));
        }
        _ => (secret(session).await?, None),
    };
    let issued_ms = cached_ms.unwrap_or(session.now_ms());
    let carrier = secret.as_deref().map_or(Carrier::None, |secret| session.carrier(secret));
    let own_identity = || {
        let redactor = session.redactor.borrow();
        let others = [Role::Login, Role::Learned, Role::AlsoLearned].map(|role| redactor.newest(role));
        let sent: Vec<_> = secret.as_deref().into_iter().chain(others.into_iter().flatten()).collect();
        if sent.is_empty() { Identity::default() } else { Identity::of_secret(&sent.join("\n")) }
    };
    Ok(Token {
        carrier,
        identity: identity_without_a_token(session).unwrap_or_else(own_identity),
        secret: secret.unwrap_or_default(),
        issued_ms,
        until_ms: if is_renewable { issued_ms + FRESH_FOR_MS } else { u64::MAX },
        is_renewable,
        is_from_the_cache: cached_ms.is_some(),
    })
}

/// The secret that the host's user gave, or that `env` or `command` names. None if there is to be none.
pub async fn secret(session: &Session) -> Result<Option<String>, Failure> {
    if !session.setting("given").is_empty() {
        return session
            .host
            .ask("secret", "")
            .await?
            .map(|given| checked(&given, "the secret that was given"))
            .transpose();
    }
    match (&session.auth.env, command(session)) {
        (Some(name), _) => {
            let value = session.host.ask("variable", name).await?.unwrap_or_default();
            checked(&value, &format!("the environment variable {name}")).map(Some)
        }
        (_, Some(words)) => output(session, words).await.map(Some),
        _ => Ok(None),
    }
}

pub fn checked(secret: &str, origin: &str) -> Result<String, Failure> {
    match secret.trim() {
        "" => Err(Failure::credential(format!("there is no credential: {origin} is missing or empty"))),
        secret if secret.contains(char::is_control) => {
            Err(Failure::credential(format!("a credential is one line, but {origin} is not")))
        }
        secret => Ok(secret.into()),
    }
}

/// Runs a token command, and once more if it fails. One that has hung is not given a second chance.
async fn output(session: &Session, words: &[String]) -> Result<String, Failure> {
    let (program, timeout_ms) = (words.first().map_or("", String::as_str), session.patience_ms(COMMAND_MS));
    let order =
        to_json(&json!({"words": words, "caller": session.setting("caller"), "timeout_ms": timeout_ms}));
    let mut is_last = false;
    loop {
        let outcome = match session.host.ask("command", &order).await {
            Ok(printed) => checked(&printed.unwrap_or_default(), &format!("the output of `{program}`")),
            Err(failure) if failure.code == "unsupported" => {
                return Err(Failure::credential(failure.message));
            }
            Err(failure) if failure.code == "timeout" => {
                let seconds = timeout_ms.div_ceil(1000);
                let message = format!("the token command `{program}` took over {seconds} s");
                // Only at the run's own time limit is this a timeout, which the engine would otherwise retry.
                return Err(Failure::new(
                    if timeout_ms < COMMAND_MS { "timeout" } else { "credential" },
                    message,
                ));
            }
            Err(failure) => {
                Err(Failure::credential(format!("the token command `{program}` {}", failure.message)))
            }
        };
        if outcome.is_ok() || is_last {
            return outcome;
        }
        session.host.wait(PAUSE_BEFORE_RETRY_MS).await?;
        is_last = true;
    }
}

/// A command's token. If another source has just run the command, it is that one's, with its time of issue.
///
/// What a command prints may depend on its folder and its environment, so those must be alike. It may
/// also depend on files, so a process always runs it once itself, and takes only renewals from others.
async fn shared_output(session: &Session, words: &[String]) -> Result<(String, Option<u64>), Failure> {
    let subject = fingerprint(&["command", &to_json(words), session.setting("caller")]);
    let mut entry = Entry::open(session, &subject, false).await?;
    let (surroundings, process) =
        (fingerprint(&[session.setting("surroundings")]), session.setting("process"));
    if let (Some(token), Some(issued_ms)) =
        (entry.content["token"].as_str(), entry.content["issued"].as_u64())
    {
        let is_ours =
            session.issued_ms().map_or(entry.content["process"] == process, |own_ms| issued_ms >= own_ms);
        let is_fresh = (issued_ms..issued_ms + FRESH_FOR_MS).contains(&session.now_ms());
        if is_ours
            && is_fresh
            && entry.content["surroundings"] == *surroundings
            && !session.has_refused(token)
        {
            return Ok((token.into(), Some(issued_ms)));
        }
    }
    let (token, issued_ms) = (output(session, words).await?, session.now_ms());
    let recent = entry.content["recent"].take();
    entry.content = json!({
        "token": token, "issued": issued_ms, "process": process, "surroundings": surroundings, "recent": recent,
    });
    entry.remember(&token);
    // The token is good even if it cannot be shared.
    drop(entry.save(session).await);
    Ok((token, None))
}

/// Keys from the host's AWS credential chain, or else from the usual variables.
async fn aws(session: &Session) -> Result<Token, Failure> {
    let region = session.auth.region.as_deref();
    let chain = session.host.ask("aws", region.unwrap_or("")).await?;
    let found: Value = serde_json::from_str(chain.as_deref().unwrap_or("")).unwrap_or_default();
    let mut values = Vec::new();
    for name in ["ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "REGION", "DEFAULT_REGION"] {
        let value = match found[name.to_ascii_lowercase()].as_str() {
            Some(value) => Some(value.into()),
            None if chain.is_some() && !name.ends_with("REGION") => None,
            None => session.host.ask("variable", &format!("AWS_{name}")).await?,
        };
        values.push(value.and_then(|value| checked(&value, "").ok()));
    }
    let [Some(key_id), Some(secret), session_token, usual_region, default_region] = &values[..] else {
        let advice = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
        return Err(Failure::credential(format!("there are no AWS credentials. {advice}")));
    };
    let region = region.or(usual_region.as_deref()).or(default_region.as_deref());
    let no_region = || Failure::credential("there is no AWS region. Set `auth.region` or AWS_REGION".into());
    session.conceal(secret, Role::Private);
    session.conceal(session_token.as_deref().unwrap_or(""), Role::Token);
    // A profile's temporary keys change by the hour. Any other key stands for its owner.
    let identity = match found["profile"].as_str().filter(|_| session_token.is_some()) {
        Some(profile) => {
            let role = session.host.ask("variable", "AWS_ROLE_ARN").await?.unwrap_or_default();
            Identity::named(&["aws", profile, &role])
        }
        None => Identity::of_secret(key_id),
    };
    Ok(Token {
        secret: secret.clone(),
        carrier: Carrier::Signature(Aws {
            key_id: key_id.clone(),
            secret: secret.clone(),
            session_token: session_token.clone(),
            service: session.auth.service.clone().unwrap_or_default(),
            region: region.ok_or_else(no_region)?.into(),
        }),
        identity,
        issued_ms: session.now_ms(),
        until_ms: session.now_ms() + FRESH_FOR_MS,
        is_renewable: session.setting("given") == "function",
        is_from_the_cache: false,
    })
}
