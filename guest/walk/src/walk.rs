//! A walk, as every operation sees it: of one list or of several parts, it steps and reports alike.

use crate::binding;
use crate::list::List;
use crate::now::providers_now;
use crate::parts::{Parts, Share};
use crate::planner::Planner;
use crate::report::{Counts, Report};
use crate::run::{Entry, Io, Step, Topic};
use alloc::rc::Rc;
use lastpage_formats::json::Json;
use lastpage_formats::mark;
use lastpage_formats::prelude::*;
use lastpage_formats::time::Duration;
use lastpage_judge::read::fault::Cause;
use lastpage_judge::{Finding, Judge, Ledger, Print, Reason, Sink, Verdict};
use lastpage_source::{Error, Options, Query, merge_value};
use serde_json::{Value, json};

/// The bounds of one run, as counts and a time on the steady clock at which to stop.
#[derive(Clone, Copy)]
pub struct Limits {
    pub pages: u64,
    pub records: u64,
    pub deadline_ms: u64,
    /// The most requests to have under way when a step ends.
    pub lanes: u32,
}

impl Limits {
    pub fn new(options: &Options, io: &Io) -> Self {
        Self {
            pages: options.max_pages.unwrap_or(100_000),
            records: options.max_records.unwrap_or(10_000_000),
            deadline_ms: io
                .steady_ms()
                .saturating_add(options.max_time.unwrap_or(Duration::seconds(3600)).ms),
            lanes: u32::MAX,
        }
    }
}

pub struct Walk {
    pub query: Rc<Query>,
    pub(crate) history: History,
    pub(crate) body: Body,
}

pub(crate) enum Body {
    List(Box<List>),
    Parts(Box<Parts>),
}

/// How a walk has gone. None of this is evidence.
#[derive(Default)]
pub(crate) struct History {
    pub started_ms: u64,
    pub finished_ms: Option<u64>,
    pub counts: Counts,
    /// Of the last page that had records.
    pub last_length: u64,
    /// Why the walk could not go on from some page.
    pub halted: Option<Reason>,
    /// Of the failed request that stopped it.
    pub cause: Option<Cause>,
    /// The provider found fault with what the last request asked for.
    pub was_refused: bool,
    /// On the wall clock: the provider has asked for no request before then.
    pub not_before_ms: u64,
    /// Keys that the source did not have, and that trying the API has found.
    pub found: Value,
    /// Hashes of a few of the first records, by which the list is known again without its ledger.
    pub sampled: Vec<u16>,
    /// For the log, once the page has been taken in.
    pub notes: Vec<Entry>,
    /// The walk may be given up for another, and its notes with it.
    pub holds_notes: bool,
    /// Reasons that are no cause for a warning, since the walk that this is a part of may cure them.
    pub curable: Vec<Reason>,
}

impl History {
    pub fn note(&mut self, level: &'static str, topic: Topic, message: String) {
        let stop = if message.ends_with('?') { "" } else { "." };
        self.notes.push(Entry { level, message: message + stop, fields: "{}".into(), topic });
    }

    pub fn take_findings(&mut self, findings: Vec<Finding>) {
        for Finding { obligation, reason, message } in findings {
            let level =
                if reason.is_some_and(|reason| self.curable.contains(&reason)) { "info" } else { "warn" };
            self.note(level, reason.map_or(Topic::Remark, |_| Topic::Open(obligation)), message);
        }
    }
}

impl Walk {
    pub fn start(query: Rc<Query>, io: &Io) -> Self {
        Self::start_share(query, io, Share { index: 0, count: 1, now_ms: io.wall_ms() })
    }

    /// A walk of `query` with more keys, which trying the API has `found`. They are stored with the walk.
    pub fn start_with(query: &Query, found: Value, io: &Io) -> Result<Self, Error> {
        let mut walk = Self::start(query.with(&found)?.into(), io);
        walk.history.found = found;
        Ok(walk)
    }

    pub(crate) fn start_share(query: Rc<Query>, io: &Io, share: Share) -> Self {
        let body = match &query.parts {
            Some(plan) => Body::Parts(Parts::new(&query, plan, share).into()),
            None => Body::List(List::new(Judge::new(query.clone()), Planner::new(&query, true)).into()),
        };
        Self { query, history: History { started_ms: io.wall_ms(), ..History::default() }, body }
    }

