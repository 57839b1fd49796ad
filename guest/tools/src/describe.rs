//! What a host needs to know about a source.

use crate::definition::{self, Definition, Style};
use crate::listing::Listing;
use crate::wrap;
use lastpage_formats::prelude::*;
use lastpage_formats::to_json;
use lastpage_source::Error;
use lastpage_source::Options;
use lastpage_source::schema::{Auth, Rollout, Table};
use serde::Serialize;

#[derive(Serialize)]
struct Description<'a> {
    version: u32,
    name: &'a str,
    origin: &'a str,
    auth: &'a Option<Auth>,
    ca_file: &'a Option<String>,
    rollout: Rollout,
    /// For a host that serves this source alone, and so cannot run the other side of `related`.
    tools: [Definition; 2],
    listing: &'a Listing,
    /// A header or parameter that seems to hold a credential, which a host must then not store.
    written_secret: Option<String>,
    /// The source's keys over its preset's.
    resolved: &'a Table,
}

pub fn describe(source: &str, options: &str) -> Result<String, Error> {
    let (source, wrapped) = wrap::parse(source, &Options::parse(options)?)?;
    let query = source.sample_query()?;
    let listing = &wrapped.map_or_else(|| Listing::of(&query), |tool| tool.listing());
    Ok(to_json(&Description {
        version: 1,
        name: &source.name,
        origin: &source.origin,
        auth: &query.spec.auth,
        ca_file: &source.spec.ca_file,
        rollout: source.rollout,
        tools: definition::of_source(listing, Style::Strict, false),
        listing,
        written_secret: source.written_secret(),
        resolved: &query.keys,
    }))
}
