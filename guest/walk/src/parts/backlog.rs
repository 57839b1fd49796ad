//! Keeps the queue of parts short. One page can name thousands of parents, and a walk's state is
//! written at every step, so all but the next few wait in the ledger, where each is written once.

use super::progress::{Part, Progress};
use lastpage_formats::prelude::*;
use lastpage_formats::{from_bytes, to_json};
use lastpage_judge::{Key, Ledger, Space};

/// So many parts move at a time, and at least so many stay in the queue: a report names that many
/// without the ledger. This is a stored format.
pub const BATCH: usize = 100;
const BYTES_IN_A_ROW: usize = 12;

/// A batch is JSON, which is spread over rows and ended by a zero byte.
fn key(batch: u32, row: u32) -> Key {
    Key::numbered(Space::Backlog, batch).derive(Space::Backlog, row)
}

impl Progress {
    /// Says whether the ledger had all that it was given.
    pub fn balance(&mut self, ledger: &mut Ledger) -> bool {
        let moving = (self.queue.len() / BATCH).saturating_sub(2) * BATCH;
        for batch in self.queue[..moving].chunks(BATCH) {
            let mut text = to_json(batch).into_bytes();
            text.resize((text.len() + 1).next_multiple_of(BYTES_IN_A_ROW), 0);
            for (words, row) in text.as_chunks::<4>().0.as_chunks::<3>().0.iter().zip(0..) {
                ledger.put(key(self.backlog, row), words.map(u32::from_le_bytes));
            }
            self.backlog += 1;
        }
        self.queue.drain(..moving);
        self.queue.len() >= BATCH || self.backlog == 0 || self.refill(ledger)
    }

    /// Brings the latest batch back, behind the parts that are in the queue.
    pub(super) fn refill(&mut self, ledger: &Ledger) -> bool {
        self.backlog -= 1;
        let (mut text, mut row) = (Vec::new(), 0);
        while text.last() != Some(&0)
            && let Some(words) = ledger.get(key(self.backlog, row))
        {
            text.extend_from_slice(words.map(u32::to_le_bytes).as_flattened());
            row += 1;
        }
        text.truncate(memchr::memchr(0, &text).unwrap_or(0));
        let Some(mut queue) = from_bytes::<Vec<Part>>(&text) else { return false };
        queue.append(&mut self.queue);
        self.queue = queue;
        true
    }
}
