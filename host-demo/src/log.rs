//! Progress on a terminal, the log, and the closing statement. The command writes them to stderr, and
//! the library gives them to the `log` crate.

use crate::cli::{LogFormat, Logging};
use crate::source::Source;
use crate::{Entry, Event};
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant, SystemTime};

const TARGET: &str = "lastpage";
const PROGRESS_EVERY: Duration = Duration::from_millis(250);

#[derive(Clone, Default)]
pub struct Log {
    verbose: bool,
    /// None for the `log` crate.
    format: Option<LogFormat>,
    bar: Option<ProgressBar>,
    hides_queries: bool,
}

/// The fields of a `progress` entry.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub records: u64,
    pub requests: u64,
    approximate_total: Option<u64>,
    verifying: bool,
}

impl Progress {
    pub fn of(entry: &Entry) -> Self {
        serde_json::from_str(&entry.fields).unwrap_or_default()
    }

    pub fn message(&self) -> String {
        let total = self
            .approximate_total
            .map(|total| format!(" of about {}", HumanCount(total)))
            .unwrap_or_default();
        let verifying = if self.verifying { ", verifying" } else { "" };
        format!(
            "{}{total} records, {} requests{verifying}",
            HumanCount(self.records),
            HumanCount(self.requests)
        )
    }
}

/// Picks the entries that are worth a notification of progress.
#[derive(Default)]
pub struct Pacer(Option<(Instant, u64)>);

impl Pacer {
    /// A client must see progress increase, and only the count of requests always does.
    pub fn due(&mut self, entry: &Entry) -> Option<Progress> {
        let is_due = |progress: &Progress| {
            self.0.is_none_or(|(at, requests)| at.elapsed() >= PROGRESS_EVERY && progress.requests > requests)
        };
        let progress = (entry.level == "progress").then(|| Progress::of(entry)).filter(is_due)?;
        self.0 = Some((Instant::now(), progress.requests));
        Some(progress)
    }
}

/// Text from elsewhere, without the codes that a terminal would obey.
pub fn printable(text: &str) -> String {
    let escape =
        |c: char| if c.is_control() && c != '\n' { c.escape_default().collect() } else { String::from(c) };
    text.chars().map(escape).collect()
}

impl Log {
    pub fn new(flags: &Logging, shows_progress: bool) -> Self {
        let shows_progress =
            shows_progress && flags.log_format == LogFormat::Text && std::io::stderr().is_terminal();
        let style = || {
            ProgressStyle::with_template("{spinner} {msg} ({elapsed})")
                .unwrap_or_else(|_| ProgressStyle::default_spinner())
        };
        let bar = shows_progress.then(|| ProgressBar::new_spinner().with_style(style()));
        Self { verbose: flags.verbose, format: Some(flags.log_format), bar, hides_queries: false }
    }

    /// A credential that was typed into a source may be in any URL of its walk.
    pub fn about(&self, source: &Source) -> Self {
        Self { hides_queries: source.about.written_secret.is_some(), ..self.clone() }
    }

    pub fn entry(&self, entry: &Entry) {
        match (entry.level.as_str(), &self.bar) {
            ("progress", Some(bar)) => {
                if bar.message().is_empty() {
                    bar.enable_steady_tick(Duration::from_millis(120));
                }
                bar.set_message(Progress::of(entry).message());
            }
            ("progress", None) => {}
            (level, _) => {
                self.write(level, &entry.message, serde_json::from_str(&entry.fields).unwrap_or_default())
            }
        }
    }

    pub fn fetched(&self, request: &str, outcome: &Event, took: Duration) {
        if !self.verbose && !log::log_enabled!(target: TARGET, log::Level::Debug) {
            return;
        }
        let outcome = match outcome {
            Event::Response(response) => json!(response.status),
            Event::Failed(error) => json!(error.code),
            _ => json!("cancelled"),
        };
        let ms = took.as_millis();
        let request =
            request.split_once('?').filter(|_| self.hides_queries).map_or(request, |(path, _)| path);
        self.write(
            "debug",
            &format!("{request}: {outcome} in {ms} ms"),
            json!({"outcome": outcome, "ms": ms}),
        );
    }

    pub fn warn(&self, message: &str) {
        self.write("warn", message, Value::Null);
    }

    pub fn error(&self, message: &str) {
        self.clear();
        self.write("error", message, Value::Null);
    }

    /// A line for people, with no label.
    pub fn say(&self, message: &str) {
        self.clear();
        self.write("notice", message, Value::Null);
    }

    /// Keeps the progress line out of the way of other output to the terminal.
    pub fn aside<T>(&self, write: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    pub fn clear(&self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }

    fn write(&self, level: &str, message: &str, fields: Value) {
        let Some(format) = self.format else {
            return log::log!(target: TARGET, level.parse().unwrap_or(log::Level::Info), "{}", printable(message));
        };
        let line = match (format, level) {
            (_, "info" | "debug") if !self.verbose => return,
            (LogFormat::Text, "notice") => printable(message),
            (LogFormat::Text, "warn") => format!("warning: {}", printable(message)),
            (LogFormat::Text, _) => format!("{level}: {}", printable(message)),
            (LogFormat::Json, _) => {
                let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
                let mut line = Map::from_iter(
                    [("time", time.as_str()), ("level", level), ("message", message)]
                        .map(|(name, text)| (name.into(), text.into())),
                );
                line.extend(fields.as_object().cloned().unwrap_or_default());
                Value::from(line).to_string()
            }
        };
        // There is nowhere left to report a closed stderr.
        let _ = self.aside(|| writeln!(std::io::stderr(), "{line}"));
    }
}
