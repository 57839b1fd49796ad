//! A checkpoint file, kept in step with the output file.
//!
//! It is JSON Lines: a header, then one line for each item that the component stored, with the
//! length and checksum that the output had then. Output past the last whole line is set aside on
//! resuming, and fetched again.

use crate::Item;
use crate::driver::Outlet;
use crate::files::{self, unusable};
use crate::log::Log;
use crate::output::{Extent, Output};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

const HEADER: &str = "{\"lastpage_checkpoint\":1}\n";

#[derive(Default, Serialize, Deserialize)]
struct Line {
    key: String,
    value: String,
    out_bytes: u64,
    out_crc32: u32,
}

pub struct Journal {
    /// None for a walk that keeps no checkpoint.
    file: Option<File>,
    pub output: Output,
    /// Where each item's line starts, and its length. With a receipt, the lines hold every page.
    items: HashMap<String, (u64, usize)>,
    /// The checkpoint's whole lines, until it has been cut back to them.
    untrimmed: Option<u64>,
}

impl Journal {
    pub fn open(path: Option<&Path>, out_path: Option<&Path>, log: &Log) -> Result<Self> {
        let Some((path, out_path)) = path.zip(out_path) else {
            return Ok(Self {
                file: None,
                output: Output::open(out_path, log)?,
                items: HashMap::new(),
                untrimmed: None,
            });
        };
        // Windows cannot cut a file that was opened for appending, so each write seeks the end itself.
        let file =
            files::private().append(false).write(true).open(path).map_err(|error| unusable(path, error))?;
        file.try_lock().map_err(|_| unusable(path, "another run is using this checkpoint."))?;
        let (mut reader, mut text) = (BufReader::new(&file), Vec::new());
        reader.by_ref().take(100).read_until(b'\n', &mut text)?;
        if !HEADER.as_bytes().starts_with(&text) {
            let is_newer = text.starts_with(b"{\"lastpage_checkpoint\"");
            return Err(unusable(
                path,
                if is_newer {
                    "it is from a newer release. Upgrade lastpage."
                } else {
                    "it is not a checkpoint."
                },
            ));
        }
        let (mut items, mut last, mut whole) = (HashMap::new(), Line::default(), 0);
        while text.ends_with(b"\n") {
            if whole > 0 {
                last = serde_json::from_slice(&text)
                    .map_err(|_| unusable(path, "the checkpoint is damaged. Remove it to start again."))?;
                items.insert(std::mem::take(&mut last.key), (whole, text.len()));
            }
            whole += text.len() as u64;
            text.clear();
            reader.read_until(b'\n', &mut text)?;
        }
        let extent = Extent { bytes: last.out_bytes, crc32: last.out_crc32 };
        if extent.bytes > 0 && Extent::of(out_path, extent.bytes).ok() != Some(extent) {
            let advice = format!("Name that file with --out, or remove {} to start again.", path.display());
            return Err(unusable(
                out_path,
                format!("it is not the output that the checkpoint wrote. {advice}"),
            ));
        }
        let mut output = Output::open(Some(out_path), log)?;
        if !output.is_regular() {
            return Err(unusable(out_path, "with a checkpoint, --out must be a regular file."));
        }
        if !items.is_empty() {
            output.resume(extent);
        }
        Ok(Self { file: Some(file), output, items, untrimmed: Some(whole) })
    }
}

impl Outlet for Journal {
    fn emit(&mut self, lines: &str) -> Result<()> {
        self.output.write(lines)?;
        // The records must be on disk before a line that counts them can be.
        self.file.iter().try_for_each(|_| self.output.sync())
    }

    fn load(&mut self, key: &str) -> Result<Option<String>> {
        let Some((file, (start, length))) = self.file.as_mut().zip(self.items.remove(key)) else {
            return Ok(None);
        };
        let mut line = vec![0; length];
        file.seek(SeekFrom::Start(start))
            .and_then(|_| file.read_exact(&mut line))
            .context("reading the checkpoint")?;
        Ok(Some(serde_json::from_slice::<Line>(&line).context("the checkpoint has changed")?.value))
    }

    fn store(&mut self, item: &Item) -> Result<()> {
        let (file, extent) = (self.file.as_mut().context("this walk has no checkpoint")?, self.output.extent);
        // This waits for the first write, by which time the component has accepted the checkpoint.
        if let Some(whole) = self.untrimmed.take() {
            files::truncate(file, whole)?;
            file.write_all(if whole == 0 { HEADER.as_bytes() } else { b"" })?;
        }
        let (key, value) = (item.key.clone(), item.value.clone());
        let line = Line { key, value, out_bytes: extent.bytes, out_crc32: extent.crc32 };
        file.seek(SeekFrom::End(0))?;
        file.write_all((serde_json::to_string(&line)? + "\n").as_bytes()).context("writing the checkpoint")
    }
}
