//! The end of a list in which each reply names the next page, by a cursor, a link or a key.

use super::{CHECK_PAGING, Sign};
use crate::Place;
use crate::identity::Comparison;
use crate::judge::{Judge, Read, Sequel};
use crate::read::envelope::{self, NextPath};
use crate::read::page::Page;
use crate::read::position::announces_more_pages;
use crate::read::reply::Reply;
use crate::read::token::{Offer, Token};
use crate::verdict::{Obligation, Reason};
use lastpage_formats::prelude::*;
use lastpage_source::schema::{self, Action, Style};

impl Judge {
    /// The read and the length of the page that seems to be the whole list. Older state did not note them.
    pub(super) fn lone_page(&self) -> (u32, u64) {
        self.end.lone_page.unwrap_or((self.inherited, self.widest))
    }

    /// A page size that would show whether a lone page could have named a next one.
    pub fn other_size(&self) -> Option<u64> {
        let (paging, (_, length)) = (&self.query.spec.paging, self.lone_page());
        let size = if length == 1 && paging.size == Some(1) { 2 } else { length / 2 };
        Some(size)
            .filter(|size| *size > 0 && paging.size_param.is_some() && !self.end.other_size_is_impossible)
    }

    /// Notes that a request for the first page in another size showed nothing.
    pub(crate) fn take_useless_size(&mut self, place: &Place) {
        let size = self.other_size();
        self.end.other_size_is_impossible |= size.is_some() && *place == Place::Start { size };
    }

    pub(super) fn follow_token(
        &mut self,
        read: &Read,
        reply: &Reply,
        page: &Page,
        offer: Offer,
        comparison: &Comparison,
        is_joined: bool,
    ) -> Sequel {
        let query = self.query.clone();
        let paging = &query.spec.paging;
        let (is_keyset, next) = (paging.style == Style::Keyset, offer.token.map(Place::Token));
        let (is_echo, was_idle) = (next.as_ref() == Some(read.place), self.end.was_idle);
        self.take_next_path(read, reply, page, offer.path, comparison);
        let is_last_echo = paging.end == Some(schema::End::Echo) && page.length == 0;
        let moves_by_itself = is_echo && !is_last_echo || read.comes_round && comparison.fresh > 0;
        self.gaps.is_stateful |= moves_by_itself && !is_keyset && !self.is_positional();
        if read.length > 0 {
            self.end.was_idle = is_keyset && comparison.fresh == 0;
            self.end.look_at = None;
            if self.is_positional() {
                self.take_tail(read, comparison, is_joined, Some(next.is_some()));
                self.end.look_at = next.clone();
            }
        }
        let no_way_on = |judge: &mut Self, why: &str| {
            let next = paging.next.as_ref().map_or("the Link header".into(), |next| format!("`{next}`"));
            judge.check_envelope(reply, NextPath::Unseen);
            judge.stuck(Reason::Contradiction, format!("{why}, but {next} gives no way on"))
        };
        let ends_by_empty_page =
            page.length == 0 && (is_keyset || paging.end == Some(schema::End::EmptyPage));
        let lacks_its_field = offer.path == NextPath::Unseen && paging.next.is_some();
        let is_expected = query.spec.records_optional || query.paging_is_from_preset;
        let is_blank = lacks_its_field && !page.has_a_list && read.extends && !is_expected;
        let has_bookmark = self.pages.bookmark.is_some();
        match (page.more, next, paging.end) {
            // Where the flag is optional, it is the token that a provider documents as the end.
            (Some(false), Some(_), _) if paging.flag_optional => {
                self.stuck(Reason::Contradiction, "the last page has a cursor")
            }
            (Some(false), ..) => self.shown(Sign::MoreFlagFalse),
            (_, _, Some(schema::End::Echo)) if is_echo => self.shown(Sign::CursorEchoed),
            (None, ..) if ends_by_empty_page => {
                if was_idle {
                    let why = "the key led back to known records. Is the list sorted by it, in the direction of `paging.param`?";
                    self.doubts.raise(Obligation::End, Reason::Contradiction, why);
                }
                self.follow_empty_page(read, reply)
            }
            _ if paging.inclusive && is_echo => self.follow_ties(read, reply, page),
            // An API that includes the key's own record ends with that record alone.
            (None, ..)
                if is_keyset
                    && is_echo
                    && page.length == 1
                    && self.gaps.included_keys > 0
                    && self.widest.max(paging.size.unwrap_or(0)) > 1 =>
            {
                self.check_envelope(reply, NextPath::Works);
                self.shown(Sign::OnlyTheLastKey)
            }
            (_, Some(next), _)
                if self.end.tail.is_some_and(|tail| tail.is_final && tail.read == read.number) =>
            {
                Sequel::Look(next)
            }
            (_, Some(next), _) => Sequel::Next(next),
            (Some(true), ..) => no_way_on(self, "the response says that there is more"),
            (.., Some(schema::End::Echo)) => no_way_on(self, "the cursor has not been echoed"),
            (.., Some(schema::End::Bookmark)) if has_bookmark => self.shown(Sign::Bookmark),
            (.., Some(schema::End::Bookmark)) => no_way_on(self, "there is no bookmark yet"),
            _ if is_keyset => no_way_on(self, "the page has records"),
            _ if self.require_flag() => {
                self.check_envelope(reply, NextPath::Unseen);
                Sequel::Stuck
            }
            _ if read.extends
                && reply.says(Action::Empty)
                && self.count.largest > Some(self.identity.ids) =>
            {
                self.stuck(
                    Reason::Contradiction,
                    "the provider says that nothing matches, short of the total that it gave",
                )
            }
            // A reply with neither the list nor the field that the others had may be a passing fault.
            _ if is_blank && !self.has_looked_at(read) => {
                Sequel::Look(self.end.look_at.insert(read.place.clone()).clone())
            }
            _ => {
                self.check_envelope(reply, self.end.next_path);
                self.shown(match paging.style {
                    Style::Link => Sign::NoNextLink,
                    Style::Cursor => Sign::NoNextCursor,
                    _ => Sign::SinglePage,
                })
            }
        }
    }

