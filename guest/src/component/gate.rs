//! Binds the gate to its interface in wit/lastpage.wit.

use super::exports::lastpage::paging::engine::{Error, Event, Request, Response};
use super::exports::lastpage::paging::gate as wit;
use super::{Engine, Wasi};
use crate::Platform;
use core::cell::RefCell;
use lastpage_formats::prelude::*;
use lastpage_gate::{self as gate, Answer, Credential, Failure, Need};

pub struct Task(RefCell<gate::Task>);

fn export_task(task: gate::Task) -> wit::Task {
    wit::Task::new(Task(task.into()))
}

impl wit::Guest for Engine {
    type Task = Task;
    type Credential = Credential;

    fn open(settings: String) -> Result<wit::Credential, Error> {
        let platform = gate::Platform { wall_ms: || Wasi.wall_ms(), random: |bytes| Wasi.random(bytes) };
        Ok(wit::Credential::new(Credential::open(platform, &settings)?))
    }
}

impl wit::GuestCredential for Credential {
    fn renew(&self) -> wit::Task {
        export_task(self.renew())
    }

    fn identity(&self) -> Option<String> {
        self.identity()
    }

    fn login(&self, by_device_code: bool) -> wit::Task {
        export_task(self.login(by_device_code))
    }

    fn sign(&self, request: Request) -> Result<Request, Error> {
        let Request { method, url, headers, body, timeout_ms, max_body_bytes } = request;
        Ok(self.sign(gate::Request { method, url, headers, body, timeout_ms, max_body_bytes })?.into())
    }

    fn refused(&self, token: u32, retries: u32) -> bool {
        self.refused(token, retries)
    }

    fn redact(&self, response: Response) -> Response {
        let gate::Response { status, headers, body } = self.redact(response.into());
        Response { status, headers, body }
    }

    fn hide(&self, message: String) -> String {
        self.hide(&message)
    }

    fn learn(&self, added: Vec<(String, String)>) -> Vec<String> {
        self.learn(&added)
    }
}

impl wit::GuestTask for Task {
    fn advance(&self, event: Event) -> wit::Need {
        let answer = match event {
            Event::Proceed => Answer::Text(None),
            Event::Loaded(text) => Answer::Text(text),
            Event::Response(response) => Answer::Response(response.into()),
            Event::Failed(Error { code, message }) => Answer::Failed(Failure { code, message }),
            Event::Cancel => {
                Answer::Failed(Failure { code: "cancelled".into(), message: "was cancelled".into() })
            }
        };
        match self.0.borrow_mut().advance(answer) {
            Need::Ask(kind, detail) => wit::Need::Ask(wit::Question { kind: kind.into(), detail }),
            Need::Fetch(request) => wit::Need::Fetch(request.into()),
            Need::Done(Ok(result)) => wit::Need::Done(result),
            Need::Done(Err(failure)) => wit::Need::Failed(failure.into()),
        }
    }
}

impl From<Failure> for Error {
    fn from(Failure { code, message }: Failure) -> Self {
        Self { code, message }
    }
}

impl From<gate::Request> for Request {
    fn from(gate::Request { method, url, headers, body, timeout_ms, max_body_bytes }: gate::Request) -> Self {
        Self { method, url, headers, body, timeout_ms, max_body_bytes }
    }
}

impl From<Response> for gate::Response {
    fn from(Response { status, headers, body }: Response) -> Self {
        Self { status, headers, body }
    }
}
