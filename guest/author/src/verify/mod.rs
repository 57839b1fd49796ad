//! Compares a walk with a trusted export. A difference is excused only by evidence.

mod manifest;
mod rows;
mod spelling;

use crate::init::find_paging;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::rc::Rc;
use lastpage_formats::json::{Json, Type};
use lastpage_formats::path::Path;
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::{advice, excerpt, plain};
use lastpage_formats::time::{parse_date, parse_instant};
use lastpage_formats::{sort_by, thousands, to_json};
use lastpage_source::Error;
use lastpage_source::Options;
use lastpage_source::Query;
use lastpage_walk::Walk;
use lastpage_walk::collect::{bind, drain};
use lastpage_walk::report::Report;
use lastpage_walk::run::{Platform, Run};
use rows::{Manifest, Row};
use serde::Serialize;
use spelling::{Agreement, Reading, agreement, record_id};

/// The `plain` names under which APIs say when a record was made or changed.
const CHANGE_TIMES: [&str; 14] = [
    "created", "createdat", "createdon", "createdtime", "createddatetime", "updated", "updatedat",
    "updatedon", "modified", "modifiedat", "lastmodified", "lastmodifieddate", "lastmodifieddatetime",
    "lasteditedtime",
];

#[derive(Serialize)]
struct Outcome {
    version: u32,
    verdict: &'static str,
    statement: String,
    matched: u64,
    #[serde(flatten)]
    differences: Differences,
    compared_columns: Vec<String>,
    ignored_columns: Vec<String>,
    report: Report,
}

#[derive(Default, Serialize)]
struct Differences {
    missing: Vec<String>,
    extra: Vec<String>,
    changed: Vec<Change>,
    excused: Vec<Excuse>,
}

#[derive(Serialize)]
struct Change {
    id: String,
    field: String,
    expected: String,
    found: String,
    #[serde(skip)]
    evidence: Option<String>,
    /// How many rows had been met before its own.
    #[serde(skip)]
    turn: u64,
}

#[derive(Serialize)]
struct Excuse {
    id: String,
    difference: &'static str,
    evidence: String,
}

#[derive(Default)]
struct Column {
    /// How many rows had been met when a record first had a field of this name. If none ever has,
    /// the column is the spreadsheet's own.
    exists_from: Option<u64>,
    /// How its ambiguous spellings have been read so far, and on which line.
    reading: Option<(Reading, usize)>,
}

struct Comparison {
    query: Rc<Query>,
    /// The rows that the walk has not met yet.
    unseen: Manifest,
    known_changes: Manifest,
    exported_ms: Option<i64>,
    changed_at: Vec<Path>,
    columns: BTreeMap<Rc<str>, Column>,
    left_out: Vec<String>,
    met: u64,
    /// Rows with a cell in a column that no record had yet, each with its turn and its evidence.
    undecided: Vec<(Row, u64, Option<String>)>,
    differences: Differences,
    problem: Option<Error>,
}

pub fn verify(
    platform: Box<dyn Platform>,
    source: &str,
    manifest: &str,
    options: &str,
) -> Result<Run, Error> {
    let options = Options::parse(options)?;
    let query = bind(source, &options)?;
    let mut comparison = Comparison::new(query.clone(), manifest, &options)?;
    Ok(Run::new(platform, |io| async move {
        let compare = async |lines: String| {
            lines.lines().for_each(|line| comparison.examine(&Json::trusted(line)));
            comparison.problem.is_none()
        };
        let (report, _) =
            drain(&io, &mut Walk::start(query, &io), &options, None, find_paging, compare).await?;
        // What the lost instance had met is not known, so nothing can be called missing.
        if options.aborted.is_some() {
            comparison.unseen.rows.clear();
        }
        comparison.finish(report).map(|outcome| to_json(&outcome))
    }))
}

impl Change {
    fn new(
        row: &Row,
        field: &str,
        cell: &str,
        found: Option<&Json>,
        turn: u64,
        evidence: &Option<String>,
    ) -> Self {
        Self {
            id: row.id().into(),
            field: field.into(),
            expected: excerpt(&Json::trusted(cell).text(), 200),
            found: excerpt(&found.map(Json::text).unwrap_or_default(), 200),
            evidence: evidence.clone(),
            turn,
        }
    }
}

