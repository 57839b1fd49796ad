//! The fold: takes in each request with its reply, and shows it to the six obligations.
//!
//! A *read* is one page that was taken in. A *pass* is a read of the first page and the reads that
//! follow on from it, each at the very place to which the one before pointed. Any other read stands
//! aside from the pass. It still brings records, and may overlap other reads.

use crate::caveats::Caveats;
use crate::count::Count;
use crate::end::End;
use crate::gaps::Gaps;
use crate::identity::{Identity, Novelty, Print};
use crate::ledger::{Key, Ledger, Space};
use crate::pages::Pages;
use crate::place::Place;
use crate::read::fault::{Cause, Fault, Trouble};
use crate::read::page::{Page, Position};
use crate::read::pattern::Pattern;
use crate::read::reply::Reply;
use crate::read::session::Held;
use crate::read::token::Offer;
use crate::start::Start;
use crate::verdict::*;
use alloc::rc::Rc;
use lastpage_formats::json::Json;
use lastpage_formats::prelude::*;
use lastpage_source::schema::{Action, Kind, Style};
use lastpage_source::{Draft, Query};

/// Takes each record that is new or revised.
pub type Sink<'s> = &'s mut dyn FnMut(&Json, Novelty);

pub struct Judge {
    pub(crate) query: Rc<Query>,
    pub(crate) ledger: Ledger,
    pub(crate) session: Held,
    /// The number that the next read will have.
    pub(crate) reads: u32,
    /// So many reads were made by the first release, which kept no evidence of them.
    pub(crate) inherited: u32,
    /// That release finished the walk, and saw its end.
    pub(crate) is_inherited_whole: bool,
    pub(crate) is_a_part: bool,
    /// The ledger is not kept between calls.
    pub(crate) forgetful: bool,
    /// The replies' tokens hide a position, which shifts when the list changes.
    pub(crate) hides_positions: bool,
    pub(crate) pattern: Option<Pattern>,
    /// The longest page of the source's own size.
    pub(crate) widest: u64,
    /// A page has had exactly another size that was asked for.
    pub(crate) honours_sizes: bool,
    pub(crate) pass: Pass,
    pub(crate) doubts: Doubts,
    pub(crate) caveats: Caveats,
    pub(crate) start: Start,
    pub(crate) pages: Pages,
    pub(crate) gaps: Gaps,
    pub(crate) end: End,
    pub(crate) count: Count,
    pub(crate) identity: Identity,
}

#[derive(Default)]
pub(crate) struct Pass {
    /// The number of its first read.
    pub began: u32,
    pub next: Option<Place>,
    /// How many rows its reads have served.
    pub rows: u64,
}

/// A page, and where it stands.
pub(crate) struct Read<'r> {
    pub number: u32,
    pub place: &'r Place,
    pub is_first: bool,
    /// It is the next read of the pass.
    pub extends: bool,
    /// The position of its first row.
    pub start: u64,
    pub length: u64,
    /// How many rows a full page has here.
    pub window: u64,
    /// False if the API may have used another size than was asked for, and so another start.
    pub is_sure: bool,
    /// The pass has been at this very place before.
    pub comes_round: bool,
    /// A cache gave it, for a request that had been made before. It says nothing of the present.
    pub is_replay: bool,
    pub prints: &'r [Print],
}

/// What follows a read.
#[derive(Debug)]
pub enum Sequel {
    Next(Place),
    /// The list seems to have ended, and finding nothing new at this place would support that.
    Look(Place),
    End,
    /// There is no way on, and no proof of the end either.
    Stuck,
    /// The way on cannot be taken.
    Blocked(Fault),
}

/// What a read came to, for whoever chooses the next request.
#[derive(Debug)]
pub struct Reading {
    pub number: u32,
    pub place: Place,
    pub is_first: bool,
    pub extends: bool,
    pub comes_round: bool,
    /// Nothing can have been missed between the first page and this one.
    pub is_joined: bool,
    pub start: u64,
    pub length: u64,
    /// A hash of its ids.
    pub fingerprint: u64,
    /// Its records that were never seen, that changed, and that this pass had not seen as they are.
    pub new: u64,
    pub revised: u64,
    pub fresh: u64,
    /// Its records that this pass had seen unchanged, and those of them that it has twice itself.
    pub repeats: u64,
    pub repeats_in_page: u64,
    pub sequel: Sequel,
}

