//! A range that ends "now" must reach the provider's present, which may be ahead of our clock.

use crate::run::Io;
use crate::walk::{Body, Walk};
use lastpage_source::Query;
use lastpage_source::parts::Division;

/// A `Date` header is cut to the second, so less than this may be no difference at all.
const PRECISION_MS: u64 = 1000;
const DAY_MS: u64 = 86_400_000;

/// Where the query's range ends, if it or its parent list has one.
fn end_of(query: &Query, now_ms: u64) -> Option<i64> {
    match &query.parts.as_ref()?.division {
        Division::Windows(windows, _) => Some(windows.range(now_ms).1),
        Division::Parent(parent, _) => end_of(parent, now_ms),
        Division::Values(..) => None,
    }
}

impl Walk {
    /// Whether its range ends "now", and no reply has yet shown when that is for the provider.
    pub(crate) fn doubts_its_clock(&self) -> bool {
        let Body::Parts(parts) = &self.body else { return false };
        let (share, started_ms) = (parts.progress.share, self.history.started_ms);
        let is_untouched = self.reads() == 0 && share.count == 1 && share.now_ms <= started_ms;
        is_untouched
            && end_of(&self.query, started_ms) != end_of(&self.query, started_ms.saturating_add(DAY_MS))
    }

    /// Starts again with a later "now". Only the requests that were made still count.
    pub(crate) fn start_again_at(&mut self, io: &Io, now_ms: u64) {
        let (started_ms, requests) = (self.history.started_ms, self.history.counts.requests);
        *self = Self::start_at(self.query.clone(), io, now_ms);
        (self.history.started_ms, self.history.counts.requests) = (started_ms, requests);
    }
}

/// When a walk began by the provider's clock, if that makes its range longer.
pub(crate) fn providers_now(io: &Io, query: &Query, started_ms: u64) -> Option<u64> {
    let ahead_ms = io.provider_ahead_ms().get().filter(|ahead_ms| *ahead_ms > PRECISION_MS)?;
    let now_ms = started_ms.saturating_add(ahead_ms + PRECISION_MS);
    (end_of(query, now_ms) > end_of(query, started_ms)).then_some(now_ms)
}
