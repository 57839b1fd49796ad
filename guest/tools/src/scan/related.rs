//! Relations between two sources. A run has one source and one credential, so it asks the host to
//! run a scan of the other source, and that scan hands in its keys, sealed so that no host can read
//! or change them.

use super::Scan;
use crate::call::Call;
use crate::question::{Question, Relation};
use crate::tally::keys::Side;
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::{advice, excerpt};
use lastpage_formats::{from_bytes, to_json};
use lastpage_source::Error;
use lastpage_source::arguments::bad_argument;
use lastpage_walk::Limits;
use lastpage_walk::report::{Reason, Report};
use lastpage_walk::run::{Event, Step};
use serde::Deserialize;
use serde_json::json;

/// The result of the other side's scan. It has one of these.
#[derive(Default, Deserialize)]
struct Reply {
    side: Option<String>,
    next_cursor: Option<String>,
    error: Option<Refusal>,
}

#[derive(Deserialize)]
struct Refusal {
    code: String,
    message: String,
    hint: Option<String>,
}

pub fn check_sources(call: &Call, question: &Question) -> Result<(), Error> {
    question.related.iter().try_for_each(|relation| source_of(call, relation).map(drop))
}

/// Its place among the sources that the host offers this caller.
fn source_of(call: &Call, relation: &Relation) -> Result<usize, Error> {
    let names: Vec<_> = call.options.sources.iter().map(String::as_str).collect();
    if names.is_empty() {
        let hint =
            "Leave `related` out: scan the other source with `select`, then use `in` or `not_in` in `where`.";
        return Err(bad_argument("This host cannot join two sources.".into(), hint));
    }
    names.iter().position(|name| *name == relation.source).ok_or_else(|| {
        let message = format!("There is no source `{}`.", excerpt(&relation.source, 80));
        bad_argument(message, advice(&relation.source, &names))
    })
}

/// Reads the other side of each relation. Gives the reason if the scan must stop first.
pub async fn read_sides(
    scan: &mut Scan<'_>,
    limits: Limits,
    continues: bool,
) -> Result<Option<Reason>, Error> {
    let (call, tally) = (scan.call, &mut scan.tally);
    let sides_before = tally.sides.len();
    while let Some(relation) = tally.question.related.get(tally.sides.len()) {
        let time = format!("{}ms", limits.deadline_ms.saturating_sub(call.io.steady_ms()).max(1));
        let arguments = json!({"where": relation.conditions, "arguments": relation.arguments, "cursor": tally.side_cursor});
        let mut options = json!({
            "tool": format!("{}_scan", relation.source), "compact": true, "arguments": arguments,
            "keys_of": relation.key, "call_time": time, "waited_ms": 0, "background": false,
        });
        if !continues {
            options["max_time"] = time.into();
        }
        let request = json!({"source": source_of(call, relation)?, "options": options});
        let reply = match call.io.ask(Step::Load(format!("call/{}", to_json(&request)))).await {
            Event::Loaded(Some(reply)) => from_bytes(reply.as_bytes()).unwrap_or_default(),
            Event::Failed { message, .. } => {
                call.io.warn(format!("`{}` could not be scanned: {message}", relation.source)).await;
                Reply::default()
            }
            _ => Reply::default(),
        };
        match reply {
            Reply { next_cursor: Some(cursor), .. } => {
                tally.side_cursor = Some(cursor);
                return Ok(Some(Reason::TimeLimit));
            }
            // It had too little time left. The next call gives it more, and keeps what this one has read.
            Reply { error: Some(error), .. }
                if error.code == "request_failed" && continues && tally.sides.len() > sides_before =>
            {
                return Ok(Some(Reason::TimeLimit));
            }
            Reply { error: Some(error), .. } => return Err(passed_on(error, &relation.source)),
            Reply { side, .. } => {
                let side =
                    side.and_then(|sealed| from_bytes::<Side>(&call.cursors.unseal(&label(call), &sealed)?));
                let side = side
                    .filter(|side| side.source == relation.source)
                    .ok_or_else(|| unreadable(&relation.source))?;
                let is_cancelled = side.reason == Reason::Cancelled;
                tally.sides.push(side);
                tally.side_cursor = None;
                if is_cancelled {
                    return Ok(Some(Reason::Cancelled));
                }
            }
        }
    }
    Ok(None)
}

/// The result of a scan that is the other side of a relation.
pub fn hand_in(scan: Scan, report: Report, next_cursor: Option<String>) -> String {
    if next_cursor.is_some() {
        return to_json(&json!({"next_cursor": next_cursor}));
    }
    let (call, mut keys) = (scan.call, scan.tally.keys);
    keys.is_partial |= scan.tally.counts.undecided > 0;
    let side = Side {
        source: call.query.name.clone(),
        keys,
        reason: report.reason,
        is_authoritative: report.authoritative,
        may_be_false: report.may_miscount(),
        statement: report.statement,
    };
    to_json(&json!({"side": call.cursors.seal(&label(call), to_json(&side).as_bytes())}))
}

fn label(call: &Call) -> String {
    format!("side/{}", call.options.caller)
}

fn passed_on(Refusal { code, message, hint }: Refusal, source: &str) -> Error {
    let code = ["bad_arguments", "cursor_expired"].into_iter().find(|known| *known == code);
    Error {
        code: code.unwrap_or("request_failed"),
        message: format!("In `{source}`: {message}"),
        hint: hint.or(unreadable(source).hint),
    }
}

fn unreadable(source: &str) -> Error {
    Error::new("request_failed", format!("`{source}` could not be scanned."))
        .hint("Make the same call once more; if it fails again, tell the user.")
}
