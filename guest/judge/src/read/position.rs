//! Finds the positions that hide in cursors, in links, and in a source's own address.

use super::envelope::{envelope, is_ignored, page_count};
use super::reply::Reply;
use super::token::Token;
use lastpage_formats::address::Address;
use lastpage_formats::json::Json;
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::plain;
use lastpage_formats::time::is_time;
use lastpage_source::Query;
use lastpage_source::arguments::REDACTED;
use lastpage_source::holes::POSITION;
use lastpage_source::schema::Style;

// The `plain` names of parameters, separated by spaces.
pub(super) const PAGE_NUMBERS: &str = "page pagenumber pagenum pageno pageindex paged currentpage";
const OFFSETS: &str = "offset pageoffset sysparmoffset getpagesoffset skip start startat startindex from \
    startrow startposition resultoffset firstresult";
const SIZES: &str = "perpage pagesize limit size pagelen pagelimit maxresults count top";
/// In a URL, these say where a page starts, and never which records are wanted.
pub const CURSORS: &str = "cursor pagecursor startcursor nextcursor aftercursor pageafter pagetoken \
    nextpagetoken nexttoken paginationtoken continuationtoken continuation continue skiptoken marker next \
    after afterid startingafter startafter pageinfo";
/// Before a number in a cursor's text, these show that it is a position.
const COUNTING_WORDS: &str = "skip arrayconnection startindex";
/// These are page numbers in some APIs, and ids in others.
pub(super) const MAYBE_PAGE_NUMBERS: &str = "p pg";

pub(super) fn has(list: &str, name: &str) -> bool {
    let name = plain(name);
    list.split(' ').any(|word| word == name)
}

pub(super) fn position(name: &str, value: &str) -> Option<u64> {
    let is_named = has(PAGE_NUMBERS, name) || has(OFFSETS, name);
    value.parse().ok().filter(|number| is_named || *number <= 2 && has(MAYBE_PAGE_NUMBERS, name))
}

pub fn names_a_size(name: &str) -> bool {
    has(SIZES, name)
}

/// The positions in an address, as in `?page=2` and `/page/2`, each with its name.
fn positions(address: &Address) -> Vec<(String, u64)> {
    let segments = address.path().split(['/', '=']).map(String::from);
    let pairs = address.pairs().chain(segments.clone().zip(segments.skip(1)));
    pairs.filter_map(|(name, value)| Some((name.clone(), position(&name, &value)?))).collect()
}

/// The name of a position in which the link of one of these relations lies `before` or after the reply's own.
fn linked_beyond(reply: &Reply, relations: &[&str], before: bool) -> Option<String> {
    let header = reply.header("link").map(Json::text).unwrap_or_default();
    let in_header = header.split('<').filter_map(|link| link.split_once('>'));
    let in_header = in_header.filter(|(_, rest)| relations.iter().any(|relation| rest.contains(relation)));
    let in_body =
        relations.iter().filter_map(|name| reply.body.get("links").unwrap_or(&reply.body).get(name));
    let links = in_header.map(|(target, _)| target.into()).chain(in_body.map(|link| link.text().into()));
    let own = positions(reply.address);
    let is_beyond = |(name, at): &(String, u64)| {
        own.iter().any(|(other, here)| other == name && if before { at < here } else { at > here })
    };
    let linked = links.filter_map(|link: String| reply.address.join(&link).ok());
    linked.flat_map(|link| positions(&link)).find(is_beyond).map(|(name, _)| name)
}

/// A parameter by which a reply's own links show that it is not the first page.
pub(crate) fn links_back(reply: &Reply) -> Option<String> {
    linked_beyond(reply, &["first", "prev", "previous"], true)
}

/// Whether a numbered page that names no next one says all the same that it is not the last.
pub(crate) fn announces_more_pages(query: &Query, reply: &Reply) -> Option<String> {
    let own = positions(reply.address).into_iter().find(|(name, _)| has(PAGE_NUMBERS, name));
    // The pages may be counted from 0.
    let is_beyond = |(count, _): &(u64, String)| own.as_ref().is_some_and(|(_, here)| *count > here + 1);
    let by_link = linked_beyond(reply, &["last"], false).filter(|_| !is_ignored(query, "last", "last"));
    let by_count = page_count(&envelope(query, reply)).filter(is_beyond);
    by_link.map(|_| "last".into()).or(by_count.map(|(_, path)| path))
}

