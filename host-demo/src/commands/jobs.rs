//! `lastpage jobs`

use super::walk_options;
use crate::cli::Walk;
use crate::folder::NewReceipt;
use crate::grants::Grants;
use crate::jobs::{Job, JobStore, Presence, Task, Worker, room};
use crate::log::{Log, Progress};
use crate::output::{Output, is_closed_pipe};
use crate::report::ReportFile;
use crate::source::Source;
use crate::{Engine, Exit, Refusal, files, home};
use anyhow::{Context, Result};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

const MOST_TIME: &str = "7d";

#[derive(clap::Subcommand)]
pub enum Jobs {
    /// Queue a walk, and print its id
    Submit {
        /// When the job ends, write a new folder from which somebody else can check the verdict
        #[arg(long, value_name = "FOLDER")]
        receipt: Option<PathBuf>,
        #[command(flatten)]
        walk: Box<Walk>,
    },
    /// Run queued jobs, and take over those whose worker has died
    Work {
        /// Exit once no job is queued or running
        #[arg(long)]
        until_idle: bool,
        /// Go on with jobs although their credentials have changed: they are the same accounts'
        #[arg(long)]
        same_account: bool,
    },
    /// Show every job
    List {
        /// Print JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// Show how far a job is
    Status {
        id: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write a job's records and its verdict, as `collect` does. Exits 3 until the job has ended
    Result {
        id: String,
        /// Write the records here instead of to stdout
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Write the report here, as JSON
        #[arg(long, value_name = "FILE")]
        report: Option<PathBuf>,
    },
    /// Stop a job, and keep its records
    Cancel { id: String },
    /// Queue a job again, to go on where it stopped
    Retry {
        id: String,
        /// Go on although its credential has changed: it is the same account's
        #[arg(long)]
        same_account: bool,
        /// For a job that writes a receipt: a new folder, for one that covers all its runs
        #[arg(long, value_name = "FOLDER")]
        receipt: Option<PathBuf>,
    },
    /// Delete jobs that have ended, with their records
    Remove {
        #[arg(value_name = "ID", required_unless_present = "older_than")]
        ids: Vec<String>,
        /// Every job that ended at least this long ago, such as 30d
        #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, conflicts_with = "ids")]
        older_than: Option<Duration>,
    },
}

pub fn run(engine: &Engine, log: &Log, command: &Jobs) -> Result<Exit> {
    // These are the ways out of a full disk, and need a little room themselves.
    let _lent = matches!(command, Jobs::Cancel { .. } | Jobs::Remove { .. }).then(room::lend);
    let store = JobStore::open()?;
    if let Jobs::Remove { .. } = command {
        Presence::sweep(&store);
    }
    let refuse =
        |job: &Job, advice: &str| Err(Refusal::usage(format!("Job {} is {}. {advice}", job.id, job.state)));
    match command {
        Jobs::Submit { receipt, walk } => {
            let task =
                Task { receipt: receipt.as_deref().map(new_folder).transpose()?, ..task(engine, walk)? };
            files::print(&store.submit(&task, None)?)?
        }
        Jobs::Work { until_idle, same_account } => {
            let mut worker = Worker::new(engine, &store, log)?;
            worker.same_account = *same_account;
            work(&worker, *until_idle)?
        }
        Jobs::List { json } => list(&store.list()?, *json)?,
        Jobs::Status { id, json: true } => files::print(&status(&store.get(id)?).to_string())?,
        Jobs::Status { id, json: false } => files::print(&describe(&store.get(id)?))?,
        Jobs::Result { id, out, report } => {
            return result(&store, log, id, out.as_deref(), report.as_deref());
        }
        Jobs::Cancel { id } => {
            let job = store.get(id)?;
            if store.ask_to_cancel(&job.id)? {
                // If no worker has it, winding it up here gives it its report.
                Worker::new(engine, &store, log)?.work(Some(&job.id), true)?;
            }
            files::print(&describe(&store.get(id)?))?;
        }
        Jobs::Retry { id, same_account, receipt } => {
            let job = store.get(id)?;
            match (&job.task.receipt, receipt) {
                (None, Some(_)) => {
                    return refuse(&job, "It was begun without a receipt, and has kept no exchanges.");
                }
                (Some(earlier), _) if job.has_ended() && job.state != "complete" => {
                    let folder = new_folder(receipt.as_ref().unwrap_or(earlier)).context("--receipt")?;
                    store.set_receipt(&job.id, &folder)?
                }
                _ => {}
            }
            if !store.retry(&job.id, *same_account)? {
                return refuse(&job, "Only one that is incomplete, cancelled or failed can be retried.");
            }
        }
        Jobs::Remove { older_than: Some(age), .. } => {
            log.say(&format!("Jobs removed: {}.", store.remove_older_than(*age)?))
        }
        Jobs::Remove { ids, .. } => {
            for job in ids.iter().map(|id| store.get(id)).collect::<Result<Vec<_>>>()? {
                if !store.remove(&job.id)? && !job.has_ended() {
                    return refuse(&job, "Cancel it first.");
                }
            }
        }
    }
    Ok(Exit::Clean)
}

fn new_folder(receipt: &Path) -> Result<PathBuf> {
    NewReceipt::require_unused(receipt)?;
    Ok(std::path::absolute(receipt)?)
}

/// Checks now all that needs no credential, so that a mistake does not wait in the queue.
fn task(engine: &Engine, walk: &Walk) -> Result<Task> {
    let source = Source::open(engine, &walk.source, &walk.keys)?;
    if let Some(name) = &source.about.written_secret {
        return Err(Refusal::usage(format!(
            "`{name}` seems to hold a credential, and a job stores none. Name its variable in `auth`, or with --auth-env."
        )));
    }
    let mut options = walk_options(walk)?;
    (options["checkpoint"], options["max_time"]) =
        (true.into(), walk.max_time.as_deref().unwrap_or(MOST_TIME).into());
    let task = Task::new(&source, options.clone(), walk.grants.as_deref())?;
    options["key"] = home::key()?.into();
    engine.collect(&source.text, &source.options(options))?;
    source.grant(walk.grants.as_deref().map(Grants::read).transpose()?.as_ref().map(|file| file.of("")))?;
    Ok(task)
}

/// Ctrl-C hands the job back as it stands, for the next worker.
fn work(worker: &Worker, until_idle: bool) -> Result<()> {
    let name = worker.name.clone();
    ctrlc::set_handler(move || {
        let released = Worker::stand_down(&name);
        std::process::exit(if released.is_ok() && !until_idle { Exit::Clean } else { Exit::Failure } as i32)
    })?;
    worker.work(None, until_idle)
}

fn time(ms: i64) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(ms.unsigned_abs())).to_string()
}

