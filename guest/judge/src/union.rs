//! Judges a walk that is made of several. An obligation is closed when it is closed in every part,
//! and when the parts together deliver each record once and reach the undivided list's total.

use crate::judge::Sink;
use crate::ledger::{Key, Ledger};
use crate::read::envelope::NextPath;
use crate::verdict::*;
use crate::{Caveat, Judge, Novelty, Print};
use alloc::collections::BTreeSet;
use alloc::rc::Rc;
use lastpage_formats::json::Json;
use lastpage_formats::prelude::*;
use lastpage_source::Query;
use lastpage_source::parts::Division;
use lastpage_source::schema::Kind;

/// Where a record comes from.
pub struct Arrival {
    /// Tells apart the places between which no record should be found changed.
    pub origin: u32,
    pub delivers_revisions: bool,
}

pub struct Union {
    pub(crate) query: Rc<Query>,
    pub(crate) ledger: Ledger,
    pub(crate) doubts: Doubts,
    pub(crate) facts: Facts,
}

#[derive(Default)]
pub(crate) struct Facts {
    pub ids: u64,
    pub duplicates: u64,
    pub revised: u64,
    /// Of the undivided list.
    pub smallest_total: Option<u64>,
    pub largest_total: Option<u64>,
    pub checks: BTreeSet<Check>,
    pub assumptions: BTreeSet<Assumption>,
    pub caveats: BTreeSet<Caveat>,
    pub is_positional: bool,
    pub lacks_ids: bool,
    /// Two neighbouring steps of a range became a window each.
    pub parted_steps: bool,
    /// Every part is being read a second time.
    pub is_recounting: bool,
    /// Some part was a lone page with no next link; some part had one, and so vouches for the others.
    pub has_lone_pages: bool,
    pub has_next_links: bool,
    /// No part is left.
    pub has_ended: bool,
    pub is_inherited: bool,
}

impl Union {
    pub fn new(query: Rc<Query>) -> Self {
        Self { query, ledger: Ledger::default(), doubts: Doubts::default(), facts: Facts::default() }
    }

    fn division(&self) -> Option<&Division> {
        self.query.parts.as_ref().map(|plan| &plan.division)
    }

    /// The key that `gather` would look up.
    pub fn key_of(&self, record: &Json) -> Key {
        Print::of(record, &self.query.id).key
    }

    /// Delivers a part's record, unless another part has.
    pub fn gather(&mut self, record: &Json, arrival: &Arrival, sink: Sink<'_>) {
        let print = Print::of(record, &self.query.id);
        // Windows read a record again by design: where they overlap, and when one is split.
        let rereads = matches!(self.division(), Some(Division::Windows(..))) || self.facts.is_recounting;
        let is_by_value = matches!(self.division(), Some(Division::Values(..)));
        let earlier =
            print.has_id.then(|| self.ledger.put(print.key, [print.content, arrival.origin, 0])).flatten();
        self.facts.lacks_ids |= !print.has_id;
        if !print.has_id && rereads {
            let why = "some records have no id, so they may have been delivered twice. Check `id`";
            self.doubts.raise(Obligation::Identity, Reason::Unverified, why);
        }
        match earlier {
            None => self.facts.ids += 1,
            Some([content, ..]) if content == print.content => {
                return self.facts.duplicates += u64::from(!rereads);
            }
            Some([_, origin, _]) if origin != arrival.origin && is_by_value => {
                self.facts.ids += 1;
                let advice = "If ids are unique only within a part, set `partitions.tag = true`";
                let why = format!(
                    "two parts have different records with one id, so others may have moved between parts too. {advice}"
                );
                self.doubts.raise(Obligation::Identity, Reason::Contradiction, why);
            }
            Some([content, ..]) => {
                if arrival.delivers_revisions
                    && self.ledger.changes_back(print.key, content, print.content)
                    && rereads
                {
                    return;
                }
                self.facts.revised += 1;
                return sink(
                    record,
                    if arrival.delivers_revisions { Novelty::New } else { Novelty::Revision },
                );
            }
        }
        sink(record, Novelty::New);
    }

    /// Counts a record that cannot be given its part's `tag`, since it has a field of that name.
    pub fn pass_untagged(&mut self, tag: &str, novelty: Novelty) {
        let why = format!("some records have a `{tag}` of their own, so their repeats cannot be told");
        self.doubts.raise(Obligation::Identity, Reason::Unverified, why);
        self.facts.ids += u64::from(novelty == Novelty::New);
    }

