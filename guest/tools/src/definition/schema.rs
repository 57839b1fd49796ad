//! Writes JSON Schemas, in two styles.

use lastpage_formats::prelude::*;
use lastpage_formats::sort_by;
use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// As OpenAI's strict mode needs: every property is required, and an optional one is nullable.
    Strict,
    /// One type for each property and a true `required` list, since several clients mishandle nullable types.
    Plain,
}

pub struct Property {
    pub name: String,
    pub schema: Value,
    is_required: bool,
}

pub fn required(name: &str, schema: Value) -> Property {
    Property { name: name.into(), schema, is_required: true }
}

pub fn optional(name: &str, schema: Value) -> Property {
    Property { is_required: false, ..required(name, schema) }
}

impl Style {
    /// An object with these properties and no other.
    pub fn object(self, properties: impl IntoIterator<Item = Property>) -> Value {
        let (mut schemas, mut names) = (serde_json::Map::new(), Vec::new());
        for Property { name, schema, is_required } in properties {
            names.extend((is_required || self == Self::Strict).then(|| name.clone()));
            schemas.insert(name, if is_required || self == Self::Plain { schema } else { nullable(schema) });
        }
        sort_by(&mut names, &Ord::cmp);
        let schema = with(with(typed("object"), "properties", schemas), "required", names);
        with(schema, "additionalProperties", false)
    }

    /// How a description speaks of an argument that is not given.
    pub fn absent(self) -> &'static str {
        if self == Self::Strict { "null" } else { "omitted" }
    }
}

pub fn nullable(mut schema: Value) -> Value {
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.push(Value::Null);
    }
    let kind = schema["type"].take();
    with(schema, "type", vec![kind, "null".into()])
}

pub fn typed(kind: &str) -> Value {
    with(anything(), "type", kind)
}

pub fn anything() -> Value {
    serde_json::Map::new().into()
}

pub fn any_of(schemas: impl IntoIterator<Item = Value>) -> Value {
    with(anything(), "anyOf", Vec::from_iter(schemas))
}

pub fn list_of(items: Value) -> Value {
    with(typed("array"), "items", items)
}

pub fn one_of(choices: &[&str]) -> Value {
    with(typed("string"), "enum", choices)
}

pub fn described(schema: Value, text: &str) -> Value {
    with(schema, "description", text)
}

pub fn with(mut schema: Value, key: &str, value: impl Into<Value>) -> Value {
    schema[key] = value.into();
    schema
}
