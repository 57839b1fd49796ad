//! The report: a verdict, with its scope and its evidence.

mod parts;
mod statement;

pub use lastpage_judge::read::fault::Cause;
pub use lastpage_judge::{Assumption, Caveat, Check, Reason};
pub use parts::{Parts, Shortfall};

use crate::walk::{Body, Walk};
use alloc::collections::BTreeSet;
use lastpage_formats::prelude::*;
use lastpage_formats::time::timestamp;
use lastpage_judge::{Obligation, Proof};
use lastpage_source::schema::{Kind, Rollout, Table};
use serde::{Deserialize, Serialize};

#[derive(Serialize)]
pub struct Report {
    version: u32,
    pub complete: bool,
    pub reason: Reason,
    pub statement: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    pub caveats: BTreeSet<Caveat>,
    pub authoritative: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<String>,
    kind: Kind,
    consistency: Consistency,
    pub scope: Scope,
    pub counts: Counts,
    pub approximate_total: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bookmark: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<Parts>,
    pub evidence: Evidence,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Consistency {
    Snapshot,
    Cursor,
    Checked,
    Unchecked,
}

#[derive(Serialize)]
pub struct Scope {
    source: String,
    account: Option<String>,
    pub filter: Table,
    pub excludes: Vec<String>,
    started_at: String,
    pub(crate) finished_at: String,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub pages: u64,
    pub requests: u64,
    pub distinct: u64,
    pub duplicates: u64,
    pub revised: u64,
    pub restarts: u64,
}

#[derive(Serialize)]
pub struct Evidence {
    proof: Proof,
    end: Option<String>,
    pub checks: BTreeSet<Check>,
    pub assumptions: BTreeSet<Assumption>,
    doubts: BTreeSet<Reason>,
    source_digest: String,
}

impl Report {
    pub(crate) fn new(walk: &Walk, stopped: Option<Reason>, delivered: u64, now_ms: u64) -> Self {
        let (query, spec, history, verdict) = (&walk.query, &walk.query.spec, &walk.history, walk.verdict());
        let outcome = verdict.outcome(spec.kind, stopped.or(history.halted));
        let consistency = match verdict.is_positional {
            _ if verdict.is_snapshot => Consistency::Snapshot,
            false => Consistency::Cursor,
            true if verdict.checks.contains(&Check::Positions) => Consistency::Checked,
            true => Consistency::Unchecked,
        };
        let authoritative = query.rollout == Rollout::On;
        let mut report = Self {
            version: 1,
            complete: outcome.is_ok(),
            reason: outcome.err().unwrap_or(Reason::EndReached),
            statement: String::new(),
            cause: history.cause.filter(|_| outcome.is_err_and(|reason| reason != Reason::MorePages)),
            caveats: verdict.caveats,
            authoritative,
            fallback: spec.fallback.clone().filter(|_| !authoritative),
            kind: spec.kind,
            consistency,
            scope: Scope {
                source: query.name.clone(),
                account: spec.account.clone(),
                filter: query.filter.clone(),
                excludes: spec.excludes.clone(),
                started_at: timestamp(history.started_ms),
                finished_at: timestamp(history.finished_ms.unwrap_or(now_ms).max(history.started_ms)),
            },
            counts: Counts { distinct: delivered, ..walk.counts() },
            approximate_total: verdict.largest_total,
            // Starting the next round from the bookmark of a partial one would lose records.
            bookmark: verdict.bookmark.filter(|_| outcome.is_ok()),
            parts: None,
            evidence: Evidence {
                proof: verdict.proof,
                end: verdict.end,
                checks: verdict.checks,
                assumptions: verdict.assumptions,
                doubts: verdict.doubts,
                source_digest: query.source_digest.clone(),
            },
        };
        if let Body::Parts(parts) = &walk.body {
            parts.progress.describe(&parts.plan, &mut report);
        }
        report.statement = statement::write(&report);
        report
    }

    /// Whether the records that were delivered may be others than were asked for, or counted twice.
    pub fn may_miscount(&self) -> bool {
        self.evidence.assumptions.contains(&Assumption::NoRepeatsBetweenCalls)
            || self.caveats.contains(&Caveat::FilterNotApplied)
            || self.counts.distinct > 0 && self.evidence.proof.of(Obligation::Identity).is_none()
    }
}
