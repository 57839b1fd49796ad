//! Every fuzz target in one program, so that there is one build. `LASTPAGE_FUZZ` names the target.

#![no_main]

mod api;
mod checkpoints;
mod cursors;
#[path = "../../tests/simulation/src/folder.rs"]
mod folder;
mod forge;
mod gate;
mod host;
mod links;
mod manifests;
mod memory;
mod openapi;
mod pages;
mod paths;
mod probes;
mod questions;
mod receipts;
mod replies;
mod sources;
mod wrapped;

use libfuzzer_sys::{Corpus, fuzz_target};
use std::sync::LazyLock;

static TARGET: LazyLock<fn(&str)> = LazyLock::new(|| match std::env::var("LASTPAGE_FUZZ").as_deref() {
    Ok("paths") => paths::fuzz,
    Ok("links") => links::fuzz,
    Ok("manifests") => manifests::fuzz,
    Ok("sources") => sources::fuzz,
    Ok("cursors") => cursors::fuzz,
    Ok("checkpoints") => checkpoints::fuzz,
    Ok("pages") => pages::fuzz,
    Ok("openapi") => openapi::fuzz,
    Ok("probes") => probes::fuzz,
    Ok("gate") => gate::fuzz,
    Ok("receipts") => receipts::fuzz,
    Ok("questions") => questions::fuzz,
    Ok("wrapped") => wrapped::fuzz,
    other => panic!("LASTPAGE_FUZZ names no target: {other:?}"),
});

// Everything reaches the engine as a WIT string, which is UTF-8.
fuzz_target!(|input: &[u8]| -> Corpus {
    str::from_utf8(input).map(*TARGET).map_or(Corpus::Reject, |()| Corpus::Keep)
});
