//! Walks that run in the background: what a job is, where it is kept, and who runs it.

mod database;
mod presence;
pub mod room;
mod store;
mod worker;

pub use presence::Presence;
pub use store::{JobStore, random_name};
pub use worker::Worker;

use crate::source::Source;
use crate::store::now_ms;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::{Path, PathBuf, absolute};

/// All that a worker needs, and no credential. This is a stored format.
#[derive(Serialize, Deserialize)]
pub struct Task {
    pub name: String,
    pub source: String,
    /// What the source's `ca_file` is relative to.
    pub folder: PathBuf,
    pub grants: Option<PathBuf>,
    /// For the component. With `tool` among them, the job is a scan.
    pub options: Value,
    /// Whose it is, if an issuer vouched for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// Set by `jobs retry --same-account`, until a worker has taken the job.
    #[serde(default, skip_serializing)]
    pub same_account: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub receipt: Option<PathBuf>,
}

impl Task {
    pub fn new(source: &Source, options: Value, grants: Option<&Path>) -> Result<Self> {
        Ok(Self {
            name: source.about.name.clone(),
            source: source.text.clone(),
            folder: absolute(Path::new(".").join(&source.folder))?,
            grants: grants.map(absolute).transpose()?,
            options,
            subject: None,
            same_account: false,
            receipt: None,
        })
    }

    pub fn is_scan(&self) -> bool {
        self.options.get("tool").is_some()
    }
}

pub struct Job {
    pub id: String,
    pub task: Task,
    /// `queued` or `running`; then `complete`, `incomplete`, `cancelled` or `failed`.
    pub state: String,
    pub submitted_ms: i64,
    pub updated_ms: i64,
    pub is_to_cancel: bool,
    /// The fields of the last `progress` entry that was committed.
    pub progress: Value,
    pub result: Option<String>,
    /// Its first warning, or why it failed.
    pub problem: Option<String>,
}

impl Job {
    pub fn has_ended(&self) -> bool {
        !matches!(self.state.as_str(), "queued" | "running")
    }

    pub fn waits_for_a_worker(&self) -> bool {
        self.state == "queued" || self.state == "running" && now_ms() - self.updated_ms >= store::LEASE_MS
    }

    pub fn is_paused(&self) -> bool {
        !self.has_ended() && self.progress["is_paused"] == true
    }

    /// For how much longer it waits for the provider.
    pub fn wait_ms(&self) -> i64 {
        let until_ms = self.progress["waits_until_ms"].as_i64().filter(|_| self.state == "running");
        until_ms.map_or(0, |until_ms| until_ms.saturating_sub(now_ms()).max(0))
    }

    /// The part of the result that has `complete`, `reason` and `statement`.
    pub fn verdict(&self) -> Option<Value> {
        self.result.as_deref().and_then(|result| serde_json::from_str(result).ok()).map(verdict_of)
    }
}

fn verdict_of(result: Value) -> Value {
    result.get("coverage").cloned().unwrap_or(result)
}
