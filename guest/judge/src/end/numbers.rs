//! The end of a list that is asked for by offset or page number.

use super::{CHECK_PAGING, Sign, Tail};
use crate::identity::{Comparison, Seen};
use crate::judge::{Judge, Read, Sequel};
use crate::read::envelope::{self, NextPath};
use crate::read::fault::Fault;
use crate::read::page::Page;
use crate::read::reply::Reply;
use crate::read::token::Offer;
use crate::verdict::{Obligation, Reason};
use crate::{Numbering, Place};
use lastpage_formats::prelude::*;
use lastpage_source::schema::{self, Advance, Style};

const LOOKS: u32 = 3;
const LOOKS_AT_AN_EMPTY_LIST: u32 = 2;
/// Where pages are thinned, whole ones may be hidden too.
const LOOKS_AFTER_THINNED_PAGES: u32 = 8;
/// An empty page at an offset may have been cut short too, so this many looks move on by half a page.
const HALF_STEPS: u32 = 6;
/// A refusal that says one of these is about depth, and not about the end.
const DEPTH_WORDS: [&str; 4] = ["result window", "only the first", "too deep", "depth"];

impl Judge {
    /// Whether a refusal is the API's way to say that a position lies past the end.
    pub(crate) fn is_past_the_last(&self, place: &Place, fault: &Fault) -> bool {
        let (end, Place::Number { number, .. }) = (&self.end, place) else { return false };
        let is_later = self.numbering().is_some_and(|numbering| *number > numbering.origin);
        // A 400 after a full page is as often a limit on depth.
        let is_expected = end.look_at.as_ref() == Some(place)
            && (end.looks > 0 || end.promise.is_some() || end.tail.is_some_and(|tail| tail.is_final));
        let is_past = matches!(fault.status(), Some(404 | 416))
            || is_expected && matches!(fault.status(), Some(400 | 422));
        let names_a_limit = DEPTH_WORDS.iter().any(|word| fault.detail.to_lowercase().contains(word));
        is_past && is_later && !names_a_limit && !self.has_reached_the_cap()
    }

    /// Whether a read behind a final page has only known records, because the API repeats its last
    /// page there, wraps round to its first, or has had records inserted.
    pub(crate) fn finds_nothing_further(&self, read: &Read) -> bool {
        let (Some(tail), [first, .., last] | [first @ last]) = (self.end.tail, read.prints) else {
            return false;
        };
        let is_the_same_ground = last.key.short() == tail.last || self.start.front == Some(first.key.short());
        // An API that repeats pages also does so at a limit on depth. A full page is then the last only by
        // its position, which means nothing once pages have not started where they should.
        let is_short = tail.length < tail.size.unwrap_or(self.widest);
        tail.is_final
            && (tail.has_turned && is_short || tail.is_vouched_for && !self.gaps.shifted)
            && self.end.look_at.as_ref() == Some(read.place)
            && is_the_same_ground
            && self.ledger.knows(read.prints)
    }

    /// Notes a read that has records. `says_more` is what its reply says of that, if anything.
    pub(super) fn take_tail(
        &mut self,
        read: &Read,
        comparison: &Comparison,
        is_joined: bool,
        says_more: Option<bool>,
    ) -> Tail {
        let (end, last) = (&mut self.end, read.prints.last().map_or(0, |print| print.key.short()));
        let before = end.tail.filter(|_| !read.is_first);
        end.is_thinned |= before.is_some_and(|before| {
            // Its last record is new, or stands where an earlier pass had it.
            let is_in_place = |seen: Seen| {
                seen.read < self.pass.began && u64::from(seen.position) + 1 == read.start + read.length
            };
            let goes_further = read.start > before.start
                && comparison.seen.last().is_some_and(|seen| seen.is_none_or(is_in_place));
            goes_further && before.length < before.size.unwrap_or(self.widest)
        });
        let is_short = read.length < read.window && read.is_sure;
        // A page that had room for many more, and still ends as the one before did, has nothing more.
        let ends_again = before
            .is_some_and(|before| before.last == last && before.start + before.length > read.start)
            && (read.length <= 2 || read.length * 2 < read.window || !end.is_thinned);
        // An offset API may cut a page short at will, and overlap can tell whether it did.
        let may_be_cut =
            self.query.spec.paging.style == Style::Offset && self.widest > 2 && !self.gaps.rounds_offsets;
        let is_plainly_last = !end.is_thinned && !may_be_cut && says_more != Some(true);
        let is_vouched_for = says_more == Some(false);
        let has_turned =
            !read.is_first && read.prints.first().map(|print| print.key.short()) != self.start.front;
        // Some APIs link on until a page is empty. Only a run of full pages can outweigh such a link.
        let is_regular = !end.is_thinned && read.window >= 10 && read.start >= 2 * read.window;
        let is_final = is_vouched_for
            || is_short && (is_plainly_last || ends_again && (says_more.is_none() || is_regular));
        let (start, length, size) = (read.start, read.length, read.place.size());
        let tail = Tail {
            read: read.number,
            start,
            length,
            size,
            last,
            has_turned,
            is_final,
            was_joined: is_joined,
            is_vouched_for,
        };
        (end.tail, end.looks) = (Some(tail), u32::from(is_final && ends_again));
        end.sign.take_if(|_| !end.is_confirmed);
        tail
    }

