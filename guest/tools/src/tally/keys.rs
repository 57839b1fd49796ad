//! Sets of values, kept as hashes: the keys of a relation, and the values that `count_distinct` has met.

use crate::question::condition::Truth;
use crate::question::field::is_cut;
use crate::question::reading::{Meaning, Reading};
use alloc::collections::BTreeSet;
use lastpage_formats::prelude::*;
use lastpage_formats::reach::Reach;
use lastpage_walk::report::Reason;
use lastpage_walk::seal::{decode, encode};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_128;

pub const MOST_KEPT: usize = 500_000;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Keys {
    #[serde(serialize_with = "write", deserialize_with = "read")]
    hashes: BTreeSet<u128>,
    /// Some were unfit to be keys, were not in their record, or found no room.
    pub is_partial: bool,
    /// Those that the log lacks. None if it has none of them.
    #[serde(skip)]
    unsaved: Option<Vec<u128>>,
}

/// What the other side of a relation hands in. This is a stored format.
#[derive(Serialize, Deserialize)]
pub struct Side {
    pub source: String,
    pub keys: Keys,
    /// The verdict of its walk.
    pub reason: Reason,
    pub statement: String,
    pub is_authoritative: bool,
    /// Some of the keys may be of records that were not asked for.
    pub may_be_false: bool,
}

impl Side {
    pub fn is_whole(&self) -> bool {
        self.reason == Reason::EndReached && !self.keys.is_partial
    }
}

impl Keys {
    /// Says whether the value is new.
    pub fn add(&mut self, value: &Reading) -> bool {
        let hash = hash(value);
        let is_new = self.hashes.insert(hash);
        if is_new && let Some(unsaved) = &mut self.unsaved {
            unsaved.push(hash);
        }
        is_new
    }

    pub fn changes(&self) -> Self {
        let mut hashes = BTreeSet::new();
        match &self.unsaved {
            Some(unsaved) => hashes.extend(unsaved),
            None => hashes.extend(&self.hashes),
        }
        Self { hashes, is_partial: self.is_partial, unsaved: None }
    }

    pub fn mark_saved(&mut self) {
        self.unsaved = Some(Vec::new());
    }

    pub fn apply(&mut self, changes: Self) {
        self.hashes.extend(&changes.hashes);
        self.is_partial = changes.is_partial;
    }

    pub fn has(&self, value: &Reading) -> bool {
        self.hashes.contains(&hash(value))
    }

    pub fn len(&self) -> usize {
        self.hashes.len()
    }

    pub fn add_all(&mut self, reach: &Reach) {
        self.is_partial |= is_cut(reach);
        for value in reach.values.iter().map(|found| Reading::of(found.value)) {
            match value.meaning {
                Meaning::Blank => {}
                Meaning::Compound => self.is_partial = true,
                _ if self.len() < MOST_KEPT => drop(self.add(&value)),
                _ => self.is_partial |= !self.has(&value),
            }
        }
    }

    /// Whether a field is among these keys or, if negated, is not.
    pub fn holds(&self, reach: &Reach, is_negated: bool) -> Truth {
        let truths =
            reach.values.iter().map(|found| Reading::of(found.value)).map(|value| match value.meaning {
                Meaning::Blank => Truth::No,
                Meaning::Compound => Truth::Undecided,
                _ if self.has(&value) => Truth::Yes,
                _ => Truth::No,
            });
        Truth::of_field(truths.fold(Truth::at_first(reach), Truth::max), reach, is_negated)
    }
}

fn hash(value: &Reading) -> u128 {
    xxh3_128(value.identity().as_bytes())
}

fn write<S: Serializer>(hashes: &BTreeSet<u128>, serializer: S) -> Result<S::Ok, S::Error> {
    encode(&hashes.iter().flat_map(|hash| hash.to_le_bytes()).collect::<Vec<_>>()).serialize(serializer)
}

fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeSet<u128>, D::Error> {
    let bytes =
        decode(&String::deserialize(deserializer)?).ok_or_else(|| serde::de::Error::custom("not base64"))?;
    let mut hashes = BTreeSet::new();
    hashes.extend(bytes.as_chunks().0.iter().map(|hash| u128::from_le_bytes(*hash)));
    Ok(hashes)
}
