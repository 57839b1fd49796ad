//! Takes jobs from the store and runs them, one at a time.

use super::store::random_name;
use super::{Job, JobStore, Presence, Task, verdict_of};
use crate::credential::Holder;
use crate::driver::parse_result;
use crate::driver::{Driver, Outlet};
use crate::folder::NewReceipt;
use crate::grants::Grants;
use crate::http::{Client, Grant};
use crate::log::Log;
use crate::source::Source;
use crate::store::Store;
use crate::{Engine, Entry, Item, Run, home};
use anyhow::{Result, ensure};
use serde_json::Value;
use std::fs;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

const LOOK_EVERY: Duration = Duration::from_millis(200);
const HEARTBEAT: Duration = Duration::from_millis(500);
/// A shorter wait for the provider is over before anybody could be told of it.
const NOTABLE_WAIT_MS: i64 = 2000;

pub struct Worker<'a> {
    pub name: String,
    engine: &'a Engine,
    store: &'a JobStore,
    log: &'a Log,
    key: String,
    /// The owner vouches that changed credentials are the same accounts'.
    pub same_account: bool,
    /// For a worker of one job: its caller's client in the server, which has their newest token.
    pub client: Option<Arc<Client>>,
}

impl<'a> Worker<'a> {
    pub fn new(engine: &'a Engine, store: &'a JobStore, log: &'a Log) -> Result<Self> {
        Ok(Self {
            name: random_name()?,
            engine,
            store,
            log,
            key: home::key()?,
            same_account: false,
            client: None,
        })
    }

    /// Runs every job, or `only` one. An error is the store's; a job's own failure goes into the job.
    pub fn work(&self, only: Option<&str>, until_idle: bool) -> Result<()> {
        Presence::sweep(self.store);
        'looking: loop {
            let unfinished = self.store.unfinished(only)?;
            if unfinished.is_empty() && until_idle {
                return Ok(());
            }
            for (id, holder) in unfinished {
                if self.take_on(&id, holder.as_deref())? {
                    continue 'looking;
                }
            }
            std::thread::sleep(LOOK_EVERY);
        }
    }

    /// Runs the job, unless its `holder` is alive or another worker is quicker. Says whether it did.
    pub fn take_on(&self, id: &str, holder: Option<&str>) -> Result<bool> {
        if holder.is_some_and(|holder| Presence::is_alive(self.store, holder, id)) {
            return Ok(false);
        }
        let _presence = Presence::take(self.store, &self.name, id)?;
        if !self.store.claim(id, &self.name, holder)? {
            return Ok(false);
        }
        self.run(&self.store.get(id)?).inspect_err(|_| drop(self.store.release(&self.name)))?;
        Ok(true)
    }

    /// For a process that is about to exit: puts the job of its worker back in the queue.
    pub fn stand_down(name: &str) -> Result<()> {
        let store = JobStore::open()?;
        let held = store.unfinished(None)?.into_iter().filter(|(_, holder)| holder.as_deref() == Some(name));
        store.release(name)?;
        held.for_each(|(id, _)| drop(fs::remove_file(Presence::path(&store, name, &id))));
        Ok(())
    }

    fn run(&self, job: &Job) -> Result<()> {
        if job.task.same_account {
            self.store.use_up_same_account(&job.id)?;
        }
        let cursors = job.task.is_scan().then(Store::local).transpose()?;
        let mut pages = Pages {
            worker: self,
            id: &job.id,
            cursors,
            caller: job.task.options["caller"].as_str().unwrap_or_default(),
            records: String::new(),
            progress: None,
            warning: None,
            is_lost: false,
        };
        let outcome = match self.prepare(job) {
            Ok((run, mut driver, receipt)) => {
                let result = self.drive(job, run, &mut driver, &mut pages);
                match driver.outlet_failure {
                    Some(_) if pages.is_lost => return Ok(()),
                    Some(failure) => return Err(failure),
                    None => result.and_then(|text| {
                        let verdict = verdict_of(parse_result(&text)?);
                        receipt.map(NewReceipt::finish).transpose().map(|_| (verdict, text))
                    }),
                }
            }
            Err(error) => Err(error),
        };
        let (state, result, said, problem) = match &outcome {
            Ok((verdict, text)) => {
                let state = match verdict["reason"].as_str() {
                    _ if verdict["complete"] == true => "complete",
                    Some("cancelled") => "cancelled",
                    _ => "incomplete",
                };
                let statement = verdict["statement"].as_str().unwrap_or_default().to_owned();
                (state, Some(text.as_str()), statement, pages.warning.filter(|_| state != "complete"))
            }
            Err(error) => ("failed", None, format!("{error:#}"), Some(format!("{error:#}"))),
        };
        if self.store.finish(&job.id, &self.name, state, result, problem.as_deref())? {
            self.log.say(&format!("Job {} is {state}. {said}", job.id));
        }
        Ok(())
    }

    /// The credential is looked for only now, with each request.
    fn prepare(&self, job: &Job) -> Result<(Run, Driver, Option<NewReceipt>)> {
        let Task { name, source, folder, grants, options, subject, same_account, receipt } = &job.task;
        let source = Source::new(self.engine, source.clone(), name, Some(folder.clone()))?;
        let mut options = options.clone();
        options["key"] = self.key.as_str().into();
        options["receipt"] = receipt.is_some().into();
        // A job that is only being wound up reads nothing, so it needs no credential and keeps its binding.
        options["same_account"] = (self.same_account || *same_account || job.is_to_cancel).into();
        let grants = grants.as_deref().filter(|_| !job.is_to_cancel).map(Grants::read).transpose()?;
        let grant = match subject {
            _ if job.is_to_cancel => Grant::default(),
            Some(subject) => {
                let issuer =
                    options["caller"].as_str().and_then(|name| name.split_once('#')).unwrap_or_default().0;
                let holder = Holder { caller: subject.clone(), issuer: issuer.into(), ..Holder::default() };
                Grant { holder, ..source.grant_to_anyone(grants.as_ref())? }
            }
            None => {
                source.grant(grants.as_ref().map(|file| file.of(options["caller"].as_str().unwrap_or(""))))?
            }
        };
        let client = match &self.client {
            Some(client) if !job.is_to_cancel => client.clone(),
            _ => Client::new(self.engine, grant)?.into(),
        };
        let start = if job.task.is_scan() { Engine::call_tool } else { Engine::collect };
        let run = start(self.engine, &source.text, &source.options(options))?;
        let mut driver = Driver::new(client, self.log);
        let receipt = receipt.as_deref().map(NewReceipt::begin).transpose()?;
        driver.folders.extend(receipt.as_ref().map(|receipt| ("receipt", receipt.folder())));
        Ok((run, driver, receipt))
    }

    fn drive(&self, job: &Job, run: Run, driver: &mut Driver, pages: &mut Pages) -> Result<String> {
        let (canceller, (running, ended)) = (driver.canceller(), channel::<()>());
        if job.is_to_cancel {
            canceller.cancel();
        }
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let mut is_cancelled = job.is_to_cancel;
                while ended.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                    // If the store is at fault, the next commit says so.
                    if !self.store.heartbeat(&job.id, &self.name).unwrap_or(true) && !is_cancelled {
                        is_cancelled = true;
                        canceller.cancel();
                    }
                }
            });
            let _running = running;
            driver.drive(run, pages)
        })
    }
}

