//! `count`: every count in sight is met.
//!
//! One count is the provider's total, whether or not the source names it. Another is the position of
//! the end: if a list served 600 places and only 594 ids are distinct, six records are missing, unless
//! they were inserted behind the walk. That catches a sort with ties, which gives each page its own order.

use crate::caveats::list_goes_on;
use crate::identity::Comparison;
use crate::judge::{Judge, Read};
use crate::read::envelope;
use crate::read::page::Page;
use crate::read::reply::Reply;
use crate::verdict::{Lack, Obligation, Reason, Status};
use lastpage_formats::path::{Route, Segment, first, select};
use lastpage_formats::prelude::*;
use lastpage_source::Query;
use lastpage_source::schema::Kind;

#[derive(Default)]
pub(crate) struct Count {
    /// The smallest total that came beside records, the smallest on a first page, and that of the latest reply.
    pub smallest: Option<u64>,
    pub first: Option<u64>,
    pub latest: Option<u64>,
    /// The smallest value of the source's own `total`, and the largest of that or of its estimate.
    pub named: Option<u64>,
    pub largest: Option<u64>,
    /// A reply has said only that there are more records than this.
    pub exceeded: Option<u64>,
    /// The field that gave a total, if the source does not name it.
    pub unnamed: Option<String>,
    /// The total is that of the records still to come, or of something else that is no use after page one.
    pub counts_down: bool,
    /// The total of the latest reply is below that of the page before it.
    pub total_fell: bool,
    /// Some reply was a real page, and so had the chance to give a total.
    pub had_a_page: bool,

    /// The position after the furthest row of this pass, and how far the latest page was from full.
    pub reach: u64,
    pub spare: u64,
    /// How many places the pages of this pass stood for, had each been full.
    pub places_passed: u64,
    /// Positions of this pass that served no record of their own.
    pub hidden: u64,
    /// Rows that came twice, as they do where a thinned page has left the next offset too low.
    pub slack: u64,
    /// The position of the end as the latest page with records has it, and the smallest that was proved.
    pub served: u64,
    pub places: Option<u64>,
    /// The latest page with records ends before the total in its own reply; the one at the latest end did.
    pub is_unreached: bool,
    pub stops_short: bool,

    /// The list has been seen to change.
    pub has_changed: bool,
    /// This pass began after the end had shown; such a pass has got to records that were known.
    pub is_rereading: bool,
    pub head_was_reread: bool,
}

fn least(known: Option<u64>, value: u64) -> Option<u64> {
    Some(known.map_or(value, |known| known.min(value)))
}

impl Count {
    pub fn total(&self) -> Option<u64> {
        if self.counts_down { self.first } else { self.smallest }
    }

    pub fn has_total(&self) -> bool {
        self.total().is_some()
    }

    pub fn is_met(&self, ids: u64) -> bool {
        self.total() == Some(ids)
    }
}

impl Judge {
    pub(crate) fn take_totals(&mut self, read: &Read, reply: &Reply, page: &Page) {
        let (query, count) = (&*self.query, &mut self.count);
        count.largest = count.largest.max(page.total.or(page.estimate).or(page.exceeded));
        count.exceeded = count.exceeded.max(page.exceeded);
        count.had_a_page |= reply.status == 200 && reply.unreadable.is_none();
        // The envelope is searched on each page only if the first had a total in it, or the page is short.
        let may_have_one = read.is_first || count.unnamed.is_some() || read.length < self.widest;
        let unnamed = may_have_one.then(|| envelope::unnamed_total(query, reply, page)).flatten();
        let total = page.total.max(unnamed.as_ref().map(|(total, _)| *total));
        if let Some((_, path)) = unnamed.filter(|(unnamed, _)| Some(*unnamed) > page.total) {
            count.unnamed = Some(path);
        }
        let before = core::mem::replace(&mut count.latest, total).filter(|_| !read.is_first);
        count.total_fell = false;
        if let Some(total) = total.filter(|_| read.length > 0 || read.is_first) {
            // Deletions can lower a total by one page's worth, but hardly by all that has been read.
            let is_the_rest = read.extends
                && read.start.min(self.widest) > 4
                && count.first == Some(total.saturating_add(read.start));
            count.counts_down |= is_the_rest || read.is_sure && total < read.start + read.length;
            count.has_changed |=
                !count.counts_down && count.smallest.is_some_and(|smallest| smallest != total);
            count.total_fell = !count.counts_down && before > Some(total);
            count.smallest = least(count.smallest, total);
            if read.is_first || count.first.is_none() {
                count.first = least(count.first, total);
            }
            count.named = page
                .total
                .filter(|total| *total > 0 || read.is_first)
                .map_or(count.named, |total| least(count.named, total));
        }
        if let Some(path) = cut_list(query, reply) {
            let why = format!(
                "a list at `{path}` says that it goes on. Walk those lists themselves, with `parent`"
            );
            self.doubts.raise(Obligation::Count, Reason::Contradiction, why);
        }
    }

