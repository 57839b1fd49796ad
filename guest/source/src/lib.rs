//! From the text of a source file to one query: parse, layer over the preset, check, bind arguments.

#![no_std]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![cfg_attr(test, allow(clippy::unwrap_used))]

extern crate alloc;

pub mod arguments;
mod check;
mod condition;
mod document;
mod draft;
mod error;
pub mod holes;
mod merge;
mod options;
pub mod parts;
pub mod projection;
pub mod rate;
mod request;
pub mod schema;
mod scope;
pub mod secrets;
mod shared;
pub mod template;
pub mod windows;

pub use check::RESERVED;
pub use draft::Draft;
pub use merge::{merge_value, preset as preset_keys, preset_of_version_1, presets};
pub use request::Holes;

use alloc::rc::Rc;
use blake2::{Blake2s256, Digest};
use document::{Document, Problem, problem};
pub use error::Error;
use lastpage_formats::json::Json;
use lastpage_formats::path::Path;
use lastpage_formats::prelude::*;
use lastpage_formats::{table, to_json};
pub use options::Options;
use schema::{Grouping, Place, Rollout, Spec, Table, as_text};
use serde_json::{Value, json};

/// Leaves room for `_scan` in the 64 characters that model providers allow.
const LONGEST_NAME: usize = 59;

/// The keys that decide which records a walk yields. Saved state is bound to these alone, so that
/// a new description, credential or retry policy does not void it.
const DEFINING_KEYS: [&str; 18] = [
    "url", "preset", "method", "headers", "query", "body", "records", "id", "revisions", "params", "paging",
    "prefixes", "variants", "partitions", "parent", "body_format", "unwrap", "key_field",
];

/// A source file whose keys are well typed. Binding checks them against each other, once variants apply.
pub struct Source {
    pub name: String,
    pub spec: Spec,
    pub rollout: Rollout,
    pub origin: String,
    pub digest: String,
    document: Rc<Document>,
    /// The keys of the file, or of one of its parts.
    pub own: Table,
    preset: Table,
}

/// A source with its arguments: all that one walk needs to know.
pub struct Query {
    pub name: String,
    pub spec: Spec,
    pub rollout: Rollout,
    pub source_digest: String,
    pub arguments: Table,
    pub filter: Table,
    pub id: Vec<Path>,
    /// The first request, without its paging parameters.
    pub base: Draft,
    pub holes: Holes,
    /// With `paging.later`, the same for every other request.
    pub later: Option<(Draft, Holes)>,
    /// A preset's paging keys are known to be spelled right; the user's own are checked.
    pub paging_is_from_preset: bool,
    /// A record that changes jumps to the front of the list.
    pub reorders: bool,
    /// The keys after layering.
    pub keys: Table,
    /// If the walk is made of several walks.
    pub parts: Option<Rc<parts::Plan>>,
    /// The keys of the file, or of one of its parts.
    pub own: Table,
    document: Rc<Document>,
}

impl Query {
    /// The first request or a later one, without its paging parameters, and its holes.
    pub fn template(&self, is_later: bool) -> (&Draft, &Holes) {
        let later = self.later.as_ref().filter(|_| is_later);
        later.map_or((&self.base, &self.holes), |(draft, holes)| (draft, holes))
    }

    /// Whether the page size is one that a preset chose, and the walk could do without.
    pub fn has_a_spare_size(&self) -> bool {
        let paging = &self.spec.paging;
        let is_own = self.own.get("paging").is_some_and(|own| own.get("size").is_some());
        let is_added =
            |name: &String| name != holes::SIZE && self.base.get(paging.size_place(), name).is_none();
        let is_needed = paging.advance == schema::Advance::Size || paging.after_full_page.is_some();
        paging.size.is_some() && paging.size_param.as_ref().is_some_and(is_added) && !is_own && !is_needed
    }

    /// The same query, as if its source had these keys too. A null takes a key away.
    pub fn with(&self, keys: &Value) -> Result<Self, Error> {
        let mut own = Value::from(self.own.clone());
        merge_value(&mut own, keys.clone());
        own["paging"]
            .as_object_mut()
            .into_iter()
            .for_each(|paging| paging.retain(|_, value| !value.is_null()));
        let mut own = own.as_object().cloned().unwrap_or_default();
        own.retain(|_, value| !value.is_null());
        let query = Source::resolve(&own).and_then(|(preset, spec, origin)| {
            let (name, digest, document) =
                (self.name.clone(), self.source_digest.clone(), self.document.clone());
            Source { name, spec, rollout: self.rollout, origin, digest, document, own, preset }
                .query(self.arguments.clone())
        });
        query.map_err(|problem| self.document.explain(problem))
    }
}

