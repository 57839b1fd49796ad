//! Reads a reply as a page: its records, and the flags and totals beside them.

use super::envelope;
use super::fault::{Fault, Trouble};
use super::print::Print;
use super::reply::{Reply, list_of};
use lastpage_formats::json::{Json, Type};
use lastpage_formats::path::{Path, Route, first, select};
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::nearest;
use lastpage_source::Query;
use lastpage_source::schema::{Action, Format};

/// Lists that often stand beside the records.
const SIDE_LISTS: [&str; 8] =
    ["errors", "error", "warnings", "link", "links", "included", "unreachable", "schemas"];

const UNWRAP: &str = "The page is the text of a tool's result. Set `unwrap = \"result.content[0].text\"`, and `records` to the list in it";

#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    First,
    /// It may lie past the end.
    Later,
    /// The page before named it, so a 204 is no answer.
    Promised,
}

#[derive(Default)]
pub struct Page<'r, 'a> {
    pub records: Vec<&'r Json<'a>>,
    pub prints: Vec<Print>,
    /// With the nulls, which take up a position but are no records.
    pub length: u64,
    pub has_prefixes: bool,
    /// There is a list, if only an empty one, and not a null or nothing.
    pub has_a_list: bool,
    /// What the `more` or `last` flag says, if it is there.
    pub more: Option<bool>,
    pub total: Option<u64>,
    /// What stands in the place of the total, if the provider stopped counting there.
    pub exceeded: Option<u64>,
    pub estimate: Option<u64>,
    /// How many pages there are, by `paging.pages`.
    pub pages: Option<u64>,
    /// An error that no rule explains, beside records.
    pub complaint: Option<String>,
    /// Where the list was found, if the source does not say.
    pub list_name: Option<String>,
}

impl<'r, 'a> Page<'r, 'a> {
    /// `list_name` is from the page before.
    pub fn read(
        query: &Query,
        reply: &'r Reply<'a>,
        position: Position,
        list_name: Option<&str>,
    ) -> Result<Self, Fault> {
        let (spec, mut page) = (&query.spec, Self::default());
        if reply.says(Action::Empty) || reply.status == 204 && position != Position::Promised {
            page.read_counts(query, reply);
            // With nothing before it and no count against it, it is an empty collection.
            let is_alone = position == Position::First && page.total.or(page.estimate).is_none();
            return Ok(Self { more: page.more.or(is_alone.then_some(false)), ..page });
        }
        if reply.status == 202 {
            return Err(reply.fault(Trouble::Transient, "the answer is not ready"));
        }
        // A provider that flags its answer as partial has said why there is no page.
        let trouble = if reply.says(Action::Partial) { Trouble::Failed } else { Trouble::Unreadable };
        if let Some(why) = &reply.unreadable {
            return Err(reply.fault(trouble, why));
        }
        let found = if spec.records.0.is_empty() {
            page.only_list(query, reply, list_name)
        } else {
            spec.records.0.iter().try_fold(false, |found, path| Ok(page.gather(query, reply, path)? || found))
        };
        let is_the_right_document = spec.format != Format::Xml || has_its_root(query, reply);
        let may_be_absent =
            spec.records_optional && reply.body.kind() == Type::Object && is_the_right_document;
        if !found.map_err(|why| reply.fault(trouble, &why))? && !may_be_absent {
            return Err(reply.fault(trouble, &no_list(query, reply)));
        }
        if let Some(prefixes) = &spec.prefixes {
            let before = page.records.len();
            page.gather(query, reply, &prefixes.at).map_err(|why| reply.fault(trouble, &why))?;
            page.has_prefixes = page.records.len() > before;
        }
        page.complaint = envelope::complaint(query, reply).filter(|_| reply.rules.is_empty());
        if let Some(field) = page.complaint.as_ref().filter(|_| page.records.is_empty()) {
            return Err(
                reply.fault(trouble, &format!("there are no records, and `{field}` reports an error"))
            );
        }
        page.length = page.records.len() as u64;
        page.records.retain(|record| record.kind() != Type::Null);
        page.prints = page.records.iter().map(|record| Print::of(record, &query.id)).collect();
        page.read_counts(query, reply);
        page.look_alike(query, reply, position).map_or(Ok(page), |why| Err(reply.fault(trouble, why)))
    }

