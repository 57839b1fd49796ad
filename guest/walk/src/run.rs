//! Lets an operation be written as straight-line `async` code while the host drives it step by
//! step. Each `await` parks its branch of the operation with one step, and the host's event wakes it.

use crate::pace::Pace;
use crate::shelves::Shelves;
use crate::tape::{Exchanged, Tape};
use alloc::rc::Rc;
use core::cell::{Cell, OnceCell, RefCell, RefMut};
use core::future::poll_fn;
use core::pin::Pin;
use core::task::{Context, Poll, Waker};
use lastpage_formats::prelude::*;
use lastpage_formats::{mark, to_json};
use lastpage_judge::Obligation;
pub use lastpage_judge::read::reply::Response;
use lastpage_source::Error;
use serde_json::{Value, json};

/// The wait when only deferred fetches can wake the run. They cut it short.
const IDLE_MS: u64 = 60_000;

/// All that the engine takes from its surroundings.
pub trait Platform {
    /// Milliseconds since 1970.
    fn wall_ms(&self) -> u64;
    /// Milliseconds on a clock that never goes back.
    fn steady_ms(&self) -> u64;
    /// Fills `bytes` with randomness fit for keys.
    fn random(&self, bytes: &mut [u8]);
}

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<String>,
    pub timeout_ms: u64,
    pub max_body_bytes: u64,
}

#[derive(Debug)]
pub struct Entry {
    pub level: &'static str,
    pub message: String,
    pub fields: String,
    pub topic: Topic,
}

/// What an entry is about. A host is not told; it is for operations that run walks of their own.
#[derive(Debug, Clone, PartialEq)]
pub enum Topic {
    /// Why this obligation is open, and what would close it.
    Open(Obligation),
    /// Something that is wrong with the source, and that the walk allows for.
    Remark,
    /// Why the walk has stopped.
    Stop,
    /// A request will be made again, after this fault.
    Retry(String),
    Other,
}

#[derive(Debug)]
pub struct Item {
    pub key: String,
    pub value: String,
    pub lifetime_ms: Option<u64>,
}

#[derive(Debug)]
pub enum Step {
    Fetch(Request),
    Wait(u64),
    Emit(String),
    Log(Entry),
    Load(String),
    Store(Item),
    Done(String),
}

#[derive(Debug)]
pub enum Event {
    Proceed,
    Response(Response),
    Failed { code: String, message: String },
    Loaded(Option<String>),
    Cancel,
}

/// An operation's way out to the host.
#[derive(Clone)]
pub struct Io {
    mailbox: Rc<Mailbox>,
    relay: Option<Rc<dyn Relay>>,
    tape: Option<Rc<RefCell<Tape>>>,
    call_off: Option<Rc<Cell<CallOff>>>,
}

/// Cancels one branch of an operation: these of its steps end at once, as if the host had cancelled them.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) enum CallOff {
    #[default]
    Nothing,
    Waits,
    WaitsAndFetches,
}

/// Stands between an operation and the host, and answers its fetches.
pub trait Relay {
    /// `io` leads on to the host.
    fn fetch<'a>(&'a self, io: &'a Io, request: Request) -> Pin<Box<dyn Future<Output = Event> + 'a>>;
}

struct Mailbox {
    platform: Box<dyn Platform>,
    shelves: OnceCell<Shelves>,
    /// Steps that the host has not been given yet.
    asked: RefCell<Vec<(Step, Answer)>>,
    cancelled: Cell<bool>,
    deferred: Cell<u32>,
    has_seen_marks: Cell<bool>,
    pace: Pace,
    provider_ahead_ms: Cell<Option<u64>>,
}

/// Where a parked branch looks for its event.
type Answer = Rc<Cell<Option<Event>>>;

impl Io {
    fn to(mailbox: Rc<Mailbox>) -> Self {
        Self { mailbox, relay: None, tape: None, call_off: None }
    }

    pub(crate) fn with_call_off(self, call_off: Rc<Cell<CallOff>>) -> Self {
        Self { call_off: Some(call_off), ..self }
    }

    fn has_called_off(&self, steps: CallOff) -> bool {
        self.call_off.as_ref().is_some_and(|call_off| call_off.get() >= steps)
    }

    pub fn through(&self, relay: Rc<dyn Relay>) -> Self {
        Self { relay: Some(relay), ..Self::to(self.mailbox.clone()) }
    }

    /// The same way out, with a tape of its own if `records`.
    pub(crate) fn with_tape(&self, records: bool) -> Self {
        Self { tape: records.then(Rc::default), ..self.clone() }
    }

