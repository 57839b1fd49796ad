//! A source that is several walks: one for each value, each window, or each record of a parent list.

use super::document::{Problem, problem};
use super::holes::PAGING;
use super::schema::{Param, Partitions, Place, Table, as_text};
use super::template::{self, Filling, Hole};
use super::windows::Windows;
use super::{Query, Source, scope};
use alloc::rc::Rc;
use lastpage_formats::json::{Json, Type};
use lastpage_formats::path::Path;
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::{advice, excerpt, plain};
use lastpage_formats::to_json;
use serde_json::Value;

const CONCURRENCY: u32 = 4;
const MOST_PARTITIONS: usize = 10_000;
const LONGEST_KEY: usize = 1000;
/// What describes the API rather than one list, so that a parent has it unless it says otherwise.
const INHERITED: [&str; 11] = [
    "preset", "headers", "timeout", "retry", "rate", "format", "xml", "unwrap", "records", "total", "paging",
];
const ONLY_AT_THE_TOP: [&str; 8] =
    ["name", "auth", "ca_file", "params", "fields", "rollout", "concurrency", "rate"];

pub struct Plan {
    pub division: Division,
    pub concurrency: u32,
    /// The field under which each record names its part.
    pub tag: Option<&'static str>,
    /// The keys of the undivided list, whose total would show a gap between the parts.
    pub undivided: Option<Table>,
    /// The source with its holes, and without the keys that divide it.
    template: Source,
    arguments: Table,
}

pub enum Division {
    /// The hole's name, and what fills it.
    Values(&'static str, Vec<Value>),
    /// The range, and how many windows it starts as.
    Windows(Windows, u32),
    Parent(Rc<Query>, Vec<(Path, Hole)>),
}

impl Plan {
    pub fn query(&self, filling: &Filling) -> Result<Query, Problem> {
        self.query_of(&self.template.own, filling)
    }

