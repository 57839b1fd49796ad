//! Input: a source file. After a form feed may come its arguments, as JSON.

use crate::api;
use crate::host::{Host, KEY, assert_json};
use lastpage_guest::{call_tool, collect, describe};
use serde_json::{Value, json};

pub fn fuzz(input: &str) {
    let (source, arguments) = input.split_once('\x0c').unwrap_or((input, "{}"));
    let described = describe(source, "{}");
    // The same file as Windows saves it.
    if !source.contains(['\r', '\u{feff}']) && source.len().is_multiple_of(4) {
        let saved = describe(&format!("\u{feff}{}", source.replace('\n', "\r\n")), "{}");
        assert_eq!(saved.as_ref().ok(), described.as_ref().ok(), "a BOM and CRLF change the source");
    }
    let description = match described {
        Ok(description) => description,
        Err(error) => return assert!(error.code == "bad_source" && !error.message.is_empty(), "{error:?}"),
    };
    assert_json(&description);
    let description: Value = serde_json::from_str(&description).unwrap_or_default();
    let arguments: Value = serde_json::from_str(arguments).unwrap_or(json!({}));
    let options = json!({"arguments": arguments, "key": KEY, "max_pages": 6, "max_time": "10s"}).to_string();
    // The host gives the credential to the origin that `describe` names.
    let mut host = Host::new();
    host.origin = description["origin"].as_str().map(Into::into);
    let operation = if input.len().is_multiple_of(2) { collect } else { call_tool };
    host.run(|platform| operation(platform, source, &options), api::answer);
}
