//! What the operator sets, and a model cannot: all of it comes from the WASI environment.

use crate::log::Log;
use crate::prelude::*;
use crate::{Error, engine};
use alloc::collections::{BTreeMap, BTreeSet};
use serde_json::{Map, Value};

/// The engine's options that the operator may set. The plugin sets or has no use for the others.
const OPEN_OPTIONS: [&str; 11] = [
    "caller", "turn", "pages_per_turn", "call_time", "max_pages", "max_records", "max_time", "text_values",
    "compact", "plain_schemas", "same_account",
];

pub struct Environment(BTreeMap<String, String>);

impl Environment {
    /// Hosts often pass a setting that was left blank as an empty variable.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }
}

pub struct Config {
    pub environment: Environment,
    pub log: Log,
    options: Map<String, Value>,
}

pub struct Source {
    variable: String,
    pub text: String,
    /// The engine's description.
    pub about: Value,
}

fn bad_config(message: impl Into<String>) -> Error {
    Error { code: "bad_config".into(), message: message.into() }
}

impl Config {
    pub fn read() -> Result<Self, Error> {
        let environment = Environment(wasi::cli::environment::get_environment().into_iter().collect());
        let options: Map<_, _> = serde_json::from_str(environment.get("LASTPAGE_OPTIONS").unwrap_or("{}"))
            .map_err(|_| bad_config("LASTPAGE_OPTIONS is not a JSON object."))?;
        if let Some(name) = options.keys().find(|name| !OPEN_OPTIONS.contains(&name.as_str())) {
            let open = OPEN_OPTIONS.join(", ");
            return Err(bad_config(format!("LASTPAGE_OPTIONS cannot set `{name}`. It can set: {open}.")));
        }
        let log = Log::new(environment.get("LASTPAGE_LOG").unwrap_or("warn"))
            .ok_or_else(|| bad_config("LASTPAGE_LOG is `off`, `warn`, `info` or `debug`."))?;
        Ok(Self { environment, log, options })
    }

    pub fn options(&self) -> Value {
        self.options.clone().into()
    }

    pub fn sources(&self) -> Result<Vec<Source>, Error> {
        let (mut sources, mut names) = (Vec::new(), BTreeSet::new());
        for (variable, text) in self.environment.0.iter().filter(|(_, text)| !text.trim().is_empty()) {
            let name = match variable.strip_prefix("LASTPAGE_SOURCE_") {
                Some(name) => name.to_ascii_lowercase(),
                None if variable == "LASTPAGE_SOURCE" => String::new(),
                None => continue,
            };
            let source = self.source(variable, text, &name)?;
            if let Some(taken) = source.tool_names().find(|name| !names.insert(String::from(*name))) {
                return Err(source.fault("bad_config", &format!("another source has the tool `{taken}`.")));
            }
            sources.push(source);
        }
        if sources.is_empty() {
            return Err(bad_config("There is no source. Set LASTPAGE_SOURCE to the text of a source file."));
        }
        Ok(sources)
    }

    fn source(&self, variable: &str, text: &str, name: &str) -> Result<Source, Error> {
        let mut options = self.options();
        options["name"] = name.into();
        let about = engine::describe(text, &options.to_string()).map_err(|error| {
            let culprit = if error.code == "bad_options" { "LASTPAGE_OPTIONS" } else { variable };
            Error { code: error.code, message: format!("{culprit}: {}", error.message) }
        })?;
        let about = serde_json::from_str(&about).unwrap_or_default();
        Ok(Source { variable: variable.into(), text: text.into(), about })
    }

    /// Completes the options of the engine's `call-tool`.
    pub fn call_options(&self, source: &Source, mut options: Value) -> Result<Value, Error> {
        // The key cannot be made up here: a cursor must open in the next instance too.
        let key = self.environment.get("LASTPAGE_KEY").filter(|key| key.len() >= 32);
        let key = key.ok_or_else(|| bad_config("Set LASTPAGE_KEY to a secret of at least 32 characters."))?;
        let name = source.about["name"].as_str().unwrap_or_default();
        let own_switch = format!("LASTPAGE_ROLLOUT_{}", name.to_ascii_uppercase().replace('-', "_"));
        let rollout = self.environment.get(&own_switch).or(self.environment.get("LASTPAGE_ROLLOUT"));
        options["name"] = name.into();
        options["rollout"] = rollout.into();
        options["key"] = key.into();
        options["sealed_cursors"] = true.into();
        options["identifies"] = true.into();
        Ok(options)
    }
}

impl Source {
    fn tool_names(&self) -> impl Iterator<Item = &str> {
        self.about["tools"].as_array().into_iter().flatten().filter_map(|tool| tool["name"].as_str())
    }

    pub fn fault(&self, code: &str, message: &str) -> Error {
        Error { code: code.into(), message: format!("{}: {message}", self.variable) }
    }
}
