//! All that a walk remembers and that grows with it: ids, cursors, pages. One table of fixed-size
//! rows, so that a checkpoint is the rows that changed, and memory is 24 bytes a row plus an index.

mod shelves;

pub use shelves::ShelfName;

use hashbrown::HashTable;
use lastpage_formats::prelude::*;
use shelves::{SHELF, Shelf};
use xxhash_rust::xxh3::xxh3_128_with_seed;

/// Growing by blocks never copies, and a component cannot give back the memory of a copy.
const BLOCK_ROWS: usize = 4096;
const ROW_BYTES: usize = 24;

/// 96 bits of a hash. Among ten million keys, two collide with a chance under 1 in 10^15.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Key([u32; 3]);

/// What a key names. The numbers are part of the stored format, and version 1 used 5 and 7.
#[derive(Clone, Copy)]
pub enum Space {
    TextId = 1,
    OtherId = 2,
    Content = 3,
    Copies = 4,
    Parent = 6,
    Part = 8,
    Version = 9,
    Place = 10,
    Trail = 11,
    Fields = 12,
    Backlog = 20,
}

impl Key {
    pub fn new(space: Space, bytes: &[u8]) -> Self {
        let hash = xxh3_128_with_seed(bytes, space as u64);
        Self([hash as u32, (hash >> 32) as u32, (hash >> 64) as u32])
    }

    pub fn numbered(space: Space, number: u32) -> Self {
        Self::new(space, &number.to_le_bytes())
    }

    /// Another key for each `number`.
    pub fn derive(self, space: Space, number: u32) -> Self {
        let [a, b, c] = self.0;
        Self::new(space, [a, b, c, number].map(u32::to_le_bytes).as_flattened())
    }

    pub fn short(self) -> u32 {
        self.0[2]
    }

    pub fn hash(self) -> u64 {
        u64::from(self.0[0]) | u64::from(self.0[1]) << 32
    }
}

pub type Words = [u32; 3];

#[derive(Default)]
pub struct Ledger {
    blocks: Vec<Vec<(Key, Words)>>,
    index: HashTable<u32>,
    /// Rows from here on have not been saved.
    saved: u32,
    rewritten: Vec<u32>,
    /// The ledgers of parts, by serial number, and those dropped since the last save.
    inner: Vec<(u32, Ledger)>,
    dropped: Vec<u32>,
    /// Oldest first, and how many of them have been saved.
    shelves: Vec<Shelf>,
    saved_shelves: usize,
    /// The set of keys whose rows can be shelved.
    announced: Option<Box<Ledger>>,
}

/// In saved rows, this key starts an inner ledger. Its words: the serial, the rows that follow,
/// and whether it has been dropped.
const INNER: Key = Key([0; 3]);

fn write_inner(bytes: &mut Vec<u8>, serial: u32, rows: &[u8], is_dropped: bool) {
    let words = [serial, (rows.len() / ROW_BYTES) as u32, is_dropped.into()];
    write_row(bytes, INNER, words);
    bytes.extend_from_slice(rows);
}

fn write_row(bytes: &mut Vec<u8>, Key([a, b, c]): Key, [x, y, z]: Words) {
    let le = u32::to_le_bytes;
    bytes.extend_from_slice([le(a), le(b), le(c), le(x), le(y), le(z)].as_flattened());
}

fn read_row(bytes: &[u8; ROW_BYTES]) -> (Key, Words) {
    let word = |at: usize| u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]]);
    (Key([word(0), word(4), word(8)]), [word(12), word(16), word(20)])
}

fn row(blocks: &[Vec<(Key, Words)>], at: u32) -> &(Key, Words) {
    &blocks[at as usize / BLOCK_ROWS][at as usize % BLOCK_ROWS]
}

impl Ledger {
    fn find(&self, key: Key) -> Option<u32> {
        self.index.find(key.hash(), |at| row(&self.blocks, *at).0 == key).copied()
    }

    pub fn get(&self, key: Key) -> Option<Words> {
        self.find(key).map(|at| row(&self.blocks, at).1)
    }

    /// Gives what the row held before.
    pub fn put(&mut self, key: Key, words: Words) -> Option<Words> {
        if let Some(at) = self.find(key) {
            let held = &mut self.blocks[at as usize / BLOCK_ROWS][at as usize % BLOCK_ROWS].1;
            if at < self.saved && *held != words && self.rewritten.last() != Some(&at) {
                self.rewritten.push(at);
            }
            return Some(core::mem::replace(held, words));
        }
        let at = self.index.len();
        if at.is_multiple_of(BLOCK_ROWS) {
            self.blocks.push(Vec::with_capacity(BLOCK_ROWS));
        }
        self.blocks[at / BLOCK_ROWS].push((key, words));
        self.index.insert_unique(key.hash(), at as u32, |at| row(&self.blocks, *at).0.hash());
        None
    }

