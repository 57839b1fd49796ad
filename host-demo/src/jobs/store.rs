//! Jobs and their pages, in SQLite under `LASTPAGE_HOME`. Workers on one machine can share it.

use super::database::{DAMAGED, connect, explain};
use super::room;
use super::{Job, Task};
use crate::store::now_ms;
use crate::{Item, Refusal, home};
use anyhow::{Result, anyhow, ensure};
use rusqlite::{Connection, OptionalExtension, Params, Row, TransactionBehavior, params};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// A worker that has been silent for this long has lost its job.
pub const LEASE_MS: i64 = 6000;
const UNFINISHED: &str = "state IN ('queued', 'running')";
/// A paused scan gets no worker, except to be wound up.
const WANTED: &str = "(is_to_cancel OR progress ->> 'is_paused' IS NULL)";

pub struct JobStore {
    pub path: PathBuf,
    connection: Mutex<Connection>,
    /// About how much has been written to SQLite's log since that was last folded into the file.
    logged_bytes: AtomicUsize,
}

pub fn random_name() -> Result<String> {
    Ok(format!("{:012x}", getrandom::u64().map_err(anyhow::Error::msg)? >> 16))
}

impl JobStore {
    pub fn open() -> Result<Self> {
        let path = home::folder()?.join("jobs.db");
        Ok(Self {
            connection: connect(&path).map_err(|error| explain(&path, error))?.into(),
            path,
            logged_bytes: 0.into(),
        })
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        work(&mut connection).map_err(|error| explain(&self.path, error))
    }

    /// Gives the number of jobs changed.
    fn change(&self, statement: &str, values: impl Params) -> Result<usize> {
        self.with(|connection| Ok(connection.prepare_cached(statement)?.execute(values)?))
    }

    fn select(&self, condition: &str, values: impl Params) -> Result<Vec<Job>> {
        self.with(|connection| {
            let mut select =
                connection.prepare_cached(&format!("SELECT * FROM jobs WHERE {condition} ORDER BY rowid"))?;
            select.query_and_then(values, read_job)?.collect()
        })
    }

    pub fn list(&self) -> Result<Vec<Job>> {
        self.select("true", [])
    }

    pub fn get(&self, id: &str) -> Result<Job> {
        let unknown = || Refusal::usage(format!("There is no job `{id}`. `lastpage jobs list` shows them."));
        self.select("id = ?", [id.trim().to_lowercase()])?.pop().ok_or_else(unknown)
    }

    pub fn of_cursor(&self, cursor_key: &str) -> Result<Option<Job>> {
        Ok(self.select("cursor_key = ?", [cursor_key])?.pop())
    }

    /// A scan's cursor has one job, however often it is submitted.
    pub fn submit(&self, task: &Task, cursor_key: Option<&str>) -> Result<String> {
        let id = random_name()?;
        room::set_aside();
        self.change(
            "INSERT INTO jobs (id, cursor_key, submitted_ms, updated_ms, task) VALUES (?1, ?2, ?3, ?3, ?4)
             ON CONFLICT (cursor_key) DO NOTHING",
            params![id, cursor_key, now_ms(), serde_json::to_string(task)?],
        )?;
        Ok(self.select("cursor_key = ?", [cursor_key])?.pop().map_or(id, |job| job.id))
    }

    /// Each unfinished job, or only the one named, with the worker whose lease on it still holds.
    pub fn unfinished(&self, only: Option<&str>) -> Result<Vec<(String, Option<String>)>> {
        self.with(|connection| {
            let mut select = connection.prepare_cached(&format!(
                "SELECT id, iif(abs(?1 - updated_ms) < {LEASE_MS}, worker, NULL) FROM jobs
                 WHERE {UNFINISHED} AND {WANTED} AND id = coalesce(?2, id) ORDER BY rowid"
            ))?;
            Ok(select.query_map(params![now_ms(), only], |row| row.try_into())?.collect::<Result<_, _>>()?)
        })
    }

    /// Takes a job that has no worker, or only a silent one or the `dead` one.
    pub fn claim(&self, id: &str, worker: &str, dead: Option<&str>) -> Result<bool> {
        let claim = format!(
            "UPDATE jobs SET state = 'running', worker = ?2, updated_ms = ?3
             WHERE id = ?1 AND {UNFINISHED} AND {WANTED}
             AND (worker IS NULL OR worker = ?4 OR abs(?3 - updated_ms) >= {LEASE_MS})"
        );
        Ok(self.change(&claim, params![id, worker, now_ms(), dead])? == 1)
    }

