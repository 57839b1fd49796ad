//! Chooses requests. It looks at what the judge still lacks, and asks for what is likeliest to supply
//! it. It is lent the judge only to read, so a mistake here can cost requests but cannot prove anything.
//!
//! Every transition is in this file:
//!
//! | after | comes |
//! |---|---|
//! | a session's call | its next call, or the first page |
//! | a page | what the `Method` says: the next page, an overlapping one, or a seam to revisit |
//! | the end of a pass | a review: a probe, another pass, or the end of the walk |
//! | a failure | another way to the same records, a restart, or a stop |

mod loops;
mod overlap;
mod seams;
mod stored;

use lastpage_formats::prelude::*;
use lastpage_judge::read::fault::{Cause, Fault, Trouble};
use lastpage_judge::{Judge, Lack, Place, Reading, Reason, Sequel};
use lastpage_source::Query;
use lastpage_source::schema::{Action, Advance, OnStale, Style};
use loops::LoopGuard;
use overlap::Overlap;
use seams::Seams;

const MOST_PASSES: u32 = 7;
const MOST_PASSES_WITHOUT_ORDER: u32 = 3;
const MOST_LOOKS_AT_THE_HEAD: u32 = 10;
const MOST_RECOUNTS: u32 = 5;
const MOST_PROBES: u32 = 5;
const MOST_RECOVERIES: u32 = 3;
const STALE_STATUSES: [u16; 4] = [400, 404, 410, 422];

pub struct Planner {
    ask: Ask,
    /// Single requests that test the source. The last is next, and all come before `ask`.
    probes: Vec<Place>,
    method: Method,
    /// What this pass is to prove. None while it fetches: in the first pass, or after a restart.
    goal: Option<Goal>,
    may_overlap: bool,
    /// This pass goes over records that an earlier one has delivered.
    is_repeating: bool,
    spent: Spent,
    guard: LoopGuard,
}

#[derive(Debug, Clone, PartialEq)]
enum Ask {
    Session(usize),
    First,
    /// Where the pass goes on.
    Next,
    At(Place),
    /// The pass is over. Once the probes have been sent, this becomes one of the others.
    Review,
    Done,
}

/// How to get from one page to the next.
enum Method {
    /// Follow true cursors. Until the first page has come, every walk is taken for one of these.
    Chain(Chain),
    /// Ask for positions so that each page starts on known ground.
    Overlap(Overlap),
    /// Follow positions as they come, and go back to the seams that are left unproved.
    Passes(Seams),
}

/// For a provider whose retried requests can give void cursors.
#[derive(Default)]
struct Chain {
    /// The latest cursor that came in a reply that needed no retry, and was itself answered.
    steady: Option<Place>,
    next_is_steady: bool,
    has_rewound: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Goal {
    Seams,
    Head,
    Count,
}

/// What has been tried, so that every remedy is bounded.
#[derive(Default)]
struct Spent {
    start_probes: u32,
    probes: u32,
    passes: u32,
    head_looks: u32,
    recounts: u32,
    /// The records that were known when the last recount began.
    ids_at_recount: u64,
    recoveries: u32,
    /// The last pass broke off after this many rows, at a link that led nowhere.
    broke_at: Option<u64>,
}

/// What a method wants next.
enum Move {
    Next,
    At(Place),
    PassIsOver,
    /// Overlap does not work here.
    GiveUp,
}

/// What became of the walk, where it does not simply go on.
pub enum Turn {
    GoesOn,
    /// It took another way, for this reason.
    Detours(String),
    /// It went back to the first page and a new session.
    Restarts(String),
    /// The same request can be tried again later.
    Stops(Reason, Fault),
    /// There is no way on from this page, so a later run must restart.
    Halts(Fault),
}

fn opening(query: &Query) -> Ask {
    let opens = query.spec.session.as_ref().is_some_and(|session| !session.open.is_empty());
    if opens { Ask::Session(0) } else { Ask::First }
}

impl Goal {
    fn of(lack: Lack) -> Option<Self> {
        match lack {
            Lack::Seams | Lack::StableOrder => Some(Self::Seams),
            Lack::Head => Some(Self::Head),
            Lack::Total | Lack::Places | Lack::Recount | Lack::NumberIsWrong => Some(Self::Count),
            _ => None,
        }
    }
}

impl Planner {
    pub fn new(query: &Query, may_overlap: bool) -> Self {
        let paging = &query.spec.paging;
        Self {
            ask: opening(query),
            probes: Vec::new(),
            method: Method::Chain(Chain::default()),
            goal: None,
            may_overlap: may_overlap && paging.verify != Some(false) && paging.advance == Advance::Received,
            is_repeating: false,
            spent: Spent::default(),
            guard: LoopGuard::default(),
        }
    }

