//! JSON-RPC messages, kept as the text that was sent so that what passes through is not changed.

use bytes::BytesMut;
use rmcp::transport::async_rw::{JsonRpcMessageCodec, JsonRpcMessageCodecError};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::io::{ErrorKind, Read};
use tokio_util::codec::Decoder;

const MOST_LINE_BYTES: usize = 128 << 20;
/// Requests carry this from the revision of 2026-07-28 on, which has no handshake.
pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const INTERNAL_ERROR: i32 = -32603;

#[derive(Deserialize)]
pub struct Message<'a> {
    jsonrpc: &'a str,
    pub id: Option<Value>,
    pub method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

/// A request's result or its error, as JSON.
pub type Outcome = Result<String, String>;

impl<'a> Message<'a> {
    /// None for other JSON, such as a line of a log.
    pub fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok().filter(|message: &Self| message.jsonrpc == "2.0")
    }

    pub fn params<T: Deserialize<'a> + Default>(&self) -> T {
        self.params.and_then(|params| serde_json::from_str(params.get()).ok()).unwrap_or_default()
    }

    pub fn outcome(&self) -> Outcome {
        match self.error {
            Some(error) => Err(error.get().into()),
            None => Ok(self.result.map_or("null", RawValue::get).into()),
        }
    }
}

pub fn answer(id: &Value, outcome: &Outcome) -> String {
    let (key, text) = outcome.as_ref().map_or_else(|error| ("error", error), |result| ("result", result));
    format!(r#"{{"jsonrpc":"2.0","id":{id},"{key}":{text}}}"#)
}

pub fn notification(method: &str, params: Value) -> String {
    json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string()
}

/// An error of ours.
pub fn error(message: &str) -> String {
    json!({"code": INTERNAL_ERROR, "message": message}).to_string()
}

/// Hands `take` each line of JSON, or why a line is none, until the input ends.
pub fn read_lines(mut input: impl Read, mut take: impl FnMut(Result<&str, String>)) {
    let mut codec = JsonRpcMessageCodec::<Box<RawValue>>::new_with_max_length(MOST_LINE_BYTES);
    let (mut buffer, mut chunk, mut has_ended) = (BytesMut::new(), vec![0; 64 << 10], false);
    loop {
        match codec.decode(&mut buffer) {
            Ok(Some(line)) => take(Ok(line.get())),
            Err(JsonRpcMessageCodecError::Serde(_)) => take(Err("a line that is not JSON".into())),
            Err(_) => take(Err(format!("a line of over {} MiB", MOST_LINE_BYTES >> 20))),
            Ok(None) if has_ended => return,
            Ok(None) => match input.read(&mut chunk) {
                Ok(length @ 1..) => buffer.extend_from_slice(&chunk[..length]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                _ => {
                    // The last line may lack its line feed.
                    buffer.extend_from_slice(b"\n");
                    has_ended = true;
                }
            },
        }
    }
}
