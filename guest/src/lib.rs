//! The lastpage engine: every paging, verdict, cursor and wording decision, and no I/O.
//!
//! This crate only binds the others to WIT. docs/architecture.md has their map.

#![no_std]

extern crate alloc;
// A native build borrows its allocator and panic handler.
#[cfg(not(target_arch = "wasm32"))]
extern crate std;

#[cfg(target_arch = "wasm32")]
mod component;

pub use lastpage_author::{doctor, init, init_openapi, verify};
pub use lastpage_formats as format;
pub use lastpage_receipt::{diff, replay, to_csv};
pub use lastpage_source::{Error, presets};
pub use lastpage_tools::{call_tool, check_answer, describe, describe_tools, route_call, wrap_tools};
pub use lastpage_walk::run::{Entry, Event, Item, Platform, Request, Response, Run, Step, Topic};
pub use lastpage_walk::share::{merge, plan};

pub fn collect(platform: alloc::boxed::Box<dyn Platform>, source: &str, options: &str) -> Result<Run, Error> {
    let (find, close) = (lastpage_author::find_paging, lastpage_receipt::close);
    lastpage_walk::collect::collect(platform, source, options, find, close)
}
