//! Requests that open and close a session, and the values that it adds to every page's request.

use super::fault::{Fault, Trouble};
use super::reply::Reply;
use alloc::collections::BTreeMap;
use lastpage_formats::json::minify;
use lastpage_formats::path::Path;
use lastpage_formats::prelude::*;
use lastpage_formats::to_json;
use lastpage_source::schema::{Call, Session, Table};
use lastpage_source::{Draft, Query, merge_value};
use serde_json::Value;

#[derive(Default)]
pub struct Held {
    /// The JSON text of each kept value.
    pub(crate) values: BTreeMap<String, String>,
    /// The provider has opened it.
    pub(crate) is_open: bool,
    /// The provider refused, and the source's `otherwise` applies.
    pub(crate) was_refused: bool,
    /// Every page so far is from one state of the list, and that state's version, if it has one.
    pub(crate) is_snapshot: bool,
    pub(crate) version: Option<String>,
}

impl Held {
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    pub fn was_refused(&self) -> bool {
        self.was_refused
    }

    fn keep(&mut self, paths: &BTreeMap<String, Path>, reply: &Reply) {
        for (name, path) in paths {
            if let Some(value) = reply.find(path).filter(|value| !value.is_blank()) {
                self.values.insert(name.clone(), minify(value.raw()));
            }
        }
    }

    /// Takes in the reply to one of the calls that open the session.
    pub(crate) fn open(
        &mut self,
        query: &Query,
        step: usize,
        reply: &Reply,
        now_ms: u64,
    ) -> Result<(), Fault> {
        let Some(session) = &query.spec.session else { return Ok(()) };
        if step == 0 {
            // Only a version can show that a new session sees the same state as the last.
            let (is_snapshot, version) = (self.is_snapshot && self.version.is_some(), self.version.take());
            *self = Self { is_snapshot, version, ..Self::default() };
        }
        let call = &session.open[step];
        let absent =
            call.expect.as_ref().filter(|path| reply.find(path).is_none_or(|value| value.is_blank()));
        let unopened = absent.map(|path| {
            reply.fault(Trouble::Failed, &format!("the session did not open: there is no `{path}`"))
        });
        if let Some(fault) = reply.check(now_ms).err().or(unopened) {
            let can_do_without = step == 0 && session.otherwise.is_some() && query.spec.require.is_none();
            self.was_refused = can_do_without && (fault.is_refusal() || fault.status() == Some(403));
            return Err(fault);
        }
        self.keep(&call.keep, reply);
        self.is_open = true;
        Ok(())
    }

    /// Takes in a page.
    pub(crate) fn follow(&mut self, query: &Query, reply: &Reply, is_the_first: bool) {
        let session = query.spec.session.as_ref();
        session.into_iter().for_each(|session| self.keep(&session.keep, reply));
        let version =
            query.spec.snapshot.as_ref().and_then(|path| reply.find(path)).filter(|it| !it.is_blank());
        let version = version.map(|version| version.raw().to_owned());
        self.is_snapshot = match is_the_first {
            true => version.is_some() || self.is_open && session.is_some_and(|session| session.snapshot),
            false => self.is_snapshot && version == self.version,
        };
        self.version = version;
    }

    pub(crate) fn opening_call(&self, query: &Query, session: &Session, step: usize) -> Draft {
        let none = Self::default();
        (if step == 0 { &none } else { self }).call(query, session, &session.open[step])
    }

    /// The request that closes the session, once. A provider that gave no handle on it has nothing to close.
    pub(crate) fn close(&mut self, query: &Query) -> Option<Draft> {
        let session = query.spec.session.as_ref().filter(|_| core::mem::take(&mut self.is_open))?;
        let call = session
            .close
            .as_ref()
            .filter(|call| call.needs.as_ref().is_none_or(|name| self.values.contains_key(name)))?;
        Some(self.call(query, session, call))
    }

    fn call(&self, query: &Query, session: &Session, call: &Call) -> Draft {
        let mut draft = query.base.clone();
        draft.method = call.method.as_deref().unwrap_or("POST").to_ascii_uppercase();
        draft.body = call.body.as_ref().map(|body| to_json(&self.fill(body)));
        move_to(&mut draft, &call.url);
        draft.add_headers(&self.fill(&session.headers));
        draft
    }

    /// Makes a page's request part of the session.
    pub(crate) fn extend(&self, session: &Session, draft: &mut Draft) {
        let (headers, body) = match &session.otherwise {
            Some(otherwise) if self.was_refused => (&otherwise.headers, &otherwise.body),
            _ => {
                move_to(draft, session.url.as_deref().unwrap_or(""));
                (&session.headers, &session.body)
            }
        };
        draft.add_headers(&self.fill(headers));
        if let Some(text) = &mut draft.body {
            let mut merged = serde_json::from_str(text).unwrap_or_default();
            merge_value(&mut merged, self.fill(body).into());
            *text = to_json(&merged);
        }
    }

    /// Replaces each string of the form `${name}` by the kept value, or drops it if there is none.
    fn fill(&self, table: &Table) -> Table {
        let filled = table.iter().filter_map(|(key, value)| {
            let name = value.as_str().and_then(|text| text.strip_prefix("${")?.strip_suffix('}'));
            let value = match (name, value) {
                (Some(name), _) => serde_json::from_str(self.values.get(name)?).ok()?,
                (_, Value::Object(inner)) => self.fill(inner).into(),
                _ => value.clone(),
            };
            Some((key.clone(), value))
        });
        filled.collect()
    }
}

/// A session never leaves the source's origin, and a path with no `?` keeps the source's query.
fn move_to(draft: &mut Draft, relative: &str) {
    let origin = draft.address.origin();
    if let Some(target) = draft.address.join(relative).ok().filter(|target| target.origin() == origin) {
        let query = if relative.contains('?') {
            relative.trim_end_matches('?').into()
        } else {
            draft.address.to_string()
        };
        draft.address = target.with_query_of(&query);
    }
}
