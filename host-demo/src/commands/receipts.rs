//! `lastpage replay` and `lastpage diff`

use crate::csv::{Format, Spool};
use crate::driver::Driver;
use crate::driver::parse_result;
use crate::folder::Folder;
use crate::log::Log;
use crate::output::{Output, is_closed_pipe};
use crate::{Engine, Exit};
use anyhow::Result;
use serde_json::Value;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 no difference, 4 differences, 3 a receipt is incomplete, 2 they are of different lists."
)]
pub struct Diff {
    /// The earlier receipt's folder
    old: PathBuf,
    /// The later receipt's folder
    new: PathBuf,
    /// How to write the differences
    #[arg(long, default_value = "jsonl", ignore_case = true)]
    format: Format,
}

pub fn replay(engine: &Engine, log: &Log, receipt: &Path) -> Result<Exit> {
    let mut driver = Driver::offline(log, vec![("receipt", Folder::open(receipt)?)]);
    let text = driver.drive(engine.replay("{}")?, &mut ())?;
    let error = &serde_json::from_str::<Value>(&text)?["error"];
    if error["code"] == "receipt_mismatch" {
        log.error(&format!("The receipt does not hold. {}", error["message"].as_str().unwrap_or_default()));
        return Ok(Exit::Fault);
    }
    let report = parse_result(&text)?;
    let statement = report["statement"].as_str().unwrap_or_default();
    log.say(&match report["recorded"]["statement"].as_str() {
        Some(then) => {
            format!("The receipt, from another release, says: {then}\nThis release says: {statement}")
        }
        None => format!("The records and the verdict follow from the recorded replies. {statement}"),
    });
    Ok(if report["complete"] == true { Exit::Clean } else { Exit::Incomplete })
}

pub fn diff(engine: &Engine, log: &Log, command: &Diff) -> Result<Exit> {
    let folders = vec![("old", Folder::open(&command.old)?), ("new", Folder::open(&command.new)?)];
    let (mut driver, spool) = (Driver::offline(log, folders), Spool::new(command.format, None)?);
    let text = driver.drive(engine.diff("{}")?, &mut Output::open(spool.as_ref().map(Spool::path), log)?)?;
    // A reader that has seen enough must not take the rest for no difference.
    if driver.outlet_failure.as_ref().is_some_and(is_closed_pipe) {
        return Ok(Exit::Incomplete);
    }
    let result = parse_result(&text)?;
    spool.iter().try_for_each(|spool| spool.convert(engine, log, &mut Output::open(None, log)?))?;
    log.say(result["statement"].as_str().unwrap_or_default());
    Ok(match (result["complete"] == true, result["differences"] == 0) {
        (false, _) => Exit::Incomplete,
        (true, true) => Exit::Clean,
        (true, false) => Exit::Fault,
    })
}
