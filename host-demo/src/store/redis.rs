//! The cursor store in Redis or Valkey, for servers on several machines.

use crate::{Item, Refusal};
use anyhow::{Result, anyhow};
use redis::{Client, Connection, RedisResult, Script};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Of all our keys. A new layout needs a new one.
const PREFIX: &str = "lastpage:1:";
const PATIENCE: Duration = Duration::from_secs(5);
const MOST_IDLE: usize = 16;
/// Every cursor's item has a lifetime of its own. This is for any other.
const LONGEST_LIFETIME_MS: u64 = 365 * 24 * 3_600_000;

pub struct Redis {
    client: Client,
    idle: Mutex<Vec<Connection>>,
    put: Script,
}

impl Redis {
    /// No message repeats the URL, which may hold a password.
    pub fn connect(url: &str) -> Result<Self> {
        let wrong = |_| {
            Refusal::usage(
                "LASTPAGE_STORE must be like redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or rediss://… for TLS.",
            )
        };
        let client = Client::open(url).map_err(wrong)?;
        let store = Self { client, idle: Mutex::default(), put: Script::new(include_str!("put.lua")) };
        store.with(|connection| store.put.load(connection))?;
        Ok(store)
    }

    pub fn get(&self, key: &str) -> Result<Option<String>> {
        self.with(|connection| redis::cmd("GET").arg(format!("{PREFIX}item:{key}")).query(connection))
    }

    /// Says whether there was room.
    pub fn put(&self, holder: &str, item: &Item, most_bytes: i64) -> Result<bool> {
        let lifetime_ms = item.lifetime_ms.unwrap_or(u64::MAX).clamp(1, LONGEST_LIFETIME_MS);
        let arguments = (PREFIX, holder, &item.key, &item.value, lifetime_ms, most_bytes);
        self.with(|connection| self.put.arg(arguments).invoke(connection))
    }

    /// The server may have closed an idle connection, so `command` must be safe to send twice.
    fn with<T>(&self, command: impl Fn(&mut Connection) -> RedisResult<T>) -> Result<T> {
        let run = |mut connection| {
            let outcome = command(&mut connection)?;
            let mut idle = self.idle();
            if idle.len() < MOST_IDLE {
                idle.push(connection);
            }
            Ok(outcome)
        };
        let idle = self.idle().pop();
        let outcome = idle.and_then(|connection| run(connection).ok()).map_or_else(|| run(self.open()?), Ok);
        let address = self.client.get_connection_info().addr();
        outcome.map_err(|error: redis::RedisError| anyhow!("LASTPAGE_STORE ({address}): {error}"))
    }

    fn open(&self) -> RedisResult<Connection> {
        let connection = self.client.get_connection_with_timeout(PATIENCE)?;
        connection.set_read_timeout(Some(PATIENCE))?;
        connection.set_write_timeout(Some(PATIENCE))?;
        Ok(connection)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
