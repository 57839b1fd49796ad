//! All that a scan keeps of the records that stream past, each part within a bound.

mod changes;
pub mod groups;
pub mod items;
pub mod keys;
pub mod seen;
mod stored;
pub mod totals;

use crate::question::Question;
use crate::question::condition::Truth;
use crate::question::field::is_cut;
use crate::question::plan::{Plan, Slot};
use crate::question::reading::Reading;
use alloc::collections::BTreeMap;
use groups::Groups;
use items::Items;
use keys::{Keys, Side};
use lastpage_formats::json::{Json, Type};
use lastpage_formats::prelude::*;
use lastpage_formats::reach::Reach;
use lastpage_formats::sort_by;
use lastpage_source::Query;
use lastpage_source::schema::Format;
use lastpage_walk::{Ledger, Novelty, Print};
use seen::{Names, Seen};
use serde::{Deserialize, Serialize};
use totals::{Column, Total};

/// How a record stands in the ledger of those that have been counted.
const MATCHED: [u32; 3] = [0; 3];
const UNDECIDED: [u32; 3] = [1, 0, 0];

/// A question, and its answer so far. This is a stored format: a new field needs a default.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    pub question: Question,
    /// What `now` means, in every call of the scan.
    pub now_ms: u64,
    /// The other side of each relation, as far as they have been read.
    pub sides: Vec<Side>,
    /// So many of them are in the log already.
    #[serde(skip)]
    pub saved_sides: usize,
    /// The cursor of the side that is being read.
    pub side_cursor: Option<String>,
    pub counts: Counts,
    /// For each field of the plan.
    pub seen: Vec<Seen>,
    pub names: Names,
    pub items: Items,
    pub groups: Groups,
    /// For each aggregate.
    pub columns: Vec<Column>,
    pub totals: Vec<Total>,
    pub keys: Keys,
    /// An earlier release began this scan, and compared times and numbers by other rules.
    pub has_old_comparisons: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub matches: u64,
    pub undecided: u64,
    pub blank: BTreeMap<String, u64>,
    /// Records that would match but for letter case or padding.
    pub near: u64,
    /// Times that a match came again with other content.
    pub revised: u64,
}

impl Tally {
    pub fn forget_matches(&mut self) {
        (self.counts.matches, self.items, self.groups, self.totals, self.keys) = Default::default();
    }
}

/// What evaluating a question needs besides its tally.
pub struct Examiner<'a> {
    pub query: &'a Query,
    pub plan: Plan,
    /// The records that have been counted, so that two revisions of one count once. A question with
    /// no condition counts every record when it is new, and so needs no memory for this.
    pub counted: Ledger,
    /// Of the record in hand, for each test and then each relation.
    truths: Vec<(Slot, Truth)>,
}

impl<'a> Examiner<'a> {
    pub fn new(query: &'a Query, plan: Plan) -> Self {
        Self { query, plan, counted: Ledger::default(), truths: Vec::new() }
    }

    /// Gives the tally a place for each part of the plan.
    pub fn prepare(&self, tally: &mut Tally) {
        tally.seen.resize_with(self.plan.fields.len(), Default::default);
        tally.columns.resize_with(self.plan.aggregates.len(), Default::default);
        tally.totals.resize_with(self.plan.aggregates.len(), Default::default);
    }

    pub fn examine(&mut self, tally: &mut Tally, record: &Json, novelty: Novelty) {
        match self.query.spec.format {
            Format::Csv => self.examine_json(tally, &Json::trusted(&empty_cells_as_null(record)), novelty),
            _ => self.examine_json(tally, &record.unopened(), novelty),
        }
    }

    fn examine_json(&mut self, tally: &mut Tally, record: &Json, novelty: Novelty) {
        let mut reach = Reach::default();
        self.look_for_fields(tally, record, &mut reach);
        let truth = self.decide(tally, record, &mut reach);
        let is_new = novelty == Novelty::New;
        match truth {
            Truth::Blank if is_new => self.count_blanks(tally),
            Truth::Near => tally.counts.near += u64::from(is_new),
            Truth::Yes | Truth::Undecided => {
                if let (Some(slot), Truth::Yes) = (self.plan.keys_of, truth) {
                    tally.keys.add_all(self.values(slot, record, &mut reach));
                }
                if self.counts_now(&mut tally.counts, record, truth, is_new) {
                    self.take(tally, record, &mut reach);
                }
            }
            _ => {}
        }
    }

    /// A field that no record has is a mistake in the question, whether or not the records match.
    fn look_for_fields<'j, 'r>(&self, tally: &mut Tally, record: &'j Json<'r>, reach: &mut Reach<'j, 'r>) {
        let mut is_missing = false;
        for (field, seen) in self.plan.fields.iter().zip(&mut tally.seen).filter(|(_, seen)| !seen.is_present)
        {
            reach.follow(&field.path, record);
            seen.look_for(reach);
            is_missing |= !seen.is_present && !field.is_declared;
        }
        if is_missing {
            tally.names.sample(self.query, record);
        }
    }

