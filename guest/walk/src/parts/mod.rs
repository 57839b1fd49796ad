//! A walk made of several walks. It steps as a plain one does, so every operation takes it as one.
//! This file keeps the parts' requests under way; `outcome` hands what each brings to the judge's `Union`.

mod backlog;
mod outcome;
mod progress;
mod scope;

pub use progress::{Part, Progress, Share};

use crate::replay::{Misfit, Recorded, Seen};
use crate::report::Counts;
use crate::run::Io;
use crate::tape::{Tape, Taped};
use crate::walk::{Body, History, Limits, Walk};
use alloc::rc::Rc;
use core::future::poll_fn;
use core::pin::Pin;
use core::task::Poll;
use lastpage_formats::json::Json;
use lastpage_formats::prelude::*;
use lastpage_judge::{Novelty, Reason, Sink, Union};
use lastpage_source::Query;
use lastpage_source::parts::{Division, Plan};

pub struct Parts {
    pub plan: Rc<Plan>,
    pub union: Union,
    pub progress: Progress,
    /// The steps under way, and the queries of the parts that have been begun, by serial number.
    busy: Vec<(u32, Step)>,
    queries: Vec<(u32, Rc<Query>)>,
    /// No part starts another request, and the walk stops once those under way are in.
    stopping: Option<Reason>,
}

type Step = Pin<Box<dyn Future<Output = Stepped>>>;

/// A part's walk after one step.
struct Stepped {
    walk: Walk,
    counts_before: Counts,
    stopped: Option<Reason>,
    records: Vec<(String, Novelty)>,
    /// It has shown what it was read for, and goes no further.
    is_abandoned: bool,
    /// With the part, if the walk is being recorded.
    tape: Option<(Tape, Part)>,
}

impl Parts {
    pub fn new(query: &Rc<Query>, plan: &Rc<Plan>, share: Share) -> Self {
        Self::resume(plan, Union::new(query.clone()), Progress::new(plan, share))
    }

    pub fn resume(plan: &Rc<Plan>, union: Union, progress: Progress) -> Self {
        Self { plan: plan.clone(), union, progress, busy: Vec::new(), queries: Vec::new(), stopping: None }
    }

    /// Waits for the next part to finish a request, with as many others under way as are allowed.
    pub(crate) async fn step(
        &mut self,
        history: &mut History,
        io: &Io,
        limits: Limits,
        sink: Sink<'_>,
    ) -> Result<(), Reason> {
        let shares = self.progress.share.count;
        if io.pace().share(shares) {
            io.pace().hold(io, history.not_before_ms.saturating_sub(io.wall_ms()), 0).await;
        }
        let finished = poll_fn(|context| {
            // Only a host that has deferred a fetch can have several under way.
            let lanes = if io.defers() && shares == 1 { self.plan.concurrency.min(limits.lanes) } else { 1 };
            while self.busy.len() < lanes as usize && self.launch(history, io, limits) {}
            for at in 0..self.busy.len() {
                if let Poll::Ready(stepped) = self.busy[at].1.as_mut().poll(context) {
                    return Poll::Ready(Some((self.busy.remove(at).0, stepped)));
                }
            }
            if self.busy.is_empty() { Poll::Ready(None) } else { Poll::Pending }
        })
        .await;
        match finished {
            Some((serial, mut stepped)) => {
                if let Some((mut whole, (tape, part))) = io.tape().zip(stepped.tape.take()) {
                    whole.absorb(tape, &part);
                }
                if let Some(shelves) = io.shelves().get() {
                    let keys = self.keys_in(serial, &stepped);
                    shelves.recall(io, self.union.ledger(), &keys).await?;
                }
                self.take_step(history, serial, stepped, sink);
            }
            None => io.tape().iter_mut().for_each(|tape| tape.push(Taped::default())),
        }
        self.settle(history, io)
    }

    /// Takes in a recorded step, as `step` took it in.
    pub(crate) fn replay(
        &mut self,
        history: &mut History,
        io: &Io,
        recorded: Recorded,
        depth: usize,
        sink: Sink<'_>,
    ) -> Result<Seen, Misfit> {
        let (mut seen, ids) = (Seen::default(), self.union.ids());
        if let Some(part) = recorded.step.part.get(depth) {
            let serial = self
                .progress
                .find(&self.plan, self.union.ledger(), part)
                .ok_or("the walk has no such part")?;
            if let Some(mut walk) = self.take_up(history, io, serial) {
                let (counts_before, mut records) = (walk.counts(), Vec::new());
                let mut keep = |record: &Json, novelty| records.push((record.raw().into(), novelty));
                seen = walk.replay(io, recorded, depth + 1, &mut keep)?;
                let (stopped, is_abandoned) = (seen.stopped, has_shown_enough(&self.plan, part, &walk));
                let stepped = Stepped { walk, counts_before, stopped, records, is_abandoned, tape: None };
                self.take_step(history, serial, stepped, sink);
            }
        }
        let stopped = if history.finished_ms.is_none() { self.settle(history, io).err() } else { None };
        history.notes.clear();
        // Each part counts from its own start, so the place in the whole is how much has been gathered.
        Ok(Seen { stopped, rows: seen.rows.map(|(_, length)| (ids, length)), ..seen })
    }

