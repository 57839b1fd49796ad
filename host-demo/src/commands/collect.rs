//! `lastpage collect`

use super::{cancel_on_interrupt, collect_options};
use crate::cli::Collect;
use crate::log::Log;
use crate::{CollectOptions, Engine, Exit, Format, Source};
use anyhow::Result;

pub fn run(engine: &Engine, log: &Log, command: &Collect) -> Result<Exit> {
    let Collect { out, report, checkpoint, same_account, receipt, format, walk } = command;
    let source = Source::open(engine, &walk.source, &walk.keys)?;
    let extension = out.as_ref().and_then(|out| out.extension());
    if *format == Format::Jsonl && extension.is_some_and(|it| it.eq_ignore_ascii_case("csv")) {
        log.warn("--out ends in .csv, and gets JSON Lines. For CSV, add --format csv.");
    }
    let walk = source.collect(CollectOptions {
        report: report.clone(),
        receipt: receipt.clone(),
        checkpoint: checkpoint.clone(),
        same_account: *same_account,
        ..collect_options(walk)?
    })?;
    cancel_on_interrupt(walk.stop_handle())?;
    let report = match out {
        Some(out) => walk.write_to(out, *format)?,
        None => walk.print(*format)?,
    };
    if report.reader_has_left {
        log.clear();
    } else {
        log.say(&report.statement);
    }
    Ok(if report.complete { Exit::Clean } else { Exit::Incomplete })
}
