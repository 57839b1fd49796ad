//! Reads one response for what it suggests: where the records, their id, the total and the way on are.

use super::names::{self, has};
use super::trial::SeenPage;
use lastpage_formats::json::{Json, Type};
use lastpage_formats::path::Path;
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::{excerpt, plain};
use lastpage_formats::time::parse_date;
use lastpage_judge::read::envelope::{
    COUNTS, LAST_FLAGS, MAYBE_CURSORS, MORE_FLAGS, PAGING_PARTS, TOTALS, is_a_bill, names_next,
};
use lastpage_judge::read::reply::Reply;
use lastpage_walk::Print;

const DEEPEST: usize = 4;
const MOST_FIELDS: usize = 300;

pub struct Field<'r, 'a> {
    pub path: String,
    /// As it is spelled, and in `plain` form.
    pub key: &'r str,
    pub name: String,
    pub parent: String,
    pub value: &'r Json<'a>,
}

impl Field<'_, '_> {
    pub fn is_about_paging(&self) -> bool {
        let parts = PAGING_PARTS.iter().chain(&["hits", "response", "info"]);
        self.parent.is_empty() || parts.into_iter().any(|part| self.parent.contains(part))
    }

    pub fn is_set(&self) -> bool {
        !self.value.is_blank() && !matches!(self.value.raw(), "false" | "-1")
    }
}

/// The fields of an object and of the objects in it, outermost first.
pub fn fields<'r, 'a>(root: &'r Json<'a>) -> Vec<Field<'r, 'a>> {
    let mut found =
        vec![Field { path: String::new(), key: "", name: String::new(), parent: String::new(), value: root }];
    let mut at = 0;
    while let Some(Field { path, name, value, .. }) = found.get(at) {
        let (path, parent, node) = (path.clone(), name.clone(), *value);
        at += 1;
        if node.kind() != Type::Object || path.matches(['.', '[']).count() >= DEEPEST {
            continue;
        }
        for (key, value) in node.children().iter().take(MOST_FIELDS.saturating_sub(found.len())) {
            if key.len() > 80 || key.contains(|c: char| c == '\'' || c.is_control()) {
                continue;
            }
            let path = child_path(&path, key);
            found.push(Field { path, key, name: plain(key), parent: parent.clone(), value });
        }
    }
    found.remove(0);
    found
}

/// The path of the field `name` in the object at `holder`.
pub fn child_path(holder: &str, name: &str) -> String {
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    let quote = if name.contains('\'') { '"' } else { '\'' };
    match (is_plain, holder) {
        (true, "") => name.into(),
        (true, _) => format!("{holder}.{name}"),
        (false, "") => format!("$[{quote}{name}{quote}]"),
        (false, _) => format!("{holder}[{quote}{name}{quote}]"),
    }
}

/// The body's fields, and the headers.
pub fn envelope<'r, 'a>(reply: &'r Reply<'a>) -> Vec<Field<'r, 'a>> {
    let mut found = fields(&reply.body);
    for (key, value) in &reply.headers {
        found.push(Field {
            path: format!("header:{key}"),
            key,
            name: plain(key),
            parent: String::new(),
            value,
        });
    }
    found
}

/// The path of the record list, or why there is none.
pub fn records(reply: &Reply) -> Result<String, String> {
    if reply.body.kind() == Type::Array {
        return Ok("$".into());
    }
    let (all, noun) = (fields(&reply.body), noun(reply.address.path()));
    let pages = all.iter().any(|field| names_next(&field.name) || MORE_FLAGS.contains(&field.name.as_str()));
    let has_own_id = |field: &Field| {
        has(names::IDS, &field.name) && (field.parent.is_empty() || has(names::LISTS, &field.parent))
    };
    let is_one_record = !pages && reply.body.get("jsonrpc").is_none() && all.iter().any(has_own_id);
    let is_counted = all.iter().any(|field| TOTALS.contains(&field.name.as_str()) || field.name == "count");
    let lists = all.iter().filter(|field| field.value.kind() == Type::Array);
    let (mut best, mut is_tied, mut offered) =
        (None::<((bool, bool, bool, usize), &Field)>, false, Vec::new());
    for list in lists.filter(|list| list.name == noun || !has(names::SIDE_LISTS, &list.name)) {
        offered.push(list.path.as_str());
        let items = list.value.children();
        let holds_objects = items.first().is_some_and(|(_, item)| item.kind() == Type::Object);
        let is_named = list.name == noun || has(names::LISTS, &list.name);
        // One record often has a list in it too, such as its tags.
        let is_plausible = is_named || pages || is_counted || holds_objects || all.len() == 1;
        let rank = (is_named, holds_objects, list.name == noun, items.len());
        if is_plausible
            && (!is_one_record || list.name == noun)
            && best.is_none_or(|(other, _)| rank >= other)
        {
            is_tied = best.is_some_and(|(other, _)| rank == other);
            best = Some((rank, list));
        }
    }
    let offered = excerpt(&offered.join(", "), 200);
    match best {
        Some(_) if is_tied => {
            Err(format!("The response has several lists: {offered}. Name one with --records."))
        }
        Some((_, list)) => Ok(list.path.clone()),
        None if offered.is_empty() => {
            let keys: Vec<_> = reply.body.children().iter().map(|(key, _)| key.as_ref()).collect();
            let has =
                if keys.is_empty() { excerpt(reply.body.raw(), 60) } else { excerpt(&keys.join(", "), 200) };
            Err(format!(
                "The response is not a list, and holds none. It has: {has}. Give the URL of a collection."
            ))
        }
        None => Err(format!(
            "The response is one record, not a list. Give the URL of its collection, or name a list in it with --records: {offered}."
        )),
    }
}

