//! The scan tool: walks everything, and answers a question about the whole list.

mod answer;
mod certainty;
mod job;
mod related;
mod remarks;
mod waiting;

use crate::call::Call;
use crate::coverage::stalled;
use crate::cursor::{self, Place};
use crate::question::Question;
use crate::question::plan::Plan;
use crate::tally::{Examiner, Tally};
use lastpage_formats::json::Json;
use lastpage_formats::prelude::*;
use lastpage_source::Error;
use lastpage_walk::report::Reason;
use lastpage_walk::{Limits, Walk};
pub use waiting::Finished;

/// A model has to copy a sealed cursor, and the result needs room beside it.
const LONGEST_SEALED_CURSOR: usize = 12_000;
/// The inner ledger that holds the matched ids. Those of parts are numbered from 1.
const MATCHED: u32 = 0;
/// A scan's entries are large and its calls are long, so copying costs more than loading many items.
const LOG_GROUP: u32 = 64;

struct Scan<'a> {
    call: &'a Call<'a>,
    walk: Walk,
    tally: Tally,
    examiner: Examiner<'a>,
    /// It ran out of time, and a cursor that needs no store could not hold its tally.
    has_outgrown_its_cursor: bool,
    /// Why its job is not moving on just now.
    hold_up: Option<String>,
}

pub async fn answer(call: Call<'_>) -> Result<String, Error> {
    let tally = tally_of(&call).await?;
    if let Some((_, place @ Place { result: Some(result), .. })) = &call.from {
        return waiting::next_page(&call, &tally.question, place, result).await;
    }
    let mut scan = Scan::new(&call, tally)?;
    match &call.from {
        Some((key, place)) if call.options.job.is_some() => return job::work(scan, key, place).await,
        _ if call.options.aborted.is_some() => return scan.finish(Some(Reason::EngineFailed), None).await,
        Some((cursor, place)) if place.is_job => return job::poll(scan, cursor, place).await,
        Some((_, place)) => {
            scan.load(place).await?;
            if !place.tallies.is_empty() {
                scan.tally.mark_saved();
            }
        }
        None => {}
    }
    let (limits, continues) = call.limits();
    let before = scan.progress();
    let mut stopped = related::read_sides(&mut scan, limits, continues).await?;
    while stopped.is_none() && !scan.walk.has_ended() {
        stopped = scan.step(limits).await;
    }
    if stopped == Some(Reason::TimeLimit) && continues {
        if scan.progress() == before {
            return Err(stalled(Reason::TimeLimit, &scan.walk, call.io));
        }
        let cursor = scan.pause().await?;
        if cursor.len() <= LONGEST_SEALED_CURSOR {
            return scan.finish(Some(Reason::MorePages), Some(cursor)).await;
        }
        scan.has_outgrown_its_cursor = true;
    }
    scan.walk.close(call.io).await;
    scan.finish(stopped, None).await
}

/// An empty tally for the question as asked, or the one that the cursor has.
async fn tally_of(call: &Call<'_>) -> Result<Tally, Error> {
    let question = Question::read(&call.own, call.options.keys_of.clone())?;
    let Some((_, place)) = &call.from else {
        related::check_sources(call, &question)?;
        return Ok(Tally { question, now_ms: call.io.wall_ms(), ..Tally::default() });
    };
    let tally = tally_at(call, place).await?;
    if question.repeats(&tally.question) { Ok(tally) } else { Err(cursor::mismatch()) }
}

async fn tally_at(call: &Call<'_>, place: &Place) -> Result<Tally, Error> {
    let mut tally = Tally::restore(&place.scan)?;
    place.tallies.read(&call.cursors, &mut |entries| tally.apply(&String::from_utf8_lossy(entries))).await?;
    Ok(tally)
}

impl<'a> Scan<'a> {
    fn new(call: &'a Call<'a>, mut tally: Tally) -> Result<Self, Error> {
        let plan = Plan::new(&tally.question, &call.query.spec, tally.now_ms, call.options.text_values)?;
        let examiner = Examiner::new(&call.query, plan);
        examiner.prepare(&mut tally);
        Ok(Self { call, walk: call.walk()?, tally, examiner, has_outgrown_its_cursor: false, hold_up: None })
    }

