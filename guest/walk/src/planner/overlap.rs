//! Chooses offsets and page numbers so that each page starts on ground that is already proved.

use super::Move;
use lastpage_formats::prelude::*;
use lastpage_judge::{Judge, Numbering, Place, Reading, Sequel};
use lastpage_source::Query;

/// Two neighbours: one record alone may have moved.
const LEAST_REACH: u64 = 2;
/// Narrower pages leave no room to overlap, or too few page sizes to choose from.
const NARROWEST_BY_OFFSET: u64 = 3;
const NARROWEST_BY_PAGE: u64 = 10;
/// On a narrower page, a few insertions bring the same records again.
const NARROWEST_TO_TELL: u64 = 10;
const MOST_SETBACKS: u32 = 8;

#[derive(Default, Clone)]
pub struct Overlap {
    /// The position after the last page that was joined, and the furthest that this has been.
    pub frontier: u64,
    pub furthest: u64,
    /// How far behind the frontier the current request starts.
    pub reach: u64,
    /// Extra overlap while the list is busy.
    pub caution: u64,
    /// Misses and standstills since the last progress. A run of misses counts once.
    pub setbacks: u32,
    pub missed_last: bool,
}

impl Overlap {
    pub fn is_possible(judge: &Judge, length: u64) -> bool {
        judge.numbering().is_some_and(|numbering| match numbering.counts_pages {
            true => numbering.is_sized && length >= NARROWEST_BY_PAGE,
            false => length >= NARROWEST_BY_OFFSET,
        })
    }

    /// No position of our own choosing has worked yet.
    pub fn is_untried(&self, judge: &Judge) -> bool {
        self.furthest <= judge.widest()
    }

    pub(super) fn next(&mut self, judge: &Judge, reading: &Reading) -> Move {
        let Some(numbering) = judge.numbering() else { return Move::GiveUp };
        let ignores_the_size = reading.place.size().is_some_and(|size| {
            reading.length > size
                || reading.is_first
                    && reading.length < size
                    && matches!(reading.sequel, Sequel::Next(_))
                    && !judge.honours_sizes()
        });
        // An API may round a position down, or start again at one that it does not understand.
        // It then serves a whole known page, or one that names the same next page as the first did.
        let is_known = !self.missed_last && reading.fresh == 0 && reading.length >= NARROWEST_TO_TELL;
        let leads_back = reading.start > 0
            && matches!(&reading.sequel, Sequel::Next(next @ Place::Token(_)) if Some(next) == judge.next_place());
        let ignores_the_position =
            self.is_untried(judge) && reading.length >= judge.widest() && (is_known || leads_back);
        match &reading.sequel {
            _ if ignores_the_size || ignores_the_position => Move::GiveUp,
            // Without ids, going back delivers again whatever has changed, and now it would prove nothing.
            Sequel::Next(place) | Sequel::Look(place) if judge.lacks_ids() && judge.is_beyond_proof() => {
                Move::At(place.clone())
            }
            _ if judge.lacks_ids() && judge.is_beyond_proof() => Move::PassIsOver,
            _ if !reading.is_joined => self.step_back(judge, numbering),
            Sequel::Next(_) if reading.length == 0 => self.step_back(judge, numbering),
            Sequel::Next(_) => {
                self.advance(judge, reading).map_or(Move::GiveUp, |()| self.step_on(judge, numbering))
            }
            Sequel::Look(place) if reading.length == 0 => Move::At(place.clone()),
            Sequel::Look(place) => {
                self.advance(judge, reading).map_or(Move::GiveUp, |()| Move::At(place.clone()))
            }
            _ => Move::PassIsOver,
        }
    }

    /// Moves the frontier to the end of a joined page. None if that has got nowhere for too long.
    fn advance(&mut self, judge: &Judge, reading: &Reading) -> Option<()> {
        let before = core::mem::replace(&mut self.frontier, reading.start + reading.length);
        if self.frontier > self.furthest || reading.new > 0 && !judge.lacks_ids() {
            (self.furthest, self.setbacks) = (self.furthest.max(self.frontier), 0);
        } else if self.frontier == before && !self.missed_last {
            self.setbacks += 1;
        }
        self.missed_last = false;
        let is_short = reading.length < reading.place.size().unwrap_or(judge.widest());
        self.caution = if is_short { 0 } else { self.less_caution(judge) };
        (self.setbacks <= MOST_SETBACKS).then_some(())
    }

    fn less_caution(&self, judge: &Judge) -> u64 {
        self.caution.saturating_sub(1).min(judge.widest() / 4)
    }

    /// The full pages that would follow the one at `place`, which is being asked for.
    pub(super) fn forecast(&self, query: &Query, judge: &Judge, place: &Place, count: usize) -> Vec<Place> {
        let Some(numbering) = judge.numbering().filter(|_| count > 0) else { return Vec::new() };
        let (planned, mut end) = self.place(judge, numbering);
        // A first page of less than the size that was asked for is often the whole list.
        let may_be_all =
            self.is_untried(judge) && query.spec.paging.size.is_some_and(|size| size > judge.widest());
        if planned != *place || self.missed_last || may_be_all || !judge.was_full() {
            return Vec::new();
        }
        let last = judge.largest_total().unwrap_or(u64::MAX).min(query.spec.cap.unwrap_or(u64::MAX));
        let (mut later, mut places) = (self.clone(), Vec::new());
        while places.len() < count {
            (later.frontier, later.caution) = (end, later.less_caution(judge));
            let Move::At(place) = later.step_on(judge, numbering) else { break };
            end = later.place(judge, numbering).1;
            // The page that reaches the total must come last, and so is not asked for early.
            if end >= last {
                break;
            }
            places.push(place);
        }
        places
    }

    fn step_on(&mut self, judge: &Judge, numbering: Numbering) -> Move {
        for reach in [LEAST_REACH + self.caution, LEAST_REACH] {
            self.reach = reach;
            let (place, end) = self.place(judge, numbering);
            if end > self.frontier {
                return Move::At(place);
            }
        }
        Move::GiveUp
    }

    fn step_back(&mut self, judge: &Judge, numbering: Numbering) -> Move {
        self.setbacks += u32::from(!self.missed_last || self.reach >= self.frontier);
        self.missed_last = true;
        if self.setbacks > MOST_SETBACKS {
            return Move::GiveUp;
        }
        if numbering.counts_pages && !judge.honours_sizes() {
            // A smaller first page shows whether the size is to blame.
            return Move::At(Place::Number {
                number: numbering.origin,
                size: Some(judge.widest() - LEAST_REACH),
            });
        }
        self.caution += 4;
        self.reach = (self.reach.max(LEAST_REACH) * 4).min(self.frontier);
        Move::At(self.place(judge, numbering).0)
    }

    /// The request that starts `reach` or more behind the frontier and goes furthest, and where it ends.
    fn place(&self, judge: &Judge, numbering: Numbering) -> (Place, u64) {
        let (target, widest) = (self.frontier.saturating_sub(self.reach), judge.widest().max(2));
        if !numbering.counts_pages {
            return (Place::Number { number: numbering.origin + target, size: None }, target + widest);
        }
        let end = |size: &u64| (target / size + 1) * size;
        let size = (widest / 2..=widest).max_by_key(end).unwrap_or(widest);
        (Place::Number { number: numbering.origin + target / size, size: Some(size) }, end(&size))
    }
}
