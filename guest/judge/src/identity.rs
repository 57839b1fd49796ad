//! `identity`: the id tells records apart. This file also decides what is new on a page.
//!
//! The ledger has a row for each record: a hash of its content, the position at which it was last
//! seen, and the number of that read. A record with no id is known by its content. Identical ones
//! are then *copies*, which are told apart by their turn in the pass.

use crate::gaps::Alignment;
use crate::judge::{Judge, Read, Sink};
use crate::ledger::{Key, Ledger, Space};
use crate::read::page::Page;
use crate::read::print::Fields;
pub use crate::read::print::Print;
use crate::verdict::{Obligation, Reason, Status};
use lastpage_formats::prelude::*;
use lastpage_source::schema::Revisions;

/// In a row's read number: the record has already changed once in this pass.
const REVISED: u32 = 1 << 31;
/// A row for each record's fields would double the memory. So after this many, few records get one.
const FULLY_SAMPLED: u64 = 1000;
const SAMPLE_EVERY: u32 = 16;
/// So often must an id come again as another record. Fewer may have been rewritten.
const IN_BULK: u32 = 5;
/// After this many pages on which every known record had changed, content is no guide to movement.
const RESTLESS_PAGES: u32 = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Novelty {
    New,
    /// A known id with other content.
    Revision,
    Repeat,
}

#[derive(Default)]
pub(crate) struct Identity {
    /// Distinct records seen.
    pub ids: u64,
    pub revisions: u64,
    /// How often an id came again with most of its fields changed.
    pub rewritten: u32,
    /// Different records share an id, so a revision is really a record of its own.
    pub clashes: bool,
    pub lacks_ids: bool,
    /// Those records are in the ledger by their fields, whatever the order.
    pub ignores_field_order: bool,
    pub has_copies: bool,
    pub restless_pages: u32,
    /// How often in a row the first page had only new records, none of them with an id.
    pub strange_heads: u32,
    /// Where records have no id: a hash of the latest page of the pass, and how often it has come again.
    pub last_page: u32,
    pub same_pages: u32,
}

/// Where a record was last seen, if it has not changed since.
#[derive(Clone, Copy)]
pub(crate) struct Seen {
    pub read: u32,
    pub position: u32,
}

/// How a page compares with the ledger.
#[derive(Default)]
pub(crate) struct Comparison {
    pub novelty: Vec<Novelty>,
    pub seen: Vec<Option<Seen>>,
    /// Records that this pass had not seen, or that changed for the first time in it.
    pub fresh: u64,
    pub repeats: u64,
    pub repeats_in_page: u64,
    /// The indices of records with no id that were taken for ones already delivered.
    pub guesses: Vec<usize>,
    changed_in_place: Vec<usize>,
    /// One id has two contents on this page.
    clashes: bool,
}

impl Comparison {
    pub fn count(&self, wanted: Novelty) -> u64 {
        self.novelty.iter().filter(|novelty| **novelty == wanted).count() as u64
    }

    /// The reads that saw the records at `at - 1` and `at`, if those were neighbours then too.
    pub fn pair(&self, at: usize) -> Option<[u32; 2]> {
        let (first, second) = ((*self.seen.get(at.checked_sub(1)?)?)?, (*self.seen.get(at)?)?);
        (first.position.wrapping_add(1) == second.position).then_some([first.read, second.read])
    }
}

impl Ledger {
    pub(crate) fn knows(&self, prints: &[Print]) -> bool {
        prints.iter().all(|print| self.get(print.key).is_some())
    }

    pub(crate) fn position(&self, print: &Print) -> Option<u64> {
        self.get(print.key).map(|[_, position, _]| position.into())
    }

    /// Another key for each copy of a record in one pass, so a second pass delivers only further copies.
    fn next_copy(&mut self, content: Key, pass: u32) -> Key {
        let counter = content.derive(Space::Copies, 0);
        let turn = 1 + self.get(counter).filter(|[other, ..]| *other == pass).map_or(0, |[_, turn, _]| turn);
        self.put(counter, [pass, turn, 0]);
        content.derive(Space::Content, turn)
    }
}

