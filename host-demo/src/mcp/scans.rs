//! Runs the scans that have outlasted their calls, as jobs, for as long as the server lives.
//!
//! A server looks after the jobs that it has been asked about, since it may lack the credentials for
//! others. It starts each that has no live worker, and so also takes over from a server that has died.

use super::call::{Caller, Shared};
use crate::http::Client;
use crate::jobs::{JobStore, Presence, Task, Worker, random_name};
use crate::source::Source;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// For each caller.
const MOST_AT_ONCE: usize = 4;
const MOST_TIME: &str = "24h";
/// Its cursor has long expired by then.
const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
/// How long a job that has ended is watched, in case it is retried. Its cursor lasts no longer.
const WATCHED_FOR: Duration = Duration::from_secs(4 * 3600);
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// A job that nobody has waited for in this time gives way to one that somebody has.
const ABANDONED_AFTER: Duration = Duration::from_secs(2);

pub struct Scans {
    grants: Option<PathBuf>,
    /// Opened for the first job.
    store: Mutex<Option<Arc<JobStore>>>,
    /// By the job's id.
    watched: Mutex<HashMap<String, Watched>>,
}

struct Watched {
    caller: String,
    /// Only if an issuer vouches for the caller. It has their newest token.
    client: Option<Arc<Client>>,
    polled: Instant,
    /// The worker that it has here, and since when.
    worker: Option<(String, Instant)>,
    /// The store failed its last worker. Another starts only when a new call asks for it.
    is_stuck: bool,
}

#[derive(Deserialize)]
struct Request {
    job: String,
}

impl Scans {
    pub fn new(grants: Option<PathBuf>) -> Self {
        Self { grants, store: Mutex::default(), watched: Mutex::default() }
    }

    fn watched(&self) -> MutexGuard<'_, HashMap<String, Watched>> {
        self.watched.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes that the caller waits for this job now.
    fn watch<T>(
        &self,
        id: &str,
        caller: &Caller,
        client: &Arc<Client>,
        then: impl FnOnce(&mut Watched) -> T,
    ) -> T {
        let (mut watched, polled) = (self.watched(), Instant::now());
        let new =
            || Watched { caller: caller.name.clone(), client: None, polled, worker: None, is_stuck: false };
        let job = watched.entry(id.into()).or_insert_with(new);
        (job.polled, job.client) = (polled, caller.subject.is_some().then(|| client.clone()));
        then(job)
    }
}

/// Opening it starts the thread that looks after the jobs.
fn store(shared: &Arc<Shared>) -> Result<Arc<JobStore>> {
    let mut slot = shared.scans.store.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(store) = &*slot {
        return Ok(store.clone());
    }
    let (shared, store) = (Arc::downgrade(shared), slot.insert(JobStore::open()?.into()).clone());
    let own = store.clone();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(LOOK_EVERY);
            let Some(shared) = shared.upgrade() else { return };
            // The next poll meets the same fault, and reports it.
            drop(share_out(&shared, &own, None));
        }
    });
    Ok(store)
}

/// Submits the job that the component asks for, unless it is known, and sees that it gets a worker.
pub fn keep_running(
    shared: &Arc<Shared>,
    source: &Source,
    client: &Arc<Client>,
    caller: &Caller,
    request: &str,
) -> Result<()> {
    let (Request { job: key }, store) = (serde_json::from_str(request)?, store(shared)?);
    if store.of_cursor(&key)?.is_none() {
        store.remove_scans_older_than(KEPT_FOR)?;
        let tool = format!("{}_scan", source.about.name);
        let options = json!({"tool": tool, "caller": caller.name, "job": key, "max_time": MOST_TIME});
        let task = Task::new(source, options, shared.scans.grants.as_deref())?;
        store.submit(&Task { subject: caller.subject.clone(), ..task }, Some(&key))?;
    }
    let job = store.of_cursor(&key)?.context("the job has been removed")?;
    ensure!(job.state != "failed", "job {} has failed: {}", job.id, job.problem.unwrap_or_default());
    shared.scans.watch(&job.id, caller, client, |job| job.is_stuck = false);
    share_out(shared, &store, Some(&caller.name))
}