    /// None once the walk is over.
    pub fn place(&self, judge: &Judge) -> Option<Place> {
        self.probes.last().cloned().or_else(|| match &self.ask {
            Ask::Session(step) => Some(Place::Session(*step)),
            Ask::First => Some(judge.first_place()),
            Ask::Next => judge.next_place().cloned(),
            Ask::At(place) => Some(place.clone()),
            Ask::Review | Ask::Done => None,
        })
    }

    /// What `place` would give next, at most `count` times, if every page were full and nothing shifted.
    pub fn forecast(&self, query: &Query, judge: &Judge, count: usize) -> Vec<Place> {
        match (&self.method, &self.ask) {
            // Each version of a record is to be delivered in its turn, and early pages may be out of turn.
            (Method::Overlap(overlap), Ask::At(place))
                if self.is_fetching() && !judge.delivers_revisions() =>
            {
                overlap.forecast(query, judge, place, count)
            }
            _ => Vec::new(),
        }
    }

    pub fn is_done(&self) -> bool {
        self.ask == Ask::Done
    }

    /// Whether the next request is for records that have not been read, and not for proof.
    pub fn is_fetching(&self) -> bool {
        let revisits = matches!((&self.method, &self.ask), (Method::Passes(_), Ask::At(_)));
        let asks_for_a_page = matches!(self.ask, Ask::First | Ask::Next | Ask::At(_));
        asks_for_a_page && self.goal.is_none() && self.probes.is_empty() && !revisits
    }

    pub fn is_repeating(&self) -> bool {
        self.is_repeating
    }

    pub fn overlaps(&self) -> bool {
        matches!(self.method, Method::Overlap(_))
    }

    /// Moves on from the request that `place` gave. `retried`: it was not answered at the first try.
    pub fn after(
        &mut self,
        query: &Query,
        judge: &Judge,
        outcome: Result<Option<Reading>, Fault>,
        retried: bool,
    ) -> Turn {
        let turn = match (self.probes.last().is_some(), outcome) {
            (true, outcome) => self.after_probe(judge, outcome.err()),
            (_, Ok(None)) => self.after_session_call(query),
            (_, Ok(Some(reading))) => self.after_page(query, judge, reading, retried),
            (_, Err(fault)) => self.after_fault(query, judge, fault),
        };
        match turn {
            Turn::Stops(..) => {}
            Turn::Halts(_) => self.ask = Ask::Done,
            _ => self.settle(query, judge),
        }
        turn
    }

    /// Adds the probes that are due, and turns the end of a pass into what follows it.
    fn settle(&mut self, query: &Query, judge: &Judge) {
        if self.probes.is_empty() && judge.reads() > 0 && !matches!(self.ask, Ask::Session(_) | Ask::Done) {
            self.probe_the_start(query, judge);
        }
        let is_over = self.ask == Ask::Review || self.ask == Ask::Next && judge.next_place().is_none();
        if is_over && self.probes.is_empty() {
            self.review(judge);
        }
    }

    fn after_session_call(&mut self, query: &Query) -> Turn {
        let steps = query.spec.session.as_ref().map_or(0, |session| session.open.len());
        self.ask = match self.ask {
            Ask::Session(step) if step + 1 < steps => Ask::Session(step + 1),
            _ => Ask::First,
        };
        Turn::GoesOn
    }

