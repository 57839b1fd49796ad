//! Which parts are done, under way and still to come. This is a stored format.

use super::backlog::BATCH;
use crate::report::{Cause, Reason, Shortfall};
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::excerpt;
use lastpage_judge::Ledger;
use lastpage_source::parts::{Division, Plan};
use lastpage_source::schema::as_text;
use lastpage_source::windows::Window;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const LONGEST_NAME: usize = 80;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// One page of the undivided list, for its total.
    #[default]
    Census,
    Value(u32),
    Window(Window),
    Parents,
    Child(Vec<Value>),
}

/// A part that has been begun.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Open {
    pub part: Part,
    /// Names its ledger.
    pub serial: u32,
    /// As it was before the request under way. None before the first.
    pub walk: Option<Value>,
    pub interrupted: bool,
    pub failure: Option<Reason>,
    pub cause: Option<Cause>,
}

/// One of `count` portions of the parts, for a host that spreads them over machines.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Share {
    pub index: u32,
    pub count: u32,
    /// What "now" means to all of them.
    pub now_ms: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub share: Share,
    /// How many values or first windows there are, and the next to begin.
    pub roots: u32,
    pub next_root: u32,
    /// Pieces of split windows, and children. The last is next.
    pub queue: Vec<Part>,
    /// How many batches of parts wait in the ledger, to come after the queue.
    pub backlog: u32,
    pub open: Vec<Open>,
    /// Failed in this run.
    pub failed: Vec<Open>,
    /// Failed in an earlier run, and tried again last.
    pub retries: Vec<Open>,
    pub serial: u32,
    /// The steps that all parts have made.
    pub reads: u32,
    pub complete: u64,
    /// Parts that ended without proof.
    pub unproved: Shortfall,
    /// What the provider leaves out of the parts that have ended.
    pub excludes: Vec<String>,
    /// Windows in a row that could not be split and brought nothing new.
    pub fruitless: u32,
}

impl Progress {
    pub fn new(plan: &Plan, share: Share) -> Self {
        let mut progress = Self { share, ..Self::default() };
        progress.roots = match &plan.division {
            Division::Values(_, values) => values.len() as u32,
            Division::Windows(windows, count) => {
                windows.cut(windows.range(share.now_ms), *count).len() as u32
            }
            Division::Parent(..) => 0,
        };
        progress.begin_round(plan);
        progress
    }

    pub fn begin_round(&mut self, plan: &Plan) {
        (self.next_root, self.complete) = (self.share.index, 0);
        match plan.division {
            Division::Parent(..) => self.queue.push(Part::Parents),
            _ if plan.undivided.is_some() && self.share.index == 0 => self.queue.push(Part::Census),
            _ => {}
        }
    }

    fn root(&self, plan: &Plan, index: u32) -> Part {
        match &plan.division {
            Division::Windows(windows, _) => {
                Part::Window(windows.cut(windows.range(self.share.now_ms), self.roots)[index as usize])
            }
            _ => Part::Value(index),
        }
    }

    /// The open part to go on with, or else a new one. The parent list waits while children queue up.
    pub fn next(&mut self, plan: &Plan, is_busy: &dyn Fn(u32) -> bool) -> Option<&mut Open> {
        let is_backed_up = self.queue.len() >= plan.concurrency as usize || self.backlog > 0;
        let is_ready = |open: &Open| !(is_busy(open.serial) || is_backed_up && open.part == Part::Parents);
        if let Some(at) = self.open.iter().position(is_ready) {
            return self.open.get_mut(at);
        }
        let part = self.queue.pop().or_else(|| self.take_root(plan));
        self.serial += u32::from(part.is_some());
        let begun = part.map(|part| Open { part, serial: self.serial, ..Open::default() });
        self.open.push(begun.or_else(|| self.retries.pop())?);
        self.open.last_mut()
    }

    /// Opens a part that a recording names, if it is still to come, and gives its serial number.
    pub fn find(&mut self, plan: &Plan, ledger: &Ledger, part: &Part) -> Option<u32> {
        let is_it = |open: &Open| open.part == *part;
        if let Some(at) = self.retries.iter().position(is_it) {
            self.open.push(self.retries.remove(at));
        }
        if let Some(open) = self.open.iter().find(|open| is_it(open)) {
            return Some(open.serial);
        }
        loop {
            let next = match self.queue.iter().rposition(|queued| queued == part) {
                Some(at) => self.queue.remove(at),
                None if self.backlog > 0 => {
                    self.refill(ledger).then_some(())?;
                    continue;
                }
                // Those before it were begun too, but their first replies came later.
                None => self.take_root(plan)?,
            };
            self.serial += 1;
            self.open.push(Open { part: next, serial: self.serial, ..Open::default() });
            if self.open.last().is_some_and(is_it) {
                return Some(self.serial);
            }
        }
    }

    fn take_root(&mut self, plan: &Plan) -> Option<Part> {
        let index = Some(self.next_root).filter(|index| *index < self.roots)?;
        self.next_root += self.share.count;
        Some(self.root(plan, index))
    }

    pub fn exclude(&mut self, more: &[String]) {
        add_new(&mut self.excludes, more);
    }

    pub fn is_idle(&self) -> bool {
        self.open.is_empty()
            && self.queue.is_empty()
            && self.backlog == 0
            && self.retries.is_empty()
            && self.next_root >= self.roots
    }

    pub fn reopen(&mut self) {
        self.retries.append(&mut self.failed);
        for open in self.open.iter_mut().chain(&mut self.retries) {
            open.interrupted = true;
        }
    }

    /// Every part that is not complete. `stopped` is why some were left undone.
    pub fn shortfall(&self, plan: &Plan, stopped: Reason) -> Shortfall {
        let mut shortfall = self.unproved.clone();
        let begun = [&self.failed, &self.retries, &self.open].into_iter().flatten();
        let begun = begun.map(|open| (&open.part, open.failure.unwrap_or(stopped)));
        for (part, reason) in begun.chain(self.queue.iter().rev().map(|part| (part, stopped))) {
            if *part != Part::Census {
                shortfall.add(&|| part.name(plan), reason);
            }
        }
        shortfall.unnamed += u64::from(self.backlog) * BATCH as u64;
        for index in (self.next_root..self.roots).step_by(self.share.count as usize) {
            shortfall.add(&|| self.root(plan, index).name(plan), stopped);
        }
        shortfall
    }
}

pub fn add_new(list: &mut Vec<String>, more: &[String]) {
    for text in more {
        if !list.contains(text) {
            list.push(text.clone());
        }
    }
}

impl Part {
    pub fn filling(&self, plan: &Plan) -> Vec<(String, Value)> {
        match (self, &plan.division) {
            (Self::Value(at), Division::Values(name, values)) => {
                values.get(*at as usize).map(|value| ((*name).into(), value.clone())).into_iter().collect()
            }
            (Self::Window(window), Division::Windows(windows, _)) => windows.filling(*window),
            (Self::Child(values), Division::Parent(_, keys)) => {
                keys.iter().map(|(_, hole)| hole.name.clone()).zip(values.iter().cloned()).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn name(&self, plan: &Plan) -> String {
        let (separator, is_named) = if let Self::Child(_) = self { (", ", true) } else { ("..", false) };
        let show = |(name, value): &(String, Value)| match is_named {
            true => format!("{name}={}", as_text(value)),
            false => as_text(value),
        };
        match self {
            Self::Census => "the undivided list".into(),
            Self::Parents => "the parent list".into(),
            _ => excerpt(
                &self.filling(plan).iter().map(show).collect::<Vec<_>>().join(separator),
                LONGEST_NAME,
            ),
        }
    }
}
