//! `end`: nothing follows the last page.
//!
//! A reply can say so itself: by a flag, by a total that its position reaches, or by naming no next
//! page, provided that it would have named one. Otherwise the end shows only in finding nothing
//! further on. One empty page may be a passing fault, or a stretch of rows that the caller may not
//! see, so that takes several *looks*.

mod numbers;
mod swallowed;
mod tokens;

use crate::Place;
use crate::identity::Comparison;
use crate::judge::{Judge, Read, Sequel};
use crate::read::envelope::{self, NextPath};
use crate::read::fault::Fault;
use crate::read::page::Page;
use crate::read::reply::Reply;
use crate::read::token::Offer;
use crate::verdict::{Lack, Obligation, Reason, Status};
use lastpage_formats::prelude::*;
use serde::{Deserialize, Serialize};

const CHECK_PAGING: &str = "Check `[paging]`; if that field means something else, list it in `paging.ignore`";

/// How the end showed. This is a stored format.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Sign {
    MoreFlagFalse,
    PositionReachedTotal,
    NoNextCursor,
    NoNextLink,
    CursorEchoed,
    Bookmark,
    OnlyTheLastKey,
    SinglePage,
    EmptyPage,
    PagePastTheLast,
    LastPageRepeated,
}

impl Sign {
    pub fn word(self) -> &'static str {
        [
            "more_flag_false", "position_reached_total", "no_next_cursor", "no_next_link", "cursor_echoed",
            "bookmark", "only_the_last_key", "single_page", "empty_page", "page_past_the_last",
            "last_page_repeated",
        ][self as usize]
    }
}

/// The latest read that had records. This is a stored format.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tail {
    read: u32,
    start: u64,
    length: u64,
    size: Option<u64>,
    /// Its last record.
    last: u32,
    /// It does not begin with the first record of the list, so the API does take a position.
    has_turned: bool,
    /// It shows by itself that it was the last page when it was read, if the looks bear that out.
    /// A full page does not: records behind it may have slid into it before the first look.
    is_final: bool,
    was_joined: bool,
    /// A total, a count of pages or a flag in its reply agrees.
    is_vouched_for: bool,
}

#[derive(Default)]
pub(crate) struct End {
    pub sign: Option<Sign>,
    pub is_confirmed: bool,
    pub next_path: NextPath,
    /// `next` is a header, and the host may not be shown all of them.
    pub next_may_be_hidden: bool,
    /// The latest first page of the source's own size, while none has named a next: its read and length.
    pub lone_page: Option<(u32, u64)>,
    /// A page of another size has named a next page; was refused, or came at the usual size.
    pub other_size_agrees: bool,
    pub other_size_is_impossible: bool,
    /// A token that no reply gave has brought records.
    pub takes_our_tokens: bool,
    /// The source's `more` flag has been seen to say so.
    pub flag_works: bool,
    /// The last page with records brought none that the pass had not seen.
    pub was_idle: bool,
    pub tail: Option<Tail>,
    /// Where to look next, and how often nothing was found behind the tail.
    pub look_at: Option<Place>,
    pub looks: u32,
    /// The last record, when the looks last confirmed the end.
    pub confirmed_last: Option<u32>,
    /// Records have followed a short page.
    pub is_thinned: bool,
    /// The field by which the latest reply promised more.
    pub promise: Option<String>,
    /// The latest looks had no flag or total to support them.
    pub is_guessed: bool,
}

impl End {
    pub fn is_vouched_for(&self) -> bool {
        matches!(self.sign, Some(Sign::MoreFlagFalse | Sign::PositionReachedTotal | Sign::Bookmark))
    }

    pub fn rests_on_empty_pages(&self) -> bool {
        matches!(self.sign, Some(Sign::EmptyPage | Sign::PagePastTheLast | Sign::LastPageRepeated))
    }

    /// Whether the latest page with records looked like the last, and the position after it.
    pub fn last_page(&self) -> Option<(bool, u64)> {
        self.tail.map(|tail| (tail.is_final, tail.start + tail.length))
    }

    pub fn was_probed(&self) -> bool {
        self.other_size_agrees
    }
}

impl Judge {
    /// How well the source's way to the next page has been seen to work.
    pub fn next_path(&self) -> NextPath {
        self.end.next_path
    }

    /// Whether some reply has looked like the end, proved or not.
    pub fn has_seen_an_end(&self) -> bool {
        self.end.sign.is_some()
    }

    /// Whether the list seems to have ended, and that is still to be confirmed.
    pub fn is_looking(&self) -> bool {
        self.end.sign.is_some() && !self.end.is_confirmed
    }

