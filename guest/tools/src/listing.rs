//! All that a model may know about a source. Tool definitions are made from this alone.

use crate::names;
use alloc::collections::BTreeMap;
use lastpage_formats::prelude::*;
use lastpage_source::Query;
use lastpage_source::arguments::accept;
use lastpage_source::schema::{Kind, Param};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
pub struct Listing {
    pub name: String,
    pub description: String,
    /// None if the source shows every field.
    pub fields: Option<Vec<String>>,
    pub params: BTreeMap<String, ListedParam>,
    /// In place of `params`, for a wrapped tool: its input schema, without its paging arguments.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub schema: Value,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListedParam {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(rename = "enum", skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    #[serde(skip_serializing_if = "core::ops::Not::not")]
    pub required: bool,
}

impl Listing {
    pub fn of(Query { name, spec, .. }: &Query) -> Self {
        let mut description = spec
            .description
            .as_deref()
            .map_or_else(|| format!("Records from {name}."), |text| text.trim().into());
        if spec.kind != Kind::Enumeration {
            description += &format!(
                " This is a {}: it never shows that something does not exist.",
                <&str>::from(spec.kind)
            );
        }
        let params = names::of_params(spec)
            .into_iter()
            .filter_map(|(served, name)| Some((served, listed(spec.params.get(name)?))));
        let mut by_name = BTreeMap::new();
        by_name.extend(params);
        Self {
            name: name.clone(),
            description,
            fields: spec
                .fields
                .as_ref()
                .map(|fields| fields.0.iter().map(|field| field.as_str().into()).collect()),
            params: by_name,
            schema: Value::Null,
        }
    }
}

fn listed(param: &Param) -> ListedParam {
    ListedParam {
        kind: <&str>::from(param.kind()).into(),
        description: param.description.clone(),
        choices: param.choices.iter().filter_map(|choice| accept(param, choice).ok()).collect(),
        default: param.default.clone(),
        required: param.is_required(),
    }
}
