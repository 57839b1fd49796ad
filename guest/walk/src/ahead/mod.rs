//! Asks early for the pages that the planner expects to need, if the source sets `concurrency`.
//!
//! The walk still takes one page at a time, in order. An early request is tried once. If it fails, or the
//! judge has no use for its reply, the walk asks again in its turn, as it would have without this file.

mod requests;

use crate::list::{List, recall};
use crate::run::Io;
use crate::walk::{History, Limits};
use alloc::rc::Rc;
use lastpage_judge::read::reply::Reply;
use lastpage_judge::{Place, Reading, Reason, Sink};
use lastpage_source::Query;
use requests::Requests;

#[derive(Default)]
pub struct Ahead {
    pub requests: Requests,
    /// How long the walk's own latest request took.
    pub round_trip_ms: u64,
    /// The most requests to have under way, and how many of those lanes stay empty because of waste.
    lanes: u32,
    closed: u32,
    /// Pages since a lane last opened or closed.
    streak: u32,
}

impl Ahead {
    fn open_lanes(&self) -> u32 {
        self.lanes.saturating_sub(self.closed).max(1)
    }

    /// On a list that keeps shifting most forecasts are wrong, so each waste closes half of the lanes.
    fn slow_down(&mut self) {
        (self.closed, self.streak) = (self.closed + self.open_lanes() / 2, 0);
    }

    /// They open again one by one, each after a round without waste.
    fn speed_up(&mut self) {
        self.streak += 1;
        if self.streak > self.open_lanes() {
            (self.closed, self.streak) = (self.closed.saturating_sub(1), 0);
        }
    }

    /// More requests than `rate` allows in a round trip would only queue, in front of those that are needed.
    fn lanes_within_the_rate(&self, query: &Query) -> u64 {
        query.spec.rate.map_or(u64::MAX, |rate| 1 + self.round_trip_ms * 1000 / rate.interval_us.max(1))
    }
}

fn lanes(query: &Query, io: &Io) -> u32 {
    let spec = &query.spec;
    // A request in a session may depend on the reply before it, and an early one may have to be made twice.
    let may_ask_early = spec.session.is_none() && spec.request_id.is_none() && spec.retry.times > 0;
    spec.concurrency.filter(|_| may_ask_early && io.defers()).unwrap_or(1)
}

impl List {
    /// Sends the requests that are likely to follow the one for `place`, as far as the limits allow.
    pub(crate) async fn ask_ahead(
        &mut self,
        query: &Rc<Query>,
        history: &mut History,
        io: &Io,
        limits: Limits,
        place: &Place,
    ) {
        let (ahead, judge) = (&mut self.ahead, &self.judge);
        ahead.lanes = lanes(query, io).min(limits.lanes);
        let pages_left = (limits.records.saturating_sub(judge.ids()) / judge.widest().max(1))
            .min(limits.pages.saturating_sub(history.counts.pages));
        // The last page within the limits is not asked for early, so that it can still show the end.
        let count = pages_left.saturating_sub(2).min(u64::from(ahead.lanes) - 1);
        let later = self.planner.forecast(query, judge, count as usize);
        match ahead.requests.keep(&|each| each == place || later.contains(each)) {
            0 => ahead.speed_up(),
            _ => ahead.slow_down(),
        }
        // Unless `place` was asked for early, the walk's own request needs a lane too.
        let own = usize::from(!ahead.requests.has(place));
        ahead.requests.wait_for_at_most(ahead.lanes as usize - own, io, history).await;
        if history.not_before_ms > 0 || ahead.requests.has_a_failure() {
            return;
        }
        let room = ahead.lanes_within_the_rate(query).min(ahead.open_lanes().into()) as usize - own;
        for place in later {
            if ahead.requests.len() < room && !ahead.requests.has(&place) {
                ahead.requests.send(io, query, judge.request(&place), place, limits.deadline_ms);
            }
        }
    }

    /// Shows the judge the reply to an early request. None if the page must be asked for now.
    pub(crate) async fn take_early(
        &mut self,
        query: &Query,
        history: &mut History,
        io: &Io,
        place: &Place,
        sink: Sink<'_>,
    ) -> Result<Option<Reading>, Reason> {
        let Some(arrival) = self.ahead.requests.take(place, history).await else { return Ok(None) };
        let mut reading = Ok(None);
        if let Some(received) = &arrival.received {
            let (request, reply) = (&arrival.request, Reply::new(&query.spec, received));
            let recalled = recall(&mut self.judge, io, request, &reply).await;
            reading = recalled.map(|()| self.judge.observe_early(request, &reply, io.wall_ms(), sink));
        }
        if !matches!(reading, Ok(Some(_))) {
            arrival.set_aside(io);
            self.ahead.slow_down();
        } else if let Some((mut whole, tape)) = io.tape().zip(arrival.tape) {
            whole.add_aside(tape);
            whole.judged(place, true);
        }
        reading
    }
}
