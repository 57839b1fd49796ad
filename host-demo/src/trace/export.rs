//! Sends the command's spans to a collector, by OTLP over HTTP.

use super::is_set;
use crate::http::sdk::{self, Timeouts};
use crate::log::Log;
use anyhow::Result;
use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};
use opentelemetry_otlp::{
    OTEL_EXPORTER_OTLP_TIMEOUT, OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, OTEL_EXPORTER_OTLP_TRACES_TIMEOUT,
    SpanExporter, WithHttpConfig,
};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use std::time::Duration;

/// Exports until it is dropped.
pub struct Exporter(SdkTracerProvider);

impl Exporter {
    pub fn start(_: &Log) -> Result<Self> {
        let mut resource = Resource::builder();
        if !is_set("OTEL_SERVICE_NAME") {
            resource = resource.with_service_name("lastpage");
        }
        // The SDK applies these variables only to the clients that it brings.
        let timeout = [OTEL_EXPORTER_OTLP_TRACES_TIMEOUT, OTEL_EXPORTER_OTLP_TIMEOUT]
            .into_iter()
            .find_map(|name| std::env::var(name).ok()?.parse().ok())
            .map_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, Duration::from_millis);
        let exporter = SpanExporter::builder().with_http().with_http_client(Collector { timeout }).build()?;
        let provider = SdkTracerProvider::builder()
            .with_batch_exporter(exporter)
            .with_resource(resource.build())
            .build();
        opentelemetry::global::set_tracer_provider(provider.clone());
        Ok(Self(provider))
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        // A collector that is down must not change a result.
        let _ = self.0.shutdown();
    }
}

#[derive(Debug)]
struct Collector {
    timeout: Duration,
}

#[async_trait::async_trait]
impl HttpClient for Collector {
    /// The SDK exports on a thread of its own, so this may block.
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let timeouts = Timeouts { whole: Some(self.timeout), ..Timeouts::default() };
        Ok(sdk::send(request.map(Vec::from), timeouts)?.map(Bytes::from))
    }
}
