//! Reading and writing the user's files, with errors that name them.

use crate::Refusal;
use anyhow::Result;
use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

pub fn unusable(path: &Path, cause: impl std::fmt::Display) -> anyhow::Error {
    Refusal::usage(format!("{}: {cause}", path.display()))
}

pub fn read_text(path: &Path, most_bytes: u64) -> Result<String> {
    let mut bytes = Vec::new();
    let file = File::open(path).map_err(|error| unusable(path, error))?;
    // A pipe has no length until it is read.
    let length = file.metadata().map_or(0, |metadata| metadata.len());
    if length <= most_bytes {
        file.take(most_bytes + 1).read_to_end(&mut bytes).map_err(|error| unusable(path, error))?;
    }
    if length.max(bytes.len() as u64) > most_bytes {
        return Err(unusable(path, format!("it is over the limit of {} MiB.", most_bytes >> 20)));
    }
    String::from_utf8(bytes)
        .map_err(|_| unusable(path, "it is not UTF-8 text. Save it as UTF-8 (in Excel, \"CSV UTF-8\")."))
}

/// Opens for writing at the end without emptying, so that a later refusal has cost nothing.
#[cfg(not(windows))]
pub fn open_output(path: &Path) -> Result<File> {
    OpenOptions::new().append(true).create(true).open(path).map_err(|error| unusable(path, error))
}

/// Opens for writing at the end without emptying, and keeps other writers out. Windows cannot cut a
/// file that was opened for appending.
#[cfg(windows)]
pub fn open_output(path: &Path) -> Result<File> {
    use std::os::windows::fs::OpenOptionsExt;
    use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_DELETE, FILE_SHARE_READ};
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(false).share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE);
    let mut file = options.open(path).map_err(|error| unusable(path, error))?;
    if file.metadata().is_ok_and(|it| it.is_file()) {
        file.seek(SeekFrom::End(0))?;
    }
    Ok(file)
}

/// As `open_output`, for a file that must have one writer. The lock also catches one file under two
/// names in one command. Some file systems have no locks. On Windows a lock would keep out our own
/// readers, and opening the file has done the same job.
pub fn open_alone(path: &Path) -> Result<File> {
    let file = open_output(path)?;
    let can_be_locked = cfg!(not(windows)) && file.metadata().is_ok_and(|it| it.is_file());
    if can_be_locked && matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        return Err(unusable(path, "another run is writing this file, or it is named for two purposes."));
    }
    Ok(file)
}

/// Writing then goes on at the new end. A device or a pipe has nothing to cut.
pub fn truncate(mut file: &File, length: u64) -> io::Result<()> {
    if file.metadata().is_ok_and(|it| it.is_file()) {
        file.set_len(length)?;
        file.seek(SeekFrom::End(0))?;
    }
    Ok(())
}

/// Options that create a file for its owner alone. On Windows it gets the rights of its folder.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).append(true).create(true);
    options
}

/// Refuses a command that would write over one of its own files.
pub fn require_distinct<'a>(paths: impl IntoIterator<Item = Option<&'a Path>>) -> Result<()> {
    let mut seen: Vec<PathBuf> = Vec::new();
    for path in paths.into_iter().flatten().filter(|path| path.is_file() || !path.exists()) {
        let resolved = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        if seen.contains(&resolved) {
            return Err(unusable(path, "it is named for two purposes. Use a file for each."));
        }
        seen.push(resolved);
    }
    Ok(())
}

/// A receipt's folder appears only at the end, and holds nothing but the receipt.
pub fn require_outside<'a>(
    folder: Option<&Path>,
    paths: impl IntoIterator<Item = Option<&'a Path>>,
) -> Result<()> {
    let Some(folder) = folder.map(std::path::absolute).transpose()? else { return Ok(()) };
    let is_inside = |path: &&Path| std::path::absolute(path).is_ok_and(|path| path.starts_with(&folder));
    let inside = paths.into_iter().flatten().find(is_inside);
    inside.map_or(Ok(()), |path| Err(unusable(path, "it cannot be inside the receipt's folder.")))
}

/// The path with more added to its name.
pub fn beside(path: &Path, ending: &str) -> PathBuf {
    [path.as_os_str(), ending.as_ref()].join(std::ffi::OsStr::new("")).into()
}

/// Writes a result to stdout. A reader that has gone away is no error.
pub fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// The file itself, or a folder's TOML and JSON files in the order of their names, apart from `except`.
pub fn sources_at(path: &Path, except: Option<&Path>) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let except = except.and_then(|file| file.canonicalize().ok());
    let is_source = |file: &PathBuf| {
        let is_hidden = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_excepted = except.is_some() && file.canonicalize().ok() == except;
        file.extension().is_some_and(|kind| kind == "toml" || kind == "json")
            && !is_hidden
            && !file.is_dir()
            && !is_excepted
    };
    let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<_> = entries.map_err(|error| unusable(path, error))?;
    files.retain(is_source);
    files.sort();
    if files.is_empty() { Err(unusable(path, "it has no .toml or .json file.")) } else { Ok(files) }
}
