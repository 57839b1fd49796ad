//! Translates between MCP and the component's tool calls.

use super::call::{Call, Caller, Circumstances, Shared};
use crate::driver::Canceller;
use crate::log::Progress;
use crate::toolbox::{Order, Route};
use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, InitializeResult,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Instant;
use tokio::sync::mpsc::unbounded_channel;

#[derive(Clone)]
pub struct Server {
    pub shared: Arc<Shared>,
    pub caller: Arc<Caller>,
}

impl Server {
    /// Gives the result as text and as JSON, or None if the client has cancelled the call.
    async fn run(
        &self,
        tool: &str,
        arguments: Value,
        order: Order,
        context: &RequestContext<RoleServer>,
    ) -> Result<Option<(String, Value)>> {
        let Self { shared, caller } = self;
        let (arrived, name) = (Instant::now(), caller.toolbox.source(&order)?.name());
        let seated = async { anyhow::Ok((caller.seats.take(name).await?, shared.seats.take(name).await?)) };
        let Some(seats) = context.ct.run_until_cancelled(seated).await.transpose()? else { return Ok(None) };
        // MCP has no turn of its own. Codex names one.
        let turn =
            context.meta.get("x-codex-turn-metadata").and_then(|metadata| metadata["turn_id"].as_str());
        let circumstances =
            Circumstances { turn, waited: arrived.elapsed(), traceparent: context.meta.get_traceparent() };
        let call = Call::new(shared, caller, tool, arguments, order, circumstances)?;
        let _canceller = CancelOnDrop(call.canceller());
        let (sender, mut reports) = unbounded_channel();
        let mut call = tokio::task::spawn_blocking(move || {
            let _seats = seats;
            call.run(&|progress| drop(sender.send(progress)))
        });
        loop {
            tokio::select! {
                biased;
                () = context.ct.cancelled() => return Ok(None),
                Some(progress) = reports.recv() => notify(context, &progress).await,
                done = &mut call => return done?.map(Some),
            }
        }
    }

    fn internal(&self, cause: impl std::fmt::Display) -> ErrorData {
        self.shared.log.error(&format!("{cause:#}"));
        ErrorData::internal_error("The call failed inside the server. Its log has the cause.", None)
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> InitializeResult {
        InitializeResult::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("lastpage", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        serde_json::from_value(self.caller.toolbox.tools.to_vec().into())
            .map(ListToolsResult::with_all_items)
            .map_err(|error| self.internal(error))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (toolbox, arguments) = (&self.caller.toolbox, json!(request.arguments));
        if !toolbox.has(&request.name) {
            return Err(ErrorData::invalid_params("There is no such tool.", None));
        }
        let outcome = match toolbox.route(&request.name, &arguments).map_err(|error| self.internal(error))? {
            Route::Run(order) => self.run(&request.name, arguments, order, &context).await,
            Route::Answered { result } => {
                result.parse().map(|parsed| Some((result, parsed))).map_err(Into::into)
            }
        };
        let (text, structured) = outcome
            .map_err(|error| self.internal(error))?
            .ok_or_else(|| ErrorData::invalid_request("The call was cancelled.", None))?;
        let content = vec![ContentBlock::text(text)];
        // An error has no structured half, since clients would hold that against the output schema.
        if structured.get("error").is_some() {
            return Ok(CallToolResult::error(content).into());
        }
        let mut result = CallToolResult::success(content);
        result.structured_content = Some(structured);
        Ok(result.into())
    }
}

async fn notify(context: &RequestContext<RoleServer>, progress: &Progress) {
    if let Some(token) = context.meta.get_progress_token() {
        let notice =
            ProgressNotificationParam::new(token, progress.requests as f64).with_message(progress.message());
        drop(context.peer.notify_progress(notice).await);
    }
}

/// Stops the walk however the call ends, also when a client just goes away.
struct CancelOnDrop(Canceller);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
