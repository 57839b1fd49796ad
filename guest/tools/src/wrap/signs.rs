//! Tools say in many ways that there is more, or that something went wrong. This puts those into the
//! headers and statuses that the judge knows from APIs.

use lastpage_author::trying::names::has;
use lastpage_author::trying::survey::{Field, fields};
use lastpage_formats::json::{Json, Type};
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::plain;

/// The header that is set if the page says that it is not whole.
pub const PARTIAL: &str = "lastpage-partial";
/// The judge holds this against a page that would otherwise be the last.
const MORE: &str = "truncated";

// Names in their `plain` form.
const MORE_IF_SET: &str = "partial ispartial capped iscapped limitreached wastruncated resultstruncated \
    remaining remainingcount omitted omittedcount";
const MORE_IF_FALSE: &str = "complete iscomplete";
const TOTALS: &str = "totalmatches totalmatched totalfound totalavailable";
const NOTES: &str = "warning warnings note notes notice message";
const MORE_PHRASES: [&str; 4] = ["more results", "more available", "more items", "more records"];
const CUT_PHRASES: [&str; 7] = [
    "truncated", "partial result", "are partial", "incomplete result", "be incomplete", "are incomplete",
    "were omitted",
];
const FAILURE_PHRASES: [&str; 8] = [
    "error:", "error fetching", "failed to", "unable to", "could not", "couldn't", "rate limit", "timed out",
];
/// What the words of an error say of it, as the status that an API would have sent. The first to fit wins.
const STATUSES: [(u16, &[&str]); 6] = [
    (429, &["429", "rate limit", "ratelimit", "too many requests", "throttl"]),
    (401, &["401", "unauthori", "unauthenticated", "authentication"]),
    (403, &["403", "forbidden", "denied", "permission"]),
    (410, &["expired", "invalid cursor"]),
    (503, &["500", "502", "503", "504", "unavailable", "timed out", "timeout", "connection"]),
    (404, &["404", "not found", "out of range", "invalid page"]),
];

pub fn status_of(error: &str) -> u16 {
    let text = error.to_lowercase();
    let says = |sign: &&str| match sign.starts_with(char::is_numeric) {
        true => text.split(|c: char| !c.is_alphanumeric()).any(|word| word == *sign),
        false => text.contains(sign),
    };
    STATUSES.iter().find(|(_, signs)| signs.iter().any(says)).map_or(400, |(status, _)| *status)
}

/// Whether a result in words means that there are no records.
pub fn says_nothing_found(prose: &str) -> bool {
    let begins_so =
        prose.split_whitespace().next().is_none_or(|word| has("no none null nothing 0", &plain(word)));
    prose.len() < 200 && begins_so && matches!(status_of(prose), 400 | 404)
}

/// The headers for what a page and the text around it say. An error is the status of a page that is none.
pub fn read(page: &Json, prose: &str) -> Result<Vec<(&'static str, String)>, u16> {
    let fields = fields(page);
    let lists = fields.iter().filter(|it| it.value.kind() == Type::Array && !has(NOTES, &it.name));
    let list = lists.max_by_key(|list| list.value.children().len());
    let rows = list.map_or(&[][..], |list| list.value.children());
    let is_an_error =
        |row: &Json| row.children().len() <= 3 && row.get("error").is_some() && row.get("id").is_none();
    let is_unsuccessful = page.get("successful").and_then(Json::flag) == Some(false);
    if is_unsuccessful || matches!(rows, [(_, only)] if is_an_error(only) && page.children().len() == 1) {
        return Err(status_of(page.raw()));
    }
    let own = || fields.iter().filter(|field| field.is_about_paging());
    let notes = own().filter(|field| has(NOTES, &field.name)).map(|field| field.value.raw());
    let text = notes.fold(prose.to_owned(), |text, note| text + " " + note).to_lowercase();
    // "No more results" and "not truncated" say the opposite.
    let is_said = |at: usize| !["no ", "not "].iter().any(|word| text[..at].ends_with(word));
    let says = |phrases: &[&str]| phrases.iter().any(|it| text.match_indices(it).any(|(at, _)| is_said(at)));
    // As in `[{…}, "and 73 more"]`.
    let ends_in_words = matches!(rows, [(_, first), .., (_, last)] if first.kind() == Type::Object && last.kind() == Type::String);
    let says_more = |field: &Field| match field.value.flag() {
        Some(false) => has(MORE_IF_FALSE, &field.name) && field.value.kind() == Type::Boolean,
        flag => has(MORE_IF_SET, &field.name) && (flag.is_some() || field.value.count() > Some(0)),
    };
    let is_a_total = |field: &&Field| {
        has(TOTALS, &field.name)
            || list.is_some_and(|list| field.name.strip_prefix("total") == Some(&list.name))
    };
    let total = own().find(is_a_total).and_then(|field| field.value.count()).or_else(|| total_in(&text));
    let has_failed = says(&FAILURE_PHRASES) || rows.is_empty() && says(&["error", "fail"]);
    let is_partial = ends_in_words || says(&CUT_PHRASES) || has_failed && !says_nothing_found(&text);
    let has_more = own().filter(|field| !field.parent.contains("rate")).any(says_more) || says(&MORE_PHRASES);
    let flags = [(PARTIAL, is_partial), (MORE, has_more)].into_iter().filter(|(_, is_set)| *is_set);
    let total = total.map(|total| ("x-total-count", total.to_string()));
    Ok(flags.map(|(name, _)| (name, "true".into())).chain(total).collect())
}

/// The last number of "showing 33 of 130" or "21-40 of 1,300", but not of "page 1 of 4".
fn total_in(text: &str) -> Option<u64> {
    let words: Vec<_> = text.split_whitespace().collect();
    (1..words.len().saturating_sub(1)).find_map(|at| {
        let is_a_count = words[at - 1].ends_with(|c: char| c.is_ascii_digit());
        let counts_pages = at > 1 && words[at - 2].ends_with("page")
            || words.get(at + 2).is_some_and(|it| it.starts_with("page"));
        let total = words[at + 1].trim_end_matches(['.', ':', ')']).replace(',', "").parse().ok();
        total.filter(|_| words[at] == "of" && is_a_count && !counts_pages)
    })
}
