//! `LASTPAGE_HOME`, and the key under which the component seals its state.

use crate::Refusal;
use anyhow::{Context, Result};
use base64::Engine;
use std::io::Write;
use std::path::PathBuf;
use std::{env, fs};

const SHORTEST_KEY: usize = 32;

fn path() -> Option<PathBuf> {
    let named = env::var_os("LASTPAGE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    named.or_else(|| Some(dirs::data_dir()?.join("lastpage")))
}

/// The folder, made for its owner alone if it is not there yet.
pub fn folder() -> Result<PathBuf> {
    let path = path().context("there is no data folder. Set LASTPAGE_HOME")?;
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(&path).with_context(|| format!("LASTPAGE_HOME ({})", path.display()))?;
    Ok(path)
}

pub fn new_key() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(anyhow::Error::msg)?;
    Ok(base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(bytes))
}

/// The key, without making one. Where there is none yet, nothing has been sealed.
pub fn existing_key() -> Option<String> {
    let is_set = env::var("LASTPAGE_KEY").is_ok_and(|key| !key.is_empty());
    (is_set || path()?.join("key").exists()).then(key)?.ok()
}

pub fn key() -> Result<String> {
    if let Some(key) = env::var("LASTPAGE_KEY").ok().filter(|key| !key.is_empty()) {
        return long_enough(&key, "LASTPAGE_KEY");
    }
    let folder = folder()?;
    let path = folder.join("key");
    if !path.exists() {
        let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
        draft.write_all(new_key()?.as_bytes())?;
        draft.as_file().sync_all()?;
        // Of two processes that start together, one wins, and both read its key.
        drop(draft.persist_noclobber(&path));
    }
    let place = path.display().to_string();
    long_enough(fs::read_to_string(&path).context(place.clone())?.trim(), &place)
}

fn long_enough(key: &str, place: &str) -> Result<String> {
    let advice =
        || Refusal::usage(format!("{place} must hold a secret of at least {SHORTEST_KEY} characters."));
    Some(key.to_owned()).filter(|key| key.len() >= SHORTEST_KEY).ok_or_else(advice)
}
