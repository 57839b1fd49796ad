//! Fetches a ledger's shelves from the host's store, as the page in hand turns out to need them.

use crate::run::Io;
use crate::seal::{Seal, encode};
use core::cell::Cell;
use lastpage_formats::prelude::*;
use lastpage_judge::{Key, Ledger, Reason, ShelfName};
use lastpage_source::Error;

/// Only a run whose `Io` has been given this announces keys, and so has rows that can be shelved.
pub struct Shelves {
    seal: Seal,
    /// The error for a shelf that is no longer in the store.
    gone: Error,
    failure: Cell<Option<Error>>,
}

/// Of a shelf in the store.
pub fn key(name: &ShelfName) -> String {
    format!("part/{}", encode(name))
}

impl Shelves {
    pub fn new(seal: Seal, gone: Error) -> Self {
        Self { seal, gone, failure: Cell::new(None) }
    }

    /// Makes the ledger ready for these keys. If that fails, the walk must stop.
    pub(crate) async fn recall(&self, io: &Io, ledger: &mut Ledger, keys: &[Key]) -> Result<(), Reason> {
        for name in ledger.announce(keys) {
            let key = key(&name);
            let rows = io.load(key.clone()).await.and_then(|sealed| {
                sealed.and_then(|sealed| self.seal.open(&key, &sealed).ok()).ok_or_else(|| self.gone.clone())
            });
            match rows {
                Ok(rows) => ledger.take_down(&rows),
                Err(error) => {
                    self.failure.set(Some(error));
                    return Err(Reason::EngineFailed);
                }
            }
        }
        Ok(())
    }
}

/// Fails if a walk has stopped for want of a shelf. That walk must be neither stored nor reported.
pub fn check(io: &Io) -> Result<(), Error> {
    io.shelves().get().and_then(|shelves| shelves.failure.take()).map_or(Ok(()), Err)
}
