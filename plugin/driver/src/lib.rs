//! A host for the engine that is itself a component. Composed with lastpage.wasm, it is the plugin.
//!
//! It has two instances of that, one for the engine and one for the gate. So a credential stays out of the engine here as in any host.

#![no_std]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

extern crate alloc;

#[path = "../../../guest/src/component/bare.rs"]
mod bare;
mod config;
mod drive;
mod http;
mod log;

use config::{Config, Source};
use exports::lastpage::plugin::tools::{Error, Guest};
use lastpage::paging::{engine, gate};
use prelude::*;
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

wit_bindgen::generate!({
    path: ["../../wit", "../wit"],
    inline: "
        package lastpage:driver;
        world driver {
            import lastpage:paging/engine@0.1.0;
            import lastpage:paging/gate@0.1.0;
            export lastpage:plugin/tools@0.1.0;
        }
    ",
    world: "lastpage:driver/driver",
    generate_all,
});

/// What `std`'s prelude would give.
mod prelude {
    pub use alloc::string::{String, ToString};
    pub use alloc::vec::Vec;
    pub use alloc::{format, vec};
}

struct Plugin;

impl Guest for Plugin {
    /// The rest of the engine's description, such as URLs and headers, is not for a model.
    fn describe() -> Result<String, Error> {
        Ok(Toolbox::read()?.described.to_string())
    }

    fn call_tool(name: String, arguments: String) -> Result<String, Error> {
        let toolbox = Toolbox::read()?;
        let tools = toolbox.described["tools"].as_array().into_iter().flatten();
        let names: Vec<_> = tools.filter_map(|tool| tool["name"].as_str()).collect();
        if !names.contains(&name.as_str()) {
            return Ok(mistake("There is no such tool.", &format!("Use one of: {}.", names.join(", "))));
        }
        let Some(arguments) = object(&arguments) else {
            return Ok(mistake("`arguments` is not a JSON object.", "Pass one, such as `{}`."));
        };
        let mut options = toolbox.config.options();
        (options["tool"], options["arguments"]) = (name.into(), arguments);
        let route = engine::route_call(&toolbox.listings, &options.to_string()).map_err(bad_config)?;
        let route: Value = serde_json::from_str(&route).unwrap_or_default();
        route["result"].as_str().map_or_else(|| toolbox.run(&route, &options), |result| Ok(result.into()))
    }
}

struct Toolbox {
    config: Config,
    sources: Vec<Source>,
    listings: String,
    described: Value,
}

impl Toolbox {
    fn read() -> Result<Self, Error> {
        let config = Config::read()?;
        let sources = config.sources()?;
        let listings =
            sources.iter().map(|source| source.about["listing"].clone()).collect::<Value>().to_string();
        let described =
            engine::describe_tools(&listings, &config.options().to_string()).map_err(bad_config)?;
        Ok(Self {
            config,
            sources,
            listings,
            described: serde_json::from_str(&described).unwrap_or_default(),
        })
    }

    /// Runs what the engine has ordered, under the credential of the source that it names.
    fn run(&self, order: &Value, options: &Value) -> Result<String, Error> {
        let source = order["source"].as_u64().and_then(|index| self.sources.get(index as usize));
        let source = source.ok_or_else(|| Error {
            code: "internal".into(),
            message: "The engine named no source.".into(),
        })?;
        let mut own = options.clone();
        for (name, value) in order["options"].as_object().into_iter().flatten() {
            own[name] = value.clone();
        }
        let own = self.config.call_options(source, own)?;
        let client = http::Client::new(&source.about, &own, &self.config.environment)
            .map_err(|message| source.fault("bad_config", &message))?;
        let run = engine::call_tool(&source.text, &own.to_string())
            .map_err(|error| source.fault(&error.code, &error.message))?;
        let errand = |other: &str| self.run(&serde_json::from_str(other).unwrap_or_default(), options);
        drive::drive(&run, &client, &self.config.log, &errand)
    }
}

fn bad_config(error: engine::Error) -> Error {
    Error { code: "bad_config".into(), message: error.message }
}

fn object(arguments: &str) -> Option<Value> {
    if matches!(arguments.trim(), "" | "null") {
        return Some(json!({}));
    }
    // Read one level down, as the engine will read them, so that both draw the depth limit alike.
    let [arguments]: [Value; 1] = serde_json::from_str(&format!("[{arguments}]")).ok()?;
    arguments.is_object().then_some(arguments)
}

/// A model's mistake is a result, in the shape that the engine gives one.
fn mistake(message: &str, hint: &str) -> String {
    json!({"error": {"code": "bad_arguments", "message": message, "hint": hint}}).to_string()
}

export!(Plugin);
