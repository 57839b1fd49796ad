//! `start`: the first page read is the list's first.
//!
//! A request with no position starts at the start, and so does number 0. Number 1 does so only if
//! the API counts from 1, which one of two probes can show: the page with no number is the same
//! page, or page 0 is the same page, is empty or is refused.

use crate::read::envelope::is_ignored;
use crate::read::fault::Fault;
use crate::read::page::Page;
use crate::read::position::{links_back, starts_late};
use crate::read::print::Mark;
use crate::read::reply::Reply;
use crate::read::token::Offer;
use crate::verdict::{Doubts, Lack, Obligation, Reason, Status};
use crate::{Judge, Ledger, Place};
use lastpage_formats::json::Type;
use lastpage_formats::prelude::*;
use lastpage_formats::time::parse_date;
use lastpage_source::Query;
use lastpage_source::schema::Style;

#[derive(Default)]
pub(crate) struct Start {
    /// Where the API counts from, as replies have shown.
    pub found: Option<u64>,
    /// The first record of what was last taken for the first page, and None if that was empty.
    pub front: Option<u32>,
    pub front_pair: Option<Mark>,
    pub front_had_a_flag: bool,
    /// How often page 0 was empty or not found. Once could be a passing fault.
    pub empty_zeros: u32,
    pub unnumbered_has_records: bool,
    /// Page 0 could not be had; every record of the total has come all the same.
    pub zero_has_failed: bool,
    pub rests_on_the_total: bool,
}

impl Start {
    pub fn origin(&self, query: &Query) -> u64 {
        self.found.unwrap_or(query.spec.paging.first())
    }

    /// A preset knows where its provider counts from.
    pub fn is_settled(&self, query: &Query) -> bool {
        let is_in_doubt = query.spec.paging.counts_positions() && query.spec.paging.first() == 1;
        self.found.is_some() || !is_in_doubt || query.paging_is_from_preset
    }

    pub fn was_probed(&self) -> bool {
        self.found.is_some() && !self.rests_on_the_total
    }

    pub fn is_probe(&self, query: &Query, place: &Place) -> bool {
        match place {
            Place::Number { number, .. } if query.spec.paging.counts_positions() => {
                *number < self.origin(query)
            }
            Place::Start { .. } => query.spec.paging.counts_positions(),
            _ => false,
        }
    }

    pub fn check_address(query: &Query, doubts: &mut Doubts) {
        if let Some(name) = starts_late(query) {
            doubts.raise(Obligation::Start, Reason::Unverified, skips(&name));
        }
    }

    /// Whether a page is the one that `front` began, give or take a few records that arrived since.
    fn is_the_same_page(&self, query: &Query, page: &Page, ledger: &Ledger) -> bool {
        // Two offsets that differ by one begin almost alike, so there nothing may differ.
        let arrivals = if query.spec.paging.style == Style::Page { page.prints.len() / 4 } else { 0 };
        match self.front {
            // One record alone may have been moved here from another page, but not two.
            Some(front) => {
                let ends_alike =
                    page.prints.last().and_then(|last| ledger.position(last)) == page.length.checked_sub(1);
                page.prints.first().is_some_and(|first| first.key.short() == front) && ends_alike
                    || page
                        .prints
                        .windows(2)
                        .take(arrivals + 1)
                        .any(|two| Some(Mark::of(two)) == self.front_pair)
            }
            None => page.prints.is_empty() && page.more.is_some() == self.front_had_a_flag,
        }
    }

    pub fn status(&self, query: &Query, ids: u64) -> Status {
        match self.found {
            _ if !self.is_settled(query) => Err(Lack::Origin),
            _ if self.unnumbered_has_records && ids == 0 => Err(Lack::NumberIsWrong),
            _ if !query.spec.paging.counts_positions() => Ok("no_position"),
            Some(1) => Ok(if self.rests_on_the_total { "total" } else { "probe" }),
            _ if self.origin(query) == 0 => Ok("position_zero"),
            _ => Ok("preset"),
        }
    }
}

fn skips(name: &str) -> String {
    format!(
        "`{name}` in the source skips the first records. Remove it, or, if it says which records are wanted, list it in `paging.ignore`"
    )
}