    /// None unless the walk is being recorded.
    pub(crate) fn tape(&self) -> Option<RefMut<'_, Tape>> {
        self.tape.as_ref().map(|tape| tape.borrow_mut())
    }

    pub(crate) fn is_recorded(&self) -> bool {
        self.tape.is_some()
    }

    pub(crate) fn take_tape(&self) -> Option<Tape> {
        self.tape.as_ref().map(|tape| tape.take())
    }

    pub async fn ask(&self, step: Step) -> Event {
        let step = match (step, &self.relay) {
            (Step::Fetch(request), Some(relay)) => {
                return relay.fetch(&Self::to(self.mailbox.clone()), request).await;
            }
            (Step::Log(entry), _) => Step::Log(Entry { message: mark::untagged(&entry.message), ..entry }),
            (step, _) => step,
        };
        let copy = if let (Step::Fetch(request), Some(_)) = (&step, &self.tape) {
            Some(request.clone())
        } else {
            None
        };
        let is_ended_by = match step {
            Step::Wait(_) => Some(CallOff::Waits),
            Step::Fetch(_) => Some(CallOff::WaitsAndFetches),
            _ => None,
        };
        let called_off = || is_ended_by.filter(|steps| self.has_called_off(*steps)).map(|_| Event::Cancel);
        let answer = Answer::default();
        self.mailbox.asked.borrow_mut().push((step, answer.clone()));
        let outcome = poll_fn(|_| answer.take().or_else(called_off).map_or(Poll::Pending, Poll::Ready)).await;
        if let Some((mut tape, request)) = self.tape().zip(copy) {
            tape.note(Exchanged::new(self.wall_ms(), request, &outcome));
        }
        outcome
    }

    pub async fn log(&self, level: &'static str, message: impl Into<String>, fields: Value) {
        self.ask(Step::Log(Entry {
            level,
            message: message.into(),
            fields: to_json(&fields),
            topic: Topic::Other,
        }))
        .await;
    }

    pub async fn warn(&self, message: impl Into<String>) {
        self.log("warn", message, json!({})).await;
    }

    pub async fn info(&self, message: impl Into<String>) {
        self.log("info", message, json!({})).await;
    }

    pub async fn load(&self, key: String) -> Result<Option<String>, Error> {
        match self.ask(Step::Load(key)).await {
            Event::Loaded(value) => Ok(value),
            other => Err(store_failure(other)),
        }
    }

    pub async fn store(&self, key: String, value: String, lifetime_ms: Option<u64>) -> Result<(), Error> {
        match self.ask(Step::Store(Item { key, value, lifetime_ms })).await {
            Event::Proceed => Ok(()),
            other => Err(store_failure(other)),
        }
    }

    pub fn shelves(&self) -> &OnceCell<Shelves> {
        &self.mailbox.shelves
    }

    pub fn cancelled(&self) -> bool {
        self.mailbox.cancelled.get() || self.has_called_off(CallOff::Waits)
    }

    /// Whether the host has shown that it can have several fetches under way.
    pub fn defers(&self) -> bool {
        self.mailbox.deferred.get() > 0
    }

    /// From now on, a record may hold a redacted credential.
    pub fn expect_marks(&self) {
        self.mailbox.has_seen_marks.set(true);
    }

    pub fn has_seen_marks(&self) -> bool {
        self.mailbox.has_seen_marks.get()
    }

    pub fn pace(&self) -> &Pace {
        &self.mailbox.pace
    }

    /// How far the provider's clock is ahead of ours, once a reply has had a `Date`.
    pub(crate) fn provider_ahead_ms(&self) -> &Cell<Option<u64>> {
        &self.mailbox.provider_ahead_ms
    }

    pub fn wall_ms(&self) -> u64 {
        self.mailbox.platform.wall_ms()
    }

    pub fn steady_ms(&self) -> u64 {
        self.mailbox.platform.steady_ms()
    }

    pub fn random<const N: usize>(&self) -> [u8; N] {
        let mut bytes = [0; N];
        self.mailbox.platform.random(&mut bytes);
        bytes
    }
}

/// A run inside a run has the same clocks.
impl Platform for Io {
    fn wall_ms(&self) -> u64 {
        Io::wall_ms(self)
    }

    fn steady_ms(&self) -> u64 {
        Io::steady_ms(self)
    }

    fn random(&self, bytes: &mut [u8]) {
        bytes.fill_with(|| Io::random::<1>(self)[0]);
    }
}

