//! `lastpage scan`

use super::{connect, parse_result, walk_options};
use crate::cli::Scan;
use crate::log::Log;
use crate::source::Source;
use crate::trace::{Exporter, Trace};
use crate::{Exit, files, home};
use anyhow::Result;
use lastpage::{Engine, Refusal};
use serde_json::{Value, json};

/// Longer signs come before those that they start with.
const SIGNS: [(&str, &str); 8] = [
    ("!=", "ne"),
    ("<=", "lte"),
    (">=", "gte"),
    ("==", "eq"),
    ("=", "eq"),
    ("<", "lt"),
    (">", "gt"),
    ("~", "contains"),
];

pub fn run(engine: &Engine, log: &Log, command: &Scan) -> Result<Exit> {
    let walk = &command.walk;
    let source = Source::open(engine, &walk.source, &walk.keys)?;
    let tool = format!("{}_scan", source.about.name);
    let mut options = walk_options(walk)?;
    options["arguments"]["where"] =
        command.conditions.iter().map(|text| condition(text)).collect::<Result<_>>()?;
    options["arguments"]["group_by"] = json!(command.group_by);
    let time = walk.max_time.as_deref().unwrap_or("1h");
    // One call does the whole scan, so no cursor outlives it and any key will do.
    for (name, value) in [
        ("tool", json!(tool)),
        ("max_time", json!(time)),
        ("call_time", json!(time)),
        ("text_values", json!(true)),
        ("key", json!(home::new_key()?)),
    ] {
        options[name] = value;
    }
    let run = engine.call_tool(&source.text, &source.options(options))?;
    let mut driver = connect(&source, walk, log)?;
    let _exporter = Exporter::from_env()?;
    driver.trace = Trace::tool_call(&tool, None);
    let text = driver.drive(run, &mut ())?;
    driver.trace.end(&serde_json::from_str(&text)?);
    let result = parse_result(&text)?;
    log.clear();
    files::print(&text)?;
    let coverage = &result["coverage"];
    let bound = if coverage["complete"] == true { "" } else { " at least" };
    log.say(&format!(
        "Matches:{bound} {}. {}",
        result["matches"],
        coverage["statement"].as_str().unwrap_or_default()
    ));
    Ok(match coverage["complete"] == true {
        _ if command.expect.is_some() && result["any"] == "yes" => Exit::Fault,
        true => Exit::Clean,
        false => Exit::Incomplete,
    })
}

fn condition(text: &str) -> Result<Value> {
    let signs = SIGNS.iter().filter_map(|(sign, op)| Some((text.find(sign)?, sign, op)));
    if let Some((at, sign, op)) = signs.min_by_key(|(at, ..)| *at) {
        let value = text[at + sign.len()..].trim();
        return Ok(
            json!({"field": text[..at].trim(), "op": op, "value": (value != "null").then_some(value)}),
        );
    }
    let wrong = || {
        Refusal::usage(format!(
            "--where {text}: write FIELD=VALUE, or use != < <= > >= ~, or FIELD? for \"exists\"."
        ))
    };
    let field = text.trim().strip_suffix('?').ok_or_else(wrong)?;
    Ok(json!({"field": field.trim_start_matches('!'), "op": "exists", "value": !field.starts_with('!')}))
}
