//! The judge: requests and replies go in, and a verdict comes out.
//!
//! A walk is complete when six claims about it have been proved. Each is an *obligation*, which is
//! open at the start and is closed only by evidence that the judge can name:
//!
//! | file | claim |
//! |---|---|
//! | `start.rs` | The first page read is the list's first. |
//! | `pages.rs` | Each reply taken in was a page of this list. |
//! | `gaps.rs` | Nothing lies between the pages. |
//! | `end.rs` | Nothing follows the last page. |
//! | `count.rs` | Every count in sight is met. |
//! | `identity.rs` | The id tells records apart. |
//!
//! The judge sends nothing, and is not told why a request was made. So a mistake in choosing
//! requests can cost time, or leave an obligation open, but it cannot close one.
//!
//! Read `judge.rs` first, then the six, then `verdict.rs`. `read/` turns a response into a page, and
//! docs/architecture.md teaches the proof with an example.

#![no_std]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![cfg_attr(test, allow(clippy::unwrap_used))]

extern crate alloc;

mod advice;
mod caveats;
mod count;
mod end;
mod gaps;
mod identity;
mod judge;
mod ledger;
mod pages;
mod place;
pub mod read;
mod start;
mod stored;
mod union;
mod verdict;

pub use caveats::{Caveat, fits_filter, list_goes_on};
pub use identity::{Novelty, Print};
pub use judge::{Judge, Reading, Sequel, Sink};
pub use ledger::{Key, Ledger, ShelfName, Space};
pub use place::{Numbering, Place};
pub use union::{Arrival, Union};
pub use verdict::{Assumption, Check, Complete, Finding, Lack, Obligation, Proof, Reason, Verdict};