    pub(super) fn follow_number(
        &mut self,
        read: &Read,
        numbering: Numbering,
        reply: Option<&Reply>,
        page: &Page,
        comparison: &Comparison,
        is_joined: bool,
    ) -> Sequel {
        let (query, &Place::Number { number, size }) = (self.query.clone(), read.place) else {
            return Sequel::Stuck;
        };
        let paging = &query.spec.paging;
        let by_size = paging.size.filter(|_| paging.advance == Advance::Size);
        let stride = match () {
            _ if numbering.counts_pages => 1,
            _ if read.length > 0 => by_size.unwrap_or(read.length),
            _ => by_size.unwrap_or(self.stride_over_nothing(read, page)),
        };
        let next = Place::Number { number: number.saturating_add(stride.max(1)), size };
        let reached =
            read.start + if numbering.counts_pages { read.window } else { by_size.unwrap_or(read.length) };
        let word =
            reply.map(|reply| self.word_on_more(read, reached, number - numbering.origin + 1, reply, page));
        let (more, hint) = word.unwrap_or_default();
        let is_look = read.length == 0 && self.end.look_at.as_ref() == Some(read.place);
        if let Some(path) = paging.pages.as_ref().filter(|_| page.pages.is_none() && read.length > 0) {
            let why = format!("there is no number of pages at `{path}`. Check `paging.pages`");
            self.doubts.raise(Obligation::End, Reason::Unverified, why);
        }
        if more == Some(false) {
            return self.shown(if page.more.is_some() || by_size.is_some() && paging.end.is_none() {
                Sign::MoreFlagFalse
            } else {
                Sign::PositionReachedTotal
            });
        }
        if read.length > 0 {
            let tail = self.take_tail(read, comparison, is_joined, more.or(hint));
            self.end.look_at = Some(next.clone());
            return match tail.is_final {
                true if read.length < read.window && self.count.latest == Some(read.start + read.length) => {
                    self.shown(Sign::PositionReachedTotal)
                }
                true => Sequel::Look(next),
                false => Sequel::Next(next),
            };
        }
        if more == Some(true) {
            self.end.look_at = Some(next.clone());
            if numbering.counts_pages || by_size.is_some() || !(read.extends || read.is_first) {
                return Sequel::Next(next);
            }
            // A silent cap looks the same, so only a flag that its provider documents is followed further.
            let is_documented = query.paging_is_from_preset && page.more.is_some();
            self.end.looks += 1;
            if is_documented && self.widest > 0 && self.end.looks <= LOOKS_AFTER_THINNED_PAGES {
                return Sequel::Next(next);
            }
            return self.stuck(
                Reason::Contradiction,
                "a page is empty, although the response says that there is more",
            );
        }
        if read.is_first && !is_look {
            // A list that seems to be empty is asked for again, since nothing further on could show otherwise.
            let is_empty = self.identity.ids == 0;
            let is_vouched_for = hint == Some(false);
            self.end.tail = Some(Tail {
                read: read.number,
                is_final: is_empty,
                was_joined: true,
                is_vouched_for,
                ..Tail::default()
            });
            self.end.looks = 0;
            if is_vouched_for {
                return self.shown(Sign::PositionReachedTotal);
            }
            let next = if is_empty { read.place.clone() } else { next };
            return Sequel::Look(self.end.look_at.insert(next).clone());
        }
        if !is_look && !read.extends {
            return Sequel::Next(next);
        }
        if !is_look {
            // The tail is that of some read aside, so only a second pass can tie this end to the list.
            (self.end.tail, self.end.looks) = (Some(Tail::default()), 0);
        }
        let sign = match reply {
            None => Sign::PagePastTheLast,
            Some(_) if page.length > 0 => Sign::LastPageRepeated,
            Some(_) => Sign::EmptyPage,
        };
        let next = self.across_the_tail(numbering).filter(|_| reply.is_none()).unwrap_or(next);
        self.look(read, sign, hint == Some(false), next)
    }

