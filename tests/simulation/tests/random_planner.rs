//! Drives the judge with requests chosen at random. Whatever is asked, "complete" must be true.

use fastrand::Rng;
use lastpage_formats::json::Json;
use lastpage_guest::Event;
use lastpage_judge::read::reply::{Received, Reply};
use lastpage_judge::{Judge, Novelty, Place, Sequel};
use lastpage_simulation::api::Api;
use lastpage_simulation::host::Outcome;
use lastpage_simulation::oracle::is_true;
use lastpage_simulation::scenario::Scenario;
use lastpage_simulation::{check_all, seeds};
use lastpage_source::{Options, Source};
use serde_json::json;
use std::rc::Rc;

const MOST_REQUESTS: u32 = 120;

/// `offered` is every place that a reply has pointed to, the latest last.
fn choose(random: &mut Rng, wildness: u8, judge: &Judge, offered: &[Place], scenario: &Scenario) -> Place {
    let size = random.bool().then(|| random.u64(1..=2 * scenario.asked_size as u64));
    let furthest = match judge.numbering() {
        Some(numbering) if numbering.counts_pages => 15,
        _ => scenario.records as u64 + 20,
    };
    let wild = match random.u8(..6) {
        0 => judge.first_place(),
        1 => Place::Start { size },
        2 => Place::Number { number: random.u64(..2), size },
        3 => Place::Number { number: random.u64(..furthest), size },
        _ => offered[random.usize(..offered.len())].clone(),
    };
    if random.u8(..10) < wildness { wild } else { offered[offered.len() - 1].clone() }
}

fn walk(scenario: &Scenario) -> Outcome {
    let options = Options::default();
    let query =
        Rc::new(Source::parse(&scenario.source(), &options).unwrap().bind(&options.arguments).unwrap());
    let (mut judge, mut api) = (Judge::new(query.clone()), Api::new(scenario));
    let (mut random, mut records) = (Rng::with_seed(scenario.seed ^ 0xd1ce), Vec::new());
    let (wildness, mut offered) = (random.u8(1..8), vec![judge.first_place()]);
    let mut early = Vec::new();
    while api.requests < MOST_REQUESTS && judge.verdict(true).outcome(query.spec.kind, None).is_err() {
        let mut request = judge.request(&choose(&mut random, wildness, &judge, &offered, scenario));
        // A cursor that no reply gave skips records, and the judge must notice.
        if random.u8(..20) == 0 {
            request.address.set("after", Some(&(1_u64 << 50).to_string()));
        }
        let Event::Response(response) = api.answer(&request.address.to_string()) else {
            judge.observe_silence();
            continue;
        };
        let received = Received::new(&query.spec, request.address.clone(), response);
        let mut sink = |record: &Json, novelty| {
            records
                .extend((novelty == Novelty::New).then(|| record.raw().parse::<serde_json::Value>().unwrap()))
        };
        // A reply is held back, and is shown any number of pages later.
        let reading = match random.u8(..10) {
            0 => {
                early.push((request, received));
                continue;
            }
            1 if !early.is_empty() => {
                let (older, reply) = early.swap_remove(random.usize(..early.len()));
                early.push((request, received));
                Ok(judge.observe_early(&older, &Reply::new(&query.spec, &reply), 0, &mut sink))
            }
            _ => judge.observe(&request, &Reply::new(&query.spec, &received), 0, &mut sink),
        };
        offered.extend(reading.ok().flatten().map(|reading| match reading.sequel {
            Sequel::Next(place) | Sequel::Look(place) => place,
            _ => judge.first_place(),
        }));
    }
    let verdict = judge.verdict(true);
    let complete = verdict.outcome(query.spec.kind, None).is_ok();
    let report = json!({"complete": complete, "evidence": {"proof": verdict.proof, "assumptions": verdict.assumptions}});
    Outcome { records, report, api }
}

#[test]
fn no_order_of_requests_makes_a_false_complete() {
    let (mut complete, mut all) = (0, 0);
    let either =
        |seed: u64| if seed.is_multiple_of(2) { Scenario::new(seed) } else { Scenario::flawed(seed) };
    // In these, page 1 is read again just after page 0 has turned out to be the first.
    let rare = [9411, 18689, 25111];
    check_all(seeds(20_000, 4).chain(rare).map(either), |scenario| {
        let outcome = walk(scenario);
        (complete, all) = (complete + u32::from(outcome.report["complete"] == true), all + 1);
        let verdict = is_true(scenario, &outcome).map(drop);
        (outcome, verdict)
    });
    println!("{complete} of {all} were complete");
    let is_one_seed = all as usize == 1 + rare.len();
    assert!(is_one_seed || complete * 5 > all, "the test proves little if hardly any walk is complete");
}
