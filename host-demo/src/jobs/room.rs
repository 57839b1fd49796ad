//! Sees that jobs can be cancelled and removed on a full disk, although SQLite must write in order to delete.
//!
//! A spare file holds some room, and a worker stops as soon as SQLite's log cannot be folded into the store.
//! So the log never holds more than the spare room can take.

use crate::{files, home};
use rusqlite::{Connection, ErrorCode, TransactionBehavior};
use std::fs;
use std::io::Write;
use std::path::PathBuf;

const SPARE_BYTES: usize = 2 << 20;
pub const MOST_LOGGED_BYTES: usize = 1 << 20;
/// What a commit writes to indexes and to its job's row.
pub const BYTES_AROUND_A_PAGE: usize = 24 << 10;

fn spare() -> Option<PathBuf> {
    Some(home::folder().ok()?.join("jobs.spare"))
}

/// Makes the spare file, if it is not there and the disk has room for it.
pub fn set_aside() {
    let Some(path) = spare() else { return };
    let Ok(mut file) = files::private().create_new(true).open(&path) else { return };
    // A file system that compresses would keep no room for zeros.
    let mut noise = vec![0; SPARE_BYTES];
    if getrandom::fill(&mut noise).is_err() || file.write_all(&noise).is_err() {
        drop(fs::remove_file(path));
    }
}

/// The spare room is free until this is dropped.
pub struct Lent(bool);

pub fn lend() -> Lent {
    Lent(spare().is_some_and(|path| fs::remove_file(path).is_ok()))
}

impl Drop for Lent {
    fn drop(&mut self) {
        if self.0 {
            set_aside();
        }
    }
}

pub fn is_lacking(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure))
}

pub fn fold_log(connection: &Connection) -> rusqlite::Result<()> {
    connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))
}

/// Deletes as many of an ended job's last pages as there is room to. `lack` is the error if that is none.
/// The job loses its verdict with them, in case the rest is never deleted.
pub fn shorten(connection: &mut Connection, id: &str, mut lack: rusqlite::Error) -> rusqlite::Result<()> {
    let pages: i64 = connection.query_row("SELECT pages FROM jobs WHERE id = ?", [id], |row| row.get(0))?;
    let mut count = pages - pages / 2;
    while count > 0 {
        let change = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let fail = "UPDATE jobs SET state = 'failed', result = NULL, problem = 'It has been partly removed.', pages = ?2
                    WHERE id = ?1 AND state NOT IN ('queued', 'running')";
        let delete = "DELETE FROM pages WHERE job = ?1 AND number > (SELECT pages FROM jobs WHERE id = ?1)";
        let deleted = change.execute(fail, (id, pages - count)).and_then(|_| change.execute(delete, [id]));
        match deleted.and_then(|_| change.commit()) {
            Err(error) if is_lacking(&error) => (lack, count) = (error, count / 2),
            outcome => return outcome,
        }
    }
    Err(lack)
}