/// A cursor's text, which may be in base64.
pub fn revealed(cursor: &str) -> String {
    let url_safe = cursor.trim_end_matches('=').replace('+', "-").replace('/', "_");
    let decoded = lastpage_cipher::decode(&url_safe).and_then(|bytes| String::from_utf8(bytes).ok());
    let is_text =
        |text: &String| text.contains(|c: char| c.is_ascii_digit()) && !text.contains(char::is_control);
    decoded.filter(is_text).unwrap_or_else(|| cursor.into())
}

/// Whether a cursor is something like `offset:50` or `{"skip": 50}`.
fn names_a_position(cursor: &str) -> bool {
    let text = revealed(cursor);
    let words: Vec<_> =
        text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    let counts =
        |word| has(COUNTING_WORDS, word) || has(PAGE_NUMBERS, word) || plain(word).ends_with("offset");
    words.windows(2).any(|pair| pair[1].parse::<u64>().is_ok() && counts(pair[0]))
}

fn is_a_start(value: &str) -> bool {
    ["", "null", "*", "0", "1", "-1", "start"].contains(&value) || is_time(value)
}

impl Token {
    /// Whether this is a count of records or pages, which shifts when the collection changes.
    pub(crate) fn is_position(&self, query: &Query) -> bool {
        let paging = &query.spec.paging;
        let counts = |name: &str, value: &str| position(name, value).is_some() || names_a_position(value);
        let guess = || match self {
            Self::Link(link) => Address::parse(link).is_ok_and(|address| {
                let mut segments = address.path().split('/').zip(address.path().split('/').skip(1));
                let fixed = |name: &str, value: &str| query.base.address.get(name).as_deref() == Some(value);
                address.pairs().any(|(name, value)| counts(&name, &value) && !fixed(&name, &value))
                    || segments.any(|(name, value)| position(name, value).is_some())
            }),
            Self::Values(values) => {
                values.iter().filter(|_| paging.style == Style::Cursor).any(|(param, value)| {
                    let value = Json::trusted(value.as_deref().unwrap_or("null")).text();
                    let by_hole = query.template(true).1.position_name().filter(|_| param == POSITION);
                    counts(by_hole.or(param.rsplit('.').next()).unwrap_or(param), &value)
                        || paging.offset_cursors.iter().any(|start| value.starts_with(start))
                })
            }
        };
        paging.positional.unwrap_or_else(guess)
    }

    /// Whether this is a bare number, and the very count of the `rows` that came before it.
    pub(crate) fn is_the_count(&self, rows: u64) -> bool {
        let is_it = |value: &String| Json::trusted(value).count() == Some(rows);
        matches!(self, Self::Values(values) if values.iter().flat_map(|(_, value)| value).any(is_it))
    }

    /// The parameter of the source's own address that this link, from the first page, has put a cursor in.
    pub(crate) fn replaces(&self, query: &Query) -> Option<String> {
        let Self::Link(link) = self else { return None };
        let (link, base) = (Address::parse(link).ok()?, &query.base.address);
        let is_size = |name: &String| has(SIZES, name) || query.spec.paging.size_param.as_ref() == Some(name);
        let differs = |(name, value): &(String, String)| {
            !is_size(name)
                && !value.contains(REDACTED)
                && !base.pairs().any(|own| own.0 == *name && own.1.eq_ignore_ascii_case(value))
        };
        let [(name, _)] = &link.pairs().filter(differs).collect::<Vec<_>>()[..] else { return None };
        let is_late = base.get(name).is_some_and(|value| !is_a_start(&value)) && link.path() == base.path();
        (is_late && query.spec.bookmark.is_none() && !is_ignored(query, name, name)).then(|| name.clone())
    }
}

/// A parameter by which the source's own request starts part of the way through.
pub fn starts_late(query: &Query) -> Option<String> {
    let paging = &query.spec.paging;
    // A source with a bookmark is meant to start from one.
    let is_a_cursor = |value: &str| !is_a_start(value) && query.spec.bookmark.is_none();
    let own = paging.param.as_ref().filter(|_| matches!(paging.style, Style::Cursor | Style::Keyset));
    let own = own.filter(|name| query.base.get(paging.place, name).is_some_and(|value| is_a_cursor(&value)));
    let is_late = |(name, value): &(String, String)| {
        let first = u64::from(!name.contains("offset") && !has("skip", name));
        let is_overwritten = paging.counts_positions() && paging.param.as_ref() == Some(name);
        // `start` and `from` are as often a time or an id, and then part of the scope.
        let is_a_later_position =
            !has("start from", name) && position(name, value).is_some_and(|at| at > first);
        !is_overwritten && (is_a_later_position || has(CURSORS, name) && is_a_cursor(value))
    };
    let others = query.base.address.pairs().filter(is_late).map(|(name, _)| name);
    own.cloned().into_iter().chain(others).find(|name| !is_ignored(query, name, name))
}
