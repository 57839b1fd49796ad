//! Shows that a flaw left no trace, by finding a healthy API that would have given the very same replies.

use crate::scenario::Style;
use std::collections::{BTreeMap, BTreeSet};

/// A request, and what came of it. A refusal has no rows, as a healthy API's has past its end.
#[derive(Default)]
pub struct Served {
    /// The offset or page number, also one that a cursor hides.
    pub number: Option<usize>,
    pub limit: Option<usize>,
    /// Each id with its version.
    pub rows: Vec<(u64, u32)>,
    pub total: Option<usize>,
    pub more: Option<bool>,
}

/// Whether these are the pages of a list that never changed, and of which every record was served.
pub fn fits_a_healthy_list(style: Style, served: &[Served]) -> bool {
    // Each way to number pages: whether the size that is asked for counts, and the first page's number.
    let mut ways = [(true, 0), (true, 1), (false, 0), (false, 1)].into_iter();
    matches!(style, Style::PageNumber | Style::FixedPages)
        && ways.any(|(honours_sizes, first)| fits(served, honours_sizes, first))
}

fn fits(served: &[Served], honours_sizes: bool, first: usize) -> bool {
    let largest = served.iter().map(|page| page.rows.len()).max().unwrap_or(0);
    let window = |page: &Served| {
        let size = page.limit.filter(|_| honours_sizes).map_or(largest, |limit| limit.min(largest));
        let start = page.number.map_or(0, |number| number.saturating_sub(first)) * size;
        start..start + size
    };
    // A number below the first is refused, or is taken for the first.
    let pages =
        served.iter().filter(|page| !page.rows.is_empty() || page.number.is_none_or(|it| it >= first));
    let list: BTreeMap<_, _> = pages.clone().flat_map(|page| window(page).zip(&page.rows)).collect();
    let ids: BTreeSet<_> = list.values().map(|(id, _)| id).collect();
    let is_whole = ids.len() == list.len() && list.keys().copied().eq(0..list.len());
    is_whole
        && pages.into_iter().all(|page| {
            list.range(window(page)).map(|(_, row)| *row).eq(&page.rows)
                && page.total.is_none_or(|total| total == list.len())
                && page.more.is_none_or(|more| more == (window(page).end < list.len()))
        })
}

/// Whether no record came twice in one pass, except where a page began with the last ones of the pages before it.
pub fn fits_a_true_cursor(served: &[Served]) -> bool {
    let mut earlier = Vec::new();
    served.iter().all(|page| {
        if page.number.is_none() {
            earlier.clear();
        }
        let known = page.rows.iter().filter(|row| earlier.contains(*row)).count();
        let last_ones = &earlier[earlier.len() - known..];
        let fits = page.rows[..known].iter().all(|row| last_ones.contains(row));
        earlier.extend(&page.rows);
        fits
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn served(pages: &[&[u64]]) -> Vec<Served> {
        let page = |(ids, number): (&&[u64], usize)| Served {
            number: Some(number),
            rows: ids.iter().map(|id| (*id, 0)).collect(),
            ..Served::default()
        };
        pages.iter().zip(1..).map(page).collect()
    }

    fn fit(pages: &[&[u64]]) -> bool {
        fits_a_healthy_list(Style::FixedPages, &served(pages))
    }

    #[test]
    fn a_repeat_behind_a_cursor_is_a_trace_unless_it_is_an_overlap() {
        assert!(fits_a_true_cursor(&served(&[&[1, 2, 3], &[3, 5]])));
        assert!(!fits_a_true_cursor(&served(&[&[1, 2, 3], &[2, 5]])));
        assert!(!fits_a_true_cursor(&served(&[&[1, 2, 3], &[5, 3]])));
    }

    #[test]
    fn a_short_page_in_the_middle_or_a_repeat_is_a_trace() {
        assert!(fit(&[&[1, 2, 3], &[4, 6], &[]]));
        assert!(!fit(&[&[1, 3], &[4, 5, 6], &[7], &[]]));
        assert!(!fit(&[&[1, 2, 3], &[3, 5], &[]]));
        assert!(!fit(&[&[1, 2, 3], &[], &[7], &[]]));
    }
}
