//! `gaps`: nothing lies between the pages.
//!
//! Two reads are *joined* when no record can have been missed between them. The obligation closes when
//! a read shows the end while it is joined to the first page. It must be joined by then, since a
//! record that an edit moves to the end could otherwise slip behind that read. Reads are joined by:
//!
//! - **A chain.** A true cursor keeps its place, so the read that follows it touches the read that gave it.
//! - **Overlap.** A page holds two records that were neighbours in an earlier read, and have not changed.
//!   One record alone may have moved, and a bulk edit moves neighbours together but changes them.
//! - **Repeated passes.** A pass skips a record only if one that it has read is deleted behind it, and
//!   the next pass then lacks that one. So while a pass repeats the one before from its very first page,
//!   the seams of that one are sound. Two equal pages further on prove less: a deletion and an insertion
//!   can shift them and shift them back.

use crate::Place;
use crate::identity::{Comparison, Novelty, Print, Seen};
use crate::judge::{Judge, Read};
use crate::ledger::{Key, Space};
use crate::read::fault::Fault;
use crate::read::print::Mark;
use crate::verdict::{Lack, Obligation, Reason, Status};
use lastpage_formats::prelude::*;
use lastpage_source::schema::{Advance, Style};

/// So many new records may stand before the pair with which a page begins.
const FEW_INSERTIONS: usize = 2;
/// Insertions seldom push a page of so many records on by exactly its length.
const ROOMY: u64 = 10;

#[derive(Default)]
pub(crate) struct Gaps {
    /// The latest read of the first page.
    pub anchor: Option<u32>,
    /// The first record of the list, and the read that saw it.
    pub front: Option<(Mark, u32)>,
    /// The last two records of the latest read that was joined, the position after them, and that read.
    pub frontier: Option<(Mark, u64, u32)>,
    /// The last record of the latest read.
    pub last: Option<u32>,
    /// A read that showed the end while it was joined to the first page.
    pub whole: Option<u32>,
    /// How often the end has shown.
    pub ends: u32,

    /// A hash of the pass so far, and of how many pages.
    pub trail: (u64, u32),
    /// The pass has shown that the list moved under it, so no later pass can vouch for the rest of it.
    pub trail_is_broken: bool,
    /// While the pass repeats the one before: how many pages of that one can be compared.
    pub repeats_pages: Option<u32>,
    /// The hash of this pass if it has reached the end, and that of the pass before.
    pub whole_trails: [Option<u64>; 2],
    pub rests_on_passes: bool,
    /// A whole pass has repeated the one before, with no record twice.
    pub pass_was_repeated: bool,

    /// A page of this pass did not start where it should have.
    pub shifted: bool,
    /// In this pass, a record with no id was taken for one already delivered; the very last record was.
    pub has_guessed: bool,
    pub ends_in_a_guess: bool,
    /// Two unchanged records have come in both orders.
    pub is_shuffled: bool,
    /// An offset inside the first page has led to that page's records.
    pub offset_counts_records: bool,
    /// It led to the whole of that page, so the API rounds an offset down.
    pub rounds_offsets: bool,
    /// The offset right behind the longest page has led to nothing that the passes had skipped.
    pub stride_is_sound: bool,
    /// How many more pages of a keyset have included the key that was asked for than have left it out.
    pub included_keys: i32,
    pub met_a_cache: bool,
    /// One cursor has brought several pages, so the provider keeps the position.
    pub is_stateful: bool,
    pub lost_a_reply: bool,
    pub looks_at_the_head: u32,
    pub head_is_proved: bool,
}

/// What is known of a page before its records are looked up.
pub(crate) struct Alignment {
    /// This many leading records are the last ones of the frontier, in their old places.
    pub overlap: usize,
    /// Positions may have moved, so a record with no id is matched by its content.
    pub may_have_shifted: bool,
    /// The read of the pass before whose seam this page proves, and whether it repeats that read too.
    earlier: Option<(u32, bool)>,
}

impl Gaps {
    pub fn is_whole(&self) -> bool {
        self.whole.is_some()
    }
}

impl Judge {
    /// Whether nothing can have been missed between the first page and this read.
    pub fn is_joined(&self, read: u32) -> bool {
        self.gaps.anchor.is_some_and(|anchor| self.ledger.joined(anchor, read))
    }

