//! The words of a verdict, and the only way to "complete": evidence for all six obligations.

use crate::Caveat;
use alloc::collections::BTreeSet;
use lastpage_formats::prelude::*;
use lastpage_source::schema::Kind;
use serde::{Deserialize, Serialize};

/// In order of precedence: where several apply, the first is the verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    MorePages,
    PageLimit,
    RecordLimit,
    TimeLimit,
    Cancelled,
    EngineFailed,
    RequestFailed,
    BadResponse,
    CursorExpired,
    UnsafeLink,
    Loop,
    ProviderCap,
    ProviderPartial,
    Drift,
    Contradiction,
    GroupedPrefixes,
    Unverified,
    Search,
    Sample,
    EndReached,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obligation {
    Start,
    Pages,
    Gaps,
    End,
    Count,
    Identity,
}

impl Obligation {
    pub const ALL: [Self; 6] = [Self::Start, Self::Pages, Self::Gaps, Self::End, Self::Count, Self::Identity];
}

/// Why an obligation is open. `advice.rs` has the words for each, and says what would close it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Lack {
    /// The walk has not got that far.
    NotYet,
    /// Something was seen that no later reply can undo.
    Doubt(Reason),
    /// The API may count its pages from 0.
    Origin,
    /// Only the request without a page number has records.
    NumberIsWrong,
    /// Some neighbouring pages have not been shown to touch.
    Seams,
    /// Unchanged records have changed places, so an overlap proves nothing.
    StableOrder,
    /// Nothing shows that the offset counts records, and not pages.
    OffsetUnit,
    /// Offsets advance by a page size that no page has had, and that the API may have lowered.
    Stride,
    /// A reply was lost under a cursor that moves on by itself.
    LostReply,
    UniqueKey,
    /// Changed records jump to the front, and the front is not the last thing that was read.
    Head,
    /// A lone page names no next one, and nothing shows that it would if there were one.
    NextPath,
    Cap,
    /// Fewer distinct records came than the provider's total.
    Total,
    /// Fewer distinct records came than the list has places.
    Places,
    /// Records that have no id outnumber a total that never moved.
    Surplus,
    /// The list changed, so a deleted record may stand in the count for one that jumped to the front.
    Recount,
    /// The source names a total that no reply has.
    NamedTotal,
}

/// The word for the evidence that closes an obligation, or what it lacks.
pub(crate) type Status = Result<&'static str, Lack>;

/// Something to tell the user.
#[derive(Debug, Clone)]
pub struct Finding {
    pub obligation: Obligation,
    /// None if it does not keep the walk from being complete.
    pub reason: Option<Reason>,
    pub message: String,
}

/// What was seen against the obligations. Once here, a doubt stays.
#[derive(Default)]
pub(crate) struct Doubts {
    pub raised: BTreeSet<(Obligation, Reason)>,
    pub unsaid: Vec<Finding>,
}

impl Doubts {
    /// Each kind is said once.
    pub fn raise(&mut self, obligation: Obligation, reason: Reason, why: impl Into<String>) {
        if self.raised.insert((obligation, reason)) {
            self.unsaid.push(Finding { obligation, reason: Some(reason), message: why.into() });
        }
    }

    pub fn remark(&mut self, obligation: Obligation, message: impl Into<String>) {
        self.unsaid.push(Finding { obligation, reason: None, message: message.into() });
    }

    pub fn against(&self, obligation: Obligation) -> Result<(), Lack> {
        let first = self.raised.iter().find(|(other, _)| *other == obligation);
        first.map_or(Ok(()), |(_, reason)| Err(Lack::Doubt(*reason)))
    }

    pub fn reasons(&self) -> BTreeSet<Reason> {
        self.raised.iter().map(|(_, reason)| *reason).collect()
    }
}

/// For each obligation, the evidence that closed it. Only this crate can make one.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Proof {
    start: Option<&'static str>,
    pages: Option<&'static str>,
    gaps: Option<&'static str>,
    end: Option<&'static str>,
    count: Option<&'static str>,
    identity: Option<&'static str>,
}

/// Every record that was in scope throughout the walk has been seen. It holds the six pieces of evidence.
#[derive(Debug, Clone, Copy)]
pub struct Complete([&'static str; 6]);

impl Complete {
    pub fn evidence(self) -> [&'static str; 6] {
        self.0
    }
}

impl Proof {
    pub(crate) fn new(status: impl Fn(Obligation) -> Status) -> Self {
        let [start, pages, gaps, end, count, identity] = Obligation::ALL.map(|each| status(each).ok());
        Self { start, pages, gaps, end, count, identity }
    }

    pub fn of(&self, obligation: Obligation) -> Option<&'static str> {
        [self.start, self.pages, self.gaps, self.end, self.count, self.identity][obligation as usize]
    }

    fn complete(&self) -> Option<Complete> {
        Some(Complete([self.start?, self.pages?, self.gaps?, self.end?, self.count?, self.identity?]))
    }
}

/// A check that was carried out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Positions,
    Total,
    FirstPage,
    NextPath,
    Head,
}

/// What a verdict rests on and no reply can show. docs/report.md explains each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assumption {
    CallerVisibility,
    StableOrder,
    CursorKeepsItsPlace,
    UniqueKey,
    RecordsWithoutIdAreDistinct,
    NoRepeatsBetweenCalls,
    RecordsStayInTheirPart,
    RepliesAreCurrent,
    NoSilentCap,
    ChangesLeaveATrace,
    EmptyPagesMeanTheEnd,
    NextPathIsRight,
    RevisionsAreEdits,
    ServerReportsFailures,
}

pub(crate) fn those_that_hold<T: Ord>(candidates: impl IntoIterator<Item = (bool, T)>) -> BTreeSet<T> {
    candidates.into_iter().filter_map(|(holds, item)| holds.then_some(item)).collect()
}

/// All that the judge has to say of a walk so far.
#[derive(Debug, Clone)]
pub struct Verdict {
    pub proof: Proof,
    /// Every reason that was found against "complete".
    pub doubts: BTreeSet<Reason>,
    /// How the end showed, proved or not.
    pub end: Option<String>,
    pub checks: BTreeSet<Check>,
    pub assumptions: BTreeSet<Assumption>,
    pub caveats: BTreeSet<Caveat>,
    pub smallest_total: Option<u64>,
    pub largest_total: Option<u64>,
    pub bookmark: Option<String>,
    pub is_snapshot: bool,
    pub is_positional: bool,
}

impl Verdict {
    /// `stopped` is why the caller left work undone.
    pub fn outcome(&self, kind: Kind, stopped: Option<Reason>) -> Result<Complete, Reason> {
        let against = stopped.or(self.doubts.first().copied()).filter(|reason| *reason != Reason::EndReached);
        match (against, kind) {
            (Some(reason), _) => Err(reason),
            (None, Kind::Search) if self.end.is_some() => Err(Reason::Search),
            (None, Kind::Sample) if self.end.is_some() => Err(Reason::Sample),
            _ => self.proof.complete().filter(|_| kind == Kind::Enumeration).ok_or(Reason::Unverified),
        }
    }
}
