//! Runs short, real walks within one budget of requests, and keeps what they saw. Each walk is a
//! run of its own whose steps pass through here, so it behaves exactly as it would in `collect`.

use alloc::rc::Rc;
use core::cell::{Cell, RefCell};
use lastpage_formats::address::Address;
use lastpage_formats::prelude::*;
use lastpage_formats::time::Duration;
use lastpage_judge::read::page::{Page, Position};
use lastpage_judge::read::reply::{Received, Reply};
use lastpage_judge::{Obligation, Verdict};
use lastpage_source::Error;
use lastpage_source::Options;
use lastpage_source::Query;
use lastpage_source::schema::{Spec, Style};
use lastpage_walk::report::Reason;
use lastpage_walk::run::{Event, Io, Response, Run, Step, Topic};
use lastpage_walk::{Limits, Print, Walk};

const TIME: Duration = Duration::seconds(300);
/// Pages are compared record by record, so only their start is kept.
const MOST_RECORDS: usize = 1000;
const MOST_PAGES: usize = 50;
const MOST_BYTES: usize = 64 << 20;
/// Enough to cross a few empty pages, or to settle where the API starts counting.
const SHORT_WALK: u64 = 8;

#[derive(Clone, Copy)]
pub enum Plan {
    FirstPage,
    /// Until a later page brings a record that the first did not.
    NewRecords,
    /// To the end, with every retry that the source allows, or until so many requests are made.
    End(u64),
}

/// A response, and the records that the walk found in it.
#[derive(Clone)]
pub struct SeenPage {
    pub address: Address,
    pub status: u16,
    headers: Vec<(String, String)>,
    pub body: Option<String>,
    pub length: u64,
    pub records: Vec<String>,
    pub prints: Vec<Print>,
}

impl SeenPage {
    /// It has no records until it is `read`.
    pub fn new(address: Address, Response { status, headers, body }: Response) -> Self {
        Self { address, status, headers, body, length: 0, records: Vec::new(), prints: Vec::new() }
    }

    pub fn received(&self, spec: &Spec) -> Received {
        let response =
            Response { status: self.status, headers: self.headers.clone(), body: self.body.clone() };
        Received::new(spec, self.address.clone(), response)
    }

    pub fn read(&mut self, query: &Query) {
        let received = self.received(&query.spec);
        let reply = Reply::new(&query.spec, &received);
        let page = Page::read(query, &reply, Position::Later, None).unwrap_or_default();
        self.length = page.length;
        self.records = page.records.iter().take(MOST_RECORDS).map(|record| record.raw().into()).collect();
        self.prints = page.prints.iter().take(MOST_RECORDS).copied().collect();
    }

    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn position(&self, record: &Print) -> Option<usize> {
        self.prints.iter().position(|print| print.key == record.key)
    }

    /// How many of these records `other` has too.
    pub fn shared(&self, other: &Self) -> usize {
        self.prints.iter().filter(|print| other.position(print).is_some()).count()
    }

    /// The same page, give or take what a busy list changes between two requests.
    pub fn resembles(&self, other: &Self) -> bool {
        let longer = self.prints.len().max(other.prints.len());
        longer == 0 || self.shared(other) * 2 > longer
    }
}

pub struct Trial {
    pub walk: Walk,
    pub verdict: Verdict,
    pub stopped: Option<Reason>,
    /// The budget ended it.
    pub cut_short: bool,
    pub pages: Vec<SeenPage>,
    /// The last response, if the walk did not take it for a page.
    pub rejected: Option<SeenPage>,
    pub warnings: Vec<(Topic, String)>,
    /// Distinct records on the first page.
    pub first_count: u64,
}

impl Trial {
    pub fn brought_more(&self) -> bool {
        self.walk.ids() > self.first_count
    }

    pub fn doubts(&self, reason: Reason) -> bool {
        self.verdict.doubts.contains(&reason)
            || self.walk.halted() == Some(reason)
            || self.stopped == Some(reason)
    }

    /// Nothing says that the source is wrong. The provider may still have limits of its own.
    pub fn is_sound(&self) -> bool {
        let goes_on = self.stopped.is_none() && self.walk.halted().is_none();
        let got_somewhere = if self.brought_more() { !self.began_again() } else { self.walk.has_ended() };
        goes_on && !self.doubts(Reason::Contradiction) && got_somewhere
    }

