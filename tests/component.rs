//! What a host can rely on, beyond the walks that the simulation covers.

mod library;

use lastpage::{Bounds, Engine, Event, Refusal, Response, Step};
use std::time::Duration;

const SOURCE: &str = r#"url = "http://api.test/things""#;

#[test]
fn it_imports_only_clocks_and_random() {
    let imports = Engine::load().unwrap().imports();
    let mut names: Vec<_> = imports.iter().map(|name| name.split_once("@0.2.").unwrap().0).collect();
    names.sort();
    assert_eq!(names, ["wasi:clocks/monotonic-clock", "wasi:clocks/wall-clock", "wasi:random/random"]);
}

#[test]
fn an_unknown_option_is_refused() {
    let error = Engine::load().unwrap().collect(SOURCE, r#"{"max_page": 1}"#).err().unwrap();
    assert_eq!(error.downcast_ref::<Refusal>().unwrap().code, "bad_options");
}

#[test]
fn a_host_that_answers_wrongly_gets_an_incomplete_report_again_and_again() {
    let mut run = Engine::load().unwrap().collect(SOURCE, "{}").unwrap();
    let steps: Vec<_> = (0..10).map(|_| run.advance(&Event::Proceed).unwrap()).collect();
    let [.., Step::Done(first), Step::Done(second)] = &steps[..] else { panic!("{steps:?}") };
    assert_eq!(first, second);
    assert!(first.contains(r#""complete":false,"reason":"request_failed""#), "{first}");
}

#[test]
fn a_step_past_the_time_bound_traps_and_a_new_instance_reports_it() {
    let bounds = Bounds { step_time: Duration::ZERO, ..Bounds::default() };
    let page = format!("[{}0]", "0,".repeat(100_000));
    let response = Event::Response(Response { status: 200, headers: vec![], body: Some(page) });
    let engine = Engine::load().unwrap().with_bounds(bounds);
    // With no time allowed, whichever step is running at the next tick is cut off.
    let trapped = (0..10_000).find_map(|_| {
        let mut run = engine.collect(SOURCE, "{}").ok()?;
        let error = run.advance(&Event::Proceed).and_then(|_| run.advance(&response)).err()?;
        assert!(error.to_string().contains("too long"), "{error}");
        run.abort(r#"{"records": 7}"#)?.advance(&Event::Proceed).ok()
    });
    let Some(Step::Done(report)) = trapped else { panic!("{trapped:?}") };
    assert!(
        report.contains(r#""complete":false,"reason":"engine_failed","statement":"Checked 7 "#),
        "{report}"
    );
}
