//! A host with no I/O, which holds every step to the contract in wit/.

use crate::folder::Folder;
use lastpage_guest::{Error, Event, Platform, Request, Response, Run, Step};
use serde_json::Value;
use serde_json::value::RawValue;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use url::Url;

pub const ORIGIN: &str = "http://api.test";
pub const KEY: &str = "a key for fuzzing, of 32 characters";
const FETCH_MS: u64 = 100;
/// Far more than the page limit of any target allows.
const MOST_STEPS: usize = 20_000;

/// A clock that moves only in fetches and waits, and a counter for randomness, so that every finding replays.
#[derive(Clone, Default)]
pub struct Surroundings {
    elapsed_ms: Rc<Cell<u64>>,
    draws: Rc<Cell<u64>>,
}

impl Platform for Surroundings {
    fn wall_ms(&self) -> u64 {
        1_767_225_600_000 + self.elapsed_ms.get()
    }

    fn steady_ms(&self) -> u64 {
        self.elapsed_ms.get()
    }

    fn random(&self, bytes: &mut [u8]) {
        self.draws.update(|draws| draws + 1);
        let drawn = self.draws.get().to_le_bytes();
        bytes.iter_mut().zip(drawn.iter().cycle()).for_each(|(byte, drawn)| *byte = *drawn);
    }
}

#[derive(Default)]
pub struct Host {
    surroundings: Surroundings,
    /// Where every request must go. Without it, wherever the first one goes.
    pub origin: Option<String>,
    pub store: BTreeMap<String, String>,
    pub receipt: Folder,
    /// Runs the call for the other side of a join, given its options.
    pub joins: Option<Rc<dyn Fn(Value) -> Value>>,
    pub records: Vec<String>,
    /// State has been forged with the key, so what comes out of it may be nonsense.
    pub forged: bool,
}

impl Host {
    pub fn new() -> Self {
        Self { origin: Some(ORIGIN.into()), ..Self::default() }
    }

    /// A host with the same time and store, from which nothing reaches this one.
    pub fn fork(&self) -> Self {
        let Surroundings { elapsed_ms, draws } = &self.surroundings;
        let (elapsed_ms, draws) = (Rc::new(elapsed_ms.get().into()), Rc::new(draws.get().into()));
        Self {
            surroundings: Surroundings { elapsed_ms, draws },
            origin: self.origin.clone(),
            store: self.store.clone(),
            receipt: self.receipt.clone(),
            joins: self.joins.clone(),
            records: self.records.clone(),
            forged: self.forged,
        }
    }

    /// The operation's result, or its refusal as `{"error": …}`.
    pub fn run(
        &mut self,
        start: impl FnOnce(Box<dyn Platform>) -> Result<Run, Error>,
        mut api: impl FnMut(&Request) -> Response,
    ) -> Value {
        let mut run = match start(Box::new(self.surroundings.clone())) {
            Ok(run) => run,
            Err(error) => return serde_json::json!({"error": error}),
        };
        let mut event = Event::Proceed;
        for _ in 0..MOST_STEPS {
            let step = run.advance(std::mem::replace(&mut event, Event::Proceed));
            match step {
                Step::Fetch(request) => {
                    self.check_request(&request);
                    self.surroundings.elapsed_ms.update(|elapsed| elapsed + FETCH_MS);
                    event = Event::Response(api(&request));
                }
                Step::Wait(ms) => self.surroundings.elapsed_ms.update(|elapsed| elapsed + ms),
                Step::Emit(_) if self.forged => {}
                Step::Emit(lines) => {
                    let lines = lines.strip_suffix('\n').expect("each line has its line feed");
                    lines.split('\n').for_each(assert_json);
                    self.records.extend(lines.split('\n').map(Into::into));
                }
                Step::Log(entry) => assert_json(&entry.fields),
                Step::Load(key) => event = self.load(&key),
                Step::Store(item) => match item.key.strip_prefix("receipt/") {
                    Some(file) => *self.receipt.0.entry(file.into()).or_default() += &item.value,
                    None => drop(self.store.insert(item.key, item.value)),
                },
                Step::Done(result) => {
                    assert_json(&result);
                    // JSON allows more than `Value` holds, such as half a surrogate pair.
                    return serde_json::from_str(&result).unwrap_or_default();
                }
            }
        }
        panic!("the run does not end");
    }

    fn load(&self, key: &str) -> Event {
        match (key.split_once('/'), &self.joins) {
            (Some(("receipt", file)), _) => self.receipt.load(file),
            (Some(("call", call)), Some(join)) => {
                let mut call: Value = serde_json::from_str(call).expect("a call");
                Event::Loaded(Some(join(call["options"].take()).to_string()))
            }
            _ => Event::Loaded(self.store.get(key).cloned()),
        }
    }

    fn check_request(&mut self, request: &Request) {
        if self.forged {
            return;
        }
        let url = Url::parse(&request.url).unwrap_or_else(|_| panic!("not a URL: {}", request.url));
        let origin = url.origin().ascii_serialization();
        assert_eq!(&origin, self.origin.get_or_insert_with(|| origin.clone()), "a request leaves the origin");
        assert!(request.url.bytes().all(|byte| byte.is_ascii_graphic()), "unsendable: {:?}", request.url);
        for (name, value) in &request.headers {
            let splits = |text: &str| text.contains(['\r', '\n', '\0']);
            assert!(!splits(name) && !splits(value), "a header would split: {name:?}: {value:?}");
        }
        // The engine names a body's type last. It may also be a form or plain text.
        if request
            .headers
            .last()
            .is_some_and(|(name, kind)| name == "Content-Type" && kind == "application/json")
        {
            request.body.iter().for_each(|body| assert_json(body));
        }
    }
}

pub fn is_json(text: &str) -> bool {
    serde_json::from_str::<&RawValue>(text).is_ok()
}

pub fn assert_json(text: &str) {
    assert!(is_json(text), "not JSON: {text:?}");
}

pub fn ok(body: impl Into<String>) -> Response {
    Response { status: 200, headers: Vec::new(), body: Some(body.into()) }
}
