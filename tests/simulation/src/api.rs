//! Serves a list in the scenario's style and with its flaws, and notes what showed on the wire.

use crate::flaws::Flaw;
use crate::list::{GAP, List, Row};
use crate::scenario::{Churn, Faults, Scenario, Style};
use crate::witness::Served;
use fastrand::Rng;
use lastpage_guest::{Event, Response};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::fmt::Write;

/// Turns an offset into a cursor that does not look like one.
const DISGUISE: u64 = 0x5a5a_5a5a;

type Query<'u> = HashMap<&'u str, u64>;

pub struct Api {
    scenario: Scenario,
    random: Rng,
    pub list: List,
    pub requests: u32,
    pub most_at_once: usize,
    /// Requests that were still under way when the walk ended.
    pub given_up: u32,
    /// By URL where requests overlap, since each must get through within its own retries.
    faults_in_a_row: HashMap<String, u32>,
    has_gone_stale: bool,
    cache: HashMap<String, Response>,
    /// A cache has answered without saying so, after the list had changed.
    pub has_served_old_news: bool,
    /// The reply and the place in it at which each version of a record was last served.
    last_served: HashMap<(u64, u32), (u32, usize)>,
    /// Two records have come in one order and, the next time that either came, in the other.
    pub has_shown_disorder: bool,
    /// Each request that got as far as the list, with its reply.
    pub(crate) served: Vec<Served>,
    pub transcript: Vec<String>,
    keeps_a_transcript: bool,
}

impl Api {
    pub fn new(scenario: &Scenario) -> Self {
        Self {
            scenario: scenario.clone(),
            random: Rng::with_seed(!scenario.seed),
            list: List::new(scenario),
            requests: 0,
            most_at_once: 1,
            given_up: 0,
            faults_in_a_row: HashMap::new(),
            has_gone_stale: false,
            cache: HashMap::new(),
            has_served_old_news: false,
            last_served: HashMap::new(),
            has_shown_disorder: false,
            served: Vec::new(),
            transcript: Vec::new(),
            keeps_a_transcript: std::env::var_os("LASTPAGE_SEED").is_some(),
        }
    }

    fn has(&self, flaw: Flaw) -> bool {
        self.scenario.flaws.has(flaw)
    }

    pub fn answer(&mut self, url: &str) -> Event {
        self.requests += 1;
        let churn = self.scenario.churn;
        if churn == Churn::Heavy || churn == Churn::Light && self.random.u8(..5) == 0 {
            (0..self.random.u8(..=4)).for_each(|_| self.list.change(&self.scenario, &mut self.random));
        }
        let pairs = url.split(['?', '&']).filter_map(|pair| pair.split_once('='));
        let event = match pairs.map(|(name, value)| Some((name, number_in(value)?))).collect() {
            Some(query) => {
                self.fault(url, &query).unwrap_or_else(|| Event::Response(self.cached(url, &query)))
            }
            None => Event::Response(response(400, "{}")),
        };
        if self.keeps_a_transcript {
            self.transcript.push(format!("{url} {event:?}"));
        }
        event
    }

