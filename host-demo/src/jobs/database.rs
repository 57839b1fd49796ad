//! Opens the job store's SQLite file, and puts its faults into words.

use crate::sqlite;
use anyhow::{Result, anyhow};
use rusqlite::{Connection, ErrorCode};
use std::path::Path;

const VERSION: u32 = 1;

/// A page's records and its checkpoint are one row, so they commit together.
const SCHEMA: &str = "
    CREATE TABLE jobs (
        id TEXT PRIMARY KEY,
        cursor_key TEXT UNIQUE,
        state TEXT NOT NULL DEFAULT 'queued',
        submitted_ms INTEGER NOT NULL,
        updated_ms INTEGER NOT NULL,
        worker TEXT,
        is_to_cancel INTEGER NOT NULL DEFAULT 0,
        pages INTEGER NOT NULL DEFAULT 0,
        progress TEXT NOT NULL DEFAULT '{}',
        problem TEXT,
        result TEXT,
        task TEXT NOT NULL
    );
    CREATE TABLE pages (
        job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
        number INTEGER NOT NULL,
        key TEXT NOT NULL,
        checkpoint TEXT NOT NULL,
        crc32 INTEGER NOT NULL,
        records TEXT NOT NULL,
        UNIQUE (job, number),
        UNIQUE (job, key)
    );";

pub fn connect(path: &Path) -> Result<Connection> {
    sqlite::open(path, VERSION, |connection, version| {
        if version == 0 {
            connection.execute_batch(&format!(
                "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;
                 BEGIN IMMEDIATE; {SCHEMA} PRAGMA user_version = {VERSION}; COMMIT;"
            ))?;
        }
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;")
    })
}

pub const DAMAGED: &str = "it is damaged. Restore it from a copy, or move it aside to start an empty one.";

pub fn explain(path: &Path, error: anyhow::Error) -> anyhow::Error {
    let Some(fault) = error.downcast_ref::<rusqlite::Error>() else {
        return anyhow!("the job store {}: {error:#}", path.display());
    };
    let cause = match fault.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => "the disk is full. Make room and go on; what was committed is kept.",
        Some(ErrorCode::SystemIoFailure) => {
            "it cannot be written, as when the disk is full. What was committed is kept."
        }
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            "another program has it locked. Try again later."
        }
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => DAMAGED,
        Some(_) => "it cannot be used.",
    };
    anyhow!("the job store {}: {cause} ({fault})", path.display())
}
