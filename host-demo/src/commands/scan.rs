//! `lastpage scan`

use super::{cancel_on_interrupt, client, conditions, walk_options};
use crate::cli::{Keys, Scan};
use crate::csv::Spool;
use crate::driver::parse_result;
use crate::log::Log;
use crate::output::Output;
use crate::source::Source;
use crate::toolbox::{Route, Toolbox};
use crate::trace::{self, Trace};
use crate::{Engine, Exit, Refusal, files, home};
use anyhow::{Result, bail};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;

pub fn run(engine: &Engine, log: &Log, command: &Scan) -> Result<Exit> {
    let walk = &command.walk;
    let mut sources = vec![Source::open(engine, &walk.source, &walk.keys)?];
    let mut options = walk_options(walk)?;
    let read =
        |texts: &[String]| texts.iter().map(|text| conditions::condition(text)).collect::<Result<Value>>();
    let related =
        command.related.iter().map(|text| relation(engine, text, &mut sources)).collect::<Result<Value>>()?;
    let name = sources[0].about.name.clone();
    // In the compact form no flag can clash with a param of the same name.
    let arguments = json!({
        "source": name, "arguments": options["arguments"],
        "where": read(&command.conditions)?, "any_of": read(&command.any_of)?, "related": related,
        "select": command.select, "order_by": command.order_by, "limit": command.limit,
        "group_by": command.group_by, "aggregate": command.aggregate,
    });
    let time = walk.max_time.as_deref().unwrap_or("1h");
    // One call does the whole scan, so no cursor outlives it and any key will do.
    for (name, value) in [
        ("arguments", arguments),
        ("max_time", json!(time)),
        ("call_time", json!(time)),
        ("text_values", json!(true)),
        ("whole_result", json!(true)),
        ("key", json!(home::new_key()?)),
    ] {
        options[name] = value;
    }
    let members =
        sources.into_iter().map(|source| client(&source, walk).map(|client| (Arc::new(source), client)));
    let toolbox = Toolbox::new(engine, log, members.collect::<Result<_>>()?, json!({"compact": true}))?;
    let Route::Run(order) = toolbox.route("scan", &options["arguments"])? else {
        bail!("the scan has no source")
    };
    let (run, mut driver) = (toolbox.start(&order, &options)?, toolbox.driver(&order, &options)?);
    cancel_on_interrupt(driver.stop_handle())?;
    let _exporter = trace::export(log)?;
    driver.trace = Trace::tool_call(&format!("{name}_scan"), None);
    let text = driver.drive(run, &mut ())?;
    driver.trace.end(&serde_json::from_str(&text)?);
    let result = parse_result(&text)?;
    log.clear();
    match Spool::new(command.format, None)? {
        Some(spool) => {
            std::fs::write(spool.path(), rows(command, &text)?)?;
            spool.convert(engine, log, &mut Output::open(None, log)?)?;
            if let Some(others) = result.get("other_groups") {
                log.warn(&format!("{others} matches are in groups that are not shown. Raise --limit."));
            }
        }
        None => files::print(&text)?,
    }
    log.say(&summary(&result));
    let totals = result["totals"].as_object().into_iter().flat_map(|totals| totals.values());
    Ok(match [&result].into_iter().chain(totals).all(|figure| figure["certainty"] == "exact") {
        _ if command.expect.is_some() && result["any"] == "yes" => Exit::Fault,
        true => Exit::Clean,
        false => Exit::Incomplete,
    })
}

/// The part of a result that makes a table, as JSON Lines with the result's own digits.
fn rows(command: &Scan, result: &str) -> Result<String> {
    let members: BTreeMap<&str, &RawValue> = serde_json::from_str(result)?;
    let list = match (&command.group_by[..], &command.select[..], &command.order_by[..]) {
        ([_, ..], ..) => members.get("groups"),
        ([], [], []) => None,
        _ => members.get("items"),
    };
    let Some(list) = list else {
        let figures =
            ["matches", "certainty", "totals"].map(|name| Some(format!("\"{name}\":{}", members.get(name)?)));
        return Ok(format!("{{{}}}\n", figures.into_iter().flatten().collect::<Vec<_>>().join(",")));
    };
    let rows = serde_json::from_str::<Vec<&RawValue>>(list.get())?.into_iter();
    let terms: Vec<_> = command.group_by.iter().flat_map(|terms| terms.split(',')).map(str::trim).collect();
    rows.map(|row| if terms.is_empty() { Ok(format!("{row}\n")) } else { group_row(&terms, row) }).collect()
}

/// A group, with a member for each of its keys and totals.
fn group_row(terms: &[&str], group: &RawValue) -> Result<String> {
    let members: BTreeMap<&str, &RawValue> = serde_json::from_str(group.get())?;
    let values =
        if terms.len() > 1 { serde_json::from_str(members["value"].get())? } else { vec![members["value"]] };
    let keys: String =
        terms.iter().zip(values).map(|(term, value)| format!("{}:{value},", json!(term))).collect();
    let totals = members.get("totals").map_or("}".into(), |totals| totals.get().replacen('{', ",", 1));
    Ok(format!("{{{keys}\"count\":{}{totals}\n", members["count"]))
}

/// The tool names the other source, where the flag gives its file. Each file is opened once.
fn relation(engine: &Engine, text: &str, sources: &mut Vec<Source>) -> Result<Value> {
    let mut relation = conditions::relation(text)?;
    let file =
        relation["source"].as_str().ok_or_else(|| Refusal::usage("--related needs a `source` file."))?;
    let other = Source::open(engine, file, &Keys::default())?;
    relation["source"] = other.about.name.as_str().into();
    if !sources.iter().any(|known| known.text == other.text && known.about.name == other.about.name) {
        sources.push(other);
    }
    Ok(relation)
}

fn summary(result: &Value) -> String {
    let (matches, statement) =
        (&result["matches"], result["coverage"]["statement"].as_str().unwrap_or_default());
    match result["certainty"].as_str() {
        Some("exact") => format!("Matches: {matches}. {statement}"),
        Some("at_least") => format!("Matches: at least {matches}. {statement}"),
        _ => format!("Matches: {matches}, but what is shown may be wrong. {statement}"),
    }
}