impl Judge {
    pub fn new(query: Rc<Query>) -> Self {
        let mut judge = Self::blank(query);
        Start::check_address(&judge.query, &mut judge.doubts);
        judge
    }

    pub(crate) fn blank(query: Rc<Query>) -> Self {
        let (ledger, session, pattern, pass, doubts, caveats) = Default::default();
        let (start, pages, gaps, end, count, identity) = Default::default();
        let (reads, inherited, forgetful, hides_positions, widest, honours_sizes) = Default::default();
        Self {
            query,
            ledger,
            session,
            reads,
            inherited,
            is_inherited_whole: false,
            is_a_part: false,
            forgetful,
            hides_positions,
            pattern,
            widest,
            honours_sizes,
            pass,
            doubts,
            caveats,
            start,
            pages,
            gaps,
            end,
            count,
            identity,
        }
    }

    /// Takes in one exchange, and hands `sink` what is new. A page is taken in whole or not at all.
    /// There is no reading if the request opened a session, or only tested where the list starts.
    pub fn observe(
        &mut self,
        request: &Draft,
        reply: &Reply,
        now_ms: u64,
        sink: Sink<'_>,
    ) -> Result<Option<Reading>, Fault> {
        let foreign = || Fault::stop(Reason::EngineFailed, "a request was made that is none of this list's");
        let (query, place) = (self.query.clone(), self.locate(request).ok_or_else(foreign)?);
        if let Place::Session(step) = place {
            return self.session.open(&query, step, reply, now_ms).map(|()| None);
        }
        let page = self.page(&place, reply, now_ms);
        if self.start.is_probe(&query, &place) {
            self.take_probe(&place, page.as_ref());
            return page.map(|_| None);
        }
        match page {
            Ok(page) if self.may_not_be_understood(&place, &page) => {
                Err(Fault::new(Trouble::Failed, "a position that no reply had named brought nothing"))
            }
            Ok(page) => Ok(Some(self.take(place, Some(reply), &page, false, sink))),
            Err(fault) if self.is_past_the_last(&place, &fault) => {
                Ok(Some(self.take(place, None, &Page::default(), false, sink)))
            }
            Err(fault) => {
                self.take_fault(&place, &fault);
                Err(fault)
            }
        }
    }

    /// As `observe`, for a request that was sent before the latest page had come. The provider may have
    /// answered the two in either order. An overlap proves the same in both, but the end must be read last, and
    /// so must each page of a pass. So only a full page aside from the pass is taken in, and it never ends the list.
    pub fn observe_early(
        &mut self,
        request: &Draft,
        reply: &Reply,
        now_ms: u64,
        sink: Sink<'_>,
    ) -> Option<Reading> {
        let place = self.locate(request).filter(|place| matches!(place, Place::Number { .. }))?;
        let is_aside = !self.is_first(&place) && self.pass.next.as_ref() != Some(&place);
        let page = self.page(&place, reply, now_ms).ok()?;
        let is_full = page.length > 0 && page.length == place.size().unwrap_or(self.widest);
        if !is_aside || !is_full || self.start.is_probe(&self.query, &place) {
            return None;
        }
        // It is no look, even at the place where the next one is due.
        self.end.look_at = None;
        Some(self.take(place, Some(reply), &page, true, sink))
    }

    /// A request may have reached the provider, and its reply was not seen.
    pub fn observe_silence(&mut self) {
        self.gaps.lost_a_reply |= matches!(self.pass.next, Some(Place::Token(_)));
    }

    /// Whether `observe` would find a record in this reply that it has never seen.
    pub fn has_news(&self, place: &Place, reply: &Reply, now_ms: u64) -> bool {
        self.page(place, reply, now_ms).is_ok_and(|page| !self.ledger.knows(&page.prints))
    }

    /// The keys of records that `observe` would look up, for a ledger that has shelves.
    pub fn keys_in(&self, request: &Draft, reply: &Reply, now_ms: u64) -> Vec<Key> {
        let page = self.locate(request).and_then(|place| self.page(&place, reply, now_ms).ok());
        let mut keys = Vec::new();
        for print in page.iter().flat_map(|page| &page.prints) {
            keys.extend_from_slice(&[print.key, print.key.derive(Space::Fields, 0)]);
        }
        keys
    }

