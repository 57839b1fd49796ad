//! `lastpage presets`

use crate::{Engine, Exit, files};
use anyhow::Result;
use serde_json::{Map, Value, json};

pub fn run(engine: &Engine, name: Option<&str>) -> Result<Exit> {
    let presets: Map<String, Value> = serde_json::from_str(&engine.presets()?)?;
    let Some(name) = name else {
        let width = presets.keys().map(String::len).max().unwrap_or(0);
        let row = |(name, keys): (&String, &Value)| {
            format!("{name:width$}  {}", keys["description"].as_str().unwrap_or_default())
        };
        files::print(&presets.iter().map(row).collect::<Vec<_>>().join("\n"))?;
        return Ok(Exit::Clean);
    };
    let name = name.to_lowercase().replace('_', "-");
    if !presets.contains_key(&name) {
        // The component's refusal offers the nearest name.
        let refusal =
            engine.describe(&json!({"preset": name}).to_string(), "{}").err().map(|error| error.to_string());
        return Err(crate::Refusal::usage(refusal.unwrap_or_default()));
    }
    files::print(toml::to_string(&presets[&name])?.trim_end())?;
    Ok(Exit::Clean)
}
