//! The cursor store: sealed cursors and buffered pages, in SQLite or in Redis.
//!
//! When it is full, the caller who holds the most gives up their oldest items. So one caller can use
//! all the room that the others leave, and nobody loses an item while holding less than an equal share.

mod redis;
mod sqlite;

use crate::{Item, Refusal, home};
use anyhow::Result;
use aws_lc_rs::hmac;
use base64::Engine;
use std::env;
use std::time::{SystemTime, UNIX_EPOCH};

const MOST_MIB: u32 = 512;

pub struct Store {
    backend: Backend,
    most_bytes: i64,
    /// The store sees only a keyed digest of a caller's name.
    key: hmac::Key,
}

enum Backend {
    Sqlite(sqlite::Sqlite),
    Redis(Box<redis::Redis>),
}

fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

impl Store {
    /// The one that `LASTPAGE_STORE` names, or else the local one.
    pub fn open() -> Result<Self> {
        let Some(url) = setting("LASTPAGE_STORE") else { return Self::local() };
        if setting("LASTPAGE_KEY").is_none() {
            let why = "Servers that share a store must seal its cursors under one key";
            return Err(Refusal::usage(format!("LASTPAGE_STORE needs LASTPAGE_KEY. {why}.")));
        }
        Self::new(Backend::Redis(redis::Redis::connect(&url)?.into()), &home::key()?, MOST_MIB)
    }

    /// Under `LASTPAGE_HOME`. Processes can share it.
    pub fn local() -> Result<Self> {
        Self::new(Backend::Sqlite(sqlite::Sqlite::open(&home::folder()?)?), &home::key()?, MOST_MIB)
    }

    /// For cursors that end with the process.
    pub fn in_memory() -> Result<Self> {
        Self::new(Backend::Sqlite(sqlite::Sqlite::in_memory()?), "", MOST_MIB / 2)
    }

    fn new(backend: Backend, key: &str, usual_mib: u32) -> Result<Self> {
        let mib = setting("LASTPAGE_STORE_MIB").map_or(Some(usual_mib), |text| text.parse().ok());
        let wrong = || Refusal::usage("LASTPAGE_STORE_MIB must be a whole number of MiB, at least 1.");
        let most_bytes = i64::from(mib.filter(|mib| *mib > 0).ok_or_else(wrong)?) << 20;
        Ok(Self { backend, most_bytes, key: hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()) })
    }

    /// Whether only this machine's processes can be using it.
    pub fn is_local(&self) -> bool {
        matches!(self.backend, Backend::Sqlite(_))
    }

    pub fn get(&self, key: &str) -> Result<Option<String>> {
        match &self.backend {
            Backend::Sqlite(store) => store.get(key),
            Backend::Redis(store) => store.get(key),
        }
    }

    /// Also drops what has expired, and makes room.
    pub fn put(&self, caller: &str, item: &Item) -> Result<()> {
        let digest = hmac::sign(&self.key, caller.as_bytes());
        let holder = base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(&digest.as_ref()[..12]);
        let had_room = match &self.backend {
            Backend::Sqlite(store) => store.put(&holder, item, self.most_bytes)?,
            Backend::Redis(store) => store.put(&holder, item, self.most_bytes)?,
        };
        anyhow::ensure!(
            had_room,
            "an item is larger than its caller's share of the cursor store. Raise LASTPAGE_STORE_MIB"
        );
        Ok(())
    }
}

pub fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}