impl Comparison {
    fn new(query: Rc<Query>, manifest: &str, options: &Options) -> Result<Self, Error> {
        let wrong = |message: String| Error::new("bad_options", message);
        if query.id.is_empty() {
            return Err(wrong("Records are matched by id, and this source has `id = []`.".into()));
        }
        let paths = |texts: &[String]| {
            texts.iter().map(|text| Path::parse(text).map_err(wrong)).collect::<Result<Vec<_>, _>>()
        };
        let id = if options.manifest_id.is_empty() { query.id.clone() } else { paths(&options.manifest_id)? };
        if id.len() != query.id.len() {
            return Err(wrong(format!(
                "The source's id has {} part(s). Name as many id columns.",
                query.id.len()
            )));
        }
        let read = |text: &str, what: &str| {
            manifest::read(text, &id, &query.spec.records.0)
                .map_err(|why| Error::new("bad_manifest", format!("The {what} cannot be used: {why}.")))
        };
        let unseen = read(manifest, "manifest")?;
        let known_changes = options.known_changes.as_ref().map(|text| read(text, "list of known changes"));
        let undated = |text: &String| {
            wrong(format!("`{text}` is not a time with its zone. Write one like 2026-01-05T10:00:00Z."))
        };
        let mut columns = BTreeMap::new();
        for name in &unseen.columns {
            columns.insert(name.clone(), Column::default());
        }
        let names: Vec<Rc<str>> = columns.keys().cloned().collect();
        let is_asked_for = |name: &str, asked: &String| plain(asked) == plain(name);
        if let Some(asked) =
            options.compare.iter().flatten().find(|asked| !names.iter().any(|name| is_asked_for(name, asked)))
        {
            let known: Vec<_> = names.iter().map(AsRef::as_ref).collect();
            return Err(wrong(format!(
                "The manifest has no column `{asked}` to compare. {}",
                advice(asked, &known)
            )));
        }
        let is_id = |name: &str| id.iter().any(|path| plain(path.as_str()) == plain(name));
        let wanted = |name: &Rc<str>| {
            options.compare.as_ref().is_none_or(|asked| asked.iter().any(|asked| is_asked_for(name, asked)))
        };
        columns.retain(|name, _| !is_id(name) && wanted(name));
        let left_out =
            names.iter().filter(|name| !is_id(name) && !wanted(name)).map(ToString::to_string).collect();
        Ok(Self {
            known_changes: known_changes.transpose()?.unwrap_or_default(),
            exported_ms: options
                .exported_at
                .as_ref()
                .map(|text| parse_date(text).ok_or_else(|| undated(text)))
                .transpose()?,
            changed_at: paths(&options.changed_at)?,
            columns,
            left_out,
            query,
            unseen,
            met: 0,
            undecided: Vec::new(),
            differences: Differences::default(),
            problem: None,
        })
    }

    fn examine(&mut self, record: &Json) {
        let Some(id) = record_id(self.query.id.iter().map(|path| path.find(record))) else {
            self.problem =
                Some(Error::new("bad_source", "A record has no id, so it cannot be matched. Check `id`."));
            return;
        };
        let evidence = self.evidence(&id, Some(record));
        match (self.unseen.remove(&id), evidence) {
            (Some(row), evidence) => self.compare(row, record, evidence),
            (None, Some(evidence)) => {
                self.differences.excused.push(Excuse { id, difference: "extra", evidence })
            }
            (None, None) => self.differences.extra.push(id),
        }
    }

    fn compare(&mut self, row: Row, record: &Json, evidence: Option<String>) {
        let (turn, mut is_undecided) = (self.met, false);
        self.met += 1;
        for (number, cell) in row.cells() {
            let name = &self.unseen.columns[number];
            let Some(column) = self.columns.get_mut(name) else { continue };
            let (expected, found) = (Json::trusted(cell), field(record, name));
            column.exists_from = column.exists_from.or(found.map(|_| turn));
            if column.exists_from.is_none() {
                is_undecided = true;
                continue;
            }
            match agreement(&expected, found) {
                Agreement::Same => {}
                Agreement::SameIf(reading) => {
                    let (earlier, line) = *column.reading.get_or_insert((reading, row.line));
                    if earlier != reading {
                        let lines = format!("lines {line} and {}", row.line);
                        let message = format!(
                            "The manifest is ambiguous: in `{name}`, {lines} agree with the API only if they are read in different ways. Write dates as 2026-01-31 and numbers as 1234.5."
                        );
                        self.problem = Some(Error::new("bad_manifest", message));
                    }
                }
                Agreement::Differs => {
                    self.differences.changed.push(Change::new(&row, name, cell, found, turn, &evidence))
                }
            }
        }
        if is_undecided {
            self.undecided.push((row, turn, evidence));
        }
    }

