//! Input: as for `pages`. `doctor` gets the source, and `init` only its URL.

use crate::host::{Host, ORIGIN};
use crate::replies::Replies;
use lastpage_guest::{describe, doctor, init};
use serde_json::{Value, json};

const BUDGET: usize = 20;

pub fn fuzz(input: &str) {
    let Some((source, texts)) = input.split_once('\x0c') else { return };
    let url = serde_json::from_str::<Value>(source).ok().and_then(|keys| keys.get("url").cloned());
    let bare = json!({"url": url.unwrap_or(ORIGIN.into())}).to_string();
    let options = json!({"max_requests": BUDGET}).to_string();
    let probe = |operation: fn(_, &str, &str) -> _, source: &str| {
        let mut replies = Replies::new(texts);
        let result = Host::default()
            .run(|platform| operation(platform, source, &options), |request| replies.answer(request));
        assert!(replies.given.len() <= BUDGET, "{} requests", replies.given.len());
        result
    };
    probe(doctor, source);
    if let Some(written) = probe(init, &bare)["source"].as_str() {
        describe(written, "{}").unwrap_or_else(|error| panic!("{error:?} in\n{written}"));
    }
}
