//! Reads a question out of a call's arguments, in the forms that models send them.

use super::condition::{Condition, Op};
use super::{Question, Relation};
use crate::call::is_not_given;
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::{advice, excerpt};
use lastpage_formats::to_json;
use lastpage_source::Error;
use lastpage_source::arguments::bad_argument;
use lastpage_source::schema::{Table, as_text};
use serde_json::Value;

const MOST_CONDITIONS: usize = 20;
const MOST_RELATIONS: usize = 4;
const MOST_SELECTED: usize = 50;
const MOST_KEYS: usize = 4;
const MOST_AGGREGATES: usize = 10;
/// Of the list that `in` takes, and of one value's text.
const MOST_VALUES: usize = 1000;
const LONGEST_VALUE: usize = 8192;
const LONGEST_TERM: usize = 200;

impl Question {
    /// `own` has no argument that was left out.
    pub fn read(own: &Table, keys_of: Option<String>) -> Result<Self, Error> {
        let relations =
            objects(own, "related", MOST_RELATIONS, &["field", "op", "source", "key", "where", "arguments"])?;
        Ok(Self {
            all_of: conditions(own, "where")?,
            any_of: conditions(own, "any_of")?,
            related: relations.iter().map(relation).collect::<Result<_, _>>()?,
            select: terms(own, "select", MOST_SELECTED)?,
            order_by: terms(own, "order_by", MOST_KEYS)?,
            limit: limit(own)?,
            group_by: terms(own, "group_by", MOST_KEYS)?,
            aggregate: terms(own, "aggregate", MOST_AGGREGATES)?,
            keys_of,
        })
    }
}

/// Zero counts as not given.
pub fn limit(own: &Table) -> Result<Option<usize>, Error> {
    let Some(limit) = own.get("limit") else { return Ok(None) };
    let whole = unwrapped(limit).as_f64().filter(|limit| *limit >= 0.0 && limit % 1.0 == 0.0);
    let wrong = || bad_argument("`limit` must be a whole number.".into(), "Give 1 or more, or leave it out.");
    Ok(Some(whole.ok_or_else(wrong)? as usize).filter(|limit| *limit > 0))
}

/// `arguments` as an object, or as the list of `{name, value}` that a strict schema needs.
pub fn named_values(holder: &Table) -> Result<Table, Error> {
    let pair = |pair: &Value| Some((pair.get("name")?.as_str()?.into(), pair.get("value")?.clone()));
    let read = match holder.get("arguments").filter(|given| !is_not_given(given)).map(unwrapped) {
        None => Some(Table::new()),
        Some(Value::Object(arguments)) => Some(arguments),
        Some(other) => other.as_array().and_then(|pairs| pairs.iter().map(pair).collect()),
    };
    read.ok_or_else(|| {
        bad_argument("`arguments` is not an object.".into(), "Give an object, or a list of {name, value}.")
    })
}

/// A value that may have been sent as JSON inside a string, as some models do.
fn unwrapped(value: &Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| value.clone())
}

/// A list, or one thing in place of a list of one.
fn listed(holder: &Table, name: &str) -> Vec<Value> {
    match holder.get(name).filter(|given| !is_not_given(given)).map(|given| (unwrapped(given), given)) {
        None => Vec::new(),
        Some((Value::Array(list), _)) => list,
        Some((object @ Value::Object(_), _)) => vec![object],
        Some((_, given)) if as_text(given).trim().is_empty() => Vec::new(),
        Some((_, given)) => vec![given.clone()],
    }
}

fn objects(holder: &Table, name: &str, most: usize, keys: &[&str]) -> Result<Vec<Table>, Error> {
    let form = || format!("Give a list of up to {most} objects {{{}}}.", keys.join(", "));
    let list = listed(holder, name);
    if list.len() > most {
        return Err(bad_argument(format!("`{name}` has {} entries.", list.len()), form()));
    }
    let read = |entry| {
        let Value::Object(entry) = entry else {
            return Err(bad_argument(format!("`{name}` is not a list of objects."), form()));
        };
        match entry.keys().find(|key| !keys.contains(&key.as_str())) {
            Some(key) => Err(bad_argument(
                format!("An entry of `{name}` has no `{}`.", excerpt(key, 60)),
                advice(key, keys),
            )),
            None => Ok(entry),
        }
    };
    list.into_iter().map(read).collect()
}

