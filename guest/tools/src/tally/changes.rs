//! A tally as a log. An entry is a stored tally that has only the items, groups and keys that have
//! changed since the entry before. A whole tally is therefore a valid entry too.

use super::Tally;
use super::totals::Total;
use core::mem::{replace, take};
use lastpage_formats::prelude::*;
use lastpage_formats::stored::field;
use lastpage_formats::to_json;
use lastpage_source::Error;

impl Tally {
    /// What the first entry is applied to.
    pub fn blank(&self) -> Self {
        Self { question: self.question.clone(), now_ms: self.now_ms, ..Self::default() }
    }

    /// The next entry, as one line of JSON. The first has everything, unless `mark_saved` came before it.
    pub fn take_changes(&mut self) -> String {
        let (items, groups, keys) = (self.items.changes(), self.groups.changes(), self.keys.changes());
        let (totals, new_sides) =
            (self.totals.iter().map(Total::changes).collect(), self.sides.split_off(self.saved_sides));
        // The changes stand in for the large parts for a moment, so that no small part can be forgotten.
        let mut old_sides = replace(&mut self.sides, new_sides);
        let large = (
            take(&mut self.question),
            replace(&mut self.items, items),
            replace(&mut self.groups, groups),
            replace(&mut self.totals, totals),
            replace(&mut self.keys, keys),
        );
        let mut entry = self.stored();
        (self.question, self.items, self.groups, self.totals, self.keys) = large;
        old_sides.append(&mut self.sides);
        self.sides = old_sides;
        (entry["items_before"], entry["sides_before"]) = (self.items.saved.into(), self.saved_sides.into());
        self.mark_saved();
        to_json(&entry) + "\n"
    }

    pub fn mark_saved(&mut self) {
        (self.items.saved, self.saved_sides) = (self.items.kept.len(), self.sides.len());
        self.groups.mark_saved();
        self.totals.iter_mut().for_each(Total::mark_saved);
        self.keys.mark_saved();
    }

    pub fn apply(&mut self, entries: &str) -> Result<(), Error> {
        for line in entries.lines() {
            let entry = serde_json::from_str(line).unwrap_or_default();
            let mut later = Self::restore(&entry)?;
            self.items.apply(later.items, field(&entry, "/items_before"));
            self.sides.truncate(field(&entry, "/sides_before"));
            self.sides.append(&mut later.sides);
            self.groups.apply(later.groups);
            Total::apply_each(&mut self.totals, later.totals);
            self.keys.apply(later.keys);
            *self = Self {
                question: take(&mut self.question),
                items: take(&mut self.items),
                sides: take(&mut self.sides),
                groups: take(&mut self.groups),
                totals: take(&mut self.totals),
                keys: take(&mut self.keys),
                ..later
            };
        }
        Ok(())
    }
}
