//! Sealed cursors and buffered pages, in SQLite under `LASTPAGE_HOME`. Processes can share it.

use crate::sqlite;
use anyhow::{Result, anyhow, ensure};
use lastpage::Item;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

const VERSION: u32 = 1;
const MOST_BYTES: i64 = 512 << 20;

pub struct Store {
    connection: Mutex<Connection>,
    most_bytes: i64,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join("cursors.db");
        let advice = "It holds only cursors: if it is damaged, delete it and the files named like it.";
        let connection = connect(&path).map_err(|error| anyhow!("{}: {error}. {advice}", path.display()))?;
        Ok(Self { connection: connection.into(), most_bytes: MOST_BYTES })
    }

    /// For cursors that end with the process.
    pub fn in_memory() -> Result<Self> {
        let connection = Connection::open_in_memory()?;
        create(&connection)?;
        Ok(Self { connection: connection.into(), most_bytes: MOST_BYTES / 2 })
    }

    pub fn get(&self, key: &str) -> Result<Option<String>> {
        let connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let mut select =
            connection.prepare_cached("SELECT value FROM items WHERE key = ? AND expires_ms > ?")?;
        Ok(select.query_row(params![key, now_ms()], |row| row.get(0)).optional()?)
    }

    /// Also drops what has expired, and the oldest items while the store is over its size.
    pub fn put(&self, item: &Item) -> Result<()> {
        let expires_ms =
            item.lifetime_ms.map_or(i64::MAX, |lifetime| now_ms().saturating_add_unsigned(lifetime));
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let change = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        change.prepare_cached("DELETE FROM items WHERE expires_ms <= ?")?.execute([now_ms()])?;
        let used = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        while change.prepare_cached(used)?.query_row([], |row| row.get::<_, i64>(0))?
            + item.value.len() as i64
            > self.most_bytes
        {
            let dropped =
                change.execute("DELETE FROM items WHERE rowid = (SELECT min(rowid) FROM items)", [])?;
            ensure!(dropped > 0, "an item is larger than the whole cursor store");
        }
        change
            .prepare_cached("REPLACE INTO items VALUES (?, ?, ?)")?
            .execute(params![item.key, expires_ms, item.value])?;
        Ok(change.commit()?)
    }
}

fn connect(path: &Path) -> Result<Connection> {
    sqlite::open(path, VERSION, |connection, _| create(connection))
}

fn create(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch(&format!(
        "PRAGMA journal_mode = WAL;
         PRAGMA synchronous = NORMAL;
         CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, expires_ms INTEGER NOT NULL, value TEXT NOT NULL);
         CREATE INDEX IF NOT EXISTS items_by_expiry ON items (expires_ms);
         PRAGMA user_version = {VERSION};"
    ))
}

pub fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn item(key: &str, bytes: usize, lifetime_ms: u64) -> Item {
        Item { key: key.into(), value: "x".repeat(bytes), lifetime_ms: Some(lifetime_ms) }
    }

    #[test]
    fn items_expire_and_the_oldest_make_room() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store { most_bytes: 1 << 20, ..Store::open(folder.path()).unwrap() };
        store.put(&item("brief", 1, 0)).unwrap();
        assert_eq!(store.get("brief").unwrap(), None);
        for number in 0..30 {
            store.put(&item(&number.to_string(), 100_000, 3_600_000)).unwrap();
        }
        assert!(store.put(&item("huge", 2 << 20, 3_600_000)).is_err());
        let kept: Vec<_> =
            (0..30).filter(|number| store.get(&number.to_string()).unwrap().is_some()).collect();
        assert_eq!(kept, (20..30).collect::<Vec<_>>());
    }
}