    /// The whole page has the key that was asked for. That is the end, if the page had room for more.
    fn follow_ties(&mut self, read: &Read, reply: &Reply, page: &Page) -> Sequel {
        // No API clamps its pages to so few records.
        let is_alone = read.length < 5 && self.query.spec.paging.size > Some(read.length);
        let has_room = read.length < self.widest || is_alone || self.count.is_met(self.identity.ids);
        if !has_room || page.more == Some(true) {
            let why = "a whole page shares one key, so the walk cannot get past it. Raise `paging.size`, or use a finer key";
            return self.stuck(Reason::Unverified, why);
        }
        self.check_envelope(reply, NextPath::Works);
        self.shown(Sign::OnlyTheLastKey)
    }

    fn has_looked_at(&self, read: &Read) -> bool {
        self.end.look_at.as_ref() == Some(read.place)
    }

    /// The same request must find nothing twice, unless its reply has a total that is met.
    /// In a list that has changed, records that were deleted or inserted could be what meets it.
    fn follow_empty_page(&mut self, read: &Read, reply: &Reply) -> Sequel {
        let count = &self.count;
        let is_steady = self.session.is_snapshot || count.latest.is_some() && !count.has_changed;
        let is_counted = is_steady && count.is_met(self.identity.ids);
        if (!self.has_looked_at(read) || read.is_replay) && !is_counted {
            self.end.sign.get_or_insert(Sign::EmptyPage);
            return Sequel::Look(self.end.look_at.insert(read.place.clone()).clone());
        }
        if self.query.spec.paging.end.is_none() {
            self.check_envelope(reply, self.end.next_path);
            self.require_flag();
        }
        self.shown(Sign::EmptyPage)
    }

    fn take_next_path(
        &mut self,
        read: &Read,
        reply: &Reply,
        page: &Page,
        path: NextPath,
        comparison: &Comparison,
    ) {
        let ((lone_read, length), end) = (self.lone_page(), &mut self.end);
        end.next_may_be_hidden = Token::may_be_hidden(&self.query, reply);
        let was_lone = end.next_path < NextPath::Works && end.sign.is_some();
        end.next_path = end.next_path.max(path);
        if *read.place == (Place::Start { size: None }) && end.next_path < NextPath::Works && page.length > 0
        {
            end.lone_page = Some((read.number, page.length));
        }
        let Place::Start { size: Some(size) } = *read.place else { return };
        let is_smaller = size < length;
        let shows_more = if is_smaller { (1..=size).contains(&page.length) } else { page.length > length };
        let last = comparison
            .seen
            .last()
            .copied()
            .flatten()
            .filter(|seen| seen.read == lone_read || seen.read < self.inherited);
        let ends_earlier = last.is_some_and(|last| u64::from(last.position) + 1 < length);
        match () {
            _ if !was_lone => {}
            _ if path == NextPath::Works && is_smaller => end.other_size_agrees = true,
            // It ends with a new record, or with the lone page's last. The list may have shrunk to this size.
            _ if is_smaller && shows_more && !ends_earlier => {}
            _ if shows_more => {
                let found = envelope::unaccounted(&self.query, reply, NextPath::Unseen)
                    .map(|path| format!(" Try `{path}`."));
                let why = "another page size shows more records than a page with no next, so the source cannot see past the first.";
                let why = format!("{why}{} Check `paging.next`", found.unwrap_or_default());
                self.doubts.raise(Obligation::End, Reason::Contradiction, why);
            }
            _ if page.length > 0 => self.take_useless_size(read.place),
            _ => {}
        }
    }

    fn check_envelope(&mut self, reply: &Reply, path: NextPath) {
        let announced = || announces_more_pages(&self.query, reply);
        if let Some(field) = envelope::unaccounted(&self.query, reply, path).or_else(announced) {
            let why = format!(
                "the source sees no next page, but `{field}` says that there is more. {CHECK_PAGING}"
            );
            self.doubts.raise(Obligation::End, Reason::Contradiction, why);
        }
    }
}
