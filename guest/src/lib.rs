//! The lastpage engine: every paging, verdict, cursor and wording decision, and no I/O.
//!
//! docs/architecture.md has the map of the modules and the invariants that they keep.

#![no_std]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![cfg_attr(test, allow(clippy::unwrap_used))]

extern crate alloc;
// A native build borrows its allocator and panic handler.
#[cfg(not(target_arch = "wasm32"))]
extern crate std;

#[cfg(target_arch = "wasm32")]
mod component;

mod answer;
mod checkpoint;
mod collect;
mod describe;
mod doctor;
mod error;
pub mod format;
mod init;
mod openapi;
mod options;
mod pace;
mod report;
mod run;
mod seal;
mod share;
mod source;
mod suggest;
mod tool;
mod verify;
mod walk;
mod wording;

pub use answer::check_answer;
pub use collect::collect;
pub use describe::describe;
pub use doctor::doctor;
pub use error::Error;
pub use init::init;
pub use openapi::init_openapi;
pub use run::{Entry, Event, Item, Platform, Request, Response, Run, Step};
pub use share::{merge, plan};
pub use source::presets;
pub use tool::call_tool;
pub use verify::verify;

/// What `std`'s prelude would give.
mod prelude {
    pub use alloc::borrow::{Cow, ToOwned};
    pub use alloc::boxed::Box;
    pub use alloc::string::{String, ToString};
    pub use alloc::vec::Vec;
    pub use alloc::{format, vec};
}