impl Identity {
    /// Whether a record that has not changed can be told from one that was edited and may have moved.
    pub fn content_is_steady(&self) -> bool {
        self.restless_pages < RESTLESS_PAGES
    }

    /// Older state holds records with no id by a hash of their text, and a walk must go on as it began.
    pub fn knows_records_by_text(&self) -> bool {
        self.lacks_ids && !self.ignores_field_order
    }

    pub fn status(&self) -> Status {
        Ok(if self.lacks_ids { "content" } else { "no_clash" })
    }
}

impl Judge {
    pub fn ids(&self) -> u64 {
        self.identity.ids
    }

    pub fn lacks_ids(&self) -> bool {
        self.identity.lacks_ids
    }

    pub fn has_copies(&self) -> bool {
        self.identity.has_copies
    }

    /// Whether a revision is a record to deliver.
    pub fn delivers_revisions(&self) -> bool {
        self.query.spec.revisions == Revisions::All || self.identity.clashes
    }

    /// Enters a page's records in the ledger, and delivers those that are new.
    pub(crate) fn admit(
        &mut self,
        read: &Read,
        alignment: &Alignment,
        page: &Page,
        sink: Sink<'_>,
    ) -> Comparison {
        let (novelty, seen) = (Vec::with_capacity(read.prints.len()), Vec::with_capacity(read.prints.len()));
        let mut comparison = Comparison { novelty, seen, ..Comparison::default() };
        for (at, print) in read.prints.iter().enumerate() {
            let key = self.key_of(print, at, read, alignment, &mut comparison);
            self.enter(key, print, at, read, &mut comparison);
        }
        self.check_ids(read, page, &comparison);
        let delivers_revisions = self.delivers_revisions();
        for (record, novelty) in page.records.iter().zip(&comparison.novelty) {
            match novelty {
                Novelty::Repeat => {}
                Novelty::Revision if delivers_revisions => sink(record, Novelty::New),
                novelty => sink(record, *novelty),
            }
        }
        let (new, revised) = (comparison.count(Novelty::New), comparison.count(Novelty::Revision));
        let identity = &mut self.identity;
        let all_changed = new + revised == read.prints.len() as u64;
        identity.restless_pages =
            if all_changed { identity.restless_pages + u32::from(revised >= 3) } else { 0 };
        identity.ids += new;
        identity.revisions += revised;
        comparison
    }

    /// A record with no id that this pass has seen is a copy, unless the page may have gone over it again.
    fn key_of(
        &mut self,
        print: &Print,
        at: usize,
        read: &Read,
        alignment: &Alignment,
        comparison: &mut Comparison,
    ) -> Key {
        if print.has_id || at < alignment.overlap {
            return print.key;
        }
        let is_in_its_place = self.ledger.position(print) == Some(read.start + at as u64);
        match self.ledger.get(print.key).map(|[.., marked]| marked & !REVISED) {
            Some(last) if last < self.pass.began || is_in_its_place => print.key,
            Some(last)
                if (alignment.may_have_shifted || self.query.spec.paging.inclusive)
                    && last != read.number =>
            {
                comparison.guesses.push(at);
                print.key
            }
            Some(_) => {
                self.identity.has_copies = true;
                self.ledger.next_copy(print.key, self.pass.began)
            }
            None => print.key,
        }
    }