    /// If an early page says that it is the last, a record may have moved behind it since. So it must be read again.
    pub(crate) fn follow_early(
        &mut self,
        read: &Read,
        reply: Option<&Reply>,
        page: &Page,
        offer: Result<Offer, Fault>,
        comparison: &Comparison,
        is_joined: bool,
    ) -> Sequel {
        let (Some(numbering), Some(reply), &Place::Number { number, size }) =
            (self.numbering(), reply, read.place)
        else {
            return Sequel::Stuck;
        };
        let goes_on = if self.query.spec.paging.counts_positions() {
            let pages = number.saturating_sub(numbering.origin) + 1;
            let (more, hint) = self.word_on_more(read, read.start + read.length, pages, reply, page);
            more.or(hint) != Some(false)
        } else {
            page.more != Some(false) && offer.is_ok_and(|offer| offer.token.is_some())
        };
        self.take_tail(read, comparison, is_joined, Some(true));
        let next = number.saturating_add(if numbering.counts_pages { 1 } else { read.length });
        if goes_on {
            Sequel::Next(Place::Number { number: next, size })
        } else {
            Sequel::Look(read.place.clone())
        }
    }

    /// Whether the latest page with records had no room for more.
    pub fn was_full(&self) -> bool {
        self.end.tail.is_some_and(|tail| tail.length >= tail.size.unwrap_or(self.widest))
    }

    /// How far an offset moves on from an empty page. Further than that page reached would skip records.
    fn stride_over_nothing(&self, read: &Read, page: &Page) -> u64 {
        match () {
            _ if self.end.looks < self.half_steps() => read.window / 2,
            // With more records than fit on a page, the longest page shows what the API serves at most.
            _ if self.identity.ids > self.widest || page.more == Some(true) => read.window,
            _ => read.window.max(self.query.spec.paging.size.unwrap_or(1)),
        }
    }

    fn half_steps(&self) -> u32 {
        let paging = &self.query.spec.paging;
        let may_be_cut = paging.style == Style::Offset && paging.advance == Advance::Received;
        if may_be_cut && self.end.is_thinned { HALF_STEPS } else { 0 }
    }

    /// A refusal behind a short page may be a limit on depth behind a thinned one, and further numbers
    /// would be refused either way. So the second look is at a page of another size with the last record in it.
    fn across_the_tail(&self, numbering: Numbering) -> Option<Place> {
        let tail = self.end.tail.filter(|tail| tail.is_final && self.end.looks == 0)?;
        if !numbering.counts_pages || !self.honours_sizes {
            return None;
        }
        let (own, last) = (tail.size.unwrap_or(self.widest), (tail.start + tail.length).checked_sub(1)?);
        let sizes =
            (self.widest.div_ceil(2).max(1)..=self.widest).filter(|size| *size != own && *size <= last);
        let size = sizes.max_by_key(|size| (last / size + 1) * size)?;
        let number = numbering.origin + last / size;
        Some(Place::Number {
            number,
            size: Some(size).filter(|size| Some(*size) != self.query.spec.paging.size),
        })
    }

