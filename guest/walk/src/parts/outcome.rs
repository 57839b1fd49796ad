//! What follows a part's step, and the end of the last part: go on, split, set aside, or conclude.

use super::progress::Part;
use super::{Parts, Stepped};
use crate::run::Topic;
use crate::walk::{Body, History, Walk};
use lastpage_formats::json::{Json, Type};
use lastpage_formats::prelude::*;
use lastpage_formats::{table, to_json};
use lastpage_judge::{Arrival, Key, Novelty, Obligation, Reason, Sink, Space};
use lastpage_source::parts::{Division, Plan, key_of};
use serde_json::Value;

/// So many failures have one cause, and going on would only burden the provider.
const MOST_FAILURES: usize = 50;
const MOST_FRUITLESS_WINDOWS: u32 = 5;
const MOST_PIECES: u64 = 8;

/// The part cut into smaller ones. There are none unless it is a window.
pub fn pieces(plan: &Plan, part: &Part, count: u32) -> Vec<Part> {
    let (Part::Window(window), Division::Windows(windows, _)) = (part, &plan.division) else {
        return Vec::new();
    };
    windows.split(*window, count).into_iter().map(Part::Window).collect()
}

/// The record with one more field, if there is a `tag`. One that is no object becomes the `value` of one.
fn tagged<'r>(record: &'r str, tag: Option<&str>, label: &str) -> Cow<'r, str> {
    let Some(tag) = tag else { return record.into() };
    let view = Json::trusted(record);
    Cow::from(match view.kind() {
        Type::Object if view.is_blank() => format!("{{\"{tag}\":{label}}}"),
        Type::Object => format!("{},\"{tag}\":{label}}}", &record[..record.len() - 1]),
        _ => format!("{{\"value\":{record},\"{tag}\":{label}}}"),
    })
}

impl Parts {
    pub(super) fn take_step(&mut self, history: &mut History, serial: u32, stepped: Stepped, sink: Sink<'_>) {
        let Some(at) = self.progress.open.iter().position(|open| open.serial == serial) else { return };
        let mut open = self.progress.open.remove(at);
        self.count_step(history, &open.part, &stepped);
        self.take_records(history, &open.part, &stepped, sink);
        let Stepped { mut walk, stopped, is_abandoned, .. } = stepped;
        let is_limit = matches!(stopped, Some(Reason::PageLimit | Reason::TimeLimit | Reason::Cancelled));
        (open.failure, open.cause) = (stopped.filter(|_| !is_limit).or(walk.halted()), walk.cause());
        let is_over = match open.failure {
            Some(_) => open.part == Part::Census,
            None => walk.has_ended(),
        };
        if is_abandoned || is_over {
            self.union.ledger().drop_inner(serial);
            self.queries.retain(|(known, _)| *known != serial);
            return self.close_part(history, &open.part, &walk, is_abandoned);
        }
        history.cause = history.cause.or(open.cause);
        open.walk = Some(walk.stored());
        self.union.ledger().put_inner(serial, core::mem::take(walk.ledger()));
        let Some(reason) = open.failure else {
            self.stopping = self.stopping.or(stopped);
            return self.progress.open.insert(at, open);
        };
        history.note("warn", Topic::Stop, format!("the part {} failed", open.part.name(&self.plan)));
        self.progress.failed.push(open);
        if self.progress.failed.len() == MOST_FAILURES {
            history.note(
                "warn",
                Topic::Stop,
                format!("{MOST_FAILURES} parts have failed, so the walk stops"),
            );
            self.stopping = Some(reason);
        }
    }

    fn count_step(&mut self, history: &mut History, part: &Part, stepped: &Stepped) {
        let (before, after) = (stepped.counts_before, stepped.walk.counts());
        self.progress.reads += u32::from(stepped.stopped.is_none());
        history.not_before_ms = history.not_before_ms.max(stepped.walk.not_before_ms());
        let counts = &mut history.counts;
        counts.requests += after.requests - before.requests;
        if *part != Part::Census {
            counts.pages += after.pages - before.pages;
            counts.restarts += after.restarts - before.restarts;
            counts.duplicates += after.duplicates - before.duplicates;
        }
    }

