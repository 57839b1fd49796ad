//! Walks a source and delivers each record once, within the limits of one run.

use crate::binding;
use crate::checkpoint::{Checkpoint, Output};
use crate::replay::Ending;
use crate::report::{Reason, Report};
use crate::run::{Event, Io, Platform, Run, Step};
use crate::seal::Seal;
use crate::share;
use crate::tape::{self, Taped};
use crate::{Limits, Novelty, Walk};
use alloc::rc::Rc;
use core::pin::Pin;
use lastpage_formats::bytes::line_break;
use lastpage_formats::json::{Json, one_line};
use lastpage_formats::prelude::*;
use lastpage_formats::time::{parse_date, timestamp};
use lastpage_formats::to_json;
use lastpage_judge::{Judge, Obligation};
use lastpage_source::Error;
use lastpage_source::Options;
use lastpage_source::schema::{Style, Table};
use lastpage_source::secrets::Scrubber;
use lastpage_source::{Query, Source};
use serde_json::Value;

/// Tries an API for how it pages. Gives the keys that work, or null, and how many requests that took.
pub type Finder =
    for<'a> fn(&'a Io, &'a Options, &'a Query) -> Pin<Box<dyn Future<Output = (Value, u64)> + 'a>>;

/// Writes the rest of a receipt from its steps and exchanges, which must bear the report out.
pub type Closer = for<'a> fn(
    &'a Io,
    &'a Query,
    Ending,
    &'a Report,
) -> Pin<Box<dyn Future<Output = Result<(), Error>> + 'a>>;

pub fn collect(
    platform: Box<dyn Platform>,
    source: &str,
    options: &str,
    find: Finder,
    close_receipt: Closer,
) -> Result<Run, Error> {
    let options = Options::parse(options)?;
    if options.receipt && options.share.is_some() {
        return Err(Error::new("bad_options", "A receipt is of a whole walk, and not of one `share`."));
    }
    let query = bind(source, &options)?;
    let mut checkpoint = options.checkpoint.then(|| Checkpoint::new(&query, &options)).transpose()?;
    let share =
        options.share.as_ref().map(|text| Seal::new(&options).and(share::parse(text, &query))).transpose()?;
    Ok(Run::new(platform, move |io| async move {
        let emit = async |lines| !matches!(io.ask(Step::Emit(lines)).await, Event::Failed { .. });
        let mut walk = share.map_or_else(
            || Walk::start(query.clone(), &io),
            |share| Walk::start_share(query.clone(), &io, share),
        );
        let (report, stopped) = drain(&io, &mut walk, &options, checkpoint.as_mut(), find, emit).await?;
        if share.is_some() {
            let binding = checkpoint.and_then(|checkpoint| checkpoint.binding);
            return share::result(&io, &options, &walk, &report, stopped, binding);
        }
        if options.receipt && options.aborted.is_none() {
            let (started_ms, counts) = (walk.history.started_ms, walk.history.counts);
            let finished_ms = parse_date(&report.scope.finished_at).unwrap_or(0) as u64;
            // The replay needs as much memory again.
            drop(walk);
            let ending =
                Ending { started_ms, finished_ms, counts, stopped, delivered: report.counts.distinct };
            close_receipt(&io, &query, ending, &report).await?;
        }
        Ok(to_json(&report))
    }))
}

pub fn bind(source: &str, options: &Options) -> Result<Rc<Query>, Error> {
    let source = Source::parse(source, options)?;
    source.require_enabled()?;
    source.bind(&options.arguments).map(Rc::new)
}

