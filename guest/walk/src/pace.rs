//! A run's way to its limiter. That is the run's own, unless the host keeps one that runs share.

use crate::limiter::{Limiter, Turn, Waiter};
use crate::run::{Event, Io, Step};
use core::cell::{Cell, OnceCell, RefCell};
use lastpage_formats::prelude::*;
use lastpage_source::rate::Rate;
use lastpage_source::{Options, Query, digest};

#[derive(Default)]
pub struct Pace {
    /// The limiter, as this run last saw it.
    text: RefCell<String>,
    /// The host's name for it, if it is shared.
    name: OnceCell<String>,
    party: Cell<u64>,
    /// How many runs divide the rate between them. Zero unless the walk has parts.
    shares: Cell<u32>,
}

impl Pace {
    /// Whether the host keeps a limiter for this run, and the run has yet to say which.
    /// The shares of a plan each keep to a portion of the rate, wherever they run.
    pub fn is_to_join(&self, options: &Options) -> bool {
        options.shares_limits && options.share.is_none() && self.name.get().is_none()
    }

    /// `who` is whose credential the run has.
    pub fn join(&self, options: &Options, query: &Query, who: &str) {
        if self.is_to_join(options) {
            self.name.get_or_init(|| digest(&format!("{} {who}", query.base.address.origin())));
            // Somebody waits for a call, so it does not queue behind its own caller's jobs.
            let party = digest(&format!("{} {} {}", query.name, options.job.is_some(), options.caller));
            self.party.set(party.bytes().fold(0, |hash: u64, byte| hash.wrapping_mul(31) ^ u64::from(byte)));
        }
    }

    /// Says whether it was not shared before.
    pub fn share(&self, shares: u32) -> bool {
        self.shares.replace(self.shares.get().max(shares)) == 0
    }

    /// Holds up every request to the origin with this credential. Says whether none was held up yet.
    pub async fn hold(&self, io: &Io, wait_ms: u64, took_ms: u64) -> bool {
        let mut is_new = true;
        if wait_ms > 0 {
            let party = self.party.get();
            self.change(io, &mut |limiter, now_ms| is_new = limiter.hold(party, now_ms, wait_ms, took_ms))
                .await;
        }
        is_new
    }

    /// What a request that holds `turn` does next. `deadline_ms` is on the steady clock.
    pub async fn next(&self, io: &Io, rate: Option<Rate>, turn: Option<Turn>, deadline_ms: u64) -> Waiter {
        let interval_us =
            rate.map_or(0, |rate| rate.interval_us.saturating_mul(self.shares.get().max(1).into()));
        let (party, most_ms) = (self.party.get(), deadline_ms.saturating_sub(io.steady_ms()));
        let mut waiter = Waiter::default();
        self.change(io, &mut |limiter, now_ms| {
            waiter = limiter.next(turn, party, interval_us, now_ms, most_ms)
        })
        .await;
        waiter
    }

    /// If another run has changed a shared limiter meanwhile, `change` is made again on what it left.
    async fn change(&self, io: &Io, change: &mut dyn FnMut(&mut Limiter, u64)) {
        loop {
            // Only the wall clock is the same in every instance.
            let now_ms = if self.name.get().is_some() { io.wall_ms() } else { io.steady_ms() };
            let before = self.text.borrow().clone();
            let after = Limiter::edit(&before, now_ms, &mut |limiter| change(limiter, now_ms));
            if let Some(name) = self.name.get()
                && let Event::Loaded(found) =
                    io.ask(Step::Load(format!("limit/{name}/{before}/{after}"))).await
                && found.as_deref().unwrap_or("") != before
            {
                self.text.replace(found.unwrap_or_default());
                continue;
            }
            self.text.replace(after);
            return;
        }
    }
}
