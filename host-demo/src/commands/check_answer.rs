//! `lastpage check-answer`

use crate::cli::CheckAnswer;
use crate::driver::parse_result;
use crate::log::Log;
use crate::{Engine, Exit, Refusal, files};
use anyhow::Result;
use std::io::{self, Read};

/// Past the component's own limit, which then gives the refusal.
const MOST_READ: u64 = 2 << 20;

pub fn run(engine: &Engine, log: &Log, command: &CheckAnswer) -> Result<Exit> {
    let report = files::read_text(&command.report, 16 << 20)?;
    let answer = match command.text.as_str() {
        "-" => io::read_to_string(io::stdin().take(MOST_READ))
            .map_err(|error| Refusal::usage(format!("stdin: {error}")))?,
        text => text.into(),
    };
    let text = engine.check_answer(&report, &answer)?;
    files::print(&text)?;
    let result = parse_result(&text)?;
    if result["supported"] == true {
        log.say("No claim goes beyond the report.");
        return Ok(Exit::Clean);
    }
    log.say(&format!(
        "This claims more than the report supports. Instead: {}",
        result["suggestion"].as_str().unwrap_or_default()
    ));
    Ok(Exit::Fault)
}