impl Judge {
    /// A probe's records are not taken in, since it is not known where they stand.
    pub(crate) fn take_probe(&mut self, place: &Place, page: Result<&Page, &Fault>) {
        let (query, start) = (&*self.query, &mut self.start);
        let is_zero = matches!(place, Place::Number { .. });
        start.unnumbered_has_records |= !is_zero && page.is_ok_and(|page| page.length > 0);
        if start.is_settled(query) || self.reads == 0 {
            return;
        }
        match page.map_err(Fault::status) {
            Ok(page) if start.is_the_same_page(query, page, &self.ledger) => start.found = Some(1),
            _ if !is_zero => {}
            Err(Some(400 | 416 | 422)) => start.found = Some(1),
            Ok(Page { length: 0, .. }) | Err(Some(404)) => {
                start.empty_zeros += 1;
                start.found = (start.empty_zeros > 1).then_some(1);
            }
            Ok(_) => {
                let remark =
                    "the API seems to count from 0, so the walk starts there. Set `paging.first = 0`";
                self.doubts.remark(Obligation::Start, remark);
                self.count_from(0);
            }
            Err(_) => start.zero_has_failed = true,
        }
    }

    /// Where no probe is answered, a steady total that is met shows that no page came before.
    pub(crate) fn settle_start_by_the_total(&mut self) {
        let (start, count) = (&mut self.start, &self.count);
        let is_met = count.is_met(self.identity.ids) && !count.has_changed && !count.counts_down;
        if start.zero_has_failed && start.found.is_none() && is_met {
            (start.found, start.rests_on_the_total) = (Some(1), true);
        }
    }

    /// Every position that was noted so far is wrong, and so is what was taken for the first page.
    fn count_from(&mut self, origin: u64) {
        (self.start.found, self.start.front, self.start.front_pair) = (Some(origin), None, None);
        (self.gaps, self.end, self.count.places, self.pass.next) = Default::default();
    }

    pub(crate) fn take_start(
        &mut self,
        place: &Place,
        reply: Option<&Reply>,
        page: &Page,
        offer: Option<&Offer>,
    ) {
        let query = self.query.clone();
        let paging = &query.spec.paging;
        match place {
            Place::Number { number, .. } if paging.counts_positions() => {
                // Many APIs read page 0 as page 1.
                let may_be_first =
                    *number == 1 && self.start.origin(&query) == 0 && paging.style == Style::Page;
                let follows_zero = self.pass.began + 1 == self.reads && self.start.front.is_some();
                if may_be_first
                    && follows_zero
                    && page.length > 3
                    && self.start.is_the_same_page(&query, page, &self.ledger)
                {
                    self.count_from(1);
                }
                if *number == self.start.origin(&query) {
                    self.start.front = page.prints.first().map(|print| print.key.short());
                    self.start.front_pair = page.prints.get(..2).map(Mark::of);
                    self.start.front_had_a_flag = page.more.is_some() && page.length == 0;
                }
            }
            Place::Start { .. } if self.reads == 0 => {
                let replaced = offer.and_then(|offer| offer.token.as_ref()?.replaces(&query));
                let linked = reply.and_then(links_back).filter(|name| !is_ignored(&query, name, name));
                if let Some(name) = replaced.or(linked) {
                    self.doubts.raise(Obligation::Start, Reason::Unverified, skips(&name));
                }
                if paging.style == Style::Keyset
                    && !query.paging_is_from_preset
                    && keys_are_unsorted(&query, page)
                {
                    let why = "the first page is not sorted by `paging.next`, so its last key skips records. Sort the list by that key";
                    self.doubts.raise(Obligation::Start, Reason::Contradiction, why);
                }
            }
            _ => {}
        }
    }
}

/// Only numbers and times have an order that can be checked. Other keys merely mark a place.
fn keys_are_unsorted(query: &Query, page: &Page) -> bool {
    let key = |record| {
        let key = query.spec.paging.next.as_ref()?.find(record)?;
        let time = || parse_date(&key.text()).filter(|_| key.kind() == Type::String);
        key.text().parse::<f64>().ok().or_else(|| Some(time()? as f64))
    };
    let keys: Option<Vec<f64>> = page.records.iter().map(|record| key(record)).collect();
    keys.is_some_and(|keys| !keys.is_sorted() && !keys.iter().rev().is_sorted())
}
