//! A file that a worker keeps locked while it has a job, so that its death shows at once.

use super::JobStore;
use crate::files;
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

pub struct Presence(PathBuf, #[expect(dead_code, reason = "held for its lock")] File);

impl Presence {
    pub fn path(store: &JobStore, worker: &str, job: &str) -> PathBuf {
        store.path.with_extension(format!("{job}-{worker}"))
    }

    pub fn take(store: &JobStore, worker: &str, job: &str) -> Result<Self> {
        let path = Self::path(store, worker, job);
        loop {
            let file = files::private().open(&path).with_context(|| path.display().to_string())?;
            file.lock()?;
            // Until it was locked, a sweep could take it for a dead worker's.
            if path.exists() {
                return Ok(Self(path, file));
            }
        }
    }

    pub fn is_alive(store: &JobStore, worker: &str, job: &str) -> bool {
        !remove_if_dead(&Self::path(store, worker, job))
    }

    /// Removes the files of workers that were killed.
    pub fn sweep(store: &JobStore) {
        let is_a_name = |part: &str| part.len() == 12 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_a_presence = |path: &PathBuf| {
            let names = path.extension().and_then(|names| names.to_str()?.split_once('-'));
            path.file_stem() == store.path.file_stem()
                && names.is_some_and(|(job, worker)| is_a_name(job) && is_a_name(worker))
        };
        let entries = fs::read_dir(store.path.with_file_name("")).into_iter().flatten().flatten();
        for path in entries.map(|entry| entry.path()).filter(is_a_presence) {
            remove_if_dead(&path);
        }
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.0));
    }
}

/// Says whether no worker holds the file.
fn remove_if_dead(path: &Path) -> bool {
    match File::open(path) {
        Ok(file) => file.try_lock().inspect(|()| drop(fs::remove_file(path))).is_ok(),
        Err(error) => error.kind() == std::io::ErrorKind::NotFound,
    }
}
