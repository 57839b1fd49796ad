//! The queue for one origin and credential: when each request may be sent.
//!
//! A request reserves a *turn*, which is a time. A *party* is one caller's use of one source, and
//! has at most one turn reserved, so parties alternate however many requests each has waiting.
//! After the provider has asked for a wait, turns are spread out: requests that went all at once
//! would meet the same limit again before the first of them could tell the others.

use lastpage_formats::prelude::*;

/// Keys of `busy`. Any other is the interval of a `rate`, which the sources that have it share.
const SPREAD: u64 = 0;
const PARTY: u64 = 1 << 63;
const LONGEST_GAP_MS: u64 = 1000;
const LONGEST_GAP_UNASKED_MS: u64 = 100;

#[derive(Clone, Default, PartialEq)]
pub struct Limiter {
    /// When it last changed, by which a clock that has been set back is noticed.
    changed_ms: u64,
    /// The provider has asked for no request before then.
    held_until_ms: u64,
    /// Counts the holds. One that is extended before it ends stays the same hold.
    holds: u64,
    /// Between two turns after a hold. It shrinks with each.
    gap_ms: u64,
    /// What is taken, and until which microsecond.
    busy: Vec<(u64, u64)>,
}

/// A reserved turn, and the hold that was known then.
#[derive(Clone, Copy)]
pub struct Turn {
    at_ms: u64,
    held_until_ms: u64,
    holds: u64,
}

/// A request that has not been sent yet.
#[derive(Clone, Copy, Default)]
pub struct Waiter {
    pub turn: Option<Turn>,
    /// Until it should ask again. At zero it may be sent.
    pub wait_ms: u64,
    /// For how much longer the provider holds everybody up.
    pub held_ms: u64,
}

impl Limiter {
    /// Applies `change` to the limiter that `text` stands for, and gives the new text.
    pub fn edit(text: &str, now_ms: u64, change: &mut dyn FnMut(&mut Self)) -> String {
        let before = Self::parse(text);
        let mut after = before.clone();
        let set_back_ms = after.changed_ms.saturating_sub(now_ms);
        after.held_until_ms = after.held_until_ms.saturating_sub(set_back_ms);
        after
            .busy
            .iter_mut()
            .for_each(|(_, until_us)| *until_us = until_us.saturating_sub(micros(set_back_ms)));
        change(&mut after);
        if after == before {
            return text.into();
        }
        let mut text = format!("{now_ms}.{}.{}.{}", after.held_until_ms, after.holds, after.gap_ms);
        after.busy.iter().for_each(|(key, until_us)| text += &format!(".{key}.{until_us}"));
        text
    }

    fn parse(text: &str) -> Self {
        let mut numbers = text.split('.').map_while(|number| number.parse().ok());
        let [changed_ms, held_until_ms, holds, gap_ms] = [(); 4].map(|()| numbers.next().unwrap_or(0));
        let busy = core::iter::from_fn(|| numbers.next().zip(numbers.next())).collect();
        Self { changed_ms, held_until_ms, holds, gap_ms, busy }
    }

    /// Holds every request up for `wait_ms`. Says whether that begins a hold; if so, the party may
    /// take the first turn after it, so that the same ones are not refused time after time.
    /// `took_ms` is how long the refusal took to come, and so how far apart turns must be.
    pub fn hold(&mut self, party: u64, now_ms: u64, wait_ms: u64, took_ms: u64) -> bool {
        let is_new = self.held_until_ms <= now_ms;
        if is_new {
            self.holds += 1;
            self.gap_ms =
                took_ms.max((wait_ms / 32).min(LONGEST_GAP_UNASKED_MS)).min(wait_ms).min(LONGEST_GAP_MS);
            self.busy.retain(|(key, _)| *key != SPREAD && *key != party | PARTY);
        }
        // The clock is rounded down, so the wait is counted from the next millisecond.
        self.held_until_ms = self.held_until_ms.max((now_ms + 1).saturating_add(wait_ms));
        is_new
    }