    pub(crate) fn take_rows(&mut self, read: &Read, comparison: &Comparison) {
        let (is_positional, numbering, count) = (self.is_positional(), self.numbering(), &mut self.count);
        let counts_pages = numbering.is_some_and(|it| it.counts_pages);
        if read.is_first {
            (count.reach, count.spare, count.hidden, count.slack) = Default::default();
            count.is_rereading = self.gaps.ends > 0;
        }
        let knows_some = comparison.novelty.iter().any(|novelty| *novelty != crate::Novelty::New);
        count.head_was_reread |= count.is_rereading && count.has_changed && knows_some && !read.is_replay;
        count.has_changed |= is_positional && self.gaps.shifted && self.gaps.ends == 0;
        if self.query.spec.cap.is_some() && (read.length > 0 || !is_positional) {
            let asked = read
                .place
                .size()
                .or(self.query.spec.paging.size)
                .filter(|_| self.query.spec.cap_counts_hidden);
            let size = asked.unwrap_or(read.window);
            count.places_passed = size.saturating_add(match numbering {
                _ if counts_pages => (read.start / read.window.max(1)).saturating_mul(size),
                _ if numbering.is_some() || read.is_first => read.start,
                _ => count.places_passed,
            });
        }
        let end = read.start + read.length;
        if read.extends {
            count.hidden += read.start.saturating_sub(count.reach);
        }
        if read.start <= count.reach && end > count.reach {
            let known = comparison
                .seen
                .iter()
                .take_while(|seen| seen.is_some_and(|seen| seen.read >= self.pass.began));
            count.slack += (known.count() as u64).saturating_sub(count.reach - read.start).min(count.spare);
        }
        count.hidden += read.length - read.prints.len() as u64 + comparison.repeats_in_page;
        count.reach = if read.extends {
            end
        } else if read.length > 0 {
            count.reach.max(end)
        } else {
            count.reach
        };
        if read.length > 0 {
            count.is_unreached = (is_positional || read.is_first)
                && read.is_sure
                && !count.counts_down
                && count.latest > Some(end);
            let asked = read.place.size().or(self.query.spec.paging.size).unwrap_or(0);
            count.spare = asked.max(read.window).saturating_sub(read.length);
        }
        // If the size that was asked for may have been ignored, the page may lie further on.
        let unheeded = read.place.size().filter(|_| !read.is_sure && read.length > 0 && counts_pages);
        let further = unheeded.map_or(0, |size| read.start / size * self.widest.saturating_sub(size));
        if read.length > 0 || read.extends || read.is_first {
            count.served = (end + further).saturating_sub(count.hidden);
        }
    }

    /// Insertions can push known records a long way, but never beyond the total.
    pub(crate) fn check_the_position(&mut self, read: &Read, comparison: &Comparison) {
        let is_far_from = |position: u64| position + 2 * self.widest <= read.start;
        let has_jumped =
            comparison.seen.iter().flatten().filter(|seen| seen.position < read.start as u32).count();
        let is_beyond = self.count.latest.is_some_and(|total| total > read.length && is_far_from(total));
        if self.is_positional() && is_beyond && has_jumped as u64 * 2 > read.length {
            let why = "known records come at positions far beyond the total, so the API does not serve the pages that are asked for";
            self.doubts.raise(Obligation::Count, Reason::Contradiction, why);
        }
    }

    /// The end has shown, so its position is a count of the list. An end that is not joined to the first page
    /// may be a passing fault, so its count stands only until there is one that is. `was_whole`: there was.
    pub(crate) fn count_places(&mut self, read: &Read, was_joined: bool, was_whole: bool) {
        let count = &mut self.count;
        count.head_was_reread |= count.has_changed && (count.is_rereading || read.is_first);
        if was_joined || read.extends && !was_whole {
            // A total that has fallen since excuses a full page. Behind a short one, records were withheld.
            let (is_final, end) = self.end.last_page().unwrap_or_default();
            let is_excused = read.length == 0 && !is_final && count.latest.is_some_and(|total| total <= end);
            count.stops_short = count.is_unreached && !is_excused;
            let slack = if self.end.is_thinned { count.slack } else { 0 };
            count.places = least(count.places.filter(|_| was_whole), count.served.saturating_sub(slack));
        }
    }

