//! Drives the engine against a simulated API, on a simulated clock.

use crate::api::Api;
use crate::folder::Folder;
use crate::scenario::Scenario;
use fastrand::Rng;
use lastpage_guest::{Event, Platform, Step};
use serde_json::{Value, json};
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub const WALL_MS: u64 = 1_800_000_000_000;
/// A walk that chases a busy list is stopped by the time limit, after this many requests.
const MOST_REQUESTS: u64 = 1000;
const REQUEST_MS: u64 = 3_600_000 / MOST_REQUESTS;

#[derive(Default)]
pub struct Time(AtomicU64);

impl Time {
    pub fn now(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub fn pass(&self, milliseconds: u64) {
        self.0.fetch_add(milliseconds, Ordering::Relaxed);
    }
}

/// One operation of the engine, as wit/ describes it.
pub trait Run {
    fn advance(&mut self, event: Event) -> Step;

    fn defer(&mut self) -> u32;

    fn settle(&mut self, fetch: u32, event: Event);
}

impl Run for lastpage_guest::Run {
    fn advance(&mut self, event: Event) -> Step {
        self.advance(event)
    }

    fn defer(&mut self) -> u32 {
        self.defer()
    }

    fn settle(&mut self, fetch: u32, event: Event) {
        self.settle(fetch, event)
    }
}

/// The engine, built natively or as the real component.
pub trait Component {
    fn collect(&self, time: Arc<Time>, source: &str, options: &str) -> Box<dyn Run>;

    fn replay(&self) -> Box<dyn Run>;
}

pub struct Native;

struct Surroundings(Arc<Time>, RefCell<Rng>);

impl Platform for Surroundings {
    fn wall_ms(&self) -> u64 {
        WALL_MS
    }

    fn steady_ms(&self) -> u64 {
        self.0.now()
    }

    fn random(&self, bytes: &mut [u8]) {
        self.1.borrow_mut().fill(bytes);
    }
}

impl Component for Native {
    fn collect(&self, time: Arc<Time>, source: &str, options: &str) -> Box<dyn Run> {
        let platform = Box::new(Surroundings(time, Rng::with_seed(1).into()));
        Box::new(lastpage_guest::collect(platform, source, options).unwrap())
    }

    fn replay(&self) -> Box<dyn Run> {
        let platform = Box::new(Surroundings(Arc::default(), Rng::with_seed(1).into()));
        Box::new(lastpage_guest::replay(platform, "{}").unwrap())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Interruptions {
    None,
    /// The process dies after each request's checkpoint.
    AtEveryCheckpoint,
    /// Limits, cancels and deaths, at any step.
    Anywhere,
}

pub struct Outcome {
    pub records: Vec<Value>,
    pub report: Value,
    pub api: Api,
}

pub fn walk(component: &dyn Component, scenario: &Scenario, interruptions: Interruptions) -> Outcome {
    walk_into(None, component, scenario, interruptions)
}

/// As `walk`, and leaves the last run's receipt in `receipt`.
pub fn walk_into(
    mut receipt: Option<&mut Folder>,
    component: &dyn Component,
    scenario: &Scenario,
    interruptions: Interruptions,
) -> Outcome {
    let time = Arc::new(Time::default());
    let source = scenario.source();
    let (mut api, mut random) = (Api::new(scenario), Rng::with_seed(scenario.seed ^ 0x5eed));
    let (mut lines, mut committed, mut store) = (String::new(), 0, HashMap::new());
    loop {
        lines.truncate(committed);
        let mut options = json!({"checkpoint": interruptions != Interruptions::None, "key": "k".repeat(32)});
        options["receipt"] = receipt.as_deref_mut().map(std::mem::take).is_some().into();
        let interrupts = interruptions == Interruptions::Anywhere && u64::from(api.requests) < MOST_REQUESTS;
        if interrupts && random.bool() {
            options[if random.bool() { "max_pages" } else { "max_records" }] = random.u32(1..30).into();
        }
        let mut run = component.collect(time.clone(), &source, &options.to_string());
        let (mut event, requests_before, mut under_way) = (Event::Proceed, api.requests, Vec::new());
        let result = loop {
            let step = run.advance(event);
            if let Some(answer) = receipt.as_mut().and_then(|receipt| receipt.answer(&step)) {
                event = answer;
                continue;
            }
            let may_cancel = !matches!(step, Step::Load(_) | Step::Store(_));
            let may_die = !matches!(step, Step::Load(_));
            event = Event::Proceed;
            match step {
                Step::Done(result) => {
                    api.given_up += under_way.len() as u32;
                    break Some(result);
                }
                Step::Fetch(request) if scenario.concurrency > 1 => {
                    under_way.push((run.defer(), request.url));
                    assert!(under_way.len() <= scenario.concurrency, "too many at once: {scenario:?}");
                    api.most_at_once = api.most_at_once.max(under_way.len());
                }
                // The API serves them in any order, and its list may change between any two.
                Step::Wait(_) if !under_way.is_empty() => {
                    let (fetch, url) = under_way.swap_remove(random.usize(..under_way.len()));
                    time.pass(REQUEST_MS);
                    run.settle(fetch, api.answer(&url));
                }
                Step::Fetch(request) => {
                    time.pass(REQUEST_MS);
                    event = api.answer(&request.url);
                }
                Step::Wait(milliseconds) => time.pass(milliseconds),
                Step::Emit(more) => lines += &more,
                Step::Log(entry) if entry.message.is_empty() => {}
                Step::Log(entry) => api.transcript.push(entry.message),
                Step::Load(key) => event = Event::Loaded(store.get(&key).cloned()),
                Step::Store(item) => {
                    assert!(
                        store.insert(item.key, item.value).is_none(),
                        "a checkpoint key was written twice"
                    );
                    committed = lines.len();
                    if interruptions == Interruptions::AtEveryCheckpoint && api.requests > requests_before {
                        break None;
                    }
                }
            }
            match random.u8(..30) {
                0 if interrupts && may_die => break None,
                1 if interrupts && may_cancel => event = Event::Cancel,
                _ => {}
            }
        };
        let report: Value = result.map_or(Value::Null, |result| serde_json::from_str(&result).unwrap());
        let goes_on =
            ["page_limit", "record_limit", "cancelled"].iter().any(|reason| report["reason"] == *reason);
        if !report.is_null() && !goes_on {
            let records = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
            return Outcome { records, report, api };
        }
    }
}
