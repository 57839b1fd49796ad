//! The one loop that carries out the component's steps, for every operation.

pub use crate::fetches::Canceller;

use crate::fetches::{Fetches, Upstream};
use crate::folder::Folder;
use crate::log::Log;
use crate::trace::Trace;
use crate::{Entry, Error, Event, Item, Refusal, Request, Run, Step, StopHandle, limits};
use anyhow::Result;
use serde_json::Value;
use std::sync::Arc;
use std::time::Duration;

/// Where a run's records and state go.
pub trait Outlet {
    fn emit(&mut self, _lines: &str) -> Result<()> {
        anyhow::bail!("this operation takes no records")
    }

    fn load(&mut self, _key: &str) -> Result<Option<String>> {
        anyhow::bail!("this operation has no store")
    }

    fn store(&mut self, _item: &Item) -> Result<()> {
        anyhow::bail!("this operation has no store")
    }

    fn log(&mut self, _entry: &Entry) {}

    /// The run is about to wait on the network, so nothing should stay locked.
    fn release(&mut self) {}
}

/// For runs that only give a result.
impl Outlet for () {}

/// A run of another source, whose result the first run has asked to load.
pub struct Errand {
    pub run: Run,
    pub client: Arc<dyn Upstream>,
    pub log: Log,
}

/// Starts the errand that this JSON describes.
type Errands = Box<dyn Fn(&str) -> Result<Errand> + Send>;

/// For runs that only read files.
struct Offline;

impl Upstream for Offline {
    fn origin(&self) -> &str {
        ""
    }

    fn fetch(&self, _: Request) -> Event {
        Event::Failed(Error { code: "not_granted".into(), message: "this operation makes no request".into() })
    }
}

pub struct Driver {
    fetches: Fetches,
    log: Log,
    pub trace: Trace,
    pub errands: Option<Errands>,
    /// Each takes the keys that begin with its name.
    pub folders: Vec<(&'static str, Folder)>,
    /// Why the outlet last failed.
    pub outlet_failure: Option<anyhow::Error>,
    /// The fields of the last `progress` entry, and of the last whose records were delivered.
    progress: [String; 2],
}

impl Driver {
    pub fn new(client: Arc<dyn Upstream>, log: &Log) -> Self {
        let (trace, errands, outlet_failure, progress) = Default::default();
        Self {
            fetches: Fetches::new(client, log),
            log: log.clone(),
            trace,
            errands,
            folders: Vec::new(),
            outlet_failure,
            progress,
        }
    }

    pub fn offline(log: &Log, folders: Vec<(&'static str, Folder)>) -> Self {
        Self { folders, ..Self::new(Arc::new(Offline), log) }
    }

    fn folder<'k>(&mut self, key: &'k str) -> Option<(&mut Folder, &'k str)> {
        let (name, rest) = key.split_once('/')?;
        self.folders.iter_mut().find(|(own, _)| *own == name).map(|(_, folder)| (folder, rest))
    }

    pub fn canceller(&self) -> Canceller {
        self.fetches.canceller.clone()
    }

    pub fn stop_handle(&self) -> StopHandle {
        let canceller = self.canceller();
        StopHandle::new(move || canceller.cancel())
    }

    /// Gives the run's result, as JSON. After a trap, a new instance gives an incomplete one.
    pub fn drive(&mut self, mut run: Run, outlet: &mut impl Outlet) -> Result<String> {
        self.progress = Default::default();
        let result = self.carry_out(&mut run, outlet);
        self.fetches.give_up();
        result.or_else(|trap| {
            let Some(mut successor) = run.abort(&self.progress[1]) else { return Err(trap) };
            self.log.warn(&format!("{trap:#}"));
            self.carry_out(&mut successor, outlet)
        })
    }

    fn load(&mut self, key: &str, outlet: &mut impl Outlet) -> Result<Option<String>> {
        if let Some(order) = key.strip_prefix("limit/") {
            return limits::swap(order).map(Some);
        }
        if key.starts_with("identity/") {
            outlet.release();
            return Ok(self.fetches.client().identity());
        }
        let (Some(order), Some(errands)) = (key.strip_prefix("call/"), &self.errands) else {
            return outlet.load(key);
        };
        outlet.release();
        let Errand { run, client, log } = errands(order)?;
        let ((client, log), progress) = (self.fetches.switch(client, log), self.progress.clone());
        let result = self.drive(run, outlet);
        self.fetches.switch(client, log);
        self.progress = progress;
        result.map(Some)
    }

    fn carry_out(&mut self, run: &mut Run, outlet: &mut impl Outlet) -> Result<String> {
        let mut event = self.fetches.proceed();
        loop {
            let outcome = match run.advance(&event)? {
                Step::Done(result) => return Ok(result),
                Step::Fetch(request) => {
                    outlet.release();
                    let event = self.fetches.proceed();
                    if matches!(event, Event::Proceed) {
                        self.fetches.start(run.defer()?, request, &self.trace);
                    }
                    Ok(event)
                }
                Step::Wait(milliseconds) => {
                    outlet.release();
                    if let Some((fetch, outcome)) = self.fetches.wait(Duration::from_millis(milliseconds)) {
                        run.settle(fetch, &outcome)?;
                    }
                    Ok(self.fetches.proceed())
                }
                Step::Emit(lines) => outlet.emit(&lines).map(|()| {
                    self.progress[1] = self.progress[0].clone();
                    self.fetches.proceed()
                }),
                Step::Load(key) => match self.folder(&key) {
                    Some((folder, key)) => Ok(answer(folder.load(key).map(|text| Event::Loaded(Some(text))))),
                    None => self.load(&key, outlet).map(Event::Loaded),
                },
                Step::Store(item) => match self.folder(&item.key) {
                    Some((folder, file)) => {
                        Ok(answer(folder.append(file, &item.value).map(|()| Event::Proceed)))
                    }
                    None => outlet.store(&item).map(|()| Event::Proceed),
                },
                Step::Log(entry) => {
                    outlet.log(&entry);
                    self.log.entry(&entry);
                    if entry.level == "progress" {
                        self.progress[0] = entry.fields;
                    }
                    Ok(self.fetches.proceed())
                }
            };
            event = outcome.unwrap_or_else(|error| {
                let message = format!("{error:#}");
                self.outlet_failure = Some(error);
                Event::Failed(Error { code: "outlet".into(), message })
            });
        }
    }
}

/// A folder's failure is the run's to explain, since it knows what the file was for.
fn answer(outcome: Result<Event>) -> Event {
    outcome
        .unwrap_or_else(|error| Event::Failed(Error { code: "outlet".into(), message: format!("{error:#}") }))
}

/// A run's result, unless it is an error.
pub fn parse_result(text: &str) -> Result<Value> {
    let result: Value = serde_json::from_str(text)?;
    let Some(error) = result.get("error") else { return Ok(result) };
    let message = [&error["message"], &error["hint"]]
        .into_iter()
        .filter_map(Value::as_str)
        .collect::<Vec<_>>()
        .join(" ");
    match error["code"].as_str() {
        Some("store_failed") => Err(anyhow::Error::msg(message)),
        _ => Err(Refusal::usage(message)),
    }
}
