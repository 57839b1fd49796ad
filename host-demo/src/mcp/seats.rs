//! Bounds the calls that are under way. Each has a thread, and a slow source must not take them all.

use anyhow::Result;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// For each source.
pub const SEATS_FOR_A_CALLER: usize = 64;
pub const SEATS_FOR_ALL: usize = 256;
/// For the whole server.
pub const MOST_CALLS: usize = 4096;

/// So many for each source. Those who find none free get theirs in the order in which they came.
pub struct Seats {
    count: usize,
    by_source: Mutex<HashMap<String, Arc<Semaphore>>>,
}

impl Seats {
    pub fn new(count: usize) -> Self {
        Self { count, by_source: Mutex::default() }
    }

    pub async fn take(&self, source: &str) -> Result<OwnedSemaphorePermit> {
        Ok(self.of(source).acquire_owned().await?)
    }

    fn of(&self, source: &str) -> Arc<Semaphore> {
        let mut by_source = self.by_source.lock().unwrap_or_else(PoisonError::into_inner);
        by_source.entry(source.into()).or_insert_with(|| Semaphore::new(self.count).into()).clone()
    }
}