    fn after_page(&mut self, query: &Query, judge: &Judge, reading: Reading, retried: bool) -> Turn {
        if let Some(why) = self.guard.check(query, judge, &reading) {
            return Turn::Halts(Fault::stop(Reason::Loop, why));
        }
        if let Sequel::Blocked(fault) = reading.sequel {
            return Turn::Halts(fault);
        }
        self.choose_method(judge, &reading);
        let has_reached_its_goal = self.goal.is_some_and(|goal| {
            let lacks_it = judge.lacks().any(|(_, lack)| Goal::of(lack) == Some(goal));
            // The head must be the last thing read, so once it is joined, it is read again.
            !lacks_it || goal == Goal::Head && judge.joins_the_end()
        });
        // Further looks only serve the proof.
        let needs_no_proof =
            judge.is_beyond_proof() || query.spec.paging.verify == Some(false) && judge.is_positional();
        let has_seen_the_end =
            matches!(reading.sequel, Sequel::Look(_)) && judge.has_seen_an_end() && needs_no_proof;
        let next = match &mut self.method {
            _ if has_reached_its_goal || has_seen_the_end || matches!(reading.sequel, Sequel::Stuck) => {
                Move::PassIsOver
            }
            Method::Chain(chain) => chain.next(query, &reading, retried),
            Method::Overlap(overlap) => overlap.next(judge, &reading),
            Method::Passes(seams) => seams.next(judge, &reading),
        };
        self.make(next)
    }

    fn make(&mut self, next: Move) -> Turn {
        self.ask = match next {
            Move::Next => Ask::Next,
            Move::At(place) => Ask::At(place),
            Move::PassIsOver => Ask::Review,
            Move::GiveUp => {
                self.may_overlap = false;
                self.begin_pass(self.goal);
                return Turn::Detours(
                    "pages cannot be made to overlap; comparing whole passes instead".into(),
                );
            }
        };
        Turn::GoesOn
    }

    fn choose_method(&mut self, judge: &Judge, reading: &Reading) {
        let is_worth_it = self.may_overlap && reading.is_first && !judge.is_over_the_cap();
        match self.method {
            Method::Overlap(_) => {}
            _ if is_worth_it && Overlap::is_possible(judge, reading.length) => {
                self.method = Method::Overlap(Overlap::default())
            }
            Method::Chain(_) if judge.is_positional() => self.method = Method::Passes(Seams::default()),
            _ => {}
        }
    }

    fn begin_pass(&mut self, goal: Option<Goal>) {
        (self.ask, self.goal, self.guard, self.is_repeating) = (Ask::First, goal, LoopGuard::default(), true);
        match &mut self.method {
            Method::Passes(seams) => seams.begin_pass(),
            method => *method = Method::Chain(Chain::default()),
        }
    }

    /// Too high a start skips a page. Too low a one is harmless, unless it looks like the end.
    fn probe_the_start(&mut self, query: &Query, judge: &Judge) {
        let paging = &query.spec.paging;
        if !paging.counts_positions() || query.paging_is_from_preset || judge.is_forgetful() {
            return;
        }
        let is_in_doubt = judge.lacks().any(|(_, lack)| lack == Lack::Origin);
        let may_be_misread = judge.ids() == 0 && judge.numbering().is_some_and(|it| it.counts_pages);
        let zero = Place::Number { number: 0, size: None };
        // A request whose hole is empty would be nonsense.
        self.spent.start_probes = self.spent.start_probes.max(query.holes.needs_a_position().into());
        self.probes = match self.spent.start_probes {
            0 if is_in_doubt || may_be_misread => vec![Place::Start { size: None }],
            // Page 1 is read again first, in case it is only the head of the list that has changed.
            1 if is_in_doubt => vec![zero, judge.first_place()],
            2 if is_in_doubt => vec![zero],
            _ => return,
        };
        self.spent.start_probes += 1;
    }

