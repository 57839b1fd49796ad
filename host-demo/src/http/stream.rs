//! A reply that is read as it comes, for a protocol whose streams stay open.

use super::Client;
use lastpage::{Error, Request};
use std::io::Read;

pub struct Opened {
    pub status: u16,
    pub(super) headers: Vec<(String, String)>,
    /// Whatever is read from it must go through `Client::redact`.
    pub body: Box<dyn Read + Send>,
}

impl Opened {
    pub fn header(&self, name: &str) -> Option<String> {
        self.headers.iter().find(|(other, _)| other == name).map(|(_, value)| value.clone())
    }
}

impl Client {
    pub fn open(&self, mut request: Request) -> Result<Opened, Error> {
        let failure = |message: String| Error { code: "request".into(), message };
        self.permit(&request).map_err(failure)?;
        let credential = self.signer.credential().map_err(|error| failure(error.to_string()))?;
        credential.apply(&mut request).map_err(|error| failure(error.to_string()))?;
        let mut builder = ureq::http::Request::builder().method(request.method.as_str()).uri(&request.url);
        for (name, value) in &request.headers {
            builder = builder.header(name, value);
        }
        let response = match request.body {
            Some(body) => self.agent.run(builder.body(body).map_err(|error| failure(error.to_string()))?),
            None => self.agent.run(builder.body(()).map_err(|error| failure(error.to_string()))?),
        };
        let (head, body) = response.map_err(|error| failure(error.to_string()))?.into_parts();
        let headers = head
            .headers
            .iter()
            .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
            .collect();
        Ok(Opened { status: head.status.as_u16(), headers, body: Box::new(body.into_reader()) })
    }

    pub fn redact(&self, text: String) -> Result<String, Error> {
        let credential = self
            .signer
            .credential()
            .map_err(|error| Error { code: "credential".into(), message: error.to_string() })?;
        Ok(credential.redactor.hide(text, false))
    }
}
