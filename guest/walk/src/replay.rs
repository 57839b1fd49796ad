//! Shows the judge a recorded walk. The planner has no part in this, so a receipt stays good when it changes.

use crate::collect::says_nothing_of_paging;
use crate::exchange::{redirect, wire_form};
use crate::list::List;
use crate::parts::Share;
use crate::report::{Counts, Reason, Report};
use crate::run::{Io, Request};
use crate::tape::{Exchanged, Taped};
use crate::walk::{Body, Walk};
use alloc::rc::Rc;
use lastpage_formats::prelude::*;
use lastpage_formats::stored_form;
use lastpage_judge::read::reply::{Received, Reply};
use lastpage_judge::{Place, Sink};
use lastpage_source::Query;
use serde_json::{Value, json};

pub use crate::exchange::MOST_REDIRECTS;

/// How a walk ended, as far as its exchanges cannot show. None of this can make it complete.
#[derive(Default)]
pub struct Ending {
    pub started_ms: u64,
    pub finished_ms: u64,
    pub counts: Counts,
    /// Why we left work undone.
    pub stopped: Option<Reason>,
    pub delivered: u64,
}

stored_form!(Ending {
    "started_ms" => started_ms, "finished_ms" => finished_ms, "pages" => counts.pages, "duplicates" => counts.duplicates,
    "revised" => counts.revised, "restarts" => counts.restarts, "stopped" => stopped, "delivered" => delivered,
});

impl Ending {
    pub fn restore(stored: &Value) -> Option<Self> {
        Self::default().with_stored(stored)
    }
}

/// What came of a recorded step.
#[derive(Default)]
pub struct Seen {
    pub(crate) stopped: Option<Reason>,
    /// The position of the page's first row, and how many rows it had. None if no page came.
    pub rows: Option<(u64, u64)>,
    pub has_failed: bool,
}

/// Why a recorded step cannot have been part of this walk.
pub type Misfit = &'static str;

/// A recorded step, with its `judged` exchanges.
pub struct Recorded<'a> {
    pub step: &'a Taped,
    pub exchanges: Vec<Exchanged>,
}

impl Walk {
    /// What "now" means to the walk.
    pub(crate) fn now_ms(&self) -> u64 {
        match &self.body {
            Body::Parts(parts) => parts.progress.share.now_ms,
            Body::List(_) => self.history.started_ms,
        }
    }

    /// The walk that a run began at `now_ms`.
    pub fn start_at(query: Rc<Query>, io: &Io, now_ms: u64) -> Self {
        Self::start_share(query, io, Share { index: 0, count: 1, now_ms })
    }

    /// `depth` is how much of the step's `part` has led here.
    pub fn replay(
        &mut self,
        io: &Io,
        recorded: Recorded,
        depth: usize,
        sink: Sink<'_>,
    ) -> Result<Seen, Misfit> {
        let step = recorded.step;
        if self.has_ended() && (step.place.is_some() || step.part.len() > depth) {
            return Err("the list had ended before it");
        }
        if let Some(now_ms) = step.now {
            if self.reads() > 0 || self.ids() > 0 || now_ms <= self.now_ms() {
                return Err("the walk cannot start again there");
            }
            self.start_again_at(io, now_ms);
            return Ok(Seen::default());
        }
        if let Body::Parts(parts) = &mut self.body {
            return parts.replay(&mut self.history, io, recorded, depth, sink);
        }
        if step.part.len() > depth || !step.found.is_null() && self.ids() > 0 {
            return Err("the walk has no such step");
        }
        if !step.found.is_null() {
            let other = Self::start_with(&self.query, step.found.clone(), io).ok();
            let other = other.filter(|_| may_be_found(&self.query, &step.found));
            *self = other.ok_or("the source has no use for these keys")?;
        }
        let mut seen = Seen::default();
        if let (Body::List(list), Some(place)) = (&mut self.body, &step.place) {
            seen = list.replay(&self.query, place, step.early, recorded.exchanges, sink)?;
            list.judge.take_findings();
        }
        let history = &mut self.history;
        if step.place.is_some() || step.cause.is_some() {
            history.cause = step.cause;
        }
        history.halted = history.halted.or(step.halted);
        history.finished_ms = history.finished_ms.or(step.ended.then_some(0));
        Ok(Seen { stopped: step.stopped, ..seen })
    }

