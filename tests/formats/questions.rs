//! A scan's question, its tally and its waiting rows must open in every later release.
//!
//! A fixture is never changed. For a new format, `LASTPAGE_WRITE_QUESTIONS=FILE` writes another.

use super::{Host, KEY, engine, source};
use lastpage::Event;
use serde_json::{Value, json};

const FIXTURES: [&str; 2] = [include_str!("v2/questions.json"), include_str!("v2/tally-changes.json")];

fn things() -> String {
    source(json!({"style": "cursor", "next": "next", "param": "at"}))
}

/// The source is joined with itself, and that side never stalls.
pub fn other_side(key: &str) -> Event {
    let mut order: Value = key.trim_start_matches("call/").parse().unwrap();
    order["options"]["key"] = KEY.into();
    let run = engine().call_tool(&things(), &order["options"].to_string()).unwrap();
    Event::Loaded(Some(Host::default().drive(run).to_string()))
}

fn scan(host: &mut Host, arguments: &Value) -> Value {
    let options = json!({"tool": "things_scan", "key": KEY, "call_time": "10ms", "sources": ["things"], "arguments": arguments});
    host.drive(engine().call_tool(&things(), &options.to_string()).unwrap())
}

/// Each question, and the record at which its first call stalls. The last has rows that must wait.
fn questions() -> [(Value, Option<usize>); 3] {
    let small = json!([{"field": "id", "op": "lt", "value": 5}]);
    let related = json!([{"field": "id", "op": "not_in", "source": "things", "key": "id", "where": small}]);
    let either = json!([{"field": "id", "op": "in", "value": [1, 7, 44]}, {"field": "id", "op": "starts_with", "value": "2"}]);
    let totals = ["sum(id)", "avg(id)", "min(id)", "count_distinct(id)"];
    let wide: Vec<_> = (0..5)
        .map(|spaces| format!("${}['id']", " ".repeat(150 + spaces)))
        .map(|id| format!("max({id})"))
        .collect();
    [
        (
            json!({"related": related, "any_of": either, "select": ["id"], "order_by": "-id", "limit": 3}),
            Some(30),
        ),
        (json!({"group_by": "id", "aggregate": totals, "order_by": "sum(id)", "limit": 2}), Some(30)),
        (json!({"group_by": "id", "aggregate": wide, "order_by": "id"}), None),
    ]
}

fn new_fixture() -> Value {
    let stop = |(arguments, stalls_at)| {
        let mut host = Host { stalls_at, ..Host::default() };
        let cursor = scan(&mut host, &arguments)["next_cursor"].as_str().unwrap().to_owned();
        json!({"cursor": cursor, "items": host.items})
    };
    questions().into_iter().map(stop).collect()
}

#[test]
fn a_question_of_every_release_and_of_this_one_gets_its_answer() {
    let current = new_fixture();
    if let Some(path) = std::env::var_os("LASTPAGE_WRITE_QUESTIONS") {
        std::fs::write(path, format!("{current:#}\n")).unwrap();
    }
    for fixture in FIXTURES.map(|text| text.parse::<Value>().unwrap()).into_iter().chain([current]) {
        let [listed, grouped, waiting] = [0, 1, 2].map(|at| {
            let mut host =
                Host { items: fixture[at]["items"].as_object().unwrap().clone(), ..Host::default() };
            let result = scan(&mut host, &json!({"cursor": fixture[at]["cursor"]}));
            assert_eq!(
                (&result["certainty"], &result["coverage"]["complete"]),
                (&json!("exact"), &json!(true))
            );
            result
        });
        assert_eq!(
            (&listed["matches"], &listed["items"]),
            (&json!(12), &json!([{"id": 44}, {"id": 29}, {"id": 28}]))
        );
        let totals = ["sum", "avg", "min", "count_distinct"]
            .map(|name| grouped["totals"][format!("{name}(id)")]["value"].clone());
        assert_eq!(
            (totals, &grouped["groups"][1]["totals"]["sum(id)"]),
            ([990, 22, 0, 45].map(Value::from), &json!(1))
        );
        assert_eq!(waiting["groups"].as_array().unwrap().last().unwrap()["value"], 44);
    }
}