/// Runs a walk until it ends or must stop, handing `emit` its records as JSON Lines.
/// `emit` says whether it delivered them. Gives the report, and why the walk stopped if it did.
pub async fn drain(
    io: &Io,
    walk: &mut Walk,
    options: &Options,
    mut checkpoint: Option<&mut Checkpoint>,
    find: Finder,
    mut emit: impl AsyncFnMut(String) -> bool,
) -> Result<(Report, Option<Reason>), Error> {
    if let Some(progress) = &options.aborted {
        let count = |name: &str| progress.get(name).and_then(Value::as_u64).unwrap_or(0);
        let counts = &mut walk.history.counts;
        (counts.pages, counts.requests) = (count("pages"), count("requests"));
        let stopped = Some(Reason::EngineFailed);
        return Ok((walk.report(io, stopped, count("records")), stopped));
    }
    let (scrubber, loading) = (Scrubber::new(&walk.query.own), io.with_tape(true));
    let mut output = match &mut checkpoint {
        Some(checkpoint) => {
            checkpoint.load(&loading, walk, options, &mut |_| Ok(())).await?.unwrap_or_default()
        }
        None => Output::default(),
    };
    if io.pace().is_to_join(options) {
        binding::identify(io, options, &walk.query).await;
    }
    if let Some(finished_ms) = walk.history.finished_ms {
        let advice = "Nothing was fetched now. To read the list as it is today, remove the checkpoint.";
        io.warn(format!("the checkpoint's walk ended at {}. {advice}", timestamp(finished_ms))).await;
    }
    let io = &io.with_tape(options.receipt || checkpoint.as_ref().is_some_and(|it| it.taped.is_some()));
    set_aside(io, &loading);
    io.tape().iter_mut().for_each(|tape| tape.push(Taped { run: Some(walk.now_ms()), ..Taped::default() }));
    let record = async || {
        let lines = io.take_tape().map(|tape| tape.lines(&scrubber));
        match lines.clone().filter(|_| options.receipt) {
            Some(copy) => tape::write(io, copy).await.map(|()| lines),
            None => Ok(lines),
        }
    };
    // Limits bound this run, so that a resumed walk goes on as far again.
    let mut limits = Limits::new(options, io);
    limits.pages = limits.pages.saturating_add(walk.counts().pages);
    limits.records = limits.records.saturating_add(output.delivered);
    let (mut stopped, mut page_lines) = (None, None);
    loop {
        let delivered = output.delivered;
        if let Some(lines) = output.release(limits.records, page_lines)
            && !emit(lines).await
        {
            (output.delivered, stopped) = (delivered, Some(Reason::Cancelled));
            break;
        }
        let taped = record().await?;
        if let Some(checkpoint) = &mut checkpoint {
            checkpoint.taped = taped;
            checkpoint.save(io, walk, &output).await?;
        }
        if !output.pending.is_empty() || output.delivered >= limits.records && walk.has_work_left() {
            stopped = Some(Reason::RecordLimit);
        }
        if stopped.is_some() || walk.has_ended() {
            break;
        }
        let lines = page_lines.insert(0);
        let mut sink = |record: &Json, novelty| {
            if novelty == Novelty::New {
                output.pending.extend([&one_line(record.raw()), "\n"]);
                *lines += 1;
            }
        };
        let may_search = walk.reads() == 0 && says_nothing_of_paging(&walk.query);
        walk.history.holds_notes = may_search;
        stopped = walk.step(io, limits, &mut sink).await.err();
        if may_search && search(io, walk, options, find).await {
            (output.pending, *lines) = Default::default();
        }
        walk.progress(io).await;
    }
    if checkpoint.is_none() {
        walk.close(io).await;
    }
    record().await?;
    Ok((walk.report(io, stopped, output.delivered), stopped))
}

/// Adds the requests that were made through `other` to the tape, as ones that the walk's judge has not seen.
fn set_aside(io: &Io, other: &Io) {
    if let Some((mut whole, tape)) = io.tape().zip(other.take_tape()) {
        whole.add_aside(tape);
    }
}

/// A URL alone means "follow the Link header", which is only a guess.
pub(crate) fn says_nothing_of_paging(query: &Query) -> bool {
    let paging = query.keys.get("paging").and_then(Value::as_object);
    let is_bare = |paging: &Table| paging.len() == 1 && query.spec.paging.style == Style::Link;
    paging.is_some_and(is_bare) && query.spec.preset.is_none() && query.parts.is_none()
}

/// If the first page proved nothing, starts the walk again with the paging that `find` finds.
/// That page's records have not been emitted yet, so they can be dropped.
async fn search(io: &Io, walk: &mut Walk, options: &Options, find: Finder) -> bool {
    walk.history.holds_notes = false;
    let is_open = |obligation| walk.verdict().proof.of(obligation).is_none();
    let may_go_on = !is_open(Obligation::Start) && (is_open(Obligation::End) || is_open(Obligation::Count));
    let has_no_link =
        walk.judge().is_some_and(Judge::has_seen_an_end) && walk.halted().is_none() && may_go_on;
    let trying = io.with_tape(io.is_recorded());
    let (found, requests) =
        if has_no_link { find(&trying, options, &walk.query).await } else { Default::default() };
    set_aside(io, &trying);
    walk.history.counts.requests += requests;
    let paging = lastpage_formats::toml::value(&found["paging"]);
    let Some(Ok(mut other)) = (!found.is_null()).then(|| Walk::start_with(&walk.query, found, io)) else {
        walk.write_notes(io).await;
        return false;
    };
    io.info(format!("the first page has no next link, and this works: `paging = {paging}`.")).await;
    other.history.started_ms = walk.history.started_ms;
    other.history.counts.requests = walk.history.counts.requests;
    io.tape().iter_mut().for_each(|tape| tape.set_aside(other.history.found.clone()));
    *walk = other;
    true
}

impl Output {
    /// The pending lines, as far as `limit` records in all. Knowing how many `lines` there are saves a search.
    fn release(&mut self, limit: u64, lines: Option<usize>) -> Option<String> {
        let room = usize::try_from(limit - self.delivered).unwrap_or(usize::MAX);
        let (mut count, mut end) =
            lines.filter(|lines| *lines <= room).map_or((0, 0), |lines| (lines, self.pending.len()));
        while count < room
            && let Some(at) = line_break(&self.pending, end)
        {
            (count, end) = (count + 1, at + 1);
        }
        if count == 0 {
            return None;
        }
        self.delivered += count as u64;
        // The next page will be about as long, so it need not grow by copies.
        let mut held = String::with_capacity(end + end / 8);
        held.push_str(&self.pending[end..]);
        self.pending.truncate(end);
        Some(core::mem::replace(&mut self.pending, held))
    }
}