    /// The report of a walk that has been replayed.
    pub fn report_of(&mut self, ending: &Ending, requests: u64) -> Result<Report, Misfit> {
        if ending.stopped.is_none() && !self.has_ended() {
            return Err("the steps end before the walk does");
        }
        let history = &mut self.history;
        (history.started_ms, history.counts) = (ending.started_ms, Counts { requests, ..ending.counts });
        history.finished_ms = history.finished_ms.map(|_| ending.finished_ms);
        Ok(Report::new(self, ending.stopped, ending.delivered, ending.finished_ms))
    }
}

impl List {
    fn replay(
        &mut self,
        query: &Query,
        place: &Place,
        is_early: bool,
        exchanges: Vec<Exchanged>,
        sink: Sink<'_>,
    ) -> Result<Seen, Misfit> {
        let foreign = "its request is not the one that the source and the earlier replies lead to";
        let first = self.judge.request_if_known(place).ok_or(foreign)?;
        let (mut next, mut last) = (Some(first.clone()), None);
        for Exchanged { time_ms, request, response } in exchanges {
            let draft = next.take().ok_or(foreign)?;
            let ours = wire_form(&query.spec, &draft, request_number(query, &request));
            let key = |it: Request| (it.method, it.url, it.headers, it.body);
            if key(ours) != key(request) {
                return Err(foreign);
            }
            let Ok(response) = response else { continue };
            match redirect(&draft, &response) {
                Some(target) => next = target.ok(),
                None => last = Some((Received::new(&query.spec, draft.address, response), time_ms)),
            }
        }
        let Some((received, time_ms)) = last else {
            self.judge.observe_silence();
            return Ok(Seen { has_failed: true, ..Seen::default() });
        };
        let (reply, useless) = (Reply::new(&query.spec, &received), "its reply came too early to be of use");
        let outcome = match is_early {
            true => Ok(Some(self.judge.observe_early(&first, &reply, time_ms, sink).ok_or(useless)?)),
            false => self.judge.observe(&first, &reply, time_ms, sink),
        };
        let rows = outcome.as_ref().ok().and_then(Option::as_ref).map(|read| (read.start, read.length));
        Ok(Seen { rows, has_failed: outcome.is_err(), stopped: None })
    }
}

/// A walk changes its source only to find how a bare URL pages, or to drop a preset's page size.
/// Any other keys could turn the receipt of one list into that of another.
fn may_be_found(query: &Query, found: &Value) -> bool {
    let keeps_the_list = |url: &str| {
        let (own, new) = (query.base.address.to_string(), url.split_once("${").unwrap_or((url, "")));
        // The hole stands where the first page's position does.
        own.starts_with(new.0)
            && !new.1.is_empty()
            && own.ends_with(new.1.split_once('}').unwrap_or_default().1)
    };
    let changes_the_request =
        ["headers", "query", "body", "method", "params"].iter().any(|key| found.get(key).is_some());
    *found == json!({"paging": {"size": false}})
        || says_nothing_of_paging(query)
            && !changes_the_request
            && found["url"].as_str().is_none_or(keeps_the_list)
}

/// Some protocols number each request, and any number will do.
fn request_number(query: &Query, request: &Request) -> u64 {
    let body = request.body.as_deref().and_then(|body| lastpage_formats::json::Json::parse(body).ok());
    query.spec.request_id.as_ref().zip(body).and_then(|(path, body)| path.find(&body)?.count()).unwrap_or(0)
}
