//! Keeps requests under way for the pages that the planner expects to need, if the source sets `concurrency`.
//!
//! The walk still takes one page at a time, in order. An early request is tried once. If it fails, or the
//! judge has no use for its reply, the walk asks again in its turn, as it would have without this file.

use crate::exchange::Exchange;
use crate::run::Io;
use crate::tape::Tape;
use crate::walk::History;
use alloc::rc::Rc;
use core::future::poll_fn;
use core::pin::{Pin, pin};
use core::task::{Context, Poll};
use lastpage_formats::prelude::*;
use lastpage_judge::Place;
use lastpage_judge::read::reply::Received;
use lastpage_source::{Draft, Query};

#[derive(Default)]
pub struct Ahead {
    requests: Vec<Early>,
    /// Lanes that stay empty, because early requests have been wasted.
    closed: u32,
    /// Pages since a lane last opened or closed.
    streak: u32,
}

struct Early {
    /// None once the walk has gone another way. It still holds its lane until it is answered.
    place: Option<Place>,
    state: State,
}

enum State {
    Sent(Pin<Box<dyn Future<Output = Arrival>>>),
    Arrived(Box<Arrival>),
}

/// What came of an early request.
pub struct Arrival {
    /// As it was sent, which may not be how the walk would ask for that page by now.
    pub request: Draft,
    pub received: Option<Received>,
    /// With its redirects. None were made if the walk stopped while it waited for its turn.
    requests: u64,
    pub tape: Option<Tape>,
}

impl Arrival {
    /// Keeps it in the receipt, as a request that the judge has not seen.
    pub fn set_aside(self, io: &Io) {
        if let Some((mut whole, tape)) = io.tape().zip(self.tape) {
            whole.add_apart(tape);
        }
    }
}

impl Ahead {
    /// How many of `lanes` to fill now.
    pub fn width(&self, lanes: u32) -> u32 {
        lanes.saturating_sub(self.closed).max(1)
    }

    /// Gives up the requests for pages that are not `wanted`. On a list that keeps shifting most guesses are
    /// wrong, so that closes half of the lanes. They open again one by one, each after a round without waste.
    pub fn keep(&mut self, wanted: &[Place], lanes: u32) {
        let mut is_wasted = false;
        for early in &mut self.requests {
            is_wasted |= early.place.take_if(|place| !wanted.contains(place)).is_some();
        }
        self.streak += 1;
        if is_wasted {
            self.slow_down(lanes);
        } else if self.streak > self.width(lanes) {
            (self.closed, self.streak) = (self.closed.saturating_sub(1), 0);
        }
    }

    pub fn slow_down(&mut self, lanes: u32) {
        (self.closed, self.streak) = (self.closed + self.width(lanes) / 2, 0);
    }

    pub fn has(&self, place: &Place) -> bool {
        self.requests.iter().any(|early| early.place.as_ref() == Some(place))
    }

    /// Requests that are under way, or whose replies wait to be taken.
    pub fn len(&self) -> usize {
        self.requests.len()
    }

    pub fn send(&mut self, io: &Io, query: &Rc<Query>, place: Place, request: Draft, deadline_ms: u64) {
        let (io, query) = (io.with_tape(io.is_recorded()), query.clone());
        let arrival = async move {
            let mut history = History::default();
            let received =
                Exchange::new(&io, &query.spec, &mut history, deadline_ms).try_once(request.clone()).await;
            Arrival { request, received, requests: history.counts.requests, tape: io.take_tape() }
        };
        self.requests.push(Early { place: Some(place), state: State::Sent(Box::pin(arrival)) });
    }

    /// Waits for `work`, and lets the early requests go on meanwhile. It comes first in any queue for turns.
    pub async fn beside<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|context| {
            let poll = work.as_mut().poll(context);
            self.poll(context);
            poll
        })
        .await
    }

    /// Waits for the early request for `place`, if there is one.
    pub async fn take(&mut self, place: &Place, history: &mut History) -> Option<Arrival> {
        let at = self.requests.iter().position(|early| early.place.as_ref() == Some(place))?;
        self.until(&|requests| requests[at].has_arrived()).await;
        self.requests.remove(at).count(history)
    }

    /// Waits for every request, so that the report counts them all, and none outlives the walk.
    pub async fn finish(&mut self, io: &Io, history: &mut History) {
        self.requests.iter_mut().for_each(|early| early.place = None);
        self.until(&|requests| requests.iter().all(Early::has_arrived)).await;
        self.sweep(io, history);
    }

    /// Waits until the walk's own request would not be one too many.
    pub async fn make_room(&mut self, io: &Io, history: &mut History, lanes: u32) {
        let under_way = |requests: &[Early]| requests.iter().filter(|early| !early.has_arrived()).count();
        self.until(&|requests| under_way(requests) < lanes as usize).await;
        self.sweep(io, history);
    }

    /// Frees the lanes of requests that were given up, and have been answered.
    fn sweep(&mut self, io: &Io, history: &mut History) {
        let useless = self.requests.extract_if(.., |early| early.place.is_none() && early.has_arrived());
        useless.filter_map(|early| early.count(history)).for_each(|arrival| arrival.set_aside(io));
    }

    async fn until(&mut self, holds: &dyn Fn(&[Early]) -> bool) {
        poll_fn(|context| {
            self.poll(context);
            if holds(&self.requests) { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }

    fn poll(&mut self, context: &mut Context) {
        for Early { state, .. } in &mut self.requests {
            if let State::Sent(request) = state
                && let Poll::Ready(arrival) = request.as_mut().poll(context)
            {
                *state = State::Arrived(arrival.into());
            }
        }
    }
}

impl Early {
    fn has_arrived(&self) -> bool {
        matches!(self.state, State::Arrived(_))
    }

    fn count(self, history: &mut History) -> Option<Arrival> {
        let State::Arrived(arrival) = self.state else { return None };
        history.counts.requests += arrival.requests;
        Some(*arrival)
    }
}
