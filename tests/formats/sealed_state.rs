//! State that an earlier release sealed must still open, and finish its walk.
//!
//! A fixture is never changed. For a new format, `LASTPAGE_WRITE_FIXTURE=FILE` writes another.

mod questions;

use lastpage::{Clock, Engine, Error, Event, Response, Run, Step};
use serde_json::{Map, Value, json};
use std::sync::Arc;
use std::time::Duration;

const FIXTURES: [&str; 4] = [
    include_str!("v1/sealed-state.json"),
    include_str!("v1/parts-and-jobs.json"),
    include_str!("v2/sealed-state.json"),
    include_str!("v2/shelves.json"),
];
const KEY: &str = "a key that only these fixtures use";
const RECORDS: usize = 45;

/// Far enough ahead that no cursor of a fixture expires on a real clock either.
struct Frozen;

impl Clock for Frozen {
    fn wall(&self) -> Duration {
        Duration::from_secs(7_000_000_000)
    }

    fn steady(&self) -> Duration {
        Duration::ZERO
    }
}

#[derive(Default)]
struct Host {
    items: Map<String, Value>,
    ids: Vec<Value>,
    /// The job that a scan asked for.
    job: Value,
    /// Requests time out from this position on.
    stalls_at: Option<usize>,
    /// The last page brings an early record again, which only the stored ids can tell from a new one.
    repeats: bool,
}

impl Host {
    fn drive(&mut self, mut run: Run) -> Value {
        let mut event = Event::Proceed;
        loop {
            event = match run.advance(&event).unwrap() {
                Step::Done(result) => return serde_json::from_str(&result).unwrap(),
                Step::Fetch(request) => self.page(&request.url),
                Step::Load(key) if key.starts_with("call/") => questions::other_side(&key),
                Step::Load(key) => {
                    Event::Loaded(self.items.get(&key).map(|value| value.as_str().unwrap().into()))
                }
                Step::Store(item) => {
                    self.items.insert(item.key, item.value.into());
                    Event::Proceed
                }
                Step::Emit(lines) if lines.starts_with(r#"{"job""#) => {
                    self.job = lines.parse::<Value>().unwrap()["job"].take();
                    Event::Proceed
                }
                Step::Emit(lines) => {
                    self.ids.extend(lines.lines().map(|line| line.parse::<Value>().unwrap()["id"].take()));
                    Event::Proceed
                }
                Step::Wait(_) | Step::Log(_) => Event::Proceed,
            }
        }
    }

    fn page(&self, url: &str) -> Event {
        let start = url.split_once('=').map_or(0, |(_, position)| position.parse().unwrap());
        if self.stalls_at.is_some_and(|position| start >= position) {
            return Event::Failed(Error { code: "timeout".into(), message: String::new() });
        }
        let again = (self.repeats && start + 10 >= RECORDS).then_some(1);
        let data: Vec<_> = (start..RECORDS).take(10).chain(again).map(|id| json!({"id": id})).collect();
        let body = json!({"data": data, "next": (start + 10 < RECORDS).then_some(start + 10)});
        Event::Response(Response { status: 200, headers: vec![], body: Some(body.to_string()) })
    }
}

fn engine() -> Engine {
    Engine::load().unwrap().with_clock(Arc::new(Frozen))
}

fn source(paging: Value) -> String {
    json!({"name": "things", "url": "http://127.0.0.1/things", "records": "data", "paging": paging})
        .to_string()
}

/// Every part brings the same records.
fn divided(source: &str, holes: &str, key: &str, division: Value) -> String {
    let mut source: Value = source.parse().unwrap();
    (source["url"], source[key]) = (format!("http://127.0.0.1/things/{holes}").into(), division);
    source.to_string()
}

