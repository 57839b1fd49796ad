//! Sums, means, extremes and counts of distinct values.

use super::keys::{self, Keys};
use crate::question::plan::Function;
use crate::question::reading::{Meaning, Reading};
use crate::question::scale::{Kept, Scale};
use lastpage_formats::decimal::Decimal;
use lastpage_formats::json::Json;
use lastpage_formats::prelude::*;
use lastpage_source::projection::fit;
use serde::{Deserialize, Serialize};

const VALUE_BYTES: usize = 200;

/// What is known of all the values of one aggregate. It decides the certainty of the total of
/// all matches, and of each group's.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Column {
    /// Some values were not seen, or there was no room for them.
    pub is_partial: bool,
    has_non_numbers: bool,
    scale: Scale,
    /// The distinct values that are kept, in all groups together.
    distinct: usize,
}

impl Column {
    pub fn note(&mut self, function: Function, value: &Reading) {
        match function {
            Function::Sum | Function::Avg => {
                self.has_non_numbers |= !matches!(value.meaning, Meaning::Number(_))
            }
            Function::Min | Function::Max => {
                self.scale.note(value);
                self.scale.commit();
            }
            Function::CountDistinct => {}
        }
    }

    pub fn is_readable(&self) -> bool {
        !self.has_non_numbers && self.scale.is_sound()
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Total {
    #[default]
    Empty,
    Sum(Decimal, u64),
    Extreme(Box<Kept>),
    Distinct(Keys),
}

impl Total {
    pub fn add(&mut self, function: Function, value: &Reading, column: &mut Column) {
        match (function, &mut *self, &value.meaning) {
            (Function::Sum | Function::Avg, Self::Sum(sum, count), Meaning::Number(number)) => {
                sum.add(number);
                *count += 1;
            }
            (Function::Sum | Function::Avg, _, Meaning::Number(number)) => {
                *self = Self::Sum(number.clone(), 1)
            }
            (Function::Sum | Function::Avg, ..) => {}
            (Function::CountDistinct, Self::Distinct(keys), _) if column.distinct < keys::MOST_KEPT => {
                column.distinct += usize::from(keys.add(value));
            }
            (Function::CountDistinct, Self::Distinct(keys), _) => column.is_partial |= !keys.has(value),
            (Function::CountDistinct, ..) => {
                *self = Self::Distinct(Keys::default());
                self.add(function, value, column);
            }
            (_, Self::Extreme(best), _)
                if column.scale.compare(value, &best.0, function == Function::Max).is_ge() => {}
            _ => *self = Self::Extreme(Kept(value.clone().into_owned()).into()),
        }
    }

    pub fn changes(&self) -> Self {
        match self {
            Self::Empty => Self::Empty,
            Self::Sum(sum, count) => Self::Sum(sum.clone(), *count),
            Self::Extreme(best) => Self::Extreme(best.clone()),
            Self::Distinct(keys) => Self::Distinct(keys.changes()),
        }
    }

    pub fn mark_saved(&mut self) {
        if let Self::Distinct(keys) = self {
            keys.mark_saved();
        }
    }

    pub fn apply_each(totals: &mut Vec<Self>, changes: Vec<Self>) {
        totals.resize_with(changes.len(), Default::default);
        for pair in totals.iter_mut().zip(changes) {
            match pair {
                (Self::Distinct(keys), Self::Distinct(more)) => keys.apply(more),
                (total, later) => *total = later,
            }
        }
    }

    /// As JSON. An extreme is as its record has it.
    pub fn value(&self, function: Function) -> String {
        match (self, function) {
            (Self::Sum(sum, count), Function::Avg) => {
                sum.divided_by(*count).map_or("null".into(), |mean| mean.json())
            }
            (Self::Sum(sum, _), _) => sum.json(),
            (Self::Extreme(best), _) => fit(&Json::trusted(&String::from(Kept::clone(best))), VALUE_BYTES),
            (Self::Distinct(keys), _) => keys.len().to_string(),
            (Self::Empty, Function::Sum | Function::CountDistinct) => "0".into(),
            (Self::Empty, _) => "null".into(),
        }
    }
}