    /// Whether the latest first page is joined to a read that proved the end.
    pub fn joins_the_end(&self) -> bool {
        self.gaps.whole.is_some_and(|whole| self.is_joined(whole))
    }

    pub fn has_a_first_page(&self) -> bool {
        self.gaps.anchor.is_some()
    }

    pub fn checks_positions(&self) -> bool {
        !self.forgetful && self.query.spec.paging.verify != Some(false)
    }

    pub(crate) fn align(&mut self, read: &Read) -> Alignment {
        let (gaps, is_steady) = (&mut self.gaps, self.identity.content_is_steady());
        if read.is_first {
            gaps.repeats_pages = Some(gaps.trail.1);
            gaps.whole_trails = [None, gaps.whole_trails[0]];
            (gaps.trail, gaps.trail_is_broken, gaps.shifted) = Default::default();
            (gaps.has_guessed, gaps.ends_in_a_guess, gaps.lost_a_reply) = Default::default();
        }
        let is_aside = !read.is_first && !read.extends;
        let overlap = gaps.frontier.filter(|_| is_aside).and_then(|(mark, position, _)| {
            let known = read.prints.get(..position.checked_sub(read.start)? as usize)?;
            (known.len() >= 2 && Mark::of_last_two(known).matches(mark, is_steady)).then_some(known.len())
        });
        gaps.shifted |= is_aside && overlap.is_none() && !read.prints.is_empty();
        let earlier = if is_aside || !self.is_positional() { None } else { self.compare_passes(read) };
        let repeats = earlier.is_some_and(|(_, repeats)| repeats);
        let may_have_shifted = if is_aside { self.gaps.shifted } else { read.extends && !repeats };
        Alignment {
            overlap: overlap.unwrap_or(0),
            may_have_shifted: may_have_shifted && self.is_positional(),
            earlier,
        }
    }

    /// Notes this page in the trail of its pass, and looks up the same page of the pass before.
    fn compare_passes(&mut self, read: &Read) -> Option<(u32, bool)> {
        let gaps = &mut self.gaps;
        let earlier_pages = gaps.repeats_pages.take();
        if gaps.trail_is_broken || read.is_replay || !self.start.is_settled(&self.query) && read.extends {
            gaps.trail_is_broken = true;
            return None;
        }
        // Where changed records jump to the front, the same ids there prove nothing.
        let page = Print::sum(read.prints, self.query.reorders && self.identity.content_is_steady());
        let (hash, index) = (gaps.trail.0.wrapping_add(page), gaps.trail.1);
        gaps.trail = (hash, index + 1);
        let row = [hash as u32, (hash >> 32) as u32 & !1 | u32::from(self.count.total_fell), read.number];
        let before = self.ledger.put(Key::numbered(Space::Trail, index), row);
        let before = before.filter(|_| earlier_pages.is_some_and(|pages| index < pages))?;
        // A total that falls at the same seam twice is a cache replaying a deletion.
        if before[1] & row[1] & 1 == 1 {
            gaps.trail_is_broken = true;
            return None;
        }
        let repeats = before[0] == row[0] && before[1] >> 1 == row[1] >> 1;
        gaps.repeats_pages = earlier_pages.filter(|_| repeats);
        // Two first pages need not start at one place: records may have jumped to the front.
        (repeats || self.pass.rows > 0).then_some((before[2], repeats))
    }

