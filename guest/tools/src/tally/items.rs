//! The matches that a scan will show: the first ones, or the first in some order.

use super::Examiner;
use crate::question::field::is_cut;
use crate::question::plan::{Plan, SortKey};
use crate::question::reading::Reading;
use crate::question::scale::{Kept, Scale};
use core::cmp::Ordering;
use lastpage_formats::json::Json;
use lastpage_formats::prelude::*;
use lastpage_formats::reach::Reach;
use lastpage_formats::sort_by;
use lastpage_source::projection::{project, select};
use serde::{Deserialize, Serialize};

pub const MOST_KEPT: usize = 100_000;
pub const MOST_KEPT_BYTES: usize = 24_000_000;
/// An item that was asked for may fill half of a result. An example has to leave room for two more.
const ITEM_BYTES: usize = 12_000;
const EXAMPLE_BYTES: usize = 2000;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Items {
    pub kept: Vec<Item>,
    /// For each term of the order.
    pub scales: Vec<Scale>,
    bytes: usize,
    /// This many items at the front are in order, and what would come after them has been let go.
    cutoff: Option<usize>,
    /// This many items at the front are in the log as they are.
    #[serde(skip)]
    pub saved: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Item {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<Kept>,
}

impl Item {
    fn bytes(&self) -> usize {
        self.text.len() + self.keys.iter().map(|key| key.0.text.len()).sum::<usize>()
    }
}

impl Items {
    pub fn offer<'j, 'r>(&mut self, examiner: &Examiner, record: &'j Json<'r>, reach: &mut Reach<'j, 'r>) {
        let plan = &examiner.plan;
        let most = plan.most_items.min(MOST_KEPT);
        let is_sorted = plan.group_keys.is_empty() && !plan.order.is_empty();
        if !is_sorted && (self.kept.len() >= most || self.cutoff.is_some()) {
            return;
        }
        let mut keys = Vec::new();
        self.scales.resize_with(plan.order.len(), Scale::default);
        for (order, scale) in plan.order.iter().zip(&mut self.scales) {
            if let SortKey::Field(slot) = order.by {
                let key = Reading::of(&only_value(examiner.values(slot, record, reach))).into_owned();
                scale.note(&key);
                keys.push(Kept(key));
            }
        }
        let last = self.cutoff.and_then(|cutoff| self.kept.get(cutoff.checked_sub(1)?));
        if last.is_some_and(|last| compare(plan, &self.scales, &keys, &last.keys).is_ge()) {
            return self.scales.iter_mut().for_each(Scale::commit);
        }
        let text = match &plan.select {
            Some(fields) => select(examiner.query, fields, record, ITEM_BYTES),
            None => {
                project(examiner.query, record, if plan.shows_examples { EXAMPLE_BYTES } else { ITEM_BYTES })
            }
        };
        let item = Item { text, keys };
        self.bytes += item.bytes();
        self.kept.push(item);
        // Letting twice as many gather before each sort keeps the sorting cheap.
        let slack = if is_sorted { 2 } else { 1 };
        if self.kept.len() > slack * most || self.bytes > slack * MOST_KEPT_BYTES {
            self.settle(plan);
        }
    }

    pub fn changes(&self) -> Self {
        Self { kept: self.kept[self.saved..].to_vec(), scales: self.scales.clone(), ..*self }
    }

    /// The changed items come after the first `unchanged`.
    pub fn apply(&mut self, mut changes: Self, unchanged: usize) {
        self.kept.truncate(unchanged);
        self.kept.append(&mut changes.kept);
        *self = Self { kept: core::mem::take(&mut self.kept), ..changes };
    }

    /// Sorts the items, and lets go of those past the limit or the bounds. Ties stay as they came.
    pub fn settle(&mut self, plan: &Plan) {
        self.saved = 0;
        let scales = &self.scales;
        sort_by(&mut self.kept, &|left, right| compare(plan, scales, &left.keys, &right.keys));
        let (before, most) = (self.kept.len(), self.cutoff.unwrap_or(plan.most_items.min(MOST_KEPT)));
        self.kept.truncate(most);
        self.bytes = self.kept.iter().map(Item::bytes).sum();
        while self.bytes > MOST_KEPT_BYTES {
            self.bytes -= self.kept.pop().map_or(0, |item| item.bytes());
        }
        if self.kept.len() < before {
            self.cutoff = Some(self.kept.len());
            self.scales.iter_mut().for_each(Scale::commit);
        }
    }
}

/// A record has no one place in an order if the field has several values, or may have.
fn only_value<'r>(reach: &Reach<'_, 'r>) -> Json<'r> {
    Json::trusted(match reach.values[..] {
        _ if is_cut(reach) => "[]",
        [] => "null",
        [only] => only.value.raw(),
        _ => "[]",
    })
}

pub fn compare(plan: &Plan, scales: &[Scale], left: &[Kept], right: &[Kept]) -> Ordering {
    let terms = plan.order.iter().zip(scales).zip(left.iter().zip(right));
    let mut orders =
        terms.map(|((order, scale), (left, right))| scale.compare(&left.0, &right.0, order.is_descending));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}
