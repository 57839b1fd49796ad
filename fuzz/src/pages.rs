//! Input: a source, a form feed, and the API's replies (see `Replies`). An empty source stands for a plain
//! cursor API, whose verdict is checked against a second reading of the replies.

use crate::host::{Host, KEY, assert_json, is_json};
use crate::replies::{Replies, response};
use lastpage_guest::format::json::{Json, Type, minify};
use lastpage_guest::format::xml;
use lastpage_guest::{call_tool, collect};
use serde_json::{Value, json};

const PLAIN: &str = r#"{"url": "http://api.test/things", "records": "data", "retry": {"times": 0},
    "paging": {"style": "cursor", "next": "next", "param": "after", "positional": false}}"#;

pub fn fuzz(input: &str) {
    let Some((own_source, texts)) = input.split_once('\x0c') else { return };
    texts.split('\x0c').filter_map(|text| response(text).body).for_each(|body| check_readers(&body));
    let source = if own_source.is_empty() { PLAIN } else { own_source };
    let (mut host, mut replies) = (Host::default(), Replies::new(texts));
    let mut options = json!({"name": "things", "key": KEY, "max_pages": 12, "max_time": "20s"});
    let report = host
        .run(|platform| collect(platform, source, &options.to_string()), |request| replies.answer(request));
    if !report["reason"].is_string() {
        return;
    }
    assert_eq!(report["complete"], report["reason"] == "end_reached", "{report}");
    if own_source.is_empty() && report["complete"] == true {
        check_complete(&replies.given, &host.records);
    }
    // The tools read the records again, to cut, test and group them.
    if input.len() % 2 == 1 {
        options["tool"] = json!("things_scan");
        options["arguments"] = json!({"where": [{"field": "id", "op": "gte", "value": 2}], "group_by": "*"});
    }
    let mut replies = Replies::new(texts);
    host.run(|platform| call_tool(platform, source, &options.to_string()), |request| replies.answer(request));
}

/// Our readers against serde_json's.
fn check_readers(body: &str) {
    let view = Json::parse(body);
    assert_eq!(view.is_ok(), is_json(body), "the readers disagree on whether this is JSON");
    if let (Ok(view), Ok(tree)) = (view, serde_json::from_str::<Value>(body)) {
        assert_same(&view, &tree);
        assert_same(&Json::trusted(view.raw()), &tree);
        assert_eq!(serde_json::from_str::<Value>(&minify(body)).ok(), Some(tree));
    }
    xml::to_json_text(body, &Default::default()).iter().for_each(|text| assert_json(text));
}

fn assert_same(view: &Json, tree: &Value) {
    assert_eq!(serde_json::from_str::<Value>(view.raw()).ok().as_ref(), Some(tree));
    assert_eq!(view.is_blank(), is_blank(tree));
    match (view.kind(), tree) {
        (Type::String, Value::String(text)) => assert_eq!(view.text(), *text),
        (Type::Array, Value::Array(items)) => {
            assert_eq!(view.children().len(), items.len());
            view.children().iter().zip(items).for_each(|((_, child), item)| assert_same(child, item));
        }
        (Type::Object, Value::Object(members)) => {
            assert!(view.children().iter().all(|(name, _)| members.contains_key::<str>(name)));
            members.iter().for_each(|(name, member)| assert_same(view.get(name).expect("a member"), member));
        }
        (Type::Null, Value::Null) | (Type::Boolean, Value::Bool(_)) | (Type::Number, Value::Number(_)) => {}
        other => panic!("the types differ: {other:?}"),
    }
}

fn is_blank(value: &Value) -> bool {
    [json!(null), json!(""), json!([]), json!({})].contains(value)
}

/// Every reply was a whole page, the last had no cursor, and every id in them was delivered.
fn check_complete(replies: &[&str], records: &[String]) {
    let mut pages = Vec::new();
    for reply in replies.iter().map(|text| response(text)) {
        let body = reply.body.unwrap_or_default();
        let body = body.strip_prefix('\u{feff}').unwrap_or(&body);
        if reply.status != 200 || !reply.headers.is_empty() {
            return;
        }
        assert_json(body);
        let Ok(page) = serde_json::from_str::<Value>(body) else { return };
        pages.push(page);
    }
    let next = &pages.last().expect("a page")["next"];
    assert!(is_blank(next) || next == false, "complete, with the cursor {next} left");
    let delivered: Vec<Value> =
        records.iter().map(|record| serde_json::from_str(record).expect("a part of a page")).collect();
    for page in &pages {
        let list = page
            .get("data")
            .filter(|list| list.is_array() || list.is_null())
            .expect("complete, with no list");
        for record in list.as_array().into_iter().flatten().filter(|record| !record.is_null()) {
            let has_id = !is_blank(&record["id"]);
            let is_same = |other: &Value| other == record || has_id && other["id"] == record["id"];
            assert!(delivered.iter().any(is_same), "complete, without {record}");
        }
    }
}
