//! One OpenTelemetry trace for each tool call, with a span for each fetch. Spans name the tool, the
//! origin and the outcome: never a credential, a URL's path or query, a cursor or a record.

use crate::Event;
use opentelemetry::global::{self, BoxedSpan};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Span, SpanKind, Status, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use serde_json::Value;
use std::collections::HashMap;

#[derive(Default)]
pub struct Trace(Context);

impl Trace {
    pub fn tool_call(tool: &str, traceparent: Option<&str>) -> Self {
        let carrier: HashMap<_, _> =
            traceparent.map(|value| ("traceparent".to_owned(), value.to_owned())).into_iter().collect();
        let parent = TraceContextPropagator::new().extract(&carrier);
        let tracer = global::tracer("lastpage");
        let builder = tracer.span_builder(format!("tools/call {tool}")).with_kind(SpanKind::Server);
        let span = builder
            .with_attributes([KeyValue::new("gen_ai.tool.name", tool.to_owned())])
            .start_with_context(&tracer, &parent);
        Self(parent.with_span(span))
    }

    pub fn fetch(&self, method: &str, origin: &str) -> Fetch {
        let tracer = global::tracer("lastpage");
        let attributes = [
            KeyValue::new("http.request.method", method.to_owned()),
            KeyValue::new("lastpage.origin", origin.to_owned()),
        ];
        let builder =
            tracer.span_builder(method.to_owned()).with_kind(SpanKind::Client).with_attributes(attributes);
        Fetch(builder.start_with_context(&tracer, &self.0))
    }

    pub fn end(&self, result: &Value) {
        let span = self.0.span();
        if let Some(code) = result["error"]["code"].as_str() {
            span.set_attribute(KeyValue::new("error.type", code.to_owned()));
            span.set_status(Status::error(""));
        }
        let coverage = &result["coverage"];
        if let (Some(reason), Some(distinct)) = (coverage["reason"].as_str(), coverage["distinct"].as_i64()) {
            span.set_attributes([
                KeyValue::new("lastpage.reason", reason.to_owned()),
                KeyValue::new("lastpage.distinct", distinct),
            ]);
        }
        span.end();
    }
}

pub struct Fetch(BoxedSpan);

impl Fetch {
    pub fn end(mut self, outcome: &Event) {
        let (attribute, failed) = match outcome {
            Event::Response(response) => (
                KeyValue::new("http.response.status_code", i64::from(response.status)),
                response.status >= 400,
            ),
            Event::Failed(error) => (KeyValue::new("error.type", error.code.clone()), true),
            _ => (KeyValue::new("error.type", "cancelled"), true),
        };
        self.0.set_attribute(attribute);
        if failed {
            self.0.set_status(Status::error(""));
        }
        self.0.end();
    }
}