    /// Whether more follows, by the source's own end condition, and by any other sign in the reply.
    fn word_on_more(
        &mut self,
        read: &Read,
        reached: u64,
        pages: u64,
        reply: &Reply,
        page: &Page,
    ) -> (Option<bool>, Option<bool>) {
        let query = self.query.clone();
        let paging = &query.spec.paging;
        self.end.flag_works |= page.more == Some(true) && paging.more.is_some();
        let left_out = (paging.flag_optional && self.end.flag_works && paging.end.is_none()).then_some(false);
        let links_on = envelope::links_on(&query, reply);
        // A total that its own page runs past is capped, or counts something else.
        let is_usable = |total: &u64| {
            read.is_sure
                && (read.length == 0 || paging.advance == Advance::Size || read.start + read.length <= *total)
        };
        let by_total = |total: Option<u64>| total.filter(is_usable).map(|total| reached < total);
        let by_own_total = links_on.then_some(true).or(by_total(page.total.or(page.estimate)));
        // Where the size was clamped, the pages may have been counted at the size that was asked for.
        let is_clamped = paging.size_param.is_some()
            && paging.size > Some(self.widest)
            && (pages > 1 || self.widest >= 10 && self.widest.is_multiple_of(5));
        // Some APIs round the number of pages down, so more may follow a full page.
        let is_full =
            read.length > 0 && read.length >= read.place.size().or(paging.size).unwrap_or(self.widest);
        let may_be_rounded = is_full && page.total.is_none() && !query.paging_is_from_preset;
        let says_more = || {
            matches!(
                envelope::unnamed_flag(&envelope::envelope(&query, reply), NextPath::Works),
                Some((true, _))
            )
        };
        let named_pages = page.pages.filter(|count| read.is_sure && (read.length == 0 || pages <= *count));
        let by_own_pages = named_pages
            .map(|count| pages < count || links_on || says_more())
            .filter(|more| *more || !is_clamped && !may_be_rounded);
        let more = page
            .more
            .or(left_out)
            .or(by_own_pages)
            .or(by_own_total.filter(|_| paging.end == Some(schema::End::Total)));
        if more.is_some() {
            self.end.promise = Some("the last page".into()).filter(|_| more == Some(true));
            return (more, None);
        }
        let fields = envelope::envelope(&query, reply);
        let has_total = page.total.or(page.estimate).is_some();
        let named = named_pages.map(|count| (count, "paging.pages".into()));
        let by_pages = named
            .or_else(|| envelope::page_count(&fields))
            .filter(|_| paging.style == Style::Page && !has_total);
        let sign = (links_on && page.length == 0)
            .then(|| (true, "header:Link".into()))
            .or(envelope::unnamed_flag(&fields, NextPath::Works))
            .or(by_pages.map(|(count, path)| (count > pages, path)));
        self.end.promise = sign.clone().filter(|(more, _)| *more).map(|(_, path)| path);
        // Many APIs say a total of zero on a page past the end, and so may one that is failing.
        let total = self.count.latest.filter(|total| *total > 0 || self.identity.ids == 0);
        let is_all = total.filter(is_usable).is_some_and(|total| read.start + read.length >= total);
        (None, sign.map(|(more, _)| more).or(is_all.then_some(false)))
    }

    /// Counts one look that found nothing behind the tail.
    fn look(&mut self, read: &Read, sign: Sign, is_vouched_for: bool, next: Place) -> Sequel {
        let (tail, half_steps, end) = (self.end.tail.unwrap_or_default(), self.half_steps(), &mut self.end);
        let wanted = match () {
            _ if tail.is_vouched_for
                || is_vouched_for && end.promise.is_none()
                || end.confirmed_last == Some(tail.last) =>
            {
                1
            }
            _ if end.is_thinned => LOOKS_AFTER_THINNED_PAGES + half_steps / 2,
            _ if self.widest == 0 => LOOKS_AT_AN_EMPTY_LIST,
            _ => LOOKS,
        };
        end.looks += 1;
        if !end.is_confirmed {
            end.sign = Some(sign);
        }
        if end.looks < wanted {
            return Sequel::Look(end.look_at.insert(next).clone());
        }
        end.confirmed_last = Some(tail.last).filter(|_| !read.is_replay);
        end.is_guessed = !tail.is_vouched_for && !is_vouched_for;
        self.shown(sign)
    }

    /// What speaks against an end that only looks have shown. Until that end is joined to the first page,
    /// it may be the list that has shrunk.
    pub(super) fn check_looks(&mut self) {
        if let Some(path) = &self.end.promise {
            let why = format!("the pages ran out, but `{path}` says that there is more. {CHECK_PAGING}");
            self.doubts.raise(Obligation::End, Reason::Contradiction, why);
        }
        self.require_flag();
        if self.query.spec.paging.advance == Advance::Size && self.end.is_guessed {
            let why = "pages can be empty mid-walk here, and no flag or total says that this is the end. Set `paging.more` or `total`";
            self.doubts.raise(Obligation::End, Reason::Unverified, why);
        }
    }
}
