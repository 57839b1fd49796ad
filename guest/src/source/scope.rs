//! The filter that a report names: what the user fixed, and the caller's arguments.

use super::check::paging_params;
use super::schema::{Grouping, Place, Spec, Style, Table};
use crate::format::address::Address;
use crate::format::json::splice;
use crate::format::{from_json, to_json};
use crate::prelude::*;
use crate::suggest::plain;
use serde_json::Value;

/// A credential belongs in `auth`. One that was typed into the URL all the same stays out of reports.
const SECRET_ENDINGS: [&str; 7] =
    ["apikey", "token", "secret", "password", "signature", "credential", "accesskey"];

/// Anything shorter is a word, not a credential.
const SHORTEST_SECRET: usize = 8;

fn names_a_secret(name: &str) -> bool {
    let name = plain(name);
    name == "key" || name == "sig" || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The name of a header or parameter under which the source itself holds a credential.
pub fn written_secret(own: &Table) -> Option<String> {
    let address = own.get("url").and_then(|url| Address::parse(url.as_str()?).ok());
    let tables = ["headers", "query", "body"].iter().filter_map(|key| own.get(*key)?.as_object());
    let written = tables.flatten().filter_map(|(name, value)| Some((name.clone(), value.as_str()?.into())));
    let is_secret = |(name, value): &(String, String)| {
        let name = plain(name);
        let may_be = names_a_secret(&name)
            || ["authkey", "subscriptionkey"].iter().any(|ending| name.ends_with(ending));
        name.ends_with("authorization")
            || name == "cookie"
            || may_be && value.len() >= SHORTEST_SECRET && !value.contains("${")
    };
    let found = address.iter().flat_map(Address::pairs).chain(written).find(is_secret);
    found.map(|(name, _)| name).or_else(|| written_secret(own.get("parent")?.as_object()?))
}

pub fn filter(spec: &Spec, own: &Table, arguments: &Table) -> Table {
    let mut filter = Table::new();
    for (name, value) in Address::parse(&spec.url).iter().flat_map(Address::pairs) {
        match filter.get_mut(&name) {
            Some(Value::Array(values)) => values.push(value.into()),
            Some(earlier) => *earlier = vec![earlier.take(), value.into()].into(),
            None => drop(filter.insert(name, value.into())),
        }
    }
    for (name, value) in own.get("query").and_then(Value::as_object).into_iter().flatten() {
        filter.entry(name).or_insert_with(|| value.clone());
    }
    let mut body = own.get("body").map_or_else(|| "{}".into(), to_json);
    // The key that a keyset starts from narrows the scope, so it stays.
    let is_a_key =
        |name: &str| spec.paging.style == Style::Keyset && Some(name) == spec.paging.param.as_deref();
    for (name, place) in paging_params(&spec.paging).filter(|(name, _)| !is_a_key(name)) {
        match place {
            Place::Body => body = splice(&body, &name.split('.').collect::<Vec<_>>(), None),
            _ => drop(filter.remove(name)),
        }
    }
    if let Some(prefixes) = spec.prefixes.as_ref().filter(|prefixes| prefixes.then == Grouping::Descend) {
        filter.remove(&prefixes.delimiter_param);
    }
    filter.extend(from_json::<Table>(&body).unwrap_or_default());
    filter.retain(|name, _| !names_a_secret(name));
    filter.extend(arguments.clone());
    filter
}
