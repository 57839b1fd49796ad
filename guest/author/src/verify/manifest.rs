//! Reads a trusted export as people save it: CSV, JSON, JSON Lines, or one id a line.

use super::rows::Manifest;
use super::spelling::{clean_cell, manifest_id, record_id};
use lastpage_formats::csv::{Rows, SEPARATORS};
use lastpage_formats::json::{Json, Type};
use lastpage_formats::path::Path;
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::{excerpt, plain};
use lastpage_formats::{to_json, without_byte_order_mark};

const MOST_BYTES: usize = 256 << 20;
/// How far down the header may be.
const MOST_TITLE_ROWS: usize = 30;

type Parsed<T> = Result<T, String>;

/// `id` names the id's columns, and `records` is where an API response would have its list.
pub fn read(text: &str, id: &[Path], records: &[Path]) -> Parsed<Manifest> {
    if text.len() > MOST_BYTES {
        return Err("it is over 256 MiB".into());
    }
    let text = without_byte_order_mark(text);
    let start = text.trim_start();
    // A GUID in braces is an id, not JSON.
    let is_json = start.starts_with('[')
        || start.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with(['"', '}']));
    if is_json { json_rows(text, id, records) } else { table_rows(text, id) }
}

fn json_rows(text: &str, id: &[Path], records: &[Path]) -> Parsed<Manifest> {
    let (mut manifest, mut line, mut counted) = (Manifest::default(), 1, 0);
    let mut add = |item: &str| {
        let offset = item.as_ptr().addr() - text.as_ptr().addr();
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..offset]).count();
        counted = offset;
        let item = Json::trusted(item);
        if item.is_blank() {
            return Ok(());
        }
        let id = json_id(&item, id).ok_or_else(|| {
            format!("the record on line {line} has no {}. Name the id with --id-column", names(id))
        })?;
        let members = item.children().iter().filter(|_| item.kind() == Type::Object);
        members.for_each(|(name, value)| manifest.add_cell(name, value.raw()));
        manifest.end_row(&id, line)
    };
    let values = serde_json::Deserializer::from_str(text).into_iter::<&serde_json::value::RawValue>();
    for value in values {
        let value = Json::trusted(value.map_err(|error| format!("it is not valid JSON: {error}"))?.get());
        let list = match value.kind() {
            Type::Array => Some(&value),
            Type::Object if value.raw().len() == text.trim().len() && json_id(&value, id).is_none() => {
                list_in(&value, records)
            }
            _ => None,
        };
        let Some(list) = list else {
            add(value.raw())?;
            continue;
        };
        let mut outcome = Ok(());
        list.each_raw_child(|_, item| {
            outcome = core::mem::replace(&mut outcome, Ok(())).and_then(|()| add(item))
        });
        outcome?;
    }
    Ok(manifest)
}

/// The records of a saved API response.
fn list_in<'j, 'a>(response: &'j Json<'a>, records: &[Path]) -> Option<&'j Json<'a>> {
    let is_list = |value: &&Json| value.kind() == Type::Array;
    let mut lists = response.children().iter().map(|(_, child)| child).filter(is_list);
    let only_list = lists.next().filter(|_| lists.next().is_none());
    records.iter().find_map(|path| path.find(response)).filter(is_list).or(only_list)
}

fn json_id(item: &Json, id: &[Path]) -> Option<String> {
    if !matches!(item.kind(), Type::Object | Type::Array) {
        return (id.len() == 1).then(|| item.text().trim().into());
    }
    let by_name =
        |path: &Path| item.children().iter().find(|(name, _)| is_called(path, name)).map(|(_, value)| value);
    record_id(id.iter().map(|path| path.find(item).or_else(|| by_name(path))))
}

/// A column may have the id's path or its last part as its name, in any letter case.
fn is_called(path: &Path, name: &str) -> bool {
    let name = plain(name);
    let spellings =
        path.as_str().split('|').flat_map(|route| [route, route.rsplit('.').next().unwrap_or(route)]);
    !name.is_empty()
        && spellings.map(plain).any(|spelling| spelling == name || spelling.is_empty() && name == "id")
}

fn names(id: &[Path]) -> String {
    id.iter().map(|path| format!("`{path}`")).collect::<Vec<_>>().join(" and ")
}