    /// The rows that changed since the last call.
    pub fn take_changes(&mut self) -> Vec<u8> {
        let rows = self.index.len() as u32;
        let changed = core::mem::take(&mut self.rewritten).into_iter().chain(self.saved..rows);
        self.saved = rows;
        let mut bytes = self.encode(changed, self.saved_shelves);
        self.saved_shelves = self.shelves.len();
        for (serial, ledger) in &mut self.inner {
            write_inner(&mut bytes, *serial, &ledger.take_changes(), false);
        }
        self.dropped.drain(..).for_each(|serial| write_inner(&mut bytes, serial, &[], true));
        bytes
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = self.encode(0..self.index.len() as u32, 0);
        self.inner
            .iter()
            .for_each(|(serial, ledger)| write_inner(&mut bytes, *serial, &ledger.to_bytes(), false));
        bytes
    }

    /// The length of `to_bytes`.
    pub fn saved_bytes(&self) -> usize {
        let inner: usize = self.inner.iter().map(|(_, ledger)| ROW_BYTES + ledger.saved_bytes()).sum();
        self.index.len() * ROW_BYTES + self.shelves.iter().map(|shelf| shelf.0.len()).sum::<usize>() + inner
    }

    /// While it is out, its changes are not saved, so they must have been taken before.
    pub fn take_inner(&mut self, serial: u32) -> Self {
        let at = self.inner.iter().position(|(known, _)| *known == serial);
        at.map(|at| self.inner.swap_remove(at).1).unwrap_or_default()
    }

    pub fn put_inner(&mut self, serial: u32, ledger: Self) {
        self.inner.push((serial, ledger));
    }

    /// For one that has been taken out, and will not come back.
    pub fn drop_inner(&mut self, serial: u32) {
        self.dropped.push(serial);
    }

    fn encode(&self, rows: impl Iterator<Item = u32>, first_shelf: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        for at in rows {
            let (key, words) = *row(&self.blocks, at);
            write_row(&mut bytes, key, words);
        }
        self.shelves[first_shelf..].iter().for_each(|shelf| bytes.extend_from_slice(&shelf.0));
        bytes
    }

    pub fn apply(&mut self, mut saved_rows: &[u8]) {
        while let Some((bytes, rest)) = saved_rows.split_first_chunk() {
            saved_rows = match read_row(bytes) {
                (SHELF, _) => {
                    let shelf = Shelf::read(saved_rows);
                    let rest = &saved_rows[shelf.0.len()..];
                    self.shelves.push(shelf);
                    rest
                }
                (INNER, [serial, length, is_dropped]) => {
                    let (rows, rest) =
                        rest.split_at(rest.len().min((length as usize).saturating_mul(ROW_BYTES)));
                    let mut inner = self.take_inner(serial);
                    inner.apply(rows);
                    self.inner.extend((is_dropped == 0).then_some((serial, inner)));
                    rest
                }
                (key, words) => {
                    self.put(key, words);
                    rest
                }
            };
        }
        self.saved = self.index.len() as u32;
        self.saved_shelves = self.shelves.len();
        self.rewritten.clear();
    }

    /// Notes that a record has changed from `old` content, and says whether it has had the `new` before.
    pub(crate) fn changes_back(&mut self, id: Key, old: u32, new: u32) -> bool {
        self.put(id.derive(Space::Version, old), [0; 3]);
        self.get(id.derive(Space::Version, new)).is_some()
    }

    /// Records that two reads cover one unbroken stretch of the collection (union-find).
    pub(crate) fn join(&mut self, read: u32, other: u32) {
        let (a, b) = (self.root(read), self.root(other));
        if a != b {
            self.put(Key::numbered(Space::Parent, a.max(b)), [a.min(b), 0, 0]);
        }
    }

    pub(crate) fn joined(&self, read: u32, other: u32) -> bool {
        self.root(read) == self.root(other)
    }

    fn root(&self, mut read: u32) -> u32 {
        // A parent is an earlier read, so this ends whatever rows were loaded.
        while let Some([parent, ..]) = self.get(Key::numbered(Space::Parent, read))
            && parent < read
        {
            read = parent;
        }
        read
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ring_of_parents_joins_nothing_new() {
        let mut ledger = Ledger::default();
        ledger.put(Key::numbered(Space::Parent, 1), [1, 0, 0]);
        assert!(!ledger.joined(1, 0));
    }
}
