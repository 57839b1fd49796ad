//! Tells a tool's paging arguments from its filters, by their names and schemas.

use super::words;
use lastpage_author::trying::names::has;
use lastpage_formats::json::{Json, Type};
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::plain;
use lastpage_formats::to_json;
use lastpage_source::schema::as_text;
use serde_json::Value;

// Names in their `plain` form. Of sizes, the likeliest come first.
const SIZES: &str = "perpage pagesize pagelimit pagelen resultsperpage itemsperpage hitsperpage limit \
    maxresults maxitems maxkeys maxrecords maxcount maxrows maxpagesize numresults top first take";
/// Alone, these are as often something else, such as the size of an image.
const SIZES_BESIDE_A_POSITION: &str = "size count rows max num n length";
const CURSORS: &str = "cursor pagetoken nexttoken paginationtoken continuationtoken continuation continue \
    skiptoken marker next nextpage nextlink after pageafter startkey exclusivestartkey bookmark";
const CURSOR_ENDINGS: [&str; 3] = ["cursor", "pagetoken", "continuationtoken"];
const BACKWARDS: [&str; 3] = ["before", "prev", "end"];
/// These take the id of the last record.
const KEYS: &str = "after afterid startingafter startafter sinceid lastid marker";
const OFFSETS: &str = "offset skip startat startindex pageoffset startposition startrow";
/// Where one of these is required or is text, it says which records are wanted.
const MAYBE_OFFSETS: &str = "start from";
const PAGES: &str = "page pagenumber pagenum pageno pageindex currentpage";
const TIME_WORDS: &str = "date datetime time timestamp iso rfc3339 epoch unix yyyy";
const PAGING_WORDS: &str = "cursor token pagination paging";

#[derive(Default)]
pub struct Signature {
    pub positions: Vec<Argument>,
    pub size: Option<Argument>,
    /// The names of the other arguments.
    pub filters: Vec<String>,
    /// It takes arguments that it does not declare.
    pub is_open: bool,
}

pub struct Argument {
    pub name: String,
    pub is_required: bool,
    plain: String,
    is_number: bool,
    is_text: bool,
    pub default: Option<u64>,
    least: Option<u64>,
    most: Option<u64>,
    choices: Vec<u64>,
}

impl Signature {
    pub fn read(schema: &Value, profile: &Value) -> Self {
        let (mut signature, mut candidates) = (Self::default(), Vec::new());
        let extra = &schema["additionalProperties"];
        signature.is_open = !extra.is_null() && *extra != false;
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            signature.filters.push(name.clone());
            let is_required = words(&schema["required"]).any(|required| required == name);
            if !words(&profile["filters"]).any(|filter| filter == name) {
                candidates.extend(Argument::read(name, property, is_required));
            }
        }
        let has_a_position = candidates.iter().any(|it| it.is_a_position(true));
        let sizes = SIZES.split(' ').chain(SIZES_BESIDE_A_POSITION.split(' ').filter(|_| has_a_position));
        let mut named = sizes.map(|size| candidates.iter().position(|it| it.plain == size && it.is_a_size()));
        let size = candidates.iter().position(|it| profile["size"] == *it.name).or(named.find_map(|at| at));
        signature.size = size.map(|at| candidates.remove(at));
        let is_named = |it: &Argument| words(&profile["positions"]).any(|name| name == it.name);
        candidates.retain(|it| is_named(it) || it.is_a_position(size.is_some()));
        signature.positions = candidates;
        let filters = core::mem::take(&mut signature.filters).into_iter();
        signature.filters = filters.filter(|name| !signature.pages_by(name)).collect();
        signature
    }

    pub fn paging(&self) -> impl Iterator<Item = &Argument> {
        self.positions.iter().chain(&self.size)
    }

    pub fn pages_by(&self, name: &str) -> bool {
        self.paging().any(|it| it.name == name)
    }

    pub fn cursors(&self) -> impl Iterator<Item = &Argument> {
        self.positions.iter().filter(|it| it.takes_a_cursor())
    }
}

