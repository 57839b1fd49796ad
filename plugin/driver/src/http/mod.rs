//! HTTP for one origin, with one credential.

mod credential;
mod gzip;
mod wire;

pub use wire::after;

use crate::config::Environment;
use crate::engine::{Error, Request, Response};
use crate::prelude::*;
use credential::Credential;
use serde_json::Value;

pub struct Client<'a> {
    origin: String,
    credential: Option<Credential<'a>>,
}

impl<'a> Client<'a> {
    /// `about` is the engine's description of a source, and `options` are those of the call.
    pub fn new(about: &Value, options: &Value, environment: &'a Environment) -> Result<Self, String> {
        if !about["ca_file"].is_null() {
            return Err(
                "`ca_file` has no effect here, since the runtime checks certificates. Remove it.".into()
            );
        }
        let credential = (!about["auth"].is_null()).then(|| Credential::open(about, options, environment));
        let credential = credential.transpose().map_err(|error| error.message)?;
        match credential.as_ref().map(Credential::renew) {
            // Any other failure may pass, and is left to the first request.
            Some(Err(error)) if error.code == "credential" => Err(error.message),
            _ => Ok(Self { origin: about["origin"].as_str().unwrap_or_default().into(), credential }),
        }
    }

    pub fn fetch(&self, request: Request) -> Result<Response, Error> {
        // The engine keeps to the origin too, but a credential should not depend on that.
        if !request.url.strip_prefix(&self.origin).is_some_and(|rest| rest.starts_with('/')) {
            return Err(failure("not_granted", format!("only {} may be reached", self.origin)));
        }
        match &self.credential {
            Some(credential) => credential.send(&request),
            None => exchange(request),
        }
    }

    /// Whose credential it uses, as the gate says it.
    pub fn identity(&self) -> Option<String> {
        self.credential.as_ref()?.identity()
    }

    /// A request's URL, fit for the log.
    pub fn shown(&self, url: &str) -> String {
        self.credential.as_ref().map_or_else(|| url.into(), |credential| credential.hide(url))
    }
}

/// Sends a request as it is, but for the headers that every request has.
fn exchange(mut request: Request) -> Result<Response, Error> {
    for (name, value) in [("Accept", "application/json, */*;q=0.8"), ("User-Agent", "lastpage-plugin")] {
        if header(&request.headers, name).is_none() {
            set_header(&mut request, name, value);
        }
    }
    set_header(&mut request, "Accept-Encoding", "gzip");
    let reply = wire::exchange(&request).and_then(|reply| decompressed(reply, request.max_body_bytes));
    let wire::Reply { status, headers, body } = reply.map_err(|Error { code, message }| {
        let (scheme, authority, _) = split_url(&request.url);
        failure(&code, format!("{scheme}://{authority}: {message}"))
    })?;
    Ok(Response { status, headers, body: String::from_utf8(body).ok() })
}

fn decompressed(mut reply: wire::Reply, most_bytes: u64) -> Result<wire::Reply, Error> {
    let encoding = header(&reply.headers, "Content-Encoding").unwrap_or("").to_ascii_lowercase();
    // A runtime built on `fetch` decompresses the body and leaves the header.
    if encoding.contains("gzip") && reply.body.starts_with(&gzip::MAGIC) {
        reply.body = gzip::decompress(&reply.body, most_bytes.try_into().unwrap_or(usize::MAX))?;
    }
    Ok(reply)
}

pub fn failure(code: &str, message: impl Into<String>) -> Error {
    Error { code: code.into(), message: message.into() }
}

fn too_large() -> Error {
    failure("too_large", "the body is too large")
}

fn header<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

fn set_header(request: &mut Request, name: &str, value: &str) {
    request.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
    request.headers.push((name.into(), value.into()));
}

/// The scheme, the authority, and the path with its query.
fn split_url(url: &str) -> (&str, &str, &str) {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let (authority, target) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    (scheme, authority, target)
}
