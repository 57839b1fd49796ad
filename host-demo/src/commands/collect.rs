//! `lastpage collect`

use super::{ReportFile, connect, parse_result, walk_options};
use crate::cli::Collect;
use crate::driver::Outlet;
use crate::journal::Journal;
use crate::log::Log;
use crate::source::Source;
use crate::{Exit, files, home};
use anyhow::{Context, Result};
use lastpage::Engine;
use std::io::{self, Write};
use std::path::Path;

struct Records<'a>(Box<dyn Write>, &'a Log);

impl Outlet for Records<'_> {
    fn emit(&mut self, lines: &str) -> Result<()> {
        let Self(writer, log) = self;
        log.aside(|| writer.write_all(lines.as_bytes()).and_then(|()| writer.flush()))
            .context("writing the records")
    }
}

pub fn run(engine: &Engine, log: &Log, command: &Collect) -> Result<Exit> {
    let Collect { out, report, checkpoint, same_account, walk } = command;
    let source = Source::open(engine, &walk.source, &walk.keys)?;
    files::require_distinct([
        Some(Path::new(&walk.source)),
        out.as_deref(),
        report.as_deref(),
        checkpoint.as_deref(),
    ])?;
    let mut options = walk_options(walk)?;
    if checkpoint.is_some() {
        (options["checkpoint"], options["key"]) = (true.into(), home::key()?.into());
        options["same_account"] = (*same_account).into();
    }
    let run = engine.collect(&source.text, &source.options(options))?;
    let mut driver = connect(&source, walk, log)?;
    let (report_file, result) = match (checkpoint, out) {
        (Some(checkpoint), Some(out)) => {
            let mut journal = Journal::open(checkpoint, out)?;
            (ReportFile::create(report.as_deref())?, driver.drive(run, &mut journal)?)
        }
        _ => {
            let file = out.as_deref().map(files::open_output).transpose()?;
            let report_file = ReportFile::create(report.as_deref())?;
            file.iter().try_for_each(|file| files::truncate(file, 0))?;
            let writer = file.map_or_else(|| Box::new(io::stdout()) as Box<dyn Write>, |file| Box::new(file));
            (report_file, driver.drive(run, &mut Records(writer, log))?)
        }
    };
    let report = parse_result(&result)?;
    report_file.write(&report)?;
    let is_closed_pipe = |error: &anyhow::Error| {
        error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    };
    match driver.outlet_failure {
        Some(error) if is_closed_pipe(&error) => log.clear(),
        Some(error) => return Err(error),
        None => log.say(report["statement"].as_str().unwrap_or_default()),
    }
    Ok(if report["complete"] == true { Exit::Clean } else { Exit::Incomplete })
}
