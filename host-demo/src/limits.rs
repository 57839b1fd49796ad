//! The limiters that all runs of this process share. Each is a text that only the component reads.

use anyhow::{Result, bail};
use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Instant;

/// Beyond this, the one that has been unchanged for longest is dropped.
const MOST_KEPT: usize = 10_000;

static TEXTS: LazyLock<Mutex<HashMap<String, (String, Instant)>>> = LazyLock::new(Mutex::default);

/// `order` is `NAME/OLD/NEW`. Gives the text under that name, and replaces it if it is the old one.
pub fn swap(order: &str) -> Result<String> {
    let [name, old, new] = order.split('/').collect::<Vec<_>>()[..] else {
        bail!("the component named a limiter in an unknown form")
    };
    let mut texts = TEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    let found = texts.get(name).map(|(text, _)| text.clone()).unwrap_or_default();
    if found == old && old != new {
        texts.insert(name.into(), (new.into(), Instant::now()));
    }
    if texts.len() > MOST_KEPT {
        let oldest = texts.values().map(|(_, changed)| *changed).min();
        texts.retain(|_, (_, changed)| Some(*changed) != oldest);
    }
    Ok(found)
}
