//! The two tools that a source gives an agent, one to page and one to scan, and the check of its answer.

#![no_std]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![cfg_attr(test, allow(clippy::unwrap_used))]

extern crate alloc;

mod answer;
mod call;
mod coverage;
mod cursor;
mod definition;
mod describe;
mod list;
mod listing;
mod log;
mod names;
mod question;
mod scan;
mod tally;
mod toolbox;
mod turn;
mod wording;
mod wrap;

pub use answer::check_answer;
pub use call::call_tool;
pub use describe::describe;
pub use toolbox::{describe_tools, route_call};
pub use wrap::wrap_tools;