impl Source {
    pub fn parse(text: &str, options: &Options) -> Result<Self, Error> {
        let mut document = Document::parse(text)?;
        options.shared_auth.iter().try_for_each(|shared| shared::apply(shared, &mut document.table))?;
        let (preset, spec, origin) =
            Self::resolve(&document.table).map_err(|problem| document.explain(problem))?;
        let name = spec.name.clone().unwrap_or_else(|| tool_name(options.name.as_deref().unwrap_or("")));
        let rollout = options.rollout.unwrap_or(spec.rollout);
        let (digest, own) = (defining_digest(&document.table), document.table.clone());
        Ok(Self { name, spec, rollout, origin, digest, document: document.into(), own, preset })
    }

    /// This source with other keys: those of one of its parts.
    fn with_keys(&self, own: Table) -> Result<Self, Problem> {
        let (preset, spec, origin) = Self::resolve(&own)?;
        let (name, digest, document) = (self.name.clone(), self.digest.clone(), self.document.clone());
        Ok(Self { name, spec, rollout: self.rollout, origin, digest, document, own, preset })
    }

    fn resolve(own: &Table) -> Result<(Table, Spec, String), Problem> {
        if own.get("version").is_some_and(|version| version != 1) {
            return problem(
                "version",
                "this release reads version 1. Upgrade lastpage, or write `version = 1`",
            );
        }
        if let Some((key, _)) = own.iter().find(|(_, value)| to_json(value).contains(arguments::REDACTED)) {
            return problem(key, "it holds redacted text. Remove that, and name the credential in `auth`");
        }
        let preset =
            own.get("preset").and_then(Value::as_str).map(merge::preset).transpose()?.unwrap_or_default();
        // The source's own rules come first in the layered list, so their indices are the file's.
        let spec = read_spec(&merge::layer(&preset, own, None)?)?;
        merge::check_variants(&preset, own)?;
        let origin = check::address(&spec.url)?.origin();
        Ok((preset, spec, origin))
    }

    /// Fails unless the rollout switch lets this source run.
    pub fn require_enabled(&self) -> Result<(), Error> {
        if self.rollout != Rollout::Off {
            return Ok(());
        }
        let route = self.spec.fallback.as_deref().unwrap_or("the manual route");
        Err(Error::new("rollout_off", format!("`{}` is switched off.", self.name))
            .hint(format!("Use this instead: {route}")))
    }

    pub fn written_secret(&self) -> Option<String> {
        secrets::written(&self.own)
    }

    /// What a cursor is bound to: the walk, and what an agent may see of it.
    pub fn tool_digest(&self) -> String {
        digest(&to_json(&(&self.name, &self.digest, self.document.table.get("fields"))))
    }

    pub fn bind(&self, given: &Table) -> Result<Query, Error> {
        let arguments = arguments::complete(&self.spec, given)?;
        let query = parts::check_holes(&self.own).and_then(|()| self.query(arguments));
        query.map_err(|problem| self.document.explain(problem))
    }

    /// For a source whose arguments are no part of its requests, and so need no `params`.
    pub fn bind_unchecked(&self, arguments: &Table) -> Result<Query, Error> {
        self.query(arguments.clone()).map_err(|problem| self.document.explain(problem))
    }

