//! A receipt is a folder from which somebody else can check a verdict. docs/receipts.md has its format.
//!
//! A walk writes only its steps and exchanges. All else comes from replaying those, so a receipt that
//! was written is one that has been checked.
//!
//! | file | job |
//! |---|---|
//! | `folder.rs` | Reads a receipt's files through the host, a few lines at a time. |
//! | `facts.rs` | `receipt.json`: what was asked, and how the walk ended. |
//! | `player.rs` | Takes the judge through the recorded steps. |
//! | `close.rs`, `check.rs` | Writes what follows from them; compares it with what was written. |
//! | `diff.rs` | Compares the records of two receipts. |
//! | `table.rs` | Records as CSV. |
//! | `page.rs`, `chart.rs` | `index.html`. |

#![no_std]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

extern crate alloc;

mod chart;
mod check;
mod close;
mod diff;
mod facts;
mod folder;
mod page;
mod player;
mod table;

pub use check::replay;
pub use close::close;
pub use diff::diff;
pub use table::to_csv;