    /// What a request does next, now that it has waited as it was last told to.
    /// No turn is reserved that is `most_ms` or more away, since it would never be used.
    pub fn next(
        &mut self,
        turn: Option<Turn>,
        party: u64,
        interval_us: u64,
        now_ms: u64,
        most_ms: u64,
    ) -> Waiter {
        // A host's timer may fire a little early.
        let (clock_ms, now_ms) = (now_ms, turn.map_or(now_ms, |turn| turn.at_ms.max(now_ms)));
        self.busy.retain(|(_, until_us)| *until_us > micros(now_ms));
        let (held_until_ms, holds) = (self.held_until_ms, self.holds);
        let until = |at_ms: u64, is_reserved: bool| Waiter {
            turn: is_reserved.then_some(Turn { at_ms, held_until_ms, holds }),
            wait_ms: at_ms.saturating_sub(now_ms),
            held_ms: held_until_ms.saturating_sub(now_ms),
        };
        if let Some(turn) = turn {
            let later_ms = held_until_ms.saturating_sub(turn.held_until_ms);
            // Refusals that were still on their way move the whole queue back, and keep its order.
            if later_ms > 0 && holds == turn.holds && interval_us == 0 {
                return until(turn.at_ms.saturating_add(later_ms), true);
            }
            if held_until_ms <= now_ms {
                // The hold is over, so the next refusal begins another.
                self.held_until_ms = held_until_ms.min(clock_ms);
                return Waiter::default();
            }
        }
        if let Some(until_us) = self.busy_until(party | PARTY) {
            return until(until_us.div_ceil(1000), false);
        }
        let free_us = micros(now_ms.max(held_until_ms)).max(self.busy_until(SPREAD).unwrap_or(0));
        let turn_us = free_us.max(self.busy_until(interval_us).unwrap_or(0));
        let waiter = until(turn_us.div_ceil(1000), true);
        if waiter.wait_ms >= most_ms {
            return Waiter { turn: None, ..waiter };
        }
        if self.gap_ms > 0 {
            self.take(SPREAD, free_us.saturating_add(micros(self.gap_ms)));
            self.gap_ms = self.gap_ms * 7 / 8;
        }
        if interval_us > 0 {
            self.take(interval_us, turn_us.saturating_add(interval_us));
        }
        if waiter.wait_ms > 0 {
            self.take(party | PARTY, turn_us);
        }
        waiter
    }

    fn busy_until(&self, wanted: u64) -> Option<u64> {
        self.busy.iter().find(|(key, _)| *key == wanted).map(|(_, until_us)| *until_us)
    }

    fn take(&mut self, taken: u64, until_us: u64) {
        self.busy.retain(|(key, _)| *key != taken);
        self.busy.push((taken, until_us));
    }
}

fn micros(milliseconds: u64) -> u64 {
    milliseconds.saturating_mul(1000)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every request asks at time 0. Gives their parties, in the order in which they are sent.
    fn served(parties: &[u64], interval_us: u64) -> Vec<(u64, u64)> {
        let mut limiter = Limiter::default();
        let mut waiting: Vec<_> = parties.iter().map(|party| (0, *party, None)).collect();
        let mut sent = Vec::new();
        while let Some(first) = (0..waiting.len()).min_by_key(|at| waiting[*at].0) {
            let (now_ms, party, turn) = waiting.remove(first);
            match limiter.next(turn, party, interval_us, now_ms, u64::MAX) {
                Waiter { wait_ms: 0, .. } => sent.push((now_ms, party)),
                waiter => waiting.push((now_ms + waiter.wait_ms, party, waiter.turn)),
            }
        }
        sent
    }

    #[test]
    fn a_party_with_many_requests_does_not_push_the_others_back() {
        let sent = served(&[vec![1; 500], vec![2, 3]].concat(), 100_000);
        assert_eq!(sent[..5], [(0, 1), (100, 1), (200, 2), (300, 3), (400, 1)]);
        assert!(sent.len() == 502 && sent.windows(2).all(|pair| pair[1].0 - pair[0].0 == 100));
    }

    #[test]
    fn a_clock_that_is_set_back_makes_a_hold_no_longer() {
        let held = Limiter::edit("", 9_000_000, &mut |limiter| assert!(limiter.hold(1, 9_000_000, 500, 0)));
        let mut waiter = Waiter::default();
        Limiter::edit(&held, 1000, &mut |limiter| waiter = limiter.next(None, 2, 0, 1000, u64::MAX));
        assert_eq!(waiter.wait_ms, 501);
    }

    #[test]
    fn a_hold_lasts_its_whole_time_however_late_in_a_millisecond_it_began() {
        let mut limiter = Limiter::default();
        limiter.hold(1, 1000, 2000, 0);
        assert_eq!(limiter.next(None, 2, 0, 3000, u64::MAX).wait_ms, 1);
    }
}