fn table_rows(text: &str, id: &[Path]) -> Parsed<Manifest> {
    let is_header = |cells: &[String]| id.iter().all(|path| cells.iter().any(|cell| is_called(path, cell)));
    let header_width = |separator| {
        let mut top = rows(text, separator).map_while(Result::ok).take(MOST_TITLE_ROWS);
        top.find(|(_, cells)| is_header(cells)).map(|(_, cells)| cells.len())
    };
    // Of equals, the last wins: so the comma, which a one-column file also reads under.
    let found = SEPARATORS
        .into_iter()
        .rev()
        .filter_map(|separator| Some((header_width(separator)?, separator)))
        .max_by_key(|(width, _)| *width);
    let Some((width, separator)) = found else { return id_lines(text, id) };
    let mut rows = rows(text, if width == 1 { b'\x1f' } else { separator });
    let header = rows
        .by_ref()
        .map_while(Result::ok)
        .map(|(_, cells)| cells)
        .find(|cells| is_header(cells))
        .unwrap_or_default();
    let column = |path: &Path| match (0..header.len())
        .filter(|at| is_called(path, &header[*at]))
        .collect::<Vec<_>>()[..]
    {
        [at] => Ok(at),
        _ => Err(format!("several columns could be the id `{path}`. Rename all but one")),
    };
    let id_columns = id.iter().map(column).collect::<Parsed<Vec<_>>>()?;
    let mut manifest = Manifest::default();
    let mut rows = rows.filter(|row| !row.as_ref().is_ok_and(|(_, cells)| *cells == header)).peekable();
    while let Some(row) = rows.next() {
        let (line, mut cells) = row?;
        if cells.iter().skip(header.len()).any(|cell| !cell.is_empty()) {
            return Err(format!(
                "line {line} has more cells than the header. Is a separator inside a value that has no quotes?"
            ));
        }
        cells.resize(header.len(), String::new());
        let parts =
            id_columns.iter().map(|at| manifest_id(&cells[*at]).map_err(|why| format!("line {line}: {why}")));
        let id = parts.collect::<Parsed<Vec<_>>>()?.join("\t");
        if rows.peek().is_none() && ["total", "totals", "grandtotal", "sum"].contains(&plain(&id).as_str()) {
            break;
        }
        let compared = (0..header.len()).filter(|at| !id_columns.contains(at) && !header[*at].is_empty());
        compared.for_each(|at| manifest.add_cell(&header[at], &to_json(&cells[at])));
        manifest.end_row(&id, line)?;
    }
    Ok(manifest)
}

fn id_lines(text: &str, id: &[Path]) -> Parsed<Manifest> {
    let shapes: [fn(&str) -> bool; 3] = [
        |text| text.contains(' '),
        |text| text.contains(char::is_alphabetic),
        |text| !text.contains(char::is_numeric),
    ];
    // How many lines there are, how many have each separator, and how many have each shape.
    let (mut count, mut separated, mut shaped) = (0, [0; SEPARATORS.len()], [0; 3]);
    let (mut manifest, mut first, mut bad_id) = (Manifest::default(), None, None);
    for row in rows(text, b'\x1f') {
        let (line, text) = row.map(|(line, cells)| (line, cells.concat()))?;
        let text = text.trim_end_matches([',', ';']);
        if text.is_empty() {
            continue;
        }
        if text.contains("\":") {
            return Err(format!(
                "line {line} looks like JSON, but the file does not start as JSON. Remove what comes before it"
            ));
        }
        count += 1;
        (0..SEPARATORS.len())
            .for_each(|at| separated[at] += usize::from(text.contains(char::from(SEPARATORS[at]))));
        (0..shapes.len()).for_each(|at| shaped[at] += usize::from(shapes[at](text)));
        first.get_or_insert_with(|| (line, text.to_owned()));
        match manifest_id(text) {
            Ok(id) => manifest.end_row(&id, line)?,
            Err(why) => bad_id = bad_id.or(Some(format!("line {line}: {why}"))),
        }
    }
    if id.len() > 1 || separated.iter().any(|lines| lines * 2 > count) {
        return Err(format!("no column is called {}. Name the id's column with --id-column", names(id)));
    }
    // A first line of another shape than all the rest is a title, or else an odd id.
    if let Some((line, first)) = first
        && count > 1
        && shapes.iter().zip(shaped).any(|(shape, lines)| shape(&first) && lines == 1)
    {
        let first = excerpt(&first, 60);
        return Err(format!(
            "line {line}, `{first}`, may be a title, a header or an id. Put a line that says {} above the ids, or name the header with --id-column",
            names(id)
        ));
    }
    bad_id.map_or(Ok(manifest), Err)
}

/// The rows of CSV that are not empty, each with its line and its cleaned cells.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Parsed<(usize, Vec<String>)>> {
    let cleaned = |(line, cells): (usize, Vec<String>)| {
        (line, cells.iter().map(|cell| clean_cell(cell)).collect::<Vec<_>>())
    };
    let rows = Rows::new(text, separator).map(move |row| row.map(cleaned));
    rows.filter(|row| !row.as_ref().is_ok_and(|(_, cells)| cells.iter().all(String::is_empty)))
}