    fn page<'r, 'a>(&self, place: &Place, reply: &'r Reply<'a>, now_ms: u64) -> Result<Page<'r, 'a>, Fault> {
        reply.check(now_ms)?;
        let position = match place {
            _ if self.is_first(place) => Position::First,
            Place::Token(_) if self.query.spec.paging.style != Style::Keyset => Position::Promised,
            _ => Position::Later,
        };
        let mut page = Page::read(&self.query, reply, position, self.pages.list_name.as_deref())?;
        if !self.identity.knows_records_by_text() {
            page.prints.iter_mut().zip(&page.records).for_each(|(print, it)| print.ignore_field_order(it));
        }
        self.pages.check_likeness(&self.query, reply, &page)?;
        Ok(page)
    }

    /// Some APIs answer a token that they did not give with an empty last page. So such a page means
    /// nothing, until a token of our own writing has brought records.
    fn may_not_be_understood(&mut self, place: &Place, page: &Page) -> bool {
        let is_written = self.pattern.is_some() && matches!(place, Place::Number { .. });
        self.end.takes_our_tokens |= is_written && page.length > 0;
        is_written && !self.end.takes_our_tokens
    }

    fn take_fault(&mut self, place: &Place, fault: &Fault) {
        let may_be_served = matches!(fault.trouble, Trouble::Transient | Trouble::Unreadable);
        if may_be_served && fault.cause != Some(Cause::RateLimited) {
            self.observe_silence();
        }
        if fault.is_refusal() && !may_be_served {
            self.take_useless_size(place);
            self.take_refused_offset(place, fault);
        }
        // A page of our own choosing may reach past a cap that the provider's own pages stay within.
        let is_capped = fault.trouble == Trouble::Capped && self.reads > 0 && place.size().is_none();
        if is_capped || fault.is_refusal() && self.has_reached_the_cap() {
            self.doubts.raise(Obligation::Count, Reason::ProviderCap, &fault.detail);
        }
    }

    fn is_first(&self, place: &Place) -> bool {
        match place {
            Place::Number { number, .. } => self.numbering().is_some_and(|it| *number == it.origin),
            place => matches!(place, Place::Start { .. }),
        }
    }

    /// `reply` is None for a position that the provider refused as past the last.
    fn take(
        &mut self,
        place: Place,
        reply: Option<&Reply>,
        page: &Page,
        is_early: bool,
        sink: Sink<'_>,
    ) -> Reading {
        let query = self.query.clone();
        let offer = reply.map_or(Ok(Offer::default()), |reply| Offer::read(&query, reply, page));
        self.learn_how_it_counts(&place, reply, page, offer.as_ref().ok());
        let mut read = self.position(&place, reply, page);
        let is_look = self.finds_nothing_further(&read);
        // Without the ledger, records that come a second time could not be told from new ones.
        if is_look || self.forgetful && !read.extends && read.number > 0 {
            (read.prints, read.length) = (&[], if is_look { 0 } else { read.length });
        }
        if let Some(reply) = reply {
            self.session.follow(&query, reply, read.number == 0);
            self.pages.take(&query, reply, page, &mut self.doubts);
            self.caveats.take(&query, reply, page);
            self.take_totals(&read, reply, page);
        }
        let alignment = self.align(&read);
        let comparison = self.admit(&read, &alignment, page, sink);
        let is_joined = self.join(&read, &alignment, &comparison);
        self.take_rows(&read, &comparison);
        self.check_the_position(&read, &comparison);
        self.settle_start_by_the_total();
        let (sequel, is_joined) = match self.repeats_at_the_cap(&read, &comparison) {
            true => (Sequel::Stuck, is_joined),
            false if is_early => {
                (self.follow_early(&read, reply, page, offer, &comparison, is_joined), is_joined)
            }
            false => self.follow(&read, reply, page, offer, &comparison, is_joined),
        };
        self.move_on(&read, &sequel);
        Reading {
            number: read.number,
            is_first: read.is_first,
            extends: read.extends,
            comes_round: read.comes_round,
            is_joined,
            start: read.start,
            length: read.length,
            fingerprint: Print::sum(read.prints, false),
            new: comparison.count(Novelty::New),
            revised: comparison.count(Novelty::Revision),
            fresh: comparison.fresh,
            repeats: comparison.repeats,
            repeats_in_page: comparison.repeats_in_page,
            sequel,
            place,
        }
    }

