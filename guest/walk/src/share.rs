//! Spreads a walk over machines: `plan` divides its parts into shares, `collect` walks each share,
//! and `merge` delivers their records once and judges the whole.

use crate::binding;
use crate::collect::bind;
use crate::parts::{Parts, Progress, Share};
use crate::report::Report;
use crate::run::{Event, Io, Platform, Run, Step};
use crate::seal::Seal;
use crate::walk::{Body, History, Walk};
use alloc::rc::Rc;
use lastpage_formats::json::Json;
use lastpage_formats::prelude::*;
use lastpage_formats::{from_bytes, from_value, to_json};
use lastpage_judge::{Arrival, Novelty, Reason, Union};
use lastpage_source::parts::{Division, Plan};
use lastpage_source::schema::{Kind, Revisions};
use lastpage_source::{Error, Options, Query};
use serde_json::{Value, json};

const MOST_SHARES: u32 = 64;

pub fn plan(platform: Box<dyn Platform>, source: &str, options: &str) -> Result<String, Error> {
    let query = bind(source, &Options::parse(options)?)?;
    let whole = Share { index: 0, count: 1, now_ms: platform.wall_ms() };
    let count = query.parts.as_ref().map_or(1, |plan| match plan.division {
        Division::Parent(..) => plan.concurrency,
        _ => plan.concurrency.min(Progress::new(plan, whole).roots),
    });
    let shares: Vec<_> = (0..count).map(|index| format!("{index}/{count}/{}", whole.now_ms)).collect();
    Ok(to_json(&json!({"version": 1, "shares": shares})))
}

pub(crate) fn parse(text: &str, query: &Query) -> Result<Share, Error> {
    let read = || {
        let [index, count, now_ms] = text.split('/').collect::<Vec<_>>()[..] else { return None };
        Some(Share { index: index.parse().ok()?, count: count.parse().ok()?, now_ms: now_ms.parse().ok()? })
    };
    let most = if query.parts.is_some() { MOST_SHARES } else { 1 };
    let share =
        read().filter(|share| share.index < share.count && share.count <= most && share.now_ms >> 47 == 0);
    share.ok_or_else(|| Error::new("bad_options", "`share` is not one that `plan` gave for this source."))
}

/// An outcome opens only for the same source, arguments and caller.
fn label(query: &Query, options: &Options) -> String {
    to_json(&("share", &query.source_digest, &query.arguments, &options.caller))
}

/// The result of walking one share. It is no report, since one share proves nothing of the whole.
pub(crate) fn result(
    io: &Io,
    options: &Options,
    walk: &Walk,
    report: &Report,
    stopped: Option<Reason>,
    binding: Option<String>,
) -> Result<String, Error> {
    let content = to_json(&json!([options.share, report.counts.distinct, stopped, walk.stored(), binding]));
    let outcome = Seal::new(options)?.close(io, &label(&walk.query, options), content.as_bytes());
    let statement = format!(
        "One share delivered {} records, and ended with {}.",
        report.counts.distinct,
        to_json(&report.reason)
    );
    let resumable = stopped.or(walk.halted()).is_some();
    Ok(to_json(&json!({"version": 1, "outcome": outcome, "resumable": resumable, "statement": statement})))
}

struct Outcome {
    share: Share,
    delivered: u64,
    stopped: Option<Reason>,
    walk: Walk,
    binding: String,
}

impl Outcome {
    fn open(sealed: &str, query: &Rc<Query>, options: &Options) -> Result<Self, Error> {
        let content = Seal::new(options)?.open(&label(query, options), sealed).ok();
        let read = |content: Value| {
            Some(Self {
                share: parse(content[0].as_str()?, query).ok()?,
                delivered: content[1].as_u64()?,
                stopped: from_value(&content[2]).ok()?,
                walk: Walk::restore(query.clone(), &content[3])?,
                binding: content[4].as_str().unwrap_or("").into(),
            })
        };
        let why = "An outcome is damaged, newer, or from another key, source, arguments or caller.";
        content.and_then(|content| read(from_bytes(&content)?)).ok_or_else(|| Error::new("bad_options", why))
    }
}

