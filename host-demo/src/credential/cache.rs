//! The files of the gate's token cache, in `tokens` under `LASTPAGE_HOME`. The packages share them.

use crate::{files, home};
use anyhow::{Context, Result};
use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

/// An entry that this process has locked, until it is dropped or the process ends.
pub struct Entry {
    path: PathBuf,
    _lock: File,
}

impl Entry {
    /// None if another has the lock.
    pub fn lock(name: &str) -> Result<Option<Self>> {
        let folder = home::folder()?.join("tokens");
        let path = folder.join(name);
        let lock =
            fs::create_dir_all(&folder).and_then(|()| files::private().open(path.with_extension("lock")));
        let lock = lock.with_context(|| folder.display().to_string())?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            locked => Ok(Some(locked.map(|()| Self { path, _lock: lock })?)),
        }
    }

    pub fn read(&self) -> Result<Option<String>> {
        match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => Ok(Some(
                String::from_utf8_lossy(&read.with_context(|| self.path.display().to_string())?).into(),
            )),
        }
    }

    /// A crash leaves the old text or the new, whole.
    pub fn write(&self, text: &str) -> Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(self.path.with_file_name(""))?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(&self.path)?;
        Ok(())
    }
}
