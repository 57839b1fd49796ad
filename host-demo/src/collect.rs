//! Walks a source, and delivers its records to a function, a file or stdout.

use crate::csv::{Format, Spool};
use crate::driver::{Driver, Outlet, parse_result};
use crate::folder::NewReceipt;
use crate::journal::Journal;
use crate::output::{Output, is_closed_pipe};
use crate::report::{Report, ReportFile};
use crate::{Engine, Refusal, Run, Source, StopHandle, files, home};
use anyhow::Result;
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};

/// How to walk a source. Later releases may add fields, so end a literal with `..Default::default()`.
#[derive(Clone, Debug, Default)]
pub struct CollectOptions {
    /// Values for the source's `params`.
    pub arguments: Map<String, Value>,
    /// 100,000 by default.
    pub max_pages: Option<u64>,
    /// 10,000,000 by default.
    pub max_records: Option<u64>,
    /// Such as `30s` or `5m`. An hour by default.
    pub max_time: Option<String>,
    /// Take credentials from this grants file alone, and reach only its origins.
    pub grants: Option<PathBuf>,
    /// Also write the report to this file. It is emptied first, so a crash leaves no earlier verdict.
    pub report: Option<PathBuf>,
    /// Write a new folder from which somebody else can check the verdict.
    pub receipt: Option<PathBuf>,
    /// Save progress in this file, and go on from it if it exists. Only for [`Walk::write_to`].
    pub checkpoint: Option<PathBuf>,
    /// Go on from the checkpoint although the credential has changed: it is the same account's.
    pub same_account: bool,
}

impl CollectOptions {
    /// The options that the component takes for every operation that walks.
    pub(crate) fn arguments_and_limits(&self) -> Value {
        let Self { arguments, max_pages, max_records, max_time, .. } = self;
        json!({"arguments": arguments, "max_pages": max_pages, "max_records": max_records, "max_time": max_time})
    }
}

impl Source {
    /// Checks the options and finds the credential. No page is fetched until the [`Walk`] is told where
    /// its records go.
    pub fn collect(&self, options: CollectOptions) -> Result<Walk> {
        let mut settings = options.arguments_and_limits();
        if options.checkpoint.is_some() {
            (settings["checkpoint"], settings["key"]) = (true.into(), home::key()?.into());
            settings["same_account"] = options.same_account.into();
        }
        settings["receipt"] = options.receipt.is_some().into();
        let run = self.engine.collect(&self.text, &self.options(settings))?;
        let client = self.connect_locally(options.grants.as_deref(), options.max_time.as_deref())?;
        let driver = Driver::new(client, &self.engine.log.about(self));
        Ok(Walk { engine: self.engine.clone(), source_file: self.file.clone(), options, run, driver })
    }
}

/// A walk that is ready to start, from [`Source::collect`].
#[must_use = "a walk fetches nothing until it is told where its records go"]
pub struct Walk {
    engine: Engine,
    source_file: Option<PathBuf>,
    options: CollectOptions,
    run: Run,
    driver: Driver,
}

impl Walk {
    /// For ending the walk early, with the records so far and a report that says so.
    pub fn stop_handle(&self) -> StopHandle {
        self.driver.stop_handle()
    }

    /// Calls `deliver` once for each record, with its JSON text. Numbers keep the digits that the
    /// provider sent. An error from `deliver` ends the walk, and is returned.
    pub fn for_each(mut self, deliver: impl FnMut(&str) -> Result<()>) -> Result<Report> {
        let receipt = self.prepare(None, None)?;
        let report_file = ReportFile::create(self.options.report.as_deref())?;
        let report = Report::of(parse_result(&self.driver.drive(self.run, &mut EachRecord(deliver))?)?)?;
        keep_evidence(&self.engine, &report, report_file, receipt)?;
        self.driver.outlet_failure.map_or(Ok(report), Err)
    }

    /// Writes the records to a file, and fails unless it holds exactly those at the end. A walk that
    /// is incomplete and has no record leaves an earlier file as it was.
    pub fn write_to(self, path: impl AsRef<Path>, format: Format) -> Result<Report> {
        self.write(Some(path.as_ref()), format)
    }

    /// Writes the records to stdout. A reader that closes the pipe cancels the walk.
    pub fn print(self, format: Format) -> Result<Report> {
        self.write(None, format)
    }

    fn write(mut self, out: Option<&Path>, format: Format) -> Result<Report> {
        let spool = Spool::new(format, self.options.checkpoint.as_deref())?;
        let lines = spool.as_ref().map(Spool::path);
        let receipt = self.prepare(out, lines)?;
        let Self { engine, options, run, mut driver, .. } = self;
        let table = spool.as_ref().map(|_| Output::open(out, &engine.log)).transpose()?;
        let mut journal = Journal::open(options.checkpoint.as_deref(), lines.or(out), &engine.log)?;
        let report_file = ReportFile::create(options.report.as_deref())?;

        let report = Report::of(parse_result(&driver.drive(run, &mut journal)?)?)?;
        // A failed write has ended the walk as cancelled, and that report is still true.
        if driver.outlet_failure.is_none() {
            let has_no_news = journal.output.has_only_earlier_records();
            journal.output.finish(report.complete)?;
            if let Some((spool, mut table)) = spool.zip(table) {
                match has_no_news {
                    true => spool.restore(&engine, &mut table)?,
                    false => spool.convert(&engine, &engine.log, &mut table)?,
                }
                table.finish(report.complete)?;
            }
        }
        keep_evidence(&engine, &report, report_file, receipt)?;
        match driver.outlet_failure {
            Some(error) if is_closed_pipe(&error) => Ok(Report { reader_has_left: true, ..report }),
            Some(error) => Err(error),
            None => Ok(report),
        }
    }

    /// Refuses files that would be written over one another, and then begins the receipt.
    fn prepare(&mut self, out: Option<&Path>, spool: Option<&Path>) -> Result<Option<NewReceipt>> {
        let CollectOptions { report, checkpoint, receipt, .. } = &self.options;
        let [source, report, checkpoint, receipt] =
            [&self.source_file, report, checkpoint, receipt].map(Option::as_deref);
        if checkpoint.is_some() && out.is_none() {
            return Err(Refusal::usage("A checkpoint needs a file for the records."));
        }
        files::require_distinct([source, out, report, checkpoint, receipt, spool])?;
        files::require_outside(receipt, [out, report, checkpoint])?;
        let receipt = receipt.map(NewReceipt::begin).transpose()?;
        self.driver.folders.extend(receipt.as_ref().map(|receipt| ("receipt", receipt.folder())));
        Ok(receipt)
    }
}

fn keep_evidence(
    engine: &Engine,
    report: &Report,
    file: ReportFile,
    receipt: Option<NewReceipt>,
) -> Result<()> {
    file.write(&report.json)?;
    if receipt.map(NewReceipt::finish).transpose()? == Some(false) {
        engine.log.warn("no receipt was written, since the component failed.");
    }
    Ok(())
}

struct EachRecord<F>(F);

impl<F: FnMut(&str) -> Result<()>> Outlet for EachRecord<F> {
    fn emit(&mut self, lines: &str) -> Result<()> {
        lines.lines().try_for_each(&mut self.0)
    }
}
