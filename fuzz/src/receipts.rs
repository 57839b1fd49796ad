//! Input: a line that picks a source and where its walk stops; then one edit of the receipt a line: a
//! character that picks a file, one that picks its line, and an edit (see `forge::edit`). After a form
//! feed come the API's replies (see `Replies`), as CSV, lines or events. Without them the API is honest.

use crate::folder::{Folder, SUMS};
use crate::host::{Host, KEY, ORIGIN, Surroundings, assert_json};
use crate::replies::Replies;
use crate::{api, forge};
use lastpage_guest::format::csv::Rows;
use lastpage_guest::{Error, Event, Platform, Request, Response, Run, Step, collect, diff, replay, to_csv};
use serde_json::{Value, json};
use std::cell::RefCell;
use std::collections::BTreeMap;

const EXCHANGES: &str = "exchanges.jsonl.gz";
const RECORDS: &str = "records.jsonl";
const TABLE: &str = "records.csv";
const FILES: [&str; 8] =
    ["steps.jsonl", "receipt.json", "report.json", "source.json", EXCHANGES, RECORDS, TABLE, SUMS];

const FORMATS: [&str; 4] = [
    "format = 'csv'",
    "format = 'ndjson'",
    "records = 'data'\nkey_field = 'id'",
    "format = 'csv'\nunwrap = 'result.text'",
];

thread_local! {
    static HONEST: RefCell<BTreeMap<(String, u8), Folder>> = RefCell::default();
}

pub fn fuzz(input: &str) {
    let (head, texts) = input.split_once('\x0c').unwrap_or((input, ""));
    let mut lines = head.split('\n');
    let Some(&[choice, stop, ..]) = lines.next().map(str::as_bytes) else { return };
    let most_pages = [1, 2, 3, 30][usize::from(stop % 4)];
    let intact = if texts.is_empty() {
        HONEST.with_borrow_mut(|made| {
            let (source, walk) =
                (api::source(choice), |(source, _): &(String, u8)| write(source, most_pages, api::answer));
            made.entry((source, most_pages)).or_insert_with_key(walk).clone()
        })
    } else {
        let format = FORMATS[usize::from(choice) % FORMATS.len()];
        let source = format!("url = '{ORIGIN}/things'\nretry.times = 0\npaging.style = 'link'\n{format}");
        let mut replies = Replies::new(texts);
        write(&source, most_pages.min(6), |request| replies.answer(request))
    };
    let mut altered = intact.clone();
    lines.for_each(|edit| alter(&mut altered, edit));
    let (report, _) = read(replay, &[("receipt", &altered)]);
    let is_kept = |file: &str| altered.0[file] == intact.0[file];
    if report["error"].is_null() && is_kept(EXCHANGES) && is_kept("receipt.json") {
        assert!(is_kept(RECORDS) && is_kept(TABLE), "altered records replay as {report}");
    }
    if report["complete"] == true && is_kept(EXCHANGES) && texts.is_empty() {
        assert_eq!(
            altered.0[RECORDS].lines().count(),
            api::RECORDS,
            "a part of the list replays as {report}"
        );
    }
    check_diff(&intact, &altered);
    check_csv(&altered);
}

/// Walks, and gives the receipt, which must replay to the walk's own report and records.
fn write(source: &str, most_pages: u8, api: impl FnMut(&Request) -> Response) -> Folder {
    let options = json!({"receipt": true, "key": KEY, "max_pages": most_pages, "max_time": "20s"});
    let mut host = Host::new();
    let report = host.run(|platform| collect(platform, source, &options.to_string()), api);
    assert!(host.receipt.0.contains_key(SUMS), "no receipt was written: {report}");
    let (replayed, _) = read(replay, &[("receipt", &host.receipt)]);
    assert_eq!(replayed["complete"], report["complete"], "{report} replays as {replayed}");
    assert_eq!(host.receipt.0.get(RECORDS).map_or(0, |text| text.lines().count()), host.records.len());
    host.receipt
}

/// The result of an operation that may only read `folders`, and all that it emits.
fn read(
    operation: fn(Box<dyn Platform>, &str) -> Result<Run, Error>,
    folders: &[(&str, &Folder)],
) -> (Value, String) {
    let mut run = operation(Box::<Surroundings>::default(), "{}").expect("valid options");
    let (mut event, mut emitted) = (Event::Proceed, String::new());
    loop {
        match run.advance(std::mem::replace(&mut event, Event::Proceed)) {
            Step::Load(key) => {
                let (name, key) = key.split_once('/').expect("a folder");
                event = folders.iter().find(|(it, _)| *it == name).expect("a given folder").1.load(key);
            }
            Step::Emit(text) => emitted += &text,
            Step::Log(_) => {}
            Step::Done(result) => return (serde_json::from_str(&result).unwrap_or_default(), emitted),
            other => panic!("reading a receipt takes the step {other:?}"),
        }
    }
}

fn alter(receipt: &mut Folder, edit: &str) {
    let Some((&[file, line], edit)) = edit.split_at_checked(2).map(|(at, edit)| (at.as_bytes(), edit)) else {
        return;
    };
    let file = FILES[usize::from(file) % FILES.len()];
    let text = &receipt.0[file];
    let mut lines: Vec<Vec<u8>> = match serde_json::from_str::<Value>(text) {
        Ok(whole) if file.ends_with(".json") => vec![whole.to_string().into()],
        _ => text.split_terminator('\n').map(Into::into).collect(),
    };
    let at = usize::from(line) % lines.len().max(1);
    match (lines.get_mut(at), edit) {
        (None, _) => lines.push(edit.into()),
        (Some(_), "-") => drop(lines.remove(at)),
        (Some(_), "+") => lines.insert(at, lines[at].clone()),
        (Some(line), _) => forge::edit(line, edit),
    }
    receipt.0.insert(file.into(), lines.iter().map(|line| String::from_utf8_lossy(line) + "\n").collect());
    if file != SUMS {
        receipt.renew_checksums();
    }
}

/// The same records do not differ, and what is added one way round is removed the other.
fn check_diff(old: &Folder, new: &Folder) {
    let (forth, lines) = read(diff, &[("old", old), ("new", new)]);
    if !forth["error"].is_null() {
        return assert!(old != new, "an intact receipt cannot be compared: {forth}");
    }
    lines.split_terminator('\n').for_each(assert_json);
    assert_eq!(forth["differences"], lines.split_terminator('\n').count());
    if old == new {
        return assert_eq!(lines, "");
    }
    let (back, _) = read(diff, &[("old", new), ("new", old)]);
    let counts = |result: &Value, names: [&str; 3]| names.map(|name| result["counts"][name].clone());
    assert_eq!(
        counts(&forth, ["added", "not_seen", "changed"]),
        counts(&back, ["removed", "first_seen", "changed"])
    );
}

/// The CSV reads back as a row for each record, all of one width, and no formula.
fn check_csv(folder: &Folder) {
    let (result, text) = read(to_csv, &[("input", folder)]);
    if !result["error"].is_null() || folder.0[RECORDS].is_empty() {
        return;
    }
    let rows: Vec<_> = Rows::new(&text, b',').map(|row| row.expect("closed quotes").1).collect();
    assert!(rows.iter().all(|row| row.len() == rows[0].len()), "the rows' widths differ: {text:?}");
    assert_eq!(rows.len(), 1 + folder.0[RECORDS].lines().count(), "{text:?}");
    for cell in rows.iter().flatten().filter(|cell| cell.parse::<f64>().is_err()) {
        assert!(!cell.trim_start().starts_with(['=', '+', '-', '@']), "a spreadsheet would run {cell:?}");
    }
}