    fn settle(&mut self, history: &mut History, io: &Io) -> Result<(), Reason> {
        if !self.progress.balance(self.union.ledger()) {
            self.give_up_on(history, "that was next", "its state cannot be read");
        }
        if self.progress.is_idle() {
            self.conclude(history, io.wall_ms());
        }
        history.take_findings(self.union.take_findings());
        let is_at_rest = self.busy.is_empty() && history.finished_ms.is_none();
        self.stopping.take_if(|_| is_at_rest).map_or(Ok(()), Err)
    }

    /// Starts one part's next request, and says whether to try for another.
    fn launch(&mut self, history: &mut History, io: &Io, limits: Limits) -> bool {
        let (plan, busy) = (self.plan.clone(), &self.busy);
        let pages_left = limits.pages.saturating_sub(history.counts.pages + busy.len() as u64);
        if self.stopping.is_some() || pages_left == 0 && !busy.is_empty() {
            return false;
        }
        let Some(open) = self.progress.next(&plan, &|serial| busy.iter().any(|(busy, _)| *busy == serial))
        else {
            return false;
        };
        let (serial, part) = (open.serial, open.part.clone());
        let Some(mut walk) = self.take_up(history, io, serial) else {
            io.tape()
                .iter_mut()
                .for_each(|tape| tape.push(Taped { part: vec![part.clone()], ..Taped::default() }));
            return true;
        };
        let counts_before = walk.counts();
        let pages =
            if part == Part::Census { u64::MAX } else { counts_before.pages.saturating_add(pages_left) };
        let (io, limits) = (io.with_tape(io.is_recorded()), Limits { pages, lanes: 1, ..limits });
        let step = async move {
            let mut records = Vec::new();
            let mut sink = |record: &Json, novelty| records.push((record.raw().into(), novelty));
            let stopped = walk.step_with_tags(&io, limits, &mut sink).await.err();
            let is_abandoned = has_shown_enough(&plan, &part, &walk);
            if is_abandoned {
                walk.close(&io).await;
            }
            Stepped {
                walk,
                counts_before,
                stopped,
                records,
                is_abandoned,
                tape: io.take_tape().zip(Some(part)),
            }
        };
        self.busy.push((serial, Box::pin(step)));
        true
    }

    /// The walk of an open part, ready for its next step. None if the part had to be given up.
    fn take_up(&mut self, history: &mut History, io: &Io, serial: u32) -> Option<Walk> {
        let (plan, now_ms) = (self.plan.clone(), self.progress.share.now_ms);
        let open = self.progress.open.iter_mut().find(|open| open.serial == serial)?;
        let part = open.part.clone();
        let known = self.queries.iter().position(|(known, _)| *known == serial);
        let query =
            known.map_or_else(|| query_of(&plan, &part, now_ms), |at| Ok(self.queries.swap_remove(at).1));
        let walk = query.and_then(|query| match &open.walk {
            Some(stored) => Walk::restore(query, stored).ok_or("its state cannot be read".into()),
            None => Ok(Walk::start_at(query, io, now_ms)),
        });
        let was_interrupted = core::mem::take(&mut open.interrupted);
        let mut walk = match walk {
            Ok(walk) => walk,
            Err(why) => {
                self.progress.open.retain(|open| open.serial != serial);
                self.give_up_on(history, &part.name(&plan), &why);
                return None;
            }
        };
        self.queries.push((serial, walk.query.clone()));
        *walk.ledger() = self.union.ledger().take_inner(serial);
        if was_interrupted {
            // This may count a restart, which is then the whole walk's too.
            let restarts = walk.counts().restarts;
            walk.reopen();
            history.counts.restarts += (walk.counts().restarts - restarts) * u64::from(part != Part::Census);
        }
        walk.history.curable.extend(may_split(&plan, &part).then_some(Reason::ProviderCap));
        if let Body::List(list) = &mut walk.body {
            self.union.brief(&mut list.judge);
        }
        Some(walk)
    }
}

fn may_split(plan: &Plan, part: &Part) -> bool {
    outcome::pieces(plan, part, 2).len() > 1
}

/// Whether a part has shown what it was read for, and goes no further.
fn has_shown_enough(plan: &Plan, part: &Part, walk: &Walk) -> bool {
    let is_over_cap = walk.query.spec.cap.is_some_and(|cap| walk.largest_total() >= Some(cap));
    walk.reads() > 0 && (*part == Part::Census || is_over_cap && may_split(plan, part))
}

fn query_of(plan: &Plan, part: &Part, now_ms: u64) -> Result<Rc<Query>, String> {
    let query = match (part, &plan.division, &plan.undivided) {
        (Part::Parents, Division::Parent(parent, _), _) => return Ok(parent.clone()),
        (Part::Census, Division::Windows(windows, _), _) => {
            plan.query(&windows.filling(windows.range(now_ms)))
        }
        (Part::Census, _, Some(undivided)) => plan.query_of(undivided, &[]),
        _ => plan.query(&part.filling(plan)),
    };
    query.map(Rc::new).map_err(|problem| format!("`{}`: {}", problem.key, problem.message))
}
