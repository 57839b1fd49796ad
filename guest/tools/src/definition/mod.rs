//! The tools' names, descriptions and schemas. A model reads them on every turn, so every word counts.

mod output;
mod schema;

use crate::list::MOST_ITEMS;
use crate::listing::{ListedParam, Listing};
use crate::names;
use crate::question::condition::Op;
use lastpage_formats::prelude::*;
use lastpage_source::projection::DEFAULT_ITEMS;
pub use schema::Style;
use schema::{Property, any_of, described, list_of, one_of, optional, required, typed, with};
use serde::Serialize;
use serde_json::Value;

/// Of the sources' names in the compact tools, whose size must not grow with their number.
const NAMES_BYTES: usize = 400;

const SCANS: &str = "Examines every record inside the tool, to count, list, total or sort the matches. \
    `any` is \"no\" only if none matches. Unless a figure's `certainty` is \"exact\", say so. \
    Pass a `next_cursor` back as `cursor`, verbatim.";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    output_schema: Value,
    annotations: Value,
}

impl Definition {
    fn new(name: &str, description: String, input_schema: Value, output_schema: Value) -> Self {
        let annotations = with(schema::anything(), "readOnlyHint", true);
        Self { name: name.into(), description, input_schema, output_schema, annotations }
    }
}

/// A source's own two tools. `joins`: the host can run the other side of `related`.
pub fn of_source(listing: &Listing, style: Style, joins: bool) -> [Definition; 2] {
    let (name, scan) = (&listing.name, format!("{}_scan", listing.name));
    if !listing.schema.is_null() {
        return of_wrapped(listing, &scan, joins);
    }
    let fields = listing.fields.as_ref().map(|fields| format!(" Fields: {}.", fields.join(", ")));
    let about = format!("{}{}", listing.description, fields.unwrap_or_default());
    let with_params = |own: Vec<Property>| {
        let own = own.into_iter().map(|mut property| {
            property.name = names::of_own(&property.name, &|name| listing.params.contains_key(name));
            property
        });
        style.object(own.chain(listing.params.iter().map(|(name, param)| param_property(name, param, style))))
    };
    [
        Definition::new(
            name,
            format!("{about} {}", pages(&scan)),
            with_params(list_arguments(style)),
            output::of_list(),
        ),
        Definition::new(
            &scan,
            format!("{about} {SCANS}"),
            with_params(scan_arguments(style, joins)),
            output::of_scan(),
        ),
    ]
}

/// The same two for a wrapped tool, whose own arguments stay as its server wrote them.
pub fn of_wrapped(listing: &Listing, scan: &str, joins: bool) -> [Definition; 2] {
    let (name, about) = (&listing.name, &listing.description);
    let with_own = |own: Vec<Property>| {
        let mut schema = listing.schema.clone();
        for property in own {
            let name =
                names::of_own(&property.name, &|name| listing.schema["properties"].get(name).is_some());
            schema["properties"][name] = property.schema;
        }
        schema
    };
    let (to_list, to_scan) = (list_arguments(Style::Plain), scan_arguments(Style::Plain, joins));
    [
        // A result that is passed on as it was sent could not meet an output schema.
        Definition::new(name, format!("{about} {}", pages(scan)), with_own(to_list), Value::Null),
        Definition::new(scan, format!("{about} {SCANS}"), with_own(to_scan), output_of_wrapped_scan()),
    ]
}

/// The one scan for all the wrapped tools of a server.
pub fn scan_of_tools(name: &str, tools: &[&str]) -> Definition {
    let source = if tools.is_empty() { typed("string") } else { one_of(tools) };
    let source = required("source", described(source, "The tool whose records to examine."));
    let arguments = described(typed("object"), "That tool's arguments, but for `cursor` and `limit`.");
    let own =
        [source, optional("arguments", arguments)].into_iter().chain(scan_arguments(Style::Plain, true));
    Definition::new(name, SCANS.into(), Style::Plain.object(own), output_of_wrapped_scan())
}

fn output_of_wrapped_scan() -> Value {
    let mut schema = output::of_scan();
    schema["properties"]["context"] = described(typed("object"), "Text that stood around the records.");
    schema
}

