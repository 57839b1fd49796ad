//! The paging tool: small pages out of whatever the provider serves.

use crate::call::Call;
use crate::coverage::{Coverage, stalled};
use crate::cursor::Place;
use crate::{question, turn};
use lastpage_formats::json::Json;
use lastpage_formats::prelude::*;
use lastpage_formats::to_json;
use lastpage_source::Error;
use lastpage_source::projection::{DEFAULT_ITEMS, MOST_BYTES, project};
use lastpage_walk::report::Reason;
use lastpage_walk::{Limits, Novelty, Print, Walk, shelves};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

pub const MOST_ITEMS: usize = 100;
/// For what can still grow around the items: the statement, the counts and the cursor.
const SPARE_BYTES: usize = 400;
const SEALED_CURSOR_BYTES: usize = 4000;
/// A run of empty pages longer than this is crossed over several calls.
const MOST_FETCHES: u32 = 200;
/// Each fetch loads the whole log of the ledger, so its items are joined early.
const LOG_GROUP: u32 = 4;

#[derive(Serialize)]
struct Answer {
    coverage: Coverage,
    next_cursor: Option<String>,
    approximate_total: Option<u64>,
    items: Vec<Box<RawValue>>,
}

/// Items that are ready to show, and the walk that brings more.
struct Chain<'a> {
    call: &'a Call<'a>,
    walk: Walk,
    /// Where the call started, moved on by what it has fetched.
    place: Place,
    waiting: Vec<String>,
    /// For a sealed cursor: the state before the last upstream page, and its records' fingerprints.
    last_page: Option<(Value, Vec<u32>)>,
    /// For a sealed cursor: the last item shown was not on the page that was fetched again.
    lost_its_place: bool,
    limit: usize,
    room: usize,
}

pub async fn answer(call: Call<'_>) -> Result<String, Error> {
    let limit = question::limit(&call.own)?.unwrap_or(DEFAULT_ITEMS).min(MOST_ITEMS);
    let turn = turn::count(&call, None).await?;
    let mut chain = Chain::open(&call, limit).await?;
    let (limits, continues) = call.limits();
    // The walk is stored between two steps, when no request may be under way.
    let limits = Limits { lanes: 1, ..limits };
    chain.limit =
        limit.min(usize::try_from(limits.records.saturating_sub(chain.place.shown)).unwrap_or(limit));
    let stopped = if chain.wants_more() { chain.fetch(limits).await? } else { None };
    let count = chain.fitting();
    let shown = chain.place.shown + count as u64;
    let is_done = count == chain.waiting.len() && chain.walk.has_ended();
    let reason = match stopped {
        _ if is_done => None,
        _ if shown >= limits.records => Some(Reason::RecordLimit),
        Some(Reason::TimeLimit) if !continues && count == chain.waiting.len() => stopped,
        Some(Reason::PageLimit) if count == chain.waiting.len() => stopped,
        Some(reason) if count == 0 && reason != Reason::MorePages => {
            return Err(stalled(reason, &chain.walk, call.io));
        }
        _ => Some(Reason::MorePages),
    };
    let next_cursor = match reason {
        Some(Reason::MorePages) => {
            let turn = call.cursors.sealed.then_some(turn);
            Some(call.cursors.issue(&Place { shown, turn, ..chain.place_after(count)? }).await?)
        }
        _ => None,
    };
    let report = chain.walk.report(call.io, reason, shown);
    let items =
        chain.waiting.into_iter().take(count).filter_map(|item| RawValue::from_string(item).ok()).collect();
    Ok(to_json(&Answer {
        approximate_total: report.approximate_total,
        coverage: report.into(),
        next_cursor,
        items,
    }))
}

impl<'a> Chain<'a> {
    async fn open(call: &'a Call<'a>, limit: usize) -> Result<Self, Error> {
        let walk = call.walk()?;
        let place = call
            .from
            .as_ref()
            .map_or_else(|| call.cursors.place(&call.query.arguments), |(_, place)| place.clone());
        let buffer = call.cursors.attachment(&place.buffer).await?;
        let waiting =
            str::from_utf8(&buffer).unwrap_or("").lines().skip(place.skip).map(Into::into).collect();
        let around = to_json(&Coverage::from(walk.report(call.io, Some(Reason::Contradiction), 0))).len()
            + SPARE_BYTES;
        let around = around + if call.cursors.sealed { SEALED_CURSOR_BYTES } else { 0 };
        Ok(Self {
            call,
            walk,
            place,
            waiting,
            last_page: None,
            lost_its_place: false,
            limit,
            room: MOST_BYTES.saturating_sub(around).max(1000),
        })
    }

