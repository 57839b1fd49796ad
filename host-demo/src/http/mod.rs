//! Real HTTP for one origin, with one caller's credential.

mod auth;
mod redact;
mod resolver;
mod sigv4;
mod stream;

pub use auth::Auth;
pub use stream::Opened;

use anyhow::{Context, Result};
use auth::{Credential, Signer};
use lastpage::{Error, Event, Refusal, Request, Response};
use serde::Deserialize;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig};
use ureq::unversioned::transport::DefaultConnector;
use ureq::{Agent, http};

/// One for each part that a walk may fetch at once.
const MOST_IDLE_CONNECTIONS: usize = 64;
const MOST_HEADER_BYTES: usize = 120 << 10;

/// Leave to reach one origin.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub origin: String,
    pub auth: Option<Auth>,
    pub ca_file: Option<PathBuf>,
    /// None allows any, which is for trusted sources.
    #[serde(default = "only_get")]
    pub methods: Option<Vec<String>>,
    #[serde(skip)]
    pub bypass_proxy: bool,
}

fn only_get() -> Option<Vec<String>> {
    Some(vec!["GET".into()])
}

pub struct Client {
    agent: Agent,
    grant: Grant,
    signer: Signer,
}

impl Client {
    pub fn new(grant: Grant) -> Result<Self> {
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(MOST_IDLE_CONNECTIONS)
            .max_idle_connections_per_host(MOST_IDLE_CONNECTIONS)
            .max_response_header_size(MOST_HEADER_BYTES)
            .user_agent(concat!("lastpage/", env!("CARGO_PKG_VERSION")))
            .accept("application/json, */*;q=0.8");
        if grant.origin.starts_with("https:") {
            config =
                config.tls_config(TlsConfig::builder().root_certs(roots(grant.ca_file.as_deref())?).build());
        }
        if grant.bypass_proxy {
            config = config.proxy(None);
        }
        let agent =
            Agent::with_parts(config.build(), DefaultConnector::default(), resolver::Remembering::default());
        Ok(Self { agent, signer: Signer::new(grant.auth.clone()), grant })
    }

    pub fn origin(&self) -> &str {
        &self.grant.origin
    }

    /// Fails now, before any file is touched, if there is no credential to be had.
    pub fn check_credential(&self) -> Result<()> {
        self.signer.credential().map(drop).map_err(|error| Refusal::usage(format!("{error:#}")))
    }

    fn try_fetch(&self, request: &Request) -> Result<Response, Error> {
        self.permit(request).map_err(|message| Error { code: "not_granted".into(), message })?;
        let credential = || {
            self.signer
                .credential()
                .map_err(|error| Error { code: "credential".into(), message: format!("{error:#}") })
        };
        let response = self.exchange(request, &*credential()?)?;
        if response.status == 401 && self.signer.forget_if_renewable() {
            return self.exchange(request, &*credential()?);
        }
        Ok(response)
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

    fn exchange(&self, request: &Request, credential: &Credential) -> Result<Response, Error> {
        let redactor = &credential.redactor;
        let failure = |code: &str, cause: &dyn std::fmt::Display| Error {
            code: code.into(),
            message: redactor.hide(cause.to_string(), true),
        };
        let mut request = request.clone();
        credential.apply(&mut request).map_err(|error| failure("credential", &error))?;
        let most = request.max_body_bytes;
        let (head, body) = self
            .send(request)
            .map_err(|error| failure(classify(&error), &format!("{}: {error}", self.origin())))?;
        if body.len() as u64 > most {
            return Err(failure("too_large", &"the body is too large"));
        }
        let failed = !head.status.is_success();
        let text = |value: &http::HeaderValue| {
            redactor.hide(String::from_utf8_lossy(value.as_bytes()).into(), false)
        };
        Ok(Response {
            status: head.status.as_u16(),
            headers: head.headers.iter().map(|(name, value)| (name.to_string(), text(value))).collect(),
            body: simdutf8::basic::from_utf8(&body).ok().map(|body| redactor.hide(body.into(), failed)),
        })
    }

    /// Reads at most one byte past the limit.
    fn send(&self, request: Request) -> Result<(http::response::Parts, Vec<u8>), ureq::Error> {
        let mut builder = http::Request::builder().method(request.method.as_str()).uri(&request.url);
        for (name, value) in &request.headers {
            builder = builder.header(name, value);
        }
        let timeout = Some(Duration::from_millis(request.timeout_ms));
        // Without a body, such a request would be sent chunked, which some servers do not read.
        let needs_a_length = matches!(request.method.as_str(), "POST" | "PUT" | "PATCH");
        let response = match request.body.or_else(|| needs_a_length.then(String::new)) {
            Some(body) => self
                .agent
                .run(self.agent.configure_request(builder.body(body)?).timeout_global(timeout).build()),
            None => self
                .agent
                .run(self.agent.configure_request(builder.body(())?).timeout_global(timeout).build()),
        };
        let (head, body) = response?.into_parts();
        let mut bytes =
            Vec::with_capacity(body.content_length().unwrap_or(0).min(request.max_body_bytes) as usize + 1);
        body.into_reader().take(request.max_body_bytes + 1).read_to_end(&mut bytes)?;
        Ok((head, bytes))
    }
}

impl crate::fetches::Upstream for Client {
    fn origin(&self) -> &str {
        self.origin()
    }

    fn fetch(&self, request: Request) -> Event {
        self.try_fetch(&request).map_or_else(Event::Failed, Event::Response)
    }
}

fn classify(error: &ureq::Error) -> &'static str {
    use ureq::Error::*;
    match error {
        Timeout(_) => "timeout",
        // This is how a refused certificate arrives.
        Io(error)
            if error.kind() == std::io::ErrorKind::InvalidData
                && error.to_string().contains("certificate") =>
        {
            "tls"
        }
        Io(_) | Protocol(_) | HostNotFound | ConnectionFailed | Decompress(..) | BodyStalled => "network",
        LargeResponseHeader(..) => "too_large",
        _ => "request",
    }
}

/// The system's roots, and the source's own beside them.
fn roots(ca_file: Option<&Path>) -> Result<RootCerts> {
    let system = rustls_native_certs::load_native_certs().certs;
    let mut roots: Vec<_> = system.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    if let Some(path) = ca_file {
        let pem = crate::files::read_text(path, 16 << 20).context("`ca_file`")?;
        let before = roots.len();
        roots.extend(ureq::tls::parse_pem(pem.as_bytes()).filter_map(|item| match item {
            Ok(PemItem::Certificate(certificate)) => Some(certificate),
            _ => None,
        }));
        if roots.len() == before {
            return Err(Refusal::usage(format!("`ca_file`: {} holds no PEM certificate.", path.display())));
        }
    }
    Ok(roots.into())
}
