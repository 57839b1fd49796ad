//! Seeded walks over APIs whose true contents are known.
//!
//! `LASTPAGE_WALKS=1000000` runs more of them, `LASTPAGE_FROM=N` starts at another seed, and
//! `LASTPAGE_SEED=N` shows one with its requests. `LASTPAGE_EXCUSES=1` lists those that an assumption excuses.

pub mod api;
pub mod at_once;
pub mod flaws;
pub mod folder;
pub mod host;
mod list;
pub mod oracle;
pub mod rates;
pub mod receipt;
pub mod scenario;
mod witness;

use host::Outcome;
use scenario::Scenario;

/// The first `usual` seeds, unless the environment asks for others. `share` divides their number.
pub fn seeds(usual: u64, share: u64) -> std::ops::Range<u64> {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let (first, count) =
        (number("LASTPAGE_FROM").unwrap_or(0), number("LASTPAGE_WALKS").unwrap_or(usual) / share);
    number("LASTPAGE_SEED").map_or(first..first + count, |seed| seed..seed + 1)
}

/// Runs every scenario, so that one failure does not hide how common it is.
pub fn check_all(
    scenarios: impl Iterator<Item = Scenario>,
    mut check: impl FnMut(&Scenario) -> (Outcome, Result<(), String>),
) {
    let mut failures = 0;
    for scenario in scenarios {
        let (outcome, verdict) = check(&scenario);
        if std::env::var_os("LASTPAGE_SEED").is_some() {
            println!("{}\n{}", outcome.api.transcript.join("\n"), outcome.report);
        }
        if let Err(why) = verdict {
            failures += 1;
            println!("{why}: {scenario:?}");
        }
    }
    assert_eq!(failures, 0, "so many walks failed");
}
