//! The two tools that a source gives an agent: one pages, one scans.

mod cursor;
mod definition;
mod filter;
mod job;
pub mod list;
pub mod projection;
mod scan;
mod tally;
mod turn;

pub use definition::{Definition, definitions};

use crate::error::Error;
use crate::format::time::Duration;
use crate::format::to_json;
use crate::options::Options;
use crate::prelude::*;
use crate::report::{Reason, Report, Scope};
use crate::run::{Io, Platform, Run};
use crate::seal::Seal;
use crate::source::arguments::{self, bad_argument};
use crate::source::schema::{Table, as_text};
use crate::source::{Query, RESERVED, Source};
use crate::suggest::{advice, excerpt};
use crate::walk::{Limits, Walk};
use alloc::rc::Rc;
use cursor::{Cursors, Place};
use serde::Serialize;
use serde_json::Value;

/// Leaves time to answer before the 40 s at which some clients give up.
const CALL_TIME: Duration = Duration::seconds(35);
/// What models send when they mean "no cursor".
const PLACEHOLDERS: [&str; 8] = ["", "null", "none", "nil", "undefined", "start", "first", "0"];

pub fn call_tool(platform: Box<dyn Platform>, source: &str, options: &str) -> Result<Run, Error> {
    let options = Options::parse(options)?;
    let source = Source::parse(source, &options)?;
    let seal = Seal::new(&options)?;
    let tool = options.tool.clone().unwrap_or_else(|| source.name.clone());
    let scans = match tool.strip_prefix(&source.name) {
        Some("") => false,
        Some("_scan") => true,
        _ => return Err(Error::new("bad_options", format!("`tool` is `{0}` or `{0}_scan`.", source.name))),
    };
    if options.sealed_cursors && (source.spec.partitions.is_some() || source.spec.parent.is_some()) {
        return Err(Error::new(
            "bad_options",
            "A source with `partitions` or `parent` needs a cursor store.",
        ));
    }
    Ok(Run::new(platform, move |io| async move {
        let answer = async {
            let call = Call::open(&io, &source, &options, &seal, scans).await?;
            if options.aborted.is_some() && !scans {
                return Err(Error::new("request_failed", "The page was too large or too slow to read.")
                    .hint(
                        "Tell the user. What you have so far is partial: do not say \"all\" or \"none\".",
                    ));
            }
            if scans { scan::answer(call).await } else { list::answer(call).await }
        };
        match answer.await {
            // A model gets only the codes that it has been told about, and never a host's details.
            Err(error) if error.code == "store_failed" && options.job.is_none() => {
                io.warn(error.message).await;
                Err(Error::new("request_failed", "The cursor store failed.")
                    .hint("Try again once; if it fails again, tell the user."))
            }
            Err(error) if error.code == "rollout_off" => Err(Error { code: "request_failed", ..error }),
            answer => answer,
        }
    }))
}

/// One call, with its arguments checked and its cursor opened.
struct Call<'a> {
    io: &'a Io,
    options: &'a Options,
    query: Rc<Query>,
    cursors: Cursors<'a>,
    /// The cursor that was passed, and the place that it stands for.
    from: Option<(String, Place)>,
    /// The tool's own arguments, apart from the cursor.
    own: Table,
}

