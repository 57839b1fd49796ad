//! The short forms in which the flags of `lastpage scan` write conditions and relations.

use crate::Refusal;
use anyhow::Result;
use serde_json::{Value, json};

/// Longer signs come before those that they start with.
const SIGNS: [(&str, &str); 9] = [
    ("!=", "ne"),
    ("<=", "lte"),
    (">=", "gte"),
    ("==", "eq"),
    ("^=", "starts_with"),
    ("=", "eq"),
    ("<", "lt"),
    (">", "gt"),
    ("~", "contains"),
];
const WORDS: [(&str, &str); 3] = [(" not in ", "not_in"), (" not_in ", "not_in"), (" in ", "in")];

pub fn condition(text: &str) -> Result<Value> {
    let value = |text: &str| json!(Some(text.trim()).filter(|value| *value != "null"));
    if let Some((field, op, rest)) = split(text, &SIGNS) {
        return Ok(json!({"field": field, "op": op, "value": value(rest)}));
    }
    if let Some(field) = text.trim().strip_suffix('?') {
        return Ok(
            json!({"field": field.trim_start_matches('!'), "op": "exists", "value": !field.starts_with('!')}),
        );
    }
    let (field, op, rest) = split(text, &WORDS).ok_or_else(|| {
        Refusal::usage(format!(
            "`{text}` is no condition. Write FIELD=VALUE, or use != < <= > >= ~ ^=, \"FIELD in A,B\", or FIELD? for \"exists\"."
        ))
    })?;
    Ok(json!({"field": field, "op": op, "value": rest.split(',').map(value).collect::<Value>()}))
}

/// `FIELD in FILE:KEY`, or the tool's own object with a file as its `source`.
pub fn relation(text: &str) -> Result<Value> {
    let short = || {
        let (field, op, rest) = split(text, &WORDS)?;
        let (file, key) = rest.rsplit_once(':')?;
        Some(json!({"field": field, "op": op, "source": file.trim(), "key": key.trim()}))
    };
    let read = if text.trim_start().starts_with('{') { serde_json::from_str(text).ok() } else { short() };
    read.ok_or_else(|| {
        Refusal::usage(format!(
            "--related {text}: write \"FIELD in FILE:KEY\", \"FIELD not in FILE:KEY\", or a JSON object."
        ))
    })
}

/// At the first separator in the text: the field, the op, and what follows.
fn split<'t>(text: &'t str, separators: &[(&str, &'static str)]) -> Option<(&'t str, &'static str, &'t str)> {
    let found =
        separators.iter().filter_map(|(separator, op)| Some((text.find(separator)?, separator.len(), *op)));
    let (at, length, op) = found.min_by_key(|(at, ..)| *at)?;
    Some((text[..at].trim(), op, &text[at + length..]))
}