    /// Why a reply that reads as a page of its format is none all the same.
    fn look_alike(&self, query: &Query, reply: &Reply, position: Position) -> Option<&'static str> {
        let is_an_error = |(record, print): (&&Json, &Print)| {
            !print.has_id
                && record.children().len() <= 3
                && record.get("error").is_some_and(|it| !it.is_blank())
        };
        let is_the_id = |name: &String| query.id.iter().any(|id| id.only_name() == Some(name));
        let is_prose = |name: &String| {
            name.eq_ignore_ascii_case("error")
                || name.ends_with('.')
                || self.length == 0 && name.split_whitespace().count() > 2
        };
        match (query.spec.format, reply.columns) {
            (Format::Ndjson, _)
                if self.records.iter().zip(&self.prints).next_back().is_some_and(is_an_error) =>
            {
                Some("the last line reports an error")
            }
            (Format::Csv, []) if position == Position::Promised => Some("the body is empty"),
            (Format::Csv, columns)
                if self.length <= 1
                    && columns.len() <= 3
                    && !columns.iter().any(is_the_id)
                    && columns.iter().any(is_prose) =>
            {
                Some("the body is a message, and not a table")
            }
            _ if self.length == 1
                && wrapped_page(reply)
                    .is_some_and(|it| it.raw() == self.records.first().map_or("", |it| it.raw())) =>
            {
                Some(UNWRAP)
            }
            _ => None,
        }
    }

    fn read_counts(&mut self, query: &Query, reply: &Reply) {
        let find = |path: &Option<Path>| reply.find(path.as_ref()?);
        self.more = find(&query.spec.paging.more)
            .and_then(Json::flag)
            .or(find(&query.spec.paging.last).and_then(Json::flag).map(|last| !last));
        self.total = find(&query.spec.total).and_then(Json::count);
        self.exceeded = lower_bound(query, reply);
        self.total.take_if(|total| Some(*total) == self.exceeded);
        self.pages = find(&query.spec.paging.pages).and_then(Json::count);
        self.estimate = find(&query.spec.total_estimate).and_then(Json::count);
    }

    /// Adds the records at `path`, and says whether there is a list there.
    fn gather(&mut self, query: &Query, reply: &'r Reply<'a>, path: &Path) -> Result<bool, String> {
        let mut wrong = None;
        for route in &path.routes {
            let Route::FromRoot(segments) = route else { continue };
            let Some(list) = first(&reply.body, list_of(segments)) else { continue };
            self.has_a_list |= list.kind() != Type::Null;
            let selects = list_of(segments).len() < segments.len();
            match list.kind() {
                Type::Null => {}
                Type::Array | Type::Object if selects => {
                    select(&reply.body, segments, &mut |record| self.records.push(record));
                    let filtered = segments.iter().any(|segment| segment.is_filter());
                    if self.records.is_empty()
                        && !filtered
                        && list.children().iter().any(|(_, child)| !child.is_blank())
                    {
                        return Err(format!(
                            "the list is not empty, but `{path}` selects nothing in it. Check `records`"
                        ));
                    }
                }
                Type::Array => self.records.extend(list.children().iter().map(|(_, record)| record)),
                // XML cannot tell one element from a list of one.
                _ if query.spec.format == Format::Xml => {
                    self.records.extend(Some(list).filter(|only| !only.is_blank()))
                }
                Type::Object if is_keyed(list) => {
                    let advice = "If its values are the records, set `key_field = \"id\"`";
                    wrong = Some(format!("`{path}` is not a list. {advice}"));
                    continue;
                }
                _ => {
                    wrong = Some(format!("`{path}` is not a list. {}", lists_on_offer(query, reply)));
                    continue;
                }
            }
            return Ok(true);
        }
        match wrong {
            Some(why) => Err(why),
            None if query.spec.records_optional && query.spec.prefixes.is_none() => {
                mistyped(query, reply, path)
            }
            None => Ok(false),
        }
    }

    /// With no `records` key, the body is the list or holds exactly one.
    fn only_list(
        &mut self,
        query: &Query,
        reply: &'r Reply<'a>,
        earlier: Option<&str>,
    ) -> Result<bool, String> {
        let list = if reply.body.kind() == Type::Array {
            Some(&reply.body)
        } else if let Some(name) = earlier {
            self.list_name = Some(name.into());
            reply.body.get(name).filter(|list| matches!(list.kind(), Type::Array | Type::Null))
        } else {
            let mut lists = reply
                .body
                .children()
                .iter()
                .filter(|(name, list)| list.kind() == Type::Array && !is_side_list(query, name));
            match (lists.next(), lists.next()) {
                (Some(_), Some(_)) => {
                    return Err(format!("the response has several lists. {}", lists_on_offer(query, reply)));
                }
                (only, _) => only.map(|(name, list)| {
                    self.list_name = Some(name.to_string());
                    list
                }),
            }
        };
        self.has_a_list = list.is_some_and(|list| list.kind() == Type::Array);
        self.records.extend(list.iter().flat_map(|list| list.children()).map(|(_, record)| record));
        Ok(list.is_some())
    }
}

/// Whether an object seems to hold records under their ids: its values are objects with fields in common.
pub fn is_keyed(object: &Json) -> bool {
    let [(_, first), others @ ..] = object.children() else { return false };
    let is_alike = |other: &Json| {
        let shared = first.children().iter().filter(|(name, _)| other.get(name).is_some()).count();
        shared * 2 > first.children().len()
    };
    let are_objects = [object, first].iter().all(|it| it.kind() == Type::Object);
    are_objects && !others.is_empty() && others.iter().all(|(_, other)| is_alike(other))
}

