//! Runs a token command, and sees that it does not outlive its time or this process.

use super::failure;
use crate::Error;
use crate::watchdog::{self, Prompts};
use serde::Deserialize;
use std::io::Read;
use std::process::Stdio;
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

const MOST_OUTPUT_BYTES: u64 = 1 << 20;

/// The detail of the gate's `command` question.
#[derive(Deserialize)]
pub struct Order {
    words: Vec<String>,
    caller: String,
    timeout_ms: u64,
}

/// Gives what it printed. A failure's message completes "the token command …".
pub fn run(Order { words, caller, timeout_ms }: Order) -> Result<String, Error> {
    let deadline = Instant::now() + Duration::from_millis(timeout_ms);
    let mut command = watchdog::command(words.first().map_or("", String::as_str));
    command.args(words.iter().skip(1)).stdin(Stdio::null()).stdout(Stdio::piped());
    if !caller.is_empty() {
        command.env("LASTPAGE_CALLER", caller);
    }
    let (mut child, watchdog) = watchdog::start(&mut command, Prompts::Maybe)
        .map_err(|error| failure("command", format!("did not start: {error}")))?;
    let (stdout, (sender, printed)) = (child.stdout.take(), channel());
    std::thread::spawn(move || {
        let mut text = String::new();
        let read = stdout.map(|stdout| stdout.take(MOST_OUTPUT_BYTES).read_to_string(&mut text));
        drop(sender.send(read.and_then(Result::ok).map(|_| text)));
    });
    let printed = printed.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
    while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    let outcome = printed.zip(child.try_wait().ok().flatten());
    match outcome {
        // A command that has ended may leave an agent running on purpose.
        Some(_) => watchdog.dismiss(),
        None => drop(std::thread::spawn(move || watchdog.end(&mut child))),
    }
    match outcome {
        None => Err(failure("timeout", "took too long")),
        Some((_, status)) if !status.success() => Err(failure("command", format!("failed ({status})"))),
        Some((text, _)) => text.ok_or_else(|| failure("command", "printed something that is not text")),
    }
}
