//! The whole engine, built natively for speed. tests/wasm runs a share of this through the real component.

use lastpage_simulation::host::{Interruptions, Native, walk};
use lastpage_simulation::oracle::keeps_the_promise;
use lastpage_simulation::scenario::Scenario;
use lastpage_simulation::{at_once, check_all, rates, seeds};
use std::collections::BTreeMap;

#[test]
fn flaws_in_any_combination_give_no_false_complete() {
    let mut tally = BTreeMap::<String, u32>::new();
    check_all(seeds(20_000, 1).map(Scenario::flawed), |scenario| {
        let outcome = walk(&Native, scenario, Interruptions::None);
        let verdict = keeps_the_promise(scenario, &outcome);
        let excuse = verdict.clone().ok().flatten().map(|name| format!("complete, and short by {name}"));
        if excuse.is_some() && std::env::var_os("LASTPAGE_EXCUSES").is_some() {
            println!("{verdict:?}: {scenario:?}");
        }
        *tally
            .entry(excuse.unwrap_or_else(|| outcome.report["reason"].as_str().unwrap().into()))
            .or_default() += 1;
        (outcome, verdict.map(drop))
    });
    println!("{tally:#?}");
}

/// Rare coincidences, each of which only a run of a million walks finds.
#[test]
fn rare_walks_give_no_false_complete() {
    let seeds: [&[u64]; 12] = [
        // A wrong `next`, on a list that shrinks or has one record.
        &[
            179432, 291942, 352871, 481809, 533991, 600916, 688227, 785583, 799901, 801869, 837998, 934309,
            971732,
        ],
        // A few records that share an id and take turns.
        &[223737, 332165, 338779, 384657, 483144, 787359, 828641],
        // Changes that fill the total, beside pages that repeat, a passing empty page or a silent cap.
        &[159809, 383808, 494415, 833303, 969345, 437589, 501647, 945933, 248508],
        // A limit on depth behind a thinned page.
        &[177780, 310862, 355173, 574216],
        // Ties that imitate an overlap.
        &[353693, 617828, 474192],
        // Ties behind an opaque offset, which may show only when the first page is read again.
        &[294392, 531428, 749650, 780810, 916158],
        // A passing 404 that is taken for the position of the end.
        &[405617],
        // Pages that are cut short, before a hidden run.
        &[207188, 383640],
        // An edit or a tie that puts one record at the start of both page 0 and page 1.
        &[889699, 1069497],
        // A cached page between two that show ties.
        &[1065684],
        // A total that falls by one page, as one that counts down does.
        &[1130071],
        // An edit moves a record to the end, and the list shrinks until that is its old page.
        &[2219158],
    ];
    check_all(seeds.concat().into_iter().map(Scenario::flawed), |scenario| {
        let outcome = walk(&Native, scenario, Interruptions::None);
        let verdict = keeps_the_promise(scenario, &outcome).map(drop);
        (outcome, verdict)
    });
}

#[test]
fn a_list_that_keeps_changing_is_usually_proved() {
    rates::check(&Native, seeds(100_000, 4));
}

#[test]
fn pages_that_are_served_out_of_order_keep_the_promise() {
    at_once::check(&Native, seeds(10_000, 1));
}
