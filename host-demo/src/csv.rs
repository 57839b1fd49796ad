//! `--format csv`. The header needs every record, so they are first gathered as JSON Lines.

use crate::driver::Driver;
use crate::driver::parse_result;
use crate::folder::Folder;
use crate::log::Log;
use crate::output::{Output, is_closed_pipe};
use crate::{Engine, files};
use anyhow::Result;
use std::path::{Path, PathBuf};
use tempfile::{NamedTempFile, TempPath};

/// How records are written.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Format {
    /// One JSON value on each line, written as the pages arrive.
    #[value(alias = "json", help = None)]
    Jsonl,
    /// A table in which no cell runs as a formula, written when the walk has ended.
    #[value(help = None)]
    Csv,
}

pub enum Spool {
    Temporary(TempPath),
    /// It is kept for the next run.
    BesideCheckpoint(PathBuf),
}

impl Spool {
    /// None unless the format needs one.
    pub fn new(format: Format, checkpoint: Option<&Path>) -> Result<Option<Self>> {
        Ok(match (format, checkpoint) {
            (Format::Jsonl, _) => None,
            (Format::Csv, None) => Some(Self::Temporary(NamedTempFile::new()?.into_temp_path())),
            (Format::Csv, Some(checkpoint)) => {
                Some(Self::BesideCheckpoint(files::beside(checkpoint, ".spool")))
            }
        })
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Temporary(path) => path,
            Self::BesideCheckpoint(path) => path,
        }
    }

    /// As `convert`, for records that an earlier run fetched. If the file is not their table, it may be
    /// newer than they are, so what it holds is set aside.
    pub fn restore(&self, engine: &Engine, table: &mut Output) -> Result<()> {
        let scratch = NamedTempFile::new()?.into_temp_path();
        let mut expected = Output::open(Some(&scratch), &engine.log)?;
        self.convert(engine, &engine.log, &mut expected)?;
        if table.resume_if_it_holds(expected.extent) {
            return Ok(());
        }
        table.cut(true)?;
        self.convert(engine, &engine.log, table)
    }

    pub fn convert(&self, engine: &Engine, log: &Log, output: &mut Output) -> Result<()> {
        if self.path().metadata()?.len() == 0 {
            return Ok(());
        }
        // Excel needs this mark to read a file as UTF-8, and the next program in a pipe does not want it.
        if output.is_regular() {
            output.write("\u{feff}")?;
        }
        let mut driver = Driver::offline(log, vec![("input", Folder::at(self.path()))]);
        let result = driver.drive(engine.to_csv("{}")?, output)?;
        if driver.outlet_failure.as_ref().is_some_and(is_closed_pipe) {
            Ok(())
        } else {
            parse_result(&result).map(drop)
        }
    }
}