    /// Takes up the tally that a job has stored since.
    fn restore(&mut self, tally: Tally) {
        self.tally = tally;
        self.examiner.prepare(&mut self.tally);
    }

    async fn load(&mut self, place: &Place) -> Result<(), Error> {
        place.load_ledger(&self.call.cursors, self.walk.ledger()).await?;
        self.examiner.counted = self.walk.ledger().take_inner(MATCHED);
        // The first release kept the matched ids in the buffer.
        self.examiner.counted.apply(&self.call.cursors.attachment(&place.buffer).await?);
        // The last call may have been cut off in the middle of a request, unless it never got to this source.
        if self.walk.reads() > 0 {
            self.walk.was_interrupted();
        }
        Ok(())
    }

    /// Differs between two moments if any page, of any source, was read between them.
    fn progress(&self) -> (u32, usize, Option<String>) {
        (self.walk.reads(), self.tally.sides.len(), self.tally.side_cursor.clone())
    }

    /// Gives the reason if the scan must stop.
    async fn step(&mut self, limits: Limits) -> Option<Reason> {
        let Self { call, walk, tally, examiner, .. } = self;
        let mut sink = |record: &Json, novelty| examiner.examine(tally, record, novelty);
        let stopped = walk.step(call.io, limits, &mut sink).await.err();
        walk.progress(call.io).await;
        let ids = walk.ids();
        stopped.or((ids > limits.records || ids == limits.records && walk.has_work_left())
            .then_some(Reason::RecordLimit))
    }

    /// Where it stands, without its ledgers.
    fn place(&self) -> Place {
        self.place_with(&self.tally)
    }

    fn place_with(&self, tally: &Tally) -> Place {
        let mut place = self.call.cursors.place(&self.call.query.arguments);
        place.walk = self.walk.stored();
        place.scan = tally.stored();
        place
    }

    /// Stores what this call has changed, after what the calls before it did.
    async fn save(&mut self) -> Result<Place, Error> {
        let (cursors, mut place) = (&self.call.cursors, self.place_with(&self.tally.blank()));
        if let Some((_, from)) = &self.call.from {
            (place.ledger, place.changes, place.tallies) =
                (from.ledger.clone(), from.changes.clone(), from.tallies.clone());
        }
        let ledger = self.walk.ledger();
        ledger.put_inner(MATCHED, core::mem::take(&mut self.examiner.counted));
        place.save_ledger(cursors, ledger, LOG_GROUP).await?;
        place.tallies.keep_until(cursors, place.expires_ms, &Vec::new).await?;
        place.tallies.append(cursors, self.tally.take_changes().as_bytes(), LOG_GROUP).await?;
        Ok(place)
    }

    /// Gives the cursor that carries the scan on.
    async fn pause(&mut self) -> Result<String, Error> {
        let call = self.call;
        let mut place = if call.cursors.sealed { self.place() } else { self.save().await? };
        if !call.cursors.sealed {
            // A job has one source and one credential, so it can start only once the others have been read.
            place.is_job =
                call.options.background && self.tally.sides.len() == self.tally.question.related.len();
        }
        let cursor = call.cursors.issue(&place).await?;
        // Without its job, the scan goes on in the calls themselves.
        if place.is_job && job::ask_for(call, &cursor).await.is_err() {
            call.cursors.update(&cursor, &Place { is_job: false, ..place }).await?;
        }
        Ok(cursor)
    }

    async fn finish(mut self, stopped: Option<Reason>, next_cursor: Option<String>) -> Result<String, Error> {
        let (tally, plan) = (&mut self.tally, &self.examiner.plan);
        if stopped.is_none() && self.walk.halted().is_none() && self.walk.ids() > 0 {
            tally.check_fields(plan, plan.fields.len())?;
            tally.check_conditions()?;
        } else if tally
            .check_fields(plan, plan.deciding_fields)
            .and_then(|()| tally.check_conditions())
            .is_err()
        {
            // The field or the value may yet turn up. Until it does, `ne` matching every record means nothing.
            tally.forget_matches();
            self.examiner.prepare(tally);
        }
        self.tally.items.settle(&self.examiner.plan);
        let report = self.walk.report(self.call.io, stopped, self.walk.ids());
        match self.tally.question.keys_of {
            Some(_) => Ok(related::hand_in(self, report, next_cursor)),
            None => answer::write(&self, report, next_cursor).await,
        }
    }
}