/// Holds a page's records back until its checkpoint comes.
struct Pages<'a> {
    worker: &'a Worker<'a>,
    id: &'a str,
    /// Where a scan says how far it is.
    cursors: Option<Store>,
    caller: &'a str,
    records: String,
    progress: Option<String>,
    warning: Option<String>,
    /// Another worker has taken the job over.
    is_lost: bool,
}

impl Outlet for Pages<'_> {
    fn emit(&mut self, lines: &str) -> Result<()> {
        self.records.push_str(lines);
        Ok(())
    }

    fn load(&mut self, key: &str) -> Result<Option<String>> {
        match (self.worker.store.checkpoint(self.id, key)?, &self.cursors) {
            (None, Some(cursors)) => cursors.get(key),
            (found, _) => Ok(found),
        }
    }

    fn store(&mut self, item: &Item) -> Result<()> {
        let Worker { store, name, .. } = self.worker;
        if let (Some(cursors), Some(_)) = (&self.cursors, item.lifetime_ms) {
            self.is_lost = !store.is_held_by(self.id, name)?;
            ensure!(!self.is_lost, "another worker has taken the job over");
            return cursors.put(self.caller, item);
        }
        self.is_lost = !store.commit(self.id, name, item, &self.records, self.progress.as_deref())?;
        self.records.clear();
        ensure!(!self.is_lost, "another worker has taken the job over");
        Ok(())
    }

    fn log(&mut self, entry: &Entry) {
        let fields: Value = serde_json::from_str(&entry.fields).unwrap_or_default();
        if let Some(wait_ms @ NOTABLE_WAIT_MS..) = fields["wait_ms"].as_i64() {
            // If the store is at fault, the next commit says so.
            drop(self.worker.store.note_wait(self.id, &self.worker.name, wait_ms));
        }
        match entry.level.as_str() {
            "progress" => self.progress = Some(entry.fields.clone()),
            "warn" => drop(self.warning.get_or_insert_with(|| entry.message.clone())),
            _ => {}
        }
    }
}
