//! Writes and tests sources: `init`, the OpenAPI import, `doctor` and `verify`. It also lends `collect`
//! the search of `init`, for a source that is only a URL.

#![no_std]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![cfg_attr(test, allow(clippy::unwrap_used))]

extern crate alloc;

mod doctor;
mod fields;
mod init;
mod openapi;
mod providers;
mod verify;

/// The pieces of `init`, for the search of `wrap`, which knows the names of its parameters.
pub mod trying {
    pub use crate::init::search::hides_a_count;
    pub use crate::init::settle::choose_id;
    pub use crate::init::trial::{Plan, SeenPage, Trials};
    pub use crate::init::{bind, names, survey};
}

pub use doctor::doctor;
pub use init::{find_paging, init};
pub use openapi::init_openapi;
pub use verify::verify;
