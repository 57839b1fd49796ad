//! Real HTTP for one origin, with one caller's credential.

mod coding;
mod proxy;
mod resolver;
#[cfg(any(feature = "aws", feature = "otel"))]
pub mod sdk;
mod stream;
mod wire;

pub use wire::{Opened, Wire};

use crate::credential::{Credential, Holder, failure};
use crate::fetches::Upstream;
use crate::{Engine, Error, Event, Refusal, Request, Response};
use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use std::path::PathBuf;
use std::sync::Arc;

/// Leave to reach one origin.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub origin: String,
    /// The gate reads it.
    pub auth: Option<Value>,
    pub ca_file: Option<PathBuf>,
    /// None allows any, which is for trusted sources.
    #[serde(default = "only_get")]
    pub methods: Option<Vec<String>>,
    #[serde(skip)]
    pub bypass_proxy: bool,
    #[serde(skip)]
    pub holder: Holder,
}

impl Grant {
    /// Whether one caller's two grants come to the same, so that one client can serve both.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.origin, &self.auth, &self.ca_file, &self.methods)
            == (&other.origin, &other.auth, &other.ca_file, &other.methods)
    }
}

pub fn only_get() -> Option<Vec<String>> {
    Some(vec!["GET".into()])
}

pub struct Client {
    wire: Arc<Wire>,
    grant: Grant,
    credential: Option<Credential>,
}

impl Client {
    pub fn new(engine: &Engine, grant: Grant) -> Result<Self> {
        let Grant { origin, auth, ca_file, holder, .. } = &grant;
        let credential =
            auth.as_ref().map(|auth| Credential::new(engine, origin, auth, ca_file.clone(), holder.clone()));
        Ok(Self { wire: Wire::shared(origin, ca_file.as_deref(), grant.bypass_proxy)?, credential, grant })
    }

    pub fn origin(&self) -> &str {
        &self.grant.origin
    }

    pub fn grant(&self) -> &Grant {
        &self.grant
    }

    pub fn credential(&self) -> Option<&Credential> {
        self.credential.as_ref()
    }

    /// Fails now, before any file is touched, if there is no credential to be had.
    pub fn check_credential(&self) -> Result<()> {
        self.credential.iter().try_for_each(|credential| {
            credential.renew().map(drop).map_err(|error| Refusal::usage(error.message))
        })
    }

    /// Adds the credential, and renews it if it is refused. `send` gives a status and a reply.
    fn authorize<T>(
        &self,
        request: Request,
        send: impl Fn(Request) -> Result<(u16, T), Error>,
    ) -> Result<T, Error> {
        self.permit(&request).map_err(|message| failure("not_granted", message))?;
        match &self.credential {
            Some(credential) => credential.authorize(&request, send),
            None => send(request).map(|(_, reply)| reply),
        }
    }

    fn redacted(&self, response: Response) -> Result<Response, Error> {
        match &self.credential {
            Some(credential) => credential.redact(response),
            None => Ok(response),
        }
    }

    /// The component keeps to the origin too, but a credential should not depend on that.
    fn permit(&self, request: &Request) -> Result<(), String> {
        if !request.url.strip_prefix(self.origin()).is_some_and(|rest| rest.starts_with('/')) {
            return Err(format!("only {} may be reached", self.origin()));
        }
        let Some(methods) = &self.grant.methods else { return Ok(()) };
        if !methods.iter().any(|method| method.eq_ignore_ascii_case(&request.method)) {
            return Err(format!(
                "the grant for {} does not list {} in `methods`",
                self.origin(),
                request.method
            ));
        }
        let reroutes = |name: &str| {
            let name = name.to_ascii_lowercase();
            name == "host"
                || name.contains("forwarded")
                || name.contains("method-override")
                || name == "x-http-method"
        };
        request
            .headers
            .iter()
            .find(|(name, _)| reroutes(name))
            .map_or(Ok(()), |(name, _)| Err(format!("a granted source may not set the header {name}")))
    }
}

impl Upstream for Client {
    fn origin(&self) -> &str {
        self.origin()
    }

    fn fetch(&self, request: Request) -> Event {
        let send = |request| self.wire.send(request).map(|response| (response.status, response));
        let response = self.authorize(request, send).and_then(|response| self.redacted(response));
        response.map_or_else(Event::Failed, Event::Response)
    }

    fn identity(&self) -> Option<String> {
        self.credential.as_ref()?.identity().ok().flatten()
    }

    fn shown(&self, url: &str) -> String {
        let credential = self.credential.as_ref().filter(|_| url.contains("LASTPAGE-REDACTED"));
        credential.map_or_else(|| url.into(), |credential| credential.hide(url))
    }
}