    /// A cursor or link led to the start of the list. With another page size, that can bring new records.
    pub fn began_again(&self) -> bool {
        let [first, second, ..] = &self.pages[..] else { return false };
        let repeats = first.prints.first().is_some_and(|front| second.position(front).is_some());
        repeats && matches!(self.walk.query.spec.paging.style, Style::Cursor | Style::Link)
    }

    /// The API counts from the other of 0 and 1 than the source says.
    pub fn starts_elsewhere(&self) -> bool {
        let (paging, numbering) =
            (&self.walk.query.spec.paging, self.walk.judge().and_then(|judge| judge.numbering()));
        paging.counts_positions() && numbering.is_some_and(|numbering| numbering.origin != paging.first())
    }

    /// The requests ran out on one page that keeps promising more.
    pub fn stands_still(&self) -> bool {
        let is_stuck = |before: &SeenPage, last: &SeenPage| last.length > 0 && last.address == before.address;
        self.cut_short && matches!(&self.pages[..], [.., before, last] if is_stuck(before, last))
    }

    pub fn is_open(&self, obligation: Obligation) -> bool {
        self.verdict.proof.of(obligation).is_none()
    }

    pub fn has_id_clash(&self) -> bool {
        self.walk.ids() > 0 && self.is_open(Obligation::Identity)
    }

    /// Whether two records on different pages have one id. An edited record comes twice too, but then
    /// `again`, another read of page one, does not agree with the first.
    pub fn has_a_double(&self, again: &SeenPage) -> bool {
        let prints = || self.pages.iter().flat_map(|seen| &seen.prints);
        again.prints.iter().any(|print| {
            let same = |other: &Print| other.key == print.key && other.content == print.content;
            self.pages.first().is_some_and(|first| first.prints.iter().any(same))
                && prints().any(|other| other.key == print.key && !same(other))
        })
    }

    pub fn status(&self) -> Option<u16> {
        self.rejected.as_ref().map(|seen| seen.status)
    }

    pub fn why(&self) -> &str {
        self.warnings.last().map_or("It brought no new records.", |(_, warning)| warning)
    }
}

pub struct Trials {
    pub io: Io,
    pub requests: u64,
    pub budget: u64,
    /// The records of the latest walk that had any.
    pub sample: Vec<String>,
    limits: Limits,
}

/// What a walk and the loop that drives it hand each other.
#[derive(Default)]
struct Handover {
    response: RefCell<Option<SeenPage>>,
    trial: Cell<Option<Trial>>,
}

impl Trials {
    pub fn budget(options: &Options, default: u64) -> Result<u64, Error> {
        let budget = Some(options.max_requests.unwrap_or(default)).filter(|budget| *budget > 0);
        budget.ok_or_else(|| Error::new("bad_options", "`max_requests` must be at least 1."))
    }

    pub fn new(io: Io, options: &Options, budget: u64) -> Self {
        let deadline_ms = io.steady_ms().saturating_add(options.max_time.unwrap_or(TIME).ms);
        let limits = Limits { deadline_ms, lanes: 1, ..Limits::new(options, &io) };
        Self { io, requests: 0, budget, sample: Vec::new(), limits }
    }

    /// `deadline_ms` is on the steady clock.
    pub fn until(self, deadline_ms: u64) -> Self {
        Self { limits: Limits { deadline_ms, ..self.limits }, ..self }
    }

    pub fn left(&self) -> u64 {
        self.budget.saturating_sub(self.requests)
    }

