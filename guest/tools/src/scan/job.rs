//! A scan that has outlasted its call. A job carries it on from a checkpoint of its own, and writes
//! where it stands under the cursor, which calls then only read.

use super::{MATCHED, Scan, tally_at};
use crate::call::Call;
use crate::cursor::Place;
use crate::log::Log;
use lastpage_formats::prelude::*;
use lastpage_formats::to_json;
use lastpage_source::Error;
use lastpage_walk::Limits;
use lastpage_walk::checkpoint::{Checkpoint, Output};
use lastpage_walk::report::Reason;
use lastpage_walk::run::{Event, Step};
use serde_json::Value;

const SAVE_EVERY_MS: u64 = 1000;
/// Calls read the tally so far from one item, which is replaced. So a large one is written less often
/// than the progress: this many bytes a millisecond.
const PUBLISHED_BYTES_PER_MS: u64 = 20;
const POLL_EVERY_MS: u64 = 200;

/// Asks the host to see that the cursor's job runs.
pub async fn ask_for(call: &Call<'_>, cursor: &str) -> Result<(), Error> {
    let line = format!("{{\"job\":{}}}\n", to_json(&call.cursors.key(cursor)));
    let Event::Failed { message, .. } = call.io.ask(Step::Emit(line)).await else { return Ok(()) };
    call.io.warn(format!("a scan cannot run as a job: {message}")).await;
    Err(Error::new("request_failed", "The scan cannot go on just now.").hint(
        "Make the same call once more; if it fails again, tell the user. The result so far is partial.",
    ))
}

/// Waits for the job's end for as long as a call may take.
pub async fn poll(mut scan: Scan<'_>, cursor: &str, place: &Place) -> Result<String, Error> {
    let (call, deadline_ms) = (scan.call, scan.call.limits().0.deadline_ms);
    if !place.has_ended {
        ask_for(call, cursor).await?;
    }
    let mut place;
    let (job, has_ended) = loop {
        // In this order, a job that is found to be over has written its last place.
        let job = tell_the_host(call, "poll", cursor).await;
        place = call.cursors.open(cursor).await?;
        scan.walk = place.walk(&call.query)?;
        // One that stopped short may have been queued again since.
        let has_ended = place.has_ended && (place.stopped.is_none() || job.is_null());
        let left_ms = deadline_ms.saturating_sub(call.io.steady_ms());
        if !has_ended {
            scan.walk.progress(call.io).await;
        }
        if has_ended || left_ms == 0 {
            break (job, has_ended);
        }
        if call.io.cancelled()
            || matches!(call.io.ask(Step::Wait(POLL_EVERY_MS.min(left_ms))).await, Event::Cancel)
        {
            break (tell_the_host(call, "pause", cursor).await, false);
        }
    };
    scan.restore(tally_at(call, &place).await?);
    scan.hold_up = hold_up(&job).filter(|_| !has_ended);
    if has_ended {
        scan.finish(place.stopped, None).await
    } else {
        scan.finish(Some(Reason::MorePages), Some(cursor.into())).await
    }
}

/// Says that the job is being waited for (`poll`), or is not wanted for now (`pause`).
/// Gives how it stands, or null if it is over or the host does not say.
async fn tell_the_host(call: &Call<'_>, word: &str, cursor: &str) -> Value {
    let key = format!("job/{word}/{}", call.cursors.key(cursor));
    if call.options.tends_jobs
        && let Event::Loaded(Some(standing)) = call.io.ask(Step::Load(key)).await
    {
        return serde_json::from_str(&standing).unwrap_or_default();
    }
    Value::Null
}

fn hold_up(job: &Value) -> Option<String> {
    Some(match (job["state"].as_str()?, job["wait_ms"].as_u64().unwrap_or(0).div_ceil(1000)) {
        ("queued", _) => "The scan is queued, and waits for one of your other scans to end.".into(),
        ("stuck", _) => {
            "The scan waits because the server cannot run it just now; if this lasts, tell the user.".into()
        }
        (_, 0) => return None,
        (_, seconds) => format!(
            "The scan waits for the provider, which is busy or limits requests, for about {seconds} s more."
        ),
    })
}

/// `key` is the cursor's in the store.
pub async fn work(mut scan: Scan<'_>, key: &str, place: &Place) -> Result<String, Error> {
    let outcome = match scan.call.options.aborted {
        Some(_) => Ok(Some(Reason::EngineFailed)),
        None => carry_on(&mut scan, key, place).await,
    };
    match outcome {
        // Another worker has the job now, or will.
        Err(error) if error.code == "store_failed" => Err(error),
        _ => {
            let stopped = outcome.clone().unwrap_or(Some(Reason::EngineFailed));
            publish(&scan, key, Place { has_ended: true, stopped, ..scan.place() }).await?;
            scan.finish(outcome?, None).await
        }
    }
}

async fn carry_on(scan: &mut Scan<'_>, key: &str, place: &Place) -> Result<Option<Reason>, Error> {
    let call = scan.call;
    let (io, mut checkpoint) = (call.io, Checkpoint::new(&call.query, call.options)?);
    let mut saved = scan.tally.blank();
    if checkpoint.load(io, &mut scan.walk, call.options, &mut |it| saved.apply(&it.pending)).await?.is_some()
    {
        scan.restore(saved);
        scan.tally.mark_saved();
    } else if place.has_a_ledger() {
        scan.load(place).await?;
        scan.walk.ledger().put_inner(MATCHED, core::mem::take(&mut scan.examiner.counted));
        checkpoint.unsaved = scan.walk.ledger().to_bytes();
    } else {
        // The job was removed, and with it the ids that it had seen.
        return Ok(Some(Reason::Cancelled));
    }
    let (limits, mut stopped) = (Limits::new(call.options, io), None);
    let (mut save_ms, mut publish_ms, mut tallies) = (0, 0, Log::default());
    loop {
        let is_over = stopped.is_some() || scan.walk.has_ended();
        checkpoint.unsaved.extend(scan.walk.ledger().take_changes());
        if is_over || io.steady_ms() >= save_ms {
            let output = Output { delivered: 0, pending: scan.tally.take_changes() };
            checkpoint.save(io, &mut scan.walk, &output).await?;
            if !is_over {
                // It is apart from the place, which a waiting call loads several times a second.
                if io.steady_ms() >= publish_ms {
                    let whole = to_json(&scan.tally.stored());
                    tallies = Log::replace(&call.cursors, &format!("tally:{key}"), whole.as_bytes()).await?;
                    publish_ms = io.steady_ms() + whole.len() as u64 / PUBLISHED_BYTES_PER_MS;
                }
                publish(
                    scan,
                    key,
                    Place { tallies: tallies.clone(), ..scan.place_with(&scan.tally.blank()) },
                )
                .await?;
            }
            save_ms = io.steady_ms() + SAVE_EVERY_MS;
        }
        if is_over {
            return Ok(stopped);
        }
        scan.examiner.counted = scan.walk.ledger().take_inner(MATCHED);
        stopped = scan.step(limits).await;
        scan.walk.ledger().put_inner(MATCHED, core::mem::take(&mut scan.examiner.counted));
    }
}

async fn publish(scan: &Scan<'_>, key: &str, place: Place) -> Result<(), Error> {
    let place = Place { is_job: true, ..place };
    scan.call.cursors.store(key.into(), to_json(&place).as_bytes(), place.expires_ms).await
}
