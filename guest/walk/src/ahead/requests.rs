//! The early requests of one list, from when they are sent until they are taken or given up.

use crate::exchange::Exchange;
use crate::run::{CallOff, Io};
use crate::tape::Tape;
use crate::walk::History;
use alloc::rc::Rc;
use core::cell::Cell;
use core::future::poll_fn;
use core::pin::{Pin, pin};
use core::task::{Context, Poll};
use lastpage_formats::prelude::*;
use lastpage_judge::Place;
use lastpage_judge::read::reply::Received;
use lastpage_source::{Draft, Query};

#[derive(Default)]
pub struct Requests(Vec<Early>);

struct Early {
    place: Place,
    call_off: Rc<Cell<CallOff>>,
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
    pub tape: Option<Tape>,
    /// Its count of requests, and any wait that the provider asked for.
    history: History,
}

impl Arrival {
    /// Keeps it in the receipt, as a request that the judge has not seen.
    pub fn set_aside(self, io: &Io) {
        if let Some((mut whole, tape)) = io.tape().zip(self.tape) {
            whole.add_apart(tape);
        }
    }
}

impl Requests {
    /// Those that are under way, and those whose replies wait to be taken.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn has(&self, place: &Place) -> bool {
        self.position(place).is_some()
    }

    pub fn has_a_failure(&self) -> bool {
        self.0.iter().any(|early| matches!(&early.state, State::Arrived(it) if it.received.is_none()))
    }

    pub fn send(&mut self, io: &Io, query: &Rc<Query>, request: Draft, place: Place, deadline_ms: u64) {
        let (query, call_off) = (query.clone(), Rc::<Cell<CallOff>>::default());
        let io = io.with_tape(io.is_recorded()).with_call_off(call_off.clone());
        let arrival = async move {
            let mut history = History::default();
            let mut exchange = Exchange::new(&io, &query.spec, &mut history, deadline_ms);
            let received = exchange.try_once(request.clone()).await;
            Arrival { request, received, tape: io.take_tape(), history }
        };
        self.0.push(Early { place, call_off, state: State::Sent(Box::pin(arrival)) });
    }

    /// Gives up those for other places, and says how many. One that has been sent holds its lane until it is answered.
    pub fn keep(&mut self, is_wanted: &dyn Fn(&Place) -> bool) -> usize {
        let useless = self.0.iter().filter(|early| early.is_wanted() && !is_wanted(&early.place));
        useless.map(|early| early.call_off.set(CallOff::Waits)).count()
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
        let at = self.position(place)?;
        self.until(&|requests| requests[at].has_arrived()).await;
        self.0.remove(at).add_to(history)
    }

    /// Waits until at most `most` are under way, and clears away those that were given up.
    pub async fn wait_for_at_most(&mut self, most: usize, io: &Io, history: &mut History) {
        self.until(&|requests| requests.iter().filter(|early| !early.has_arrived()).count() <= most).await;
        let useless = self.0.extract_if(.., |early| !early.is_wanted() && early.has_arrived());
        useless.filter_map(|early| early.add_to(history)).for_each(|arrival| arrival.set_aside(io));
    }

    /// Gives up every request without waiting for its reply. The report still counts it.
    pub async fn give_up(&mut self, io: &Io, history: &mut History) {
        self.0.iter().for_each(|early| early.call_off.set(CallOff::WaitsAndFetches));
        self.wait_for_at_most(0, io, history).await;
    }

    fn position(&self, place: &Place) -> Option<usize> {
        self.0.iter().position(|early| early.is_wanted() && early.place == *place)
    }

    async fn until(&mut self, holds: &dyn Fn(&[Early]) -> bool) {
        poll_fn(|context| {
            self.poll(context);
            if holds(&self.0) { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }

    fn poll(&mut self, context: &mut Context) {
        for Early { state, .. } in &mut self.0 {
            if let State::Sent(request) = state
                && let Poll::Ready(arrival) = request.as_mut().poll(context)
            {
                *state = State::Arrived(arrival.into());
            }
        }
    }
}

impl Early {
    fn is_wanted(&self) -> bool {
        self.call_off.get() == CallOff::Nothing
    }

    fn has_arrived(&self) -> bool {
        matches!(self.state, State::Arrived(_))
    }

    fn add_to(self, history: &mut History) -> Option<Arrival> {
        let State::Arrived(arrival) = self.state else { return None };
        history.counts.requests += arrival.history.counts.requests;
        history.not_before_ms = history.not_before_ms.max(arrival.history.not_before_ms);
        Some(*arrival)
    }
}
