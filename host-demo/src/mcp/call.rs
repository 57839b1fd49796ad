//! Runs one call of a source's tool, however it has arrived.

use super::scans::{self, Scans};
use super::seats::Seats;
use crate::driver::{Canceller, Driver, Outlet};
use crate::http::Client;
use crate::log::{Log, Pacer, Progress};
use crate::source::Source;
use crate::store::Store;
use crate::toolbox::{Order, Toolbox};
use crate::trace::Trace;
use crate::{Engine, Entry, Item};
use anyhow::Result;
use serde_json::{Value, json};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub struct Shared {
    pub engine: Engine,
    /// What every call passes to the component.
    pub options: Value,
    pub store: Store,
    pub scans: Scans,
    pub seats: Seats,
    pub log: Log,
}

pub struct Caller {
    pub name: String,
    /// Their name at the issuer, if that is who vouches for them.
    pub subject: Option<String>,
    pub toolbox: Arc<Toolbox>,
    /// Held from a load to the store that follows it, so that parallel calls lose no update.
    pub updating: Mutex<()>,
    pub seats: Seats,
}

/// What is known of a call apart from its arguments.
#[derive(Default)]
pub struct Circumstances<'a> {
    pub turn: Option<&'a str>,
    /// For a seat. It counts against the call's time.
    pub waited: Duration,
    pub traceparent: Option<&'a str>,
}

pub struct Call {
    shared: Arc<Shared>,
    caller: Arc<Caller>,
    order: Order,
    options: Value,
    driver: Driver,
}

impl Call {
    pub fn new(
        shared: &Arc<Shared>,
        caller: &Arc<Caller>,
        tool: &str,
        arguments: Value,
        order: Order,
        circumstances: Circumstances,
    ) -> Result<Self> {
        let source = caller.toolbox.source(&order)?;
        let mut options = shared.options.clone();
        for (name, value) in [
            ("arguments", arguments),
            ("caller", json!(caller.name)),
            ("turn", json!(circumstances.turn)),
            ("waited_ms", json!(circumstances.waited.as_millis() as u64)),
            // A job lives on one machine, and the next call may reach another.
            ("background", json!(source.about.written_secret.is_none() && shared.store.is_local())),
        ] {
            options[name] = value;
        }
        let mut driver = caller.toolbox.driver(&order, &options)?;
        driver.trace = Trace::tool_call(tool, circumstances.traceparent);
        Ok(Self { shared: shared.clone(), caller: caller.clone(), order, options, driver })
    }

    pub fn canceller(&self) -> Canceller {
        self.driver.canceller()
    }

    /// Gives the result as text and as JSON.
    pub fn run(self, on_progress: &dyn Fn(Progress)) -> Result<(String, Value)> {
        let Self { shared, caller, order, options, mut driver } = self;
        let mut outlet = CallOutlet {
            shared: &shared,
            source: caller.toolbox.source(&order)?,
            client: caller.toolbox.client(&order)?,
            caller: &caller,
            held: None,
            on_progress,
            pacer: Pacer::default(),
        };
        let text = driver.drive(caller.toolbox.start(&order, &options)?, &mut outlet)?;
        let result = serde_json::from_str(&text)?;
        driver.trace.end(&result);
        Ok((text, result))
    }
}

struct CallOutlet<'a> {
    shared: &'a Arc<Shared>,
    source: &'a Source,
    client: &'a Arc<Client>,
    caller: &'a Caller,
    held: Option<MutexGuard<'a, ()>>,
    on_progress: &'a dyn Fn(Progress),
    pacer: Pacer,
}

impl Outlet for CallOutlet<'_> {
    fn emit(&mut self, request: &str) -> Result<()> {
        self.release();
        scans::keep_running(self.shared, self.source, self.client, self.caller, request)
    }

    fn load(&mut self, key: &str) -> Result<Option<String>> {
        if let Some(job) = key.strip_prefix("job/poll/") {
            self.release();
            return scans::poll(self.shared, self.client, self.caller, job);
        }
        if let Some(job) = key.strip_prefix("job/pause/") {
            self.release();
            return scans::pause(self.shared, job).map(|()| None);
        }
        self.held.get_or_insert_with(|| self.caller.updating.lock().unwrap_or_else(PoisonError::into_inner));
        self.shared.store.get(key)
    }

    fn store(&mut self, item: &Item) -> Result<()> {
        self.shared.store.put(&self.caller.name, item).map(|()| self.release())
    }

    fn release(&mut self) {
        self.held = None;
    }

    fn log(&mut self, entry: &Entry) {
        self.pacer.due(entry).into_iter().for_each(self.on_progress);
    }
}