    /// Renews the lease, and says whether the worker is to go on.
    pub fn heartbeat(&self, id: &str, worker: &str) -> Result<bool> {
        let renew = "UPDATE jobs SET updated_ms = ? WHERE id = ? AND worker = ?";
        Ok(self.change(renew, params![now_ms(), id, worker])? == 1 && !self.get(id)?.is_to_cancel)
    }

    pub fn is_held_by(&self, id: &str, worker: &str) -> Result<bool> {
        Ok(!self.select("id = ? AND worker = ?", [id, worker])?.is_empty())
    }

    /// Says that the job waits for the provider. The next commit clears that.
    pub fn note_wait(&self, id: &str, worker: &str, wait_ms: i64) -> Result<()> {
        let note = "UPDATE jobs SET progress = json_set(progress, '$.waits_until_ms', ?) WHERE id = ? AND worker = ?";
        self.change(note, params![now_ms().saturating_add(wait_ms), id, worker]).map(drop)
    }

    /// Takes a scan from its worker, in whichever process that is, until `resume`.
    pub fn pause(&self, cursor_key: &str) -> Result<()> {
        let pause = format!(
            "UPDATE jobs SET state = 'queued', worker = NULL, progress = json_set(progress, '$.is_paused', json('true'))
             WHERE cursor_key = ? AND {UNFINISHED} AND NOT is_to_cancel"
        );
        self.change(&pause, [cursor_key]).map(drop)
    }

    pub fn resume(&self, id: &str) -> Result<()> {
        self.change("UPDATE jobs SET progress = json_remove(progress, '$.is_paused') WHERE id = ?", [id])
            .map(drop)
    }

    pub fn checkpoint(&self, id: &str, key: &str) -> Result<Option<String>> {
        self.with(|connection| {
            let mut select =
                connection.prepare_cached("SELECT checkpoint FROM pages WHERE job = ? AND key = ?")?;
            Ok(select.query_row([id, key], |row| row.get(0)).optional()?)
        })
    }

    /// Says whether the job is still this worker's. If it is not, nothing is written.
    pub fn commit(
        &self,
        id: &str,
        worker: &str,
        checkpoint: &Item,
        records: &str,
        progress: Option<&str>,
    ) -> Result<bool> {
        self.with(|connection| {
            let bytes = records.len() + checkpoint.value.len() + room::BYTES_AROUND_A_PAGE;
            if self.logged_bytes.fetch_add(bytes, Ordering::Relaxed) > room::MOST_LOGGED_BYTES {
                room::fold_log(connection)?;
                self.logged_bytes.store(bytes, Ordering::Relaxed);
            }
            let change = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let count = "UPDATE jobs SET pages = pages + 1, progress = coalesce(?, progress), updated_ms = ?
                         WHERE id = ? AND worker = ? RETURNING pages";
            let values = params![progress, now_ms(), id, worker];
            let number: Option<i64> =
                change.prepare_cached(count)?.query_one(values, |row| row.get(0)).optional()?;
            let Some(number) = number else { return Ok(false) };
            let crc32 = crc32fast::hash(records.as_bytes());
            change
                .prepare_cached("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?)")?
                .execute(params![id, number, checkpoint.key, checkpoint.value, crc32, records])?;
            change.commit()?;
            Ok(true)
        })
    }

    pub fn finish(
        &self,
        id: &str,
        worker: &str,
        state: &str,
        result: Option<&str>,
        problem: Option<&str>,
    ) -> Result<bool> {
        let finish = "UPDATE jobs SET state = ?, result = ?, problem = ?, updated_ms = ?, worker = NULL WHERE id = ? AND worker = ?";
        Ok(self.change(finish, params![state, result, problem, now_ms(), id, worker])? == 1)
    }

    /// Puts the worker's job back in the queue.
    pub fn release(&self, worker: &str) -> Result<()> {
        self.change("UPDATE jobs SET state = 'queued', worker = NULL WHERE worker = ?", [worker]).map(drop)
    }

    pub fn ask_to_cancel(&self, id: &str) -> Result<bool> {
        Ok(self.change(&format!("UPDATE jobs SET is_to_cancel = 1 WHERE id = ? AND {UNFINISHED}"), [id])?
            == 1)
    }

