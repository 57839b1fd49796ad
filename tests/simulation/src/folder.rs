//! Folders in memory, for the operations that read a receipt's files.

use crate::host::Surroundings;
use lastpage_guest::{Error, Event, Platform, Run, Step};
use serde_json::Value;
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

/// The result of an operation that may only read `folders`, and all that it emits.
pub fn read(
    operation: fn(Box<dyn Platform>, &str) -> Result<Run, Error>,
    folders: &[(&str, &Folder)],
) -> (Value, String) {
    let mut run = operation(Box::<Surroundings>::default(), "{}").expect("valid options");
    let (mut event, mut emitted) = (Event::Proceed, String::new());
    loop {
        match run.advance(std::mem::replace(&mut event, Event::Proceed)) {
            Step::Load(key) => {
                let (name, key) = key.split_once('/').expect("a folder");
                event = folders.iter().find(|(it, _)| *it == name).expect("a given folder").1.load(key);
            }
            Step::Emit(text) => emitted += &text,
            Step::Log(_) => {}
            Step::Done(result) => return (serde_json::from_str(&result).unwrap_or_default(), emitted),
            other => panic!("reading a receipt takes the step {other:?}"),
        }
    }
}
