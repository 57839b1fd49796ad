//! `lastpage init --openapi`

use crate::cli::Keys;
use crate::files::{self, unusable};
use crate::log::Log;
use crate::source::{SHARED_AUTH, assignment};
use crate::{Engine, Exit, Refusal};
use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Map, json};
use serde_saphyr::{Budget, NonFiniteFloatPolicy};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const MOST_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "With an OpenAPI description instead of a URL")]
pub struct OpenApi {
    /// The description: Swagger 2.0 or OpenAPI 3.0 or 3.1, as JSON or YAML
    #[arg(long, value_name = "FILE", requires = "out")]
    pub openapi: Option<PathBuf>,
    /// The folder for the source files
    #[arg(long, value_name = "DIR", requires = "openapi", conflicts_with = "url")]
    out: Option<PathBuf>,
    /// Only these operations, by operationId or path; a * at the end stands for any rest
    #[arg(long, value_name = "OPERATION", num_args = 1.., value_delimiter = ',', requires = "openapi", conflicts_with = "url")]
    only: Vec<String>,
    /// Where the API is, in place of the description's `servers`
    #[arg(long, value_name = "URL", requires = "openapi", conflicts_with = "url")]
    base_url: Option<String>,
    /// Replace files of the same name, and lose their edits
    #[arg(long, requires = "openapi", conflicts_with = "url")]
    force: bool,
}

#[derive(Deserialize)]
struct Made {
    shared_auth: Option<String>,
    sources: Vec<Source>,
    skipped: Vec<Skipped>,
}

#[derive(Deserialize)]
struct Source {
    name: String,
    operation: String,
    paging: String,
    detail: String,
    auth_env: Option<String>,
    warning: Option<String>,
    text: String,
}

#[derive(Deserialize)]
struct Skipped {
    operation: String,
    operation_id: Option<String>,
    reason: String,
}

pub fn run(engine: &Engine, log: &Log, command: &OpenApi, keys: &Keys) -> Result<Exit> {
    let (file, folder) =
        command.openapi.as_deref().zip(command.out.as_deref()).context("--openapi needs --out")?;
    let options = options(command, keys)?;
    let made =
        engine.init_openapi(&read_as_json(file)?, &options).with_context(|| file.display().to_string())?;
    let Made { shared_auth, sources, skipped } = serde_json::from_str(&made)?;
    for Skipped { operation, operation_id, reason } in &skipped {
        let id = operation_id.as_ref().map(|id| format!(" ({id})")).unwrap_or_default();
        log.say(&format!("Skipped {operation}{id}: {reason}."));
    }
    if sources.is_empty() {
        return Err(unusable(file, "no list operation was found, so nothing was written."));
    }
    fs::create_dir_all(folder)
        .map_err(|error| unusable(folder, format!("it cannot be used as a folder: {error}")))?;
    let mut written = Vec::new();
    if let Some(text) = shared_auth {
        let path = folder.join(SHARED_AUTH);
        if !save(&path, &text, command.force).map_err(|error| unusable(&path, error))? {
            log.warn(&kept(&path));
        }
    }
    for source in &sources {
        let path = folder.join(format!("{}.toml", source.name));
        if save(&path, &source.text, command.force).map_err(|error| unusable(&path, error))? {
            files::print(&format!(
                "{}: {}, paging {} ({})",
                path.display(),
                source.operation,
                source.paging,
                source.detail
            ))?;
            source.warning.iter().for_each(|warning| log.warn(&format!("{}: {warning}.", path.display())));
            written.push(source);
        } else {
            log.warn(&kept(&path));
        }
    }
    log.say(&summary(&written, sources.len() - written.len(), skipped.len()));
    Ok(Exit::Clean)
}

fn kept(path: &Path) -> String {
    format!("{} differs from what would be written, and was kept. --force replaces it.", path.display())
}