    /// A probe that is refused has had its answer. Without one, the judge stays unconvinced.
    fn after_probe(&mut self, judge: &Judge, fault: Option<Fault>) -> Turn {
        // The records are still to be fetched, so a probe of the start must not stop the walk.
        let is_about_the_start = judge.lacks().any(|(_, lack)| lack == Lack::Origin);
        match fault {
            Some(fault)
                if !(fault.is_refusal() || is_about_the_start && fault.trouble == Trouble::Transient) =>
            {
                return Turn::Stops(fault.reason(), fault);
            }
            _ => self.probes.pop(),
        };
        // The judge has found that the list starts elsewhere.
        if !judge.has_a_first_page() {
            self.method = Method::Chain(Chain::default());
            self.begin_pass(None);
        }
        Turn::GoesOn
    }

    /// Picks the remedy for the first lack that has one left.
    fn review(&mut self, judge: &Judge) {
        self.ask = Ask::Review;
        let can_reread = if judge.is_positional() { judge.checks_positions() } else { !judge.is_forgetful() };
        for (_, lack) in judge.lacks().filter(|_| !judge.is_beyond_proof()) {
            let (spent, origin) = (&mut self.spent, judge.numbering().map_or(0, |it| it.origin));
            let at = |offset| Place::Number { number: origin + offset, size: None };
            let within = |count: &mut u32, most| (*count < most).then(|| *count += 1).is_some();
            let goes_again = match lack {
                Lack::NextPath if judge.other_size().is_some() && within(&mut spent.probes, MOST_PROBES) => {
                    // Where another size shows nothing, the list may have changed, so it is read again.
                    let size = judge.other_size().filter(|_| spent.probes % 2 == 1);
                    return self.probes.push(Place::Start { size });
                }
                _ if !can_reread => false,
                Lack::OffsetUnit if within(&mut spent.probes, MOST_PROBES) => {
                    // The first two pages, and then the offset that lies across their seam.
                    return self.probes.extend([1, judge.widest(), 0].map(at));
                }
                Lack::Stride if within(&mut spent.probes, 1) => return self.probes.push(at(judge.widest())),
                Lack::Seams => within(&mut spent.passes, MOST_PASSES - 1),
                Lack::StableOrder => within(&mut spent.passes, MOST_PASSES_WITHOUT_ORDER - 1),
                Lack::Head => within(&mut spent.head_looks, MOST_LOOKS_AT_THE_HEAD),
                // Another recount is worth its cost only if the last one found something.
                Lack::Total | Lack::Places | Lack::Recount | Lack::NumberIsWrong => {
                    let found_some = core::mem::replace(&mut spent.ids_at_recount, judge.ids()) < judge.ids();
                    (spent.recounts == 0 || found_some) && within(&mut spent.recounts, MOST_RECOUNTS)
                }
                _ => false,
            };
            if goes_again {
                self.may_overlap &= Goal::of(lack) != Some(Goal::Seams) || !self.overlaps();
                return self.begin_pass(Goal::of(lack));
            }
            // While pages may have been skipped, reading the others again is no use.
            if lack == Lack::Origin || Goal::of(lack) == Some(Goal::Seams) {
                break;
            }
        }
        self.ask = Ask::Done;
    }

    fn after_fault(&mut self, query: &Query, judge: &Judge, fault: Fault) -> Turn {
        let (paging, place) = (&query.spec.paging, self.place(judge));
        let is_refusal = fault.is_refusal();
        let carries_token = matches!(place, Some(Place::Token(_)));
        let is_listed =
            |status| paging.stale_statuses.as_deref().unwrap_or(&STALE_STATUSES).contains(&status);
        let is_stale = matches!(fault.trouble, Trouble::Stale | Trouble::Rewind)
            && (carries_token || judge.session().is_open())
            || carries_token && fault.status().is_some_and(is_listed);
        let is_our_own =
            matches!(place, Some(Place::Number { size, .. }) if size.is_some() || !paging.counts_positions());
        let is_an_odd_offset = matches!(fault.status(), Some(400 | 422)) && paging.style == Style::Offset;
        // A signed token that we have rewritten fails as a bad credential would.
        let may_be_forged = !paging.counts_positions() && matches!(fault.status(), Some(401 | 403));
        match (&self.ask, &mut self.method) {
            (Ask::Session(0), _) if judge.session().was_refused() => {
                self.ask = Ask::First;
                Turn::Detours(format!("going on without a session: {}", fault.detail))
            }
            (Ask::Session(_), _) => Turn::Stops(fault.reason(), fault),
            _ if is_refusal && judge.lacks().any(|(_, lack)| lack == Lack::Doubt(Reason::ProviderCap)) => {
                self.make(Move::PassIsOver)
            }
            // An API may refuse, or even fail at, a size or position that it did not offer.
            (_, Method::Overlap(overlap))
                if is_our_own && is_refusal
                    || overlap.is_untried(judge)
                        && (is_our_own && (may_be_forged || fault.cause == Some(Cause::Unavailable))
                            || is_an_odd_offset) =>
            {
                self.make(Move::GiveUp)
            }
            (Ask::At(_), Method::Passes(seams)) if is_refusal => {
                let next = seams.give_up();
                self.make(next)
            }
            _ if carries_token
                && judge.is_positional()
                && matches!(fault.status(), Some(400 | 404))
                && self.spent.may_retry_pass(judge, self.guard.reach) =>
            {
                self.begin_pass(self.goal);
                Turn::GoesOn
            }
            _ if is_stale => self.after_stale_cursor(query, judge, fault),
            _ => Turn::Stops(fault.reason(), fault),
        }
    }

