//! `lastpage verify`

use super::{cancel_on_interrupt, client, walk_options};
use crate::cli::Verify;
use crate::driver::{Driver, parse_result};
use crate::log::Log;
use crate::report::ReportFile;
use crate::source::Source;
use crate::{Engine, Exit, files};
use anyhow::Result;
use serde_json::{Value, json};
use std::path::Path;

const MOST_BYTES: u64 = 256 << 20;

pub fn run(engine: &Engine, log: &Log, command: &Verify) -> Result<Exit> {
    let walk = &command.walk;
    let source = Source::open(engine, &walk.source, &walk.keys)?;
    for input in
        [Some(Path::new(&walk.source)), Some(command.manifest.as_path()), command.known_changes.as_deref()]
    {
        files::require_distinct([input, command.report.as_deref()])?;
    }
    let manifest = files::read_text(&command.manifest, MOST_BYTES)?;
    let known_changes =
        command.known_changes.as_deref().map(|path| files::read_text(path, MOST_BYTES)).transpose()?;
    let mut options = walk_options(walk)?;
    for (name, value) in [
        ("manifest_id", json!(command.id_column)),
        ("compare", json!(command.compare)),
        ("exported_at", json!(command.exported_at)),
        ("changed_at", json!(command.changed_at)),
        ("known_changes", json!(known_changes)),
    ] {
        options[name] = value;
    }
    let run = engine.verify(&source.text, manifest, &source.options(options))?;
    let mut driver = Driver::new(client(&source, walk)?, &log.about(&source));
    cancel_on_interrupt(driver.stop_handle())?;
    let report_file = ReportFile::create(command.report.as_deref())?;
    let outcome = parse_result(&driver.drive(run, &mut ())?)?;
    report_file.write(&outcome)?;
    log.clear();
    differences(&outcome).try_for_each(|line| files::print(&line))?;
    if outcome["ignored_columns"].as_array().is_some_and(|columns| !columns.is_empty())
        && command.compare.is_none()
    {
        log.warn(&format!(
            "These columns were not compared, since no record has them: {}.",
            outcome["ignored_columns"]
        ));
    }
    log.say(outcome["statement"].as_str().unwrap_or_default());
    Ok(match outcome["verdict"].as_str() {
        Some("match") => Exit::Clean,
        Some("different") => Exit::Fault,
        _ => Exit::Incomplete,
    })
}

/// One JSON line for each difference, so that ids stay text wherever the list is pasted.
fn differences(outcome: &Value) -> impl Iterator<Item = String> {
    ["missing", "extra", "changed", "excused"].into_iter().flat_map(move |kind| {
        outcome[kind].as_array().into_iter().flatten().map(move |entry| {
            let details = entry
                .as_object()
                .cloned()
                .unwrap_or_else(|| [("id".into(), entry.clone())].into_iter().collect());
            [("status".to_owned(), Value::from(kind))]
                .into_iter()
                .chain(details)
                .collect::<Value>()
                .to_string()
        })
    })
}
