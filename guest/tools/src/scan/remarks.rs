//! The sentences that a scan adds to its walk's statement, which is all that some models read.

use super::Scan;
use super::certainty::Rows;
use crate::coverage::Coverage;
use crate::tally::keys::Side;
use crate::tally::{Counts, groups, items};
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::excerpt;
use lastpage_formats::thousands;
use lastpage_walk::report::Reason;

const MOST_NAMED: usize = 3;

/// Makes a coverage incomplete for something that its own walk knows nothing of.
pub fn fall_short(coverage: &mut Coverage, reason: Reason) {
    (coverage.complete, coverage.reason) = (false, coverage.reason.min(reason));
    coverage.statement = coverage.statement.replace(" The list is complete.", "");
    coverage.scope.take_if(|_| reason == Reason::MorePages);
}

/// Coverage is complete only if every walk was.
pub fn add_side(coverage: &mut Coverage, side: &Side) {
    let name = &side.source;
    if side.reason != Reason::EndReached {
        fall_short(coverage, side.reason);
    }
    coverage.authoritative = coverage.authoritative.or((!side.is_authoritative).then_some(false));
    coverage.statement += &match side.reason {
        Reason::EndReached if side.is_authoritative && !side.may_be_false => {
            format!(" Read all of {name} too.")
        }
        Reason::EndReached => format!(" Of {name}: {}", side.statement),
        _ => format!(" But {name} fell short: {}", side.statement),
    };
    if side.keys.is_partial {
        coverage.statement += &format!(" Some keys of {name} were undecided, or too many to keep.");
    }
}

pub fn of(scan: &Scan, rows: &Rows) -> String {
    let (tally, plan) = (&scan.tally, &scan.examiner.plan);
    let Counts { undecided, blank, near, revised, .. } = &tally.counts;
    let blanks = blank
        .iter()
        .take(MOST_NAMED)
        .map(|(field, count)| format!("{} with no {}", records(*count), excerpt(field, 60)));
    let more = if blank.len() > MOST_NAMED { ", and others" } else { "" };
    let totals = || plan.aggregates.iter().zip(&tally.columns);
    let unreadable: Vec<_> = totals()
        .filter(|(_, column)| !column.is_readable())
        .map(|(total, _)| excerpt(&total.name, 60))
        .collect();
    let partial: Vec<_> =
        totals().filter(|(_, column)| column.is_partial).map(|(total, _)| excerpt(&total.name, 60)).collect();
    let unread = tally.question.related.get(tally.sides.len()).map(|relation| relation.source.as_str());
    let has_figures = !plan.aggregates.is_empty() || !plan.group_keys.is_empty() || !plan.order.is_empty();
    let remarks = [
        (scan.hold_up.is_some(), scan.hold_up.clone().unwrap_or_default()),
        (unread.is_some(), format!("Has yet to read all of {}.", unread.unwrap_or_default())),
        (!blank.is_empty(), format!("Passed over {}{more}.", blanks.collect::<Vec<_>>().join(", "))),
        (
            *undecided > 0,
            format!(
                "Left {} undecided: a value could not be read, or a list inside goes on.",
                records(*undecided)
            ),
        ),
        (
            *near > 0,
            format!("Not counted: {} with the value in other letter case or padding.", records(*near)),
        ),
        (
            *revised > 0 && has_figures,
            "Some matches changed during the scan, and count as they first were.".into(),
        ),
        (!unreadable.is_empty(), format!("Some values could not be read for {}.", unreadable.join(", "))),
        (
            !partial.is_empty(),
            format!(
                "Some values of {} were in a list that goes on, or too many to keep.",
                partial.join(", ")
            ),
        ),
        (
            !rows.have_an_order,
            "The order is in doubt: the values are of several kinds, or could not be read.".into(),
        ),
        (
            tally.groups.uncounted > 0,
            format!("Only the first {} groups were counted.", thousands(groups::MOST_KEPT as u64)),
        ),
        (
            rows.lack_items,
            format!(
                "Only {} items were kept; the bound is {} items or {} MB.",
                thousands(tally.items.kept.len() as u64),
                thousands(items::MOST_KEPT as u64),
                items::MOST_KEPT_BYTES / 1_000_000
            ),
        ),
        (
            tally.has_old_comparisons,
            "An earlier release began this scan, and compared values by other rules.".into(),
        ),
        (
            scan.has_outgrown_its_cursor,
            "This host has no storage, so it cannot carry this scan on: ask a narrower question.".into(),
        ),
    ];
    remarks.into_iter().filter(|(applies, _)| *applies).map(|(_, remark)| format!(" {remark}")).collect()
}

fn records(count: u64) -> String {
    format!("{} record{}", thousands(count), if count == 1 { "" } else { "s" })
}
