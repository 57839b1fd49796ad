//! Readers and writers of formats. None of them knows about paging.

#![no_std]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![cfg_attr(test, allow(clippy::unwrap_used))]

extern crate alloc;

pub mod address;
pub mod bytes;
pub mod csv;
pub mod decimal;
pub mod events;
pub mod json;
pub mod link;
pub mod mark;
pub mod path;
pub mod period;
pub mod reach;
mod sort;
pub mod stored;
pub mod suggest;
pub mod time;
pub mod toml;
mod typed;
pub mod xml;

pub use sort::sort_by;
pub use typed::{from_bytes, from_json, from_stored, from_value};

/// What `std`'s prelude would give. The engine is `no_std`, which keeps its imports to clocks and random.
pub mod prelude {
    pub use alloc::borrow::{Cow, ToOwned};
    pub use alloc::boxed::Box;
    pub use alloc::string::{String, ToString};
    pub use alloc::vec::Vec;
    pub use alloc::{format, vec};
}

use crate::prelude::*;
use serde_json::{Map, Value};

/// Serializes one of our own types, none of which can fail to.
pub fn to_json(value: &(impl serde::Serialize + ?Sized)) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

pub fn to_value(value: &impl serde::Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

pub fn table(entries: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>) -> Map<String, Value> {
    entries.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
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

/// Drops the fields that are as in `blank`. A model must copy a sealed cursor, so every byte counts.
pub fn prune(value: &mut Value, blank: &Value) {
    if let Value::Object(fields) = value {
        fields.retain(|name, field| {
            let Some(blank) = blank.get(name) else { return true };
            let differs = field != blank;
            prune(field, blank);
            differs
        });
    }
}