    fn learn_how_it_counts(
        &mut self,
        place: &Place,
        reply: Option<&Reply>,
        page: &Page,
        offer: Option<&Offer>,
    ) {
        match place.size() {
            None => self.widest = self.widest.max(page.length),
            Some(size) => self.honours_sizes |= size == page.length,
        }
        self.take_start(place, reply, page, offer);
        self.hides_positions |= reply.is_some_and(|reply| reply.says(Action::Positional));
        let Some(token) = offer.and_then(|offer| offer.token.as_ref()) else { return };
        self.hides_positions = self.hides_positions || token.is_position(&self.query);
        if self.hides_positions && !self.forgetful && *place == (Place::Start { size: None }) {
            self.pattern = Pattern::of(&self.query, &self.request(place), token, page.length);
        }
        self.pattern.iter_mut().for_each(|pattern| pattern.learn_from(token));
    }

    /// Works out where a page stands, and starts a pass if it is the first.
    fn position<'r>(&mut self, place: &'r Place, reply: Option<&Reply>, page: &'r Page) -> Read<'r> {
        let (number, is_first) = (self.reads, self.is_first(place));
        self.reads += 1;
        // The row of a place: which pass it last extended, its position, and whether it was ever read.
        let [extended, offered_at, was_read] = self.ledger.get(place.key()).unwrap_or_default();
        let was_in_pass = extended > self.pass.began;
        let is_next = self.pass.next.as_ref() == Some(place);
        // A chain of true cursors can be taken up again at any of its links.
        let rewinds = was_in_pass && !is_next && !self.is_positional() && matches!(place, Place::Token(_));
        if is_first || rewinds {
            self.pass = Pass { began: number, next: None, rows: if rewinds { offered_at.into() } else { 0 } };
        }
        let extends = !is_first && (is_next || rewinds);
        let window = place.size().unwrap_or(self.widest);
        let start = match (place, self.numbering()) {
            (Place::Number { number, .. }, Some(numbering)) => {
                let index = number.saturating_sub(numbering.origin);
                index.saturating_mul(if numbering.counts_pages { window } else { 1 }).min(u32::MAX.into())
            }
            (Place::Token(_), _) if extends => self.pass.rows,
            _ => offered_at.into(),
        };
        let is_in_pass = is_first || extends;
        self.ledger.put(place.key(), [if is_in_pass { number + 1 } else { extended }, start as u32, 1]);
        let is_where_it_was =
            page.prints.first().and_then(|first| self.ledger.position(first)) == Some(start);
        let is_cached = reply.is_some_and(Reply::is_from_a_cache);
        self.gaps.met_a_cache |= is_cached && was_read == 1;
        Read {
            number,
            place,
            is_first,
            extends,
            start,
            length: page.length,
            window,
            is_sure: place.size().is_none_or(|size| {
                (page.length..=self.widest).contains(&size)
                    && (self.honours_sizes || is_where_it_was && start > 0)
            }),
            comes_round: is_next && was_in_pass,
            is_replay: is_cached && was_read == 1,
            prints: &page.prints,
        }
    }

    fn move_on(&mut self, read: &Read, sequel: &Sequel) {
        let next = if let Sequel::Next(next) | Sequel::Look(next) = sequel { Some(next) } else { None };
        if read.is_first || read.extends {
            self.pass.rows += read.length;
            self.pass.next = next.cloned();
        } else if let Some(next @ Place::Token(_)) = next.filter(|next| self.ledger.get(next.key()).is_none())
        {
            self.ledger.put(next.key(), [0, (read.start + read.length) as u32, 0]);
        }
    }

    pub(crate) fn status(&self, obligation: Obligation) -> Status {
        self.doubts.against(obligation)?;
        if self.reads == 0 {
            return Err(Lack::NotYet);
        }
        if self.is_inherited_whole {
            return Ok("inherited");
        }
        let evidence = match obligation {
            Obligation::Start => self.start.status(&self.query, self.identity.ids),
            Obligation::Pages => self.pages.status(),
            Obligation::Gaps => self.gaps_status(),
            Obligation::End => self.end_status(),
            Obligation::Count => self.count_status(),
            Obligation::Identity => self.identity.status(),
        }?;
        let is_about_every_page = !matches!(obligation, Obligation::End | Obligation::Count);
        Ok(if self.inherited > 0 && is_about_every_page { "inherited" } else { evidence })
    }

