//! Takes the judge through a receipt's steps and exchanges.

use crate::chart::Chart;
use crate::facts::Facts;
use crate::folder::{EXCHANGES, FACTS, Folder, Reader, STEPS};
use lastpage_formats::json::{Json, one_line};
use lastpage_formats::prelude::*;
use lastpage_formats::to_value;
use lastpage_source::Error;
use lastpage_walk::replay::{Ending, MOST_REDIRECTS, Recorded};
use lastpage_walk::tape::{Exchanged, Taped};
use lastpage_walk::{Novelty, Walk};
use serde_json::Value;

/// A clock may be set back during a walk.
const CLOCK_SLACK_MS: u64 = 3_600_000;

pub struct Player<'a> {
    folder: Folder<'a>,
    steps: Reader<'a>,
    exchanges: Reader<'a>,
    ending: Ending,
    pub walk: Walk,
    has_begun: bool,
    /// How many records the exchanges have given. A limit may have held the last ones back.
    records: u64,
    pub chart: Chart,
}

impl<'a> Player<'a> {
    pub fn new(folder: Folder<'a>, facts: &Facts) -> Result<Self, Error> {
        let (query, ending) = facts.open(folder)?;
        let (steps, exchanges, chart) = (folder.open(STEPS), folder.open(EXCHANGES), Chart::default());
        let walk = Walk::start(query, folder.io);
        Ok(Self { folder, steps, exchanges, ending, walk, has_begun: false, records: 0, chart })
    }

    /// Plays one step, and gives its records as JSON Lines. `see` is shown each. None after the last step.
    pub async fn step(&mut self, see: &mut dyn FnMut(&Json)) -> Result<Option<String>, Error> {
        if !self.steps.has_more().await? {
            return Ok(None);
        }
        let step =
            Taped::parse(self.steps.next_line()).filter(|step| step.judged <= MOST_REDIRECTS as u64 + 1);
        let step = step.ok_or_else(|| self.steps.mismatch("it is not a step"))?;
        match step.run {
            Some(_) if self.has_begun => self.walk.reopen(),
            Some(now_ms) => self.walk = Walk::start_at(self.walk.query.clone(), self.folder.io, now_ms),
            None if !self.has_begun => return Err(self.steps.mismatch("no run has begun")),
            None => {}
        }
        self.has_begun = true;
        let mut exchanges: Vec<Exchanged> = Vec::new();
        for _ in 0..step.judged {
            // Only the last one's body is read, and each may be large.
            exchanges.iter_mut().flat_map(|it| &mut it.response).for_each(|redirect| redirect.body = None);
            let exchanged = self.exchange().await?;
            let (started_ms, finished_ms) = (self.ending.started_ms, self.ending.finished_ms);
            let window =
                started_ms.saturating_sub(CLOCK_SLACK_MS)..=finished_ms.saturating_add(CLOCK_SLACK_MS);
            if !window.contains(&exchanged.time_ms) {
                return Err(self.exchanges.mismatch("its time is not within the walk's"));
            }
            exchanges.push(exchanged);
        }
        let (mut lines, before, delivered) = (String::new(), self.records, self.ending.delivered);
        let mut sink = |record: &Json, novelty| {
            self.records += u64::from(novelty == Novelty::New);
            if novelty == Novelty::New && self.records <= delivered {
                let line = one_line(record.raw());
                lines.extend([&line, "\n"]);
                match &line {
                    Cow::Borrowed(_) => see(record),
                    Cow::Owned(line) => see(&Json::trusted(line)),
                }
            }
        };
        if step.run.is_none() {
            let seen = self.walk.replay(self.folder.io, Recorded { step: &step, exchanges }, 0, &mut sink);
            let reader = if step.judged > 0 { &self.exchanges } else { &self.steps };
            self.chart.add(
                self.exchanges.line,
                &seen.map_err(|why| reader.mismatch(why))?,
                self.records - before,
            );
        }
        for _ in 0..step.aside {
            self.exchange().await?;
        }
        Ok(Some(lines))
    }

    async fn exchange(&mut self) -> Result<Exchanged, Error> {
        let has_more = self.exchanges.has_more().await?;
        let exchanged = Exchanged::parse(self.exchanges.next_line());
        let why = if has_more { "it is not an exchange" } else { "it is missing" };
        exchanged.ok_or_else(|| self.exchanges.mismatch(why))
    }

    /// Gives the report, once every step has been played.
    pub async fn finish(&mut self) -> Result<Value, Error> {
        self.exchanges.expect_end("request").await?;
        let (records, delivered) = (self.records, self.ending.delivered);
        if records < delivered || records > delivered && self.ending.stopped.is_none() {
            let why = format!("it counts {delivered} records, and {EXCHANGES} gives {records}");
            return Err(self.folder.mismatch(FACTS, &why));
        }
        let report = self.walk.report_of(&self.ending, self.exchanges.line);
        Ok(to_value(&report.map_err(|why| self.folder.mismatch(STEPS, why))?))
    }
}
