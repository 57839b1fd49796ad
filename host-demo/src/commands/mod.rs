//! One module for each command, and what those that walk a source share.

pub mod check_answer;
pub mod collect;
pub mod completions;
mod conditions;
pub mod doctor;
pub mod init;
pub mod jobs;
pub mod login;
pub mod mcp;
mod openapi;
pub mod presets;
pub mod receipts;
pub mod scan;
pub mod schema;
pub mod verify;

use crate::cli::Walk;
use crate::http::Client;
use crate::source::{Source, assignment};
use crate::{CollectOptions, Exit, Refusal, StopHandle};
use anyhow::Result;
use serde_json::{Map, Value};
use std::sync::Arc;

/// What `--arg`, `--grants` and the limits stand for.
fn collect_options(walk: &Walk) -> Result<CollectOptions> {
    let mut arguments = Map::new();
    for pair in &walk.arguments {
        let (name, value) = assignment(pair, '=', "--arg")?;
        if arguments.insert(name.into(), value.into()).is_some() {
            return Err(Refusal::usage(format!("--arg {name} is given twice.")));
        }
    }
    Ok(CollectOptions {
        arguments,
        max_pages: walk.max_pages,
        max_records: walk.max_records,
        max_time: walk.max_time.clone(),
        grants: walk.grants.clone(),
        ..CollectOptions::default()
    })
}

/// The same, as the component takes it.
fn walk_options(walk: &Walk) -> Result<Value> {
    Ok(collect_options(walk)?.arguments_and_limits())
}

fn client(source: &Source, walk: &Walk) -> Result<Arc<Client>> {
    source.connect_locally(walk.grants.as_deref(), walk.max_time.as_deref())
}

/// A second Ctrl-C ends the process at once.
fn cancel_on_interrupt(walk: StopHandle) -> Result<()> {
    let mut walk = Some(walk);
    ctrlc::set_handler(move || {
        walk.take().map_or_else(|| std::process::exit(Exit::Failure as i32), |walk| walk.stop())
    })?;
    Ok(())
}
