//! Gives a verdict to a tool that somebody else wrote: one of an MCP server, or a function.
//!
//! A wrapped tool is a source whose requests are calls, so the walk, the judge and our own tools serve
//! it unchanged.
//!
//! | file | job |
//! |---|---|
//! | `catalog.rs` | Chooses the tools to wrap, and rewrites their definitions. |
//! | `signature.rs` | Tells a tool's paging arguments from its filters. |
//! | `profile.rs` | What is known of particular servers. |
//! | `relay.rs` | Turns a walk's request into a call, and the call's result into a response. |
//! | `result.rs` | Finds the list in a result. |
//! | `signs.rs` | Reads what a result says of more, of a total or of a failure. |
//! | `search.rs`, `guess.rs` | Tries how the list pages. |
//! | `answer.rs` | Answers one call, by a walk or by passing the server's result on. |

mod answer;
mod catalog;
mod guess;
mod profile;
mod relay;
mod result;
mod search;
mod signature;
mod signs;

pub use answer::answer;
pub use catalog::wrap_tools;

use crate::listing::Listing;
use lastpage_formats::address::escape;
use lastpage_formats::json::Json;
use lastpage_formats::prelude::*;
use lastpage_formats::{from_json, to_json};
use lastpage_source::{Error, Options, Source};
use serde_json::{Value, json};
use signature::Signature;

/// The format of a wrapped tool's source: `{"version", "tool", "profile"}`.
const VERSION: u32 = 1;

pub struct Tool {
    /// As its server lists it.
    definition: Value,
    /// The keys of the profile that apply to it.
    profile: Value,
    signature: Signature,
}

/// Reads a source file, or the source of a wrapped tool.
pub fn parse(text: &str, options: &Options) -> Result<(Source, Option<Tool>), Error> {
    if Json::parse(text).ok().is_none_or(|source| source.get("tool").is_none()) {
        return Ok((Source::parse(text, options)?, None));
    }
    let mut keys: Value = from_json(text).unwrap_or_default();
    if keys["version"] != VERSION {
        return Err(Error::new("bad_source", "A wrapped tool's source must come from `wrap-tools`."));
    }
    let tool = Tool::new(keys["tool"].take(), keys["profile"].take());
    let mut source = Source::parse(&to_json(&json!({"url": tool.url()})), options)?;
    source.name = tool.name().into();
    Ok((source, Some(tool)))
}

impl Tool {
    fn new(definition: Value, profile: Value) -> Self {
        Self { signature: Signature::read(&definition["inputSchema"], &profile), definition, profile }
    }

    fn name(&self) -> &str {
        self.definition["name"].as_str().unwrap_or("")
    }

    /// Nothing is ever sent there. Its path helps to find the list, as an API's does.
    fn url(&self) -> String {
        let noun = self.name().rsplit(['_', '-', '.']).next().unwrap_or("");
        format!("https://tool.invalid/{}/{}", escape(self.name()), escape(noun))
    }

    fn source(&self) -> String {
        to_json(&json!({"version": VERSION, "tool": self.definition, "profile": self.profile}))
    }

    pub fn listing(&self) -> Listing {
        let mut schema = self.definition["inputSchema"].as_object().cloned().unwrap_or_default();
        // A call may still give one of the paging arguments.
        schema.remove("additionalProperties");
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            properties.retain(|name, _| !self.signature.pages_by(name));
        }
        if let Some(Value::Array(required)) = schema.get_mut("required") {
            required.retain(|name| !self.signature.pages_by(name.as_str().unwrap_or("")));
        }
        let description = self.definition["description"].as_str().unwrap_or("").trim_end().into();
        Listing {
            name: self.name().into(),
            description,
            fields: None,
            params: Default::default(),
            schema: schema.into(),
        }
    }
}

/// The strings of a list, or a string that stands alone.
fn words(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().map_or(core::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
}
