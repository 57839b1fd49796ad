//! The tools of several sources together: which there are, and which source a call is for.

use crate::call::{is_not_given, no_such_argument};
use crate::definition::{self, Definition, Style};
use crate::listing::Listing;
use alloc::collections::BTreeSet;
use lastpage_formats::json::Json;
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::{advice, excerpt, plain};
use lastpage_formats::{from_bytes, sort_by, to_json};
use lastpage_source::arguments::bad_argument;
use lastpage_source::projection::{MOST_BYTES, fit};
use lastpage_source::schema::{Table, as_text};
use lastpage_source::{Error, Options};
use serde_json::json;

/// Of the result of `sources`, for the names of the sources that it does not describe.
const OTHER_NAMES_BYTES: usize = 4000;
const MOST_SEARCH_WORDS: usize = 20;

fn listings(sources: &str) -> Result<Vec<Listing>, Error> {
    let wrong = || {
        Error::new("bad_options", "`sources` is not a list of the `listing` of each source's description.")
    };
    from_bytes(sources.as_bytes()).ok_or_else(wrong)
}

pub fn describe_tools(sources: &str, options: &str) -> Result<String, Error> {
    let (listings, options) = (listings(sources)?, Options::parse(options)?);
    let style = if options.plain_schemas { Style::Plain } else { Style::Strict };
    let tools: Vec<Definition> = match options.compact {
        true => definition::compact(&listings).into(),
        false => listings.iter().flat_map(|listing| definition::of_source(listing, style, true)).collect(),
    };
    let (mut sources, mut names) = (BTreeSet::new(), BTreeSet::new());
    let twice = listings.iter().map(|listing| &listing.name).find(|name| !sources.insert(*name));
    match twice.or_else(|| tools.iter().map(|tool| &tool.name).find(|name| !names.insert(*name))) {
        Some(name) => Err(Error::new(
            "bad_options",
            format!("Two sources give a tool named `{name}`. Set `name` in one."),
        )),
        None => Ok(format!(r#"{{"version":1,"tools":{}}}"#, to_json(&tools))),
    }
}

pub fn route_call(sources: &str, options: &str) -> Result<String, Error> {
    let (listings, options) = (listings(sources)?, Options::parse(options)?);
    let names: Vec<_> = listings.iter().map(|listing| listing.name.as_str()).collect();
    let tool = options.tool.as_deref().unwrap_or_default();
    let unknown = || Error::new("unknown_tool", format!("There is no tool `{}`.", excerpt(tool, 80)));
    let is_the_one_scan = options.scan_tool.as_deref() == Some(tool);
    let compact = options.compact || is_the_one_scan;
    let run = |source: usize, tool: String| json!({"source": source, "options": {"tool": tool, "compact": compact, "sources": names}});
    let route = match (compact, if is_the_one_scan { "scan" } else { tool }) {
        (false, _) => {
            let place = |name| names.iter().position(|known| *known == name);
            Ok(run(
                place(tool).or_else(|| place(tool.strip_suffix("_scan")?)).ok_or_else(unknown)?,
                tool.into(),
            ))
        }
        (true, "list") => named_source(&names, &options.arguments).map(|at| run(at, names[at].into())),
        (true, "scan") => {
            named_source(&names, &options.arguments).map(|at| run(at, format!("{}_scan", names[at])))
        }
        (true, "sources") => search(&listings, &options.arguments).map(|result| json!({"result": result})),
        _ => return Err(unknown()),
    };
    // A model's mistake is a result, as it is of a run.
    Ok(to_json(&route.unwrap_or_else(|error| json!({"result": to_json(&json!({"error": error}))}))))
}

fn named_source(names: &[&str], arguments: &Table) -> Result<usize, Error> {
    let Some(name) = arguments.get("source").filter(|name| !name.is_null()).map(as_text) else {
        return Err(bad_argument("`source` is required.".into(), advice("", names)));
    };
    let found = names.iter().position(|known| *known == name.trim());
    found.ok_or_else(|| {
        bad_argument(format!("There is no source `{}`.", excerpt(&name, 80)), advice(&name, names))
    })
}

/// The result of the tool `sources`: the best fits first, for as long as there is room.
fn search(listings: &[Listing], arguments: &Table) -> Result<String, Error> {
    if let Some(name) = arguments.keys().find(|name| *name != "search") {
        return Err(no_such_argument(name, &["search"], ""));
    }
    let text = arguments.get("search").filter(|text| !is_not_given(text)).map(as_text).unwrap_or_default();
    let words: Vec<_> =
        text.split_whitespace().take(MOST_SEARCH_WORDS).map(plain).filter(|word| !word.is_empty()).collect();
    let mut ranked: Vec<_> = listings.iter().map(|listing| (relevance(listing, &words), listing)).collect();
    sort_by(&mut ranked, &|(left, _), (right, _)| right.cmp(left));
    let fitting = ranked.iter().take_while(|(relevance, _)| *relevance > 0 || words.is_empty()).count();
    let mut shown = within(MOST_BYTES - 100, ranked[..fitting].iter().map(|(_, listing)| entry(listing)));
    if shown.len() == fitting && fitting > 0 {
        return Ok(format!(r#"{{"sources":[{}]}}"#, shown.join(",")));
    }
    shown = within(MOST_BYTES - 100 - OTHER_NAMES_BYTES, shown.into_iter());
    let others =
        within(OTHER_NAMES_BYTES, ranked[shown.len()..].iter().map(|(_, listing)| to_json(&listing.name)));
    let unlisted = fitting - shown.len();
    Ok(format!(
        r#"{{"sources":[{}],"unlisted":{unlisted},"other_names":[{}]}}"#,
        shown.join(","),
        others.join(",")
    ))
}

fn entry(listing: &Listing) -> String {
    fit(&Json::trusted(&to_json(listing)), MOST_BYTES / 2)
}

/// A plural finds its singular too.
fn relevance(listing: &Listing, words: &[String]) -> usize {
    let (name, about) = (plain(&listing.name), plain(&to_json(&(&listing.description, &listing.fields))));
    let points = |word: &String| match word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word) {
        _ if *word == name => 100,
        stem if name.contains(stem) => 10,
        stem => usize::from(about.contains(stem)),
    };
    words.iter().map(points).sum()
}

/// The first texts that fit in this many bytes, with commas between them.
fn within(room: usize, texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut bytes = 0;
    let fits = |text: &String| {
        bytes += text.len() + 1;
        bytes <= room
    };
    texts.take_while(fits).collect()
}
