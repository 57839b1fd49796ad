//! Finds the list in a tool's result, wherever the server put it, and writes it as one JSON page.

use super::profile::CURSOR_HOLE;
use super::{Tool, words};
use lastpage_author::trying::names::has;
use lastpage_formats::json::{Json, Type, object, splice};
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::{excerpt, plain};
use lastpage_formats::{csv, to_json, without_byte_order_mark};
use lastpage_judge::read::envelope::names_next;
use lastpage_source::digest;
use lastpage_walk::run::Response;

/// The header that holds the text around the data, so that rules can read it.
pub const PROSE: &str = "lastpage-prose";
/// The header that holds a cursor which was found in that text.
const PROSE_CURSOR: &str = "next-cursor";
const MCP_KEYS: &str = "content structuredContent isError _meta resultType";
const CURSOR_COLUMNS: &str = "cursor pagetoken pagecursor continuationtoken marker";
const LONGEST_COLUMN_NAME: usize = 64;
/// What the words of an error say of it, as the status that an API would have sent. The first to fit wins.
const STATUSES: [(u16, &[&str]); 6] = [
    (429, &["429", "rate limit", "ratelimit", "too many requests", "throttl"]),
    (401, &["401", "unauthori", "unauthenticated", "authentication"]),
    (403, &["403", "forbidden", "denied", "permission"]),
    (410, &["expired", "invalid cursor"]),
    (503, &["500", "502", "503", "504", "unavailable", "timed out", "timeout", "connection"]),
    (404, &["404", "not found", "out of range", "invalid page"]),
];
/// How a result in words begins when it means that there are no records.
const NOTHING_FOUND: &str = "no none null nothing 0";

/// The response that a walk would have got, had the tool been an API.
pub fn response(tool: &Tool, sent: &Response) -> Response {
    let text = sent.body.as_deref().unwrap_or("");
    let result = Json::parse(text).unwrap_or(Json::trusted("null"));
    if sent.status != 200 || is_an_error(&result) {
        let status = if matches!(sent.status, 200 | 500) { status_of(text) } else { sent.status };
        return Response { status, headers: Vec::new(), body: Some(text.into()) };
    }
    let mut found = Found::default();
    found.take_result(tool, &result);
    let (prose, data) = (found.prose.join(" "), found.merged());
    let is_nothing = prose.len() < 200
        && prose.split_whitespace().next().is_none_or(|word| has(NOTHING_FOUND, &plain(word)));
    let mut headers = Vec::new();
    if let Some(cursor) = words(&tool.profile["cursor_pattern"]).find_map(|pattern| in_prose(pattern, &prose))
    {
        headers.push((PROSE_CURSOR.into(), cursor.into()));
    }
    headers.extend((!prose.is_empty()).then(|| (PROSE.into(), excerpt(&prose, 2000))));
    // Past its last page, an API would say 404. The judge believes that only after a short page.
    let status = if data.is_none() && found.documents.is_empty() && is_nothing { 404 } else { 200 };
    Response { status, headers, body: Some(data.unwrap_or_default()) }
}

fn is_mcp(result: &Json) -> bool {
    let has_blocks = result.get("content").is_some_and(|blocks| {
        blocks.kind() == Type::Array && blocks.children().iter().all(|(_, block)| block.get("type").is_some())
    });
    let is_known = |(key, _): &(Cow<str>, Json)| has(MCP_KEYS, key);
    // A function's page may well have a list called `content`, but then it has a flag or a total too.
    let has_a_known_part = has_blocks || result.get("structuredContent").is_some();
    let has_only_text =
        |(_, block): &(Cow<str>, Json)| block.get("id").is_none() && block.get("text").is_some();
    let is_all_text =
        result.get("content").is_some_and(|it| !it.is_blank() && it.children().iter().all(has_only_text));
    has_a_known_part && (is_all_text || result.children().iter().all(is_known))
}

pub fn is_an_error(result: &Json) -> bool {
    result.get("isError").and_then(Json::flag) == Some(true)
}

/// A result by which the server asks the client for something, and is then called again.
pub fn is_unfinished(result: &Json) -> bool {
    result.get("resultType").is_some_and(|kind| kind.text() == "input_required")
}

