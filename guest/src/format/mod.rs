//! Readers and writers of formats. None of them knows about paging.

pub mod address;
pub mod events;
pub mod json;
pub mod link;
pub mod path;
pub mod time;
pub mod toml;
pub mod xml;

use crate::prelude::*;

/// Serializes one of our own types, none of which can fail to.
pub fn to_json(value: &(impl serde::Serialize + ?Sized)) -> String {
    serde_json::to_string(value).unwrap_or_default()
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
