//! Records as CSV that a spreadsheet opens safely. Each nested field is a column.

use crate::folder::{Folder, RECORDS, Reader};
use lastpage_formats::json::{Json, Type, object};
use lastpage_formats::prelude::*;
use lastpage_source::{Error, Options};
use lastpage_walk::run::{Event, Platform, Run, Step};

/// Without it, Excel does not take the file for UTF-8.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";
/// Records that are keyed by their data would otherwise get a column for each key.
const MOST_COLUMNS: usize = 500;
const LONGEST_NAME: usize = 200;
const DEEPEST: usize = 8;
/// Holds, as JSON, the fields that have no column.
const OTHERS: &str = "(other fields)";
const ROWS_BYTES: usize = 256 << 10;

/// Gives `take` the dotted name and the JSON text of each field that is not opened further.
pub fn each_field<'a>(record: &Json<'a>, take: &mut dyn FnMut(&str, &'a str)) {
    match record.kind() {
        Type::Object => each_member(record, &mut String::new(), 1, take),
        _ => take("value", record.raw()),
    }
}

fn each_member<'a>(holder: &Json<'a>, path: &mut String, depth: usize, take: &mut dyn FnMut(&str, &'a str)) {
    let length = path.len();
    holder.each_raw_child(|name, text| {
        let opens = text.as_bytes()[0] == b'{' && depth < DEEPEST && !Json::trusted(text).is_blank();
        if depth == 1 && !opens {
            return take(name, text);
        }
        path.push_str(name);
        if opens {
            path.push('.');
            each_member(&Json::trusted(text), path, depth + 1, take);
        } else {
            take(path, text);
        }
        path.truncate(length);
    });
}

/// Records mostly have their fields in one order, so the search starts after the last find.
fn find(columns: &[String], name: &str, next: &mut usize) -> Option<usize> {
    let at = (*next..columns.len()).chain(0..*next).find(|at| columns[*at] == name)?;
    *next = at + 1;
    Some(at)
}

/// Finds the columns that some records need.
#[derive(Default)]
pub struct Survey {
    columns: Vec<String>,
    /// For each column, the last record in which it had a value, counted from 1.
    last_filled: Vec<u64>,
    records: u64,
    has_others: bool,
}

impl Survey {
    pub fn add(&mut self, record: &Json) {
        let mut next = 0;
        self.records += 1;
        each_field(record, &mut |name, text| {
            let at = find(&self.columns, name, &mut next).unwrap_or(self.columns.len());
            if at == MOST_COLUMNS || name.len() > LONGEST_NAME || name == OTHERS {
                return self.has_others = true;
            }
            if at == self.columns.len() {
                self.columns.push(name.into());
                self.last_filled.push(0);
            }
            if text != "null" {
                // A field named `a.b` and a nested one can share a name.
                self.has_others |=
                    core::mem::replace(&mut self.last_filled[at], self.records) == self.records;
            }
        });
    }

    pub fn table(self) -> Table {
        // An object that is sometimes null needs no column beside those of its fields.
        let has_fields = |name: &String| self.columns.iter().any(|it| it.starts_with(&format!("{name}.")));
        let is_needed = |(name, filled): &(&String, &u64)| **filled > 0 || !has_fields(name);
        let needed =
            self.columns.iter().zip(&self.last_filled).filter(is_needed).map(|(name, _)| name.clone());
        Table::new(needed.chain(self.has_others.then(|| OTHERS.into())).collect())
    }
}

pub struct Table {
    pub columns: Vec<String>,
}

impl Table {
    pub fn new(mut columns: Vec<String>) -> Self {
        columns.truncate(MOST_COLUMNS + 1);
        Self { columns }
    }

    pub fn header(&self) -> String {
        let mut header = String::new();
        for (at, name) in self.columns.iter().enumerate() {
            write_text(name, &mut header);
            header.push_str(if at + 1 < self.columns.len() { "," } else { "\r\n" });
        }
        header
    }

    pub fn write_row(&self, record: &Json, out: &mut String) {
        let (mut cells, mut others, mut next) = (vec![""; self.columns.len()], Vec::new(), 0);
        each_field(record, &mut |name, text| match find(&self.columns, name, &mut next) {
            _ if text == "null" => {}
            Some(at) if cells[at].is_empty() && name != OTHERS => cells[at] = text,
            _ => others.push((name.to_owned(), text)),
        });
        let others =
            (!others.is_empty()).then(|| object(others.iter().map(|(name, it)| (&**name, (*it).into()))));
        // A column that is missing from a receipt's list thus shows as a difference.
        if let Some(others) = &others {
            cells.truncate(cells.len() - usize::from(self.columns.last().is_some_and(|last| last == OTHERS)));
            cells.push(others);
        }
        let start = out.len();
        for (at, cell) in cells.iter().enumerate() {
            if at > 0 {
                out.push(',');
            }
            match cell.as_bytes().first() {
                Some(b'"' | b'[' | b'{') => write_text(&Json::trusted(cell).text(), out),
                _ => out.push_str(cell),
            }
        }
        // Readers skip a line that is quite empty.
        out.push_str(if out.len() == start { "\"\"\r\n" } else { "\r\n" });
    }

    /// The rows of the next few records. None at the end.
    pub async fn rows_of(&self, records: &mut Reader<'_>) -> Result<Option<String>, Error> {
        let mut rows = String::new();
        while rows.len() < ROWS_BYTES && records.has_more().await? {
            self.write_row(&Json::trusted(records.next_line().trim_ascii()), &mut rows);
        }
        Ok(Some(rows).filter(|rows| !rows.is_empty()))
    }
}

/// Every byte of a receipt's records passes through here at each replay, so it is written for speed.
fn write_text(text: &str, out: &mut String) {
    let bytes = text.as_bytes();
    let would_run = match bytes.first() {
        Some(b'\t' | b'\r') => true,
        Some(b'0'..=b'9' | b'A'..=b'z') => false,
        _ => text.trim_start().starts_with(['=', '+', '-', '@']),
    };
    // Where a spreadsheet splits at semicolons or tabs, the text after one would be a cell of its own.
    let mut plain = 0;
    while plain < bytes.len() && !matches!(bytes[plain], b'"' | b',' | b';' | ..b' ') {
        plain += 1;
    }
    let quote = if plain < bytes.len() { "\"" } else { "" };
    if quote.is_empty() && !would_run {
        return out.push_str(text);
    }
    out.extend([quote, if would_run { "'" } else { "" }]);
    let mut start = 0;
    for at in memchr::memchr_iter(b'"', bytes) {
        // The next piece begins with the same quote, which is thus doubled.
        out.push_str(&text[start..=at]);
        start = at;
    }
    out.extend([&text[start..], quote]);
}

pub fn to_csv(platform: Box<dyn Platform>, options: &str) -> Result<Run, Error> {
    Options::parse(options)?;
    Ok(Run::new(platform, |io| async move {
        let (input, mut survey) = (Folder { io: &io, name: "input" }, Survey::default());
        let mut records = input.open(RECORDS);
        while records.has_more().await? {
            let is_json = Json::parse(records.next_line()).map(|record| survey.add(&record));
            is_json.map_err(|_| records.mismatch("it is not JSON"))?;
        }
        let (table, mut records) = (survey.table(), input.open(RECORDS));
        let mut rows = Some(table.header());
        while let Some(text) = rows {
            if let Event::Failed { message, .. } = io.ask(Step::Emit(text)).await {
                return Err(Error::new("store_failed", message));
            }
            rows = table.rows_of(&mut records).await?;
        }
        Ok("{}".into())
    }))
}
