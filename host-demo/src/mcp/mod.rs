//! Sources as agent tools: called in this process, or served over MCP on stdio or HTTP.

mod call;
mod callers;
mod http;
mod issuer;
mod scans;
mod seats;
mod server;
mod sessions;
mod tools;

pub use http::{HttpOptions, HttpServer, IssuerOptions};
pub use tools::{ToolResult, Tools};

use crate::grants::Grants;
use crate::store::Store;
use crate::{Engine, Source, StopHandle, home, toolbox};
use anyhow::Result;
use call::Shared;
use callers::Offer;
use seats::{MOST_CALLS, SEATS_FOR_ALL, Seats};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::sync::Arc;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

/// How sources become tools. Later releases may add fields, so end a literal with `..Default::default()`.
#[derive(Clone, Debug, Default)]
pub struct ToolOptions {
    /// Three tools for all the sources, `sources`, `list` and `scan`, instead of two for each.
    pub compact: bool,
    /// Write optional arguments as optional, for clients that mishandle nullable types.
    pub plain_schemas: bool,
    /// Pages that a model may take for one query before it pauses. 5 by default.
    pub pages_per_turn: Option<u32>,
    /// Answer within this time, `35s` by default. A longer scan goes on by cursor.
    pub call_time: Option<String>,
    /// Honour earlier cursors although a credential has changed: it is the same account's.
    pub same_account: bool,
    /// A grants file: the origins that sources may reach and their credentials, for each caller.
    pub grants: Option<PathBuf>,
}

/// Sources and options that have been checked together, before any credential is looked for.
struct Setup {
    offer: Offer,
    /// What every call passes to the component.
    call_options: Value,
    grants_file: Option<PathBuf>,
}

impl Setup {
    fn check(engine: &Engine, sources: Vec<Source>, options: ToolOptions) -> Result<Self> {
        let form = json!({"compact": options.compact, "plain_schemas": options.plain_schemas});
        // Names must not clash, even where no one caller has a grant for both sources.
        engine.describe_tools(&toolbox::listings(sources.iter()), &form.to_string())?;
        let call_options = json!({
            "key": home::key()?, "pages_per_turn": options.pages_per_turn, "call_time": options.call_time,
            "same_account": options.same_account, "tends_jobs": true,
        });
        // Starting a call checks the options, and fetches nothing.
        for source in &sources {
            engine.call_tool(&source.text, &source.options(call_options.clone()))?;
        }
        let grants = options.grants.as_deref().map(Grants::read).transpose()?;
        let sources = sources.into_iter().map(Arc::new).collect();
        let offer = Offer { engine: engine.clone(), log: engine.log.clone(), sources, grants, form };
        Ok(Self { offer, call_options, grants_file: options.grants })
    }

    fn open_store(&self) -> Result<Arc<Shared>> {
        Ok(Arc::new(Shared {
            engine: self.offer.engine.clone(),
            options: self.call_options.clone(),
            store: Store::open()?,
            scans: scans::Scans::new(self.grants_file.clone()),
            seats: Seats::new(SEATS_FOR_ALL),
            log: self.offer.log.clone(),
        }))
    }
}

fn new_runtime() -> Result<Runtime> {
    Ok(tokio::runtime::Builder::new_multi_thread().enable_all().max_blocking_threads(MOST_CALLS).build()?)
}

fn stop_handle(stopped: &CancellationToken) -> StopHandle {
    let stopped = stopped.clone();
    StopHandle::new(move || stopped.cancel())
}

fn serve_until(
    stopped: &CancellationToken,
    runtime: Runtime,
    serving: impl Future<Output = Result<()>>,
) -> Result<()> {
    let served = runtime.block_on(stopped.run_until_cancelled(serving));
    // A read of stdin cannot be interrupted, so the runtime's threads are not waited for.
    runtime.shutdown_background();
    served.unwrap_or(Ok(()))
}
