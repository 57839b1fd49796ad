//! Checks a caller's arguments against a source's `params`. Arguments are data, never syntax.

use super::holes;
use super::schema::{Param, ParamType, Place, Quote, Spec, Table, as_text};
use crate::Error;
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::{advice, excerpt};
use serde_json::Value;

const LONGEST: usize = 8192;
/// A host turns this text back into the credential, so no caller may send it.
pub const REDACTED: &str = lastpage_formats::mark::MARK;

pub fn bad_argument(message: String, hint: impl Into<String>) -> Error {
    Error::new("bad_arguments", message).hint(hint)
}

/// The given arguments in their declared types. A null is an omitted argument.
pub fn typed(spec: &Spec, given: &Table) -> Result<Table, Error> {
    let mut arguments = Table::new();
    for (name, value) in given {
        let Some(param) = spec.params.get(name) else {
            let known: Vec<_> = spec.params.keys().map(String::as_str).collect();
            let hint = if known.is_empty() {
                "This source declares no `params`.".into()
            } else {
                advice(name, &known)
            };
            return Err(bad_argument(format!("There is no argument `{}`.", excerpt(name, 60)), hint));
        };
        if !value.is_null() {
            let wrong = |why| bad_argument(format!("`{name}` {why}."), "Correct it and try again.");
            arguments.insert(name.clone(), accept(param, value).map_err(wrong)?);
        }
    }
    Ok(arguments)
}

/// As `typed`, with defaults filled in and nothing required left out.
pub fn complete(spec: &Spec, given: &Table) -> Result<Table, Error> {
    let mut arguments = typed(spec, given)?;
    for (name, param) in &spec.params {
        if let Some(default) = param.default.as_ref().and_then(|default| accept(param, default).ok()) {
            arguments.entry(name).or_insert(default);
        }
        if param.is_required() && !arguments.contains_key(name) {
            return Err(bad_argument(format!("`{name}` is required."), "Give it a value."));
        }
    }
    Ok(arguments)
}

/// The value in the parameter's type. Text may stand for any type, since a shell has nothing else.
pub fn accept(param: &Param, value: &Value) -> Result<Value, String> {
    let text = as_text(value);
    if text.len() > LONGEST || text.contains(REDACTED) {
        return Err(format!("must have at most {LONGEST} bytes, and no redacted text"));
    }
    let parsed = serde_json::from_str::<Value>(&text.to_lowercase()).unwrap_or_default();
    let value = match param.kind() {
        ParamType::String if value.is_string() || value.is_number() => Value::from(text.as_str()),
        ParamType::Integer if parsed.is_i64() || parsed.is_u64() => parsed,
        ParamType::Number if parsed.is_number() => parsed,
        ParamType::Boolean if parsed.is_boolean() => parsed,
        kind => return Err(format!("must be of type {}", <&str>::from(kind))),
    };
    if param.place == Place::Path && matches!(text.as_str(), "" | "." | "..") {
        return Err("is part of a path, and cannot be empty, `.` or `..`".into());
    }
    if value.is_string() && param.holes.iter().any(|it| holes::escape(&text, param.quote, *it).is_none()) {
        return Err(match param.quote {
            Some(Quote::Sql) if text.contains('\\') => "cannot hold a backslash, on which SQL dialects differ",
            Some(_) => "is in a comment or in other quotes than its `quote` has, so it may hold only letters, digits and `-_./@:`",
            None => "goes inside a longer value and has no `quote`, so it may hold only letters, digits and `-_./@:`",
        }
        .into());
    }
    let choices: Vec<_> = param.choices.iter().map(as_text).collect();
    if !choices.is_empty() && !choices.contains(&as_text(&value)) {
        return Err(format!("must be one of: {}", choices.join(", ")));
    }
    Ok(value)
}
