//! Keeps a walk's receipt in memory, and checks that each simulated walk's receipt replays.

use crate::check_all;
use crate::folder::{Folder, SUMS};
use crate::host::{Component, Interruptions, walk_into};
use crate::scenario::Scenario;
use lastpage_guest::{Event, Step};
use serde_json::Value;

impl Folder {
    /// None for a step that is not about the folder.
    pub fn answer(&mut self, step: &Step) -> Option<Event> {
        match step {
            Step::Store(item) => {
                *self.0.entry(item.key.strip_prefix("receipt/")?.into()).or_default() += &item.value;
                Some(Event::Proceed)
            }
            Step::Load(key) => Some(self.load(key.strip_prefix("receipt/")?)),
            _ => None,
        }
    }

    /// The report or the error, once the checksums have been made afresh.
    pub fn replay(&mut self, component: &dyn Component) -> Value {
        self.renew_checksums();
        let (mut run, mut event) = (component.replay(), Event::Proceed);
        loop {
            event = match run.advance(event) {
                Step::Done(result) => return serde_json::from_str(&result).unwrap(),
                step => self.answer(&step).expect("a replay only reads its folder"),
            };
        }
    }

    pub fn lines(&self, file: &str) -> Vec<Value> {
        self.0[file].lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Healthy and flawed walks take turns, and every third is cut into runs at random.
pub fn check(component: &dyn Component, seeds: std::ops::Range<u64>) {
    let scenarios =
        seeds.map(|seed| if seed % 2 == 0 { Scenario::new(seed) } else { Scenario::flawed(seed) });
    let also_at_once = |scenario: Scenario| scenario.clone().at_once().into_iter().chain([scenario]);
    check_all(scenarios.flat_map(also_at_once), |scenario| {
        let interruptions =
            if scenario.seed % 3 == 0 { Interruptions::Anywhere } else { Interruptions::None };
        let mut receipt = Folder::default();
        let outcome = walk_into(Some(&mut receipt), component, scenario, interruptions);
        let replayed = if receipt.0.contains_key(SUMS) { receipt.replay(component) } else { Value::Null };
        let verdict = match replayed == outcome.report {
            false => Err(format!("{} was replayed as {replayed}", outcome.report)),
            true if receipt.lines("records.jsonl") != outcome.records => Err("the records differ".into()),
            true => Ok(()),
        };
        (outcome, verdict)
    });
}
