//! Where records go: stdout, or a file that has one writer and is checked before a verdict is given of it.

use crate::driver::Outlet;
use crate::files;
use crate::log::Log;
use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// The length and CRC-32 of what a file should hold.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Extent {
    pub bytes: u64,
    pub crc32: u32,
}

impl Extent {
    fn add(&mut self, content: &[u8]) {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.crc32);
        hasher.update(content);
        *self = Self { bytes: self.bytes + content.len() as u64, crc32: hasher.finalize() };
    }

    /// Of a file's first bytes.
    pub fn of(path: &Path, most_bytes: u64) -> io::Result<Self> {
        let mut reader = BufReader::with_capacity(1 << 18, File::open(path)?.take(most_bytes));
        let mut extent = Self::default();
        while let block @ [_, ..] = reader.fill_buf()? {
            let length = block.len();
            extent.add(block);
            reader.consume(length);
        }
        Ok(extent)
    }
}

pub struct Output {
    /// None for stdout.
    file: Option<(File, PathBuf)>,
    /// A device or a pipe has nothing to lock, cut or check.
    is_regular: bool,
    pub extent: Extent,
    is_resumed: bool,
    /// The file has not been touched yet.
    is_as_found: bool,
    log: Log,
}

impl Output {
    /// Leaves the file as it is until there is something to write.
    pub fn open(path: Option<&Path>, log: &Log) -> Result<Self> {
        let file = path.map(|path| anyhow::Ok((files::open_alone(path)?, path.to_owned()))).transpose()?;
        let is_regular = file.as_ref().is_some_and(|(file, _)| file.metadata().is_ok_and(|it| it.is_file()));
        let (extent, log) = (Extent::default(), log.clone());
        Ok(Self { file, is_regular, extent, is_resumed: false, is_as_found: true, log })
    }

    /// Goes on from what a checkpoint counts.
    pub fn resume(&mut self, extent: Extent) {
        (self.extent, self.is_resumed) = (extent, true);
    }

    /// A checkpoint's walk has got no record in this run.
    pub fn has_only_earlier_records(&self) -> bool {
        self.is_resumed && self.is_as_found
    }

    /// Whether the file begins with these bytes. If so, it goes on from them.
    pub fn resume_if_it_holds(&mut self, extent: Extent) -> bool {
        let regular = self.file.as_ref().filter(|_| self.is_regular);
        let found = regular.and_then(|(_, path)| Extent::of(path, extent.bytes).ok());
        self.resume(found.filter(|found| *found == extent).unwrap_or_default());
        found == Some(extent)
    }

    pub fn is_regular(&self) -> bool {
        self.is_regular
    }

    pub fn write(&mut self, text: &str) -> Result<()> {
        self.cut(self.extent.bytes > 0)?;
        match &mut self.file {
            Some((file, _)) => file.write_all(text.as_bytes()),
            None => {
                self.log.aside(|| io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()))
            }
        }
        .context("writing the records")?;
        if self.is_regular {
            self.extent.add(text.as_bytes());
        }
        Ok(())
    }

    pub fn sync(&self) -> Result<()> {
        self.file.iter().try_for_each(|(file, _)| file.sync_data()).context("writing the records")
    }

    /// Makes the file end where our records do. The rest is lost, unless it is to be kept.
    pub fn cut(&mut self, keeps_the_rest: bool) -> Result<()> {
        let Some((file, path)) = self.file.as_ref().filter(|_| self.is_regular) else { return Ok(()) };
        let (length, ours) = (file.metadata()?.len(), self.extent.bytes);
        if !std::mem::take(&mut self.is_as_found) {
            ensure!(length == ours, meddled(path));
        } else if length > ours {
            // This is a page that a crash left unaccounted for, or else somebody's own lines.
            if keeps_the_rest {
                let (mut rest, kept) = (File::open(path)?, files::beside(path, ".cut"));
                rest.seek(SeekFrom::Start(ours))?;
                io::copy(&mut rest, &mut files::open_output(&kept)?)?;
                let (path, kept) = (path.display(), kept.display());
                self.log.warn(&format!(
                    "{path} has lines that the checkpoint does not count. They are moved to {kept}."
                ));
            }
            files::truncate(file, ours)?;
        }
        Ok(())
    }

    /// Fails unless the file holds exactly our records. With none, only a complete walk replaces it.
    pub fn finish(&mut self, is_complete: bool) -> Result<()> {
        if is_complete || self.extent.bytes > 0 {
            // The file may be newer than the checkpoint, even if that counts no record.
            self.cut(self.is_resumed)?;
            if let Some((_, path)) = self.file.as_ref().filter(|_| self.is_regular) {
                ensure!(Extent::of(path, u64::MAX).ok() == Some(self.extent), meddled(path));
            }
        }
        Ok(())
    }
}

fn meddled(path: &Path) -> String {
    format!(
        "{}: something else changed or removed it during the run, so it does not hold the records.",
        path.display()
    )
}

impl Outlet for Output {
    fn emit(&mut self, lines: &str) -> Result<()> {
        self.write(lines)
    }
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