fn status(job: &Job) -> Value {
    let (verdict, count) =
        (job.verdict().unwrap_or_default(), |name| job.progress[name].as_u64().unwrap_or(0));
    json!({
        "version": 1,
        "id": job.id,
        "source": job.task.name,
        "kind": if job.task.is_scan() { "scan" } else { "collect" },
        "state": job.state,
        "submitted_at": time(job.submitted_ms),
        "updated_at": time(job.updated_ms),
        "records": count("records"),
        "pages": count("pages"),
        "requests": count("requests"),
        "approximate_total": job.progress["approximate_total"],
        "reason": verdict["reason"],
        "statement": verdict["statement"],
        "problem": job.problem,
    })
}

fn progress(job: &Job) -> String {
    let progress = serde_json::from_value::<Progress>(job.progress.clone()).unwrap_or_default();
    if job.has_ended() {
        format!("{} records", indicatif::HumanCount(progress.records))
    } else {
        progress.message()
    }
}

fn describe(job: &Job) -> String {
    let waits = match job.wait_ms() {
        _ if job.is_paused() => Some("It is paused until its scan is polled again.".into()),
        _ if job.waits_for_a_worker() => Some("It waits for `lastpage jobs work`.".into()),
        0 => None,
        ms => {
            Some(format!("It waits for the provider, for about {} s more.", ms.unsigned_abs().div_ceil(1000)))
        }
    };
    let verdict = job.verdict().unwrap_or_default();
    let head = format!("Job {} ({}) is {}: {}.", job.id, job.task.name, job.state, progress(job));
    [Some(head.as_str()), waits.as_deref(), verdict["statement"].as_str(), job.problem.as_deref()]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("\n")
}

fn list(jobs: &[Job], as_json: bool) -> Result<()> {
    let width = jobs.iter().map(|job| job.task.name.len()).fold("SOURCE".len(), usize::max);
    let row = |[id, source, state, submitted, progress]: [&str; 5]| {
        files::print(&format!("{id:12}  {source:width$}  {state:10}  {submitted:20}  {progress}"))
    };
    if as_json {
        return jobs.iter().try_for_each(|job| files::print(&status(job).to_string()));
    }
    row(["ID", "SOURCE", "STATE", "SUBMITTED", "PROGRESS"])?;
    jobs.iter().try_for_each(|job| {
        row([&job.id, &job.task.name, &job.state, &time(job.submitted_ms), &progress(job)])
    })
}

fn result(store: &JobStore, log: &Log, id: &str, out: Option<&Path>, report: Option<&Path>) -> Result<Exit> {
    files::require_distinct([Some(store.path.as_path()), out, report])?;
    let mut job = store.get(id)?;
    // An earlier verdict must not pass for this job's.
    report.filter(|path| path.is_file()).map(|path| ReportFile::create(Some(path))).transpose()?;
    // It stays locked until the report is written, so that the two cannot be one file.
    let mut output = job.has_ended().then(|| Output::open(out, log)).transpose()?;
    if let Some(output) = &mut output {
        let mut written = Ok(());
        job = store.read_out(&job.id, |records| {
            written = if records.is_empty() { Ok(()) } else { output.write(records) };
            written.is_ok()
        })?;
        let answer = job.result.as_ref().filter(|_| job.task.is_scan());
        match written.and_then(|()| answer.map_or(Ok(()), |answer| output.write(&format!("{answer}\n")))) {
            Err(error) if is_closed_pipe(&error) => return Ok(Exit::Incomplete),
            written => written.and_then(|()| output.finish(job.state == "complete"))?,
        }
    }
    let (Some(result), Some(verdict)) = (&job.result, job.verdict()) else {
        log.say(&format!("{}\nThere is no verdict.", describe(&job)));
        return Ok(Exit::Incomplete);
    };
    ReportFile::create(report)?.write(&serde_json::from_str(result)?)?;
    job.problem.iter().for_each(|problem| log.warn(problem));
    log.say(verdict["statement"].as_str().unwrap_or_default());
    Ok(if verdict["complete"] == true { Exit::Clean } else { Exit::Incomplete })
}
