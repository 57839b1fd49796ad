//! One step of the walk of one list: the planner's request is sent, and the judge is shown the reply.

use crate::ahead::Ahead;
use crate::exchange::Exchange;
use crate::planner::{Planner, Turn};
use crate::run::{Io, Topic};
use crate::walk::{History, Limits};
use alloc::rc::Rc;
use lastpage_formats::prelude::*;
use lastpage_judge::read::fault::Fault;
use lastpage_judge::read::reply::Reply;
use lastpage_judge::{Judge, Place, Reading, Reason, Sequel, Sink};
use lastpage_source::schema::Style;
use lastpage_source::{Draft, Query};

const CLOSING_TIME_MS: u64 = 5000;

pub struct List {
    pub judge: Judge,
    pub planner: Planner,
    pub(crate) ahead: Ahead,
}

impl List {
    pub fn new(judge: Judge, planner: Planner) -> Self {
        Self { judge, planner, ahead: Ahead::default() }
    }

    /// Whether the provider has pointed at a page that has not been read.
    pub fn has_work_left(&self, query: &Query) -> bool {
        self.planner.is_fetching() && !self.ends_by_empty_page(query)
    }

    fn ends_by_empty_page(&self, query: &Query) -> bool {
        let paging = &query.spec.paging;
        let has_flag = paging.more.is_some() || paging.last.is_some();
        let has_no_next = paging.counts_positions() || paging.style == Style::Keyset;
        has_no_next && !has_flag && self.judge.reads() > 0 || self.judge.is_looking()
    }

    pub async fn step(
        &mut self,
        query: &Rc<Query>,
        history: &mut History,
        io: &Io,
        limits: Limits,
        sink: Sink<'_>,
    ) -> Result<(), Reason> {
        let outcome = self.read_a_page(query, history, io, limits, sink).await;
        if outcome.is_err() {
            self.ahead.requests.give_up(io, history).await;
        }
        outcome
    }

    async fn read_a_page(
        &mut self,
        query: &Rc<Query>,
        history: &mut History,
        io: &Io,
        limits: Limits,
        sink: Sink<'_>,
    ) -> Result<(), Reason> {
        if io.cancelled() {
            return Err(Reason::Cancelled);
        }
        let Some(place) = self.planner.place(&self.judge) else {
            self.finish(query, history, io).await;
            return Ok(());
        };
        // After a short page, further looks may prove that the limit was met exactly at the end.
        let at_limit = self.planner.is_fetching() && history.counts.pages >= limits.pages;
        let was_short = history.last_length < self.judge.widest().max(query.spec.paging.size.unwrap_or(0));
        if at_limit && !(self.ends_by_empty_page(query) && was_short) {
            return Err(Reason::PageLimit);
        }
        self.ask_ahead(query, history, io, limits, &place).await;
        let early = self.take_early(query, history, io, &place, sink).await?;
        let (request, judge) = (self.judge.request(&place), &mut self.judge);
        let mut exchange = Exchange::new(io, &query.spec, history, limits.deadline_ms);
        let read = async |reply: Result<&Reply, Fault>| {
            if let Ok(reply) = &reply {
                recall(judge, io, &request, reply).await.map_err(|reason| Fault::stop(reason, ""))?;
            }
            if at_limit && reply.as_ref().is_ok_and(|reply| judge.has_news(&place, reply, io.wall_ms())) {
                return Err(Fault::stop(Reason::PageLimit, ""));
            }
            io.tape().iter_mut().for_each(|tape| tape.judged(&place, false));
            let reply = reply.inspect_err(|_| judge.observe_silence())?;
            judge.observe(&request, reply, io.wall_ms(), sink)
        };
        let outcome = match early {
            Some(reading) => Ok(Some(reading)),
            None if io.cancelled() => return Err(Reason::Cancelled),
            None => {
                let outcome = self.ahead.requests.beside(exchange.fetch(&request, read)).await;
                self.ahead.round_trip_ms = io.steady_ms().saturating_sub(exchange.sent_ms);
                outcome
            }
        };
        let retried = exchange.has_retried;
        if let Ok(Some(reading)) = &outcome {
            self.count(query, history, reading);
        }
        history.was_refused = outcome.as_ref().is_err_and(|fault| matches!(fault.status(), Some(400 | 422)));
        let turn = self.planner.after(query, &self.judge, outcome, retried);
        history.take_findings(self.judge.take_findings());
        let outcome = take_turn(history, turn);
        if self.planner.is_done() {
            self.finish(query, history, io).await;
        }
        outcome
    }

    /// A read is a page if it takes the walk forward. Other reads are only requests.
    fn count(&self, query: &Query, history: &mut History, reading: &Reading) {
        let (is_fetching, counts) = (self.planner.is_fetching(), &mut history.counts);
        let is_named = matches!(reading.place, Place::Token(_)) && query.spec.paging.style != Style::Keyset;
        let goes_forward = match reading.length {
            0 => {
                is_named && !reading.comes_round
                    || reading.extends && matches!(reading.sequel, Sequel::Next(_))
            }
            _ => is_named && !self.planner.is_repeating(),
        };
        counts.pages += u64::from(is_fetching && (reading.number == 0 || reading.new > 0 || goes_forward));
        counts.revised += reading.revised;
        counts.duplicates += match is_fetching && !self.planner.overlaps() && !query.spec.paging.inclusive {
            true => reading.repeats,
            false if reading.new > 0 => reading.repeats_in_page,
            false => 0,
        };
        history.last_length = if reading.length > 0 { reading.length } else { history.last_length };
    }

    async fn finish(&mut self, query: &Query, history: &mut History, io: &Io) {
        self.ahead.requests.give_up(io, history).await;
        history.finished_ms = Some(io.wall_ms());
        if history.halted.is_none() {
            history.take_findings(self.judge.open_findings());
        }
        self.close(query, history, io).await;
    }

    /// Releases the provider's session. Failing to is no fault of the result.
    pub async fn close(&mut self, query: &Query, history: &mut History, io: &Io) {
        let Some(request) = self.judge.close_session() else { return };
        let mut exchange = Exchange::new(io, &query.spec, history, io.steady_ms() + CLOSING_TIME_MS);
        if let Err(fault) = exchange.send(request).await {
            io.info(format!("the session was not closed: {}", fault.detail)).await;
        }
    }
}

/// Loads those of the ledger's shelves that may hold this reply's records.
pub(crate) async fn recall(
    judge: &mut Judge,
    io: &Io,
    request: &Draft,
    reply: &Reply<'_>,
) -> Result<(), Reason> {
    let Some(shelves) = io.shelves().get() else { return Ok(()) };
    let keys = judge.keys_in(request, reply, io.wall_ms());
    shelves.recall(io, judge.ledger(), &keys).await
}

fn take_turn(history: &mut History, turn: Turn) -> Result<(), Reason> {
    history.cause = None;
    match turn {
        Turn::GoesOn => {}
        Turn::Detours(why) => history.note("info", Topic::Other, why),
        Turn::Restarts(why) => {
            history.counts.restarts += 1;
            history.note("info", Topic::Other, why);
        }
        Turn::Halts(fault) => {
            history.halted = Some(fault.reason());
            history.note("warn", Topic::Stop, fault.detail);
        }
        Turn::Stops(reason, fault) => {
            history.cause = fault.cause;
            if !fault.detail.is_empty() {
                history.note("warn", Topic::Stop, fault.detail);
            }
            return Err(reason);
        }
    }
    Ok(())
}