    /// The query for exactly these arguments, which may leave required ones out.
    fn query(&self, arguments: Table) -> Result<Query, Problem> {
        if self.spec.partitions.is_some() || self.spec.parent.is_some() {
            return parts::whole(self, arguments);
        }
        let own = &self.own;
        let request = summary(&self.spec, &arguments)?;
        let keys = merge::layer(&self.preset, own, Some(&Json::trusted(&request)))?;
        let mut spec = read_spec(&keys)?;
        let (mut base, holes) = request::build(&spec, &arguments, None)?;
        let later = spec.paging.later.as_ref().map(|later| request::build(&spec, &arguments, Some(later)));
        let later = later.transpose()?;
        check::take_holes(&mut spec.paging, &holes, later.as_ref().map_or(&holes, |(_, holes)| holes))?;
        check::check(&spec)?;
        if base.address.origin() != self.origin || spec.partitions.is_some() || spec.parent.is_some() {
            return problem("variants", "a variant cannot change the host, or divide the walk");
        }
        let own_paging = |key| own.get("paging").and_then(|paging| paging.get(key)).is_some();
        let written_size =
            spec.paging.size_param.as_ref().and_then(|name| base.get(spec.paging.size_place(), name));
        if let Some(size) =
            written_size.and_then(|size| size.parse().ok()).filter(|size| *size > 0 && !own_paging("size"))
        {
            spec.paging.size = Some(size);
        }
        if let Some(name) = &spec.cap_param {
            let written = base.get(Place::Query, name).or_else(|| base.get(Place::Body, name));
            spec.cap = written.and_then(|cap| cap.parse().ok()).or(spec.cap);
        }
        match &spec.prefixes {
            Some(prefixes) if prefixes.then == Grouping::Descend => {
                base.set(Place::Query, &prefixes.delimiter_param, None)
            }
            Some(prefixes) if prefixes.then == Grouping::Level => {
                spec.excludes.push("what is under grouped prefixes".into())
            }
            _ => {}
        }
        // What a preset knows about its own total says nothing of one that the source names.
        spec.total_optional &= !own.contains_key("total") || own.contains_key("total_optional");
        let filter = scope::filter(&spec, own, &arguments);
        let usual_id = spec.key_field.as_ref().map_or("id".into(), |field| format!("$['{field}']"));
        Ok(Query {
            name: self.name.clone(),
            rollout: self.rollout,
            source_digest: self.digest.clone(),
            reorders: spec.paging.reorders.unwrap_or_else(|| filter.iter().any(sorts_by_change)),
            filter,
            id: spec.id.take().map_or_else(|| Path::parse(&usual_id).into_iter().collect(), |paths| paths.0),
            paging_is_from_preset: spec.preset.is_some()
                && !["style", "next", "param"].into_iter().any(own_paging),
            spec,
            arguments,
            base,
            holes,
            later,
            keys,
            parts: None,
            own: own.clone(),
            document: self.document.clone(),
        })
    }

    /// The query that a call with no arguments comes nearest to.
    pub fn sample_query(&self) -> Result<Query, Error> {
        let defaults =
            self.spec.params.iter().filter_map(|(name, param)| Some((name.clone(), param.default.clone()?)));
        self.query(table(defaults)).map_err(|problem| self.document.explain(problem))
    }
}

/// Reads a file of keys, in TOML or JSON.
pub fn read_table(text: &str) -> Result<Table, Error> {
    Ok(Document::parse(text)?.table)
}

fn sorts_by_change((name, value): (&String, &Value)) -> bool {
    let (name, value) = (lastpage_formats::suggest::plain(name), as_text(value).to_lowercase());
    (name.starts_with("sort") || name.starts_with("order"))
        && ["updated", "modified", "edited"].iter().any(|word| value.contains(word))
}

fn tool_name(text: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    if text.is_empty() { "records".into() } else { text.chars().take(LONGEST_NAME).map(allowed).collect() }
}

fn defining_digest(own: &Table) -> String {
    let mut keys = own.clone();
    keys.retain(|key, _| DEFINING_KEYS.contains(&key.as_str()));
    if let Some(paging) = keys.entry("paging").or_insert(json!({})).as_object_mut() {
        paging.remove("on_stale");
    }
    let params = keys.get_mut("params").and_then(Value::as_object_mut);
    for param in params.into_iter().flat_map(Table::values_mut).filter_map(Value::as_object_mut) {
        param.remove("description");
    }
    digest(&to_json(&keys))
}

fn read_spec(keys: &Table) -> Result<Spec, Problem> {
    let mut spec: Spec = merge::typed(keys.clone().into(), "")?;
    holes::mark(&mut spec.params, keys);
    // The next round starts behind the bookmark, so a version that is dropped now would never come.
    if spec.bookmark.is_some() && !keys.contains_key("revisions") {
        spec.revisions = schema::Revisions::All;
    }
    if spec.records.0.is_empty() && spec.key_field.is_some() {
        spec.records.0.extend(Path::parse("$"));
    }
    Ok(spec)
}

/// The first request as variants see it.
fn summary(spec: &Spec, arguments: &Table) -> Result<String, Problem> {
    let (mut request, holes) = request::build(spec, arguments, None)?;
    holes.fill(&mut request, &spec.paging, None, false);
    let query = table(request.address.pairs());
    let body = request.body.as_deref().and_then(|body| serde_json::from_str::<Value>(body).ok());
    let headers = table(request.headers.iter().map(|(name, value)| (name.to_lowercase(), value.as_str())));
    let path = request.address.path().trim_end_matches('/');
    Ok(to_json(
        &json!({"method": request.method, "path": path, "query": query, "headers": headers, "body": body}),
    ))
}

/// 128 bits of BLAKE2s, in hex.
pub fn digest(text: &str) -> String {
    Blake2s256::digest(text)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