    /// With `same_account`, the next worker binds the job to the credential that it then finds.
    pub fn retry(&self, id: &str, same_account: bool) -> Result<bool> {
        let retry = "UPDATE jobs SET state = 'queued', is_to_cancel = 0, result = NULL, problem = NULL, updated_ms = ?,
                     progress = json_remove(progress, '$.is_paused', '$.waits_until_ms'),
                     task = iif(?, json_set(task, '$.same_account', json('true')), task)
                     WHERE id = ? AND state IN ('incomplete', 'cancelled', 'failed')";
        Ok(self.change(retry, params![now_ms(), same_account, id])? == 1)
    }

    /// The owner vouched for one change of credential, and not for later ones.
    pub fn use_up_same_account(&self, id: &str) -> Result<()> {
        self.change("UPDATE jobs SET task = json_remove(task, '$.same_account') WHERE id = ?", [id]).map(drop)
    }

    pub fn set_receipt(&self, id: &str, folder: &Path) -> Result<()> {
        let set = "UPDATE jobs SET task = json_set(task, '$.receipt', json(?)) WHERE id = ?";
        self.change(set, params![serde_json::to_string(folder)?, id]).map(drop)
    }

    pub fn remove(&self, id: &str) -> Result<bool> {
        let remove = format!("DELETE FROM jobs WHERE id = ? AND NOT {UNFINISHED}");
        self.with(|connection| {
            loop {
                drop(room::fold_log(connection));
                match connection.execute(&remove, [id]) {
                    Err(error) if room::is_lacking(&error) => room::shorten(connection, id, error)?,
                    removed => return Ok(removed? == 1),
                }
            }
        })
    }

    pub fn remove_older_than(&self, age: Duration) -> Result<usize> {
        let old = self.select(&format!("updated_ms <= ? AND NOT {UNFINISHED}"), [ago(age)])?;
        old.iter().map(|job| self.remove(&job.id).map(usize::from)).sum()
    }

    /// It also removes those that were left unfinished, since nobody polls them any more.
    pub fn remove_scans_older_than(&self, age: Duration) -> Result<()> {
        self.change("DELETE FROM jobs WHERE updated_ms <= ? AND cursor_key IS NOT NULL", [ago(age)]).map(drop)
    }

    /// Hands over the records of a job that has ended, and gives the job as it was with just those.
    pub fn read_out(&self, id: &str, mut write: impl FnMut(&str) -> bool) -> Result<Job> {
        self.with(|connection| {
            let snapshot = connection.transaction()?;
            let (job, pages) =
                snapshot.query_row_and_then("SELECT * FROM jobs WHERE id = ?", [id], |row| {
                    anyhow::Ok((read_job(row)?, row.get::<_, i64>("pages")?))
                })?;
            let last: i64 = snapshot.query_row(
                "SELECT coalesce(max(number), 0) FROM pages WHERE job = ?",
                [id],
                |row| row.get(0),
            )?;
            ensure!(last == pages && (job.state != "complete" || job.verdict().is_some()), DAMAGED);
            let mut select =
                snapshot.prepare("SELECT crc32, records FROM pages WHERE job = ? AND number = ?")?;
            for number in (1..=pages).take_while(|_| job.has_ended()) {
                let (crc32, records): (u32, String) =
                    select.query_row(params![id, number], |row| row.try_into())?;
                ensure!(crc32 == crc32fast::hash(records.as_bytes()), DAMAGED);
                if !write(&records) {
                    break;
                }
            }
            Ok(job)
        })
    }
}

fn ago(age: Duration) -> i64 {
    now_ms().saturating_sub(i64::try_from(age.as_millis()).unwrap_or(i64::MAX))
}

fn read_job(row: &Row) -> Result<Job> {
    Ok(Job {
        id: row.get("id")?,
        task: serde_json::from_str(&row.get::<_, String>("task")?).map_err(|_| anyhow!(DAMAGED))?,
        state: row.get("state")?,
        submitted_ms: row.get("submitted_ms")?,
        updated_ms: row.get("updated_ms")?,
        is_to_cancel: row.get("is_to_cancel")?,
        progress: serde_json::from_str(&row.get::<_, String>("progress")?).unwrap_or_default(),
        result: row.get("result")?,
        problem: row.get("problem")?,
    })
}
