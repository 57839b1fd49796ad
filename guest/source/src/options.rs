//! The `options` that a host passes. docs/hosts.md says which operation reads which.

use crate::Error;
use crate::schema::{Rollout, Table};
use lastpage_formats::from_json;
use lastpage_formats::prelude::*;
use lastpage_formats::time::Duration;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub name: Option<String>,
    pub shared_auth: Option<String>,
    pub rollout: Option<Rollout>,
    pub arguments: Table,
    pub max_pages: Option<u64>,
    pub max_records: Option<u64>,
    pub max_time: Option<Duration>,
    pub key: Option<String>,
    pub caller: String,
    pub identifies: bool,
    pub shares_limits: bool,
    pub same_account: bool,
    pub aborted: Option<Table>,
    pub checkpoint: bool,
    pub receipt: bool,
    pub share: Option<String>,
    pub outcomes: Vec<Option<String>>,

    pub tool: Option<String>,
    pub turn: Option<String>,
    pub pages_per_turn: Option<u32>,
    pub call_time: Option<Duration>,
    pub waited_ms: u64,
    pub sealed_cursors: bool,
    pub text_values: bool,
    pub background: bool,
    pub tends_jobs: bool,
    pub job: Option<String>,
    pub compact: bool,
    pub plain_schemas: bool,
    pub whole_result: bool,
    pub sources: Vec<String>,
    pub keys_of: Option<String>,
    pub scan_tool: Option<String>,

    pub server: String,
    pub walk: Vec<String>,
    pub profile: Option<String>,

    pub manifest_id: Vec<String>,
    pub exported_at: Option<String>,
    pub changed_at: Vec<String>,
    pub known_changes: Option<String>,
    pub compare: Option<Vec<String>>,

    pub max_requests: Option<u64>,

    pub only: Vec<String>,
    pub base_url: Option<String>,
    pub auth_env: Option<String>,
    pub share_auth: bool,
    pub headers: Table,
}

impl Options {
    pub fn parse(text: &str) -> Result<Self, Error> {
        from_json(text).map_err(|error| {
            let (message, key) = (error.to_string(), if error.key.is_empty() { "." } else { &error.key });
            let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
            Error::new("bad_options", format!("`{key}`: {cause}."))
        })
    }
}