fn status_of(error: &str) -> u16 {
    let text = error.to_lowercase();
    let says = |sign: &&str| match sign.starts_with(char::is_numeric) {
        true => text.split(|c: char| !c.is_alphanumeric()).any(|word| word == *sign),
        false => text.contains(sign),
    };
    STATUSES.iter().find(|(_, signs)| signs.iter().any(says)).map_or(400, |(status, _)| *status)
}

/// The text where `pattern` has its hole. With nothing after the hole, it ends at a space.
fn in_prose<'t>(pattern: &str, prose: &'t str) -> Option<&'t str> {
    let (before, after) = pattern.split_once(CURSOR_HOLE)?;
    let (_, rest) = prose.rsplit_once(before)?;
    if after.is_empty() { rest.split_whitespace().next() } else { Some(rest.split_once(after)?.0) }
}

#[derive(Default)]
struct Found {
    /// JSON lists and objects.
    documents: Vec<String>,
    prose: Vec<String>,
    /// It has an image or a file, which a page of records would lose.
    has_more_than_text: bool,
}

impl Found {
    fn take_result(&mut self, tool: &Tool, result: &Json) {
        if !is_mcp(result) {
            return self.take_value(tool, result);
        }
        for (_, block) in result.get("content").map_or(&[][..], Json::children) {
            match block.get("text") {
                Some(text) => self.take_text(tool, &text.text()),
                None => self.has_more_than_text = true,
            }
        }
        let Some(structured) = result.get("structuredContent") else { return };
        let mut inner = Self::default();
        inner.take_value(tool, structured);
        // The text should only repeat it, but sometimes this half is a mere summary.
        if self.documents.is_empty() || inner.documents.iter().any(|it| holds_a_list(&Json::trusted(it))) {
            self.documents = inner.documents;
        }
    }

    fn take_value(&mut self, tool: &Tool, value: &Json) {
        match (value.kind(), value.children()) {
            (Type::String, _) => self.take_text(tool, &value.text()),
            // SDKs put a result that is text into an object, under one name.
            (Type::Object, [(name, only)]) if only.kind() == Type::String && !name.starts_with("err") => {
                self.take_value(tool, only)
            }
            (Type::Object | Type::Array, _) => self.take_document(value),
            _ => self.prose.push(value.raw().into()),
        }
    }

    /// One member may be a string that holds the list, beside the members that say how it pages.
    fn take_document(&mut self, document: &Json) {
        let opened =
            document.children().iter().filter(|_| document.kind() == Type::Object && !holds_a_list(document));
        let mut inner = opened.map(|(name, member)| (name, member.text()));
        let inner = inner.find(|(_, text)| Json::parse(text).is_ok_and(|it| holds_a_list(&it)));
        let text = inner.map(|(name, text)| splice(document.raw(), &[name], Some(text.trim())));
        self.documents.push(text.unwrap_or_else(|| document.raw().into()));
    }

    fn take_text(&mut self, tool: &Tool, text: &str) {
        let text = without_byte_order_mark(text).trim();
        let (before, inside, after) =
            fenced(text).or_else(|| on_its_own_lines(text)).unwrap_or(("", text, ""));
        match Json::parse(inside) {
            Ok(value) if inside.starts_with(['{', '[', '"']) => self.take_value(tool, &value),
            _ => match table(tool, inside) {
                Some(page) => self.documents.push(page),
                None => return self.prose.extend((!text.is_empty()).then(|| text.into())),
            },
        }
        self.prose
            .extend([before, after].iter().map(|it| it.trim()).filter(|it| !it.is_empty()).map(Into::into));
    }

