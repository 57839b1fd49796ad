//! A reply that is read as it comes, for a protocol whose streams stay open.

use super::{Client, Opened};
use crate::{Error, Request, Response};
use std::io::{Cursor, Read};

const MOST_ERROR_BYTES: u64 = 1 << 20;

impl Client {
    /// The headers are redacted. Whatever is read from the body must go through `redact`.
    pub fn open(&self, request: Request) -> Result<Opened, Error> {
        let send = |request| self.wire.open(request).map(|opened| (opened.status, opened));
        let Opened { status, headers, mut body, length } = self.authorize(request, send)?;
        // More is hidden in an error than in a success, and only here is it known which this is.
        let error = (status >= 300).then(|| {
            let mut bytes = Vec::new();
            drop(body.by_ref().take(MOST_ERROR_BYTES).read_to_end(&mut bytes));
            String::from_utf8_lossy(&bytes).into_owned()
        });
        let Response { headers, body: error, .. } =
            self.redacted(Response { status, headers, body: error })?;
        if let Some(text) = error {
            body = Box::new(Cursor::new(text));
        }
        Ok(Opened { status, headers, body, length })
    }

    pub fn redact(&self, text: String) -> Result<String, Error> {
        let response = self.redacted(Response { status: 200, headers: Vec::new(), body: Some(text) })?;
        Ok(response.body.unwrap_or_default())
    }
}
