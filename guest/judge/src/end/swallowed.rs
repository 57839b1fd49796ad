//! The end of a list whose server may answer a failure with an empty page, as many MCP servers do.

use crate::judge::Judge;
use crate::verdict::{Obligation, Reason};

/// No API clamps its pages to fewer records than this.
const NARROWEST_CLAMP: u64 = 5;

impl Judge {
    /// An empty page has shown the end. That counts only if something else agrees with it.
    /// `names_its_next`: the page has the field for a cursor, and has left it blank.
    pub(super) fn check_empty_end(&mut self, names_its_next: bool) {
        let is_vouched_for = names_its_next || self.end.is_vouched_for() || self.count.has_total();
        // A list that had records and now has none looks just like a server that has begun to fail.
        let has_vanished = self.identity.ids > 0 && self.end.tail.is_some_and(|tail| tail.length == 0);
        let has_a_flag = self.end.tail.is_some_and(|tail| tail.is_vouched_for);
        if has_vanished || !(is_vouched_for || has_a_flag || self.last_page_was_short()) {
            let why = "an empty result may be an error that the server swallowed, and no short page, flag or total shows that the list ends there";
            self.doubts.raise(Obligation::End, Reason::Unverified, why);
        }
    }

    /// Whether the last page with records had fewer than the server has shown that it would give.
    fn last_page_was_short(&self) -> bool {
        let asked = self.query.spec.paging.size.unwrap_or(0);
        let (length, room) = match self.end.tail {
            Some(tail) => (tail.length, tail.size.unwrap_or(self.widest).min(self.widest)),
            None => (asked.max(self.widest).saturating_sub(self.count.spare), self.widest),
        };
        let is_tiny = self.widest < NARROWEST_CLAMP.min(asked);
        self.identity.ids > 0 && (length < room || is_tiny)
    }
}