    /// A value that its record lacked is a change if a later record has shown that the field exists.
    fn decide(&mut self) {
        for (row, turn, evidence) in core::mem::take(&mut self.undecided) {
            for (number, cell) in row.cells() {
                let (name, expected) = (&self.unseen.columns[number], Json::trusted(cell));
                let came_later = self.columns.get(name).is_some_and(|column| column.exists_from > Some(turn));
                if came_later && agreement(&expected, None) == Agreement::Differs {
                    self.differences.changed.push(Change::new(&row, name, cell, None, turn, &evidence));
                }
            }
        }
        sort_by(&mut self.differences.changed, &|left, right| left.turn.cmp(&right.turn));
    }

    /// Why this record may differ from the export.
    fn evidence(&self, id: &str, record: Option<&Json>) -> Option<String> {
        if self.known_changes.has(id) {
            return Some("listed as a known change".into());
        }
        let (record, exported_ms) = (record?, self.exported_ms?);
        let named = self.changed_at.iter().filter_map(|path| Some((path.as_str(), path.find(record)?)));
        let usual = record
            .children()
            .iter()
            .filter(|(name, _)| self.changed_at.is_empty() && CHANGE_TIMES.contains(&plain(name).as_str()));
        let mut times = named.chain(usual.map(|(name, value)| (name.as_ref(), value)));
        let later = times.find(|(_, time)| parse_instant(&time.text()).is_some_and(|at| at > exported_ms));
        later.map(|(name, time)| format!("{name} is {}, after the export", time.text()))
    }

    fn finish(mut self, report: Report) -> Result<Outcome, Error> {
        if let Some(problem) = self.problem {
            return Err(problem);
        }
        self.decide();
        let mut unseen: Vec<_> = core::mem::take(&mut self.unseen.rows).into_iter().collect();
        sort_by(&mut unseen, &|left, right| left.line.cmp(&right.line));
        for row in unseen {
            let id = String::from(row.id());
            match self.evidence(&id, None) {
                Some(evidence) => {
                    self.differences.excused.push(Excuse { id, difference: "missing", evidence })
                }
                None => self.differences.missing.push(id),
            }
        }
        let mut differences = self.differences;
        let changes = core::mem::take(&mut differences.changed);
        let (mut touched, mut changed) = (BTreeSet::new(), 0);
        for mut change in changes {
            let is_first = touched.insert(change.id.clone());
            match change.evidence.take() {
                Some(evidence) => differences.excused.extend(is_first.then_some(Excuse {
                    id: change.id,
                    difference: "changed",
                    evidence,
                })),
                None => {
                    changed += usize::from(is_first);
                    differences.changed.push(change);
                }
            }
        }
        let [missing, extra, excused] =
            [differences.missing.len(), differences.extra.len(), differences.excused.len()];
        let matched = self.met - touched.len() as u64;
        let counts = format!(
            "{} match, {missing} missing, {extra} extra, {changed} changed, {excused} excused",
            thousands(matched)
        );
        let (verdict, statement) = match (report.complete, missing + extra + changed) {
            (false, _) => (
                "incomplete",
                format!(
                    "The walk was incomplete, so missing records may still exist: {counts}. {}",
                    report.statement
                ),
            ),
            (true, 0) => {
                ("match", format!("The source matches the manifest: {counts}. {}", report.statement))
            }
            (true, _) => {
                ("different", format!("The source differs from the manifest: {counts}. {}", report.statement))
            }
        };
        let names = |exists| {
            self.columns
                .iter()
                .filter(move |(_, column)| column.exists_from.is_some() == exists)
                .map(|(name, _)| name.to_string())
        };
        let (compared_columns, ignored_columns) =
            (names(true).collect(), names(false).chain(self.left_out).collect());
        Ok(Outcome {
            version: 1,
            verdict,
            statement,
            matched,
            differences,
            compared_columns,
            ignored_columns,
            report,
        })
    }
}

/// The field that a column stands for: by its name in any spelling, or by its dotted path.
fn field<'j, 'a>(record: &'j Json<'a>, column: &str) -> Option<&'j Json<'a>> {
    let member = |node: &'j Json<'a>, name: &str| {
        let alike = || {
            node.children().iter().find(|(key, _)| node.kind() == Type::Object && plain(key) == plain(name))
        };
        node.get(name).or_else(|| alike().map(|(_, value)| value))
    };
    member(record, column).or_else(|| column.split('.').try_fold(record, member))
}
