//! A share of the simulation, through the real component.

mod parts;
mod real;

use lastpage::Engine;
use lastpage_simulation::host::{Interruptions, walk};
use lastpage_simulation::oracle::keeps_the_promise;
use lastpage_simulation::scenario::{Faults, Scenario};
use lastpage_simulation::{at_once, check_all, rates, receipt, seeds};
use real::Real;

const WALKS: u64 = 4000;

fn scenarios(share: u64) -> impl Iterator<Item = Scenario> {
    seeds(WALKS, share).map(Scenario::new)
}

#[test]
fn quiet_lists_are_complete_and_busy_ones_usually_are() {
    rates::check(&Real(Engine::load().unwrap()), seeds(WALKS, 1));
}

#[test]
fn flaws_in_any_combination_give_no_false_complete() {
    let engine = Real(Engine::load().unwrap());
    check_all(seeds(WALKS, 4).map(Scenario::flawed), |scenario| {
        let outcome = walk(&engine, scenario, Interruptions::None);
        let verdict = keeps_the_promise(scenario, &outcome).map(drop);
        (outcome, verdict)
    });
}

#[test]
fn resuming_from_every_checkpoint_changes_nothing() {
    let engine = Real(Engine::load().unwrap());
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
    let engine = Real(Engine::load().unwrap());
    check_all(scenarios(10), |scenario| {
        let outcome = walk(&engine, scenario, Interruptions::Anywhere);
        let verdict = keeps_the_promise(scenario, &outcome).map(drop);
        (outcome, verdict)
    });
}

#[test]
fn every_receipt_replays() {
    receipt::check(&Real(Engine::load().unwrap()), seeds(WALKS, 20));
}

#[test]
fn pages_that_are_served_out_of_order_keep_the_promise() {
    at_once::check(&Real(Engine::load().unwrap()), seeds(WALKS, 4));
}
