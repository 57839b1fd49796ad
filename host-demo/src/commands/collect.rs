//! `lastpage collect`

use super::csv::Spool;
use super::{ReportFile, connect, parse_result, walk_options};
use crate::cli::Collect;
use crate::folder::NewReceipt;
use crate::journal::Journal;
use crate::log::Log;
use crate::output::{Output, is_closed_pipe};
use crate::source::Source;
use crate::{Exit, files, home};
use anyhow::Result;
use lastpage::Engine;
use std::path::Path;

pub fn run(engine: &Engine, log: &Log, command: &Collect) -> Result<Exit> {
    let Collect { out, report, checkpoint, same_account, receipt, format, walk } = command;
    let (out, checkpoint) = (out.as_deref(), checkpoint.as_deref());
    let source = Source::open(engine, &walk.source, &walk.keys)?;
    let spool = Spool::new(*format, checkpoint)?;
    let lines = spool.as_ref().map(Spool::path);
    let paths =
        [Some(Path::new(&walk.source)), out, report.as_deref(), checkpoint, receipt.as_deref(), lines];
    files::require_distinct(paths)?;
    files::require_outside(receipt.as_deref(), [out, report.as_deref(), checkpoint])?;
    if spool.is_none() && out.and_then(Path::extension).is_some_and(|it| it.eq_ignore_ascii_case("csv")) {
        log.warn("--out ends in .csv, and gets JSON Lines. For CSV, add --format csv.");
    }
    let mut options = walk_options(walk)?;
    if checkpoint.is_some() {
        (options["checkpoint"], options["key"]) = (true.into(), home::key()?.into());
        options["same_account"] = (*same_account).into();
    }
    options["receipt"] = receipt.is_some().into();
    let run = engine.collect(&source.text, &source.options(options))?;
    let mut driver = connect(&source, walk, log)?;
    let receipt = receipt.as_deref().map(NewReceipt::begin).transpose()?;
    driver.folders.extend(receipt.as_ref().map(|receipt| ("receipt", receipt.folder())));
    let table = spool.as_ref().map(|_| Output::open(out, log)).transpose()?;
    let mut journal = Journal::open(checkpoint, lines.or(out), log)?;
    let report_file = ReportFile::create(report.as_deref())?;

    let report = parse_result(&driver.drive(run, &mut journal)?)?;
    let is_complete = report["complete"] == true;
    // A failed write has ended the walk as cancelled, and that report is still true.
    if driver.outlet_failure.is_none() {
        journal.output.finish(is_complete)?;
        if let Some((spool, mut table)) = spool.zip(table) {
            spool.convert(engine, log, &mut table)?;
            table.finish(is_complete)?;
        }
    }
    report_file.write(&report)?;
    if receipt.map(NewReceipt::finish).transpose()? == Some(false) {
        log.warn("no receipt was written, since the component failed.");
    }
    match driver.outlet_failure {
        Some(error) if is_closed_pipe(&error) => log.clear(),
        Some(error) => return Err(error),
        None => log.say(report["statement"].as_str().unwrap_or_default()),
    }
    Ok(if is_complete { Exit::Clean } else { Exit::Incomplete })
}
