//! A tally as a cursor or a job keeps it, in this release's form and in the first release's.

use super::Tally;
use super::groups::Group;
use super::items::Item;
use super::seen::Seen;
use crate::cursor;
use crate::question::condition::Condition;
use crate::question::reading::{Meaning, Reading};
use alloc::collections::BTreeMap;
use lastpage_formats::json::Json;
use lastpage_formats::prelude::*;
use lastpage_formats::{from_stored, prune, to_json, to_value};
use lastpage_source::Error;
use serde::Deserialize;
use serde_json::Value;

const VERSION: u64 = 2;

/// The form with no version, which knew only `where` and one `group_by`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct First {
    conditions: Vec<Condition>,
    group_by: Option<String>,
    matches: u64,
    examples: Vec<String>,
    groups: BTreeMap<String, u64>,
    uncounted: u64,
    seen: Vec<FirstSeen>,
}

#[derive(Deserialize)]
struct FirstSeen {
    present: bool,
    values: Vec<String>,
}

impl Tally {
    pub fn stored(&self) -> Value {
        let mut stored = to_value(self);
        prune(&mut stored, &to_value(&Self::default()));
        stored["version"] = VERSION.into();
        stored
    }

    pub fn restore(stored: &Value) -> Result<Self, Error> {
        let tally = match stored.get("version") {
            None => from_stored::<First>(stored).map(Self::from),
            Some(version) => from_stored(stored).filter(|_| *version == VERSION),
        };
        tally.ok_or_else(|| cursor::expired("This cursor is from another release."))
    }
}

impl From<First> for Tally {
    fn from(first: First) -> Self {
        let is_compared_as_before = |Condition { op, value, .. }: &Condition| {
            !op.orders() && !matches!(Reading::of(&Json::trusted(&to_json(value))).meaning, Meaning::Time(_))
        };
        let mut tally = Self {
            has_old_comparisons: !first.conditions.iter().all(is_compared_as_before),
            ..Self::default()
        };
        (tally.question.all_of, tally.question.group_by) = (first.conditions, Vec::from_iter(first.group_by));
        (tally.counts.matches, tally.groups.uncounted) = (first.matches, first.uncounted);
        tally.items.kept = first.examples.into_iter().map(|text| Item { text, keys: Vec::new() }).collect();
        tally
            .groups
            .kept
            .extend(first.groups.into_iter().map(|(key, count)| (key, Group { count, ..Group::default() })));
        for FirstSeen { present, values } in first.seen {
            let mut seen = Seen::default();
            (seen.is_present, seen.is_apt, seen.is_hit, seen.values) =
                (present, first.matches > 0, first.matches > 0, values);
            tally.seen.push(seen);
        }
        tally
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first(op: &str) -> Tally {
        let stored = serde_json::json!({
            "conditions": [{"field": "n", "op": op, "value": 5}], "group_by": "state", "matches": 2,
            "examples": ["{\"id\":1}"], "groups": {"\"open\"": 2}, "uncounted": 0, "sampled": 0, "names": [],
            "seen": [{"present": true, "types": ["number"], "has_other_than_times": true, "values": ["5"]}],
        });
        Tally::restore(&Tally::restore(&stored).unwrap().stored()).unwrap()
    }

    #[test]
    fn the_first_form_keeps_its_question_and_its_counts() {
        let tally = first("eq");
        assert_eq!((tally.question.all_of.len(), &tally.question.group_by[..]), (1, &["state".into()][..]));
        assert_eq!(
            (tally.counts.matches, tally.groups.kept["\"open\""].count, tally.items.kept.len()),
            (2, 2, 1)
        );
        assert_eq!((tally.has_old_comparisons, first("lt").has_old_comparisons), (false, true));
    }
}
