//! Translates between MCP and the component's tool calls.

use super::scans::{self, Scans};
use super::seats::Seats;
use crate::driver::{Canceller, Outlet};
use crate::http::Client;
use crate::log::{Log, Pacer, Progress};
use crate::source::Source;
use crate::store::Store;
use crate::toolbox::{Order, Route, Toolbox};
use crate::trace::Trace;
use anyhow::Result;
use lastpage::{Engine, Entry, Item};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, InitializeResult,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

pub struct Shared {
    pub engine: Engine,
    /// What every call passes to the component.
    pub options: Value,
    pub store: Store,
    pub scans: Scans,
    pub seats: Seats,
    pub log: Log,
}

pub struct Caller {
    pub name: String,
    /// Their name at the issuer, if that is who vouches for them.
    pub subject: Option<String>,
    pub toolbox: Arc<Toolbox>,
    /// Held from a load to the store that follows it, so that parallel calls lose no update.
    pub updating: Mutex<()>,
    pub seats: Seats,
}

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
        let (shared, caller) = (self.shared.clone(), self.caller.clone());
        let source = caller.toolbox.source(&order)?.clone();
        let client = caller.toolbox.client(&order)?.clone();
        let (arrived, name) = (Instant::now(), &source.about.name);
        let seated = async { anyhow::Ok((caller.seats.take(name).await?, shared.seats.take(name).await?)) };
        let Some(seats) = context.ct.run_until_cancelled(seated).await.transpose()? else { return Ok(None) };
        let mut options = shared.options.clone();
        // MCP has no turn of its own. Codex names one.
        let turn =
            context.meta.get("x-codex-turn-metadata").and_then(|metadata| metadata["turn_id"].as_str());
        for (name, value) in [
            ("arguments", arguments),
            ("caller", json!(caller.name)),
            ("turn", json!(turn)),
            ("waited_ms", json!(arrived.elapsed().as_millis() as u64)),
            // A job lives on one machine, and the next call may reach another.
            ("background", json!(source.about.written_secret.is_none() && shared.store.is_local())),
        ] {
            options[name] = value;
        }
        let mut driver = caller.toolbox.driver(&order, &options)?;
        driver.trace = Trace::tool_call(tool, context.meta.get_traceparent());
        let _canceller = CancelOnDrop(driver.canceller());
        let (sender, mut reports) = unbounded_channel();
        let mut call = tokio::task::spawn_blocking(move || {
            let _seats = seats;
            let mut outlet = CallOutlet {
                shared: &shared,
                source: &source,
                client: &client,
                caller: &caller,
                held: None,
                sender,
                pacer: Pacer::default(),
            };
            let text = driver.drive(caller.toolbox.start(&order, &options)?, &mut outlet)?;
            let result: Value = serde_json::from_str(&text)?;
            driver.trace.end(&result);
            anyhow::Ok((text, result))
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
        if !toolbox.tools.iter().any(|tool| tool["name"] == *request.name) {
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

struct CallOutlet<'a> {
    shared: &'a Arc<Shared>,
    source: &'a Source,
    client: &'a Arc<Client>,
    caller: &'a Caller,
    held: Option<MutexGuard<'a, ()>>,
    sender: UnboundedSender<Progress>,
    pacer: Pacer,
}

impl Outlet for CallOutlet<'_> {
    fn emit(&mut self, request: &str) -> Result<()> {
        self.release();
        scans::keep_running(self.shared, self.source, self.client, self.caller, request)
    }

    fn load(&mut self, key: &str) -> Result<Option<String>> {
        if let Some(job) = key.strip_prefix("job/poll/") {
            self.release();
            return scans::poll(self.shared, self.client, self.caller, job);
        }
        if let Some(job) = key.strip_prefix("job/pause/") {
            self.release();
            return scans::pause(self.shared, job).map(|()| None);
        }
        self.held.get_or_insert_with(|| self.caller.updating.lock().unwrap_or_else(PoisonError::into_inner));
        self.shared.store.get(key)
    }

    fn store(&mut self, item: &Item) -> Result<()> {
        self.shared.store.put(&self.caller.name, item).map(|()| self.release())
    }

    fn release(&mut self) {
        self.held = None;
    }

    fn log(&mut self, entry: &Entry) {
        self.pacer.due(entry).into_iter().for_each(|progress| drop(self.sender.send(progress)));
    }
}
