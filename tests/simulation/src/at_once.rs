//! Walks with `concurrency`, whose API answers the requests that are under way in any order.

use crate::check_all;
use crate::host::{Component, Interruptions, walk};
use crate::oracle::keeps_the_promise;
use crate::scenario::{Churn, Faults, Scenario};
use std::ops::Range;

/// Healthy and flawed walks take turns, and every fifth is cut into runs at random.
pub fn check(component: &dyn Component, seeds: Range<u64>) {
    let either = |seed| if seed % 2 == 0 { Scenario::new(seed) } else { Scenario::flawed(seed) };
    let (mut all, mut overlapped, mut proved, mut proved_alone) = (0, 0, 0, 0);
    check_all(seeds.map(either).filter_map(Scenario::at_once), |scenario| {
        let is_cut = scenario.seed % 5 == 0 && scenario.flaws.0.is_empty();
        let outcome =
            walk(component, scenario, if is_cut { Interruptions::Anywhere } else { Interruptions::None });
        let mut verdict = keeps_the_promise(scenario, &outcome).map(drop);
        (all, overlapped) = (all + 1, overlapped + u32::from(outcome.api.most_at_once > 1));
        if scenario.flaws.0.is_empty() && !is_cut {
            let alone =
                walk(component, &Scenario { concurrency: 1, ..scenario.clone() }, Interruptions::None);
            proved += u32::from(outcome.report["complete"] == true);
            proved_alone += u32::from(alone.report["complete"] == true);
            let is_calm = scenario.churn == Churn::Quiet && scenario.faults == Faults::None;
            if is_calm && outcome.records != alone.records {
                verdict = Err("the records came in another order".into());
            }
            let requests = outcome.api.requests + outcome.api.given_up;
            if outcome.report["counts"]["requests"] != requests {
                verdict = Err(format!("{requests} requests were made: {}", outcome.report));
            }
        }
        (outcome, verdict)
    });
    println!("{overlapped} of {all} walks had several requests under way");
    println!("{proved} healthy walks were complete, and {proved_alone} with one request at a time");
    assert!(all == 1 || overlapped * 3 > all, "the test proves little if hardly any walk reads ahead");
    assert!(all == 1 || proved * 100 >= proved_alone * 95, "reading ahead costs too many proofs");
}
