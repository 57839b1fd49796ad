//! Answers a call of a wrapped tool, or of the scan, with a run whose fetches are calls of the server's tools.

use super::catalog::Catalog;
use super::message::{self, Outcome, PROTOCOL_VERSION};
use super::server::{Server, Silence};
use crate::driver::{Canceller, Driver, Errand, Outlet};
use crate::fetches::Upstream;
use crate::log::{Log, Pacer};
use crate::source::merged;
use crate::store::Store;
use crate::toolbox::{Order, Route};
use crate::{Engine, Entry, Error, Event, Item, Request, Response};
use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// What all calls share.
pub struct Shared {
    pub engine: Engine,
    pub server: Arc<Server>,
    pub options: Value,
    pub store: Store,
    /// Held from a load to the store that follows it, so that parallel calls lose no update.
    pub updating: Mutex<()>,
    pub log: Log,
}

/// One request of the client's.
#[derive(Default)]
pub struct Call {
    /// Its params, but for the tool's name and arguments. The server gets them with each of our calls.
    params: Map<String, Value>,
    tool: String,
    arguments: Value,
    progress_token: Option<Value>,
    open: Mutex<Open>,
}

#[derive(Default)]
struct Open {
    is_cancelled: bool,
    canceller: Option<Canceller>,
    /// The id of our latest request to the server.
    request: String,
}

/// What a run gives in place of records, when the server's own answer is to be passed on.
#[derive(Deserialize)]
struct Answer<'a> {
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    thrown: Option<&'a RawValue>,
    coverage: Option<Value>,
    error: Option<Value>,
}

impl Call {
    pub fn new(mut params: Map<String, Value>) -> Self {
        let tool = params.remove("name").and_then(|name| name.as_str().map(Into::into)).unwrap_or_default();
        let arguments = params.remove("arguments").unwrap_or_default();
        params.remove("task");
        // Progress must always increase, so that of many calls cannot go out under one token.
        let meta = params.get_mut("_meta").and_then(Value::as_object_mut);
        let progress_token = meta.and_then(|meta| meta.remove("progressToken"));
        Self { params, tool, arguments, progress_token, open: Mutex::default() }
    }

    pub fn tool(&self) -> &str {
        &self.tool
    }

    pub fn meta(&self) -> &Value {
        self.params.get("_meta").unwrap_or(&Value::Null)
    }

    fn open(&self) -> MutexGuard<'_, Open> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_cancelled(&self) -> bool {
        self.open().is_cancelled
    }

    pub fn cancel(&self, server: &Server) {
        let mut open = self.open();
        open.is_cancelled = true;
        open.canceller.iter().for_each(Canceller::cancel);
        server.cancel(&open.request);
    }

    pub fn answer(self: &Arc<Self>, shared: &Arc<Shared>, catalog: &Arc<Catalog>) -> Outcome {
        let ended = || shared.server.end().map_or(Ok(()), |why| Err(message::error(&why)));
        let internal = |error: anyhow::Error| {
            shared.log.error(&format!("{error:#}"));
            message::error("The call failed inside lastpage. Its log has the cause.")
        };
        ended()?;
        let text = self.run(shared, catalog).map_err(internal)?;
        let answer: Answer = serde_json::from_str(&text).map_err(|error| internal(error.into()))?;
        let block = |text: String| json!({"type": "text", "text": text});
        let mut result = match answer {
            Answer { thrown: Some(error), .. } => return Err(error.get().into()),
            Answer { result: Some(result), coverage: None, .. } => return Ok(result.get().into()),
            Answer { result: Some(result), coverage: Some(coverage), .. } => {
                return with_block(result, &block(json!({"coverage": coverage}).to_string()))
                    .map_err(internal);
            }
            // An error has no structured half, since clients would hold that against the output schema.
            Answer { error: Some(_), .. } => {
                ended()?;
                json!({"content": [block(text)], "isError": true})
            }
            _ => {
                json!({"structuredContent": text.parse::<Value>().unwrap_or_default(), "content": [block(text)]})
            }
        };
        if !self.meta()[PROTOCOL_VERSION].is_null() {
            result["resultType"] = "complete".into();
        }
        Ok(result.to_string())
    }

    fn run(self: &Arc<Self>, shared: &Arc<Shared>, catalog: &Arc<Catalog>) -> Result<String> {
        // MCP has no turn of its own. Codex names one.
        let turn = self.meta()["x-codex-turn-metadata"]["turn_id"].as_str();
        let call = json!({"tool": self.tool, "arguments": self.arguments, "scan_tool": catalog.scan_tool, "turn": turn});
        let options = merged(&shared.options, &call);
        let order = match serde_json::from_str(
            &shared.engine.route_call(&catalog.listings(), &options.to_string())?,
        )? {
            Route::Answered { result } => return Ok(result),
            Route::Run(order) => order,
        };
        let (call, context, catalog) = (self.clone(), shared.clone(), catalog.clone());
        let start = move |order: Order| -> Result<Errand> {
            let choice = catalog
                .wrapped()
                .nth(order.source)
                .context("the component named a tool that there is not")?;
            let source = choice.source.as_deref().unwrap_or_default();
            Ok(Errand {
                run: context.engine.call_tool(source, &merged(&options, &order.options).to_string())?,
                client: Arc::new(Tool {
                    name: choice.name.clone(),
                    call: call.clone(),
                    server: context.server.clone(),
                }),
                log: context.log.clone(),
            })
        };
        let Errand { run, client, log } = start(order)?;
        let mut driver = Driver::new(client, &log);
        driver.errands = Some(Box::new(move |order| start(serde_json::from_str(order)?)));
        self.open().canceller = Some(driver.canceller());
        let outcome =
            driver.drive(run, &mut CallOutlet { shared, call: self, held: None, pacer: Pacer::default() });
        shared.server.cancel(&self.open().request);
        outcome
    }
}

