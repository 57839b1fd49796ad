//! Receipts of simulated walks, as they were written and after somebody has tampered with them.

use lastpage_simulation::folder::Folder;
use lastpage_simulation::host::{Interruptions, Native, walk_into};
use lastpage_simulation::receipt;
use lastpage_simulation::scenario::{Churn, Faults, Scenario};
use lastpage_simulation::seeds;
use serde_json::{Value, json};

const EXCHANGES: &str = "exchanges.jsonl.gz";

#[test]
fn every_receipt_replays_to_the_same_report_and_records() {
    receipt::check(&Native, seeds(1000, 1));
}

fn write(receipt: &mut Folder, file: &str, lines: &[Value]) {
    receipt.0.insert(file.into(), lines.iter().map(|line| format!("{line}\n")).collect());
}

fn edit(receipt: &mut Folder, file: &str, change: impl FnOnce(&mut Value)) {
    let mut value = serde_json::from_str(&receipt.0[file]).unwrap();
    change(&mut value);
    write(receipt, file, &[value]);
}

/// Takes an exchange out with its step and the records `lost`, and makes every count agree.
fn forge(original: &Folder, at: usize, lost: &[usize]) -> Folder {
    let (mut receipt, mut exchanges, mut steps) =
        (original.clone(), original.lines(EXCHANGES), original.lines("steps.jsonl"));
    exchanges.remove(at);
    let step = steps.iter_mut().filter(|step| step["judged"] == 1).nth(at).unwrap();
    *step = json!({"ended": step["ended"] == true});
    write(&mut receipt, EXCHANGES, &exchanges);
    write(&mut receipt, "steps.jsonl", &steps);
    for (file, header) in [("records.jsonl", 0), ("records.csv", 1)] {
        let lines = original.0[file].split_inclusive('\n').enumerate();
        let kept = lines.filter(|(line, _)| !lost.iter().any(|lost| lost + header == *line));
        receipt.0.insert(file.into(), kept.map(|(_, line)| line).collect());
    }
    let count = receipt.lines("records.jsonl").len();
    edit(&mut receipt, "report.json", |report| report["counts"]["distinct"] = count.into());
    // As another release's, the report need not agree in every word. So only the judge can catch this.
    edit(&mut receipt, "receipt.json", |facts| {
        (facts["ending"]["delivered"], facts["judge"]) = (count.into(), 0.into())
    });
    receipt
}

#[test]
fn removing_or_altering_an_exchange_that_the_proof_needs_is_caught() {
    let (mut forgeries, mut judged) = (0, 0);
    let is_calm = |scenario: &Scenario| scenario.churn == Churn::Quiet && scenario.faults == Faults::None;
    for scenario in seeds(1000, 1).map(Scenario::new).filter(is_calm) {
        let mut original = Folder::default();
        let outcome = walk_into(Some(&mut original), &Native, &scenario, Interruptions::None);
        let exchanges = original.lines(EXCHANGES);
        if outcome.report["complete"] != true || exchanges.len() > 30 {
            continue;
        }
        let texts: Vec<_> = original.0["records.jsonl"].lines().collect();
        let carries =
            |exchange: &Value, record: &str| exchange["response"]["json"].to_string().contains(record);
        for at in 0..exchanges.len() {
            let is_caught = |change: &dyn Fn(&mut Vec<Value>)| {
                let (mut receipt, mut changed) = (original.clone(), exchanges.clone());
                change(&mut changed);
                write(&mut receipt, EXCHANGES, &changed);
                receipt.replay(&Native)["error"]["code"] == "receipt_mismatch"
            };
            assert!(!is_caught(&|_| {}), "{scenario:?}");
            assert!(is_caught(&|lines| drop(lines.remove(at))), "{at}: {scenario:?}");
            assert!(
                is_caught(&|lines| lines[at]["request"]["url"] = "https://api.test/other".into()),
                "{scenario:?}"
            );
            let is_only_here =
                |record: &&str| (0..exchanges.len()).all(|it| carries(&exchanges[it], record) == (it == at));
            let lost: Vec<_> = (0..texts.len()).filter(|record| is_only_here(&texts[*record])).collect();
            if let Some(record) = lost.first().map(|record| texts[*record]) {
                let body = exchanges[at]["response"]["json"].to_string().replace(record, r#"{"id":"x"}"#);
                assert!(
                    is_caught(&|lines| lines[at]["response"]["json"] = body.parse().unwrap()),
                    "{scenario:?}"
                );
                assert!(is_caught(&|lines| lines[at]["response"]["status"] = 500.into()), "{scenario:?}");
                let replayed = forge(&original, at, &lost).replay(&Native);
                assert_ne!(replayed["complete"], true, "{at}: {scenario:?}");
                (forgeries, judged) =
                    (forgeries + 1, judged + u32::from(replayed["recorded"]["complete"] == true));
            }
        }
    }
    assert!(
        forgeries > 300 && judged > 30,
        "{forgeries} forgeries, of which {judged} got as far as a verdict"
    );
}
