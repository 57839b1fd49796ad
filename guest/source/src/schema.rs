//! The keys of a source file, with their defaults. docs/sources.md says what each one means.

use super::condition::Conditions;
use super::holes::Context;
use crate::rate::Rate;
use alloc::collections::BTreeMap;
use lastpage_formats::path::Path;
use lastpage_formats::prelude::*;
use lastpage_formats::time::Duration;
use lastpage_formats::xml::Escapes;
pub use lastpage_gate::{Auth, Scheme};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub type Table = Map<String, Value>;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Spec {
    pub version: Option<u32>,
    pub name: Option<String>,
    pub description: Option<String>,
    pub preset: Option<String>,
    pub url: String,
    pub method: Method,
    pub headers: Table,
    pub query: Table,
    pub body: Option<Table>,
    pub body_format: BodyFormat,
    pub request_id: Option<Path>,
    pub auth: Option<Auth>,
    pub ca_file: Option<String>,
    pub timeout: Option<Duration>,
    pub retry: Retry,
    pub kind: Kind,
    pub account: Option<String>,
    pub excludes: Vec<String>,
    pub format: Format,
    pub xml: Escapes,
    pub unwrap: Option<Path>,
    pub records: Paths,
    pub key_field: Option<String>,
    pub records_optional: bool,
    pub swallows_errors: bool,
    pub id: Option<Paths>,
    pub revisions: Revisions,
    pub total: Option<Path>,
    pub total_optional: bool,
    pub total_estimate: Option<Path>,
    pub cap: Option<u64>,
    pub cap_param: Option<String>,
    pub cap_counts_hidden: bool,
    pub bookmark: Option<Path>,
    pub snapshot: Option<Path>,
    pub require: Option<Requirement>,
    pub prefixes: Option<Prefixes>,
    pub fields: Option<Paths>,
    pub params: BTreeMap<String, Param>,
    pub rollout: Rollout,
    pub fallback: Option<String>,
    pub paging: Paging,
    pub rules: Vec<Rule>,
    pub session: Option<Session>,
    pub variants: Vec<Variant>,
    pub partitions: Option<Partitions>,
    pub parent: Option<Table>,
    pub concurrency: Option<u32>,
    pub rate: Option<Rate>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Partitions {
    pub values: Option<Vec<Value>>,
    pub prefixes: Option<Vec<Value>>,
    pub subset: bool,
    pub tag: bool,
    pub from: Option<Value>,
    pub to: Option<Value>,
    pub count: Option<u32>,
    pub unit: Option<Unit>,
    pub ends: Ends,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Paging {
    pub style: Style,
    pub next: Option<Path>,
    pub param: Option<String>,
    #[serde(rename = "in")]
    pub place: Place,
    pub later: Option<Later>,
    pub append: BTreeMap<String, String>,
    pub quote: Option<Quote>,
    pub also: BTreeMap<String, Path>,
    pub drop: Vec<String>,
    pub more: Option<Path>,
    pub last: Option<Path>,
    pub flag_optional: bool,
    pub pages: Option<Path>,
    pub end: Option<End>,
    pub next_optional: bool,
    pub end_cursor: Option<Value>,
    pub empty_is_cursor: bool,
    pub size_param: Option<String>,
    pub size_in: Option<Place>,
    pub size: Option<u64>,
    pub first: Option<u64>,
    pub advance: Advance,
    pub link_query_only: bool,
    pub after_full_page: Option<String>,
    pub on_stale: OnStale,
    pub stale_statuses: Option<Vec<u16>>,
    pub unique: bool,
    pub inclusive: bool,
    pub positional: Option<bool>,
    pub offset_cursors: Vec<String>,
    pub reorders: Option<bool>,
    pub verify: Option<bool>,
    pub ignore: Vec<String>,
}

/// What changes after the first request.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Later {
    pub url: Option<String>,
    pub method: Option<Method>,
    pub body: Option<Table>,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Retry {
    pub times: u32,
    pub wait: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self { times: 4, wait: Duration { ms: 500 } }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Param {
    pub description: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<ParamType>,
    #[serde(rename = "enum")]
    pub choices: Vec<Value>,
    #[serde(rename = "in")]
    pub place: Place,
    #[serde(rename = "as")]
    pub sent_as: Option<String>,
    pub required: bool,
    pub default: Option<Value>,
    pub quote: Option<Quote>,
    /// It has neither `in` nor `as`, so its name in braces is a hole.
    #[serde(skip)]
    pub may_fill_holes: bool,
    /// The holes that it fills, in place of being a parameter of its own.
    #[serde(skip)]
    pub holes: Vec<Context>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Rule {
    #[serde(default)]
    pub status: Vec<u16>,
    #[serde(default)]
    pub when: Conditions,
    pub then: Action,
    pub why: Option<String>,
    pub wait: Option<Duration>,
    pub wait_until: Option<Path>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Prefixes {
    pub at: Path,
    pub delimiter_param: String,
    #[serde(default)]
    pub then: Grouping,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Session {
    pub open: Vec<Call>,
    pub close: Option<Call>,
    pub url: Option<String>,
    pub headers: Table,
    pub body: Table,
    pub keep: BTreeMap<String, Path>,
    pub snapshot: bool,
    pub otherwise: Option<Additions>,
}

/// A request that opens or closes a session.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Call {
    pub method: Option<String>,
    pub url: String,
    pub body: Option<Table>,
    pub expect: Option<Path>,
    pub needs: Option<String>,
    pub keep: BTreeMap<String, Path>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Additions {
    pub headers: Table,
    pub body: Table,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Variant {
    pub when: Conditions,
    pub set: Table,
}

/// One path, or a list of them.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Paths(pub Vec<Path>);

impl TryFrom<Value> for Paths {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let items = if let Value::Array(items) = value { items } else { vec![value] };
        let parse =
            |item: &Value| Path::parse(item.as_str().ok_or("write a path in quotes, or a list of them")?);
        items.iter().map(parse).collect::<Result<_, _>>().map(Self)
    }
}

/// An enum of words that may be typed in any letter case, with `-` for `_`. The first is the default.
macro_rules! words {
    ($($name:ident { $first:ident = $first_word:literal $(, $case:ident = $word:literal)* })*) => {$(
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(try_from = "String", into = "&str")]
        pub enum $name { #[default] $first $(, $case)* }

        impl From<$name> for &str {
            fn from(value: $name) -> Self {
                match value { $name::$first => $first_word $(, $name::$case => $word)* }
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(typed: String) -> Result<Self, String> {
                let at = position(&typed, &[$first_word $(, $word)*])?;
                Ok([Self::$first $(, Self::$case)*][at])
            }
        }
    )*};
}

fn position(typed: &str, words: &[&str]) -> Result<usize, String> {
    use lastpage_formats::suggest::{advice, plain};
    let found = words.iter().position(|word| plain(word) == plain(typed));
    found.ok_or_else(|| format!("`{typed}` is not a choice. {}", advice(typed, words)))
}

words! {
    Method { Get = "GET", Post = "POST" }
    Kind { Enumeration = "enumeration", Search = "search", Sample = "sample" }
    Format { Json = "json", Xml = "xml", Csv = "csv", Ndjson = "ndjson" }
    BodyFormat { Json = "json", Form = "form", Text = "text" }
    Quote { Odata = "odata", Sql = "sql", Json = "json" }
    Revisions { First = "first", All = "all" }
    Requirement { Snapshot = "snapshot" }
    Rollout { On = "on", Shadow = "shadow", Off = "off" }
    Style { None = "none", Cursor = "cursor", Link = "link", Keyset = "keyset", Offset = "offset", Page = "page" }
    Place { Query = "query", Body = "body", Header = "header", Path = "path" }
    End { Echo = "echo", Total = "total", Bookmark = "bookmark", EmptyPage = "empty_page" }
    Advance { Received = "received", Size = "size" }
    OnStale { Stop = "stop", Restart = "restart" }
    ParamType { String = "string", Integer = "integer", Number = "number", Boolean = "boolean" }
    Grouping { Report = "report", Descend = "descend", Level = "level" }
    Unit { Number = "number", Date = "date", Time = "time", Seconds = "seconds", Milliseconds = "milliseconds" }
    Ends { Unknown = "unknown", Inclusive = "inclusive", HalfOpen = "half_open" }
    Action {
        Fail = "fail", Unauthorized = "unauthorized", Retry = "retry", Stale = "stale", Rewind = "rewind", Cap = "cap",
        Partial = "partial", Empty = "empty", Unreadable = "unreadable", Contradiction = "contradiction",
        Unverified = "unverified", Positional = "positional"
    }
}

impl Paging {
    /// Whether the walk computes positions itself, instead of following what a response names.
    pub fn counts_positions(&self) -> bool {
        matches!(self.style, Style::Offset | Style::Page)
    }

    pub fn first(&self) -> u64 {
        self.first.unwrap_or(u64::from(self.style == Style::Page))
    }

    pub fn size_place(&self) -> Place {
        self.size_in.unwrap_or(if self.place == Place::Body { Place::Body } else { Place::Query })
    }
}

impl Param {
    /// As declared, or else as the choices or the default suggest.
    pub fn kind(&self) -> ParamType {
        self.kind.unwrap_or(match self.choices.first().or(self.default.as_ref()) {
            Some(Value::Bool(_)) => ParamType::Boolean,
            Some(Value::Number(number)) if number.is_f64() => ParamType::Number,
            Some(Value::Number(_)) => ParamType::Integer,
            _ => ParamType::String,
        })
    }

    pub fn is_required(&self) -> bool {
        let is_embedded = self.holes.iter().any(|context| *context != Context::Whole);
        (self.required || self.place == Place::Path || is_embedded) && self.default.is_none()
    }
}

/// A scalar as it goes into a URL or a header.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}
