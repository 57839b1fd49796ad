//! A response made readable: its body as JSON, and what the source's rules say about it.

use super::body::Body;
use super::fault::{Cause, Fault, Trouble};
use lastpage_formats::address::Address;
use lastpage_formats::json::Json;
use lastpage_formats::path::{Path, Route, Segment, first, prefer_value};
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::excerpt;
use lastpage_formats::time::{parse_http_date, parse_instant};
use lastpage_formats::{to_json, without_byte_order_mark};
use lastpage_source::schema::{Action, Rule, Spec};

/// Statuses that pass if one waits.
const TRANSIENT: [u16; 6] = [408, 425, 429, 500, 502, 503];
const EXCERPT_CHARS: usize = 300;

#[derive(Debug, Clone)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Option<String>,
}

/// What a `Reply` borrows from.
pub struct Received {
    status: u16,
    address: Address,
    /// Lower-case names, and values as JSON strings.
    headers: Vec<(String, String)>,
    /// Enough of the body for an excerpt.
    opening: String,
    body: Body,
}

impl Received {
    pub fn new(spec: &Spec, address: Address, response: Response) -> Self {
        let mut joined = alloc::collections::BTreeMap::<String, String>::new();
        for (name, value) in response.headers {
            let entry = joined.entry(name.to_ascii_lowercase());
            entry.and_modify(|line| line.extend([", ", &value])).or_insert_with(|| value.trim().into());
        }
        let streams = joined.get("content-type").is_some_and(|kind| kind.starts_with("text/event-stream"));
        let text = response.body.as_deref().unwrap_or("");
        let opening = text[..text.floor_char_boundary(4 * (EXCERPT_CHARS + 1))].into();
        let body = Body::read(spec, response.body, (200..300).contains(&response.status), streams);
        let headers = joined.into_iter().map(|(name, value)| (name, to_json(&value))).collect();
        Self { status: response.status, address, headers, opening, body }
    }

    pub fn has_succeeded(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

pub struct Reply<'a> {
    pub status: u16,
    /// Where it came from, after redirects.
    pub address: &'a Address,
    pub headers: Vec<(&'a str, Json<'a>)>,
    /// Null if the body cannot be read; `unreadable` then says why.
    pub body: Json<'a>,
    pub unreadable: Option<String>,
    /// With `unwrap`, the document in which the body was a string.
    pub wrapper: Option<Json<'a>>,
    /// The header of a CSV page.
    pub columns: &'a [String],
    /// The source's rules that match.
    pub rules: Vec<&'a Rule>,
    opening: &'a str,
    /// The way to the object that holds the record list.
    holder: &'a [Segment],
}

impl<'a> Reply<'a> {
    pub fn new(spec: &'a Spec, received: &'a Received) -> Self {
        let list = match spec.records.0.first().map(|path| &path.routes[..]) {
            Some([Route::FromRoot(segments), ..]) => list_of(segments),
            _ => &[],
        };
        let mut reply = Self {
            status: received.status,
            address: &received.address,
            headers: received
                .headers
                .iter()
                .map(|(name, value)| (name.as_str(), Json::trusted(value)))
                .collect(),
            body: Json::trusted("null"),
            unreadable: None,
            wrapper: None,
            columns: &received.body.columns,
            rules: Vec::new(),
            opening: &received.opening,
            holder: list.split_last().map_or(list, |(_, holder)| holder),
        };
        reply.unreadable = reply.take_documents(spec, &received.body, list).err();
        if reply.unreadable.is_some() {
            reply.match_rules(spec);
        }
        reply
    }

    /// Of a stream, rules see every event. The page is the last one that has the record list.
    fn take_documents(&mut self, spec: &'a Spec, body: &'a Body, list: &[Segment]) -> Result<(), String> {
        let parse = |text: &'a str| {
            Json::parse(without_byte_order_mark(text))
                .map_err(|error| format!("the body is not JSON: {error}"))
        };
        let mut page = None;
        for text in &body.documents {
            self.body = parse(text)?;
            self.match_rules(spec);
            if page.is_none() || first(&self.body, list).is_some() || spec.unwrap.is_some() {
                page = Some(core::mem::replace(&mut self.body, Json::trusted("null")));
            }
        }
        let has_a_document = page.map(|page| self.body = page).is_some();
        if let Some((text, at)) = &body.unwrapped {
            (self.wrapper, self.body) = (Some(parse(&body.documents[*at])?), parse(text)?);
            self.match_rules(spec);
        }
        let nothing = (!has_a_document).then(|| "the stream has no events".into());
        body.unreadable.clone().or(nothing).map_or(Ok(()), Err)
    }