    /// The documents as one. None if they do not make one page.
    fn merged(&self) -> Option<String> {
        let documents: Vec<_> = self.documents.iter().map(|text| Json::trusted(text)).collect();
        let shares_a_name =
            |left: &Json, right: &Json| left.children().iter().any(|(name, _)| right.get(name).is_some());
        match &documents[..] {
            _ if self.has_more_than_text => None,
            [only] => Some(only.raw().into()),
            // Some SDKs write each record of a list as a block of its own.
            [first, others @ ..] if others.iter().all(|other| shares_a_name(first, other)) => {
                (!documents.iter().all(is_a_page)).then(|| format!("[{}]", self.documents.join(",")))
            }
            [list, rest] | [rest, list] if list.kind() == Type::Array && rest.kind() == Type::Object => {
                rest.get("items").is_none().then(|| splice(rest.raw(), &["items"], Some(list.raw())))
            }
            _ => None,
        }
    }
}

fn holds_a_list(value: &Json) -> bool {
    let is_a_list = |it: &Json| it.kind() == Type::Array;
    let has_one = |it: &Json| is_a_list(it) || it.children().iter().any(|(_, child)| is_a_list(child));
    has_one(value) || value.children().iter().any(|(_, child)| has_one(child))
}

fn is_a_page(value: &Json) -> bool {
    holds_a_list(value) && value.get("id").is_none()
}

/// The text before, in and after its one Markdown fence.
fn fenced(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once("```").filter(|_| !text.starts_with(['{', '[', '"']))?;
    let (inside, after) = rest.split_once('\n')?.1.rsplit_once("```")?;
    // A document that merely quotes some JSON is no page.
    (before.len() + after.len() <= inside.len().max(400)).then(|| (before, inside.trim(), after))
}

/// The text before, in and after JSON that starts a line, or follows a colon on the first one.
fn on_its_own_lines(text: &str) -> Option<(&str, &str, &str)> {
    let (start, end) = (text.find(['{', '['])?, text.rfind(['}', ']'])? + 1);
    let (before, inside, after) = (&text[..start], text.get(start..end)?, &text[end..]);
    let starts_well = before.is_empty()
        || before.ends_with('\n')
        || !before.contains('\n') && before.trim_end().ends_with(':');
    let is_most_of_it = before.len() + after.len() <= inside.len().max(200);
    let ends_well = after.is_empty() || after.starts_with(['\n', '\r']);
    (starts_well && ends_well && is_most_of_it && Json::parse(inside).is_ok())
        .then_some((before, inside, after))
}

/// CSV as a page. Nearly any text is CSV of some kind, so its header must look like one.
fn table(tool: &Tool, text: &str) -> Option<String> {
    let (columns, rows) = csv::to_json_text(text).ok()?;
    let is_a_name = |name: &String| {
        let has_only_words = name.chars().all(|c| c.is_alphanumeric() || " _-.#/()@".contains(c));
        let is_short = name.len() <= LONGEST_COLUMN_NAME && name.split(' ').count() <= 3;
        has_only_words
            && is_short
            && name.starts_with(|c: char| !c.is_numeric() && c != ' ')
            && !name.ends_with('.')
    };
    let reports_an_error = columns.len() <= 3 && columns.iter().any(|name| plain(name) == "error");
    if columns.len() < 2 || !columns.iter().all(is_a_name) || reports_an_error {
        return None;
    }
    // Under a name made of its columns, a table with other columns cannot pass for a page of this one.
    let name = format!("rows_{}", &digest(&columns.join(","))[..8]);
    let list = Json::trusted(&rows);
    let Some(((_, last), others)) = list.children().split_last() else {
        return Some(object([(name.as_str(), rows.as_str().into())]));
    };
    let is_the_cursor = |column: &&String| {
        let is_named_so = has(CURSOR_COLUMNS, &plain(column)) || names_next(&plain(column));
        is_named_so && others.iter().all(|(_, row)| row.get(column).is_none_or(Json::is_blank))
    };
    let Some(column) =
        columns.iter().find(is_the_cursor).filter(|_| tool.signature.cursors().next().is_some())
    else {
        return Some(object([(name.as_str(), rows.as_str().into())]));
    };
    let records: Vec<_> = list.children().iter().map(|(_, row)| splice(row.raw(), &[column], None)).collect();
    let cursor = last.get(column).map_or_else(|| to_json(""), |cursor| cursor.raw().into());
    Some(object([(name.as_str(), format!("[{}]", records.join(",")).into()), ("next_cursor", cursor.into())]))
}