    /// Takes the total from a page of the undivided list.
    pub fn take_total(&mut self, whole: &Judge) {
        let facts = &mut self.facts;
        facts.smallest_total = facts.smallest_total.into_iter().chain(whole.count.named).min();
        facts.largest_total = facts.largest_total.max(whole.count.largest);
        if whole.count.named.is_none() {
            let remark = "the undivided list gave no total, so the parts were not checked against one";
            self.doubts.remark(Obligation::Count, remark);
        }
    }

    /// Takes in a part that has ended, and says why it is not complete, if it is not.
    pub fn take_part(&mut self, part: &Judge, is_parent_list: bool) -> Option<Reason> {
        let (own, verdict, facts) = (&part.query, part.verdict(true), &mut self.facts);
        facts.checks.extend(verdict.checks.iter().filter(|check| **check != Check::Total));
        facts.assumptions.extend(&verdict.assumptions);
        facts.caveats.extend(verdict.caveats.iter().filter(|caveat| **caveat != Caveat::DefaultFilter));
        facts.caveats.extend(part.caveats.was_not_found.then_some(Caveat::PartsNotFound));
        facts.is_positional |= verdict.is_positional;
        facts.has_next_links |= part.next_path() == NextPath::Works;
        // A preset may treat one part unlike the first, whose keys stand for the whole.
        if !is_parent_list && own.keys.get("id") != self.query.keys.get("id") {
            let why = "the preset gives the parts different kinds of id. Set `id`";
            self.doubts.raise(Obligation::Identity, Reason::Unverified, why);
        }
        if own.spec.kind == self.query.spec.kind && own.spec.kind != Kind::Enumeration && !is_parent_list {
            return verdict.doubts.first().map(|reason| self.give_up(Obligation::End, *reason));
        }
        let reason = verdict.outcome(own.spec.kind, None).err()?;
        if own.spec.kind == Kind::Enumeration && part.lacks_only_a_link() {
            facts.has_lone_pages = true;
            facts.assumptions.insert(Assumption::NextPathIsRight);
            return None;
        }
        let open = part
            .lacks()
            .map(|(obligation, _)| obligation)
            .chain(part.lacks().next().is_none().then_some(Obligation::End));
        self.doubts.raised.extend(open.map(|obligation| (obligation, reason)));
        Some(reason)
    }

    /// As `take_part`, for a parent list that is itself made of parts.
    pub fn take_parent_list(&mut self, list: &Self) -> Option<Reason> {
        let verdict = list.verdict();
        self.facts.assumptions.extend(&verdict.assumptions);
        self.facts.caveats.extend(&verdict.caveats);
        let reason = verdict.outcome(list.query.spec.kind, None).err()?;
        Some(self.give_up(Obligation::End, reason))
    }

    /// Keeps a part from saying what is said once of the whole.
    pub fn brief(&self, part: &mut Judge) {
        part.identity.lacks_ids |= self.facts.lacks_ids;
        part.is_a_part = true;
    }

    /// Notes a part that will never be complete.
    pub fn give_up(&mut self, obligation: Obligation, reason: Reason) -> Reason {
        self.doubts.raised.insert((obligation, reason));
        reason
    }

    /// Notes that a window was cut into single steps, between which records may lie.
    pub fn part_steps(&mut self) {
        self.facts.parted_steps = true;
    }

    /// Whether to read every part once more. On a busy list, a shortfall can be innocent.
    pub fn begin_recount(&mut self) -> bool {
        let facts = &mut self.facts;
        let may_help =
            self.doubts.raised.is_empty() && !facts.lacks_ids && facts.smallest_total > Some(facts.ids);
        may_help && !core::mem::replace(&mut facts.is_recounting, true)
    }

    /// Every part has been taken in. `is_whole` is false for one share of them, which no total is about.
    pub fn close(&mut self, is_whole: bool) {
        let facts = &mut self.facts;
        facts.has_ended = true;
        if !is_whole || !self.doubts.raised.is_empty() {
            return;
        }
        // A record that is counted in two parts, or a total that is not the whole list's, can hide a gap.
        let counts_once =
            !facts.lacks_ids && self.query.parts.as_ref().is_some_and(|plan| plan.tag.is_none());
        let is_checked =
            facts.smallest_total.is_some() && counts_once && Some(facts.ids) <= facts.largest_total;
        facts.checks.extend(is_checked.then_some(Check::Total));
        // Some totals stop at the cap.
        let is_vouched_for = is_checked && facts.largest_total > self.query.spec.cap;
        let (ids, parted_steps, lacks_links) =
            (facts.ids, facts.parted_steps, facts.has_lone_pages && !facts.has_next_links);
        if let Some(total) = facts.smallest_total.filter(|total| ids < *total) {
            let advice = match self.division() {
                Some(Division::Windows(..)) => "Check `partitions.ends`",
                _ => "Add the missing ones, or set `partitions.subset = true` if they are not wanted",
            };
            let why = format!(
                "the parts leave a gap: the undivided list has {total} records, and they have {ids}. {advice}"
            );
            self.doubts.raise(Obligation::Count, Reason::Contradiction, why);
        } else if parted_steps && !is_vouched_for {
            let why = "a window was cut into single steps, and no total shows that nothing lies between them. A finer `partitions.unit` may help";
            self.doubts.raise(Obligation::Gaps, Reason::Unverified, why);
        } else if lacks_links && !is_checked {
            let why = "no part had a next link, so nothing shows that the API sends one. If it does, set `paging.next = \"header:Link\"`";
            self.doubts.raise(Obligation::End, Reason::Unverified, why);
        }
    }

