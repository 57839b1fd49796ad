//! `lastpage doctor`

use crate::driver::Driver;
use crate::driver::parse_result;
use crate::files::print;
use crate::grants::Grants;
use crate::log::Log;
use crate::source::{Source, assignment};
use crate::{Engine, Exit, Refusal};
use anyhow::Result;
use serde_json::{Map, Value, json};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 every source is fine, 4 one has a fault, 2 one cannot be run as it is written, \
                        3 one could not be tested."
)]
pub struct Doctor {
    /// Source files, or URLs
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<String>,
    /// A value for each source that has this among its `params`
    #[arg(long = "arg", value_name = "NAME=VALUE")]
    arguments: Vec<String>,
    /// Make at most this many requests for each source [default: 50]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_requests: Option<u64>,
    /// Take credentials from this file alone, and reach only its origins
    #[arg(long, value_name = "FILE")]
    grants: Option<PathBuf>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

pub fn run(engine: &Engine, log: &Log, command: &Doctor) -> Result<Exit> {
    let grants = command.grants.as_deref().map(Grants::read).transpose()?;
    let sources: Vec<_> =
        command.sources.iter().map(|place| Source::open(engine, place, &Default::default())).collect();
    let arguments = arguments(&command.arguments, &sources)?;
    let examine = |source: Source| {
        let mut own = arguments.clone();
        own.retain(|name, _| takes(&source, name));
        let options = source.options(json!({"arguments": own, "max_requests": command.max_requests}));
        let run = engine.doctor(&source.text, &options)?;
        let client = source.connect(source.grant(grants.as_ref().map(|file| &file.grants[..]))?)?;
        parse_result(&Driver::new(client, &log.about(&source)).drive(run, &mut ())?)
    };
    let (mut results, mut has_bad_source) = (Vec::new(), false);
    for (place, source) in command.sources.iter().zip(sources) {
        let mut result = source.and_then(examine).unwrap_or_else(|error| {
            has_bad_source |= error.is::<Refusal>();
            not_run(&format!("{error:#}"))
        });
        // A URL's query may hold a credential.
        result["source"] = place.split('?').next().into();
        if !command.json {
            print(&details(&result))?;
        }
        results.push(result);
    }
    let has = |verdict: &str| results.iter().any(|result| result["verdict"] == verdict);
    print(&if command.json {
        format!("{:#}", json!({"version": 1, "sources": results}))
    } else {
        summary(&results)
    })?;
    Ok(match () {
        () if has("fault") => Exit::Fault,
        () if has_bad_source => Exit::Usage,
        () if has("untested") => Exit::Incomplete,
        () => Exit::Clean,
    })
}

fn takes(source: &Source, name: &str) -> bool {
    source.about.resolved["params"].get(name).is_some()
}

fn arguments(pairs: &[String], sources: &[Result<Source>]) -> Result<Map<String, Value>> {
    let mut arguments = Map::new();
    for pair in pairs {
        let (name, value) = assignment(pair, '=', "--arg")?;
        if arguments.insert(name.into(), value.into()).is_some() {
            return Err(Refusal::usage(format!("--arg {name} is given twice.")));
        }
        if sources.iter().all(|source| source.as_ref().is_ok_and(|source| !takes(source, name))) {
            return Err(Refusal::usage(format!("--arg {name}: no source has it among its `params`.")));
        }
    }
    Ok(arguments)
}

fn not_run(why: &str) -> Value {
    let check = json!({"check": "source", "status": "untested", "detail": why, "fix": "Correct that, and run `doctor` again."});
    json!({
        "version": 1, "name": null, "verdict": "untested", "records": 0, "requests": 0, "max_requests": null,
        "tool_result_bytes": null, "checks": [check],
    })
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => "-".into(),
        other => other.to_string(),
    }
}

fn details(result: &Value) -> String {
    let mut lines = format!("{}\n", text(&result["source"]));
    for check in result["checks"].as_array().into_iter().flatten() {
        let [status, name, detail] = ["status", "check", "detail"].map(|key| text(&check[key]));
        lines += &format!("  {status:<9}{name:<16}{detail}\n");
        if let Some(fix) = check["fix"].as_str() {
            lines += &format!("{:27}Fix: {fix}\n", "");
        }
    }
    lines
}

fn summary(results: &[Value]) -> String {
    let mut rows = vec![["source", "verdict", "records read", "requests"].map(String::from)];
    for result in results {
        let [source, verdict, records, requests, budget] =
            ["source", "verdict", "records", "requests", "max_requests"].map(|key| text(&result[key]));
        rows.push([
            source,
            verdict,
            records,
            if budget == "-" { requests } else { format!("{requests} of {budget}") },
        ]);
    }
    let width = rows.iter().map(|[source, ..]| source.chars().count()).max().unwrap_or(0);
    let mut table = String::new();
    for [source, verdict, records, requests] in rows {
        table += &format!("{source:<width$}  {verdict:<8}  {records:>12}  {requests}\n");
    }
    let fine = results.iter().filter(|result| result["verdict"] == "ok").count();
    format!("{table}\n{fine} of {} passed.", results.len())
}
