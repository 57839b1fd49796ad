//! The matches' counts and totals, by the values of some fields.

use super::Examiner;
use super::totals::Total;
use crate::question::field::is_cut;
use crate::question::plan::{Plan, SortKey};
use crate::question::reading::Reading;
use crate::question::scale::{Kept, Scale};
use alloc::collections::BTreeMap;
use lastpage_formats::json::{Json, Type};
use lastpage_formats::period::Unit;
use lastpage_formats::prelude::*;
use lastpage_formats::reach::Reach;
use lastpage_formats::{sort_by, to_json};
use lastpage_source::digest;
use lastpage_source::projection::fit;
use serde::{Deserialize, Serialize};

pub const MOST_KEPT: usize = 100_000;
/// Several keys that are each a list would otherwise put one record in countless groups.
const MOST_OF_A_RECORD: usize = 10_000;
const VALUE_BYTES: usize = 200;
/// A group is known by its values as JSON, joined by one of these. JSON holds neither unescaped.
const NEXT_VALUE: &str = "\n";
const DIGEST: &str = "\t";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Groups {
    pub kept: BTreeMap<String, Group>,
    /// Matches of the groups that there was no room for.
    pub uncounted: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Group {
    pub count: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub totals: Vec<Total>,
    /// The log has it as it is.
    #[serde(skip)]
    pub is_saved: bool,
}

impl Groups {
    pub fn count(&mut self, key: &str, aggregates: usize) {
        if let Some(group) = self.kept.get_mut(key) {
            (group.count, group.is_saved) = (group.count + 1, false);
        } else if self.kept.len() < MOST_KEPT {
            self.kept.insert(
                key.into(),
                Group {
                    count: 1,
                    totals: (0..aggregates).map(|_| Total::default()).collect(),
                    is_saved: false,
                },
            );
        } else {
            self.uncounted += 1;
        }
    }

    pub fn total(&mut self, key: &str, aggregate: usize) -> Option<&mut Total> {
        self.kept.get_mut(key)?.totals.get_mut(aggregate)
    }

    pub fn changes(&self) -> Self {
        let mut kept = BTreeMap::new();
        for (key, Group { count, totals, .. }) in self.kept.iter().filter(|(_, group)| !group.is_saved) {
            let totals = totals.iter().map(Total::changes).collect();
            kept.insert(key.clone(), Group { count: *count, totals, is_saved: false });
        }
        Self { kept, uncounted: self.uncounted }
    }

    pub fn mark_saved(&mut self) {
        for group in self.kept.values_mut().filter(|group| !group.is_saved) {
            group.is_saved = true;
            group.totals.iter_mut().for_each(Total::mark_saved);
        }
    }

    pub fn apply(&mut self, changes: Self) {
        self.uncounted = changes.uncounted;
        for (key, later) in changes.kept {
            if let Some(group) = self.kept.get_mut(&key) {
                group.count = later.count;
                Total::apply_each(&mut group.totals, later.totals);
            } else {
                self.kept.insert(key, later);
            }
        }
    }

    /// In the plan's order, or else the largest first; and whether the values had an order to put them in.
    pub fn sorted(&self, plan: &Plan) -> (Vec<(&str, &Group)>, bool) {
        let mut scales = vec![Scale::default(); plan.order.len()];
        let sort_keys = |(key, group): (&String, &Group)| -> Vec<Kept> {
            let value = |by| match by {
                SortKey::GroupKey(at) => values(key).nth(at).map(Into::into),
                SortKey::Aggregate(at) => {
                    group.totals.get(at).map(|total| total.value(plan.aggregates[at].function))
                }
                SortKey::Count | SortKey::Field(_) => Some(group.count.to_string()),
            };
            plan.order.iter().map(|order| value(order.by).unwrap_or_default().into()).collect()
        };
        let mut groups: Vec<_> = self.kept.iter().map(|entry| (entry, sort_keys(entry))).collect();
        for (_, keys) in &groups {
            scales.iter_mut().zip(keys).for_each(|(scale, key)| scale.note(&key.0));
        }
        sort_by(&mut groups, &|((_, left), left_keys), ((_, right), right_keys)| {
            super::items::compare(plan, &scales, left_keys, right_keys).then(right.count.cmp(&left.count))
        });
        let groups = groups.into_iter().map(|((key, group), _)| (key.as_str(), group));
        (groups.collect(), scales.iter().all(|scale| scale.is_sound()))
    }
}

fn values(key: &str) -> impl Iterator<Item = &str> {
    key.split(NEXT_VALUE).filter_map(|value| value.split(DIGEST).next())
}

/// A group's value as JSON, which for several keys is a list.
pub fn shown_value(key: &str) -> String {
    let joined = values(key).collect::<Vec<_>>().join(",");
    if key.contains(NEXT_VALUE) { format!("[{joined}]") } else { joined }
}

/// The groups of a record: one for each element of a list, and null if it has no value. The flag
/// says that it may belong to others too.
pub fn keys_of<'j, 'r>(
    examiner: &Examiner,
    record: &'j Json<'r>,
    reach: &mut Reach<'j, 'r>,
) -> (Vec<String>, bool) {
    let (mut keys, mut is_undecided) = (Vec::new(), false);
    for (at, group_key) in examiner.plan.group_keys.iter().enumerate() {
        let reach = examiner.values(group_key.field, record, reach);
        let mut values: Vec<_> =
            reach.values.iter().filter_map(|found| value_key(found.value, group_key.unit)).collect();
        let is_unclear = values.len() < reach.values.len() || is_cut(reach);
        values.extend((values.is_empty() && !is_unclear).then(|| "null".into()));
        sort_by(&mut values, &Ord::cmp);
        values.dedup();
        is_undecided |= is_unclear || keys.len().saturating_mul(values.len()) > MOST_OF_A_RECORD;
        let joined =
            keys.iter().flat_map(|key| values.iter().map(move |value| format!("{key}{NEXT_VALUE}{value}")));
        keys = if at == 0 { values } else { joined.take(MOST_OF_A_RECORD).collect() };
    }
    (keys, is_undecided)
}

/// The value as it is shown. A long one is cut, so a digest keeps it apart from others.
fn value_key(value: &Json, unit: Option<Unit>) -> Option<String> {
    let raw = value.raw();
    Some(match (value.kind(), unit) {
        (Type::Null, _) => raw.into(),
        (_, Some(unit)) => to_json(&Reading::of(value).time()?.name_in(unit)?),
        (Type::String, _) if raw.len() <= VALUE_BYTES && !raw.contains('\\') => raw.into(),
        // 10.0 is in the group of 10.
        (Type::Number, _) if raw.len() < 20 && !raw.contains(['e', 'E']) => {
            Reading::of(value).identity().into()
        }
        _ => match fit(value, VALUE_BYTES) {
            cut if cut.contains("\"_trimmed\"") => format!("{cut}{DIGEST}{}", digest(raw)),
            whole => whole,
        },
    })
}
