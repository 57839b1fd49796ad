//! A credential belongs in `auth`. This finds one that was typed elsewhere all the same, by its name.

use super::schema::{Table, as_text};
use lastpage_formats::address::{escape, pairs_of, unescape};
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::plain;
use lastpage_formats::{sort_by, to_json};
use serde_json::Value;

const ENDINGS: &str = "token secret password passwd pwd signature credential apikey accesskey secretkey \
    privatekey authkey appkey subscriptionkey jwt authorization";
/// These name a credential as a parameter, but deep in a body they are ordinary fields.
const VAGUE_NAMES: &str = "key sig auth pass appid";
/// What a report shows in place of a value that may be a credential.
pub const MASK: &str = "…";
/// What a receipt has in its place. This needs no escapes anywhere, and is never turned back.
pub const HIDDEN: &str = "REDACTED-CREDENTIAL";
/// Anything shorter is a word, not a credential.
const SHORTEST: usize = 8;

pub fn names_a_secret(name: &str) -> bool {
    let name = plain(name);
    ENDINGS.split(' ').any(|ending| name.ends_with(ending))
}

pub fn is_secret(name: &str, value: &str, is_nested: bool) -> bool {
    let is_vague = !is_nested && VAGUE_NAMES.split(' ').any(|vague| vague == plain(name));
    (is_vague || names_a_secret(name)) && value.len() >= SHORTEST && !value.contains("${")
}

/// A name, and the credential that stands under it.
type Found = Vec<(String, String)>;

/// Replaces each credential in `table`, at any depth, and gives those that there were.
pub fn mask(table: &mut Table) -> Found {
    let mut found = Vec::new();
    table.iter_mut().for_each(|(name, value)| mask_value(name, value, false, &mut found));
    found
}

fn mask_value(name: &str, value: &mut Value, is_nested: bool, found: &mut Found) {
    match value {
        Value::String(text) if is_secret(name, text, is_nested) => {
            found.push((name.into(), core::mem::replace(text, MASK.into())))
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mask_value(name, item, is_nested, found)),
        Value::Object(members) => members.iter_mut().for_each(|(name, it)| mask_value(name, it, true, found)),
        _ => {}
    }
}

/// The name under which the source itself holds a credential.
pub fn written(own: &Table) -> Option<String> {
    all_written(own).into_iter().next().map(|(name, _)| name)
}

fn all_written(own: &Table) -> Found {
    let url = own.get("url").and_then(Value::as_str).unwrap_or("");
    let mut found = pairs_of(url);
    // A URL may spell its value in a way that nothing else would.
    let as_written = url.split(['?', '&', '#']).skip(1).filter_map(|pair| pair.split_once('='));
    found.extend(as_written.map(|(name, value)| (name.into(), value.into())));
    found.retain(|(name, value)| is_secret(name, &unescape(value), false));
    let headers = own.get("headers").and_then(Value::as_object).into_iter().flatten();
    let sure = headers.filter(|(name, _)| plain(name).ends_with("authorization") || plain(name) == "cookie");
    found.extend(sure.map(|(name, value)| (name.clone(), as_text(value))));
    let in_table = |table: &Value| mask(&mut table.as_object().cloned().unwrap_or_default());
    found.extend(["headers", "query", "body"].iter().filter_map(|key| own.get(*key)).flat_map(in_table));
    // A session's `keep` tables have names such as `token` too, but they hold paths.
    let session = own.get("session").unwrap_or(&Value::Null);
    let opens = session["open"].as_array().into_iter().flatten();
    for call in [session, &session["close"], &session["otherwise"]].into_iter().chain(opens) {
        found.extend([&call["headers"], &call["body"]].into_iter().flat_map(in_table));
    }
    for inner in [own.get("paging").map(|paging| &paging["later"]), own.get("parent")] {
        found.extend(inner.and_then(Value::as_object).map(all_written).unwrap_or_default());
    }
    found
}

/// Takes the credentials that were typed into a source out of what is handed to others.
pub struct Scrubber {
    found: Found,
    /// What to replace, the longest first, and with what.
    spellings: Vec<(String, String)>,
}

impl Scrubber {
    pub fn new(own: &Table) -> Self {
        let (found, mut spellings) = (all_written(own), Vec::new());
        for (name, value) in &found {
            let pair = |value: &str| format!("{}:{}", to_json(name), to_json(value));
            spellings.push((pair(value), pair(HIDDEN)));
            // In `Bearer x` or `id=x; y=z`, an API would echo only the parts.
            let cookies = value.split(';').filter_map(|it| Some(it.split_once('=')?.1));
            let parts = cookies.filter(|_| plain(name) == "cookie").chain(value.rsplit(' ').next());
            for part in parts.chain([value.as_str()]).filter(|part| part.len() >= SHORTEST) {
                // A value such as `created_at` may be no credential at all, and records must keep it.
                let is_a_word = part.len() < 16 && !part.contains(|c: char| c.is_ascii_digit());
                let (before, quoted) = (if is_a_word { "=" } else { "" }, to_json(part));
                let quoted = &quoted[1..quoted.len() - 1];
                for spelling in [part, &escape(part), quoted, &quoted.replace('/', "\\/")] {
                    spellings.push((format!("{before}{spelling}"), format!("{before}{HIDDEN}")));
                }
            }
        }
        sort_by(&mut spellings, &|(left, _), (right, _)| right.len().cmp(&left.len()));
        Self { found, spellings }
    }

    pub fn scrub<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.spellings.iter().fold(text.into(), |text, (secret, hidden)| text.replace(secret, hidden).into())
    }

    /// For the value of a header.
    pub fn scrub_value<'t>(&self, name: &str, value: &'t str) -> Cow<'t, str> {
        let is_one = self.found.iter().any(|found| found.0.eq_ignore_ascii_case(name) && found.1 == value);
        if is_one { HIDDEN.into() } else { self.scrub(value) }
    }
}