    /// A walk whose ledger will not outlive the call, as under a sealed cursor.
    pub fn start_without_memory(query: Rc<Query>, io: &Io) -> Self {
        let mut walk = Self::start(query, io);
        if let Body::List(list) = &mut walk.body {
            // The next call would take an overlap for new records.
            list.planner = Planner::new(&walk.query, false);
        }
        walk
    }

    /// Makes one request, with its retries. An error is why the walk stopped; it can go on later.
    pub async fn step(&mut self, io: &Io, limits: Limits, sink: Sink<'_>) -> Result<(), Reason> {
        let is_first = self.history.sampled.is_empty() && self.ids() == 0;
        let (query, mut sampled) = (self.query.clone(), Vec::new());
        // One request goes alone, to show whether the range must be cut anew.
        let (doubts_its_clock, started_ms) = (self.doubts_its_clock(), self.history.started_ms);
        let limits = if doubts_its_clock { Limits { lanes: 1, ..limits } } else { limits };
        let later_now = || doubts_its_clock.then(|| providers_now(io, &query, started_ms)).flatten();
        let mut shown = |record: &Json, novelty| {
            if later_now().is_some() {
                return;
            }
            if is_first {
                binding::sample(&mut sampled, &Print::of(record, &query.id));
            }
            match io.has_seen_marks() {
                true => sink(&Json::trusted(&mark::untagged(record.raw())), novelty),
                false => sink(record, novelty),
            }
        };
        let outcome = self.step_with_tags(io, limits, &mut shown).await;
        if let Some(now_ms) = later_now() {
            self.start_again_at(io, now_ms);
            io.tape().iter_mut().for_each(|tape| tape.start_again_at(now_ms));
            let seconds = (now_ms - started_ms) / 1000;
            io.info(format!(
                "the provider's clock is about {seconds} s ahead of ours, so \"now\" is taken from it."
            ))
            .await;
            return Ok(());
        }
        self.history.sampled.extend(sampled);
        outcome
    }

    /// As `step`, but a redacted credential keeps its tag, as it does in the ledger and in requests.
    pub(crate) async fn step_with_tags(
        &mut self,
        io: &Io,
        limits: Limits,
        sink: Sink<'_>,
    ) -> Result<(), Reason> {
        let mut outcome = match &mut self.body {
            Body::List(list) => list.step(&self.query, &mut self.history, io, limits, sink).await,
            Body::Parts(parts) => parts.step(&mut self.history, io, limits, sink).await,
        };
        if outcome.is_err() && self.drop_the_size() {
            outcome = Ok(());
            io.tape().iter_mut().for_each(|tape| tape.set_aside(self.history.found.clone()));
        } else if let (Some(mut tape), Body::List(_)) = (io.tape(), &self.body) {
            tape.conclude(self, outcome.err());
        }
        if !self.history.holds_notes {
            self.write_notes(io).await;
        }
        outcome
    }

    /// A preset's page size may be too large for one endpoint. Says whether the walk starts again without it.
    fn drop_the_size(&mut self) -> bool {
        let Body::List(list) = &mut self.body else { return false };
        let is_at_the_start = list.judge.reads() == 0 && !list.judge.session().is_open();
        if !(self.history.was_refused && is_at_the_start && self.query.has_a_spare_size()) {
            return false;
        }
        let keys = json!({"paging": {"size": false}});
        let Ok(query) = self.query.with(&keys) else { return false };
        self.query = query.into();
        list.judge = Judge::new(self.query.clone());
        list.planner.restart_afresh(&self.query);
        let history = &mut self.history;
        merge_value(&mut history.found, keys);
        history.cause = None;
        history.notes.clear();
        history.note(
            "info",
            Topic::Other,
            "the first request was refused, so it is tried without a page size".into(),
        );
        true
    }

    pub(crate) async fn write_notes(&mut self, io: &Io) {
        for entry in core::mem::take(&mut self.history.notes) {
            io.ask(Step::Log(entry)).await;
        }
    }

    /// Releases the provider's session, if there is one.
    pub async fn close(&mut self, io: &Io) {
        if let Body::List(list) = &mut self.body {
            list.close(&self.query, &mut self.history, io).await;
        }
    }

