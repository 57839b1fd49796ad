//! A walk's stored form: all that it knows between two requests, apart from its ledger.
//!
//! Version 1 had no `v`, and was one flat table. Its walks go on under today's judge, which takes the
//! pages that they had read on trust.

use crate::list::List;
use crate::parts::{Parts, Progress};
use crate::planner::Planner;
use crate::walk::{Body, History, Walk};
use alloc::rc::Rc;
use lastpage_formats::stored::field;
use lastpage_formats::{from_value, stored_form, to_value};
use lastpage_judge::{Judge, Union};
use lastpage_source::{Query, preset_of_version_1};
use serde_json::{Value, json};

const VERSION: u64 = 2;

stored_form!(History {
    "started" => started_ms, "finished" => finished_ms, "pages" => counts.pages, "requests" => counts.requests,
    "duplicates" => counts.duplicates, "revised" => counts.revised, "restarts" => counts.restarts,
    "length" => last_length, "halted" => halted, "cause" => cause, "not_before" => not_before_ms, "found" => found,
    "sampled" => sampled,
});

impl Walk {
    pub fn stored(&self) -> Value {
        let mut stored = self.history.stored();
        stored["v"] = VERSION.into();
        match &self.body {
            Body::List(list) => {
                (stored["judge"], stored["plan"]) = (list.judge.stored(), list.planner.stored())
            }
            Body::Parts(parts) => {
                (stored["union"], stored["parts"]) = (parts.union.stored(), to_value(&parts.progress))
            }
        }
        stored
    }

    /// The walk that `stored` gave, with an empty ledger. None if a newer release stored it.
    pub fn restore(query: Rc<Query>, stored: &Value) -> Option<Self> {
        match stored.get("v") {
            None => return Self::inherit(query, stored),
            Some(version) if *version != VERSION => return None,
            _ => {}
        }
        let history = History::default().with_stored(stored)?;
        let query = if history.found.is_null() { query } else { query.with(&history.found).ok()?.into() };
        let body = match &query.parts {
            Some(plan) => {
                let union = Union::restore(query.clone(), &stored["union"])?;
                Body::Parts(Parts::resume(plan, union, progress(stored)?).into())
            }
            None => {
                let (judge, planner) = (
                    Judge::restore(query.clone(), &stored["judge"])?,
                    Planner::restore(&query, &stored["plan"])?,
                );
                Body::List(List::new(judge, planner).into())
            }
        };
        Some(Self { query, history, body })
    }

    fn inherit(query: Rc<Query>, state: &Value) -> Option<Self> {
        // The ledger holds the ids, and the state the positions, that the preset had then.
        let earlier = query.spec.preset.as_deref().and_then(preset_of_version_1);
        let found = earlier.map_or(Value::Null, |preset| json!({"preset": preset}));
        let query = if found.is_null() { query } else { query.with(&found).ok()?.into() };
        let history = History {
            found,
            started_ms: field(state, "/evidence/started_ms"),
            finished_ms: field(state, "/evidence/finished_ms"),
            counts: field(state, "/evidence/counts"),
            last_length: field(state, "/pass/last_length"),
            halted: field(state, "/evidence/halted"),
            not_before_ms: field(state, "/not_before_ms"),
            ..History::default()
        };
        let body = match &query.parts {
            Some(plan) => Body::Parts(
                Parts::resume(plan, Union::inherit(query.clone(), state), progress(state)?).into(),
            ),
            None => {
                let judge = Judge::inherit(query.clone(), state);
                let planner = Planner::inherit(&query, &judge, state);
                Body::List(List::new(judge, planner).into())
            }
        };
        Some(Self { query, history, body })
    }
}

fn progress(stored: &Value) -> Option<Progress> {
    from_value(&stored["parts"]).ok().filter(|progress: &Progress| progress.share.count > 0)
}
