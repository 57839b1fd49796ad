//! The server's tools, and what the component has made of them.

use super::message;
use super::server::Server;
use crate::Engine;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use std::collections::HashSet;
use std::time::{Duration, Instant};

#[derive(Deserialize)]
pub struct Catalog {
    /// As the client is to see them.
    tools: Box<RawValue>,
    pub choices: Vec<Choice>,
    pub scan_tool: String,
    pub profile: Option<String>,
    pub warnings: Vec<String>,
    /// What else the server's result held, such as how long it may be cached.
    #[serde(skip)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
pub struct Choice {
    pub name: String,
    pub why: String,
    /// None if the tool is not wrapped.
    pub source: Option<String>,
    #[serde(default)]
    listing: Value,
}

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(borrow)]
    tools: Vec<&'a RawValue>,
}

impl Catalog {
    /// Reads every page of the server's list. `meta` is that of the client's request. An error is JSON-RPC's.
    pub fn fetch(
        engine: &Engine,
        server: &Server,
        options: &Value,
        meta: &Value,
        time: Duration,
    ) -> Result<Self, String> {
        let (deadline, mut tools, mut cursors) =
            (Instant::now() + time, Vec::<String>::new(), HashSet::new());
        let mut params = if meta.is_null() { json!({}) } else { json!({"_meta": meta}) };
        let rest = loop {
            let left = deadline.saturating_duration_since(Instant::now());
            let asked = server.ask(&server.new_id(), "tools/list", &params.to_string(), left);
            let result = asked.map_err(|silence| message::error(&silence.to_string()))??;
            let unreadable =
                |error| message::error(&format!("The server's list of tools is not valid: {error}."));
            let page: Page = serde_json::from_str(&result).map_err(unreadable)?;
            tools.extend(page.tools.iter().map(|tool| tool.get().into()));
            server.learn_name(&result);
            let mut rest: Map<String, Value> = serde_json::from_str(&result).map_err(unreadable)?;
            rest.remove("tools");
            match rest.remove("nextCursor").filter(|cursor| !cursor.is_null() && cursor != "") {
                None => break rest,
                Some(cursor) if cursors.insert(cursor.clone()) => params["cursor"] = cursor,
                Some(_) => {
                    return Err(message::error(
                        "The server's list of tools never ends: a cursor came twice.",
                    ));
                }
            }
        };
        let mut options = options.clone();
        options["server"] = server.name().into();
        let catalog = Self::new(engine, &format!("[{}]", tools.join(",")), &options);
        Ok(Self { rest, ..catalog.map_err(|error| message::error(&format!("{error:#}")))? })
    }

    pub fn new(engine: &Engine, tools: &str, options: &Value) -> anyhow::Result<Self> {
        Ok(serde_json::from_str(&engine.wrap_tools(tools, &options.to_string())?)?)
    }

    /// The result of `tools/list`, which is always one page.
    pub fn result(&self) -> String {
        let rest: String = self.rest.iter().map(|(key, value)| format!(",{}:{value}", json!(key))).collect();
        format!(r#"{{"tools":{}{rest}}}"#, self.tools)
    }

    pub fn wrapped(&self) -> impl Iterator<Item = &Choice> {
        self.choices.iter().filter(|choice| choice.source.is_some())
    }

    pub fn listings(&self) -> String {
        self.wrapped().map(|choice| choice.listing.clone()).collect::<Value>().to_string()
    }

    pub fn is_ours(&self, tool: &str) -> bool {
        tool == self.scan_tool || self.wrapped().any(|choice| choice.name == tool)
    }
}
