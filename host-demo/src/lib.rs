//! Pages through any API, and proves whether the results are complete.
//!
//! This collects every record of a source, and then serves the source to an agent over MCP:
//!
//! ```no_run
#![doc = include_str!("../examples/tickets.rs")]
//! ```
//!
//! | To | start at |
//! |---|---|
//! | Get every record, and a [`Report`] | [`Source::collect`] |
//! | Give a model tools, in this process or over stdio | [`Tools`] |
//! | Serve tools to many callers | [`HttpServer`] |
//! | Do the I/O yourself | [`Engine::collect`], which gives a [`Run`] |
//!
//! Every call blocks. From async code, make it on a thread of its own. The log goes to the `log` crate.
//!
//! # Features
//!
//! Both are on by default. `aws` finds the keys for `sigv4` credentials. `otel` gives a span for each
//! tool call and fetch to OpenTelemetry's global tracer.

#![warn(missing_docs)]

mod cli;
mod collect;
mod commands;
mod component;
mod credential;
mod csv;
mod demo;
mod dispatch;
mod driver;
mod fetches;
mod files;
mod folder;
mod gate;
mod grants;
mod home;
mod http;
mod jobs;
mod journal;
mod limits;
mod log;
mod loopback;
mod mcp;
mod output;
mod report;
mod source;
mod sqlite;
mod stop;
mod store;
mod toolbox;
mod trace;
mod watchdog;
mod wrap;

pub use collect::{CollectOptions, Walk};
pub use component::{
    Bounds, Clock, Engine, Entry, Error, Event, Item, Refusal, Request, Response, Run, Step,
};
pub use credential::finish_renewals;
pub use csv::Format;
use dispatch::Exit;
#[doc(hidden)]
pub use dispatch::run_command;
pub use mcp::{HttpOptions, HttpServer, IssuerOptions, ToolOptions, ToolResult, Tools};
pub use report::{Counts, Report};
pub use source::Source;
pub use stop::StopHandle;

/// An error that the user can put right, such as a wrong source file, downcasts to a [`Refusal`].
/// A walk that ends early is not an error: its [`Report`] says why.
pub type Result<T> = anyhow::Result<T>;
