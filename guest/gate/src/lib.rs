//! The gate: all that is done with a credential, written once for every host.
//!
//! A host runs it in an instance of its own, so the engine never holds a secret. It does no I/O.
//! Obtaining a token is a [`Task`], which asks the host for one thing at a time.
//!
//! | file | job |
//! |---|---|
//! | `auth.rs` | The `auth` table of a source or a grant. |
//! | `credential.rs` | What a host calls: which token is current, and when another is due. |
//! | `supply.rs`, `oauth/` | Where a token comes from, and whose it is. |
//! | `cache.rs` | Tokens that sources and processes share, under a lock. |
//! | `carrier.rs`, `sigv4.rs` | How a token goes into a request. |
//! | `redact.rs` | How it is taken out of replies, and put back into links. |

#![no_std]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

extern crate alloc;

mod auth;
mod cache;
mod carrier;
mod credential;
mod digest;
mod message;
mod oauth;
mod redact;
mod sigv4;
mod supply;
mod task;

pub use auth::{Auth, Scheme};
pub use credential::{Credential, Platform};
pub use message::{Failure, Request, Response};
pub use task::{Answer, Need, Task};
