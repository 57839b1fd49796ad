//! What grows along a chain of cursors is stored as a log of changes. An entry is never altered, so
//! each cursor names the entries up to its own, and an old cursor can branch off at any time.

use crate::cursor::{Cursors, LIFETIME_MS, Place};
use lastpage_formats::prelude::*;
use lastpage_source::Error;
use lastpage_walk::{Ledger, shelves};
use serde::{Deserialize, Serialize};

/// Entries must outlive the newest cursor. With this to spare, they are renewed once an hour at most.
const SPARE_MS: u64 = 3_600_000;
/// A log that is smaller than this is not worth writing afresh.
const SMALL_BYTES: usize = 16_384;

/// This is a stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Log {
    /// Of the stored items, oldest first. Each holds one entry, or several in a row.
    keys: Vec<String>,
    /// Since the log was last written afresh.
    appends: u32,
    bytes: usize,
    expires_ms: u64,
}

impl Log {
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// A log of one entry, which takes the place of the last one of this name. Nothing may branch off it.
    pub async fn replace(cursors: &Cursors<'_>, name: &str, entry: &[u8]) -> Result<Self, Error> {
        let (key, expires_ms) = (cursors.key(name), cursors.io.wall_ms() + LIFETIME_MS + SPARE_MS);
        cursors.store(key.clone(), entry, expires_ms).await?;
        Ok(Self { keys: vec![key], appends: 0, bytes: entry.len(), expires_ms })
    }

    pub async fn read(
        &self,
        cursors: &Cursors<'_>,
        take: &mut dyn FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for key in &self.keys {
            take(&cursors.load(key).await?)?;
        }
        Ok(())
    }

    /// Sees that the log, and the `others` that go with it, last until then.
    pub async fn keep_until(
        &mut self,
        cursors: &Cursors<'_>,
        expires_ms: u64,
        others: &dyn Fn() -> Vec<String>,
    ) -> Result<(), Error> {
        if self.is_empty() {
            self.expires_ms = expires_ms;
        } else if self.expires_ms < expires_ms {
            self.expires_ms = expires_ms + SPARE_MS;
            for key in others().iter().chain(&self.keys) {
                cursors.renew(key, self.expires_ms).await?;
            }
        }
        Ok(())
    }

    /// Whenever `group` items of one size have gathered, they are joined, as digits carry in counting.
    /// The items to load, and the times that an entry is copied, then grow with the logarithm of the length.
    pub async fn append(&mut self, cursors: &Cursors<'_>, entry: &[u8], group: u32) -> Result<(), Error> {
        (self.appends, self.bytes) = (self.appends + 1, self.bytes + entry.len());
        let (mut count, mut kept) = (self.appends, self.keys.len());
        while count > 0 && count.is_multiple_of(group) {
            (count, kept) = (count / group, kept.saturating_sub(group as usize - 1));
        }
        let mut content = Vec::new();
        for key in self.keys.split_off(kept) {
            content.append(&mut cursors.load(&key).await?);
        }
        content.extend_from_slice(entry);
        self.keys.push(cursors.attach(&content, self.expires_ms).await?);
        Ok(())
    }
}

impl Place {
    pub fn has_a_ledger(&self) -> bool {
        self.ledger.is_some() || !self.changes.is_empty()
    }

    /// All of it but the rows that are on shelves.
    pub async fn load_ledger(&self, cursors: &Cursors<'_>, ledger: &mut Ledger) -> Result<(), Error> {
        ledger.apply(&cursors.attachment(&self.ledger).await?);
        let mut apply = |rows: &[u8]| {
            ledger.apply(rows);
            Ok(())
        };
        self.changes.read(cursors, &mut apply).await
    }

    /// Stores what has changed since `load_ledger`. `group` is as for `Log::append`.
    pub async fn save_ledger(
        &mut self,
        cursors: &Cursors<'_>,
        ledger: &mut Ledger,
        group: u32,
    ) -> Result<(), Error> {
        let log = &mut self.changes;
        log.keep_until(cursors, self.expires_ms, &|| ledger.shelf_names().iter().map(shelves::key).collect())
            .await?;
        let mut filled = Vec::new();
        ledger.shelve(&mut |rows| {
            let name = cursors.io.random();
            filled.push((shelves::key(&name), rows));
            name
        });
        for (key, rows) in filled {
            cursors.store(key, &rows, log.expires_ms).await?;
        }
        // Most of the log may be rows that have been replaced, and ledgers of parts that have ended.
        if self.ledger.take().is_some() || log.bytes > SMALL_BYTES + 2 * ledger.saved_bytes() {
            let whole = ledger.to_bytes();
            log.keys = vec![cursors.attach(&whole, log.expires_ms).await?];
            (log.appends, log.bytes) = (0, whole.len());
            return Ok(());
        }
        log.append(cursors, &ledger.take_changes(), group).await
    }
}
