//! The cursor store in SQLite. The Python package shares this file, and keeps it by the same rules.

use super::now_ms;
use crate::{Item, sqlite};
use anyhow::{Result, anyhow};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

/// Who holds an item is in a table of its own, so that the first release can still use the file.
const VERSION: u32 = 1;
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, expires_ms INTEGER NOT NULL, value TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS items_by_expiry ON items (expires_ms);
    CREATE TABLE IF NOT EXISTS holdings (key TEXT PRIMARY KEY, holder TEXT NOT NULL, bytes INTEGER NOT NULL);
    CREATE TRIGGER IF NOT EXISTS item_dropped AFTER DELETE ON items
        BEGIN DELETE FROM holdings WHERE key = old.key; END;";
const USED_BYTES: &str = "
    SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
/// The first release did not say whose an item was.
const DROP_OLDEST_IF_NOBODYS: &str = "DELETE FROM items WHERE rowid = (SELECT min(rowid) FROM items) AND key NOT IN (SELECT key FROM holdings)";
/// The new item counts towards its holder. Finding the largest reads every row, so a sixteenth goes at once.
const DROP_FROM_LARGEST: &str = "
    WITH largest AS MATERIALIZED (
        SELECT holder, sum(bytes) AS held FROM (SELECT holder, bytes FROM holdings UNION ALL SELECT ?1, ?2)
        GROUP BY holder ORDER BY held DESC LIMIT 1)
    DELETE FROM items WHERE key IN (
        SELECT key FROM (
            SELECT key, held, sum(bytes) OVER (ORDER BY holdings.rowid) - bytes AS older
            FROM holdings JOIN largest USING (holder))
        WHERE older <= held / 16)";

pub struct Sqlite(Mutex<Connection>);

impl Sqlite {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join("cursors.db");
        let advice = "It holds only cursors: if it is damaged, delete it and the files named like it.";
        let connection = sqlite::open(&path, VERSION, |connection, _| create(connection));
        Ok(Self(connection.map_err(|error| anyhow!("{}: {error}. {advice}", path.display()))?.into()))
    }

    pub fn in_memory() -> Result<Self> {
        let connection = Connection::open_in_memory()?;
        create(&connection)?;
        Ok(Self(connection.into()))
    }

    pub fn get(&self, key: &str) -> Result<Option<String>> {
        let connection = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut select =
            connection.prepare_cached("SELECT value FROM items WHERE key = ? AND expires_ms > ?")?;
        Ok(select.query_row(params![key, now_ms()], |row| row.get(0)).optional()?)
    }

    /// Says whether there was room. If not, nothing has changed.
    pub fn put(&self, holder: &str, item: &Item, most_bytes: i64) -> Result<bool> {
        let expires_ms =
            item.lifetime_ms.map_or(i64::MAX, |lifetime| now_ms().saturating_add_unsigned(lifetime));
        let bytes = item.value.len() as i64;
        let mut connection = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let change = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        change.prepare_cached("DELETE FROM items WHERE expires_ms <= ?")?.execute([now_ms()])?;
        change.prepare_cached("DELETE FROM items WHERE key = ?")?.execute([&item.key])?;
        while change.prepare_cached(USED_BYTES)?.query_row([], |row| row.get::<_, i64>(0))? + bytes
            > most_bytes
        {
            if change.execute(DROP_OLDEST_IF_NOBODYS, [])? == 0
                && change.execute(DROP_FROM_LARGEST, params![holder, bytes])? == 0
            {
                return Ok(false);
            }
        }
        change
            .prepare_cached("INSERT INTO items VALUES (?, ?, ?)")?
            .execute(params![item.key, expires_ms, item.value])?;
        change
            .prepare_cached("REPLACE INTO holdings VALUES (?, ?, ?)")?
            .execute(params![item.key, holder, bytes])?;
        change.commit()?;
        Ok(true)
    }
}

fn create(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch(&format!("{SCHEMA} PRAGMA user_version = {VERSION};"))
}