    /// The body, and what it was wrapped in.
    pub fn documents(&self) -> impl Iterator<Item = &Json<'a>> {
        core::iter::once(&self.body).chain(&self.wrapper)
    }

    fn match_rules(&mut self, spec: &'a Spec) {
        for rule in &spec.rules {
            let status_fits = rule.status.is_empty() || rule.status.contains(&self.status);
            if status_fits && rule.when.hold(|path| self.find(path).map(|found| Json::trusted(found.raw()))) {
                self.rules.push(rule);
            }
        }
    }

    pub fn header(&self, name: &str) -> Option<&Json<'a>> {
        self.headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub fn find(&self, path: &Path) -> Option<&Json<'a>> {
        prefer_value(path.routes.iter().filter_map(|route| match route {
            Route::Header(name) => self.header(name),
            Route::FromRoot(segments) => self.documents().find_map(|document| first(document, segments)),
            Route::FromHolder(segments) => first(first(&self.body, self.holder)?, segments),
        }))
    }

    pub fn says(&self, action: Action) -> bool {
        self.rules.iter().any(|rule| rule.then == action)
    }

    pub fn fault(&self, trouble: Trouble, why: &str) -> Fault {
        let status = if self.says(Action::Unauthorized) { 401 } else { self.status };
        let cause = Some(Cause::of(status, trouble)).filter(|_| trouble != Trouble::Unreadable);
        Fault {
            cause,
            ..Fault::new(
                trouble,
                format!("{why} (HTTP {}: {})", self.status, excerpt(self.opening, EXCERPT_CHARS)),
            )
        }
    }

    pub fn is_from_a_cache(&self) -> bool {
        let was_hit = |(name, value): &(&str, Json)| {
            let says = |word| value.text().to_ascii_lowercase().contains(word);
            name.contains("cache") && !name.ends_with("control") && (says("hit") || says("stale"))
        };
        self.header("age").and_then(Json::count) > Some(0) || self.headers.iter().any(was_hit)
    }

    /// Fails if a rule or the status says that this is no page. The first rule that decides wins.
    pub fn check(&self, now_ms: u64) -> Result<(), Fault> {
        let succeeded = (200..300).contains(&self.status);
        let decide = |rule: &&'a Rule| {
            let trouble = match rule.then {
                Action::Retry => Some(Trouble::Transient),
                Action::Fail | Action::Unauthorized => Some(Trouble::Failed),
                Action::Stale => Some(Trouble::Stale),
                Action::Rewind => Some(Trouble::Rewind),
                Action::Cap if !succeeded => Some(Trouble::Capped),
                Action::Unreadable if succeeded => Some(Trouble::Unreadable),
                Action::Empty => None,
                _ => return None,
            };
            Some((trouble, Some(*rule)))
        };
        let by_status = match self.status {
            501 | 505 => Some(Trouble::Refused(self.status)),
            status if TRANSIENT.contains(&status) || status >= 504 => Some(Trouble::Transient),
            403 if self.header("retry-after").is_some() || self.is_out_of_quota() => Some(Trouble::Transient),
            _ if succeeded => None,
            status => Some(Trouble::Refused(status)),
        };
        let (Some(trouble), rule) = self.rules.iter().find_map(decide).unwrap_or((by_status, None)) else {
            return Ok(());
        };
        Err(Fault {
            wait_ms: self.asked_wait(rule, now_ms),
            ..self.fault(
                trouble,
                rule.and_then(|rule| rule.why.as_deref()).unwrap_or("the provider gave no page"),
            )
        })
    }

    fn is_out_of_quota(&self) -> bool {
        let remaining = ["x-ratelimit-remaining", "x-rate-limit-remaining", "ratelimit-remaining"];
        remaining.iter().any(|name| self.header(name).and_then(Json::count) == Some(0))
    }

    /// How long the provider asks us to wait.
    fn asked_wait(&self, rule: Option<&Rule>, now_ms: u64) -> Option<u64> {
        // An instant is on the provider's clock, so that is the clock to measure from.
        let now = self.header("date").and_then(|date| parse_http_date(&date.text())).unwrap_or(now_ms as i64);
        let until = |value: &Json| {
            let text = value.text();
            let wait = match text.parse::<f64>() {
                Ok(seconds) if seconds < 1e9 => (seconds * 1000.0) as i64,
                _ => parse_instant(&text).or_else(|| parse_http_date(&text))?.saturating_sub(now),
            };
            Some(wait.max(0).unsigned_abs())
        };
        let resets = ["x-ratelimit-reset", "x-rate-limit-reset", "ratelimit-reset"];
        let reset = resets
            .iter()
            .find_map(|name| self.header(name))
            .filter(|_| self.status == 429 || self.is_out_of_quota());
        let named = rule.and_then(|rule| self.find(rule.wait_until.as_ref()?));
        let stated = [self.header("retry-after"), named, reset].into_iter().flatten().find_map(until);
        stated.or(rule.and_then(|rule| rule.wait).map(|wait| wait.ms))
    }
}

/// The part of a `records` path that leads to the list, before any wildcard or filter.
pub fn list_of(segments: &[Segment]) -> &[Segment] {
    &segments
        [..segments.iter().position(|segment| matches!(segment, Segment::Each(_))).unwrap_or(segments.len())]
}