    /// Says what follows a read, and whether what has been read up to there is joined to the first page.
    pub(crate) fn follow(
        &mut self,
        read: &Read,
        reply: Option<&Reply>,
        page: &Page,
        offer: Result<Offer, Fault>,
        comparison: &Comparison,
        is_joined: bool,
    ) -> (Sequel, bool) {
        let is_look = read.length == 0 && self.end.look_at.as_ref() == Some(read.place);
        let names_its_next = offer.as_ref().is_ok_and(|offer| offer.path != NextPath::Unseen);
        let sequel = match (self.numbering(), offer) {
            (Some(numbering), _) if reply.is_none() || self.query.spec.paging.counts_positions() => {
                self.follow_number(read, numbering, reply, page, comparison, is_joined)
            }
            (_, Err(fault)) => Sequel::Blocked(fault),
            (_, Ok(offer)) => reply.map_or(Sequel::Stuck, |reply| {
                self.follow_token(read, reply, page, offer, comparison, is_joined)
            }),
        };
        let (last, mut was_joined) = match self.end.tail {
            Some(tail) if is_look && tail.is_final && !is_joined => (tail.read, tail.was_joined),
            _ => (read.number, is_joined),
        };
        if matches!(sequel, Sequel::End) {
            let was_whole = self.gaps.is_whole();
            was_joined = self.close_at(read, last, was_joined);
            self.count_places(read, was_joined, was_whole);
            self.check_at_the_end();
            if was_joined && self.is_positional() && self.end.rests_on_empty_pages() {
                self.check_looks();
            }
            if was_joined && page.length == 0 && self.query.spec.swallows_errors {
                self.check_empty_end(names_its_next);
            }
            self.end.look_at = None;
        }
        (sequel, was_joined)
    }

    fn shown(&mut self, sign: Sign) -> Sequel {
        (self.end.sign, self.end.is_confirmed) = (Some(sign), true);
        Sequel::End
    }

    fn stuck(&mut self, reason: Reason, why: impl Into<String>) -> Sequel {
        self.doubts.raise(Obligation::End, reason, why);
        Sequel::Stuck
    }

    /// The source's flag is its end condition, so an end without it is not the end that it describes.
    fn require_flag(&mut self) -> bool {
        let paging = &self.query.spec.paging;
        let Some(flag) = paging.more.as_ref().or(paging.last.as_ref()).filter(|_| !paging.flag_optional)
        else {
            return false;
        };
        let why = format!(
            "`{flag}` is not true or false on the last page. If the API leaves it out there, set `paging.flag_optional = true`"
        );
        self.doubts.raise(Obligation::End, Reason::Unverified, why);
        true
    }

    /// Judges what holds only of the walk as a whole.
    fn check_at_the_end(&mut self) {
        if let Some((path, key)) = envelope::reversed_flag(&self.query) {
            let advice = "If it does mean that, list it in `paging.ignore`";
            let why =
                format!("by its name, `{path}` means the opposite, and belongs in `paging.{key}`. {advice}");
            self.doubts.raise(Obligation::End, Reason::Contradiction, why);
        }
        if self.query.spec.require.is_some() && !self.session.is_snapshot {
            let why = "the source requires a snapshot, and these records are not from one";
            self.doubts.raise(Obligation::Gaps, Reason::Unverified, why);
        }
    }

    pub(crate) fn assumes_next_path(&self) -> bool {
        matches!(self.end_status(), Ok("lone_page" | "total"))
    }

    pub(crate) fn end_status(&self) -> Status {
        let (query, end, paging) = (&*self.query, &self.end, &self.query.spec.paging);
        let sign = end.sign.filter(|_| end.is_confirmed).ok_or(Lack::NotYet)?;
        if !matches!(sign, Sign::NoNextCursor | Sign::NoNextLink) || end.next_path == NextPath::Works {
            return Ok(sign.word());
        }
        // A path that is wrong, or a provider that sends no link, looks exactly like a lone page.
        let (_, length) = self.lone_page();
        let is_full = paging.size == Some(length) && self.other_size().is_some();
        let is_known = end.next_path == NextPath::Null
            || query.paging_is_from_preset && !is_full && !end.next_may_be_hidden;
        let names_next = paging.next.is_some()
            || query.paging_is_from_preset
            || paging.size_param.is_some() && length == 1;
        match () {
            _ if is_known && !paging.next_optional => Ok(sign.word()),
            _ if paging.next_optional && self.count.named.is_some() => Ok("total"),
            _ if self.other_size().is_some() => Err(Lack::NextPath),
            _ if self.count.has_total() => Ok("total"),
            _ if end.next_may_be_hidden => Err(Lack::NextPath),
            _ if paging.next_optional && paging.size_param.is_none() && length > 0 => Err(Lack::NextPath),
            _ if names_next || length == 0 => Ok("lone_page"),
            _ => Err(Lack::NextPath),
        }
    }
}