/// Three tools for any number of sources.
pub fn compact(listings: &[Listing]) -> [Definition; 3] {
    let (style, mut bytes) = (Style::Plain, 0);
    let names = listings.iter().map(|listing| listing.name.as_str()).take_while(|name| {
        bytes += name.len() + 2;
        bytes <= NAMES_BYTES
    });
    let names: Vec<_> = names.collect();
    let more = if names.len() < listings.len() { ", and more" } else { "" };
    let sources = format!(
        "Describes the sources that `list` and `scan` read, with their fields and params: {}{more}.",
        names.join(", ")
    );
    let search = optional("search", described(typed("string"), "Words of a name, description or field."));
    let of_a_source = |own: Vec<Property>| {
        let source = required("source", described(typed("string"), "A name from `sources`."));
        let arguments = optional("arguments", described(typed("object"), "Values for the source's params."));
        style.object([source, arguments].into_iter().chain(own))
    };
    [
        Definition::new("sources", sources, style.object([search]), output::of_sources()),
        Definition::new(
            "list",
            format!("Records of a source. {}", pages("scan")),
            of_a_source(list_arguments(style)),
            output::of_list(),
        ),
        Definition::new("scan", SCANS.into(), of_a_source(scan_arguments(style, true)), output::of_scan()),
    ]
}

fn pages(scan: &str) -> String {
    format!(
        "Returns one page. Take the first page, and page on only if the question needs more. \
         Pass `next_cursor` back as `cursor`, verbatim: never edit one, and use it only for the query that gave it. \
         When it is null, stop. Say \"all\" or \"none\" only if `coverage.complete` is true. \
         For a question about every record, use `{scan}`."
    )
}

fn list_arguments(style: Style) -> Vec<Property> {
    let limit = format!("{DEFAULT_ITEMS} if {}, at most {MOST_ITEMS}.", style.absent());
    vec![optional("cursor", typed("string")), optional("limit", described(typed("integer"), &limit))]
}

fn scan_arguments(style: Style, joins: bool) -> Vec<Property> {
    let text = |about| described(typed("string"), about);
    let texts = |about| described(list_of(typed("string")), about);
    let mut arguments = vec![
        optional(
            "where",
            described(
                conditions(style),
                "All must hold. Fields nest: `a.b`. Times: `2026-11-15`, `now-90d`.",
            ),
        ),
        optional("any_of", described(conditions(style), "One must hold too.")),
        optional("select", texts("List every match, with these fields.")),
        optional("order_by", text("`a`, `-sum(a)`, `-count`")),
        optional("limit", typed("integer")),
        optional("group_by", text("`a, month(b)`; or day, week, year")),
        optional("aggregate", texts("`sum(a)`; or avg, min, max, count_distinct")),
        optional("cursor", typed("string")),
    ];
    let about = "`field` is (not) among the `key` values of another source.";
    arguments.extend(joins.then(|| optional("related", described(list_of(relation(style)), about))));
    arguments
}

fn conditions(style: Style) -> Value {
    let kinds = ["string", "number", "boolean"].into_iter().chain((style == Style::Strict).then_some("null"));
    // A number in a string compares as a number, so a list of strings can hold any value.
    let list = list_of(if style == Style::Strict {
        typed("string")
    } else {
        any_of(["string", "number"].map(typed))
    });
    list_of(style.object([
        required("field", typed("string")),
        required("op", one_of(&Op::ALL.map(Op::name))),
        required("value", any_of(kinds.map(typed).chain([list]))),
    ]))
}

fn relation(style: Style) -> Value {
    let text = |name| required(name, typed("string"));
    // Strict schemas may have only so many nullable properties, and an empty list says the same.
    let (where_, arguments) = match style {
        Style::Strict => (
            required("where", conditions(style)),
            required("arguments", list_of(style.object([text("name"), text("value")]))),
        ),
        Style::Plain => (optional("where", conditions(style)), optional("arguments", typed("object"))),
    };
    style.object([
        text("field"),
        required("op", one_of(&["in", "not_in"])),
        text("source"),
        text("key"),
        where_,
        arguments,
    ])
}

fn param_property(name: &str, param: &ListedParam, style: Style) -> Property {
    let mut schema = typed(&param.kind);
    if !param.choices.is_empty() {
        schema = with(schema, "enum", param.choices.clone());
    }
    let default = param.default.as_ref().map(|default| format!("If {}: {default}.", style.absent()));
    let text: Vec<_> = [param.description.clone(), default].into_iter().flatten().collect();
    let schema = if text.is_empty() { schema } else { described(schema, &text.join(" ")) };
    if param.required { required(name, schema) } else { optional(name, schema) }
}
