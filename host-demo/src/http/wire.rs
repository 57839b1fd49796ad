//! One HTTP exchange, as it is given. This file knows no credential.

use super::{coding, proxy, resolver};
use crate::credential::failure;
use crate::{Error, Refusal, Request, Response};
use anyhow::{Context, Result};
use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};
use std::time::Duration;
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig};
use ureq::unversioned::transport::DefaultConnector;
use ureq::{Agent, http};

/// One for each part that a walk may fetch at once.
const MOST_IDLE_CONNECTIONS: usize = 64;
const MOST_HEADER_BYTES: usize = 120 << 10;

static SYSTEM_ROOTS: LazyLock<RootCerts> = LazyLock::new(|| {
    let system = rustls_native_certs::load_native_certs().certs;
    system.iter().map(|der| Certificate::from_der(der).to_owned()).into()
});

/// An origin, its `ca_file`, and whether it bypasses the proxy.
type Route = (String, Option<PathBuf>, bool);

static WIRES: LazyLock<Mutex<HashMap<Route, Weak<Wire>>>> = LazyLock::new(Mutex::default);

/// Connections to one origin. They hold no cookie or credential, so callers can share them.
pub struct Wire {
    pub(super) agent: Agent,
    origin: String,
}

/// A reply whose body has not been read yet.
pub struct Opened {
    pub status: u16,
    pub(super) headers: Vec<(String, String)>,
    /// As announced, which may not be true.
    pub(super) length: Option<u64>,
    pub body: Box<dyn Read + Send>,
}

impl Opened {
    pub fn header(&self, name: &str) -> Option<String> {
        self.headers.iter().find(|(other, _)| other == name).map(|(_, value)| value.clone())
    }
}

impl Wire {
    /// The one that is in use for this route, if there is one.
    pub fn shared(origin: &str, ca_file: Option<&Path>, bypass_proxy: bool) -> Result<Arc<Self>> {
        let route = (origin.into(), ca_file.map(Into::into), bypass_proxy);
        let mut wires = WIRES.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(wire) = wires.get(&route).and_then(Weak::upgrade) {
            return Ok(wire);
        }
        let wire = Arc::new(Self::new(origin, ca_file, bypass_proxy)?);
        wires.retain(|_, wire| wire.strong_count() > 0);
        wires.insert(route, Arc::downgrade(&wire));
        Ok(wire)
    }

    fn new(origin: &str, ca_file: Option<&Path>, bypass_proxy: bool) -> Result<Self> {
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(proxy::for_origin(origin).filter(|_| !bypass_proxy))
            .max_idle_connections(MOST_IDLE_CONNECTIONS)
            .max_idle_connections_per_host(MOST_IDLE_CONNECTIONS)
            .max_response_header_size(MOST_HEADER_BYTES)
            .user_agent(concat!("lastpage/", env!("CARGO_PKG_VERSION")))
            .accept("application/json, */*;q=0.8");
        if origin.starts_with("https:") {
            config = config.tls_config(TlsConfig::builder().root_certs(roots(ca_file)?).build());
        }
        let agent =
            Agent::with_parts(config.build(), DefaultConnector::default(), resolver::Remembering::default());
        Ok(Self { agent, origin: origin.into() })
    }

    /// For a rare request to another server, such as one for a token.
    pub fn once(request: Request, ca_file: Option<&Path>) -> Result<Response, Error> {
        let origin = request.url.split('/').take(3).collect::<Vec<_>>().join("/");
        // Plain HTTP is allowed only on loopback, and a proxy would take the secret off this machine.
        let wire = Self::new(&origin, ca_file, origin.starts_with("http:"));
        wire.map_err(|error| failure("request", format!("{error:#}")))?.send(request)
    }

    /// Reads at most one byte past the request's limit.
    pub fn send(&self, request: Request) -> Result<Response, Error> {
        let most = request.max_body_bytes;
        let mut opened = self.open(request)?;
        let mut bytes = Vec::with_capacity(opened.length.unwrap_or(0).min(most) as usize + 1);
        opened
            .body
            .by_ref()
            .take(most + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| self.failure(error.into()))?;
        if bytes.len() as u64 > most {
            return Err(failure("too_large", "the body is too large"));
        }
        let body = coding::text(&bytes, &opened.header("content-type").unwrap_or_default());
        if let (None, Some(coding), 200..300) = (&body, opened.header("content-encoding"), opened.status) {
            return Err(failure(
                "request",
                format!("{}: the content coding `{coding}` cannot be read", self.origin),
            ));
        }
        Ok(Response { status: opened.status, headers: opened.headers, body })
    }

    pub fn open(&self, request: Request) -> Result<Opened, Error> {
        let (head, body) = self.exchange(request).map_err(|error| self.failure(error))?.into_parts();
        let text = |value: &http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into();
        let mut headers = head.headers.iter().map(|(name, value)| (name.to_string(), text(value))).collect();
        let length = body.content_length();
        let body = coding::undo(&mut headers, Box::new(body.into_reader()))
            .map_err(|error| self.failure(error.into()))?;
        Ok(Opened { status: head.status.as_u16(), headers, length, body })
    }

    fn failure(&self, error: ureq::Error) -> Error {
        failure(classify(&error), format!("{}: {error}", self.origin))
    }

    fn exchange(&self, request: Request) -> Result<http::Response<ureq::Body>, ureq::Error> {
        let mut builder = http::Request::builder().method(request.method.as_str()).uri(&request.url);
        for (name, value) in &request.headers {
            builder = builder.header(name, value);
        }
        let timeout = Some(Duration::from_millis(request.timeout_ms));
        // Without a body, such a request would be sent chunked, which some servers do not read.
        let needs_a_length = matches!(request.method.as_str(), "POST" | "PUT" | "PATCH");
        match request.body.or_else(|| needs_a_length.then(String::new)) {
            Some(body) => self
                .agent
                .run(self.agent.configure_request(builder.body(body)?).timeout_global(timeout).build()),
            None => self
                .agent
                .run(self.agent.configure_request(builder.body(())?).timeout_global(timeout).build()),
        }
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
    let (Some(path), RootCerts::Specific(system)) = (ca_file, &*SYSTEM_ROOTS) else {
        return Ok(SYSTEM_ROOTS.clone());
    };
    let pem = crate::files::read_text(path, 16 << 20).context("`ca_file`")?;
    let mut roots = system.to_vec();
    roots.extend(ureq::tls::parse_pem(pem.as_bytes()).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    }));
    if roots.len() == system.len() {
        return Err(Refusal::usage(format!("`ca_file`: {} holds no PEM certificate.", path.display())));
    }
    Ok(roots.into())
}
