//! Runs the scans that have outlasted their calls, as jobs, for as long as the server lives.

use super::server::{Caller, Shared};
use crate::http::Client;
use crate::jobs::{JobStore, Task, Worker};
use crate::source::Source;
use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::json;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// For each caller. A further scan waits until it is polled again.
const MOST_AT_ONCE: usize = 4;
const MOST_TIME: &str = "24h";
/// Its cursor has long expired by then.
const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);

pub struct Scans {
    grants: Option<PathBuf>,
    /// Each job that has a thread here, after its caller.
    running: Mutex<HashSet<(String, String)>>,
}

#[derive(Deserialize)]
struct Request {
    job: String,
}

impl Scans {
    pub fn new(grants: Option<PathBuf>) -> Self {
        Self { grants, running: Mutex::default() }
    }

    fn running(&self) -> MutexGuard<'_, HashSet<(String, String)>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Submits the job that the component asks for, unless it is known, and sees that it has a worker.
pub fn keep_running(
    shared: &Arc<Shared>,
    source: &Source,
    client: &Arc<Client>,
    caller: &Caller,
    request: &str,
) -> Result<()> {
    let (subject, caller) = (caller.subject.clone(), caller.name.as_str());
    let Request { job } = serde_json::from_str(request)?;
    let tool = format!("{}_scan", source.about.name);
    let options = json!({"tool": tool, "caller": caller, "job": job, "max_time": MOST_TIME});
    let store = JobStore::open()?;
    store.remove_older_than(KEPT_FOR, true)?;
    let client = subject.is_some().then(|| client.clone());
    let task = Task { subject, ..Task::new(source, options, shared.scans.grants.as_deref())? };
    let id = store.submit(&task, Some(&job))?;
    let known = store.get(&id)?;
    ensure!(known.state != "failed", "job {id} has failed: {}", known.problem.unwrap_or_default());
    let (mut running, entry) = (shared.scans.running(), (caller.to_owned(), id));
    if running.iter().filter(|(other, _)| other == caller).count() < MOST_AT_ONCE
        && running.insert(entry.clone())
    {
        let shared = shared.clone();
        std::thread::spawn(move || {
            let worker = Worker::new(&shared.engine, &store, &shared.log);
            let worked = worker.and_then(|mut worker| {
                (worker.same_account, worker.client) = (shared.options["same_account"] == true, client);
                worker.work(Some(&entry.1), true)
            });
            if let Err(error) = worked {
                shared.log.error(&format!("{error:#}"));
            }
            shared.scans.running().remove(&entry);
        });
    }
    Ok(())
}
