//! Fingerprints of records. They are stored, so none of these hashes may change.

use crate::ledger::{Key, Space, Words};
use lastpage_formats::json::{Json, Type, one_line};
use lastpage_formats::path::Path;
use lastpage_formats::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

/// Parts of the names of fields that every edit changes.
const EDIT_MARKS: [&[u8]; 7] = [b"pdated", b"odified", b"dited", b"ersion", b"evision", b"etag", b"xpires"];
/// Fields that say what kind of thing a record is, which an edit does not change.
const KINDS: [&str; 5] = ["type", "kind", "object", "__typename", "resourceType"];
/// Below this depth a value is hashed as text, so that nesting cannot overflow the stack.
const DEEPEST_FIELDS: u32 = 8;

#[derive(Debug, Clone, Copy)]
pub struct Print {
    /// Of the id, or of the content if there is no id.
    pub key: Key,
    pub content: u32,
    pub has_id: bool,
}

impl Print {
    pub fn of(record: &Json, id: &[Path]) -> Self {
        let only_name = if let [only] = id { only.only_name() } else { None };
        let (content, named) = read_fields(record, only_name);
        let id = match only_name {
            Some(_) => named.and_then(|part| part_key(&Json::trusted(part))),
            None => id_key(&record.unopened(), id),
        };
        let key = id.unwrap_or_else(|| Key::new(Space::Content, one_line(record.raw()).as_bytes()));
        Self { key, content: content as u32, has_id: id.is_some() }
    }

    /// Knows a record with no id by its fields and not by its text, since some servers write the fields
    /// in another order each time.
    pub(crate) fn ignore_field_order(&mut self, record: &Json) {
        if !self.has_id {
            self.key = Key::new(Space::Content, &unordered_hash(record, DEEPEST_FIELDS).to_le_bytes());
            self.content = self.key.short();
        }
    }

    /// One hash of several records, whatever their order.
    pub(crate) fn sum(prints: &[Self], of_content_too: bool) -> u64 {
        let hash = |print: &Self| {
            print.key.hash().wrapping_mul(if of_content_too { u64::from(print.content) << 1 | 1 } else { 1 })
        };
        prints.iter().map(hash).fold(0, u64::wrapping_add)
    }
}

/// A hash of the record that is the same whatever the order of its fields, and the `wanted` field.
fn read_fields<'a>(record: &Json<'a>, wanted: Option<&str>) -> (u64, Option<&'a str>) {
    if record.kind() != Type::Object {
        return (xxh3_64(record.raw().as_bytes()), None);
    }
    let (mut sum, mut found) = (0_u64, None);
    record.each_raw_child(
        #[inline(always)]
        |name, value| {
            sum = sum.wrapping_add(xxh3_64(value.as_bytes()).wrapping_mul(xxh3_64(name.as_bytes()) | 1));
            if let Some(wanted) = wanted
                && wanted.len() == name.len()
                && wanted == name
            {
                found = Some(value);
            }
        },
    );
    (sum ^ sum >> 32, found)
}

fn unordered_hash(value: &Json, depth: u32) -> u128 {
    if depth == 0 || !matches!(value.kind(), Type::Object | Type::Array) {
        return xxh3_128_with_seed(one_line(value.raw()).as_bytes(), 0);
    }
    let (mut sum, mut index) = (u128::from(value.kind() == Type::Array), 0);
    value.each_raw_child(|name, child| {
        index += 1;
        let place = if value.kind() == Type::Array { index } else { xxh3_64(name.as_bytes()) };
        let child = unordered_hash(&Json::trusted(child), depth - 1);
        sum = sum.wrapping_add(xxh3_128_with_seed(&child.to_le_bytes(), place));
    });
    sum
}

/// A fingerprint of a few records: of which they are, and of what they hold. This is a stored format.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    ids: u64,
    contents: u64,
}

impl Mark {
    pub fn of(prints: &[Print]) -> Self {
        prints.iter().fold(Self::default(), |mark, print| Self {
            ids: mark.ids.rotate_left(1) ^ print.key.hash(),
            contents: mark.contents << 32 | u64::from(print.content),
        })
    }

    pub fn of_last_two(prints: &[Print]) -> Self {
        Self::of(&prints[prints.len().saturating_sub(2)..])
    }

    pub fn matches(self, other: Self, in_content_too: bool) -> bool {
        self.ids == other.ids && (self.contents == other.contents || !in_content_too)
    }
}

/// None unless every part is there: half an id could pass one record off as another.
fn id_key(record: &Json, id: &[Path]) -> Option<Key> {
    let mut keys = id.iter().map(|path| part_key(path.find(record)?));
    let first = keys.next()??;
    keys.try_fold(first, |key, part| {
        let hash = part?.hash();
        Some(key.derive(Space::OtherId, hash as u32).derive(Space::OtherId, (hash >> 32) as u32))
    })
}

fn part_key(part: &Json) -> Option<Key> {
    let space = if part.kind() == Type::String { Space::TextId } else { Space::OtherId };
    (!part.is_blank()).then(|| Key::new(space, part.text().as_bytes()))
}

/// `str::contains` prepares each search, which takes many times as long as searching so short a text.
fn has_an_edit_mark(mut name: &[u8]) -> bool {
    while let [first, second, _, _, ..] = *name {
        for mark in &EDIT_MARKS {
            if mark[0] == first && mark[1] == second && name.starts_with(mark) {
                return true;
            }
        }
        name = &name[1..];
    }
    false
}

/// One byte for the kind of a record, then one for each of eleven fields, and zeros if it has fewer.
#[derive(Clone, Copy)]
pub struct Fields(pub Words);

impl Fields {
    /// The fields are chosen by the hashes of their names, so that their order does not matter.
    pub fn of(record: &Json) -> Self {
        let mut fields = vec![(0, 0)];
        record.each_raw_child(|name, value| {
            if KINDS.contains(&name) {
                fields[0].1 ^= xxh3_64(value.as_bytes()) as u8;
            }
            if !has_an_edit_mark(name.as_bytes()) {
                let name = xxh3_64(name.as_bytes());
                fields.push((name, ((name ^ xxh3_64(value.as_bytes())) % 255 + 1) as u8));
            }
        });
        fields.sort_unstable();
        let byte = |at: usize| fields.get(at).map_or(0, |(_, byte)| *byte);
        Self([0, 4, 8].map(|at| u32::from_le_bytes([at, at + 1, at + 2, at + 3].map(byte))))
    }

    fn bytes(self) -> impl Iterator<Item = u8> {
        self.0.into_iter().flat_map(u32::to_le_bytes).skip(1).filter(|byte| *byte != 0)
    }

    pub fn mostly_differ(self, earlier: Self) -> bool {
        let kept = self.bytes().filter(|byte| earlier.bytes().any(|other| other == *byte)).count();
        kept * 2 < self.bytes().count() || self.0[0] as u8 != earlier.0[0] as u8
    }
}