fn store_failure(event: Event) -> Error {
    match event {
        Event::Failed { message, .. } => Error::new("store_failed", message),
        _ => Error::new("store_failed", "The host did not carry out a `load` or `store` step."),
    }
}

type Operation = Pin<Box<dyn Future<Output = Result<String, Error>>>>;

/// One operation in progress.
pub struct Run {
    io: Io,
    operation: Operation,
    result: Option<String>,
    /// Of the step that the host has now.
    current: Option<Answer>,
    /// Deferred fetches, by number.
    fetching: Vec<(u64, Answer)>,
    /// Branches that wait, by the time on the steady clock at which they wake.
    sleeping: Vec<(u64, Answer)>,
}

impl Run {
    pub fn new<F>(platform: Box<dyn Platform>, start: impl FnOnce(Io) -> F) -> Self
    where
        F: Future<Output = Result<String, Error>> + 'static,
    {
        let (shelves, asked, cancelled, deferred, has_seen_marks, pace, provider_ahead_ms) =
            Default::default();
        let mailbox = Mailbox {
            platform,
            shelves,
            asked,
            cancelled,
            deferred,
            has_seen_marks,
            pace,
            provider_ahead_ms,
        };
        let io = Io::to(Rc::new(mailbox));
        let (result, current, fetching, sleeping) = Default::default();
        Self { operation: Box::pin(start(io.clone())), io, result, current, fetching, sleeping }
    }

    /// Takes the outcome of the last step (`Proceed` at first) and gives the next step.
    pub fn advance(&mut self, event: Event) -> Step {
        if matches!(event, Event::Cancel) {
            self.cancel();
        }
        if let Some(answer) = self.current.take() {
            answer.set(Some(event));
        }
        if !self.sleeping.is_empty() {
            let now = self.io.steady_ms();
            answer_each(&mut self.sleeping, &|wakes_ms| wakes_ms <= now, &|| Event::Proceed);
        }
        if self.result.is_none() {
            let mut context = Context::from_waker(Waker::noop());
            if let Poll::Ready(outcome) = self.operation.as_mut().poll(&mut context) {
                let result = outcome.unwrap_or_else(|error| to_json(&json!({"error": error})));
                self.result = Some(mark::untagged(&result));
            }
        }
        self.result.clone().map_or_else(|| self.next_step(), Step::Done)
    }

    /// Sets the current fetch aside, and gives the number under which to settle it.
    pub fn defer(&mut self) -> u32 {
        let number = self.io.mailbox.deferred.get().saturating_add(1);
        self.io.mailbox.deferred.set(number);
        self.fetching.extend(self.current.take().map(|answer| (number.into(), answer)));
        number
    }

    pub fn settle(&mut self, fetch: u32, event: Event) {
        if let Some(at) = self.fetching.iter().position(|(number, _)| *number == u64::from(fetch)) {
            self.fetching.swap_remove(at).1.set(Some(event));
        }
    }

    fn cancel(&mut self) {
        self.io.mailbox.cancelled.set(true);
        for waiting in [&mut self.fetching, &mut self.sleeping] {
            answer_each(waiting, &|_| true, &|| Event::Cancel);
        }
        self.io.mailbox.asked.borrow_mut().retain(|(step, answer)| {
            let is_called_off = matches!(step, Step::Fetch(_) | Step::Wait(_));
            answer.set(is_called_off.then_some(Event::Cancel));
            !is_called_off
        });
    }

    fn next_step(&mut self) -> Step {
        let mut asked = self.io.mailbox.asked.borrow_mut();
        while !asked.is_empty() {
            match asked.remove(0) {
                // One branch's wait must not hold up the others.
                (Step::Wait(ms), answer) if self.io.defers() => {
                    self.sleeping.push((self.io.steady_ms().saturating_add(ms), answer))
                }
                (step, answer) => {
                    self.current = Some(answer);
                    return step;
                }
            }
        }
        let first_ms = self.sleeping.iter().map(|(wakes_ms, _)| *wakes_ms).min();
        Step::Wait(first_ms.map_or(IDLE_MS, |wakes_ms| wakes_ms.saturating_sub(self.io.steady_ms())))
    }
}

fn answer_each(waiting: &mut Vec<(u64, Answer)>, is_due: &dyn Fn(u64) -> bool, event: &dyn Fn() -> Event) {
    waiting.retain(|(key, answer)| {
        answer.set(is_due(*key).then(event));
        !is_due(*key)
    });
}
