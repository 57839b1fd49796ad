//! Lets the simulation drive the real component, whose steps and events are WIT's types.

use lastpage::{Clock, Engine, Event, Step};
use lastpage_guest as native;
use lastpage_simulation::host::{Component, Run, Time, WALL_MS};
use std::sync::Arc;
use std::time::Duration;

pub struct Real(pub Engine);

pub struct SimulatedClock(pub Arc<Time>);

impl Clock for SimulatedClock {
    fn wall(&self) -> Duration {
        Duration::from_millis(WALL_MS)
    }

    fn steady(&self) -> Duration {
        Duration::from_millis(self.0.now())
    }
}

impl Component for Real {
    fn collect(&self, time: Arc<Time>, source: &str, options: &str) -> Box<dyn Run> {
        Box::new(RealRun(self.0.with_clock(Arc::new(SimulatedClock(time))).collect(source, options).unwrap()))
    }

    fn replay(&self) -> Box<dyn Run> {
        Box::new(RealRun(self.0.replay("{}").unwrap()))
    }
}

struct RealRun(lastpage::Run);

impl Run for RealRun {
    fn advance(&mut self, outcome: native::Event) -> native::Step {
        step(self.0.advance(&event(outcome)).unwrap())
    }

    fn defer(&mut self) -> u32 {
        self.0.defer().unwrap()
    }

    fn settle(&mut self, fetch: u32, outcome: native::Event) {
        self.0.settle(fetch, &event(outcome)).unwrap()
    }
}

pub fn event(event: native::Event) -> Event {
    match event {
        native::Event::Proceed => Event::Proceed,
        native::Event::Response(native::Response { status, headers, body }) => {
            Event::Response(lastpage::Response { status, headers, body })
        }
        native::Event::Failed { code, message } => Event::Failed(lastpage::Error { code, message }),
        native::Event::Loaded(value) => Event::Loaded(value),
        native::Event::Cancel => Event::Cancel,
    }
}

fn step(step: Step) -> native::Step {
    match step {
        Step::Fetch(lastpage::Request { method, url, headers, body, timeout_ms, max_body_bytes }) => {
            native::Step::Fetch(native::Request { method, url, headers, body, timeout_ms, max_body_bytes })
        }
        Step::Wait(milliseconds) => native::Step::Wait(milliseconds),
        Step::Emit(lines) => native::Step::Emit(lines),
        Step::Log(lastpage::Entry { message, fields, .. }) => {
            native::Step::Log(native::Entry { level: "info", message, fields, topic: native::Topic::Other })
        }
        Step::Load(key) => native::Step::Load(key),
        Step::Store(lastpage::Item { key, value, lifetime_ms }) => {
            native::Step::Store(native::Item { key, value, lifetime_ms })
        }
        Step::Done(result) => native::Step::Done(result),
    }
}