    /// The keys that `take_step` will look up for a step's records, for a ledger that has shelves.
    pub(super) fn keys_in(&self, serial: u32, stepped: &Stepped) -> Vec<Key> {
        let open = self.progress.open.iter().find(|open| open.serial == serial);
        let Some((_, label)) = open.and_then(|open| self.origin(&open.part)) else { return Vec::new() };
        let key = |(record, _): &(String, _)| {
            self.union.key_of(&Json::trusted(&tagged(record, self.plan.tag, &label)))
        };
        stepped.records.iter().map(key).collect()
    }

    /// The `origin` of a part's records, and their tag's value as JSON. None if they are not delivered.
    fn origin(&self, part: &Part) -> Option<(u32, String)> {
        let filling = part.filling(&self.plan);
        let (origin, label): (_, Value) = match part {
            Part::Census | Part::Parents => return None,
            Part::Value(at) => (*at, filling.first().map(|(_, value)| value.clone()).unwrap_or_default()),
            _ => (0, table(filling).into()),
        };
        Some((origin, to_json(&label)))
    }

    fn take_records(&mut self, history: &mut History, part: &Part, stepped: &Stepped, sink: Sink<'_>) {
        let records = stepped.records.iter().map(|(record, novelty)| (record.as_str(), *novelty));
        if *part == Part::Parents {
            let known = self.progress.queue.len();
            for (record, _) in records.filter(|(_, novelty)| *novelty == Novelty::New) {
                self.take_parent(history, &Json::trusted(record));
            }
            return self.progress.queue[known..].reverse();
        }
        let Some((origin, label)) = self.origin(part) else { return };
        let (ids, tag) = (self.union.ids(), self.plan.tag);
        let delivers_revisions = stepped.walk.judge().is_some_and(|judge| judge.delivers_revisions());
        for (record, novelty) in records {
            let view = Json::trusted(record);
            if let Some(tag) = tag.filter(|tag| record.contains(tag) && view.get(tag).is_some()) {
                self.union.pass_untagged(tag, novelty);
                sink(&view, novelty);
                continue;
            }
            let record = tagged(record, tag, &label);
            self.union.gather(&Json::trusted(&record), &Arrival { origin, delivers_revisions }, sink);
        }
        self.progress.fruitless *= u32::from(ids == self.union.ids());
    }

    fn take_parent(&mut self, history: &mut History, parent: &Json) {
        let Division::Parent(_, keys) = &self.plan.division else { return };
        let values: Result<Vec<Value>, _> =
            keys.iter().map(|(path, hole)| key_of(parent, path, hole)).collect();
        let share = self.progress.share;
        match values {
            Ok(values) => {
                let key = Key::new(Space::Part, to_json(&values).as_bytes());
                if key.short() % share.count == share.index && self.is_first_sight(key) {
                    self.progress.queue.push(Part::Child(values));
                }
            }
            Err(name) if share.index == 0 => self.give_up_on(history, &name, "it has no request"),
            Err(_) => {}
        }
    }

    fn is_first_sight(&mut self, key: Key) -> bool {
        self.union.ledger().put(key, [0; 3]).is_none()
    }

