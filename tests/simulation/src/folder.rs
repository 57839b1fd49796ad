//! A receipt's folder in memory. The fuzz targets use this file too.

use lastpage_guest::Event;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

pub const SUMS: &str = "SHA256SUMS";

#[derive(Clone, Default, PartialEq)]
pub struct Folder(pub BTreeMap<String, String>);

/// The engine only compares these, so any hash will do.
fn hash(text: &str) -> String {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

impl Folder {
    /// Answers a `load` of `FILE/sha256` or `FILE/OFFSET/LENGTH`.
    pub fn load(&self, key: &str) -> Event {
        let words: Vec<_> = key.split('/').collect();
        let text = self.0.get(words[0]).unwrap_or_else(|| panic!("{key} is no file of a receipt"));
        Event::Loaded(Some(words[1].parse().map_or_else(|_| hash(text), |at: usize| text[at..].into())))
    }

    /// Anyone who alters a receipt can do this too.
    pub fn renew_checksums(&mut self) {
        let sums = self.0.iter().map(|(name, text)| format!("{}  {name}\n", hash(text))).collect();
        self.0.insert(SUMS.into(), sums);
    }
}
