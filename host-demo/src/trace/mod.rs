//! Traces of tool calls, if the feature `otel` is on.

#[cfg(not(feature = "otel"))]
mod absent;
#[cfg(feature = "otel")]
mod export;
#[cfg(feature = "otel")]
mod spans;

#[cfg(not(feature = "otel"))]
pub use absent::{Exporter, Fetch, Trace};
#[cfg(feature = "otel")]
pub use {
    export::Exporter,
    spans::{Fetch, Trace},
};

use crate::log::Log;
use anyhow::Result;

/// Nothing is sent unless the standard variables name a collector.
pub fn export(log: &Log) -> Result<Option<Exporter>> {
    let variables = ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"];
    variables.into_iter().any(is_set).then(|| Exporter::start(log)).transpose()
}

fn is_set(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| !value.is_empty())
}
