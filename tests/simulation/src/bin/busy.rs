//! For `make bench`: walks of 100,000 records, 100 a page, while records are inserted at the head.
//!
//! It counts requests, which do not depend on the machine, so the engine is built natively. Each line
//! of its output is JSON: a style, the share of complete walks, and the worst ratio to a bare loop.

use fastrand::Rng;
use lastpage_guest::{Event, Response, Step};
use lastpage_simulation::host::{Component, Native};
use serde_json::{Value, json};
use std::collections::HashMap;

const RECORDS: usize = 100_000;
const SIZE: usize = 100;
/// Insertions for each request.
const RATES: [f64; 5] = [0.1, 0.3, 1.0, 3.0, 10.0];
/// Of each rate. The first spaces its insertions evenly, and the others at random.
const WALKS: u64 = 4;

const STYLES: [&str; 10] = [
    "cursor", "keyset", "offset", "page number", "link with an offset", "link with a page number",
    "cursor that is an offset", "fixed pages", "link to fixed pages", "encoded offset",
];

fn source(style: &str) -> String {
    let mut paging = match style {
        "cursor" => json!({"style": "cursor", "next": "next", "param": "below"}),
        "keyset" => json!({"style": "keyset", "next": "id", "param": "below"}),
        "offset" => json!({"style": "offset", "param": "offset"}),
        "page number" | "fixed pages" => json!({"style": "page", "param": "page"}),
        "cursor that is an offset" => json!({"style": "cursor", "next": "next", "param": "offset"}),
        "encoded offset" => json!({"style": "cursor", "next": "next", "param": "cursor"}),
        _ => json!({"style": "link", "next": "header:Link"}),
    };
    if !style.contains("fixed") {
        (paging["size_param"], paging["size"]) = ("limit".into(), SIZE.into());
    }
    json!({"url": "http://api.test/things", "records": "data", "paging": paging}).to_string()
}

/// The ids fall from `length` to 1.
struct Api {
    length: usize,
    requests: usize,
    rate: f64,
    random: Option<Rng>,
}

impl Api {
    fn new(rate: f64, seed: u64) -> Self {
        Self { length: RECORDS, requests: 0, rate, random: (seed > 0).then(|| Rng::with_seed(seed)) }
    }

    fn insert(&mut self) {
        self.requests += 1;
        self.length = match &mut self.random {
            Some(random) => self.length + (0..200).filter(|_| random.f64() * 200.0 < self.rate).count(),
            None => RECORDS + (self.requests as f64 * self.rate) as usize,
        };
    }

    fn answer(&mut self, style: &str, url: &str) -> Response {
        self.insert();
        let query: HashMap<_, _> = url.split(['?', '&']).filter_map(|pair| pair.split_once('=')).collect();
        let number =
            |name| query.get(name).map(|value| value.rsplit("%3A").next().unwrap().parse::<usize>().unwrap());
        let size = number("limit").unwrap_or(SIZE).min(SIZE);
        let by_key = number("below").map(|id| self.length + 1 - id);
        let start = by_key
            .or(number("offset"))
            .or(number("cursor"))
            .unwrap_or((number("page").unwrap_or(1).max(1) - 1) * size);
        let end = self.length.min(start + size);
        let records: Vec<_> = (start..end).map(|at| format!("{{\"id\":{}}}", self.length - at)).collect();
        let (next, link) = match style {
            _ if end == self.length => (Value::Null, None),
            "cursor" => (json!(self.length + 1 - end), None),
            "cursor that is an offset" => (json!(end), None),
            "encoded offset" => (json!(format!("offset:{end}")), None),
            "link with an offset" => (Value::Null, Some(format!("limit={size}&offset={end}"))),
            "link with a page number" => (Value::Null, Some(format!("limit={size}&page={}", end / size + 1))),
            "link to fixed pages" => (Value::Null, Some(format!("page={}", end / size + 1))),
            _ => (Value::Null, None),
        };
        let headers =
            link.map(|query| ("Link".into(), format!("<?{query}>; rel=next"))).into_iter().collect();
        Response {
            status: 200,
            headers,
            body: Some(format!("{{\"data\":[{}],\"next\":{next}}}", records.join(","))),
        }
    }
}

/// A loop that turns pages until the last, and proves nothing.
fn bare_requests(style: &str, mut api: Api) -> usize {
    if ["cursor", "keyset"].contains(&style) {
        return RECORDS / SIZE;
    }
    while api.requests * SIZE < api.length {
        api.insert();
    }
    api.requests
}

/// Whether the walk was complete, and its requests.
fn walk(style: &str, mut api: Api) -> (bool, usize) {
    let (mut run, mut event) = (Native.collect(Default::default(), &source(style), "{}"), Event::Proceed);
    let mut delivered = vec![0; RECORDS + 1];
    loop {
        event = match run.advance(event) {
            Step::Fetch(request) => Event::Response(api.answer(style, &request.url)),
            Step::Emit(lines) => {
                let ids = lines.lines().map(|line| line[6..line.len() - 1].parse::<usize>().unwrap());
                ids.filter(|id| *id <= RECORDS).for_each(|id| delivered[id] += 1);
                Event::Proceed
            }
            Step::Done(report) => {
                let is_complete = report.parse::<Value>().unwrap()["complete"] == true;
                assert!(!is_complete || delivered[1..].iter().all(|times| *times == 1), "{style}: {report}");
                return (is_complete, api.requests);
            }
            _ => Event::Proceed,
        }
    }
}

fn main() {
    for style in STYLES {
        let (mut complete, mut worst) = (0, 0.0_f64);
        for (rate, seed) in RATES.into_iter().flat_map(|rate| (0..WALKS).map(move |seed| (rate, seed))) {
            let (is_complete, requests) = walk(style, Api::new(rate, seed));
            complete += u32::from(is_complete);
            worst = worst.max(requests as f64 / bare_requests(style, Api::new(rate, seed)) as f64);
        }
        let share = f64::from(complete) / (RATES.len() as f64 * WALKS as f64);
        let quiet = walk(style, Api::new(0.0, 0)).1 as f64 / (RECORDS / SIZE) as f64;
        println!("{}", json!({"style": style, "complete": share, "requests": worst, "quiet": quiet}));
    }
}
