//! Reads a receipt's files through the host. Only the names here are ever asked for, so nothing in a
//! receipt can lead outside its folder.

use lastpage_formats::bytes::line_break;
use lastpage_formats::from_json;
use lastpage_formats::prelude::*;
use lastpage_source::Error;
use lastpage_walk::run::Io;
pub use lastpage_walk::tape::{EXCHANGES, STEPS};
use serde_json::Value;

pub const FACTS: &str = "receipt.json";
pub const PAGE: &str = "index.html";
pub const RECORDS: &str = "records.jsonl";
pub const REPORT: &str = "report.json";
pub const SOURCE: &str = "source.json";
pub const SUMS: &str = "SHA256SUMS";
pub const TABLE: &str = "records.csv";
/// All but the checksums themselves.
pub const FILES: [&str; 8] = [EXCHANGES, PAGE, FACTS, TABLE, RECORDS, REPORT, SOURCE, STEPS];

const CHUNK_BYTES: usize = 256 << 10;
/// For the files that are read whole.
const MOST_BYTES: usize = 8 << 20;

#[derive(Clone, Copy)]
pub struct Folder<'a> {
    pub io: &'a Io,
    /// As the host knows it.
    pub name: &'static str,
}

impl<'a> Folder<'a> {
    fn error(self, code: &'static str, file: &str, why: &str) -> Error {
        let which = if ["old", "new"].contains(&self.name) {
            format!(" of the {} receipt", self.name)
        } else {
            "".into()
        };
        Error::new(code, format!("{file}{which}: {}.", why.trim_end_matches('.')))
    }

    /// The receipt does not hold together.
    pub fn mismatch(self, file: &str, why: &str) -> Error {
        self.error("receipt_mismatch", file, why)
    }

    /// The folder is no receipt that we can read.
    pub fn refusal(self, file: &str, why: &str) -> Error {
        self.error("bad_receipt", file, why)
    }

    pub async fn sha256(self, file: &str) -> Result<String, Error> {
        let hash = self.io.load(format!("{}/{file}/sha256", self.name)).await;
        let unusable =
            |error: Error| self.refusal(file, &format!("{}, so this is no whole receipt", error.message));
        Ok(hash.map_err(unusable)?.unwrap_or_default())
    }

    /// Whole lines, from `offset` on.
    pub async fn read(self, file: &str, offset: u64, length: usize) -> Result<String, Error> {
        let text = self.io.load(format!("{}/{file}/{offset}/{length}", self.name)).await;
        Ok(text.map_err(|error| self.mismatch(file, &error.message))?.unwrap_or_default())
    }

    async fn whole(self, file: &str) -> Result<String, Error> {
        let text = self.read(file, 0, MOST_BYTES).await?;
        if text.len() < MOST_BYTES {
            Ok(text)
        } else {
            Err(self.refusal(file, "it is over the limit of 8 MiB"))
        }
    }

    pub async fn json(self, file: &str) -> Result<Value, Error> {
        let value = from_json::<Value>(&self.whole(file).await?).ok().filter(Value::is_object);
        value.ok_or_else(|| self.mismatch(file, "it is not a JSON object"))
    }

    pub async fn check_sums(self, files: &[&str]) -> Result<(), Error> {
        self.sha256(SUMS).await?;
        let sums = self.whole(SUMS).await?;
        for file in files {
            // `sha256sum` may put a star or a folder before the name.
            let is_it = |(_, name): &(&str, &str)| name.trim_start_matches([' ', '*', '.', '/']) == *file;
            let listed = sums.lines().filter_map(|line| line.split_once(' ')).find(is_it);
            let actual = self.sha256(file).await?;
            let (listed, _) =
                listed.ok_or_else(|| self.mismatch(SUMS, &format!("it does not list {file}")))?;
            if !listed.eq_ignore_ascii_case(&actual) {
                return Err(self.mismatch(file, "it has changed: its checksum is not the one in SHA256SUMS"));
            }
        }
        Ok(())
    }

    pub fn open(self, file: &'static str) -> Reader<'a> {
        Reader { folder: self, file, chunk: String::new(), used: 0, offset: 0, line: 0 }
    }
}

/// Reads a file from its start.
pub struct Reader<'a> {
    folder: Folder<'a>,
    file: &'static str,
    chunk: String,
    used: usize,
    /// Of the next byte.
    pub offset: u64,
    /// How many lines have been read.
    pub line: u64,
}

impl Reader<'_> {
    pub async fn has_more(&mut self) -> Result<bool, Error> {
        if self.used == self.chunk.len() {
            self.chunk = String::new();
            (self.chunk, self.used) = (self.folder.read(self.file, self.offset, CHUNK_BYTES).await?, 0);
        }
        Ok(!self.chunk.is_empty())
    }

    /// The next line of the chunk that `has_more` has loaded, with its line feed.
    pub fn next_line(&mut self) -> &str {
        let rest = &self.chunk[self.used..];
        let length = line_end(rest);
        (self.used, self.offset, self.line) =
            (self.used + length, self.offset + length as u64, self.line + 1);
        &rest[..length]
    }

    /// Says what is wrong with the line that was read last.
    pub fn mismatch(&self, why: &str) -> Error {
        self.folder.mismatch(self.file, &format!("line {}: {why}", self.line))
    }

    /// Fails unless the file goes on with these lines.
    pub async fn expect(&mut self, mut lines: &str) -> Result<(), Error> {
        while !lines.is_empty() {
            let has_more = self.has_more().await?;
            // `memcmp` goes a byte at a time in WebAssembly, and this goes by words.
            let line = self.next_line();
            let is_it = has_more && memchr::arch::all::is_prefix(lines.as_bytes(), line.as_bytes());
            let rest = lines.get(line.len()..).filter(|_| is_it);
            lines = rest.ok_or_else(|| self.mismatch("the exchanges give another record here"))?;
        }
        Ok(())
    }

    /// Fails unless the file ends here. `what` is what its lines are.
    pub async fn expect_end(&mut self, what: &str) -> Result<(), Error> {
        if !self.has_more().await? {
            return Ok(());
        }
        self.next_line();
        Err(self.mismatch(&format!("the walk has no such {what}")))
    }
}

fn line_end(text: &str) -> usize {
    let mut from = 0;
    while let Some(at) = line_break(text, from) {
        from = at + 1;
        if text.as_bytes()[at] == b'\n' {
            return from;
        }
    }
    text.len()
}
