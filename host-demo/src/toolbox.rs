//! The sources that one caller may use, as tools. The component says which source a call is for, and
//! may ask for a scan of another; each then runs with its own client, and so under its own grant.

use crate::driver::{Driver, Errand};
use crate::http::Client;
use crate::log::Log;
use crate::source::{Source, merged};
use crate::{Engine, Run};
use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

type Definitions = Arc<[Value]>;

/// By listings and form. Callers who have the same sources share their definitions, which are large.
static DEFINITIONS: LazyLock<Mutex<HashMap<(String, String), Definitions>>> = LazyLock::new(Mutex::default);

pub struct Toolbox {
    engine: Engine,
    log: Log,
    members: Vec<(Arc<Source>, Arc<Client>)>,
    listings: String,
    /// The options that say in which form the tools are served.
    form: Value,
    pub tools: Definitions,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Route {
    Answered { result: String },
    Run(Order),
}

/// A run of `call-tool` that the component asks for.
#[derive(Deserialize)]
pub struct Order {
    pub source: usize,
    pub options: Value,
}

impl Toolbox {
    pub fn new(
        engine: &Engine,
        log: &Log,
        members: Vec<(Arc<Source>, Arc<Client>)>,
        form: Value,
    ) -> Result<Arc<Self>> {
        let listings = listings(members.iter().map(|(source, _)| &**source));
        let tools = definitions(engine, &listings, &form.to_string())?;
        Ok(Arc::new(Self { engine: engine.clone(), log: log.clone(), members, listings, form, tools }))
    }

    pub fn has(&self, tool: &str) -> bool {
        self.tools.iter().any(|definition| definition["name"] == tool)
    }

    pub fn route(&self, tool: &str, arguments: &Value) -> Result<Route> {
        let options = merged(&self.form, &json!({"tool": tool, "arguments": arguments}));
        Ok(serde_json::from_str(&self.engine.route_call(&self.listings, &options.to_string())?)?)
    }

    pub fn source(&self, order: &Order) -> Result<&Arc<Source>> {
        Ok(&self.member(order)?.0)
    }

    pub fn client(&self, order: &Order) -> Result<&Arc<Client>> {
        Ok(&self.member(order)?.1)
    }

    fn member(&self, order: &Order) -> Result<&(Arc<Source>, Arc<Client>)> {
        self.members.get(order.source).context("the component named a source that there is not")
    }

    /// `options` are the host's own: the key, the caller, the limits and the model's arguments.
    pub fn start(&self, order: &Order, options: &Value) -> Result<Run> {
        let source = self.source(order)?;
        self.engine.call_tool(&source.text, &source.options(merged(options, &order.options)))
    }

    /// A driver for the order's run, which can also run the scans that it asks for.
    pub fn driver(self: &Arc<Self>, order: &Order, options: &Value) -> Result<Driver> {
        let (source, client) = self.member(order)?;
        let mut driver = Driver::new(client.clone(), &self.log.about(source));
        let (toolbox, options) = (self.clone(), options.clone());
        driver.errands = Some(Box::new(move |order| {
            let order = serde_json::from_str(order)?;
            let (source, client) = toolbox.member(&order)?;
            Ok(Errand {
                run: toolbox.start(&order, &options)?,
                client: client.clone(),
                log: toolbox.log.about(source),
            })
        }));
        Ok(driver)
    }
}

fn definitions(engine: &Engine, listings: &str, form: &str) -> Result<Definitions> {
    let (mut known, key) =
        (DEFINITIONS.lock().unwrap_or_else(PoisonError::into_inner), (listings.into(), form.into()));
    if let Some(tools) = known.get(&key) {
        return Ok(tools.clone());
    }
    let mut described: Value = serde_json::from_str(&engine.describe_tools(listings, form)?)?;
    let tools: Vec<Value> = serde_json::from_value(described["tools"].take())?;
    Ok(known.entry(key).or_insert(tools.into()).clone())
}

pub fn listings<'a>(sources: impl Iterator<Item = &'a Source>) -> String {
    sources.map(|source| source.about.listing.clone()).collect::<Value>().to_string()
}
