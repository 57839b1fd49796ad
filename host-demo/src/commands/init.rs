//! `lastpage init`

use super::openapi::{self, OpenApi};
use crate::cli::Keys;
use crate::driver::Driver;
use crate::driver::parse_result;
use crate::files::print;
use crate::log::Log;
use crate::source::Source;
use crate::{Engine, Exit, Refusal};
use anyhow::{Result, bail};
use serde_json::{Value, json};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  lastpage init https://api.example.com/tickets --auth-env TICKETS_TOKEN > tickets.toml
  lastpage init --openapi openapi.yaml --out sources")]
pub struct Init {
    /// The address of a list
    #[arg(required_unless_present = "openapi", conflicts_with = "openapi")]
    pub url: Option<String>,
    /// Make at most this many requests to the URL [default: 50]
    #[arg(long, value_name = "N", conflicts_with = "openapi", value_parser = clap::value_parser!(u64).range(1..))]
    pub max_requests: Option<u64>,
    #[command(flatten)]
    pub description: OpenApi,
    #[command(flatten)]
    pub keys: Keys,
}

pub fn run(engine: &Engine, log: &Log, command: &Init) -> Result<Exit> {
    let Some(url) = &command.url else {
        return openapi::run(engine, log, &command.description, &command.keys);
    };
    if !url.contains("://") {
        return Err(Refusal::usage(
            "Give a whole URL, starting with https://, or a description with --openapi.",
        ));
    }
    let source = Source::open(engine, url, &command.keys)?;
    let mut keys: Value = serde_json::from_str(&source.text)?;
    // In a file it is relative to the file, and nobody knows yet where that will be.
    if let Some(Value::String(file)) = keys.get_mut("ca_file") {
        *file = std::path::absolute(&file)?.to_string_lossy().into();
    }
    let run =
        engine.init(&keys.to_string(), &source.options(json!({"max_requests": command.max_requests})))?;
    let result =
        Driver::new(source.connect(source.grant(None)?)?, &log.about(&source)).drive(run, &mut ())?;
    let error = &serde_json::from_str::<Value>(&result)?["error"];
    if error["code"] == "request_failed" {
        bail!("{}", error["message"].as_str().unwrap_or_default());
    }
    let result = parse_result(&result)?;
    print(result["source"].as_str().unwrap_or_default().trim_end())?;
    log.say(result["statement"].as_str().unwrap_or_default());
    Ok(Exit::Clean)
}
