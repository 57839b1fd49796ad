//! Finds the list in a tool's result, wherever the server put it, and writes it as one JSON page.

use super::profile::CURSOR_HOLE;
use super::signs::{self, says_nothing_found, status_of};
use super::{Tool, words};
use lastpage_author::trying::names::has;
use lastpage_author::trying::survey;
use lastpage_formats::json::{Json, Type, object, splice};
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::{excerpt, plain};
use lastpage_formats::{csv, to_json, without_byte_order_mark};
use lastpage_judge::read::envelope::{MAYBE_CURSORS, MORE_FLAGS, TOTALS, names_next};
use lastpage_source::digest;
use lastpage_walk::run::Response;

/// The header that holds the text around the data, so that rules can read it.
pub const PROSE: &str = "lastpage-prose";
/// The header that holds a cursor which was found in that text.
const PROSE_CURSOR: &str = "next-cursor";
const MCP_KEYS: &str = "content structuredContent isError _meta resultType";
const CURSOR_COLUMNS: &str = "cursor pagetoken pagecursor continuationtoken marker";
const LONGEST_COLUMN_NAME: usize = 64;
/// Holds a list that came bare, so that a page has one shape whether or not anything stands beside it.
pub const BARE_LIST: &str = "lastpage_items";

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
    let said = data.as_deref().map_or(Ok(Vec::new()), |page| signs::read(&Json::trusted(page), &prose));
    let mut headers: Vec<_> = match said {
        Ok(said) => said.into_iter().map(|(name, value)| (name.into(), value)).collect(),
        Err(status) => return Response { status, headers: Vec::new(), body: data },
    };
    if let Some(cursor) = words(&tool.profile["cursor_pattern"]).find_map(|pattern| in_prose(pattern, &prose))
    {
        headers.push((PROSE_CURSOR.into(), cursor.into()));
    }
    headers.extend((!prose.is_empty()).then(|| (PROSE.into(), excerpt(&prose, 2000))));
    // Past its last page, an API would say 404. The judge believes that only after a short page.
    let is_nothing = found.documents.is_empty() && !found.has_more_than_text && says_nothing_found(&prose);
    let status = if is_nothing { 404 } else { 200 };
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
    /// Objects that are not the page, and may say how it goes on.
    asides: Vec<String>,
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
        for holder in [Some(result), result.get("_meta")].into_iter().flatten() {
            let members = holder.children().iter().filter(|(name, _)| is_about_paging(name));
            self.asides.push(object(members.map(|(name, value)| (name.as_ref(), value.raw().into()))));
        }
        let Some(structured) = result.get("structuredContent") else { return };
        let mut other = Self::default();
        other.take_value(tool, structured);
        // The two halves should be the same, but either may be a mere summary, or alone have the cursor.
        if other.length() >= self.length() && !other.documents.is_empty() {
            core::mem::swap(&mut self.documents, &mut other.documents);
        }
        // The text may also be the one record of a list, whose fields say nothing of the page.
        let envelope = other
            .documents
            .pop()
            .filter(|it| other.documents.is_empty() && Json::trusted(it).get("id").is_none());
        self.asides.extend(other.asides.into_iter().chain(envelope));
    }

    /// Of the longest list in the page. None if there is no list.
    fn length(&self) -> Option<usize> {
        let page = self.merged()?;
        let page = Json::trusted(&page);
        let fields = survey::fields(&page);
        fields.iter().filter(|it| it.value.kind() == Type::Array).map(|it| it.value.children().len()).max()
    }

    fn take_value(&mut self, tool: &Tool, value: &Json) {
        match (value.kind(), value.children()) {
            (Type::String, _) => self.take_text(tool, &value.text()),
            (Type::Object, members @ [_, ..])
                if !holds_a_list(value) && members.iter().all(|(name, _)| is_about_paging(name)) =>
            {
                self.asides.push(value.raw().into())
            }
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
            _ if inside.lines().all(|line| line.starts_with('{') && Json::parse(line).is_ok())
                && !inside.is_empty() =>
            {
                self.documents.extend(inside.lines().map(Into::into))
            }
            _ => match table(tool, inside) {
                Some(page) => self.documents.push(page),
                None => return self.prose.extend((!text.is_empty()).then(|| text.into())),
            },
        }
        self.prose
            .extend([before, after].iter().map(|it| it.trim()).filter(|it| !it.is_empty()).map(Into::into));
    }

    /// The documents as one object. None if they do not make one page.
    fn merged(&self) -> Option<String> {
        let documents: Vec<_> = self.documents.iter().map(|text| Json::trusted(text)).collect();
        let shares_a_name =
            |left: &Json, right: &Json| left.children().iter().any(|(name, _)| right.get(name).is_some());
        let (page, beside) = match &documents[..] {
            _ if self.has_more_than_text => return None,
            [only] => (only.raw().to_owned(), None),
            // Some SDKs write each record of a list as a block of its own.
            [first, others @ ..] if others.iter().all(|other| shares_a_name(first, other)) => {
                let are_records = !documents.iter().all(is_a_page);
                (are_records.then(|| format!("[{}]", self.documents.join(",")))?, None)
            }
            [page, rest] | [rest, page] if holds_a_list(page) && !holds_a_list(rest) => {
                (page.raw().into(), Some(rest.raw()))
            }
            _ => return None,
        };
        let mut page = if page.starts_with('[') { object([(BARE_LIST, page.into())]) } else { page };
        for aside in beside.into_iter().chain(self.asides.iter().map(String::as_str)).map(Json::trusted) {
            let members =
                aside.children().iter().filter(|(_, it)| aside.kind() == Type::Object && !holds_a_list(it));
            for (name, value) in members {
                if Json::trusted(&page).get(name).is_none() {
                    page = splice(&page, &[name], Some(value.raw()));
                }
            }
        }
        Some(page)
    }
}

fn is_about_paging(name: &str) -> bool {
    let name = plain(name);
    let is_known = [MAYBE_CURSORS, MORE_FLAGS, TOTALS].iter().any(|names| names.contains(&name.as_str()));
    is_known || names_next(&name) || name.starts_with("pag")
}

fn holds_a_list(value: &Json) -> bool {
    let is_a_list = |it: &Json| it.kind() == Type::Array;
    let has_one = |it: &Json| is_a_list(it) || it.children().iter().any(|(_, child)| is_a_list(child));
    has_one(value) || value.children().iter().any(|(_, child)| has_one(child))
}

fn is_a_page(value: &Json) -> bool {
    let holds_records =
        |it: &Json| it.children().first().is_some_and(|(_, item)| item.kind() == Type::Object);
    let has_records = holds_records(value) || value.children().iter().any(|(_, child)| holds_records(child));
    has_records && value.get("id").is_none()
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
