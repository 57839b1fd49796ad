//! Writes a source's keys as a commented TOML file.

use lastpage_formats::prelude::*;
use lastpage_formats::toml::{comment, key, value};
use serde_json::Value;

/// In the order in which they are written, before any others.
const TOP: [(&str, &str); 13] = [
    ("url", ""),
    ("preset", "`lastpage presets NAME` shows its keys"),
    ("auth", "where the credential comes from"),
    ("format", ""),
    ("unwrap", "the string that holds the page"),
    ("records", "where the list is"),
    ("key_field", "each record gets its key under this name"),
    ("id", "what tells records apart"),
    ("revisions", "if that id ever repeats, both records are kept"),
    ("total", "fewer records than this is not complete"),
    ("total_estimate", "shown, but not checked"),
    ("kind", "a sample or a search is never complete"),
    ("fields", "all that an agent can see and ask about"),
];
const PAGING: [(&str, &str); 14] = [
    ("style", ""),
    ("next", "where a reply names the next page"),
    ("param", "asks for the next page"),
    ("first", "where the API starts counting"),
    ("more", "true until the last page"),
    ("last", "true on the last page"),
    ("pages", "the number of pages"),
    ("inclusive", "the next page starts at the key, ties included"),
    ("end", "the API gives no empty last page"),
    ("end_cursor", "stands for no next page"),
    ("positional", "the cursor is a position, so pages are checked for shifts"),
    ("link_query_only", "the links name another host"),
    ("size_param", "sets the page size"),
    ("size", ""),
];

pub fn write(keys: &Value, remarks: &[String]) -> String {
    let mut lines: Vec<_> = remarks.iter().map(|remark| comment(remark)).collect();
    table(keys, &TOP, &mut lines);
    if !is_empty(&keys["paging"]) {
        lines.push("\n[paging]".into());
        table(&keys["paging"], &PAGING, &mut lines);
    }
    lines.join("\n") + "\n"
}

fn is_empty(table: &Value) -> bool {
    table.is_null() || table.as_object().is_some_and(|table| table.is_empty())
}

fn table(keys: &Value, known: &[(&str, &str)], lines: &mut Vec<String>) {
    let names = keys.as_object().into_iter().flat_map(|table| table.keys());
    let others = names.filter(|name| *name != "paging" && known.iter().all(|(other, _)| other != name));
    for (name, about) in known.iter().copied().chain(others.map(|name| (name.as_str(), ""))) {
        if !is_empty(&keys[name]) {
            let line = format!("{} = {}", key(name), value(&keys[name]));
            let about = if line == "id = []" { "no field tells records apart" } else { about };
            lines.push(if about.is_empty() { line } else { format!("{line:<32} {}", comment(about)) });
        }
    }
}