/// The server's result with one more block of content, and all else as it was written.
fn with_block(result: &RawValue, block: &Value) -> Result<String> {
    let mut members: BTreeMap<String, Box<RawValue>> = serde_json::from_str(result.get()).unwrap_or_default();
    let content = members.remove("content").and_then(|content| serde_json::from_str(content.get()).ok());
    let mut content: Vec<Box<RawValue>> = content.unwrap_or_default();
    content.push(serde_json::value::to_raw_value(block)?);
    members.insert("content".into(), serde_json::value::to_raw_value(&content)?);
    Ok(serde_json::to_string(&members)?)
}

struct Tool {
    name: String,
    call: Arc<Call>,
    server: Arc<Server>,
}

impl Upstream for Tool {
    fn origin(&self) -> &str {
        "tool"
    }

    fn fetch(&self, request: Request) -> Event {
        let id = self.server.new_id();
        {
            let mut open = self.call.open();
            if open.is_cancelled {
                return Event::Cancel;
            }
            open.request.clone_from(&id);
        }
        let rest: String =
            self.call.params.iter().map(|(key, value)| format!(",{}:{value}", json!(key))).collect();
        let params = format!(
            r#"{{"name":{},"arguments":{}{rest}}}"#,
            json!(self.name),
            request.body.unwrap_or_default()
        );
        let (status, body) =
            match self.server.ask(&id, "tools/call", &params, Duration::from_millis(request.timeout_ms)) {
                Ok(Ok(result)) => (200, result),
                Ok(Err(error)) => (500, error),
                Err(silence) => {
                    let code = if matches!(silence, Silence::Timeout) { "timeout" } else { "ended" };
                    return Event::Failed(Error {
                        code: code.into(),
                        message: silence.to_string().trim_end_matches('.').into(),
                    });
                }
            };
        Event::Response(Response { status, headers: Vec::new(), body: Some(body) })
    }
}

struct CallOutlet<'a> {
    shared: &'a Shared,
    call: &'a Call,
    held: Option<MutexGuard<'a, ()>>,
    pacer: Pacer,
}

impl Outlet for CallOutlet<'_> {
    fn load(&mut self, key: &str) -> Result<Option<String>> {
        self.held.get_or_insert_with(|| self.shared.updating.lock().unwrap_or_else(PoisonError::into_inner));
        self.shared.store.get(key)
    }

    fn store(&mut self, item: &Item) -> Result<()> {
        self.shared.store.put("", item).map(|()| self.release())
    }

    fn release(&mut self) {
        self.held = None;
    }

    fn log(&mut self, entry: &Entry) {
        if let Some((token, progress)) = self.call.progress_token.as_ref().zip(self.pacer.due(entry)) {
            let params =
                json!({"progressToken": token, "progress": progress.requests, "message": progress.message()});
            self.shared.server.tell_client(&message::notification("notifications/progress", params));
        }
    }
}