/// What the URL calls its records.
fn noun(path: &str) -> String {
    plain(path.trim_end_matches('/').rsplit('/').next().unwrap_or("").trim_end_matches(".json"))
}

/// A path that tells these records apart, and whether its name promises that of all the others too.
pub fn id(seen: &SeenPage) -> Option<(String, bool)> {
    let (first, noun) = (Json::trusted(seen.records.first()?), noun(seen.address.path()));
    let mut best: Option<(usize, String)> = None;
    for field in
        fields(&first).iter().filter(|field| matches!(field.value.kind(), Type::String | Type::Number))
    {
        let is_own = has(" metadata node execution id sys", &field.parent);
        let stem = field.name.strip_suffix("id").map(|stem| stem.trim_end_matches('y')).unwrap_or("");
        let names_the_noun =
            stem.len() > 2 && noun.strip_prefix(stem).is_some_and(|rest| has(" s es ies y", rest));
        let rank = match names::IDS.split(' ').position(|name| name == field.name) {
            Some(at) if is_own => at,
            _ if is_own && names_the_noun => 50,
            _ => match names::ID_ENDINGS.split(' ').position(|ending| field.name.ends_with(ending)) {
                Some(at) if is_own => 100 + at,
                _ => continue,
            },
        };
        if best.as_ref().is_none_or(|(other, _)| rank < *other) && tells_apart(&field.path, seen) {
            best = Some((rank, field.path.clone()));
        }
    }
    best.map(|(rank, path)| (path, rank < 100))
}

fn tells_apart(path: &str, seen: &SeenPage) -> bool {
    let Ok(path) = Path::parse(path) else { return false };
    let (id, mut earlier) = ([path], Vec::<Print>::new());
    seen.records.iter().all(|record| {
        let print = Print::of(&Json::trusted(record), &id);
        let clashes = earlier.iter().any(|other| other.key == print.key && other.content != print.content);
        earlier.push(print);
        print.has_id && !clashes
    })
}

/// The key for a total, and its path. A count may be only the `length` of this page, which shows
/// once more records have been `seen`.
pub fn total(reply: &Reply, length: u64, seen: u64) -> Option<(&'static str, String)> {
    let is_a_bill = is_a_bill(reply.body.children().iter().map(|(name, _)| name.as_ref()));
    envelope(reply).into_iter().find_map(|field| {
        let (name, count) = (field.name.as_str(), field.value.count()?);
        let is_estimate = name.contains("estimate") || name.starts_with("approx") && name.contains("total");
        let is_total =
            TOTALS.contains(&name) && (count > length || count >= seen) && !(name == "total" && is_a_bill)
                || COUNTS.contains(&name) && count > length;
        let key = if is_estimate { "total_estimate" } else { "total" };
        ((is_total || is_estimate) && field.is_about_paging()).then_some((key, field.path))
    })
}

/// The path of a count of pages whose name leaves no doubt, and which has been seen to exceed one.
pub fn pages(reply: &Reply) -> Option<String> {
    let is_it =
        |field: &Field| has("totalpages numpages xtotalpages", &field.name) && field.value.count() > Some(1);
    envelope(reply).into_iter().filter(Field::is_about_paging).find(is_it).map(|field| field.path)
}

