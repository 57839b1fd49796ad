//! The schemas of the tools' results.

use super::schema::{
    Property, Style, anything, described, list_of, nullable, one_of, optional, required, typed, with,
};
use serde_json::Value;

pub fn of_list() -> Value {
    result([required("approximate_total", nullable(typed("integer")))])
}

pub fn of_scan() -> Value {
    let group = [
        required("value", anything()),
        required("count", typed("integer")),
        optional("totals", typed("object")),
    ];
    let total = [
        required("value", anything()),
        required("certainty", one_of(&["exact", "at_least", "at_most", "unknown"])),
    ];
    result([
        required("any", one_of(&["yes", "no", "unknown"])),
        required("matches", typed("integer")),
        required("certainty", one_of(&["exact", "at_least", "unknown"])),
        required("groups", list_of(Style::Plain.object(group))),
        optional("totals", with(typed("object"), "additionalProperties", Style::Plain.object(total))),
        optional(
            "blank",
            described(typed("object"), "Records passed over because a field was null or missing."),
        ),
        optional(
            "undecided",
            described(typed("integer"), "Records on which a condition could not be decided."),
        ),
        optional("other_groups", described(typed("integer"), "Matches in the groups that are not shown.")),
        optional("seen", described(typed("object"), "With no match: some values that each field holds.")),
    ])
}

pub fn of_sources() -> Value {
    Style::Plain.object([
        required("sources", list_of(typed("object"))),
        optional(
            "unlisted",
            described(typed("integer"), "Sources that found no room here; `search` finds them."),
        ),
        optional(
            "other_names",
            described(list_of(typed("string")), "Some of the sources that are not in `sources`."),
        ),
    ])
}

fn result(own: impl IntoIterator<Item = Property>) -> Value {
    let coverage = [
        required("complete", typed("boolean")),
        required("reason", typed("string")),
        required("statement", typed("string")),
        required("distinct", typed("integer")),
        optional("cause", typed("string")),
        optional("authoritative", typed("boolean")),
        optional("fallback", typed("string")),
        optional("scope", typed("object")),
        optional("assumptions", typed("array")),
    ];
    let shared = [
        required("coverage", Style::Plain.object(coverage)),
        required("next_cursor", nullable(typed("string"))),
        required("items", list_of(anything())),
    ];
    Style::Plain.object(shared.into_iter().chain(own))
}