    fn fault(&mut self, url: &str, query: &Query) -> Option<Event> {
        let in_a_row = self
            .faults_in_a_row
            .entry(if self.scenario.concurrency > 1 { url } else { "" }.into())
            .or_default();
        let kind = match self.scenario.faults {
            Faults::Lasting(from) if self.requests >= from => self.scenario.seed % 5,
            Faults::Passing if *in_a_row < 2 && self.random.u8(..6) == 0 => self.random.u64(..6),
            _ => u64::MAX,
        };
        let fault = match kind {
            0 => Some(response(503, "busy")),
            1 => Some(Response { headers: vec![("Retry-After".into(), "7".into())], ..response(429, "") }),
            3 => Some(response(200, r#"{"data": [{"id": 1"#)),
            4 => Some(response(200, r#"{"data": null, "error": "unavailable"}"#)),
            5 if query.contains_key("after") && !std::mem::replace(&mut self.has_gone_stale, true) => {
                Some(response(410, "{}"))
            }
            _ => None,
        };
        let reset = (kind == 2).then(|| Event::Failed { code: "network".into(), message: "reset".into() });
        let fault = fault.map(Event::Response).or(reset);
        *in_a_row = if fault.is_some() { *in_a_row + 1 } else { 0 };
        fault.or_else(|| self.flawed_answer(query).map(Event::Response))
    }

    fn flawed_answer(&self, query: &Query) -> Option<Response> {
        let (scenario, now) = (&self.scenario, self.requests);
        let needs_a_number = matches!(scenario.style, Style::PageNumber | Style::FixedPages);
        let is_a_probe = query.get("limit") != Some(&(scenario.asked_size as u64))
            || needs_a_number && !query.contains_key("page");
        let disguises =
            [r#"{"code":401,"msg":"invalid token","data":null}"#, r#"{"success":false,"data":[]}"#];
        scenario.flaws.find(|flaw| match flaw {
            Flaw::ErrorAs200(from) if now >= from => Some(response(200, disguises[from as usize % 2])),
            Flaw::PassingEmptyPage(at) if now == at => Some(response(200, r#"{"data":[]}"#)),
            Flaw::Passing404(at) if now == at => Some(response(404, "<html>")),
            Flaw::FailingProbes if is_a_probe => Some(response(503, "busy")),
            _ => None,
        })
    }

    fn cached(&mut self, url: &str, query: &Query) -> Response {
        if let Some(mut earlier) = self.cache.get(url).cloned() {
            earlier.headers.extend(self.has(Flaw::Cache).then(|| ("Age".into(), "3".into())));
            self.has_served_old_news |= self.has(Flaw::SilentCache) && self.list.changes > 0;
            return earlier;
        }
        let page = self.page(query);
        if self.has(Flaw::Cache) || self.has(Flaw::SilentCache) {
            self.cache.insert(url.into(), page.clone());
        }
        page
    }

    /// Where the page starts, or the status that refuses it.
    fn start(&self, query: &Query, size: usize) -> Result<usize, u16> {
        let (number, length) = (|name| query.get(name).map(|value| *value as usize), self.list.rows.len());
        let first = usize::from(!self.has(Flaw::CountsFromZero));
        let is_lenient = self.has(Flaw::RepeatsLastPage) || self.has(Flaw::WrapsRound);
        let page =
            number("page").unwrap_or(first).checked_sub(first).or(is_lenient.then_some(0)).ok_or(400_u16)?;
        let after = query.get("after").map(|rank| self.list.rows.range(..=rank).count());
        let offset =
            number("offset").map(|offset| offset * if self.has(Flaw::OffsetCountsPages) { size } else { 1 });
        let at = number("at").map(|at| at ^ if self.has(Flaw::OpaqueOffset) { DISGUISE as usize } else { 0 });
        let start = after.or(offset).or(at).unwrap_or(page * size);
        let by_depth = self.scenario.flaws.find(|flaw| match flaw {
            Flaw::RefusedDepth(depth) if start >= depth => Some(Err(400)),
            Flaw::ClampedDepth(depth) if start >= depth => Some(Ok((depth - 1) / size * size)),
            _ => None,
        });
        by_depth.unwrap_or(match page > 0 && start >= length {
            true if self.has(Flaw::RepeatsLastPage) => Ok(length.saturating_sub(1) / size * size),
            true if self.has(Flaw::WrapsRound) => Ok(0),
            true if self.scenario.refuses_past_the_end => Err(404),
            _ => Ok(start),
        })
    }

    /// The list as a request that reaches to `depth` sorts it.
    fn sorted(&self, depth: usize) -> Vec<(u64, Row)> {
        let mut rows: Vec<_> = self.list.rows.iter().map(|(rank, row)| (*rank, *row)).collect();
        let ties = self.scenario.flaws.find(|flaw| match flaw {
            Flaw::TiesByDepth(tied) => Some((tied, depth as u64)),
            Flaw::TiesAtRandom(tied) => Some((tied, self.requests.into())),
            _ => None,
        });
        if let Some((tied, seed)) = ties {
            rows.sort_by_cached_key(|(rank, _)| {
                (rank / (GAP * tied as u64), Rng::with_seed(rank ^ seed << 44).u64(..))
            });
        }
        rows.truncate(
            self.scenario
                .flaws
                .find(|flaw| if let Flaw::SilentDepth(depth) = flaw { Some(depth) } else { None })
                .unwrap_or(usize::MAX),
        );
        rows
    }

    fn page(&mut self, query: &Query) -> Response {
        let Scenario { style, largest_page, ragged_pages, .. } = self.scenario;
        let size = match style {
            Style::Unpaged => self.list.rows.len(),
            Style::FixedPages => largest_page,
            _ => query.get("limit").map_or(largest_page, |limit| largest_page.min(*limit as usize)),
        };
        let number =
            ["page", "offset", "p", "at"].iter().find_map(|name| query.get(name)).map(|it| *it as usize);
        let asked = Served { number, limit: query.get("limit").map(|it| *it as usize), ..Served::default() };
        let start = match self.start(query, size) {
            Ok(start) => start,
            Err(status) => {
                self.served.push(asked);
                return response(status, "{}");
            }
        };
        let length = match style {
            Style::Cursor | Style::Link if ragged_pages => self.random.usize(..=size),
            Style::Keyset | Style::LinkWithOffset if ragged_pages => self.random.usize(1..=size),
            Style::Offset if ragged_pages && size >= 10 => self.random.usize(size / 2..=size),
            _ => size,
        };
        let all = self.sorted(start + length);
        let rows = &all[start.min(all.len())..(start + length).min(all.len())];
        let (end, more) = (start + rows.len(), start + rows.len() < all.len());
        // A link stays fresh across an empty page. A bare rank cannot, so that style has none.
        if style == Style::Cursor && rows.is_empty() && more {
            return self.page(query);
        }
        let last_rank = rows.last().map_or(query.get("after").copied().unwrap_or(0), |(rank, _)| *rank);
        let (next, link) = match style {
            Style::Cursor => (json!(last_rank), None),
            Style::CursorHidingOffset if self.has(Flaw::EncodedOffset) => {
                (lastpage_cipher::encode(format!("offset:{end}").as_bytes()).into(), None)
            }
            Style::CursorHidingOffset if self.has(Flaw::OpaqueOffset) => (json!(end as u64 ^ DISGUISE), None),
            Style::CursorHidingOffset => (json!(end), None),
            Style::Link => (Value::Null, Some(format!("after={last_rank}&nonce={}", self.requests))),
            Style::LinkWithOffset => (Value::Null, Some(format!("offset={end}"))),
            Style::LinkWithPage => (Value::Null, Some(format!("page={}", start / size + 2))),
            _ => (Value::Null, None),
        };
        let shown: Vec<_> = rows.iter().map(|(_, row)| *row).filter(|row| !row.is_hidden).collect();
        self.note_the_order(&shown);
        let served = Served {
            rows: shown.iter().map(|row| (row.id, row.version)).collect(),
            total: self
                .scenario
                .has_total
                .then(|| self.list.rows.values().filter(|row| !row.is_hidden).count()),
            more: self.scenario.has_flag.then_some(end < self.list.rows.len()),
            ..asked
        };
        let body = self.body(&served, if more { &next } else { &Value::Null });
        self.served.push(served);
        let link =
            link.filter(|_| more).map(|query| ("Link".into(), format!("<?limit={size}&{query}>; rel=next")));
        Response { headers: link.into_iter().collect(), ..response(200, &body) }
    }

    fn note_the_order(&mut self, rows: &[Row]) {
        // Nothing else can disturb it, and a million walks are quicker without this.
        if !self.scenario.flaws.has_ties() {
            return;
        }
        let mut furthest = HashMap::new();
        for (at, row) in rows.iter().enumerate() {
            if let Some((reply, place)) = self.last_served.insert((row.id, row.version), (self.requests, at))
            {
                self.has_shown_disorder |= furthest.insert(reply, place) > Some(place);
            }
        }
    }

    fn body(&self, served: &Served, next: &Value) -> String {
        let (mut body, shares_ids) = (String::from(r#"{"data":["#), self.has(Flaw::SharedIds));
        for (at, (id, version)) in served.rows.iter().enumerate() {
            let comma = if at > 0 { "," } else { "" };
            let line = shares_ids.then(|| format!(r#""line":{},"name":"n{id}","#, id / GAP % 23));
            write!(body, r#"{comma}{{"id":{id},{}"version":{version}}}"#, line.unwrap_or_default()).unwrap();
        }
        let more = served.more.map(|more| format!(r#","more":{more}"#)).unwrap_or_default();
        let total = served.total.map(|total| format!(r#","total":{total}"#)).unwrap_or_default();
        let name = if self.has(Flaw::WrongNext) { "zz" } else { "next" };
        body + &format!(r#"]{more},"{name}":{next}{total}}}"#)
    }
}

fn number_in(value: &str) -> Option<u64> {
    let decoded =
        || String::from_utf8(lastpage_cipher::decode(value)?).ok()?.strip_prefix("offset:")?.parse().ok();
    value.parse().ok().or_else(decoded)
}

fn response(status: u16, body: &str) -> Response {
    Response { status, headers: Vec::new(), body: Some(body.into()) }
}