    /// Prepares a stored walk to go on after an interruption.
    pub fn reopen(&mut self) {
        let history = &mut self.history;
        let was_halted = history.halted.take().is_some();
        history.finished_ms.take_if(|_| was_halted);
        match &mut self.body {
            Body::Parts(parts) => parts.progress.reopen(),
            Body::List(list) if was_halted => {
                history.counts.restarts += 1;
                list.planner.restart(&self.query, &list.judge);
            }
            Body::List(list) => list.judge.observe_silence(),
        }
    }

    /// A request may have been under way when the walk was stored.
    pub fn was_interrupted(&mut self) {
        if let Body::List(list) = &mut self.body {
            list.judge.observe_silence();
        }
    }

    /// Prepares a walk to go on without its ledger. It can then neither read again nor check positions.
    pub fn forget(&mut self) {
        let Body::List(list) = &mut self.body else { return };
        list.judge.forget();
        if list.planner.forget() {
            self.history.halted = Some(Reason::CursorExpired);
        }
    }

    /// The caller could not tell which records of a page it had already shown.
    pub fn lose_place(&mut self) {
        if let Body::List(list) = &mut self.body {
            list.judge.lose_place();
        }
    }

    pub fn has_ended(&self) -> bool {
        self.history.finished_ms.is_some() || matches!(&self.body, Body::List(list) if list.planner.is_done())
    }

    /// Whether the provider has pointed at a page that has not been read. Parts that are left may all be empty.
    pub fn has_work_left(&self) -> bool {
        matches!(&self.body, Body::List(list) if list.has_work_left(&self.query))
    }

    fn is_fetching(&self) -> bool {
        match &self.body {
            Body::List(list) => list.planner.is_fetching(),
            Body::Parts(_) => !self.has_ended(),
        }
    }

    /// None for a walk that is made of several.
    pub fn judge(&self) -> Option<&Judge> {
        if let Body::List(list) = &self.body { Some(&list.judge) } else { None }
    }

    pub fn verdict(&self) -> Verdict {
        match &self.body {
            Body::List(list) => list.judge.verdict(self.has_ended() && self.history.halted.is_none()),
            Body::Parts(parts) => parts.union.verdict(),
        }
    }

    /// For saving and loading it.
    pub fn ledger(&mut self) -> &mut Ledger {
        match &mut self.body {
            Body::List(list) => list.judge.ledger(),
            Body::Parts(parts) => parts.union.ledger(),
        }
    }

    /// Distinct records seen, delivered yet or not.
    pub fn ids(&self) -> u64 {
        match &self.body {
            Body::List(list) => list.judge.ids(),
            Body::Parts(parts) => parts.union.ids(),
        }
    }

    /// Pages taken in, counting those that were read again.
    pub fn reads(&self) -> u32 {
        match &self.body {
            Body::List(list) => list.judge.reads(),
            Body::Parts(parts) => parts.progress.reads,
        }
    }

    pub fn counts(&self) -> Counts {
        let (counts, (duplicates, revised)) = match &self.body {
            Body::List(_) => (self.history.counts, (0, 0)),
            Body::Parts(parts) => (self.history.counts, parts.union.repeats()),
        };
        Counts { duplicates: counts.duplicates + duplicates, revised: counts.revised + revised, ..counts }
    }

    pub(crate) fn largest_total(&self) -> Option<u64> {
        match &self.body {
            Body::List(list) => list.judge.largest_total(),
            Body::Parts(parts) => parts.union.largest_total(),
        }
    }

    /// Why the walk could not go on from some page.
    pub fn halted(&self) -> Option<Reason> {
        self.history.halted
    }

    /// Why the request that stopped the walk failed.
    pub fn cause(&self) -> Option<Cause> {
        self.history.cause
    }

    pub fn is_positional(&self) -> bool {
        self.judge().is_some_and(Judge::is_positional)
    }

    /// On the wall clock: the provider has asked for no request before then.
    pub fn not_before_ms(&self) -> u64 {
        self.history.not_before_ms
    }

    pub async fn progress(&self, io: &Io) {
        let fields = json!({
            "records": self.ids(),
            "pages": self.history.counts.pages,
            "requests": self.history.counts.requests,
            "approximate_total": self.largest_total(),
            "verifying": !self.is_fetching(),
        });
        io.log("progress", "", fields).await;
    }

    /// `stopped` is why we left work undone, and `delivered` how many records the caller has.
    pub fn report(&self, io: &Io, stopped: Option<Reason>, delivered: u64) -> Report {
        Report::new(self, stopped, delivered, io.wall_ms())
    }
}
