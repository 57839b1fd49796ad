//! Sends the requests of the AWS and OpenTelemetry SDKs, so that neither needs an HTTP stack of its own.

use super::Wire;
use hyper_util::client::proxy::matcher::Matcher;
use std::time::Duration;
use ureq::http::{Request, Response};

const MOST_BODY_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Timeouts {
    pub connect: Option<Duration>,
    /// For the reply's head, and again for its body.
    pub read: Option<Duration>,
    pub whole: Option<Duration>,
}

pub fn send(request: Request<Vec<u8>>, timeouts: Timeouts) -> Result<Response<Vec<u8>>, ureq::Error> {
    let uri = request.uri();
    let origin = format!(
        "{}://{}",
        uri.scheme_str().unwrap_or_default(),
        uri.authority().map_or("", |it| it.as_str())
    );
    // For a source, any proxy variable serves both schemes. Here `HTTPS_PROXY` must leave plain HTTP alone,
    // which is how an instance's keys and a local collector are reached.
    let bypass_proxy = Matcher::from_env().intercept(uri).is_none();
    let wire = Wire::shared(&origin, None, bypass_proxy).map_err(|error| ureq::Error::Other(error.into()))?;
    let request = (wire.agent.configure_request(request))
        .timeout_resolve(timeouts.connect)
        .timeout_connect(timeouts.connect)
        .timeout_recv_response(timeouts.read)
        .timeout_recv_body(timeouts.read)
        .timeout_global(timeouts.whole)
        .build();
    let response = match request.method().as_str() {
        "GET" => wire.agent.run(request.map(drop)),
        _ => wire.agent.run(request),
    };
    let (head, body) = response?.into_parts();
    Ok(Response::from_parts(head, body.into_with_config().limit(MOST_BODY_BYTES).read_to_vec()?))
}
