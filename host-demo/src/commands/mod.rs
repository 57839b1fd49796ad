//! One module for each command, and what those that walk a source share.

pub mod check_answer;
pub mod collect;
pub mod completions;
mod conditions;
pub mod csv;
pub mod doctor;
pub mod init;
pub mod jobs;
pub mod login;
mod openapi;
pub mod presets;
pub mod receipts;
pub mod scan;
pub mod schema;
pub mod verify;

use crate::cli::Walk;
use crate::driver::Driver;
use crate::files;
use crate::grants::Grants;
use crate::http::Client;
use crate::log::Log;
use crate::source::{Source, assignment};
use anyhow::{Context, Result};
use lastpage::Refusal;
use serde_json::{Map, Value, json};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

/// The options that `--arg` and the limits stand for.
fn walk_options(walk: &Walk) -> Result<Value> {
    let mut arguments = Map::new();
    for pair in &walk.arguments {
        let (name, value) = assignment(pair, '=', "--arg")?;
        if arguments.insert(name.into(), value.into()).is_some() {
            return Err(Refusal::usage(format!("--arg {name} is given twice.")));
        }
    }
    Ok(
        json!({"arguments": arguments, "max_pages": walk.max_pages, "max_records": walk.max_records, "max_time": walk.max_time}),
    )
}

/// A driver that Ctrl-C cancels.
fn connect(source: &Source, walk: &Walk, log: &Log) -> Result<Driver> {
    let driver = Driver::new(client(source, walk)?, &log.about(source));
    cancel_on_interrupt(&driver)?;
    Ok(driver)
}

fn client(source: &Source, walk: &Walk) -> Result<Arc<Client>> {
    let grants = walk.grants.as_deref().map(Grants::read).transpose()?;
    let mut grant = source.grant(grants.as_ref().map(|file| &file.grants[..]))?;
    grant.holder.max_time = walk.max_time.clone();
    source.connect(grant)
}

/// A second Ctrl-C ends the process at once.
fn cancel_on_interrupt(driver: &Driver) -> Result<()> {
    let mut canceller = Some(driver.canceller());
    ctrlc::set_handler(move || {
        canceller
            .take()
            .map_or_else(|| std::process::exit(crate::Exit::Failure as i32), |canceller| canceller.cancel())
    })?;
    Ok(())
}

/// A run's result, unless it is an error.
pub fn parse_result(text: &str) -> Result<Value> {
    let result: Value = serde_json::from_str(text)?;
    let Some(error) = result.get("error") else { return Ok(result) };
    let message = [&error["message"], &error["hint"]]
        .into_iter()
        .filter_map(Value::as_str)
        .collect::<Vec<_>>()
        .join(" ");
    match error["code"].as_str() {
        Some("store_failed") => Err(anyhow::Error::msg(message)),
        _ => Err(Refusal::usage(message)),
    }
}

struct ReportFile(Option<File>);

impl ReportFile {
    /// Empties the file at once, so that a run that dies leaves no earlier verdict behind.
    fn create(path: Option<&Path>) -> Result<Self> {
        let file = path.map(files::open_output).transpose()?;
        file.iter().try_for_each(|file| files::truncate(file, 0))?;
        Ok(Self(file))
    }

    fn write(self, report: &Value) -> Result<()> {
        self.0
            .into_iter()
            .try_for_each(|mut file| file.write_all(format!("{report:#}\n").as_bytes()))
            .context("writing the report")
    }
}
