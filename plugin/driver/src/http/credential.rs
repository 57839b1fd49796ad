//! Drives the gate, which has an instance of its own. All that a plugin can give it is variables.

use super::{after, exchange, failure};
use crate::config::Environment;
use crate::engine::{Error, Event, Request, Response};
use crate::gate::{self, Need, Question};
use crate::prelude::*;
use serde_json::{Value, json};

pub struct Credential<'a> {
    gate: gate::Credential,
    environment: &'a Environment,
}

impl<'a> Credential<'a> {
    /// `about` is the engine's description of a source, and `options` are those of the call.
    pub fn open(about: &Value, options: &Value, environment: &'a Environment) -> Result<Self, Error> {
        let settings = json!({
            "origin": about["origin"], "auth": about["auth"], "key": options["key"], "max_time": options["max_time"],
        });
        Ok(Self { gate: gate::open(&settings.to_string())?, environment })
    }

    /// Sees that there is a token, and gives the gate's standing.
    pub fn renew(&self) -> Result<Value, Error> {
        let (task, mut event) = (self.gate.renew(), Event::Proceed);
        loop {
            let outcome = match task.advance(&event) {
                Need::Done(standing) => return Ok(serde_json::from_str(&standing).unwrap_or_default()),
                Need::Failed(error) => return Err(error),
                Need::Ask(question) => self.answer(&question).map(Event::Loaded),
                Need::Fetch(request) => exchange(request).map(Event::Response),
            };
            event = outcome.unwrap_or_else(Event::Failed);
        }
    }

    fn answer(&self, Question { kind, detail }: &Question) -> Result<Option<String>, Error> {
        match kind.as_str() {
            "variable" => Ok(self.environment.get(detail).map(Into::into)),
            // The gate then reads the usual AWS variables.
            "aws" => Ok(None),
            "wait" => {
                after(detail.parse().unwrap_or(0)).block();
                Ok(None)
            }
            "command" => Err(failure("unsupported", "a plugin cannot run `auth.command`. Use `auth.env`.")),
            // The gate does without a cache, unless it would lose a refresh token.
            _ => Err(failure(
                "credential",
                "a plugin has nowhere to keep a refresh token. Use client credentials.",
            )),
        }
    }

    pub fn identity(&self) -> Option<String> {
        self.gate.identity()
    }

    /// Sends a request with the credential, renewed if it is refused, and gives the outcome without it.
    pub fn send(&self, request: &Request) -> Result<Response, Error> {
        let mut retries = 0;
        loop {
            let standing = self.renew()?;
            let response = exchange(self.gate.sign(request)?)
                .map_err(|error| Error { message: self.hide(&error.message), ..error })?;
            let token = standing["token"].as_u64().unwrap_or(0) as u32;
            if response.status != 401 || !self.gate.refused(token, retries) {
                let texts = || response.headers.iter().map(|(_, value)| value).chain(&response.body);
                let mut needles =
                    standing["needles"].as_array().into_iter().flatten().filter_map(Value::as_str);
                let may_echo = needles.any(|needle| texts().any(|text| text.contains(needle)));
                return Ok(if may_echo { self.gate.redact(&response) } else { response });
            }
            retries += 1;
        }
    }

    pub fn hide(&self, message: &str) -> String {
        self.gate.hide(message)
    }
}
