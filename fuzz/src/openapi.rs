//! Input: an OpenAPI description, as JSON.

use lastpage_guest::{describe, init_openapi};
use serde_json::Value;
use std::collections::BTreeSet;

pub fn fuzz(document: &str) {
    let Ok(result) = init_openapi(document, "{}") else { return };
    let result: Value = serde_json::from_str(&result).expect("JSON");
    let mut files = BTreeSet::new();
    for written in result["sources"].as_array().expect("a list") {
        let [name, source] = ["name", "text"].map(|field| written[field].as_str().expect("text"));
        // The command makes a file of this name.
        assert!(
            name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)),
            "an unsafe name: {name}"
        );
        assert!(files.insert(name.to_lowercase()), "two sources are called {name}");
        let described = describe(source, "{}").unwrap_or_else(|error| panic!("{error:?} in\n{source}"));
        let described: Value = serde_json::from_str(&described).expect("JSON");
        assert!(described["auth"]["command"].is_null(), "the description's text became a command:\n{source}");
    }
}
