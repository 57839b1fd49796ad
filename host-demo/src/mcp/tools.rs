//! The local user's tools.

use super::call::{Call, Circumstances};
use super::server::Server;
use super::{Setup, ToolOptions, new_runtime, serve_until, stop_handle};
use crate::toolbox::Route;
use crate::{Engine, Refusal, Source, StopHandle};
use anyhow::Result;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

/// Two tools for each source: one that lists a page at a time, and one that scans every record.
/// Threads can share them.
///
/// They act for one user. Cursors are kept under `LASTPAGE_HOME`, or in `LASTPAGE_STORE`.
pub struct Tools {
    server: Server,
    stopped: CancellationToken,
}

/// What a tool gives back to the model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToolResult {
    /// JSON, to pass on as it is.
    pub text: String,
    /// The call failed, and `text` tells the model what to do about it.
    pub is_error: bool,
}

impl Tools {
    /// Checks the sources and the options, finds the credentials, and opens the store of cursors.
    pub fn new(
        engine: &Engine,
        sources: impl IntoIterator<Item = Source>,
        options: ToolOptions,
    ) -> Result<Self> {
        let setup = Setup::check(engine, sources.into_iter().collect(), options)?;
        let caller = setup.offer.local_caller()?;
        Ok(Self { server: Server { shared: setup.open_store()?, caller }, stopped: CancellationToken::new() })
    }

    /// As MCP lists them, each with its `name`, `description` and `inputSchema`.
    pub fn definitions(&self) -> &[Value] {
        &self.server.caller.toolbox.tools
    }

    /// Answers a model's call. A mistake in its arguments is a result, for the model to put right. A tool
    /// that is not among the definitions is an error.
    ///
    /// `turn` names the user's message that the model is answering, so that `pages_per_turn` is counted
    /// anew with each. Without it, pages are counted as for an MCP client.
    pub fn call(&self, tool: &str, arguments: Value, turn: Option<&str>) -> Result<ToolResult> {
        let Server { shared, caller } = &self.server;
        if !caller.toolbox.has(tool) {
            return Err(Refusal::usage(format!("There is no tool `{tool}`.")));
        }
        let (text, json) = match caller.toolbox.route(tool, &arguments)? {
            Route::Run(order) => {
                let circumstances = Circumstances { turn, ..Circumstances::default() };
                Call::new(shared, caller, tool, arguments, order, circumstances)?.run(&drop)?
            }
            Route::Answered { result } => result.parse().map(|json| (result, json))?,
        };
        Ok(ToolResult { text, is_error: json.get("error").is_some() })
    }

    /// For making [`serve_stdio`](Self::serve_stdio) return.
    pub fn stop_handle(&self) -> StopHandle {
        stop_handle(&self.stopped)
    }

    /// Serves MCP on stdin and stdout until the client leaves. Nothing else may write to stdout.
    pub fn serve_stdio(self) -> Result<()> {
        serve_until(&self.stopped, new_runtime()?, async {
            match self.server.serve(rmcp::transport::stdio()).await {
                Err(ServerInitializeError::ConnectionClosed(_)) => {}
                started => drop(started?.waiting().await?),
            }
            Ok(())
        })
    }
}
