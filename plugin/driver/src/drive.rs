//! The loop that carries out the engine's steps.

use crate::Error;
use crate::engine::{Event, Request, Run, Step};
use crate::http::{Client, after, failure};
use crate::log::Log;
use crate::prelude::*;

/// Gives the run's result, as JSON. `errand` runs the scan of another source, for a join.
pub fn drive(
    run: &Run,
    client: &Client,
    log: &Log,
    errand: &dyn Fn(&str) -> Result<String, Error>,
) -> Result<String, Error> {
    let mut event = Event::Proceed;
    loop {
        event = match run.advance(&event) {
            Step::Done(result) => return Ok(result),
            Step::Fetch(request) => fetch(request, client, log),
            Step::Wait(milliseconds) => {
                after(milliseconds).block();
                Event::Proceed
            }
            Step::Log(entry) => {
                log.write(&entry.level, &entry.message);
                Event::Proceed
            }
            Step::Load(ref key) if let Some(order) = key.strip_prefix("call/") => {
                Event::Loaded(Some(errand(order)?))
            }
            Step::Load(ref key) if key.starts_with("identity/") => Event::Loaded(client.identity()),
            // A tool call with sealed cursors asks for none of these.
            Step::Emit(_) | Step::Load(_) | Step::Store(_) => {
                Event::Failed(failure("unsupported", "the plugin has no storage"))
            }
        };
    }
}

fn fetch(request: Request, client: &Client, log: &Log) -> Event {
    let summary = format!("{} {}", request.method, client.shown(&request.url));
    let outcome = client.fetch(request);
    let told = outcome.as_ref().map_or_else(|error| error.code.clone(), |reply| reply.status.to_string());
    log.write("debug", &format!("{summary}: {told}"));
    outcome.map_or_else(Event::Failed, Event::Response)
}
