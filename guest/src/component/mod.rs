//! Binds the engine to wit/lastpage.wit, and to the WASI clocks and random source.

mod allocator;
mod bare;
mod gate;

use core::cell::RefCell;
use exports::lastpage::paging::engine as wit;
use lastpage_formats::prelude::*;

wit_bindgen::generate!({ path: "../wit", world: "lastpage" });

struct Wasi;

impl crate::Platform for Wasi {
    fn wall_ms(&self) -> u64 {
        let now = wasi::clocks::wall_clock::now();
        now.seconds * 1000 + u64::from(now.nanoseconds / 1_000_000)
    }

    fn steady_ms(&self) -> u64 {
        wasi::clocks::monotonic_clock::now() / 1_000_000
    }

    fn random(&self, bytes: &mut [u8]) {
        bytes.copy_from_slice(&wasi::random::random::get_random_bytes(bytes.len() as u64));
    }
}

struct Engine;
struct Run(RefCell<crate::Run>);

fn export_run(started: Result<crate::Run, crate::Error>) -> Result<wit::Run, wit::Error> {
    Ok(wit::Run::new(Run(RefCell::new(started?))))
}

impl wit::Guest for Engine {
    type Run = Run;

    fn describe(source: String, options: String) -> Result<String, wit::Error> {
        Ok(crate::describe(&source, &options)?)
    }

    fn collect(source: String, options: String) -> Result<wit::Run, wit::Error> {
        export_run(crate::collect(Box::new(Wasi), &source, &options))
    }

    fn plan(source: String, options: String) -> Result<String, wit::Error> {
        Ok(crate::plan(Box::new(Wasi), &source, &options)?)
    }

    fn merge(source: String, options: String) -> Result<wit::Run, wit::Error> {
        export_run(crate::merge(Box::new(Wasi), &source, &options))
    }

    fn verify(source: String, manifest: String, options: String) -> Result<wit::Run, wit::Error> {
        export_run(crate::verify(Box::new(Wasi), &source, &manifest, &options))
    }

    fn replay(options: String) -> Result<wit::Run, wit::Error> {
        export_run(crate::replay(Box::new(Wasi), &options))
    }

    fn diff(options: String) -> Result<wit::Run, wit::Error> {
        export_run(crate::diff(Box::new(Wasi), &options))
    }

    fn to_csv(options: String) -> Result<wit::Run, wit::Error> {
        export_run(crate::to_csv(Box::new(Wasi), &options))
    }

    fn call_tool(source: String, options: String) -> Result<wit::Run, wit::Error> {
        export_run(crate::call_tool(Box::new(Wasi), &source, &options))
    }

    fn describe_tools(sources: String, options: String) -> Result<String, wit::Error> {
        Ok(crate::describe_tools(&sources, &options)?)
    }

    fn route_call(sources: String, options: String) -> Result<String, wit::Error> {
        Ok(crate::route_call(&sources, &options)?)
    }

    fn wrap_tools(tools: String, options: String) -> Result<String, wit::Error> {
        Ok(crate::wrap_tools(&tools, &options)?)
    }

    fn check_answer(report: String, answer: String) -> Result<String, wit::Error> {
        Ok(crate::check_answer(&report, &answer)?)
    }

    fn presets() -> String {
        crate::presets()
    }

    fn init(source: String, options: String) -> Result<wit::Run, wit::Error> {
        export_run(crate::init(Box::new(Wasi), &source, &options))
    }

    fn init_openapi(document: String, options: String) -> Result<String, wit::Error> {
        Ok(crate::init_openapi(&document, &options)?)
    }

    fn doctor(source: String, options: String) -> Result<wit::Run, wit::Error> {
        export_run(crate::doctor(Box::new(Wasi), &source, &options))
    }

    fn limit_memory(mebibytes: u32) {
        allocator::limit(mebibytes);
    }
}

impl wit::GuestRun for Run {
    fn advance(&self, event: wit::Event) -> wit::Step {
        self.0.borrow_mut().advance(event.into()).into()
    }

    fn defer(&self) -> u32 {
        self.0.borrow_mut().defer()
    }

    fn settle(&self, fetch: u32, event: wit::Event) {
        self.0.borrow_mut().settle(fetch, event.into())
    }
}

impl From<crate::Error> for wit::Error {
    fn from(error: crate::Error) -> Self {
        let hint = error.hint.map(|hint| format!(" {hint}")).unwrap_or_default();
        Self { code: error.code.into(), message: error.message + &hint }
    }
}

impl From<wit::Event> for crate::Event {
    fn from(event: wit::Event) -> Self {
        match event {
            wit::Event::Proceed => Self::Proceed,
            wit::Event::Response(wit::Response { status, headers, body }) => {
                Self::Response(crate::Response { status, headers, body })
            }
            wit::Event::Failed(wit::Error { code, message }) => Self::Failed { code, message },
            wit::Event::Loaded(value) => Self::Loaded(value),
            wit::Event::Cancel => Self::Cancel,
        }
    }
}

impl From<crate::Step> for wit::Step {
    fn from(step: crate::Step) -> Self {
        use crate::{Entry, Item, Request, Step};
        match step {
            Step::Fetch(Request { method, url, headers, body, timeout_ms, max_body_bytes }) => {
                Self::Fetch(wit::Request { method, url, headers, body, timeout_ms, max_body_bytes })
            }
            Step::Wait(milliseconds) => Self::Wait(milliseconds),
            Step::Emit(lines) => Self::Emit(lines),
            Step::Log(Entry { level, message, fields, .. }) => {
                Self::Log(wit::Entry { level: level.into(), message, fields })
            }
            Step::Load(key) => Self::Load(key),
            Step::Store(Item { key, value, lifetime_ms }) => {
                Self::Store(wit::Item { key, value, lifetime_ms })
            }
            Step::Done(result) => Self::Done(result),
        }
    }
}

export!(Engine);