    /// Joins a read to those that it provably touches, and says whether the first page is among them.
    pub(crate) fn join(&mut self, read: &Read, alignment: &Alignment, comparison: &Comparison) -> bool {
        let (is_positional, reorders) = (self.is_positional(), self.query.reorders);
        if read.is_first {
            let earlier = self.gaps.anchor.replace(read.number);
            // Whatever now stands before an earlier first page is new, unless records jump there.
            if let Some(earlier) = earlier.filter(|_| !reorders && self.start.is_settled(&self.query)) {
                self.ledger.join(read.number, earlier);
            }
        }
        if let Some(anchor) = self.gaps.anchor.filter(|_| read.extends && !is_positional) {
            self.ledger.join(read.number, anchor);
            if self.query.spec.paging.style == Style::Keyset && read.length > 0 {
                let has_known = comparison.novelty.iter().any(|novelty| *novelty != Novelty::New);
                self.gaps.included_keys += if has_known { 1 } else { -1 };
            }
        }
        self.check_order(read, comparison);
        if !is_positional && (read.extends || read.is_first) {
            self.check_the_cursor(read, comparison);
        }
        if is_positional || reorders {
            self.check_guesses(read, comparison);
            self.check_the_offset(read, comparison);
            self.check_the_stride(read, comparison);
            self.join_by_passes(read, alignment, comparison);
            self.join_by_overlap(read, alignment, comparison);
        }
        let is_joined = self.is_joined(read.number);
        let gaps = &mut self.gaps;
        if let Some(last) = read.prints.last().filter(|_| is_positional) {
            gaps.last = Some(last.key.short());
            if is_joined {
                gaps.frontier = Some((Mark::of_last_two(read.prints), read.start + read.length, read.number));
            }
        }
        if let Some(whole) = gaps.whole.filter(|_| reorders && !read.is_replay) {
            gaps.looks_at_the_head += u32::from(read.is_first);
            gaps.head_is_proved |= read.start == 0 && is_joined && self.ledger.joined(read.number, whole);
        }
        is_joined
    }

    /// A cursor is taken for a true one until unchanged records come in another order, or come back other than
    /// as the end of the page before. An offset over a sort with ties does that, and skips others for them.
    fn check_the_cursor(&mut self, read: &Read, comparison: &Comparison) {
        let (query, paging) = (&*self.query, &self.query.spec.paging);
        let overlap = comparison.novelty.iter().take_while(|novelty| **novelty != Novelty::New).count();
        let is_astray = |(at, seen): (usize, &Option<Seen>)| {
            let is_overlap =
                |seen: Seen| at < overlap && u64::from(seen.position) + overlap as u64 >= read.start;
            seen.is_some_and(|seen| seen.read >= self.pass.began.max(self.inherited) && !is_overlap(seen))
        };
        // A total would show the loss, and a preset knows its provider, unless the cursor is plainly a count.
        let is_vouched_for = (self.count.has_total() || query.paging_is_from_preset)
            && !matches!(read.place, Place::Token(token) if token.is_the_count(read.start));
        let is_a_guess = paging.style != Style::Keyset && paging.positional.is_none() && !is_vouched_for;
        // The order of a list that fits on one page does not matter.
        let is_shuffled = self.gaps.is_shuffled && self.identity.ids > self.widest;
        if is_a_guess && (is_shuffled || comparison.seen.iter().enumerate().any(is_astray)) {
            let why = "some records came twice or changed places, so a cursor that hides an offset may have skipped others. Sort by a unique key; or, if the cursor does keep its place, set `paging.positional = false`";
            self.doubts.raise(Obligation::Gaps, Reason::Drift, why);
        }
    }

    /// An API that counted pages would answer an offset inside the first page with records from further on.
    fn check_the_offset(&mut self, read: &Read, comparison: &Comparison) {
        let Some(Some(first)) = comparison.seen.first().filter(|_| !read.extends && read.start > 0) else {
            return;
        };
        // A tie in the sort can put one record there by chance, so its neighbour must follow.
        let has_its_neighbour = comparison.pair(1).is_some_and(|[_, second]| second >= self.pass.began);
        let is_in_place = u64::from(first.position) == read.start && (has_its_neighbour || read.length == 1);
        // Some APIs round an offset down to a whole page. On a tiny page, a few insertions look the same.
        let is_rounded =
            first.position == 0 && read.start < self.widest && read.length >= ROOMY && comparison.fresh == 0;
        if first.read == self.pass.began {
            self.gaps.offset_counts_records |= is_in_place || is_rounded;
            self.gaps.rounds_offsets |= is_rounded;
        }
    }

    /// If the API has lowered the page size, the page right behind the longest one has rows that were skipped.
    fn check_the_stride(&mut self, read: &Read, comparison: &Comparison) {
        if !self.may_skip_rows() || read.extends || read.start != self.widest || !self.gaps.is_whole() {
            return;
        }
        self.gaps.stride_is_sound = comparison.count(Novelty::New) == 0;
        if !self.gaps.stride_is_sound {
            let why = format!(
                "the API serves fewer rows a page than `paging.size`, so offsets skip the others. Set `paging.size = {0}`",
                self.widest
            );
            self.doubts.raise(Obligation::Gaps, Reason::Contradiction, why);
        }
    }