    fn close_part(&mut self, history: &mut History, part: &Part, walk: &Walk, is_abandoned: bool) {
        if let (Part::Census, Some(judge)) = (part, walk.judge()) {
            return self.union.take_total(judge);
        }
        let (plan, cap) = (self.plan.clone(), walk.query.spec.cap);
        // Some totals stop at the cap too, so a full window is whole only if a larger total has been seen.
        let is_full = |cap| walk.ids() >= cap && self.union.largest_total() <= Some(cap);
        let may_be_cut_short = matches!(part, Part::Window(_)) && cap.is_some_and(is_full);
        let is_capped =
            is_abandoned || may_be_cut_short || walk.verdict().doubts.contains(&Reason::ProviderCap);
        // Half as many again as an even spread would need, since records seldom spread evenly.
        let wanted = walk.largest_total().unwrap_or(0).saturating_mul(3)
            / (2 * walk.ids().max(cap.unwrap_or(0)).max(1));
        let pieces = if is_capped {
            pieces(&plan, part, (wanted + 1).clamp(2, MOST_PIECES) as u32)
        } else {
            Vec::new()
        };
        if pieces.len() > 1 {
            return self.split(history, part, pieces);
        }
        self.progress.exclude(&walk.query.spec.excludes);
        let reason = match &walk.body {
            _ if may_be_cut_short || is_abandoned => {
                Some(self.union.give_up(Obligation::Count, Reason::ProviderCap))
            }
            Body::List(list) => self.union.take_part(&list.judge, *part == Part::Parents),
            Body::Parts(parts) => {
                self.progress.exclude(&parts.progress.excludes);
                self.union.take_parent_list(&parts.union)
            }
        };
        match reason {
            // Every share walks the parent list.
            None => {
                self.progress.complete += u64::from(*part != Part::Parents || self.progress.share.index == 0)
            }
            Some(reason) if pieces.is_empty() => {
                self.name_incomplete(history, &part.name(&plan), reason, "its end was not proved")
            }
            Some(reason) => {
                let why = "it is over the cap and cannot be split. A finer `partitions.unit`, or `partitions.ends`, may help";
                self.name_incomplete(history, &part.name(&plan), reason, why);
                self.progress.fruitless += 1;
            }
        }
        if self.progress.fruitless == MOST_FRUITLESS_WINDOWS {
            let why = "window after window brings the same records. Does the API take `${from}` and `${to}`?";
            history.note("warn", Topic::Stop, why.into());
            self.stopping = Some(Reason::Loop);
        }
    }

    /// The window is forgotten, and its pieces prove their ground afresh.
    fn split(&mut self, history: &mut History, part: &Part, pieces: Vec<Part>) {
        let name = part.name(&self.plan);
        history.note(
            "info",
            Topic::Other,
            format!("the window {name} is over the cap, and is split in {}", pieces.len()),
        );
        if matches!((part, &self.plan.division), (Part::Window(window), Division::Windows(windows, _)) if windows.parts_steps(*window))
        {
            self.union.part_steps();
        }
        // Neighbours share an end, and so may both yield the same narrowest piece.
        let round = u32::from(self.union.is_recounting());
        for piece in pieces.into_iter().rev() {
            if self
                .is_first_sight(Key::new(Space::Part, to_json(&piece).as_bytes()).derive(Space::Part, round))
            {
                self.progress.queue.push(piece);
            }
        }
    }

    /// For a part that cannot even be asked for.
    pub(super) fn give_up_on(&mut self, history: &mut History, name: &str, why: &str) {
        let reason = self.union.give_up(Obligation::Pages, Reason::BadResponse);
        self.name_incomplete(history, name, reason, why);
    }

    fn name_incomplete(&mut self, history: &mut History, name: &str, reason: Reason, why: &str) {
        if self.progress.unproved.add(&|| name.into(), reason) {
            history.note(
                "warn",
                Topic::Open(Obligation::End),
                format!("the part {name} is incomplete: {why}"),
            );
        }
    }

    pub(super) fn conclude(&mut self, history: &mut History, now_ms: u64) {
        let gravest = self.progress.failed.iter().min_by_key(|open| open.failure);
        (history.halted, history.cause) = gravest.map(|open| (open.failure, open.cause)).unwrap_or_default();
        let is_whole = self.progress.share.count == 1;
        if history.halted.is_none() {
            if is_whole && self.union.begin_recount() {
                history.note(
                    "info",
                    Topic::Other,
                    "the parts fall short of the list's total; reading them once more".into(),
                );
                return self.progress.begin_round(&self.plan);
            }
            self.union.close(is_whole);
        }
        history.finished_ms = Some(now_ms);
    }
}