    pub fn query_of(&self, keys: &Table, filling: &Filling) -> Result<Query, Problem> {
        self.template.with_keys(template::fill(keys, filling))?.query(self.arguments.clone())
    }
}

/// A partition's hole that went out as it was written would be a filter that matches nothing.
pub fn check_holes(keys: &Table) -> Result<(), Problem> {
    let is_divided = keys.contains_key("partitions") || keys.contains_key("parent");
    let is_for_parts = |hole: &Hole| ["value", "prefix", "from", "to"].contains(&hole.name.as_str());
    match template::holes(keys).into_iter().find(is_for_parts).filter(|_| !is_divided) {
        Some(hole) => problem("partitions", format!("it is missing, so nothing fills `${{{}}}`", hole.name)),
        None => Ok(()),
    }
}

/// The query for the whole. It is never sent: it gives the scope, and holds the plan.
pub fn whole(source: &Source, arguments: Table) -> Result<Query, Problem> {
    let spec = &source.spec;
    let concurrency = spec.concurrency.unwrap_or(CONCURRENCY);
    if spec.require.is_some() {
        return problem("require", "several walks cannot share one snapshot");
    }
    let mut keys = source.own.clone();
    keys.retain(|key, _| key != "partitions" && key != "parent");
    let holes = template::holes(&keys);
    let (division, tag, undivided) = match (&spec.partitions, &spec.parent) {
        (Some(partitions), None) => {
            let division = partitioned(partitions, concurrency, &holes, spec.total.is_some())?;
            let undivided = match &division {
                Division::Values(name, _) => template::without(&keys, name).filter(|_| !partitions.subset),
                _ => Some(keys.clone()),
            };
            (division, partitions.tag.then_some("_part"), undivided)
        }
        (None, Some(parent)) => {
            (parented(source, parent, &mut keys, holes, &arguments)?, Some("_parent"), None)
        }
        _ => {
            return problem(
                "partitions",
                "it cannot stand beside `parent`. Move it to `[parent.partitions]`",
            );
        }
    };
    let template = source.with_keys(keys)?;
    let mut plan = Plan { division, concurrency, tag, undivided, template, arguments };
    let (mut query, tag_paths) = match &plan.division {
        Division::Values(name, values) => {
            (plan.query(&[((*name).into(), values[0].clone())])?, vec!["_part".into()])
        }
        Division::Windows(windows, _) => (plan.query(&windows.filling(windows.range(0)))?, vec![]),
        Division::Parent(_, keys) => {
            let filling: Vec<_> = keys.iter().map(|(_, hole)| (hole.name.clone(), "0".into())).collect();
            (plan.query(&filling)?, filling.iter().map(|(name, _)| format!("_parent[\"{name}\"]")).collect())
        }
    };
    (query.spec.url, query.spec.params) = (spec.url.clone(), spec.params.clone());
    query.filter = scope::filter(&query.spec, &plan.template.own, &plan.arguments);
    if tag.is_some() && !query.id.is_empty() {
        query.id.splice(..0, tag_paths.iter().filter_map(|path: &String| Path::parse(path).ok()));
    }
    match &plan.division {
        Division::Windows(..) if query.id.is_empty() => {
            return problem("id", "windows overlap when they are split, so their records need an id");
        }
        Division::Parent(parent, _) => query.spec.excludes.extend(parent.spec.excludes.iter().cloned()),
        _ => {}
    }
    plan.undivided.take_if(|_| query.spec.total.is_none());
    query.keys.extend(
        ["partitions", "parent"]
            .iter()
            .filter_map(|key| Some(((*key).into(), source.own.get(*key)?.clone()))),
    );
    query.keys.insert("url".into(), spec.url.as_str().into());
    Ok(Query { parts: Some(Rc::new(plan)), own: source.own.clone(), ..query })
}

fn partitioned(
    keys: &Partitions,
    concurrency: u32,
    holes: &[Hole],
    has_total: bool,
) -> Result<Division, Problem> {
    let is_range = keys.from.is_some() || keys.to.is_some();
    let (division, names): (_, &[&str]) = match (&keys.values, &keys.prefixes, is_range) {
        (Some(values), None, false) => (listed("value", values, |a, b| a == b)?, &["value"]),
        (None, Some(prefixes), false) => (listed("prefix", prefixes, |a, b| a.starts_with(b))?, &["prefix"]),
        (None, None, true) => {
            let count = keys.count.unwrap_or(concurrency);
            if !(1..=MOST_PARTITIONS).contains(&(count as usize)) {
                return problem("partitions.count", "it is from 1 to 10,000");
            }
            (Division::Windows(Windows::new(keys, has_total)?, count), &["from", "to"])
        }
        _ => return problem("partitions", "set one of `values`, `prefixes`, or `from` with `to`"),
    };
    let is_misplaced =
        if is_range { keys.tag || keys.subset } else { keys.count.is_some() || keys.unit.is_some() };
    if is_misplaced {
        return problem(
            "partitions",
            "`count` and `unit` go with a range, and `tag` and `subset` with a list",
        );
    }
    if let Some(hole) = holes.iter().find(|hole| !names.contains(&hole.name.as_str())) {
        let name = excerpt(&hole.name, 60);
        return problem("partitions", format!("nothing fills `${{{name}}}`. {}", advice(&name, names)));
    }
    match names.iter().find(|name| !holes.iter().any(|hole| hole.name == **name)) {
        Some(name) => {
            problem("partitions", format!("write `${{{name}}}` in `url`, `query`, `body` or `headers`"))
        }
        None => Ok(division),
    }
}

/// The values, without those that another one covers.
fn listed(
    name: &'static str,
    values: &[Value],
    covered: fn(&str, &str) -> bool,
) -> Result<Division, Problem> {
    let is_scalar = |value: &Value| value.is_string() || value.is_number() || value.is_boolean();
    if !(1..=MOST_PARTITIONS).contains(&values.len()) || !values.iter().all(is_scalar) {
        return problem("partitions", "list from 1 to 10,000 texts, numbers or booleans");
    }
    // In order, whatever covers a text comes just before it.
    let sorted: Table = values.iter().enumerate().map(|(at, value)| (as_text(value), at.into())).collect();
    let (mut is_kept, mut last) = (vec![false; values.len()], None);
    for (text, at) in &sorted {
        if !last.is_some_and(|last| covered(text, last)) {
            (is_kept[at.as_u64().unwrap_or(0) as usize], last) = (true, Some(text.as_str()));
        }
    }
    let kept = values.iter().zip(is_kept).filter(|(_, is_kept)| *is_kept);
    Ok(Division::Values(name, kept.map(|(value, _)| value.clone()).collect()))
}

fn parented(
    source: &Source,
    own: &Table,
    child: &mut Table,
    holes: Vec<Hole>,
    arguments: &Table,
) -> Result<Division, Problem> {
    if let Some(key) = ONLY_AT_THE_TOP.iter().find(|key| own.contains_key(**key)) {
        return problem(format!("parent.{key}"), "it holds for the whole source. Move it above `[parent]`");
    }
    let mut keys = own.clone();
    for key in INHERITED {
        let Some(mut value) = child.get(key).cloned() else { continue };
        if let Value::Object(members) = &mut value {
            members.retain(|_, member| !as_text(member).replace(PAGING, "").contains("${"));
        }
        keys.entry(key).or_insert(value);
    }
    // The two lists need not both be counted.
    if !own.contains_key("total") {
        keys.entry("total_optional").or_insert(true.into());
    }
    // A child's list may be gone with its parent, but a parent list that is gone is no empty one.
    let rules = child.get("rules").and_then(Value::as_array).into_iter().flatten();
    let is_empty = |rule: &&Value| plain(&as_text(&rule["then"])) == "empty";
    keys.entry("rules").or_insert(rules.filter(|rule| !is_empty(rule)).cloned().collect());
    // An argument that fills a hole goes to each of the two that has one for it.
    let (written, written_in_child, mut params) = (to_json(own), to_json(child), Table::new());
    let fills_holes = |(_, param): &(_, &Param)| param.place == Place::Path || !param.holes.is_empty();
    for (name, param) in source.spec.params.iter().filter(fills_holes) {
        let hole = format!("{{{}}}", param.sent_as.as_ref().unwrap_or(name));
        let declared =
            child.get_mut("params").and_then(Value::as_object_mut).filter(|_| written.contains(&hole));
        let is_shared = written_in_child.contains(&hole);
        let keys = declared.and_then(|all| if is_shared { all.get(name).cloned() } else { all.remove(name) });
        params.extend(keys.map(|keys| (name.clone(), keys)));
    }
    keys.insert("params".into(), params.into());
    let in_parent = |Problem { key, message }| Problem { key: format!("parent.{key}"), message };
    let parent = check_holes(&keys).and_then(|()| source.with_keys(keys));
    let parent = parent.and_then(|parent| parent.query(arguments.clone())).map_err(in_parent)?;
    if parent.base.address.origin() != source.origin {
        return problem("parent.url", "it must be on the same host as `url`");
    }
    let mut keys: Vec<(Path, Hole)> = Vec::new();
    for hole in holes {
        match keys.iter_mut().find(|(_, known)| known.name == hole.name) {
            Some((_, known)) => known.is_embedded |= hole.is_embedded,
            None => keys.push((Path::parse(&hole.name).or_else(|why| problem("parent", why))?, hole)),
        }
    }
    if keys.is_empty() {
        return problem(
            "parent",
            "name a field of its records in `url`, `query`, `body` or `headers`, as in `${id}`",
        );
    }
    Ok(Division::Parent(Rc::new(parent), keys))
}

/// What a parent record puts in a hole. It is the provider's data, and must stay data.
pub fn key_of(parent: &Json, path: &Path, hole: &Hole) -> Result<Value, String> {
    let found = path
        .find(parent)
        .filter(|value| !value.is_blank() && !matches!(value.kind(), Type::Array | Type::Object));
    let found = found.ok_or_else(|| format!("a parent with no `{path}`"))?;
    let text = found.text();
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "-_./@".contains(c));
    if text.len() > LONGEST_KEY
        || text == "."
        || text == ".."
        || text.contains(PAGING)
        || hole.is_embedded && !is_plain
    {
        return Err(format!("a parent whose `{path}` cannot be sent safely"));
    }
    let exact = serde_json::from_str::<Value>(found.raw()).ok().filter(|value| as_text(value) == text);
    Ok(exact.unwrap_or_else(|| text.into()))
}