    /// The records that the list's places can be filled with.
    pub(crate) fn distinct_rows(&self) -> u64 {
        self.identity.ids + if self.delivers_revisions() { self.identity.revisions } else { 0 }
    }

    pub(crate) fn has_reached_the_cap(&self) -> bool {
        let spec = &self.query.spec;
        let has_hidden_rows = spec.cap_counts_hidden || self.end.is_thinned;
        let passed = if has_hidden_rows { self.count.places_passed } else { 0 };
        spec.cap.is_some_and(|cap| self.identity.ids.max(self.pass.rows).max(passed) >= cap)
    }

    /// Some APIs answer every request beyond their cap with a page that they have served before.
    pub(crate) fn repeats_at_the_cap(&mut self, read: &Read, comparison: &Comparison) -> bool {
        let is_beyond = |cap: &u64| read.start + read.length > *cap && self.identity.ids <= *cap;
        let is_idle = read.length > 0 && comparison.fresh == 0 && !read.is_first;
        let Some(cap) =
            self.query.spec.cap.filter(is_beyond).filter(|_| is_idle && self.has_reached_the_cap())
        else {
            return false;
        };
        let why =
            format!("the provider repeats itself beyond {cap} results, which is its cap. Narrow the query");
        self.doubts.raise(Obligation::Count, Reason::ProviderCap, why);
        true
    }

    /// The largest total or estimate that the source's own paths gave.
    pub fn largest_total(&self) -> Option<u64> {
        self.count.largest
    }

    pub fn is_over_the_cap(&self) -> bool {
        self.query.spec.cap.is_some_and(|cap| self.count.largest > Some(cap.max(self.identity.ids)))
    }

    pub(crate) fn count_status(&self) -> Status {
        let (spec, count, ids) = (&self.query.spec, &self.count, self.identity.ids);
        if self.end.sign.is_none() {
            return Err(Lack::NotYet);
        }
        let places = count.places.filter(|_| self.is_positional() && !self.forgetful);
        let may_be_all = count.largest.is_some_and(|total| total <= ids);
        let is_steady = count.named.is_some() && count.named == count.largest && !count.counts_down;
        let may_have_doubles = self.identity.lacks_ids && places.is_some() && is_steady;
        match count.total() {
            _ if self.is_over_the_cap() || self.has_reached_the_cap() && !may_be_all => Err(Lack::Cap),
            Some(total) if ids < total && spec.kind != Kind::Sample => Err(Lack::Total),
            _ if count.exceeded >= Some(ids) && spec.kind != Kind::Sample => Err(Lack::Total),
            // Deleted records can fill a total, but they cannot move the end.
            Some(_) if count.stops_short && spec.kind != Kind::Sample => Err(Lack::Total),
            Some(total) if ids > total && may_have_doubles => Err(Lack::Surplus),
            _ if places > Some(self.distinct_rows()) => Err(Lack::Places),
            _ if spec.total.is_some()
                && !spec.total_optional
                && count.named.or(count.exceeded).is_none()
                && count.had_a_page =>
            {
                Err(Lack::NamedTotal)
            }
            // Repeats cannot be told without the ledger, so one may stand in the count for a lost record.
            Some(_) if self.forgetful => Ok("rows_reach_total"),
            _ if count.has_changed
                && !count.head_was_reread
                && !self.forgetful
                && !self.session.is_snapshot =>
            {
                Err(Lack::Recount)
            }
            Some(_) => Ok("total"),
            None => Ok(if places.is_some() { "position_of_the_end" } else { "none_in_sight" }),
        }
    }
}

/// A path such as `issues[*].worklog.logs[*]` joins inner lists, each of which the provider may have cut.
fn cut_list<'q>(query: &'q Query, reply: &Reply) -> Option<&'q str> {
    let is_each = |segment: &Segment| matches!(segment, Segment::Each(_));
    let is_cut = |route: &Route| {
        let Route::FromRoot(segments) = route else { return false };
        let inner = segments.iter().rposition(is_each).filter(|at| segments[..*at].iter().any(is_each));
        let Some((name, holder)) = inner.and_then(|at| segments[..at].split_last()) else { return false };
        let mut is_cut = false;
        select(&reply.body, holder, &mut |holder| {
            let list = first(holder, core::slice::from_ref(name));
            is_cut |= list.is_some_and(|list| list_goes_on(holder, list.children().len()));
        });
        is_cut
    };
    query.spec.records.0.iter().find(|path| path.routes.iter().any(is_cut)).map(|path| path.as_str())
}
