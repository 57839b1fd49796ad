//! Lets a renewal be written as straight-line `async` code while the host meets its needs one by one.

use crate::message::{Failure, Request, Response};
use alloc::rc::Rc;
use core::cell::Cell;
use core::future::poll_fn;
use core::pin::Pin;
use core::task::{Context, Poll, Waker};
use lastpage_formats::prelude::*;

pub enum Need {
    /// A kind of question, and its detail.
    Ask(&'static str, String),
    Fetch(Request),
    Done(Result<String, Failure>),
}

pub enum Answer {
    Text(Option<String>),
    Response(Response),
    Failed(Failure),
}

/// A task's way out to the host.
#[derive(Default)]
pub struct Host {
    need: Cell<Option<Need>>,
    answer: Cell<Option<Answer>>,
}

impl Host {
    async fn meet(&self, need: Need) -> Answer {
        self.need.set(Some(need));
        self.answer.set(None);
        poll_fn(|_| self.answer.take().map_or(Poll::Pending, Poll::Ready)).await
    }

    pub async fn ask(&self, kind: &'static str, detail: &str) -> Result<Option<String>, Failure> {
        match self.meet(Need::Ask(kind, detail.into())).await {
            Answer::Text(text) => Ok(text),
            other => Err(unmet(other)),
        }
    }

    pub async fn fetch(&self, request: Request) -> Result<Response, Failure> {
        match self.meet(Need::Fetch(request)).await {
            Answer::Response(response) => Ok(response),
            other => Err(unmet(other)),
        }
    }

    pub async fn wait(&self, milliseconds: u64) -> Result<(), Failure> {
        self.ask("wait", &milliseconds.to_string()).await.map(drop)
    }
}

fn unmet(answer: Answer) -> Failure {
    match answer {
        Answer::Failed(failure) => failure,
        _ => Failure::credential("the host did not do what the gate asked".into()),
    }
}

pub type Work = Pin<Box<dyn Future<Output = Result<String, Failure>>>>;

pub struct Task {
    host: Rc<Host>,
    work: Work,
    result: Option<Result<String, Failure>>,
}

impl Task {
    pub(crate) fn new(host: Rc<Host>, work: Work) -> Self {
        Self { host, work, result: None }
    }

    /// Takes the answer to the last need, and gives the next. The first answer is ignored.
    pub fn advance(&mut self, answer: Answer) -> Need {
        self.host.answer.set(Some(answer));
        if self.result.is_none()
            && let Poll::Ready(result) = self.work.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        {
            self.result = Some(result);
        }
        let unfinished = || Err(unmet(Answer::Text(None)));
        self.host.need.take().unwrap_or_else(|| Need::Done(self.result.clone().unwrap_or_else(unfinished)))
    }
}
