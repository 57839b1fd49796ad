//! `diff`: compares the records of two receipts, and calls a difference certain only if it is.
//!
//! Only a few numbers are kept of each record. Those that may differ are then read again.

use crate::facts::Facts;
use crate::folder::{FACTS, Folder, RECORDS, REPORT};
use crate::table::each_field;
use alloc::collections::BTreeMap;
use lastpage_formats::decimal::Decimal;
use lastpage_formats::json::{Json, Type, minify, object};
use lastpage_formats::path::Path;
use lastpage_formats::prelude::*;
use lastpage_formats::{sort_by, thousands, to_json};
use lastpage_source::{Error, Options};
use lastpage_walk::run::{Event, Io, Platform, Run, Step};
use lastpage_walk::{Key, Print, Space};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

const STATUSES: [&str; 5] = ["added", "removed", "changed", "not_seen", "first_seen"];
/// Neighbouring records are often wanted next.
const READ_AHEAD: usize = 8 << 10;
const LINES_BYTES: usize = 64 << 10;
const DEEPEST: usize = 100;

#[derive(Clone, Copy)]
struct Row {
    /// Of the id, or of the value if there is no id.
    key: (u64, u32),
    has_id: bool,
    /// A hash of the text.
    text: u64,
    offset: u64,
}

struct Side<'a> {
    folder: Folder<'a>,
    facts: Facts,
    report: Value,
    id: Vec<Path>,
    /// The lines that were read last, and their offset.
    near: (String, u64),
}

pub fn diff(platform: Box<dyn Platform>, options: &str) -> Result<Run, Error> {
    Options::parse(options)?;
    Ok(Run::new(platform, |io| async move { compare(&io).await }))
}

async fn compare(io: &Io) -> Result<String, Error> {
    let (mut old, mut new) = (Side::open(io, "old").await?, Side::open(io, "new").await?);
    if let Some(((what, _), _)) = old.scope().iter().zip(&new.scope()).find(|(old, new)| old != new) {
        let why = format!("The receipts are of different lists: they differ in their {what}.");
        return Err(Error::new("scope_mismatch", why));
    }
    // For a bare URL, the id is found in the records, if there are any.
    if old.facts.0["id"] != new.facts.0["id"]
        && [&old, &new].iter().all(|it| it.report["counts"]["distinct"] != 0)
    {
        return Err(Error::new("scope_mismatch", "The receipts tell their records apart by different ids."));
    }
    if old.report["scope"]["started_at"].as_str() > new.report["scope"]["started_at"].as_str() {
        io.warn("the first receipt is the later one, so `added` and `removed` are the other way round.")
            .await;
    }
    let (mut counts, mut lines) = ([0; 5], String::new());
    for (before, after) in pairs(old.rows().await?, new.rows().await?) {
        let (before, after) = (old.record(before).await?, new.record(after).await?);
        let (status, record, fields) = match (&before, &after) {
            (Some(before), Some(after)) => match changes(before, after) {
                None => continue,
                fields => (2, after, fields),
            },
            (Some(before), None) => (if new.is_complete() { 1 } else { 3 }, before, None),
            (None, Some(after)) => (if old.is_complete() { 0 } else { 4 }, after, None),
            (None, None) => continue,
        };
        counts[status] += 1;
        let members = [
            ("status", to_json(STATUSES[status]).into()),
            ("id", if after.is_some() { &new } else { &old }.id_of(record).into()),
            ("record", record.into()),
        ];
        lines.extend([&object(members.into_iter().chain(fields.map(|it| ("fields", it.into())))), "\n"]);
        if lines.len() >= LINES_BYTES {
            emit(io, &mut lines).await?;
        }
    }
    emit(io, &mut lines).await?;
    let found = STATUSES.iter().zip(counts).filter(|(_, count)| *count > 0);
    let found: Vec<_> =
        found.map(|(status, count)| format!("{} {}", thousands(count), status.replace('_', " "))).collect();
    let certainty = match (old.is_complete(), new.is_complete()) {
        (true, true) => "Both lists are complete.",
        (true, false) => {
            "The new list is incomplete, so there may be more, and what was not seen may still exist."
        }
        (false, true) => {
            "The old list is incomplete, so there may be more, and what was first seen may not be new."
        }
        (false, false) => {
            "Both lists are incomplete, so there may be more, and only the changes are certain."
        }
    };
    let found = if found.is_empty() { "none found".into() } else { found.join(", ") };
    Ok(to_json(&json!({
        "version": 1,
        "complete": old.is_complete() && new.is_complete(),
        "differences": counts.iter().sum::<u64>(),
        "counts": lastpage_formats::table(STATUSES.into_iter().zip(counts)),
        "statement": format!("Differences: {found}. {certainty}"),
    })))
}

async fn emit(io: &Io, lines: &mut String) -> Result<(), Error> {
    if lines.is_empty() {
        return Ok(());
    }
    match io.ask(Step::Emit(core::mem::take(lines))).await {
        Event::Failed { message, .. } => Err(Error::new("store_failed", message)),
        _ => Ok(()),
    }
}

impl<'a> Side<'a> {
    async fn open(io: &'a Io, name: &'static str) -> Result<Self, Error> {
        let folder = Folder { io, name };
        let facts = Facts::read(folder).await?;
        folder.check_sums(&[REPORT, RECORDS]).await?;
        let id = facts.list("id").iter().map(|path| Path::parse(path)).collect::<Result<_, _>>();
        let id = id.map_err(|why| folder.mismatch(FACTS, &why))?;
        let side = Self { folder, facts, report: folder.json(REPORT).await?, id, near: Default::default() };
        if side.is_complete() && !side.facts.0["ending"]["stopped"].is_null() {
            return Err(folder.mismatch(REPORT, "it says complete, of a walk that was stopped"));
        }
        Ok(side)
    }

