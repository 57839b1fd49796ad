//! What a tool's result says of the walk behind it.

use crate::cursor;
use alloc::collections::BTreeSet;
use lastpage_formats::prelude::*;
use lastpage_source::Error;
use lastpage_walk::Walk;
use lastpage_walk::report::{Assumption, Cause, Reason, Report, Scope};
use lastpage_walk::run::Io;
use serde::Serialize;

/// What may be claimed, for the whole chain of calls.
#[derive(Serialize)]
pub struct Coverage {
    pub complete: bool,
    pub reason: Reason,
    pub statement: String,
    pub distinct: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authoritative: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    /// Only for a server that may hide its failures, which a model cannot know of otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assumptions: Option<BTreeSet<Assumption>>,
}

impl From<Report> for Coverage {
    fn from(report: Report) -> Self {
        let is_last = report.reason != Reason::MorePages;
        let assumptions = Some(report.evidence.assumptions);
        Self {
            complete: report.complete,
            reason: report.reason,
            statement: report.statement,
            distinct: report.counts.distinct,
            cause: report.cause,
            authoritative: (!report.authoritative).then_some(false),
            fallback: report.fallback,
            scope: is_last.then_some(report.scope),
            assumptions: assumptions
                .filter(|all| is_last && all.contains(&Assumption::ServerReportsFailures)),
        }
    }
}

/// The error of a call that got nowhere.
pub fn stalled(reason: Reason, walk: &Walk, io: &Io) -> Error {
    let when = match walk.not_before_ms().saturating_sub(io.wall_ms()).div_ceil(1000) {
        0 => "later".into(),
        seconds => format!("in {seconds} seconds"),
    };
    let partial = "What you have so far is partial: do not say \"all\" or \"none\".";
    let (message, advice) = match (reason, walk.cause()) {
        (Reason::CursorExpired, _) => return cursor::expired("The provider no longer accepts this cursor."),
        (Reason::TimeLimit, _) | (_, Some(Cause::RateLimited)) => {
            ("The provider is slow, or has asked us to wait.", format!("Make the same call again {when}."))
        }
        (_, Some(Cause::Unauthorized)) => {
            ("The provider did not accept the credential.", "Tell the user, who must renew it.".into())
        }
        (_, Some(Cause::Forbidden)) => {
            ("The credential is not allowed to read this.", "Tell the user.".into())
        }
        (_, Some(Cause::NotFound)) => {
            ("The provider did not find this list.", "Check the arguments, or tell the user.".into())
        }
        (_, Some(Cause::Rejected)) => {
            ("The provider rejected the request.", "Check the arguments, or tell the user.".into())
        }
        _ => (
            "The provider did not return a page.",
            "Make the same call once more; if it fails again, tell the user.".into(),
        ),
    };
    Error::new("request_failed", message).hint(format!("{advice} {partial}"))
}
