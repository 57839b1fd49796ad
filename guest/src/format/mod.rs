//! Readers and writers of formats. None of them knows about paging.

pub mod address;
pub mod bytes;
pub mod events;
pub mod json;
pub mod link;
pub mod path;
pub mod time;
pub mod toml;
mod typed;
pub mod xml;

pub use typed::{from_bytes, from_json, from_value};

use crate::prelude::*;
use core::cmp::Ordering;
use serde_json::{Map, Value};

/// Serializes one of our own types, none of which can fail to.
pub fn to_json(value: &(impl serde::Serialize + ?Sized)) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// By way of text, since a second serializer would be a second copy of the type's code.
pub fn to_value(value: &impl serde::Serialize) -> Value {
    serde_json::from_str(&to_json(value)).unwrap_or_default()
}

/// Collecting into a map would sort first, and each such call adds its own sort to the component.
pub fn table(entries: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>) -> Map<String, Value> {
    let mut table = Map::new();
    for (name, value) in entries {
        table.insert(name.into(), value.into());
    }
    table
}

/// A stable sort. It sorts the items' places, so that all types share one copy of the algorithm.
pub fn sort_by<T>(items: &mut Vec<T>, compare: &dyn Fn(&T, &T) -> Ordering) {
    fn order(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
        let mut places: Vec<_> = (0..length).collect();
        places.sort_unstable_by(|a, b| compare(*a, *b).then(a.cmp(b)));
        places
    }
    let places = order(items.len(), &|a, b| compare(&items[a], &items[b]));
    let mut unsorted: Vec<_> = items.drain(..).map(Some).collect();
    items.extend(places.into_iter().filter_map(|place| unsorted[place].take()));
}

pub fn without_byte_order_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// 4823 as "4,823".
pub fn thousands(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}
