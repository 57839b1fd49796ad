//! The reason for which each lack leaves a walk incomplete, and what would cure it.

use crate::{Finding, Judge, Lack, Obligation, Reason};
use lastpage_formats::prelude::*;
use lastpage_source::schema::{Kind, Style};

const SORT: &str = "Sort by a unique key that never changes, such as the id";

impl Judge {
    fn reason_for(&self, lack: Lack) -> Reason {
        match lack {
            Lack::Doubt(reason) => reason,
            Lack::Cap => Reason::ProviderCap,
            Lack::Seams if self.gaps.ends > 1 && !self.gaps.met_a_cache => Reason::Drift,
            Lack::Head if self.gaps.looks_at_the_head > 0 => Reason::Drift,
            Lack::StableOrder | Lack::OffsetUnit => Reason::Drift,
            Lack::NumberIsWrong | Lack::Total | Lack::Places | Lack::Surplus => Reason::Contradiction,
            _ => Reason::Unverified,
        }
    }

    /// The lacks that are worth telling. A walk that cannot be complete anyway leaves its checks undone.
    pub(crate) fn shortcomings(&self) -> impl Iterator<Item = (Obligation, Lack, Reason)> {
        let is_beyond_proof = self.is_beyond_proof();
        let needs_a_check = |lack| {
            matches!(lack, Lack::Seams | Lack::Places | Lack::StableOrder | Lack::OffsetUnit | Lack::Stride)
        };
        // Without a second pass, records that were inserted behind the walk look like records that it lost.
        let skips_checks = is_beyond_proof || !self.start.is_settled(&self.query);
        let was_checked = move |lack| !needs_a_check(lack) || !skips_checks;
        let is_unchecked_count = |lack| lack == Lack::Places && self.query.spec.paging.verify == Some(false);
        let lacks = self.lacks().filter(move |(_, lack)| {
            *lack != Lack::NotYet && was_checked(*lack) && !is_unchecked_count(*lack)
        });
        let is_excused = move |reason| {
            reason == Reason::Unverified && (is_beyond_proof || self.query.spec.kind != Kind::Enumeration)
        };
        lacks
            .map(|(obligation, lack)| (obligation, lack, self.reason_for(lack)))
            .filter(move |(_, lack, reason)| matches!(lack, Lack::Doubt(_)) || !is_excused(*reason))
    }

    /// Says what would close each open obligation. Doubts were said when they arose.
    pub fn open_findings(&self) -> Vec<Finding> {
        let finding = |(obligation, lack, reason)| {
            Some(Finding { obligation, reason: Some(reason), message: self.advice(lack)? })
        };
        // Other parts may yet show that the API sends links.
        let is_left_to_the_whole = self.is_a_part && self.lacks_only_a_link();
        self.shortcomings().filter(|_| !is_left_to_the_whole).filter_map(finding).collect()
    }

    fn may_count_from_one(&self) -> bool {
        let paging = &self.query.spec.paging;
        paging.style == Style::Offset
            && paging.first() == 0
            && self.count.places == Some(self.distinct_rows() + 1)
    }

    fn advice(&self, lack: Lack) -> Option<String> {
        let (spec, paging, ids) = (&self.query.spec, &self.query.spec.paging, self.identity.ids);
        let unless_forgetful = |advice: &str| match self.forgetful {
            true => "A sealed cursor cannot read again; use a cursor store".into(),
            false => String::from(advice),
        };
        Some(match lack {
            Lack::NotYet | Lack::Doubt(_) => return None,
            Lack::Origin => format!(
                "the API may count from 0, and neither page 0 nor the page without a number showed otherwise. {}",
                unless_forgetful("Run again; or set `total`; or set `paging.first = 0`, which is safe if page 0 is page 1 again")
            ),
            Lack::NumberIsWrong => "only the page without a number has records. Check `paging.param`".into(),
            Lack::Seams if self.gaps.met_a_cache => {
                "a cache answered the requests that check positions. Bypass it, or set `paging.size_param` so that pages can overlap".into()
            }
            Lack::Seams if self.gaps.ends > 1 => {
                format!("the pages kept shifting through {} passes. Page by cursor or key, or run when the list is quieter", self.gaps.ends)
            }
            Lack::Seams => format!(
                "positions were not checked, so a deletion may have hidden a record. {}",
                unless_forgetful("Remove `paging.verify = false`")
            ),
            Lack::StableOrder => format!("unchanged records came in different orders, so pages may skip some. {SORT}"),
            Lack::OffsetUnit => {
                "an offset inside the first page never gave that page's records. If it counts pages, set `paging.style = \"page\"`".into()
            }
            Lack::Stride => format!(
                "offsets advance by `paging.size`, but the API may serve only {0} rows a page. If so, set `paging.size = {0}`",
                self.widest
            ),
            Lack::LostReply => {
                "the provider keeps the position behind one cursor, and a reply was lost, maybe with its page. Run again from the start, or set `total`".into()
            }
            Lack::UniqueKey if paging.inclusive => {
                "pages did not begin with the key that they were asked for, so records that share a key may have been skipped. Check `paging.inclusive`".into()
            }
            Lack::UniqueKey => {
                "a keyset skips records that share a key. If the key is unique, set `paging.unique = true`; if the next page starts at it, set `paging.inclusive = true`".into()
            }
            Lack::Head => format!("records that changed may have jumped to the front, behind the walk. {}", unless_forgetful(SORT)),
            Lack::NextPath if self.end.next_may_be_hidden => {
                "the header that names the next page may be hidden. The API must list it in Access-Control-Expose-Headers".into()
            }
            Lack::NextPath => {
                let cure = match () {
                    _ if self.other_size().is_some() => "A smaller page would show it, but none came. Run again",
                    _ if paging.next_optional => "Set `paging.size_param` or `total`, or, if `paging.next` is sure, remove `paging.next_optional`",
                    _ => "If the list is never paged, set `paging.style = \"none\"`; if it pages by the Link header, set `paging.next = \"header:Link\"`",
                };
                format!("nothing shows that this lone page is the last. {cure}")
            }
            Lack::Cap => format!("the provider returns at most {} results for one query. Narrow the query", spec.cap?),
            Lack::Total => {
                let short = match self.count.total().filter(|total| ids < *total) {
                    Some(total) => format!("is {total}, but only {ids} distinct records came"),
                    None => "lies beyond the last page".into(),
                };
                match &self.count.unnamed {
                    Some(path) => format!("`{path}` {short}. If it is not this list's total, list it in `paging.ignore`"),
                    None => format!("the provider's total {short}"),
                }
            }
            Lack::Places if self.may_count_from_one() => {
                format!("the list has one place more than it has records. If the API counts from 1, set `paging.first = 1`. Otherwise: {SORT}")
            }
            Lack::Surplus => {
                "more records came than the total. They have no id, so one that changed came twice. Set `id`".into()
            }
            Lack::Places => format!(
                "the list has {} places, but only {} distinct records came, so some came twice in place of others. {SORT}, and check `id`",
                self.count.places?,
                self.distinct_rows()
            ),
            Lack::Recount => "the list changed, and its head could not be read again. Run again".into(),
            Lack::NamedTotal => format!(
                "there was no total at `{}`. Correct `total`, or, if the API may leave it out, set `total_optional = true`",
                spec.total.as_ref()?
            ),
        })
    }
}