    /// Where offsets advance by the page size, an API that lowers that size looks like one that thins its pages.
    fn may_skip_rows(&self) -> bool {
        let paging = &self.query.spec.paging;
        let is_counted = self.count.has_total() || self.count.largest == Some(self.identity.ids);
        paging.advance == Advance::Size
            && paging.size.is_some_and(|size| (1..size).contains(&self.widest))
            && !(is_counted || self.gaps.stride_is_sound)
    }

    /// An API that counted pages would have served this number. One that wants whole pages of records does not.
    pub(crate) fn take_refused_offset(&mut self, place: &Place, fault: &Fault) {
        let is_within_a_page =
            matches!(place, Place::Number { number, .. } if (1..self.widest).contains(number));
        self.gaps.offset_counts_records |=
            is_within_a_page && self.identity.ids > self.widest && matches!(fault.status(), Some(400 | 422));
    }

    fn join_by_passes(&mut self, read: &Read, alignment: &Alignment, comparison: &Comparison) {
        // A record that comes twice in a pass shows that the list has moved, or has no fixed order.
        let has_moved = comparison.repeats > comparison.repeats_in_page + comparison.guesses.len() as u64;
        if has_moved && read.extends {
            (self.gaps.trail_is_broken, self.gaps.repeats_pages, self.gaps.shifted) = (true, None, true);
        }
        let (Some((earlier, repeats)), Some(anchor)) = (alignment.earlier, self.gaps.anchor) else { return };
        self.gaps.rests_on_passes |= !self.ledger.joined(anchor, earlier) && read.extends;
        self.ledger.join(anchor, earlier);
        // Records that have all been edited may all have moved, and be on the same page by chance.
        let is_on_old_ground = comparison.seen.iter().any(Option::is_some)
            || read.prints.is_empty()
            || !self.identity.content_is_steady();
        if repeats && !has_moved && is_on_old_ground {
            self.ledger.join(anchor, read.number);
        }
    }

    fn join_by_overlap(&mut self, read: &Read, alignment: &Alignment, comparison: &Comparison) {
        let mut touched = Vec::new();
        if let Some(front) =
            read.prints.get(..1).filter(|_| read.start == 0 && self.query.reorders).map(Mark::of)
        {
            // Whatever changes goes to the front, so the same record there means that nothing has.
            let earlier = self.gaps.front.replace((front, read.number));
            let is_steady = self.identity.content_is_steady();
            touched.extend(earlier.filter(|(mark, _)| mark.matches(front, is_steady)).map(|(_, read)| read));
        }
        if let Some((mark, _, frontier)) = self.gaps.frontier {
            // The first release noted no positions, so its last two records are looked for as they are.
            let is_inherited =
                frontier < self.inherited && read.prints.windows(2).any(|two| Mark::of(two) == mark);
            touched.extend((alignment.overlap > 0 || is_inherited).then_some(frontier));
        }
        if let (Some(first), Some(Some(seen))) = (read.prints.first(), comparison.seen.first()) {
            // One insertion pushes the last record of a page to exactly the start of the next.
            touched.extend((read.extends && self.gaps.last == Some(first.key.short())).then_some(seen.read));
        }
        let mut strange = comparison.novelty.iter().zip(0..).filter(|(novelty, _)| **novelty == Novelty::New);
        let lead = strange.nth(FEW_INSERTIONS).map_or(read.prints.len(), |(_, at)| at);
        touched.extend((1..lead).find_map(|at| comparison.pair(at)).into_iter().flatten());
        touched.into_iter().for_each(|earlier| self.ledger.join(read.number, earlier));
        // Neighbours from the proved part of the list that come after unproved ones may have moved together.
        let mut reads: Vec<u32> =
            (2..read.prints.len()).filter_map(|at| comparison.pair(at)).flatten().collect();
        reads.dedup();
        for earlier in reads {
            if self.is_joined(read.number) || !self.is_joined(earlier) {
                self.ledger.join(read.number, earlier);
            }
        }
    }

    fn check_order(&mut self, read: &Read, comparison: &Comparison) {
        let mut furthest: Vec<(u32, u32)> = Vec::new();
        let known =
            comparison.seen.iter().zip(read.prints).filter_map(|(seen, print)| seen.filter(|_| print.has_id));
        for seen in known.filter(|seen| seen.read >= self.inherited) {
            match furthest.iter_mut().find(|(read, _)| *read == seen.read) {
                Some((_, position)) => {
                    self.gaps.is_shuffled |= core::mem::replace(position, seen.position) > seen.position
                }
                None => furthest.push((seen.read, seen.position)),
            }
        }
    }