    fn is_complete(&self) -> bool {
        self.report["complete"] == true
    }

    fn scope(&self) -> [(&'static str, &Value); 3] {
        let facts = &self.facts.0;
        let account = &self.report["scope"]["account"];
        [("source", &facts["source_digest"]), ("account", account), ("arguments", &facts["arguments"])]
    }

    /// In the order of their keys. Of several revisions of a record, only the last counts.
    async fn rows(&self) -> Result<Vec<Row>, Error> {
        let (mut records, mut rows) = (self.folder.open(RECORDS), Vec::new());
        while records.has_more().await? {
            let (offset, line) = (records.offset, records.next_line());
            let Ok(record) = Json::parse(line) else { return Err(records.mismatch("it is not JSON")) };
            let Print { key, has_id, .. } = Print::of(&record, &self.id);
            let key = if has_id { key } else { Key::new(Space::Content, canonical(&record, 0).as_bytes()) };
            rows.push(Row { key: (key.hash(), key.short()), has_id, text: xxh3_64(line.as_bytes()), offset });
        }
        if self.report["counts"]["distinct"] != rows.len() {
            return Err(self
                .folder
                .mismatch(RECORDS, "it does not have as many records as report.json counts"));
        }
        rows.reverse();
        sort_by(&mut rows, &|left, right| left.key.cmp(&right.key));
        rows.dedup_by(|earlier, last| earlier.has_id && earlier.key == last.key);
        Ok(rows)
    }

    async fn record(&mut self, offset: Option<u64>) -> Result<Option<String>, Error> {
        let Some(offset) = offset else { return Ok(None) };
        if !(self.near.1..self.near.1 + self.near.0.len() as u64).contains(&offset) {
            self.near = (self.folder.read(RECORDS, offset, READ_AHEAD).await?, offset);
        }
        let line = self.near.0.get((offset - self.near.1) as usize..).and_then(|rest| rest.lines().next());
        let line = line.filter(|line| Json::parse(line).is_ok()).map(|line| line.trim_ascii().into());
        line.ok_or_else(|| self.folder.mismatch(RECORDS, "it changed while it was read")).map(Some)
    }

    /// As JSON: a list if it has several parts, and null if there is none.
    fn id_of(&self, record: &str) -> String {
        let record = Json::trusted(record);
        let parts: Vec<_> = self.id.iter().map(|path| path.find(&record).map_or("null", Json::raw)).collect();
        match parts[..] {
            [] => "null".into(),
            [only] => only.into(),
            _ => format!("[{}]", parts.join(",")),
        }
    }
}

/// The offsets of the records that may differ: those of the new list in its order, then the old one's.
fn pairs(old: Vec<Row>, new: Vec<Row>) -> Vec<(Option<u64>, Option<u64>)> {
    let (mut old, mut new, mut pairs) = (old.into_iter().peekable(), new.into_iter().peekable(), Vec::new());
    while let Some(key) = old.peek().into_iter().chain(new.peek()).map(|row| row.key).min() {
        let (before, after) = (old.next_if(|row| row.key == key), new.next_if(|row| row.key == key));
        if before.zip(after).is_none_or(|(before, after)| before.has_id && before.text != after.text) {
            pairs.push((before.map(|row| row.offset), after.map(|row| row.offset)));
        }
    }
    let place = |(before, after): &(Option<u64>, Option<u64>)| (after.unwrap_or(u64::MAX), *before);
    sort_by(&mut pairs, &|left, right| place(left).cmp(&place(right)));
    pairs
}

/// Each field that differs, with its `old` and `new` value. None if the records are the same value.
fn changes(before: &str, after: &str) -> Option<String> {
    let same = |left: &str, right: &str| {
        left == right || canonical(&Json::trusted(left), 0) == canonical(&Json::trusted(right), 0)
    };
    let mut fields = BTreeMap::<String, Value>::new();
    for (side, record) in [("old", before), ("new", after)] {
        each_field(&Json::trusted(record), &mut |name, text| {
            fields.entry(name.into()).or_default()[side] = text.into()
        });
    }
    let changed = fields.iter().filter_map(|(name, texts)| {
        let [old, new] = ["old", "new"].map(|side| texts[side].as_str().map(|text| (side, Cow::from(text))));
        let is_same = old.as_ref().zip(new.as_ref()).is_some_and(|(old, new)| same(&old.1, &new.1));
        (!is_same).then(|| (name.as_str(), object(old.into_iter().chain(new)).into()))
    });
    let changed = object(changed);
    (changed != "{}" || !same(before, after)).then_some(changed)
}

/// One text for each JSON value, whatever the order of its members and the spelling of its parts.
fn canonical(value: &Json, depth: usize) -> String {
    let inner = |(name, child): &(Cow<str>, Json)| to_json(&**name) + &canonical(child, depth + 1);
    match value.kind() {
        Type::String => to_json(&*value.text()),
        Type::Number => {
            Decimal::parse(value.raw()).map_or_else(|| value.raw().into(), |number| number.text())
        }
        kind @ (Type::Array | Type::Object) if depth < DEEPEST => {
            let mut parts: Vec<_> = value.children().iter().map(inner).collect();
            if kind == Type::Object {
                sort_by(&mut parts, &String::cmp);
            }
            format!("{}{}]", &value.raw()[..1], parts.join(","))
        }
        _ => minify(value.raw()),
    }
}