/// Search engines say so beside the total, as in `{"value": 10000, "relation": "gte"}`.
fn lower_bound(query: &Query, reply: &Reply) -> Option<u64> {
    let named = query.spec.total.as_ref().and_then(Path::names).unwrap_or_default();
    let is_exempt = query.spec.total_estimate.is_some() || envelope::is_ignored(query, "total", "total");
    let usual = [&["total", "value"][..], &["hits", "total", "value"]].into_iter().filter(|_| !is_exempt);
    [&named[..]].into_iter().chain(usual).find_map(|names| {
        let (last, parents) = names.split_last()?;
        let holder = parents.iter().try_fold(&reply.body, |node, name| node.get(name))?;
        let relation = holder.get("relation")?.text().to_ascii_lowercase();
        holder.get(last)?.count().filter(|_| relation == "gte" || relation.starts_with("greater"))
    })
}

fn is_side_list(query: &Query, name: &str) -> bool {
    SIDE_LISTS.contains(&name) || envelope::is_ignored(query, name, name)
}

/// Where an absent list is an empty one, a wrong path would pass for an empty collection.
fn mistyped(query: &Query, reply: &Reply, path: &Path) -> Result<bool, String> {
    let holds_objects =
        |list: &Json| list.kind() == Type::Array && list.raw()[1..].trim_start().starts_with('{');
    let is_named = |name: &str| query.spec.records.0.iter().any(|path| path.as_str().contains(name));
    let other = reply
        .body
        .children()
        .iter()
        .find(|(name, list)| holds_objects(list) && !is_side_list(query, name) && !is_named(name));
    let elsewhere = || elements_elsewhere(reply, path).filter(|_| query.spec.format == Format::Xml);
    other.map(|(name, _)| name.to_string()).or_else(elsewhere).map_or(Ok(false), |name| {
        Err(format!("there is no list at `{path}`, but there is one at `{name}`. Check `records`"))
    })
}

/// An XML document whose root is not that of `records` is about something else.
fn has_its_root(query: &Query, reply: &Reply) -> bool {
    let mut routes = query.spec.records.0.iter().flat_map(|path| &path.routes);
    routes.any(|route| matches!(route, Route::FromRoot(way) if first(&reply.body, &way[..way.len().min(1)]).is_some()))
}

/// XML leaves an empty list's items out. So look for items of that name elsewhere, or for others in their place.
fn elements_elsewhere(reply: &Reply, path: &Path) -> Option<String> {
    let names = path.names()?;
    let (item, holder) = names.split_last()?;
    let mut open = vec![(Vec::new(), &reply.body)];
    while let Some((way, node)) = open.pop() {
        for (name, child) in
            node.children().iter().filter(|(_, it)| matches!(it.kind(), Type::Array | Type::Object))
        {
            let further = [&way[..], &[name.as_ref()]].concat();
            if name == item
                || way == holder
                    && holder.len() > 1
                    && node.children().len() == 1
                    && ["item", "member"].contains(&name.as_ref())
            {
                return Some(further.join("."));
            }
            open.extend((child.kind() == Type::Object).then_some((further, child)));
        }
    }
    None
}

/// The one block of an MCP tool's result, if its text is JSON with a list in it.
fn wrapped_page<'r, 'a>(reply: &'r Reply<'a>) -> Option<&'r Json<'a>> {
    let [(_, block)] = reply.body.get("result")?.get("content")?.children() else { return None };
    let text = block.get("text")?.text();
    let inner = Json::parse(&text).ok()?;
    let has_a_list =
        inner.kind() == Type::Array || inner.children().iter().any(|(_, it)| it.kind() == Type::Array);
    has_a_list.then_some(block)
}

fn no_list(query: &Query, reply: &Reply) -> String {
    let place = query.spec.records.0.first().map(|path| format!(" at `{path}`")).unwrap_or_default();
    format!("the response has no record list{place}. {}", lists_on_offer(query, reply))
}

fn lists_on_offer(query: &Query, reply: &Reply) -> String {
    let fields = envelope::envelope(query, reply);
    let mut lists: Vec<_> = fields
        .iter()
        .filter(|field| field.value.kind() == Type::Array)
        .map(|field| field.path.as_str())
        .collect();
    if wrapped_page(reply).is_some() && lists == ["result.content"] {
        return UNWRAP.into();
    }
    lists.extend((reply.body.kind() == Type::Array).then_some("$"));
    let typed = query.spec.records.0.first().map_or("", Path::as_str);
    match (nearest(typed, lists.iter().copied()), &lists[..]) {
        (_, []) => "It holds no list at all".into(),
        (Some(list), _) | (None, &[list]) => format!("Try `records = \"{list}\"`"),
        _ => format!("Set `records` to one of: {}", lists[..lists.len().min(8)].join(", ")),
    }
}