    fn decide<'j, 'r>(
        &mut self,
        tally: &mut Tally,
        record: &'j Json<'r>,
        reach: &mut Reach<'j, 'r>,
    ) -> Truth {
        self.truths.clear();
        for (slot, (test, seen)) in self.plan.tests.iter().zip(&mut tally.seen).enumerate() {
            reach.follow(&self.plan.fields[slot].path, record);
            let outcome = test.apply(reach);
            seen.note(reach, &outcome);
            self.truths.push((slot, outcome.truth));
        }
        for ((slot, side), relation) in
            self.plan.relations.iter().zip(&tally.sides).zip(&tally.question.related)
        {
            let truth = side.keys.holds(self.values(*slot, record, reach), relation.is_negated);
            self.truths.push((*slot, truth));
        }
        // Of `any_of`, only the truest conditions have a say.
        let any_of = tally.question.all_of.len()..self.plan.tests.len();
        let truest = self.truths[any_of.clone()].iter().map(|(_, truth)| *truth).max().unwrap_or(Truth::Yes);
        let mut at = 0;
        self.truths.retain(|(_, truth)| {
            at += 1;
            !any_of.contains(&(at - 1)) || *truth == truest
        });
        self.truths.iter().map(|(_, truth)| *truth).min().unwrap_or(Truth::Yes)
    }

    fn count_blanks(&self, tally: &mut Tally) {
        let blank = self.truths.iter().filter(|(_, truth)| *truth == Truth::Blank);
        let mut names: Vec<_> = blank.map(|(slot, _)| self.plan.fields[*slot].path.as_str()).collect();
        sort_by(&mut names, &Ord::cmp);
        names.dedup();
        names.into_iter().for_each(|name| *tally.counts.blank.entry(name.into()).or_default() += 1);
    }

    /// Every revision of a record is tested. The record counts once, as the first revision that matches.
    fn counts_now(&mut self, counts: &mut Counts, record: &Json, truth: Truth, is_new: bool) -> bool {
        let print =
            (!self.truths.is_empty()).then(|| Print::of(record, &self.query.id)).filter(|print| print.has_id);
        let before = match print {
            Some(print) => self.counted.get(print.key),
            None => (!is_new).then_some(MATCHED),
        };
        if before == Some(MATCHED) {
            counts.revised += 1;
            return false;
        }
        let is_match = truth == Truth::Yes;
        counts.undecided = counts.undecided.saturating_sub(before.is_some().into()) + u64::from(!is_match);
        counts.matches += u64::from(is_match);
        if let Some(print) = print {
            self.counted.put(print.key, if is_match { MATCHED } else { UNDECIDED });
        }
        is_match
    }

    /// Adds a match to the items, the totals and its groups.
    fn take<'j, 'r>(&self, tally: &mut Tally, record: &'j Json<'r>, reach: &mut Reach<'j, 'r>) {
        tally.items.offer(self, record, reach);
        let (keys, is_undecided) = groups::keys_of(self, record, reach);
        tally.counts.undecided += u64::from(is_undecided);
        keys.iter().for_each(|key| tally.groups.count(key, self.plan.aggregates.len()));
        for (at, (aggregate, column)) in self.plan.aggregates.iter().zip(&mut tally.columns).enumerate() {
            let values = self.values(aggregate.field, record, reach);
            column.is_partial |= is_cut(values);
            for found in values.values.iter().filter(|found| found.value.kind() != Type::Null) {
                let value = Reading::of(found.value);
                column.note(aggregate.function, &value);
                tally.totals[at].add(aggregate.function, &value, column);
                for key in &keys {
                    if let Some(total) = tally.groups.total(key, at) {
                        total.add(aggregate.function, &value, column);
                    }
                }
            }
        }
    }

    /// The values of a field, with the elements of a list in its place.
    fn values<'m, 'j, 'r>(
        &self,
        slot: Slot,
        record: &'j Json<'r>,
        reach: &'m mut Reach<'j, 'r>,
    ) -> &'m Reach<'j, 'r> {
        reach.follow(&self.plan.fields[slot].path, record);
        reach.open_lists();
        reach
    }
}

/// CSV has no other way to say that a value is missing.
fn empty_cells_as_null(row: &Json) -> String {
    let cell = |value: &Json| if value.is_blank() { "null".into() } else { value.raw().to_owned().into() };
    lastpage_formats::json::object(row.children().iter().map(|(name, value)| (name.as_ref(), cell(value))))
}
