//! Opens a SQLite file that is for its owner alone, and that processes share.

use crate::files;
use anyhow::{Result, ensure};
use rusqlite::Connection;
use std::path::Path;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(10);

/// `prepare` gets the file's version, which is 0 if it is new. A newer file is refused untouched.
pub fn open(
    path: &Path,
    newest: u32,
    prepare: impl FnOnce(&Connection, u32) -> rusqlite::Result<()>,
) -> Result<Connection> {
    // SQLite does not wait for another process that is switching the journal mode, so take turns.
    let turn = files::private().open(path.with_extension("lock"))?;
    turn.lock()?;
    // It gives its side files the mode of this one. Closing a file that it has open would drop its locks.
    if !path.exists() {
        drop(files::private().open(path)?);
    }
    let connection = Connection::open(path)?;
    connection.busy_timeout(PATIENCE)?;
    let version = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(version <= newest, "it is from a newer release. Upgrade lastpage");
    prepare(&connection, version)?;
    Ok(connection)
}