/// A time by which the records of a page are sorted.
pub fn sort_key(seen: &SeenPage) -> Option<Path> {
    let records: Vec<_> = seen.records.iter().map(|record| Json::trusted(record)).collect();
    let time = |value: &Json| parse_date(&value.text()).or(value.count().map(|count| count as i64));
    let is_sorted = |path: &Path| {
        let times: Option<Vec<i64>> = records.iter().map(|record| time(path.find(record)?)).collect();
        times
            .is_some_and(|all| all.first() != all.last() && (all.is_sorted() || all.iter().rev().is_sorted()))
    };
    let is_a_time = |field: &Field| names::TIME_ENDINGS.split(' ').any(|ending| field.name.ends_with(ending));
    let times = fields(records.first()?).into_iter().filter(is_a_time);
    times.filter_map(|field| Path::parse(&field.path).ok()).find(is_sorted)
}

/// A has-more or is-last flag: its key in `[paging]`, its path, and whether it says that more follows.
pub fn flag(reply: &Reply) -> Option<(&'static str, String, bool)> {
    envelope(reply).into_iter().filter(Field::is_about_paging).find_map(|field| {
        let name = field.name.as_str();
        let says = field.value.flag().filter(|_| field.value.count().is_none())?;
        // That nothing was cut from a page does not make it the last.
        if MORE_FLAGS.contains(&name) && !has("truncated incompleteresults", name) {
            return Some(("more", field.path, says));
        }
        LAST_FLAGS.contains(&name).then_some(("last", field.path, !says))
    })
}

/// Something in a response that may lead to the next page.
pub struct Lead {
    /// None for the Link header.
    pub path: Option<String>,
    pub key: String,
    pub value: String,
}

impl Lead {
    pub fn is_link(&self) -> bool {
        let has_query = self.value.contains('?') && self.value.contains('=');
        self.path.is_none() || has_query || self.value.starts_with("http") && self.value.contains("://")
    }

    /// Its own name with and without "next", which is what its parameter is usually called.
    pub fn params(&self) -> Vec<String> {
        let key = self.key.strip_prefix("x-").unwrap_or(&self.key).replace('-', "_");
        let mut params = Vec::new();
        if let Some(at) = key.to_ascii_lowercase().find("next") {
            let rest = format!("{}{}", &key[..at], &key[at + 4..]);
            let mut letters = rest.trim_matches('_').chars();
            params.extend(
                letters.next().map(|first| format!("{}{}", first.to_ascii_lowercase(), letters.as_str())),
            );
        }
        params.push(key);
        params
    }
}

/// The likeliest first.
pub fn leads(reply: &Reply) -> Vec<Lead> {
    let (mut sure, mut possible) = (Vec::new(), Vec::new());
    let header = reply.header("link").map(Json::text).unwrap_or_default();
    for target in lastpage_formats::link::next_targets(&header).into_iter().flatten().take(1) {
        sure.push(Lead { path: None, key: String::new(), value: target.into() });
    }
    for field in envelope(reply).iter().filter(|field| field.is_set()) {
        let lead =
            |path, value: &Json| Lead { path: Some(path), key: field.key.into(), value: value.text().into() };
        let name = field.name.as_str();
        match field.value.kind() {
            Type::Array if name.ends_with("links") || name.ends_with("link") => {
                for (relation, target) in [("rel", "href"), ("rel", "url"), ("relation", "url")] {
                    let path = format!("{}[?@.{relation} == 'next'].{target}", field.path);
                    let found = Path::parse(&path).ok().and_then(|path| reply.find(&path));
                    sure.extend(found.map(|link| lead(path, link)));
                }
            }
            Type::String | Type::Number
                if names_next(name) || names_next(&field.parent) || name == "hydranext" =>
            {
                sure.push(lead(field.path.clone(), field.value))
            }
            Type::String | Type::Number
                if MAYBE_CURSORS.contains(&name) || has(names::CURSOR_FIELDS, name) =>
            {
                // A numeric offset says where this page starts.
                let is_echo = name == "offset" && field.value.count().is_some();
                possible.extend((!is_echo).then(|| lead(field.path.clone(), field.value)))
            }
            _ => {}
        }
    }
    sure.append(&mut possible);
    sure
}

/// A search often stops at a cap without a word. Search engines cut their total to that cap too.
pub fn is_a_search(reply: &Reply, has_total: bool) -> bool {
    let is_an_engine = ["hits", "processingTimeMs"]
        .iter()
        .all(|key| reply.body.children().iter().any(|(name, _)| name.eq_ignore_ascii_case(key)));
    is_an_engine || noun(reply.address.path()) == "search" && !has_total
}

/// Whether the response itself says that nothing follows it.
pub fn says_it_is_last(reply: &Reply) -> bool {
    let names_no_next = envelope(reply).iter().any(|field| names_next(&field.name) && !field.is_set());
    flag(reply).map_or(names_no_next, |(_, _, more)| !more)
}
