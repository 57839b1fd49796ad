//! Walks a list: the planner chooses each request, `exchange.rs` sends it, and the judge is shown the
//! reply. Nothing in this crate can call a walk complete; it only passes on what the judge says.

#![no_std]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![cfg_attr(test, allow(clippy::unwrap_used))]

extern crate alloc;

mod ahead;
pub mod binding;
pub mod checkpoint;
pub mod collect;
mod exchange;
mod limiter;
mod list;
mod now;
pub mod pace;
mod parts;
mod patch;
mod planner;
pub mod replay;
pub mod report;
pub mod run;
pub mod seal;
pub mod share;
pub mod shelves;
mod stored;
pub mod tape;
mod walk;

pub use lastpage_judge::{Key, Ledger, Novelty, Print, Space, list_goes_on};
pub use walk::{Limits, Walk};