impl<'a> Call<'a> {
    async fn open(
        io: &'a Io,
        source: &Source,
        options: &'a Options,
        seal: &'a Seal,
        scans: bool,
    ) -> Result<Self, Error> {
        source.require_enabled()?;
        let own_names: &[&str] = if scans { &["cursor", "where", "group_by"] } else { &["cursor", "limit"] };
        let known: Vec<&str> =
            own_names.iter().copied().chain(source.spec.params.keys().map(String::as_str)).collect();
        if let Some(name) = options.arguments.keys().find(|name| !known.contains(&name.as_str())) {
            let hint = format!(
                "{} To filter on a field of the records, use `where` of `{}_scan`.",
                advice(name, &known),
                source.name
            );
            return Err(bad_argument(format!("There is no argument `{}`.", excerpt(name, 60)), hint));
        }
        let given = options.arguments.clone().into_iter().filter(|(_, value)| !value.is_null());
        let (mut own, params): (Table, Table) =
            given.partition(|(name, _)| RESERVED.contains(&name.as_str()));
        let mut params = arguments::typed(&source.spec, &params)?;
        let owner = to_json(&(source.tool_digest(), scans, &options.caller));
        let cursors = Cursors::new(io, seal, &owner, options.sealed_cursors);
        let cursor = own.remove("cursor").map(|cursor| as_text(&cursor).trim().to_owned());
        let cursor = cursor.filter(|cursor| !PLACEHOLDERS.contains(&cursor.to_lowercase().as_str()));
        let job = options.job.clone().filter(|_| scans);
        let from = match job.clone().or(cursor) {
            Some(cursor) => {
                let place = if job.is_some() {
                    cursors.own(&cursors.load(&cursor).await?)?
                } else {
                    cursors.open(&cursor).await?
                };
                if params.iter().any(|(name, value)| place.arguments.get(name) != Some(value)) {
                    return Err(cursor::mismatch());
                }
                params = place.arguments.clone();
                Some((cursor, place))
            }
            None => None,
        };
        Ok(Self { io, options, query: Rc::new(source.bind(&params)?), cursors, from, own })
    }

    /// The walk at this call's cursor, or a new one. Its ledger is not loaded yet.
    fn walk(&self) -> Result<Walk, Error> {
        let Some((_, place)) = &self.from else {
            let mut walk = Walk::start(self.query.clone(), self.io);
            // The next call would take an overlap for new records.
            walk.state.overlap_failed = self.cursors.sealed;
            return Ok(walk);
        };
        let mut walk = Walk::resume(self.query.clone(), place.state()?, Default::default());
        if self.cursors.sealed {
            walk.forget();
        }
        Ok(walk)
    }

    /// The limits, and whether their deadline is only this call's, so that a cursor can carry on.
    fn limits(&self) -> (Limits, bool) {
        let whole = Limits::new(self.options, self.io);
        let call_time = self.options.call_time.unwrap_or(CALL_TIME);
        let continues = self.options.max_time.is_none_or(|max_time| max_time.ms > call_time.ms);
        let deadline_ms = whole.deadline_ms.min(self.io.steady_ms().saturating_add(call_time.ms));
        (Limits { deadline_ms, ..whole }, continues)
    }
}

/// What may be claimed, for the whole chain of calls.
#[derive(Serialize)]
struct Coverage {
    complete: bool,
    reason: Reason,
    statement: String,
    distinct: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    authoritative: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fallback: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scope: Option<Scope>,
}

impl From<Report> for Coverage {
    fn from(report: Report) -> Self {
        Self {
            complete: report.complete,
            reason: report.reason,
            statement: report.statement,
            distinct: report.counts.distinct,
            authoritative: (!report.authoritative).then_some(false),
            fallback: report.fallback,
            scope: (report.reason != Reason::MorePages).then_some(report.scope),
        }
    }
}

/// The error of a call that got nowhere.
fn stalled(reason: Reason, walk: &Walk, io: &Io) -> Error {
    let when = match walk.state.not_before_ms.saturating_sub(io.wall_ms()).div_ceil(1000) {
        0 => "later".into(),
        seconds => format!("in {seconds} seconds"),
    };
    let partial = "What you have so far is partial: do not say \"all\" or \"none\".";
    match reason {
        Reason::CursorExpired => cursor::expired("The provider no longer accepts this cursor."),
        Reason::TimeLimit => Error::new("request_failed", "The provider is slow, or has asked us to wait.")
            .hint(format!("Make the same call again {when}. {partial}")),
        _ => Error::new("request_failed", "The provider did not return a page.")
            .hint(format!("Make the same call once more; if it fails again, tell the user. {partial}")),
    }
}

/// A value that may have been sent as JSON inside a string, as some models do.
fn unwrapped(value: &Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| value.clone())
}
