//! What stands in for tracing in a build without the feature `otel`.

use crate::Event;
use crate::log::Log;
use anyhow::Result;
use serde_json::Value;

pub struct Exporter;

impl Exporter {
    pub fn start(log: &Log) -> Result<Self> {
        log.warn("the OTEL variables are ignored. Traces need the feature `otel`, which this build of lastpage lacks.");
        Ok(Self)
    }
}

#[derive(Default)]
pub struct Trace;

impl Trace {
    pub fn tool_call(_tool: &str, _traceparent: Option<&str>) -> Self {
        Self
    }

    pub fn fetch(&self, _method: &str, _origin: &str) -> Fetch {
        Fetch
    }

    pub fn end(&self, _result: &Value) {}
}

pub struct Fetch;

impl Fetch {
    pub fn end(self, _outcome: &Event) {}
}