impl Argument {
    /// None for one that can be neither a position nor a size.
    fn read(name: &str, property: &Value, is_required: bool) -> Option<Self> {
        // An optional argument is often written as a choice between its own type and null.
        let variants = ["anyOf", "oneOf"].iter().filter_map(|key| property[key].as_array()).flatten();
        let parts: Vec<&Value> = [property].into_iter().chain(variants).collect();
        let find =
            |key: &str| parts.iter().map(|part| &part[key]).find(|it| !it.is_null()).unwrap_or(&Value::Null);
        let types: Vec<_> =
            parts.iter().flat_map(|part| words(&part["type"])).filter(|it| *it != "null").collect();
        let is = |kind: &str| types.is_empty() || types.contains(&kind);
        let (is_number, is_text) = (is("integer") || is("number"), is("string"));
        let number = |value: &Value| as_text(value).parse::<f64>().ok().map(|number| number as u64);
        let choices: Option<Vec<_>> =
            find("enum").as_array().into_iter().flatten().filter(|it| !it.is_null()).map(number).collect();
        // A default such as "1d" is no count.
        let has_a_word = find("default")
            .as_str()
            .is_some_and(|it| !it.is_empty() && it != "*" && number(&it.into()).is_none());
        let is_a_time =
            as_text(find("format")).starts_with("date") || speaks_of_a_time(name, find("description"));
        let argument = Self {
            name: name.into(),
            is_required,
            plain: plain(name),
            is_number,
            is_text,
            default: number(find("default")),
            least: number(find("minimum"))
                .or(number(find("exclusiveMinimum")).map(|it| it.saturating_add(1))),
            most: number(find("maximum")).or(number(find("exclusiveMaximum")).map(|it| it.saturating_sub(1))),
            choices: choices?,
        };
        ((is_number || is_text) && !has_a_word && !is_a_time).then_some(argument)
    }

    fn is_a_size(&self) -> bool {
        // As text, `first` or `top` is as often a name.
        self.is_number
            || self.plain.contains("page")
            || ["limit", "maxresults"].contains(&self.plain.as_str())
    }

    /// As text and with no size beside it, `page` is more often the title of one.
    fn is_a_position(&self, has_a_size: bool) -> bool {
        let is_counted = self.counts().is_some() && (self.is_number || has_a_size);
        is_counted || self.is_named_like_a_cursor() || self.takes_a_key() && !self.is_required
    }

    fn is_named_like_a_cursor(&self) -> bool {
        let name = &self.plain;
        let goes_back = BACKWARDS.iter().any(|word| name.starts_with(word));
        let ends_so = CURSOR_ENDINGS.iter().any(|ending| name.ends_with(ending)) && !goes_back;
        ends_so || has(CURSORS, name) && !self.is_required
    }

    /// Some APIs call their token `page` or `offset`.
    pub fn takes_a_cursor(&self) -> bool {
        self.is_named_like_a_cursor() || self.counts().map_or(!self.takes_a_key(), |_| self.is_text)
    }

    pub fn takes_a_key(&self) -> bool {
        has(KEYS, &self.plain)
    }

    /// The style, if it takes a number that counts records or pages.
    pub fn counts(&self) -> Option<&'static str> {
        let may_be_one = has(MAYBE_OFFSETS, &self.plain) && self.is_number && !self.is_required;
        match () {
            () if has(PAGES, &self.plain) => Some("page"),
            () if has(OFFSETS, &self.plain) || may_be_one => Some("offset"),
            () => None,
        }
    }

    /// The number of the first page or record, as far as the schema tells.
    pub fn first(&self) -> u64 {
        let declared = self.default.or(self.least.filter(|least| *least == 1)).filter(|first| *first <= 1);
        declared.unwrap_or((self.counts() == Some("page")).into())
    }

    /// The nearest number that the schema allows.
    pub fn nearest(&self, wanted: u64) -> u64 {
        let choice = self.choices.iter().min_by_key(|choice| choice.abs_diff(wanted));
        choice.copied().unwrap_or(wanted.min(self.most.unwrap_or(u64::MAX)).max(self.least.unwrap_or(0)))
    }

    /// A value as JSON of the declared type. None if the schema does not allow it.
    pub fn write(&self, text: &str) -> Option<String> {
        let is_numeral = Json::parse(text).is_ok_and(|it| it.kind() == Type::Number);
        // Where either type will do, a token stays the text that it was.
        let as_number = self.is_number && is_numeral && !(self.is_text && self.is_named_like_a_cursor());
        match text.parse::<u64>() {
            Ok(number) if self.nearest(number) != number => None,
            _ if as_number => Some(text.into()),
            _ => self.is_text.then(|| to_json(text)),
        }
    }
}

/// Only short names such as `after` and `start` can mean either a position or a time.
fn speaks_of_a_time(name: &str, description: &Value) -> bool {
    let text = as_text(description).to_lowercase();
    let says = |list: &str| text.split(|c: char| !c.is_alphanumeric()).any(|word| has(list, word));
    has("after start from startat startafter startingafter", &plain(name))
        && says(TIME_WORDS)
        && !says(PAGING_WORDS)
}
