//! Lets a walk that is stored after every page go on without loading the row of every record.
//!
//! A record's rows are looked up only while that record is on the page in hand. So their keys can be
//! *announced* before the page is taken in, and afterwards the rows can be put away on a *shelf*, which
//! is stored by itself. The ledger keeps three bytes of each key, to know which shelves a later page
//! needs. A row whose key was never announced is never shelved.

use super::{BLOCK_ROWS, Key, Ledger, ROW_BYTES, read_row, row, write_row};
use lastpage_formats::prelude::*;
use lastpage_formats::sort_by;

/// In saved rows, this key starts a shelf.
pub(super) const SHELF: Key = Key([1, 0, 0]);
const HASHES_START: usize = ROW_BYTES + 4;
/// Every call decrypts all the hashes. With three bytes, a shelf is now and then loaded for nothing,
/// which costs far less than a fourth byte would.
const HASH_BYTES: usize = 3;

pub type ShelfName = [u8; 12];

/// As it is saved: `SHELF`, the name, its own length in rows, and then a short hash of each key.
pub(super) struct Shelf(pub Vec<u8>);

impl Shelf {
    fn new(name: ShelfName, hashes: &[u8]) -> Self {
        let length = (HASHES_START + hashes.len()).div_ceil(ROW_BYTES);
        let marker = SHELF.0.map(u32::to_le_bytes);
        let mut bytes = [marker.as_flattened(), &name, &(length as u32).to_le_bytes(), hashes].concat();
        bytes.resize(length * ROW_BYTES, 0);
        Self(bytes)
    }

    /// The shelf that `saved` starts with.
    pub(super) fn read(saved: &[u8]) -> Self {
        let length = saved[ROW_BYTES..].first_chunk().map_or(1, |length| u32::from_le_bytes(*length));
        Self(saved[..(length as usize).saturating_mul(ROW_BYTES).clamp(ROW_BYTES, saved.len())].into())
    }

    fn name(&self) -> ShelfName {
        self.0[..ROW_BYTES].last_chunk().copied().unwrap_or_default()
    }

    /// `sieve` says which first two bytes occur among the `sorted` hashes.
    fn may_hold(&self, sorted: &[u32], sieve: &[bool]) -> bool {
        // This runs for each id of the walk, and a build for size does not inline an iterator.
        let (bytes, mut at) = (&self.0[..], HASHES_START);
        while at + HASH_BYTES <= bytes.len() {
            if sieve[bytes[at] as usize | (bytes[at + 1] as usize) << 8] {
                let hash = u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], 0]);
                if sorted.binary_search(&hash).is_ok() {
                    return true;
                }
            }
            at += HASH_BYTES;
        }
        false
    }
}

impl Ledger {
    /// Gives the shelves that may have rows of these keys. Each must go to `take_down`, in this order,
    /// before any of the keys is looked up.
    pub fn announce(&mut self, keys: &[Key]) -> Vec<ShelfName> {
        let (mut hashes, mut sieve) = (Vec::new(), vec![false; 1 << 16]);
        for key in keys {
            let is_new = self.announced.get_or_insert_default().put(*key, [0; 3]).is_none();
            if is_new && self.find(*key).is_none() {
                hashes.push(key.short() % (1 << (8 * HASH_BYTES)));
                sieve[usize::from(key.short() as u16)] = true;
            }
        }
        if hashes.is_empty() {
            return Vec::new();
        }
        sort_by(&mut hashes, &Ord::cmp);
        // A row that changes is shelved again, so the newest shelf that has it is right.
        self.shelves.iter().rev().filter(|shelf| shelf.may_hold(&hashes, &sieve)).map(Shelf::name).collect()
    }

    /// Takes in those rows of a shelf that have been announced, and that no newer shelf had.
    pub fn take_down(&mut self, rows: &[u8]) {
        for bytes in rows.as_chunks().0 {
            let (key, words) = read_row(bytes);
            if self.is_announced(key) && self.find(key).is_none() {
                self.put(key, words);
            }
        }
    }

    fn is_announced(&self, key: Key) -> bool {
        self.announced.as_ref().is_some_and(|announced| announced.find(key).is_some())
    }

    /// Moves the announced rows that have not been saved to new shelves. `store` gets the rows of
    /// each, and gives it a name.
    pub fn shelve(&mut self, store: &mut dyn FnMut(Vec<u8>) -> ShelfName) {
        let (mut rows, mut hashes, mut staying) = (Vec::new(), Vec::new(), Vec::new());
        for at in self.saved..self.index.len() as u32 {
            let (key, words) = *row(&self.blocks, at);
            if self.is_announced(key) {
                write_row(&mut rows, key, words);
                hashes.extend_from_slice(&key.short().to_le_bytes()[..HASH_BYTES]);
            } else {
                staying.push((key, words));
            }
        }
        if !rows.is_empty() {
            self.drop_unsaved_rows();
            for (key, words) in staying {
                self.put(key, words);
            }
            self.shelves.push(Shelf::new(store(rows), &hashes));
        }
        self.announced = None;
        self.inner.iter_mut().for_each(|(_, ledger)| ledger.shelve(store));
    }

    fn drop_unsaved_rows(&mut self) {
        for at in (self.saved..self.index.len() as u32).rev() {
            if let Ok(entry) = self.index.find_entry(row(&self.blocks, at).0.hash(), |other| *other == at) {
                entry.remove();
            }
            self.blocks[at as usize / BLOCK_ROWS].pop();
        }
        self.blocks.truncate(self.index.len().div_ceil(BLOCK_ROWS));
    }

    pub fn shelf_names(&self) -> Vec<ShelfName> {
        let mut names: Vec<_> = self.shelves.iter().map(Shelf::name).collect();
        self.inner.iter().for_each(|(_, ledger)| names.append(&mut ledger.shelf_names()));
        names
    }
}