fn required_text<'t>(entry: &'t Table, key: &str) -> Result<&'t str, Error> {
    let missing = || bad_argument(format!("An entry lacks `{key}`."), format!("Give `{key}` as text."));
    entry.get(key).and_then(Value::as_str).ok_or_else(missing)
}

fn op(entry: &Table, among: &[Op]) -> Result<Op, Error> {
    let name = entry.get("op").filter(|op| !op.is_null()).map_or(among[0].name().into(), as_text);
    among.iter().copied().find(|op| op.name() == name).ok_or_else(|| {
        let names: Vec<_> = among.iter().map(|op| op.name()).collect();
        bad_argument(format!("There is no op `{}` here.", excerpt(&name, 40)), advice(&name, &names))
    })
}

fn conditions(holder: &Table, name: &str) -> Result<Vec<Condition>, Error> {
    objects(holder, name, MOST_CONDITIONS, &["field", "op", "value"])?.iter().map(condition).collect()
}

fn condition(entry: &Table) -> Result<Condition, Error> {
    let (field, op) = (required_text(entry, "field")?, op(entry, &Op::ALL)?);
    let given = entry.get("value");
    let value = match (op, given.cloned().unwrap_or_default()) {
        (Op::In | Op::NotIn | Op::Exists, value) => unwrapped(&value),
        (_, value) => value,
    };
    let is_single =
        |value: &Value| !value.is_array() && !value.is_object() && to_json(value).len() <= LONGEST_VALUE;
    let (fits, wanted) = match op {
        Op::Eq | Op::Ne => {
            (given.is_some() && is_single(&value), "text, a number, true, false or null; `in` takes a list")
        }
        Op::In | Op::NotIn => (
            value
                .as_array()
                .is_some_and(|values| values.len() <= MOST_VALUES && values.iter().all(is_single)),
            "a list of up to 1,000 texts or numbers",
        ),
        Op::Exists => (value.is_boolean() || value.is_null(), "true or false"),
        Op::Contains => (is_single(&value) && !value.is_null(), "text, or an element of a list"),
        _ => (is_single(&value) && (value.is_string() || value.is_number()), "a number or text"),
    };
    match fits {
        true => Ok(Condition { field: field.into(), op, value }),
        false => Err(bad_argument(
            format!("That value does not fit `{}`.", op.name()),
            format!("Give {wanted}. A value has at most {LONGEST_VALUE} bytes."),
        )),
    }
}

fn relation(entry: &Table) -> Result<Relation, Error> {
    Ok(Relation {
        field: required_text(entry, "field")?.into(),
        is_negated: op(entry, &[Op::In, Op::NotIn])? == Op::NotIn,
        source: required_text(entry, "source")?.into(),
        key: required_text(entry, "key")?.into(),
        conditions: conditions(entry, "where")?,
        arguments: named_values(entry)?,
    })
}

/// Fields and functions of fields, as a list or joined by commas. Each is kept once.
fn terms(own: &Table, name: &str, most: usize) -> Result<Vec<String>, Error> {
    let wrong = || {
        let hint = format!("Give up to {most}, as texts of at most {LONGEST_TERM} bytes.");
        bad_argument(format!("`{name}` is not a short list of fields."), hint)
    };
    let mut terms = Vec::new();
    for entry in listed(own, name) {
        for term in split_at_commas(entry.as_str().ok_or_else(wrong)?) {
            if !term.is_empty() && !terms.iter().any(|known| known == term) {
                terms.push(term.to_owned());
            }
            if terms.len() > most || term.len() > LONGEST_TERM {
                return Err(wrong());
            }
        }
    }
    Ok(terms)
}

/// A comma inside the brackets of a path, as in `$['a,b']`, is part of a name.
fn split_at_commas(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let separates = move |c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        c == ',' && depth <= 0
    };
    text.split(separates).map(str::trim)
}