    fn check_guesses(&mut self, read: &Read, comparison: &Comparison) {
        // A look-alike that comes without its old neighbours may be a copy, and not the record again.
        let is_alone = |at: &&usize| {
            **at > 0
                && [**at - 1, **at + 1].iter().all(|at| comparison.seen.get(*at).copied().flatten().is_none())
        };
        let (last, within): (Vec<usize>, Vec<usize>) =
            comparison.guesses.iter().filter(is_alone).partition(|at| **at + 1 == read.prints.len());
        self.identity.has_copies |= !within.is_empty();
        self.gaps.has_guessed |= !comparison.guesses.is_empty();
        if !read.prints.is_empty() {
            self.gaps.ends_in_a_guess = !last.is_empty();
        }
    }

    /// The end has shown at read `last`, which `was_joined` when it was made. Says whether that closes the gaps.
    pub(crate) fn close_at(&mut self, read: &Read, last: u32, was_joined: bool) -> bool {
        let gaps = &mut self.gaps;
        gaps.ends += 1;
        // Two passes may have the same records although their pages were cut in other places.
        let trail = Some(gaps.trail.0)
            .filter(|_| (read.extends || read.is_first) && gaps.trail.1 > 0 && !gaps.trail_is_broken);
        gaps.whole_trails[0] = trail.or(gaps.whole_trails[0]);
        let was_repeated = trail.is_some() && trail == gaps.whole_trails[1];
        let may_have_dropped_a_copy = gaps.has_guessed && (self.identity.has_copies || gaps.ends_in_a_guess);
        if let Some(anchor) = gaps
            .anchor
            .filter(|_| (was_joined || was_repeated) && !may_have_dropped_a_copy && !read.is_replay)
        {
            self.ledger.join(anchor, last);
            gaps.whole = Some(last);
            gaps.pass_was_repeated |= was_repeated;
            gaps.rests_on_passes |= !was_joined;
            gaps.head_is_proved |= anchor == last;
        }
        was_joined || was_repeated
    }

    pub(crate) fn gaps_status(&self) -> Status {
        let (query, gaps, paging) = (&*self.query, &self.gaps, &self.query.spec.paging);
        let is_positional = self.is_positional();
        let key_is_id =
            matches!((&query.id[..], &paging.next), ([id], Some(next)) if id.routes == next.routes);
        let skips_no_ties = key_is_id || paging.unique || paging.inclusive && gaps.included_keys > 0;
        // Two passes agree with each other even if the offset counts pages, and so skips most of them.
        let is_known_to_count_records = query.paging_is_from_preset || paging.advance == Advance::Size;
        let may_count_pages = paging.style == Style::Offset && !is_known_to_count_records && self.widest > 1;
        let is_vouched_for = gaps.offset_counts_records || self.count.has_total() || self.identity.has_copies;
        match gaps.whole {
            _ if is_positional && gaps.is_shuffled && !gaps.pass_was_repeated => Err(Lack::StableOrder),
            None if self.end.sign.is_none() => Err(Lack::NotYet),
            None => Err(Lack::Seams),
            _ if may_count_pages && gaps.rests_on_passes && !is_vouched_for => Err(Lack::OffsetUnit),
            _ if self.may_skip_rows() => Err(Lack::Stride),
            _ if gaps.is_stateful && gaps.lost_a_reply && !self.count.has_total() => Err(Lack::LostReply),
            _ if paging.style == Style::Keyset
                && !skips_no_ties
                && self.identity.ids > 0
                && self.reads > 1 =>
            {
                Err(Lack::UniqueKey)
            }
            _ if query.reorders && !gaps.head_is_proved => Err(Lack::Head),
            Some(last) if gaps.anchor == Some(last) && !gaps.rests_on_passes => Ok("single_page"),
            _ if is_positional => Ok(if gaps.rests_on_passes { "repeated_passes" } else { "overlap" }),
            _ => Ok(if paging.style == Style::Keyset { "key_chain" } else { "cursor_chain" }),
        }
    }
}
