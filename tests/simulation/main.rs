//! Seeded walks over APIs whose true contents are known.
//!
//! `LASTPAGE_WALKS=100000` runs more of them, and `LASTPAGE_SEED=N` shows one with its requests.

mod api;
mod host;
mod parts;
mod scenario;

use host::{Interruptions, Outcome, walk};
use lastpage::Engine;
use scenario::{Churn, Faults, Scenario};
use std::collections::{BTreeMap, BTreeSet};

/// Seeds far out that once gave a false "complete".
const HARD_SEEDS: [u64; 11] = [13760, 16138, 36588, 45086, 66342, 69037, 71736, 79718, 95398, 96631, 99063];

fn scenarios(share: u64) -> impl Iterator<Item = Scenario> {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let first = 0..number("LASTPAGE_WALKS").unwrap_or(4000) / share;
    let usual = || first.clone().chain(HARD_SEEDS.into_iter().filter(|seed| !first.contains(seed))).collect();
    number("LASTPAGE_SEED").map_or_else(usual, |seed| vec![seed]).into_iter().map(Scenario::new)
}

/// Runs every scenario, so that one failure does not hide how common it is.
fn check_all(
    scenarios: impl Iterator<Item = Scenario>,
    mut check: impl FnMut(&Scenario) -> (Outcome, Result<(), String>),
) {
    let mut failures = Vec::new();
    for scenario in scenarios {
        let (outcome, verdict) = check(&scenario);
        if std::env::var_os("LASTPAGE_SEED").is_some() {
            println!("{}\n{}", outcome.api.transcript.join("\n"), outcome.report);
        }
        failures.extend(verdict.err().map(|why| format!("{why}: {scenario:?}")));
    }
    assert!(
        failures.is_empty(),
        "{} walks failed:\n{}",
        failures.len(),
        failures[..failures.len().min(25)].join("\n")
    );
}

fn keeps_the_promise(scenario: &Scenario, Outcome { records, report, api }: &Outcome) -> Result<(), String> {
    let ids: BTreeSet<_> = records.iter().map(|record| record["id"].as_u64().unwrap()).collect();
    // To a source with no id, each version of a record is a record.
    let versions: BTreeSet<_> = records.iter().map(ToString::to_string).collect();
    let distinct = if scenario.has_ids { ids.len() } else { versions.len() };
    let missing: Vec<_> = api.lasting.difference(&ids).collect();
    let is_quiet = scenario.churn == Churn::Quiet;
    match report["complete"].as_bool() {
        Some(true) if !missing.is_empty() => Err(format!("complete without {missing:?}")),
        Some(false) if is_quiet && scenario.is_healthy() => {
            Err(format!("a quiet API ended in {}", report["reason"]))
        }
        _ if distinct < records.len() && (scenario.has_ids || is_quiet) => Err("a record came twice".into()),
        _ if report["counts"]["distinct"] != records.len() => Err(format!("the count is wrong in {report}")),
        _ => Ok(()),
    }
}

#[test]
fn complete_misses_nothing_and_a_quiet_api_is_complete() {
    let engine = Engine::load().unwrap();
    let mut reasons = BTreeMap::<String, BTreeMap<String, u32>>::new();
    check_all(scenarios(1), |scenario| {
        let outcome = walk(&engine, scenario, Interruptions::None);
        let pages = if scenario.largest_page >= 10 { "10 or more" } else { "under 10" };
        if scenario.is_healthy() && scenario.churn != Churn::Quiet {
            let row = reasons
                .entry(format!("{:?} churn, pages of {pages}, {:?}", scenario.churn, scenario.style))
                .or_default();
            *row.entry(outcome.report["reason"].as_str().unwrap().into()).or_default() += 1;
        }
        let verdict = keeps_the_promise(scenario, &outcome);
        (outcome, verdict)
    });
    reasons.iter().for_each(|(row, counts)| println!("{row}: {counts:?}"));
}

#[test]
fn resuming_from_every_checkpoint_changes_nothing() {
    let engine = Engine::load().unwrap();
    // A resumed walk tries a failed request again, and has its time and its restarts anew.
    check_all(scenarios(10).filter(|scenario| !matches!(scenario.faults, Faults::Lasting(_))), |scenario| {
        let plain = walk(&engine, scenario, Interruptions::None);
        if ["time_limit", "cursor_expired", "request_failed", "loop"]
            .iter()
            .any(|reason| plain.report["reason"] == *reason)
        {
            return (plain, Ok(()));
        }
        let resumed = walk(&engine, scenario, Interruptions::AtEveryCheckpoint);
        let is_same = (&plain.records, &plain.report) == (&resumed.records, &resumed.report);
        let verdict =
            is_same.then_some(()).ok_or_else(|| format!("{} became {}", plain.report, resumed.report));
        (resumed, verdict)
    });
}

#[test]
fn interruptions_at_any_step_keep_the_promise() {
    let engine = Engine::load().unwrap();
    check_all(scenarios(10), |scenario| {
        let outcome = walk(&engine, scenario, Interruptions::Anywhere);
        let verdict = keeps_the_promise(scenario, &outcome);
        (outcome, verdict)
    });
}