    /// What each open obligation lacks.
    pub fn lacks(&self) -> impl Iterator<Item = (Obligation, Lack)> {
        Obligation::ALL.into_iter().filter_map(|each| Some((each, self.status(each).err()?)))
    }

    /// `is_final`: no more will be read, so what is still lacking counts among the doubts.
    pub fn verdict(&self, is_final: bool) -> Verdict {
        let (spec, proof) = (&self.query.spec, Proof::new(|each| self.status(each)));
        let mut doubts = self.doubts.reasons();
        doubts.extend(self.shortcomings().filter(|_| is_final).map(|(.., reason)| reason));
        let (is_snapshot, is_positional) = (self.session.is_snapshot, self.is_positional());
        let can_move = spec.paging.style != Style::None && !is_snapshot;
        let is_vouched_for = self.end.is_vouched_for() || self.count.has_total();
        Verdict {
            proof,
            doubts,
            end: self.end.sign.map(|sign| sign.word().into()),
            checks: those_that_hold([
                (is_positional && self.gaps.is_whole(), Check::Positions),
                (self.count.has_total() && self.end.sign.is_some() && !self.forgetful, Check::Total),
                (self.start.was_probed(), Check::FirstPage),
                (self.end.was_probed(), Check::NextPath),
                (self.gaps.looks_at_the_head > 0 || self.count.head_was_reread, Check::Head),
            ]),
            assumptions: those_that_hold([
                (true, Assumption::CallerVisibility),
                (can_move, Assumption::StableOrder),
                (can_move && !is_positional, Assumption::CursorKeepsItsPlace),
                (spec.paging.style == Style::Keyset && spec.paging.unique, Assumption::UniqueKey),
                (self.identity.lacks_ids, Assumption::RecordsWithoutIdAreDistinct),
                (self.forgetful, Assumption::NoRepeatsBetweenCalls),
                (true, Assumption::RepliesAreCurrent),
                (!self.count.has_total(), Assumption::NoSilentCap),
                (can_move, Assumption::ChangesLeaveATrace),
                (self.end.rests_on_empty_pages(), Assumption::EmptyPagesMeanTheEnd),
                (self.identity.revisions > 0 && !self.delivers_revisions(), Assumption::RevisionsAreEdits),
                (self.assumes_next_path(), Assumption::NextPathIsRight),
                (spec.swallows_errors, Assumption::ServerReportsFailures),
            ]),
            caveats: self.caveats.list(
                &self.query,
                self.identity.ids,
                self.end.sign.is_some() && !is_vouched_for,
            ),
            smallest_total: self.count.named,
            largest_total: self.count.largest,
            bookmark: self.pages.bookmark.clone(),
            is_snapshot,
            is_positional,
        }
    }

    /// What has been found since the last call.
    pub fn take_findings(&mut self) -> Vec<Finding> {
        core::mem::take(&mut self.doubts.unsaid)
    }

    /// No more reading could make this walk complete.
    pub fn is_beyond_proof(&self) -> bool {
        self.query.spec.kind != Kind::Enumeration
            || !self.doubts.raised.is_empty()
            || self.is_over_the_cap()
            || self.count_status() == Err(Lack::Cap)
    }

    /// Goes on without the ledger, as a sealed cursor must. Positions can then no longer be checked.
    pub fn forget(&mut self) {
        (self.forgetful, self.pattern) = (true, None);
    }

    /// The caller cannot tell which records it has passed on, so it may have dropped some.
    pub fn lose_place(&mut self) {
        self.doubts.raised.insert((Obligation::Gaps, Reason::Drift));
    }

    pub fn is_forgetful(&self) -> bool {
        self.forgetful
    }

    pub fn is_positional(&self) -> bool {
        self.hides_positions || self.query.spec.paging.counts_positions()
    }

    /// Where the pass goes on.
    pub fn next_place(&self) -> Option<&Place> {
        self.pass.next.as_ref()
    }

    pub fn reads(&self) -> u32 {
        self.reads
    }

    pub fn widest(&self) -> u64 {
        self.widest
    }

    pub fn honours_sizes(&self) -> bool {
        self.honours_sizes
    }

    pub fn session(&self) -> &Held {
        &self.session
    }

    /// The request that closes the provider's session, if one is open.
    pub fn close_session(&mut self) -> Option<Draft> {
        self.session.close(&self.query)
    }

    /// For saving and loading it.
    pub fn ledger(&mut self) -> &mut Ledger {
        &mut self.ledger
    }
}
