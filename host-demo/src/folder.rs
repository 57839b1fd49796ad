//! Lets a run read and write the files of a folder, by the keys that wit/lastpage.wit gives under `replay`.

use crate::files::{self, unusable};
use anyhow::{Context, Result, bail, ensure};
use aws_lc_rs::digest;
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const LONGEST_LINE: u64 = 130 << 20;

pub struct Folder {
    /// A folder, or else a file that stands for whichever is asked for.
    path: PathBuf,
    /// Each file that is being read, and how far.
    readers: HashMap<String, (Box<dyn BufRead + Send>, u64)>,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        path.read_dir().map_err(|error| unusable(path, error))?;
        Ok(Self::at(path))
    }

    pub fn at(path: &Path) -> Self {
        Self { path: path.into(), readers: HashMap::new() }
    }

    /// A link could lead out of the folder, and a pipe might never end.
    fn file(&self, name: &str) -> Result<File> {
        let path = if self.path.is_dir() { self.path.join(name) } else { self.path.clone() };
        match fs::symlink_metadata(&path) {
            Ok(metadata) if metadata.is_file() => Ok(File::open(path)?),
            Ok(_) => bail!("it is not a regular file"),
            Err(error) if error.kind() == io::ErrorKind::NotFound => bail!("it is missing"),
            Err(error) => Err(error.into()),
        }
    }

    pub fn load(&mut self, key: &str) -> Result<String> {
        match key.split('/').collect::<Vec<_>>()[..] {
            [name, "sha256"] => self.sha256(name),
            [name, offset, length] => self.read(name, offset.parse()?, length.parse()?),
            _ => bail!("`{key}` names no part of a file"),
        }
    }

    fn sha256(&self, name: &str) -> Result<String> {
        let (mut file, mut hash, mut block) =
            (self.file(name)?, digest::Context::new(&digest::SHA256), vec![0; 1 << 18]);
        while let length @ 1.. = file.read(&mut block)? {
            hash.update(&block[..length]);
        }
        Ok(hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
    }

    fn read(&mut self, name: &str, offset: u64, length: u64) -> Result<String> {
        let mut reader = match self.readers.remove(name) {
            Some((reader, position)) if position == offset => reader,
            _ if name.ends_with(".gz") => {
                let mut reader = BufReader::new(MultiGzDecoder::new(self.file(name)?));
                io::copy(&mut reader.by_ref().take(offset), &mut io::sink())?;
                Box::new(reader)
            }
            _ => {
                let mut file = self.file(name)?;
                file.seek(SeekFrom::Start(offset))?;
                Box::new(BufReader::new(file))
            }
        };
        let mut bytes = Vec::with_capacity(length.min(1 << 20) as usize * 2);
        reader.by_ref().take(length).read_to_end(&mut bytes)?;
        if !bytes.ends_with(b"\n") {
            let rest = reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes)?;
            ensure!((rest as u64) < LONGEST_LINE, "a line is over the limit of {} MiB", LONGEST_LINE >> 20);
        }
        self.readers.insert(name.into(), (reader, offset + bytes.len() as u64));
        String::from_utf8(bytes).ok().context("it is not UTF-8 text")
    }

    /// Gzip streams that follow one another are read as one.
    pub fn append(&self, name: &str, text: &str) -> Result<()> {
        let mut file = files::private().open(self.path.join(name))?;
        if name.ends_with(".gz") {
            let mut packer = GzEncoder::new(file, Compression::new(2));
            return Ok(packer.write_all(text.as_bytes()).and_then(|()| packer.try_finish())?);
        }
        Ok(file.write_all(text.as_bytes())?)
    }
}

/// A receipt that is being written. It has another name until it is whole.
pub struct NewReceipt {
    partial: TempDir,
    path: PathBuf,
}

impl NewReceipt {
    pub fn require_unused(path: &Path) -> Result<()> {
        let is_empty = path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if path.symlink_metadata().is_ok_and(|found| !(found.is_dir() && is_empty)) {
            return Err(unusable(path, "it exists, and a receipt is never overwritten. Name a new folder."));
        }
        Ok(())
    }

    pub fn begin(path: &Path) -> Result<Self> {
        Self::require_unused(path)?;
        let path = std::path::absolute(path)?;
        let (parent, mut builder) = (path.parent().unwrap_or(&path), tempfile::Builder::new());
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let partial =
            fs::create_dir_all(parent).and_then(|()| builder.prefix(".partial-receipt-").tempdir_in(parent));
        Ok(Self { partial: partial.map_err(|error| unusable(&path, error))?, path })
    }

    pub fn folder(&self) -> Folder {
        Folder::at(self.partial.path())
    }

    /// Gives it its name, and says whether the run had finished it.
    pub fn finish(self) -> Result<bool> {
        if !self.partial.path().join("SHA256SUMS").exists() {
            return Ok(false);
        }
        for entry in self.partial.path().read_dir()? {
            files::private().open(entry?.path())?.sync_all()?;
        }
        let partial = self.partial.keep();
        let why = || format!("{}: the receipt is left in {}", self.path.display(), partial.display());
        fs::rename(&partial, &self.path).with_context(why).map(|()| true)
    }
}
