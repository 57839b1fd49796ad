//! Input: a manifest. After a form feed may come the API's one page, and after another, known changes.

use crate::host::{Host, ORIGIN, ok};
use lastpage_guest::verify;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const PAGE: &str = r#"[
    {"id": 1, "name": "Zoë", "amount": 1234.5, "paid": true, "created_at": "2026-01-05T10:00:00Z", "tags": ["a"]},
    {"id": "2", "name": "a,\"b\"", "amount": -12, "paid": false, "created_at": "2026-02-01", "owner": {"id": 7}}]"#;

pub fn fuzz(input: &str) {
    let mut parts = input.split('\x0c');
    let (manifest, page, known) = (parts.next().unwrap_or(""), parts.next().unwrap_or(PAGE), parts.next());
    let id = if input.ends_with('+') { json!(["id", "owner.id | name"]) } else { json!("id") };
    let source = json!({"url": ORIGIN, "id": id, "records": "$", "retry": {"times": 0}}).to_string();
    let options = json!({"known_changes": known, "exported_at": "2026-03-01T00:00:00Z"}).to_string();
    let compare = |manifest: &str| {
        let mut outcome =
            Host::new().run(|platform| verify(platform, &source, manifest, &options), |_| ok(page));
        // A message may name a column of the text.
        outcome.pointer_mut("/error/message").map(Value::take);
        outcome
    };
    let outcome = compare(manifest);
    if outcome["error"].is_null() {
        check_verdict(&outcome);
    }
    // The same file as Windows saves it. A line break inside a cell would show in a difference.
    if !manifest.contains(['\r', '\u{feff}']) {
        let saved = compare(&format!("\u{feff}{}", manifest.replace('\n', "\r\n")));
        for field in ["error", "verdict", "matched"] {
            assert_eq!(outcome[field], saved[field], "with a BOM and CRLF, {outcome} becomes {saved}");
        }
    }
}

/// Each record is accounted for exactly once, and the verdict follows from the lists.
fn check_verdict(outcome: &Value) {
    let list = |name: &str| outcome[name].as_array().expect("a list");
    let changed: BTreeSet<_> = list("changed").iter().map(|change| change["id"].as_str()).collect();
    let excused = list("excused").iter().filter(|excuse| excuse["difference"] != "missing").count();
    let others = (list("extra").len() + changed.len() + excused) as u64;
    assert_eq!(
        outcome["report"]["counts"]["distinct"],
        outcome["matched"].as_u64().unwrap() + others,
        "{outcome}"
    );
    let agrees = ["missing", "extra", "changed"].iter().all(|name| list(name).is_empty());
    assert_eq!(outcome["verdict"] == "match", agrees && outcome["report"]["complete"] == true, "{outcome}");
}
