//! A walk's verdict, as a type and as a file.

use crate::files;
use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;
use std::fs::File;
use std::io::Write;
use std::path::Path;

/// Whether a walk gave every record, and if not, why. Later releases may add words to each field
/// that holds one.
#[derive(Clone, Debug, Deserialize)]
#[must_use = "the records may be incomplete"]
#[non_exhaustive]
pub struct Report {
    /// Every record that was in scope for the whole walk was delivered exactly once.
    pub complete: bool,
    /// `end_reached` if it is complete. Otherwise `page_limit`, `request_failed`, `drift` or the like.
    pub reason: String,
    /// The verdict for people and models.
    pub statement: String,
    /// Why a request failed, if one did, such as `unauthorized` or `rate_limited`.
    pub cause: Option<String>,
    /// What was seen that makes an assumption doubtful, such as `round_count`.
    pub caveats: Vec<String>,
    /// False for a source in a shadow rollout.
    pub authoritative: bool,
    /// How much was fetched and delivered.
    pub counts: Counts,
    /// The largest total that the provider gave.
    pub approximate_total: Option<u64>,
    /// Where the next round starts, if the source has a bookmark and the walk is complete.
    pub bookmark: Option<String>,
    /// The whole report, with its scope and evidence.
    #[serde(skip)]
    pub json: Value,
    /// The walk was cancelled because the program that read its records had closed the pipe.
    #[serde(skip)]
    pub(crate) reader_has_left: bool,
}

/// The counts of a [`Report`].
#[derive(Clone, Copy, Debug, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// Records delivered. It is not the source's total.
    pub distinct: u64,
    /// Pages taken in.
    pub pages: u64,
    /// Also retries, probes and pages that were read again.
    pub requests: u64,
    /// Ids that came again with the same content, and were dropped.
    pub duplicates: u64,
    /// Ids that came again with other content.
    pub revised: u64,
    /// How often the walk began again.
    pub restarts: u64,
}

impl Report {
    pub(crate) fn of(json: Value) -> Result<Self> {
        let fields = Self::deserialize(&json).context("reading the report")?;
        Ok(Self { json, ..fields })
    }
}

pub struct ReportFile(Option<File>);

impl ReportFile {
    /// Empties the file at once, so that a run that dies leaves no earlier verdict behind.
    pub fn create(path: Option<&Path>) -> Result<Self> {
        let file = path.map(files::open_alone).transpose()?;
        file.iter().try_for_each(|file| files::truncate(file, 0))?;
        Ok(Self(file))
    }

    pub fn write(self, report: &Value) -> Result<()> {
        self.0
            .into_iter()
            .try_for_each(|mut file| file.write_all(format!("{report:#}\n").as_bytes()))
            .context("writing the report")
    }
}