pub fn merge(platform: Box<dyn Platform>, source: &str, options: &str) -> Result<Run, Error> {
    let options = Options::parse(options)?;
    let query = bind(source, &options)?;
    let open = |sealed: &Option<String>| {
        sealed.as_ref().map(|sealed| Outcome::open(sealed, &query, &options)).transpose()
    };
    let outcomes: Vec<_> = options.outcomes.iter().map(open).collect::<Result<_, _>>()?;
    let now_ms = outcomes.iter().flatten().next().map_or(platform.wall_ms(), |outcome| outcome.share.now_ms);
    let count = outcomes.len() as u32;
    let share_at = move |index| Share { index, count, now_ms };
    let is_in_place = |(outcome, index): (&Option<Outcome>, _)| {
        outcome.as_ref().is_none_or(|outcome| outcome.share == share_at(index))
    };
    if parse(&format!("0/{count}/0"), &query).is_err() || !outcomes.iter().zip(0..).all(is_in_place) {
        return Err(Error::new(
            "bad_options",
            "`outcomes` must have one entry for each share of one plan, in its order.",
        ));
    }
    let bindings = || outcomes.iter().flatten().map(|outcome| outcome.binding.as_str());
    if bindings().any(|one| bindings().any(|other| binding::clash(one, other))) {
        return Err(Error::new("bad_options", "The shares were read under different accounts."));
    }
    Ok(Run::new(platform, move |io| async move {
        let shares = outcomes.into_iter().zip(0..).map(|(outcome, index)| {
            outcome.unwrap_or_else(|| Outcome {
                share: share_at(index),
                delivered: 0,
                stopped: Some(Reason::RequestFailed),
                walk: Walk::start_share(query.clone(), &io, share_at(index)),
                binding: String::new(),
            })
        });
        Ok(to_json(&combine(&io, &query, shares.collect()).await?))
    }))
}

async fn combine(io: &Io, query: &Rc<Query>, mut shares: Vec<Outcome>) -> Result<Report, Error> {
    let sources: Vec<_> = (shares.iter())
        .map(|share| {
            (
                share.share.index,
                share.delivered,
                query.spec.revisions == Revisions::All || !share.walk.verdict().doubts.is_empty(),
            )
        })
        .collect();
    let (mut whole, mut stopped) = match &query.parts {
        Some(plan) if shares.len() > 1 => (sum(query, plan, &shares), None),
        _ => {
            let only = shares.swap_remove(0);
            (only.walk, only.stopped)
        }
    };
    let (is_alone, mut delivered) = (sources.len() == 1, 0);
    for (origin, expected, delivers_revisions) in sources {
        let (mut found, mut batch) = (0, 0);
        while let Some(lines) = io.load(format!("records/{origin}/{batch}")).await? {
            let (mut kept, mut count) = (String::new(), 0);
            let mut keep = |record: &Json, novelty| {
                if novelty == Novelty::New {
                    kept.extend([record.raw(), "\n"]);
                    count += 1;
                }
            };
            for record in lines.lines().filter_map(|line| Json::parse(line).ok()) {
                match &mut whole.body {
                    Body::Parts(parts) if !is_alone => {
                        parts.union.gather(&record, &Arrival { origin, delivers_revisions }, &mut keep)
                    }
                    _ => keep(&record, Novelty::New),
                }
                found += 1;
            }
            let refused = count > 0 && matches!(io.ask(Step::Emit(kept)).await, Event::Failed { .. });
            delivered += if refused { 0 } else { count };
            if refused || io.cancelled() {
                return Ok(whole.report(io, Some(Reason::Cancelled), delivered));
            }
            batch += 1;
        }
        if found < expected {
            io.warn(format!("share {origin} delivered {expected} records, but only {found} were kept."))
                .await;
            stopped = stopped.or(Some(Reason::Contradiction));
        }
    }
    if let (Body::Parts(parts), false) = (&mut whole.body, is_alone) {
        parts.union.close(true);
        whole.history.take_findings(parts.union.take_findings());
    }
    whole.write_notes(io).await;
    Ok(whole.report(io, stopped, delivered))
}

/// One walk of all the shares, before any record is counted.
fn sum(query: &Rc<Query>, plan: &Rc<Plan>, shares: &[Outcome]) -> Walk {
    let mut all = History { started_ms: u64::MAX, ..History::default() };
    let mut union = Union::new(query.clone());
    let mut progress = Progress { share: shares[0].share, ..Progress::default() };
    for Outcome { stopped, walk, .. } in shares {
        let (own, Body::Parts(parts)) = (&walk.history, &walk.body) else { continue };
        let stopped = stopped.or(own.halted);
        union.take_share(&parts.union, stopped);
        all.halted = all.halted.into_iter().chain(stopped).min();
        all.cause = all.cause.or(own.cause);
        (all.started_ms, all.finished_ms) =
            (all.started_ms.min(own.started_ms), all.finished_ms.max(own.finished_ms));
        all.counts.pages += own.counts.pages;
        all.counts.requests += own.counts.requests;
        all.counts.duplicates += own.counts.duplicates;
        all.counts.revised += own.counts.revised;
        all.counts.restarts += own.counts.restarts;
        let reason = walk.verdict().outcome(Kind::Enumeration, stopped).err().unwrap_or(Reason::Unverified);
        let shortfall = parts.progress.shortfall(plan, reason);
        for named in &shortfall.incomplete {
            progress.unproved.add(&|| named.part.clone(), named.reason);
        }
        progress.unproved.unnamed += shortfall.unnamed;
        progress.complete += parts.progress.complete;
        progress.exclude(&parts.progress.excludes);
    }
    Walk {
        query: query.clone(),
        history: all,
        body: Body::Parts(Parts::resume(plan, union, progress).into()),
    }
}