    pub async fn walk(&mut self, query: Query, plan: Plan) -> Result<Trial, Error> {
        // A session must still be closed.
        let left = self.left().saturating_sub(query.spec.session.is_some().into());
        let (is_patient, most) = if let Plan::End(most) = plan { (true, most) } else { (false, SHORT_WALK) };
        let mut ceiling = self.requests + left.min(most);
        let (handover, limits, rate) = (Rc::new(Handover::default()), self.limits, query.spec.rate);
        let mut run =
            Run::new(Box::new(self.io.clone()), |io| walk(io, query, plan, limits, handover.clone()));
        let (mut event, mut warnings, mut setback) = (Event::Proceed, Vec::new(), String::new());
        let (mut cut_short, mut status, mut retried) = (false, 0, false);
        loop {
            event = match run.advance(event) {
                Step::Done(_) => break,
                Step::Fetch(_) if self.requests >= ceiling => {
                    (cut_short, ceiling) = (true, self.budget.min(ceiling + 1));
                    Event::Cancel
                }
                Step::Fetch(request) => {
                    // The source's rate holds from one walk to the next too.
                    let mut waiter = self.io.pace().next(&self.io, rate, None, limits.deadline_ms).await;
                    while waiter.wait_ms > 0
                        && self.io.steady_ms().saturating_add(waiter.wait_ms) < limits.deadline_ms
                        && matches!(self.io.ask(Step::Wait(waiter.wait_ms)).await, Event::Proceed)
                    {
                        waiter = self.io.pace().next(&self.io, rate, waiter.turn, limits.deadline_ms).await;
                    }
                    if waiter.wait_ms > 0 {
                        (cut_short, event) = (true, Event::Cancel);
                        continue;
                    }
                    self.requests += 1;
                    let address = Address::parse(&request.url).ok();
                    let outcome = self.io.ask(Step::Fetch(request)).await;
                    let seen = address.and_then(|address| unread(address, &outcome));
                    status = seen.as_ref().map_or(0, |seen| seen.status);
                    handover.response.replace(seen);
                    outcome
                }
                Step::Log(entry) => {
                    match entry.topic {
                        Topic::Retry(cause) => setback = format!("{cause}."),
                        Topic::Other => {}
                        topic => warnings.push((topic, entry.message)),
                    }
                    Event::Proceed
                }
                Step::Wait(time) if setback.is_empty() => self.io.ask(Step::Wait(time)).await,
                Step::Wait(time) => {
                    let cause = core::mem::take(&mut setback);
                    // A wrong guess often gives a page that cannot be read, or a 500, however long one waits.
                    let is_hopeless = status == 200 || matches!(status, 0 | 500) && retried;
                    retried = true;
                    if is_hopeless && !is_patient {
                        warnings.push((Topic::Stop, cause));
                        Event::Cancel
                    } else {
                        self.io.ask(Step::Wait(time)).await
                    }
                }
                _ => Event::Proceed,
            };
        }
        let trial = handover.trial.take().filter(|_| !self.io.cancelled());
        let trial = trial.ok_or_else(|| Error::new("cancelled", "Cancelled."))?;
        if trial.status() == Some(429) || trial.stopped == Some(Reason::TimeLimit) {
            self.budget = self.requests;
        }
        if trial.walk.ids() > 0 {
            self.sample =
                trial.pages.iter().flat_map(|seen| &seen.records).take(MOST_RECORDS).cloned().collect();
        }
        Ok(Trial { cut_short, warnings, ..trial })
    }
}

fn unread(address: Address, outcome: &Event) -> Option<SeenPage> {
    let Event::Response(response) = outcome else { return None };
    Some(SeenPage::new(address, response.clone()))
}

async fn walk(
    io: Io,
    query: Query,
    plan: Plan,
    limits: Limits,
    handover: Rc<Handover>,
) -> Result<String, Error> {
    let query = Rc::new(query);
    let mut walk = Walk::start(query.clone(), &io);
    let (mut stopped, mut pages, mut first_count, mut bytes) = (None, Vec::new(), 0, 0);
    while stopped.is_none() && !walk.has_ended() {
        let reads = walk.reads();
        stopped = walk.step(&io, limits, &mut |_, _| {}).await.err();
        if walk.reads() == reads {
            continue;
        }
        if let Some(mut seen) =
            handover.response.take().filter(|_| pages.len() < MOST_PAGES && bytes < MOST_BYTES)
        {
            seen.read(&query);
            bytes += seen.body.as_ref().map_or(0, String::len);
            pages.push(seen);
        }
        if reads == 0 {
            first_count = walk.ids();
        }
        let has_more = walk.ids() > first_count;
        if matches!(plan, Plan::FirstPage) || matches!(plan, Plan::NewRecords) && has_more {
            break;
        }
    }
    let rejected = handover.response.take();
    walk.close(&io).await;
    handover.trial.set(Some(Trial {
        verdict: walk.verdict(),
        walk,
        stopped,
        cut_short: false,
        pages,
        rejected,
        warnings: Vec::new(),
        first_count,
    }));
    Ok(String::new())
}