/// A call waits for the job of this cursor. Gives how that stands, or None if it is over.
pub fn poll(
    shared: &Arc<Shared>,
    client: &Arc<Client>,
    caller: &Caller,
    key: &str,
) -> Result<Option<String>> {
    let store = store(shared)?;
    let Some(job) = store.of_cursor(key)?.filter(|job| !job.has_ended()) else { return Ok(None) };
    if job.is_paused() {
        store.resume(&job.id)?;
    }
    let is_stuck = shared.scans.watch(&job.id, caller, client, |job| job.is_stuck);
    let is_crowded_out = || {
        running(&shared.scans.watched(), &caller.name).filter(|(id, _)| **id != job.id).count()
            >= MOST_AT_ONCE
    };
    let state = match job.waits_for_a_worker() {
        true if is_stuck => "stuck",
        true if is_crowded_out() => "queued",
        _ => "running",
    };
    Ok(Some(json!({"state": state, "wait_ms": job.wait_ms()}).to_string()))
}

/// The call that waited for this cursor's job was cancelled.
pub fn pause(shared: &Arc<Shared>, key: &str) -> Result<()> {
    store(shared)?.pause(key)
}

fn running<'a>(
    watched: &'a HashMap<String, Watched>,
    caller: &'a str,
) -> impl Iterator<Item = (&'a String, &'a Watched)> {
    watched.iter().filter(move |(_, job)| job.caller == caller && job.worker.is_some())
}

/// Gives workers to the jobs that lack one, of every caller or `only` one, the last polled first.
fn share_out(shared: &Arc<Shared>, store: &JobStore, only: Option<&str>) -> Result<()> {
    let holders: HashMap<_, _> = store.unfinished(None)?.into_iter().collect();
    let mut watched = shared.scans.watched();
    watched.retain(|id, job| holders.contains_key(id) || job.polled.elapsed() < WATCHED_FOR);
    let mut idle: Vec<_> = (holders.iter())
        .filter_map(|(id, holder)| Some((id, holder, watched.get(id)?)))
        .filter(|(.., job)| {
            job.worker.is_none() && !job.is_stuck && only.is_none_or(|name| name == job.caller)
        })
        .filter(|(id, holder, _)| {
            !holder.as_ref().is_some_and(|holder| Presence::is_alive(store, holder, id))
        })
        .map(|(id, holder, job)| (Reverse(job.polled), id, holder, job.caller.clone()))
        .collect();
    idle.sort();
    for (Reverse(polled), id, holder, caller) in idle {
        if running(&watched, &caller).count() >= MOST_AT_ONCE {
            let is_waited_for = polled.elapsed() < ABANDONED_AFTER;
            let Some(other) = abandoned(&watched, &caller).filter(|_| is_waited_for) else { continue };
            if let Some((worker, _)) = watched.get_mut(&other).and_then(|other| other.worker.take()) {
                store.release(&worker)?;
            }
        }
        if let Some(job) = watched.get_mut(id) {
            start(shared, id, holder.clone(), job)?;
        }
    }
    Ok(())
}

/// The caller's running job that has gone longest without a poll, if it has had time to get somewhere.
fn abandoned(watched: &HashMap<String, Watched>, caller: &str) -> Option<String> {
    let is_old = |since: &Instant| since.elapsed() >= ABANDONED_AFTER;
    running(watched, caller)
        .filter(|(_, job)| is_old(&job.polled) && job.worker.as_ref().is_some_and(|(_, since)| is_old(since)))
        .min_by_key(|(_, job)| job.polled)
        .map(|(id, _)| id.clone())
}

fn start(shared: &Arc<Shared>, id: &str, dead_holder: Option<String>, job: &mut Watched) -> Result<()> {
    let (shared, id, name, client) = (shared.clone(), id.to_owned(), random_name()?, job.client.clone());
    job.worker = Some((name.clone(), Instant::now()));
    std::thread::spawn(move || {
        let worked = JobStore::open().and_then(|store| {
            Presence::sweep(&store);
            let mut worker = Worker::new(&shared.engine, &store, &shared.log)?;
            (worker.name, worker.client) = (name.clone(), client);
            worker.same_account = shared.options["same_account"] == true;
            worker.take_on(&id, dead_holder.as_deref())
        });
        if let Err(error) = &worked {
            shared.log.error(&format!("{error:#}"));
        }
        // If it gave way, the job may have a new worker by now.
        if let Some(job) = shared.scans.watched().get_mut(&id)
            && job.worker.take_if(|(worker, _)| *worker == name).is_some()
        {
            job.is_stuck = worked.is_err();
        }
    });
    Ok(())
}
