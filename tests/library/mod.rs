//! The Rust library as docs/rust.md describes it, against an API on loopback.

mod surroundings;

mod example {
    include!("../../host-demo/examples/tickets.rs");

    pub fn run() {
        main().unwrap()
    }
}

use lastpage::{
    CollectOptions, Engine, Format, HttpOptions, HttpServer, Refusal, Source, ToolOptions, Tools,
};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::{fs, io, thread};
use surroundings::{MCP_TOKEN, TICKETS, is_inside, own_process, serve_tickets, with_tickets};

fn tickets() -> (Engine, Source) {
    let engine = Engine::load().unwrap();
    let source = Source::read(&engine, "tickets.toml").unwrap();
    (engine, source)
}

fn id(record: &str) -> u64 {
    record.parse::<Value>().unwrap()["id"].as_u64().unwrap()
}

fn has_every_ticket(lines: &str) -> bool {
    lines.lines().map(id).eq(1..=TICKETS)
}

fn handshake() -> Value {
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
}

fn urgent() -> Value {
    json!({"where": [{"field": "urgent", "op": "eq", "value": true}]})
}

#[test]
fn the_documented_example_collects_and_then_serves_mcp() {
    if is_inside() {
        return example::run();
    }
    assert!(include_str!("../../docs/rust.md").contains(include_str!("../../host-demo/examples/tickets.rs")));
    let folder = tempfile::tempdir().unwrap();
    serve_tickets(folder.path());
    let mut program = own_process(folder.path()).stdin(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (program.stdin.take().unwrap(), BufReader::new(program.stdout.take().unwrap()));
    let scan = json!({"name": "tickets_scan", "arguments": urgent()});
    for message in [
        handshake(),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": scan}),
    ] {
        writeln!(input, "{message}").unwrap();
    }
    // The test harness writes to stdout too.
    let mut replies = (&mut output).lines().filter_map(|line| line.unwrap().parse::<Value>().ok());
    let scanned = &replies.find(|reply| reply["id"] == 2).unwrap()["result"]["structuredContent"];
    assert_eq!((&scanned["matches"], &scanned["certainty"]), (&json!(5), &json!("exact")), "{scanned}");

    drop(input);
    let ended = program.wait_with_output().unwrap();
    let log = String::from_utf8_lossy(&ended.stderr);
    assert!(ended.status.success() && log.starts_with("Complete: true. "), "{log}");
    assert!(has_every_ticket(&fs::read_to_string(folder.path().join("tickets.jsonl")).unwrap()));
}

#[test]
fn a_function_gets_each_record_and_a_limit_is_a_report() {
    with_tickets(|| {
        let (_, source) = tickets();
        for (max_pages, reason, count) in [(None, "end_reached", TICKETS), (Some(2), "page_limit", 20)] {
            let walk = source.collect(CollectOptions { max_pages, ..Default::default() }).unwrap();
            let mut ids = Vec::new();
            let report = walk.for_each(|record| {
                ids.push(id(record));
                Ok(())
            });
            let report = report.unwrap();
            assert_eq!(ids, Vec::from_iter(1..=count));
            assert_eq!((report.complete, &*report.reason), (max_pages.is_none(), reason));
            assert_eq!(report.counts.distinct, count);
            assert_eq!(report.json["scope"]["source"], source.name());
        }
    });
}

#[test]
fn the_functions_error_ends_the_walk_and_is_returned() {
    with_tickets(|| {
        let options = CollectOptions { report: Some("report.json".into()), ..Default::default() };
        let mut calls = 0;
        let outcome = tickets().1.collect(options).unwrap().for_each(|_| {
            calls += 1;
            Err(io::Error::from(io::ErrorKind::BrokenPipe).into())
        });
        assert!(outcome.unwrap_err().is::<io::Error>());
        assert_eq!(calls, 1);
        let report: Value = fs::read_to_string("report.json").unwrap().parse().unwrap();
        assert_eq!(report["reason"], "cancelled");
    });
}

#[test]
fn a_stopped_walk_says_so_and_keeps_its_records() {
    with_tickets(|| {
        let walk = tickets().1.collect(CollectOptions::default()).unwrap();
        let handle = walk.stop_handle();
        let report = walk.for_each(|_| {
            handle.stop();
            Ok(())
        });
        let report = report.unwrap();
        assert_eq!((report.complete, &*report.reason, report.counts.distinct), (false, "cancelled", 10));
    });
}

#[test]
fn a_checkpoint_goes_on_in_a_file_and_is_refused_without_one() {
    with_tickets(|| {
        let (_, source) = tickets();
        let walk = |max_pages| {
            source
                .collect(CollectOptions {
                    max_pages,
                    checkpoint: Some("progress".into()),
                    ..Default::default()
                })
                .unwrap()
        };
        assert!(walk(None).for_each(|_| Ok(())).unwrap_err().is::<Refusal>());
        assert!(!walk(Some(1)).write_to("out", Format::Jsonl).unwrap().complete);
        assert!(walk(None).write_to("out", Format::Jsonl).unwrap().complete);
        assert!(has_every_ticket(&fs::read_to_string("out").unwrap()));
    });
}

#[test]
fn a_receipt_holds_what_the_function_got() {
    with_tickets(|| {
        let options = CollectOptions { receipt: Some("receipt".into()), ..Default::default() };
        assert!(tickets().1.collect(options).unwrap().for_each(|_| Ok(())).unwrap().complete);
        assert!(has_every_ticket(&fs::read_to_string("receipt/records.jsonl").unwrap()));
    });
}

#[test]
fn a_wrong_source_is_a_refusal() {
    let error = Source::parse(&Engine::load().unwrap(), "tickets", "uri = 1").err().unwrap();
    assert!(error.is::<Refusal>() && error.to_string().contains("uri"), "{error}");
}

#[test]
fn tools_are_called_in_the_process() {
    with_tickets(|| {
        let (engine, source) = tickets();
        let tools = Tools::new(&engine, [source], ToolOptions::default()).unwrap();
        let names: Vec<_> = tools.definitions().iter().map(|tool| &tool["name"]).collect();
        assert_eq!(names, ["tickets", "tickets_scan"]);
        let call = |tool, arguments| {
            let result = tools.call(tool, arguments, Some("first turn")).unwrap();
            (result.is_error, result.text.parse::<Value>().unwrap())
        };
        let (_, first) = call("tickets", json!({}));
        let (_, second) = call("tickets", json!({"cursor": first["next_cursor"]}));
        assert_eq!(second["items"][0]["id"], first["items"].as_array().unwrap().len() + 1, "{second}");
        assert_eq!(call("tickets_scan", urgent()).1["matches"], 5);
        assert!(call("tickets", json!({"cursor": "made up"})).0);
        assert!(tools.call("invoices", json!({}), None).unwrap_err().is::<Refusal>());
    });
}

#[test]
fn an_http_server_wants_its_token_and_returns_when_it_is_stopped() {
    with_tickets(|| {
        let (engine, source) = tickets();
        let http = HttpOptions { address: "0".into(), ..Default::default() };
        let server = HttpServer::bind(&engine, [source], ToolOptions::default(), http).unwrap();
        let (url, handle) = (format!("http://{}/mcp", server.address()), server.stop_handle());
        let serving = thread::spawn(|| server.serve());
        let shake_hands = |token| {
            ureq::post(&url)
                .header("Authorization", format!("Bearer {token}"))
                .header("Accept", "application/json, text/event-stream")
                .content_type("application/json")
                .send(handshake().to_string())
        };
        assert!(matches!(shake_hands("another"), Err(ureq::Error::StatusCode(401))));
        assert!(shake_hands(MCP_TOKEN).unwrap().body_mut().read_to_string().unwrap().contains("lastpage"));
        handle.stop();
        serving.join().unwrap().unwrap();
    });
}
