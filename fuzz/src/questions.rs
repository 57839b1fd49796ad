//! Input: a line with a scan's arguments, then one record a line.

use crate::host::{Host, KEY, ORIGIN, is_json, ok};
use lastpage_guest::format::decimal::Decimal;
use lastpage_guest::format::period::{Period, Unit};
use lastpage_guest::{Response, call_tool};
use serde_json::{Value, json};
use std::cmp::Ordering;
use std::rc::Rc;

pub fn fuzz(input: &str) {
    let Some((arguments, rest)) = input.split_once('\n') else { return };
    input.split(['"', ',', '\n']).for_each(check_value);
    let Ok(arguments) = serde_json::from_str::<Value>(arguments) else { return };
    // Ids of our own keep any record from being a revision of another, where order would count.
    let objects =
        rest.lines().filter(|line| serde_json::from_str::<Value>(line).is_ok() && !line.contains('\r'));
    let with_id = |(id, line): (u32, &str)| Some(format!("{},\"no\":{id}}}", line.strip_suffix('}')?));
    let records = (1..).zip(objects).filter_map(with_id).filter(|record| is_json(record));
    let mut records: Vec<_> = records.collect();
    let answer = scan(&arguments, "json", ok(format!("[{}]", records.join(","))));
    if answer["certainty"] != "exact" || answer["matches"].is_null() {
        return;
    }
    let event = format!(": a comment\r\ndata: [{}]\r\n\r\n", records.join(",\r\ndata: "));
    let stream = Response { headers: vec![("Content-Type".into(), "text/event-stream".into())], ..ok(event) };
    match input.len() % 3 {
        0 => assert_eq!(figures(&answer), figures(&scan(&arguments, "json", stream)), "as an event"),
        1 => {
            records.reverse();
            let other = scan(&arguments, "json", ok(format!("[{}]", records.join(","))));
            assert_eq!(figures(&answer), figures(&other), "in reverse: {answer} {other}");
        }
        _ => check_opposite(&arguments, &answer, &records),
    }
}

/// The page is the whole list, and the only source to join is that list again.
fn scan(arguments: &Value, format: &str, page: Response) -> Value {
    let paging = json!({"style": "none"});
    let source = json!({"url": format!("{ORIGIN}/things"), "format": format, "id": "no", "paging": paging});
    let call = move |mut host: Host, mut options: Value| {
        (options["key"], options["sources"]) = (KEY.into(), json!(["records"]));
        host.run(|platform| call_tool(platform, &source.to_string(), &options.to_string()), |_| page.clone())
    };
    let (mut host, joined) = (Host::new(), call.clone());
    host.joins = Some(Rc::new(move |options| joined(Host::new(), options)));
    call(host, json!({"tool": "records_scan", "arguments": arguments}))
}

/// What does not depend on the order of the records. Of two equal extremes, either may be shown.
fn figures(answer: &Value) -> Value {
    let totals = answer["totals"].as_object().into_iter().flatten();
    let exact = totals.filter(|(name, total)| !name.starts_with('m') && total["certainty"] == "exact");
    json!([answer["matches"], answer["certainty"], answer["any"], answer["blank"], Vec::from_iter(exact)])
}

/// Each record meets either a condition or its opposite. This time they come as lines.
fn check_opposite(arguments: &Value, answer: &Value, records: &[String]) {
    let only = arguments["where"].as_array().filter(|all| all.len() == 1).map(|all| &all[0]);
    let is_alone = arguments.as_object().is_some_and(|all| all.len() == 1);
    let Some(mut condition) = only.filter(|_| is_alone).cloned() else { return };
    condition["op"] = match condition["op"].as_str() {
        Some("eq") => "ne".into(),
        Some("in") => "not_in".into(),
        _ => return,
    };
    let opposite = scan(&json!({"where": [condition]}), "ndjson", ok(records.join("\n")));
    if let (Some(some), Some(others), true) =
        (answer["matches"].as_u64(), opposite["matches"].as_u64(), opposite["certainty"] == "exact")
    {
        assert_eq!(some + others, records.len() as u64, "{answer} {opposite}");
    }
}

/// A number reads as `f64` reads it, and a number or a period reads back from its own spelling.
fn check_value(text: &str) {
    if let Some(number) = Decimal::parse(text) {
        assert_eq!(number.text().parse::<f64>(), text.parse::<f64>(), "{text}");
        assert_eq!(Decimal::try_from(number.text()), Ok(number), "{text}");
    }
    let Some(period) = Period::parse(text).or_else(|| Period::epoch(text)) else { return };
    let names = [Unit::Day, Unit::Week, Unit::Month].map(|unit| period.name_in(unit));
    // A zone can move a time to before the year 0, whose names are not read.
    for name in names.into_iter().flatten().filter(|name| !name.starts_with('-')) {
        let named = Period::parse(&name).and_then(|named| named.compare(period));
        assert_eq!(named, Some(Ordering::Equal), "{text} is said to be in {name}");
    }
}