    fn after_stale_cursor(&mut self, query: &Query, judge: &Judge, fault: Fault) -> Turn {
        let restarts = query.spec.paging.on_stale == OnStale::Restart;
        if !restarts || self.spent.recoveries >= MOST_RECOVERIES || judge.is_forgetful() {
            // A later run may try as often again.
            (self.spent.recoveries, self.spent.broke_at) = (0, None);
            let advice = if restarts {
                ""
            } else {
                ". `paging.on_stale = \"restart\"` would start again and skip what was delivered"
            };
            let detail = format!("the continuation was rejected: {}{advice}", fault.detail);
            return Turn::Stops(Reason::CursorExpired, Fault { detail, ..fault });
        }
        self.spent.recoveries += 1;
        let why = format!("going back, since the continuation was rejected: {}", fault.detail);
        if let Method::Chain(chain @ Chain { has_rewound: false, .. }) = &mut self.method
            && let Some(place) = chain.steady.take().filter(|_| fault.trouble == Trouble::Rewind)
        {
            (chain.has_rewound, self.ask, self.is_repeating) = (true, Ask::At(place), true);
            return Turn::Detours(why);
        }
        self.restart(query, judge);
        Turn::Restarts(why)
    }

    pub fn restart(&mut self, query: &Query, judge: &Judge) {
        self.begin_pass(self.goal.filter(|_| judge.has_seen_an_end()));
        (self.ask, self.probes) = (opening(query), Vec::new());
    }

    /// For a walk that has read nothing, and whose source has been corrected.
    pub fn restart_afresh(&mut self, query: &Query) {
        *self = Self::new(query, self.may_overlap);
    }

    /// Without the ledger, a later pass would deliver everything again. Says whether that cuts a restart short.
    pub fn forget(&mut self) -> bool {
        let is_cut_short = self.is_repeating && !self.is_done();
        if is_cut_short {
            (self.ask, self.probes) = (Ask::Done, Vec::new());
        }
        is_cut_short && self.goal.is_none()
    }
}

impl Spent {
    /// A link to a page number goes dead when the list shrinks. Dead twice in one place, it is not that.
    fn may_retry_pass(&mut self, judge: &Judge, reach: u64) -> bool {
        let is_elsewhere = self.broke_at.replace(reach) != Some(reach);
        let may_retry = is_elsewhere && self.recoveries < MOST_RECOVERIES && !judge.is_forgetful();
        self.recoveries += u32::from(may_retry);
        may_retry
    }
}

impl Chain {
    fn next(&mut self, query: &Query, reading: &Reading, retried: bool) -> Move {
        if query.spec.rules.iter().any(|rule| rule.then == Action::Rewind)
            && core::mem::replace(&mut self.next_is_steady, !retried)
        {
            self.steady = Some(reading.place.clone()).filter(|place| matches!(place, Place::Token(_)));
        }
        if matches!(reading.sequel, Sequel::End) { Move::PassIsOver } else { Move::Next }
    }
}