/// Stops each kind of operation part of the way through.
fn new_fixture() -> Value {
    let cursor = source(json!({"style": "cursor", "next": "next", "param": "at"}));
    let offset = source(json!({"style": "offset", "param": "offset"}));
    let passes = source(json!({"style": "cursor", "next": "next", "param": "offset"}));
    let checkpoint = json!({"checkpoint": true});
    let values = divided(&offset, "${value}", "partitions", json!({"values": ["a", "b"]}));
    let windows = divided(&cursor, "${from}/${to}", "partitions", json!({"from": "2020-01-01"}));
    let parent = json!({"url": "http://127.0.0.1/things", "records": "data[?@.id == 3]"});
    let children = divided(&cursor, "${id}", "parent", parent);
    let cases = [
        (&values, checkpoint.clone()),
        (&windows, checkpoint.clone()),
        (&children, checkpoint.clone()),
        (&windows, json!({})),
        (&cursor, json!({"tool": "things_scan", "call_time": "10ms", "background": true})),
        (&cursor, checkpoint.clone()),
        (&offset, checkpoint.clone()),
        (&passes, checkpoint),
        (&cursor, json!({})),
        (&cursor, json!({"sealed_cursors": true})),
        (&cursor, json!({"tool": "things_scan", "call_time": "10ms"})),
    ];
    let stop = |(source, mut options): (&String, Value)| {
        options["key"] = KEY.into();
        let mut host = Host { stalls_at: Some(30), ..Host::default() };
        if options["checkpoint"] == true {
            let mut limited = options.clone();
            limited["max_records"] = 23.into();
            host.drive(engine().collect(source, &limited.to_string()).unwrap());
        } else {
            let result = host.drive(engine().call_tool(source, &options.to_string()).unwrap());
            options["arguments"] = json!({"cursor": result["next_cursor"].as_str().unwrap()});
        }
        if host.job.is_string() {
            host.drive(engine().call_tool(source, &job_options(&host.job)).unwrap());
        }
        json!({"source": source, "options": options, "job": host.job, "delivered": host.ids.len(), "items": host.items})
    };
    cases.into_iter().map(stop).collect()
}

fn job_options(job: &Value) -> String {
    json!({"tool": "things_scan", "key": KEY, "job": job}).to_string()
}

fn finish(case: &Value) {
    let (source, mut options) = (case["source"].as_str().unwrap(), case["options"].clone());
    let mut host = Host { items: case["items"].as_object().unwrap().clone(), ..Host::default() };
    let ids_from = |first: u64| (first..RECORDS as u64).map(Value::from).collect::<Vec<_>>();
    if options["checkpoint"] == true {
        let report = host.drive(engine().collect(source, &options.to_string()).unwrap());
        assert_eq!(
            (&report["complete"], &report["counts"]["distinct"]),
            (&json!(true), &json!(RECORDS)),
            "{report}"
        );
        return assert_eq!(host.ids, ids_from(case["delivered"].as_u64().unwrap()));
    }
    if case["job"].is_string() {
        host.drive(engine().call_tool(source, &job_options(&case["job"])).unwrap());
    }
    let scans = options.get("tool").is_some();
    if !scans {
        options["arguments"]["limit"] = 100.into();
    }
    let result = host.drive(engine().call_tool(source, &options.to_string()).unwrap());
    assert_eq!(
        (&result["coverage"]["complete"], &result["coverage"]["distinct"]),
        (&json!(true), &json!(RECORDS)),
        "{result}"
    );
    let shown: Vec<_> = result["items"].as_array().unwrap().iter().map(|item| item["id"].clone()).collect();
    if scans { assert_eq!(result["matches"], RECORDS) } else { assert_eq!(shown, ids_from(15)) }
}

#[test]
fn state_of_every_release_and_of_this_one_goes_on() {
    let current = new_fixture();
    if let Some(path) = std::env::var_os("LASTPAGE_WRITE_FIXTURE") {
        std::fs::write(path, format!("{current:#}\n")).unwrap();
    }
    for fixture in FIXTURES.map(|text| text.parse::<Value>().unwrap()).into_iter().chain([current]) {
        let cases = fixture.as_array().unwrap();
        assert!(!cases.is_empty());
        cases.iter().for_each(finish);
    }
}

#[test]
fn a_stored_chain_still_knows_the_records_that_it_has_shown() {
    let fixtures = FIXTURES.map(|text| text.parse::<Value>().unwrap());
    let cases = fixtures.iter().flat_map(|fixture| fixture.as_array().unwrap());
    let is_a_chain = |case: &&Value| {
        ["checkpoint", "tool", "sealed_cursors"].iter().all(|key| case["options"].get(key).is_none())
    };
    let chains: Vec<_> = cases.filter(is_a_chain).collect();
    assert!(chains.len() >= FIXTURES.len());
    for case in chains {
        let (items, mut options) = (case["items"].as_object().unwrap().clone(), case["options"].clone());
        options["arguments"]["limit"] = 100.into();
        let run = engine().call_tool(case["source"].as_str().unwrap(), &options.to_string()).unwrap();
        let result = Host { items, repeats: true, ..Host::default() }.drive(run);
        let shown = result["items"].as_array().unwrap().iter().map(|item| item["id"].as_u64().unwrap());
        assert!(shown.eq(15..RECORDS as u64), "{result}");
    }
}