    fn enter(&mut self, key: Key, print: &Print, at: usize, read: &Read, comparison: &mut Comparison) {
        let mut row = [print.content, (read.start + at as u64) as u32, read.number];
        let Some([content, position, marked]) = self.ledger.put(key, row) else {
            comparison.fresh += u64::from(key == print.key);
            comparison.novelty.push(Novelty::New);
            return comparison.seen.push(None);
        };
        let (last, changed) = (marked & !REVISED, content != print.content);
        let (in_pass, in_page) = (last >= self.pass.began, last == read.number);
        let was_revised = in_pass && marked & REVISED != 0;
        comparison.fresh += u64::from(key == print.key && (!in_pass || changed && !was_revised));
        comparison.repeats += u64::from(in_pass && !changed);
        comparison.repeats_in_page += u64::from(in_page && !changed);
        comparison.clashes |= in_page && changed;
        comparison.changed_in_place.extend((changed && position == row[1]).then_some(at));
        // Where every revision is delivered, two records that share an id must not take turns for ever.
        let is_known =
            changed && self.delivers_revisions() && self.ledger.changes_back(key, content, print.content);
        let may_be_read_again = self.is_positional() || self.pass.began > 0;
        let is_revision = changed && !(is_known && may_be_read_again);
        comparison.novelty.push(if is_revision { Novelty::Revision } else { Novelty::Repeat });
        comparison.seen.push((!in_page && !changed).then_some(Seen { read: last, position }));
        row[1] = if in_page { position } else { row[1] };
        row[2] |= if was_revised || in_pass && changed { REVISED } else { 0 };
        // A cache's old page must not overwrite newer positions, which may yet show that the order varies.
        let is_old_news = read.is_replay && !read.comes_round && !in_pass && self.is_positional();
        self.ledger.put(key, if is_old_news { [content, position, marked] } else { row });
    }

    fn check_ids(&mut self, read: &Read, page: &Page, comparison: &Comparison) {
        let identity = &mut self.identity;
        if !identity.lacks_ids && read.prints.iter().any(|print| !print.has_id) {
            (identity.lacks_ids, identity.ignores_field_order) = (true, true);
            if !self.query.id.is_empty() {
                let remark = "some records have no id, so their repeats cannot be told. Check `id`";
                self.doubts.remark(Obligation::Identity, remark);
            }
        }
        let is_all_new = comparison.count(Novelty::New) == read.length && read.length >= IN_BULK.into();
        if read.is_first {
            let is_strange = is_all_new && read.prints.iter().all(|print| !print.has_id);
            identity.strange_heads = if is_strange { identity.strange_heads + 1 } else { 0 };
        }
        if identity.strange_heads >= RESTLESS_PAGES {
            let why =
                "the records have no id and change between reads, so some may have come twice. Set `id`";
            self.doubts.raise(Obligation::Identity, Reason::Unverified, why);
        }
        if identity.lacks_ids && (read.is_first || read.extends) && self.query.spec.paging.counts_positions()
        {
            let before = core::mem::replace(&mut identity.last_page, Print::sum(read.prints, false) as u32);
            let is_varied = read.prints.windows(2).any(|two| two[0].key != two[1].key && !two[0].has_id);
            identity.same_pages = if read.extends && is_varied && before == identity.last_page {
                identity.same_pages + 1
            } else {
                0
            };
        }
        if identity.same_pages >= 2 {
            let why = "page after page has the same records, and with no id they cannot be told from copies. Check `paging.param` and `id`";
            self.doubts.raise(Obligation::Identity, Reason::Unverified, why);
        }
        if self.query.spec.revisions == Revisions::All || identity.clashes {
            return;
        }
        let records = read.prints.iter().zip(&page.records).zip(&comparison.novelty);
        for (at, ((print, record), novelty)) in records.enumerate() {
            let is_sampled = identity.ids < FULLY_SAMPLED || print.key.short().is_multiple_of(SAMPLE_EVERY);
            let key = || print.key.derive(Space::Fields, 0);
            match novelty {
                Novelty::New if is_sampled && print.has_id => {
                    self.ledger.put(key(), Fields::of(record).0);
                }
                // However much it has changed, what stands where it stood is the same record.
                Novelty::Revision if !comparison.changed_in_place.contains(&at) => {
                    let Some(before) = self.ledger.get(key()).map(Fields) else { continue };
                    // Two records that share an id take turns, and each turn counts.
                    let fields = Fields::of(record);
                    self.ledger.put(key(), fields.0);
                    identity.rewritten += u32::from(fields.mostly_differ(before));
                }
                _ => {}
            }
        }
        identity.clashes = comparison.clashes || identity.rewritten >= IN_BULK;
        if identity.clashes {
            let place = if comparison.clashes { "on one page" } else { "on different pages" };
            let why = format!(
                "two different records {place} have the same id. Set `id` to what tells them apart, or to []"
            );
            self.doubts.raise(Obligation::Identity, Reason::Contradiction, why);
        }
    }
}