fn options(command: &OpenApi, keys: &Keys) -> Result<String> {
    let Keys { auth_env, headers, .. } = keys;
    if *keys != (Keys { auth_env: auth_env.clone(), headers: headers.clone(), ..Keys::default() }) {
        return Err(Refusal::usage(
            "Of the flags for a URL, only --auth-env and --header go with --openapi.",
        ));
    }
    let header =
        |header| assignment(header, ':', "--header").map(|(name, value)| (name.into(), value.trim().into()));
    let headers = headers.iter().map(String::as_str).map(header).collect::<Result<Map<_, _>>>()?;
    Ok(json!({"only": command.only, "base_url": command.base_url, "auth_env": auth_env, "headers": headers, "share_auth": true})
        .to_string())
}

fn read_as_json(file: &Path) -> Result<String> {
    if file.to_string_lossy().contains("://") {
        return Err(Refusal::usage("--openapi takes a file. Download the description first."));
    }
    let text = files::read_text(file, MOST_BYTES)?;
    if text.trim_start_matches('\u{feff}').trim_start().starts_with('{') {
        return Ok(text);
    }
    // The size of the file bounds what is written out. The defaults still bound what aliases add.
    let mut budget = Budget::default();
    (budget.max_events, budget.max_nodes, budget.max_depth) = (usize::MAX, usize::MAX, 128);
    budget.enforce_alias_anchor_ratio = false;
    let options = serde_saphyr::options! {
        budget: Some(budget),
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
    };
    // A `Value` in between would refuse numbers over 64 bits, which generators write as bounds.
    let mut json = Vec::new();
    let converted = serde_saphyr::with_deserializer_from_str_with_options(&text, options, |yaml| {
        let json = &mut serde_json::Serializer::new(&mut json);
        serde_transcode::transcode(yaml, json).map_err(serde::de::Error::custom)
    });
    converted.map_err(|error| unusable(file, yaml_fault(&error.to_string())))?;
    Ok(String::from_utf8(json)?)
}

/// The reader names a line for each level around the fault, and gives advice that is meant for programmers.
fn yaml_fault(message: &str) -> String {
    let (cause, places) = message.split_once(" at line ").unwrap_or((message, ""));
    let cause = match cause.starts_with("budget breached") || cause.contains("limit exceeded") {
        true => "it nests too deeply, or its aliases expand too far",
        false => [", set ", "; use ", " (defined"]
            .iter()
            .fold(cause, |cause, rest| cause.split(rest).next().unwrap_or(cause)),
    };
    let line = places.split_once(',').map(|(line, _)| format!("line {line}: ")).unwrap_or_default();
    format!("{line}it cannot be read as YAML: {}.", cause.replace(char::is_control, " "))
}

/// False if another file is in the way. A link is never written through.
fn save(path: &Path, text: &str, force: bool) -> io::Result<bool> {
    if path.is_file() && fs::read(path)? == text.as_bytes() {
        return Ok(true);
    }
    match path.symlink_metadata() {
        Ok(_) if force => fs::remove_file(path)?,
        Ok(_) => return Ok(false),
        Err(_) => {}
    }
    File::create_new(path)?.write_all(text.as_bytes()).map(|()| true)
}

fn summary(written: &[&Source], kept: usize, skipped: usize) -> String {
    let count = |paging| written.iter().filter(|source| source.paging == paging).count();
    let mut lines = vec![format!(
        "Sources written: {}. Files kept: {kept}. Operations skipped: {skipped}.",
        written.len()
    )];
    if count("guessed") > 0 {
        lines.push(format!("Paging is a guess in {}: test with `lastpage doctor`.", count("guessed")));
    }
    if count("unknown") > 0 {
        lines.push(format!(
            "Paging is unknown in {}: only the first page is read, until you set `[paging]`.",
            count("unknown")
        ));
    }
    let variables: BTreeSet<_> = written.iter().filter_map(|source| source.auth_env.as_deref()).collect();
    if !variables.is_empty() {
        lines.push(format!("Put the credential in {}.", Vec::from_iter(variables).join(", ")));
    }
    lines.join("\n")
}
