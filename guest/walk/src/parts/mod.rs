//! A walk made of several walks. It steps as a plain one does, so every operation takes it as one.
//! This file keeps the parts' requests under way; `outcome` hands what each brings to the judge's `Union`.

mod outcome;
mod progress;
mod scope;

pub use progress::{Progress, Share};

use crate::report::Counts;
use crate::run::Io;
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
use progress::Part;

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
            io.pace().hold(io.steady_ms().saturating_add(history.not_before_ms.saturating_sub(io.wall_ms())));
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
        if let Some((serial, stepped)) = finished {
            self.take_step(history, serial, stepped, sink);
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
        let (plan, busy, now_ms) = (self.plan.clone(), &self.busy, self.progress.share.now_ms);
        let pages_left = limits.pages.saturating_sub(history.counts.pages + busy.len() as u64);
        if self.stopping.is_some() || pages_left == 0 && !busy.is_empty() {
            return false;
        }
        let Some(open) = self.progress.next(&plan, &|serial| busy.iter().any(|(busy, _)| *busy == serial))
        else {
            return false;
        };
        let (serial, part) = (open.serial, open.part.clone());
        let known = self
            .queries
            .iter()
            .position(|(known, _)| *known == serial)
            .map(|at| self.queries.swap_remove(at).1);
        let walk =
            known.map_or_else(|| query_of(&plan, &part, now_ms), Ok).and_then(|query| match &open.walk {
                Some(stored) => Walk::restore(query, stored).ok_or("its state cannot be read".into()),
                None => Ok(Walk::start(query, io)),
            });
        let mut walk = match walk {
            Ok(walk) => walk,
            Err(why) => {
                self.progress.open.retain(|open| open.serial != serial);
                self.give_up_on(history, &part.name(&plan), &why);
                return true;
            }
        };
        self.queries.push((serial, walk.query.clone()));
        *walk.ledger() = self.union.ledger().take_inner(serial);
        let counts_before = walk.counts();
        if core::mem::take(&mut open.interrupted) {
            walk.reopen();
        }
        let pages =
            if part == Part::Census { u64::MAX } else { counts_before.pages.saturating_add(pages_left) };
        let may_split = outcome::pieces(&plan, &part, 2).len() > 1;
        walk.history.curable.extend(may_split.then_some(Reason::ProviderCap));
        if let Body::List(list) = &mut walk.body {
            self.union.brief(&mut list.judge);
        }
        let (io, limits) = (io.clone(), Limits { pages, lanes: 1, ..limits });
        let step = async move {
            let mut records = Vec::new();
            let mut sink = |record: &Json, novelty| records.push((record.raw().into(), novelty));
            let stopped = walk.step_with_tags(&io, limits, &mut sink).await.err();
            let is_over_cap = walk.query.spec.cap.is_some_and(|cap| walk.largest_total() >= Some(cap));
            let is_abandoned = walk.reads() > 0 && (part == Part::Census || may_split && is_over_cap);
            if is_abandoned {
                walk.close(&io).await;
            }
            Stepped { walk, counts_before, stopped, records, is_abandoned }
        };
        self.busy.push((serial, Box::pin(step)));
        true
    }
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
