//! Compares what a walk claims with what is true. It shares no code with the judge.

use crate::flaws::Flaw;
use crate::host::Outcome;
use crate::scenario::{Churn, Scenario, Style};
use crate::witness::{fits_a_healthy_list, fits_a_true_cursor};
use serde_json::Value;
use std::collections::BTreeSet;

pub fn ids(records: &[Value]) -> BTreeSet<u64> {
    records.iter().map(|record| record["id"].as_u64().unwrap()).collect()
}

/// Gives the assumption that excuses a "complete" that lacks records, if it lacks any.
pub fn keeps_the_promise(scenario: &Scenario, outcome: &Outcome) -> Result<Option<&'static str>, String> {
    let Outcome { records, report, .. } = outcome;
    // To a source with no id, each version of a record is a record.
    let version = |record: &Value| (record["id"].as_u64(), record["version"].as_u64());
    let versions: BTreeSet<_> = records.iter().map(version).collect();
    let is_told_by_id = scenario.has_ids && !scenario.flaws.has(Flaw::SharedIds);
    let distinct = if is_told_by_id { ids(records).len() } else { versions.len() };
    let is_quiet = scenario.churn == Churn::Quiet && scenario.flaws.0.is_empty();
    match report["complete"].as_bool() {
        Some(false) if is_quiet && scenario.is_healthy() => {
            Err(format!("a quiet API ended in {}", report["reason"]))
        }
        _ if distinct < records.len() && (is_told_by_id || is_quiet) => Err("a record came twice".into()),
        _ if report["counts"]["distinct"] != records.len() => Err(format!("the count is wrong in {report}")),
        _ => is_true(scenario, outcome),
    }
}

pub fn is_true(scenario: &Scenario, outcome: &Outcome) -> Result<Option<&'static str>, String> {
    let Outcome { records, report, api } = outcome;
    let missing: Vec<_> = api.list.lasting.difference(&ids(records)).copied().collect();
    if report["complete"] != true || missing.is_empty() {
        return Ok(None);
    }
    let listed = report["evidence"]["assumptions"].as_array().unwrap();
    let excuse = traceless(scenario, outcome).find(|name| listed.contains(&Value::from(*name)));
    excuse.map(Some).ok_or_else(|| format!("complete without {missing:?}"))
}

/// The assumptions that this API broke in a way that an innocent API could have looked exactly like.
fn traceless(
    scenario: &Scenario,
    Outcome { api, report, records }: &Outcome,
) -> impl Iterator<Item = &'static str> {
    let (flaws, has_changed) = (&scenario.flaws, api.list.changes > 0);
    let is_uncounted = !scenario.has_total && !scenario.has_flag;
    let has_silent_depth = flaws.0.iter().any(|flaw| matches!(flaw, Flaw::SilentDepth(_)));
    // A list that ends in a short page which later numbers repeat.
    let is_clamped = flaws.0.iter().any(|flaw| matches!(flaw, Flaw::ClampedDepth(_)));
    // Or a keyset that answers with the key's own record, as an inclusive one does at its end.
    let is_clamped_short =
        is_clamped && (flaws.hides_rows() || scenario.style == Style::Keyset && scenario.largest_page == 1);
    // Looking further finds nothing if whole pages are hidden, or if a deletion moves the rest out of sight.
    let hides_pages =
        api.list.longest_hidden_run() >= scenario.largest_page || flaws.hides_rows() && has_changed;
    // In a list that never changed, the ids rise. A record before a delivered one was stepped over.
    let delivered = ids(records);
    let lacks_only_the_tail =
        has_changed || api.list.lasting.difference(&delivered).next() > delivered.last();
    let has_a_passing_empty_page = flaws.0.iter().any(|flaw| matches!(flaw, Flaw::PassingEmptyPage(_)));
    // A page or two that repeat could be copies.
    let repeats_a_little = (is_clamped || flaws.has(Flaw::WrongParam))
        && (scenario.largest_page == 1 || scenario.records <= 2 * scenario.largest_page);
    // No smaller page can split a list that was last seen with one record.
    let whole_list =
        api.served.iter().rfind(|page| page.limit == Some(scenario.asked_size) && !page.rows.is_empty());
    let has_one_size = whole_list.is_none_or(|page| {
        page.rows.len() == 1 && page.more != Some(true) && page.total.is_none_or(|total| total == 1)
    });
    let refuses_depth = flaws.0.iter().any(|flaw| matches!(flaw, Flaw::RefusedDepth(_)));
    let looks_healthy = fits_a_healthy_list(scenario.style, &api.served);
    let miscounts = flaws.has(Flaw::CountsFromZero) || flaws.has(Flaw::OffsetCountsPages);
    let hides_its_ties = || !scenario.has_total && !api.has_shown_disorder && fits_a_true_cursor(&api.served);
    let is_hidden_offset =
        flaws.has(Flaw::OpaqueOffset) && (has_changed || flaws.has_ties() && hides_its_ties());
    [
        ((has_silent_depth || is_clamped_short) && !scenario.has_total, "no_silent_cap"),
        // A thinned page before a limit on depth is a short last page before a refusal.
        (looks_healthy && refuses_depth, "no_silent_cap"),
        // Ties can repeat just the records that an overlap would have held.
        (looks_healthy && flaws.has_ties(), "stable_order"),
        // Where there are no positions, a deleted record fills the total as well as a missing one.
        (
            (has_silent_depth || is_clamped_short) && has_changed && !scenario.style.is_positional(),
            "changes_leave_a_trace",
        ),
        // On a tiny page, one deletion can make a probe of the source look exactly as if the source were right.
        (miscounts && has_changed && scenario.largest_page <= 3, "changes_leave_a_trace"),
        (api.list.returns > 0, "changes_leave_a_trace"),
        (hides_pages && is_uncounted && lacks_only_the_tail, "empty_pages_mean_the_end"),
        // A total would show that, but for the deleted records that fill it.
        (hides_pages && has_changed && !scenario.has_flag, "changes_leave_a_trace"),
        // If page 1 is truly empty and the probe for page 0 is empty by accident, so is the list.
        (flaws.has(Flaw::CountsFromZero) && has_a_passing_empty_page, "empty_pages_mean_the_end"),
        // A few clashes look like edits.
        (
            flaws.has(Flaw::SharedIds) && (report["counts"]["revised"].as_u64() < Some(5) || has_changed),
            "revisions_are_edits",
        ),
        (is_hidden_offset, "cursor_keeps_its_place"),
        (api.has_served_old_news, "replies_are_current"),
        // Repeats look like insertions on a busy list, and like thinned pages on one that has those.
        (
            flaws.has_ties()
                && !api.has_shown_disorder
                && (has_changed || flaws.hides_rows() || scenario.ragged_pages),
            "stable_order",
        ),
        // With no id, each edit of a record fills the total as well as another record does.
        (
            (flaws.has_ties() || is_clamped && has_changed || repeats_a_little) && !scenario.has_ids,
            "records_without_id_are_distinct",
        ),
        (
            flaws.has(Flaw::WrongNext) && (!scenario.has_total || has_changed) && has_one_size,
            "next_path_is_right",
        ),
    ]
    .into_iter()
    .filter_map(|(holds, name)| holds.then_some(name))
}