    /// Takes in what another machine found of its share of the parts, apart from the records.
    pub fn take_share(&mut self, share: &Self, stopped: Option<Reason>) {
        let (all, own) = (&mut self.facts, &share.facts);
        self.doubts.raised.extend(&share.doubts.raised);
        let unfinished = stopped.or((!own.has_ended).then_some(Reason::Unverified));
        self.doubts.raised.extend(unfinished.map(|reason| (Obligation::End, reason)));
        all.smallest_total = all.smallest_total.into_iter().chain(own.smallest_total).min();
        all.largest_total = all.largest_total.max(own.largest_total);
        all.duplicates += own.duplicates;
        all.revised += own.revised;
        all.checks.extend(&own.checks);
        all.assumptions.extend(&own.assumptions);
        all.caveats.extend(&own.caveats);
        all.is_positional |= own.is_positional;
        all.parted_steps |= own.parted_steps;
        all.has_lone_pages |= own.has_lone_pages;
        all.has_next_links |= own.has_next_links;
        all.is_inherited |= own.is_inherited;
    }

    pub fn verdict(&self) -> Verdict {
        let facts = &self.facts;
        let status = |obligation| {
            self.doubts.against(obligation)?;
            // What has been seen so far says whether ids can be trusted. The others need every part.
            match facts.has_ended || obligation == Obligation::Identity {
                true => Ok(if facts.is_inherited { "inherited" } else { "every_part" }),
                false => Err(Lack::NotYet),
            }
        };
        let mut assumptions = facts.assumptions.clone();
        assumptions.extend([Assumption::CallerVisibility, Assumption::RecordsStayInTheirPart]);
        assumptions.extend(facts.lacks_ids.then_some(Assumption::RecordsWithoutIdAreDistinct));
        let mut caveats = crate::caveats::Caveats::default().list(&self.query, 0, false);
        caveats.extend(
            facts
                .caveats
                .iter()
                .filter(|it| **it != Caveat::RoundCount || !facts.checks.contains(&Check::Total)),
        );
        let is_proved = |check: &Check| {
            *check == Check::Total || facts.has_ended && self.doubts.against(Obligation::Gaps).is_ok()
        };
        Verdict {
            proof: Proof::new(status),
            doubts: self.doubts.reasons(),
            end: facts.has_ended.then(|| "every_part_ended".into()),
            checks: facts.checks.iter().copied().filter(is_proved).collect(),
            assumptions,
            caveats,
            smallest_total: facts.smallest_total,
            largest_total: facts.largest_total,
            bookmark: None,
            is_snapshot: false,
            is_positional: facts.is_positional,
        }
    }

    pub fn ids(&self) -> u64 {
        self.facts.ids
    }

    /// Records that came in a second part unchanged, and that came again changed.
    pub fn repeats(&self) -> (u64, u64) {
        (self.facts.duplicates, self.facts.revised)
    }

    pub fn largest_total(&self) -> Option<u64> {
        self.facts.largest_total
    }

    pub fn is_recounting(&self) -> bool {
        self.facts.is_recounting
    }

    pub fn take_findings(&mut self) -> Vec<Finding> {
        core::mem::take(&mut self.doubts.unsaid)
    }

    pub fn ledger(&mut self) -> &mut Ledger {
        &mut self.ledger
    }
}

impl Judge {
    /// All is proved, but for a lone page of a source that says no more than "follow the Link header".
    pub fn lacks_only_a_link(&self) -> bool {
        let paging = &self.query.spec.paging;
        let is_bare = paging.next.is_none() && !paging.next_optional && !self.end.next_may_be_hidden;
        is_bare && self.other_size().is_none() && self.lacks().eq([(Obligation::End, Lack::NextPath)])
    }
}