    /// How many of the waiting items this call can show.
    fn fitting(&self) -> usize {
        let sizes = self.waiting.iter().take(self.limit).scan(0, |bytes, item| {
            *bytes += item.len() + 1;
            Some(*bytes)
        });
        sizes.take_while(|bytes| *bytes <= self.room).count()
    }

    /// A full page with nothing behind it may be the last, and finding out saves the model a call.
    fn wants_more(&self) -> bool {
        let all_fit = self.fitting() == self.waiting.len();
        all_fit && !self.walk.has_ended() && (self.waiting.len() < self.limit || !self.walk.has_work_left())
    }

    /// Fetches until the page is full. Gives the reason if the walk stopped short of that.
    async fn fetch(&mut self, limits: Limits) -> Result<Option<Reason>, Error> {
        let (cursors, query) = (&self.call.cursors, &self.call.query);
        self.place.load_ledger(cursors, self.walk.ledger()).await?;
        let (mut stopped, mut fetches) = (None, 0);
        let mut resumes_after =
            self.place.marker.filter(|_| cursors.sealed).map(|marker| (marker, self.place.skip));
        while stopped.is_none() && self.wants_more() {
            let before = cursors.sealed.then(|| self.walk.stored());
            let (mut items, mut page) = (Vec::new(), Vec::new());
            let mut sink = |record: &Json, novelty| {
                if novelty == Novelty::New {
                    items.push(project(query, record, self.room - 1));
                    page.extend(cursors.sealed.then(|| Print::of(record, &query.id).key.short()));
                }
            };
            stopped = self.walk.step(self.call.io, limits, &mut sink).await.err();
            shelves::check(self.call.io)?;
            self.walk.progress(self.call.io).await;
            if stopped.is_none() {
                let seen =
                    resumes_after.take().map_or(0, |(marker, skip)| self.already_shown(&page, marker, skip));
                self.waiting.extend(items.drain(seen..));
                self.last_page = before.map(|before| (before, page));
                fetches += 1;
            }
            // Getting somewhere is no failure, even if there is nothing to show yet.
            if fetches == MOST_FETCHES
                || stopped == Some(Reason::TimeLimit) && fetches > 0 && self.call.limits().1
            {
                stopped = Some(Reason::MorePages);
            }
        }
        self.place.expires_ms = cursors.place(&query.arguments).expires_ms;
        if !cursors.sealed {
            self.keep().await?;
        }
        Ok(stopped)
    }

    /// How many records of a page that a sealed cursor fetched again were shown by earlier calls.
    fn already_shown(&mut self, page: &[u32], marker: u32, skip: usize) -> usize {
        if skip > 0 && page.get(skip - 1) == Some(&marker) {
            return skip;
        }
        let found =
            page.iter().position(|print| *print == marker).filter(|_| skip > 0 || self.walk.is_positional());
        if found.is_none() && skip > 0 {
            self.lost_its_place = true;
            self.walk.lose_place();
        }
        found.map_or(0, |at| at + 1)
    }

    /// Stores what was fetched, also under the cursor that asked for it.
    async fn keep(&mut self) -> Result<(), Error> {
        let cursors = &self.call.cursors;
        if self.call.from.is_none() && self.walk.has_ended() && self.fitting() == self.waiting.len() {
            return Ok(());
        }
        self.place.walk = self.walk.stored();
        self.place.skip = 0;
        self.place.save_ledger(cursors, self.walk.ledger(), LOG_GROUP).await?;
        self.place.buffer =
            Some(cursors.attach(self.waiting.join("\n").as_bytes(), self.place.expires_ms).await?);
        match &self.call.from {
            Some((cursor, _)) => cursors.update(cursor, &self.place).await,
            None => Ok(()),
        }
    }

    /// The place once `count` items have been shown.
    fn place_after(&self, count: usize) -> Result<Place, Error> {
        let mut place = self.place.clone();
        if !self.call.cursors.sealed {
            place.skip += count;
        } else if let Some((before, page)) = &self.last_page {
            // What is left over is fetched again by the next call.
            let left = self.waiting.len() - count;
            let shown_of_page = page.len().saturating_sub(left);
            place.marker = shown_of_page.checked_sub(1).map(|last| page[last]);
            place.skip = if left > 0 { shown_of_page } else { 0 };
            place.walk = if left > 0 { before.clone() } else { self.walk.stored() };
            if self.lost_its_place {
                let mut walk = place.walk(&self.call.query)?;
                walk.lose_place();
                place.walk = walk.stored();
            }
        }
        Ok(place)
    }
}
