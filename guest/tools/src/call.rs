//! One call of a tool: its arguments, its cursor, and what its result may claim.

use crate::cursor::{self, Cursors, Place};
use crate::question::named_values;
use crate::{list, names, scan, wrap};
use alloc::rc::Rc;
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::{advice, excerpt};
use lastpage_formats::time::Duration;
use lastpage_formats::to_json;
use lastpage_source::Error;
use lastpage_source::Options;
use lastpage_source::arguments::{self, bad_argument};
use lastpage_source::schema::{Param, Table, as_text};
use lastpage_source::{Query, Source};
use lastpage_walk::run::{Io, Platform, Run};
use lastpage_walk::seal::Seal;
use lastpage_walk::shelves::Shelves;
use lastpage_walk::{Limits, Walk};
use serde_json::Value;

/// Leaves time to answer before the 40 s at which some clients give up.
const CALL_TIME: Duration = Duration::seconds(35);
/// What models send when they mean "no cursor".
const PLACEHOLDERS: [&str; 8] = ["", "null", "none", "nil", "undefined", "start", "first", "0"];

pub fn call_tool(platform: Box<dyn Platform>, source: &str, options: &str) -> Result<Run, Error> {
    let options = Options::parse(options)?;
    let (source, wrapped) = wrap::parse(source, &options)?;
    let seal = Seal::new(&options)?;
    let tool = options.tool.clone().unwrap_or_else(|| source.name.clone());
    let scans = match tool.strip_prefix(&source.name) {
        Some("") => false,
        Some("_scan") => true,
        _ => return Err(Error::new("bad_options", format!("`tool` is `{0}` or `{0}_scan`.", source.name))),
    };
    if options.sealed_cursors && (source.spec.partitions.is_some() || source.spec.parent.is_some()) {
        return Err(Error::new(
            "bad_options",
            "A source with `partitions` or `parent` needs a cursor store.",
        ));
    }
    if options.sealed_cursors && wrapped.is_some() {
        return Err(Error::new("bad_options", "A wrapped tool needs a cursor store."));
    }
    Ok(Run::new(platform, move |io| async move {
        let answer = async {
            source.require_enabled()?;
            if options.aborted.is_some() && !scans {
                return Err(Error::new("request_failed", "The page was too large or too slow to read.")
                    .hint(
                        "Tell the user. What you have so far is partial: do not say \"all\" or \"none\".",
                    ));
            }
            let owner = to_json(&(source.tool_digest(), scans, &options.caller));
            let cursors = Cursors::new(&io, &seal, &owner, options.sealed_cursors);
            if let Some(tool) = wrapped {
                return wrap::answer(tool, &io, &source, &options, cursors, scans).await;
            }
            let (own, params) = sort_arguments(&source, &options, scans)?;
            let given = (own, arguments::typed(&source.spec, &params)?);
            let call =
                Call::open(&io, &options, cursors, scans, given, &|params| source.bind(params)).await?;
            call.answer(scans).await
        };
        match answer.await {
            // A model gets only the codes that it has been told about, and never a host's details.
            Err(error) if error.code == "store_failed" && options.job.is_none() => {
                io.warn(error.message).await;
                Err(Error::new("request_failed", "The cursor store failed.")
                    .hint("Try again once; if it fails again, tell the user."))
            }
            Err(error) if error.code == "rollout_off" => Err(Error { code: "request_failed", ..error }),
            answer => answer,
        }
    }))
}

/// One call, with its arguments checked and its cursor opened.
pub struct Call<'a> {
    pub io: &'a Io,
    pub options: &'a Options,
    pub query: Rc<Query>,
    pub cursors: Cursors<'a>,
    /// The cursor that was passed, and the place that it stands for.
    pub from: Option<(String, Place)>,
    /// The tool's own arguments, apart from the cursor.
    pub own: Table,
    /// Keys that the source lacks, and that trying it has found for a new walk. Null if there are none.
    pub found: Value,
    /// On the steady clock.
    pub started_ms: u64,
}

impl<'a> Call<'a> {
    /// `given` is the tool's own arguments, and those that `bind` makes a query of.
    pub async fn open(
        io: &'a Io,
        options: &'a Options,
        mut cursors: Cursors<'a>,
        scans: bool,
        (mut own, mut params): (Table, Table),
        bind: &dyn Fn(&Table) -> Result<Query, Error>,
    ) -> Result<Self, Error> {
        // A call of a scan reads many pages, so it is better off with its whole ledger at hand.
        if !scans && !cursors.sealed {
            let gone = cursor::expired("This cursor has expired.");
            drop(io.shelves().set(Shelves::new(Seal::new(options)?, gone)));
        }
        let cursor = own.remove("cursor").as_ref().and_then(cursor_text);
        let job = options.job.clone().filter(|_| scans);
        let from = match job.clone().or(cursor) {
            Some(cursor) => {
                let place = if job.is_some() {
                    cursors.own(&cursors.load(&cursor).await?)?
                } else {
                    cursors.open(&cursor).await?
                };
                if params.iter().any(|(name, value)| place.arguments.get(name) != Some(value)) {
                    return Err(cursor::mismatch());
                }
                params = place.arguments.clone();
                Some((cursor, place))
            }
            None => None,
        };
        let (query, started_ms) = (Rc::new(bind(&params)?), io.steady_ms());
        cursors.identify(options, &query).await;
        let mut call = Self { io, options, query, cursors, from, own, found: Value::Null, started_ms };
        let (limits, _) = call.limits();
        if let Some((_, place)) = &mut call.from {
            call.cursors.admit(place, &call.query, limits).await?;
        }
        Ok(call)
    }

    pub async fn answer(self, scans: bool) -> Result<String, Error> {
        if scans { scan::answer(self).await } else { list::answer(self).await }
    }

    /// The name by which the model knows the scan tool.
    pub fn scan_tool(&self) -> String {
        scan_tool(&self.query.name, self.options)
    }

    /// The walk at this call's cursor, or a new one. Its ledger is not loaded yet.
    pub fn walk(&self) -> Result<Walk, Error> {
        let Some((_, place)) = &self.from else {
            if !self.found.is_null() {
                return Walk::start_with(&self.query, self.found.clone(), self.io);
            }
            let start = if self.cursors.sealed { Walk::start_without_memory } else { Walk::start };
            return Ok(start(self.query.clone(), self.io));
        };
        let mut walk = place.walk(&self.query)?;
        if self.cursors.sealed {
            walk.forget();
        }
        Ok(walk)
    }

    /// The limits, and whether their deadline is only this call's, so that a cursor can carry on.
    pub fn limits(&self) -> (Limits, bool) {
        let whole = Limits::new(self.options, self.io);
        let call_time = self.options.call_time.unwrap_or(CALL_TIME);
        let continues = self.options.max_time.is_none_or(|max_time| max_time.ms > call_time.ms);
        let left_ms = call_time.ms.saturating_sub(self.options.waited_ms);
        let deadline_ms = whole.deadline_ms.min(self.started_ms.saturating_add(left_ms));
        (Limits { deadline_ms, ..whole }, continues)
    }
}

fn scan_tool(source: &str, options: &Options) -> String {
    let usual = || if options.compact { "scan".into() } else { format!("{source}_scan") };
    options.scan_tool.clone().unwrap_or_else(usual)
}

/// None for what only stands for "no cursor".
pub fn cursor_text(cursor: &Value) -> Option<String> {
    let text = as_text(cursor).trim().to_owned();
    (!PLACEHOLDERS.contains(&text.to_lowercase().as_str())).then_some(text)
}

/// Some clients cannot send null, and their models write the word.
pub fn is_not_given(value: &Value) -> bool {
    value.is_null() || value == "null"
}

pub fn no_such_argument(name: &str, known: &[&str], more: &str) -> Error {
    bad_argument(format!("There is no argument `{}`.", excerpt(name, 60)), advice(name, known) + more)
}

/// The tool's own arguments, each under its true name and without those not given, and all the others.
/// `served` are the names that the others may have; with `is_open`, any name will do.
pub fn split_arguments(
    source: &str,
    options: &Options,
    scans: bool,
    served: &[&str],
    is_open: bool,
) -> Result<(Table, Table), Error> {
    let is_taken = |name: &str| !options.compact && served.contains(&name);
    let own_names = if scans { &names::OF_SCAN[..] } else { &names::OF_LIST };
    let (mut own, mut rest) = (Table::new(), options.arguments.clone());
    let mut known = Vec::new();
    for name in own_names {
        let served_as = names::of_own(name, &is_taken);
        own.extend(
            rest.remove(&served_as).filter(|value| !is_not_given(value)).map(|value| ((*name).into(), value)),
        );
        known.push(served_as);
    }
    let filters =
        format!(" To filter on a field of the records, use `where` of `{}`.", scan_tool(source, options));
    let mut known: Vec<_> = known.iter().map(String::as_str).collect();
    // The compact tools keep the params apart, in `arguments`.
    if options.compact {
        if let Some(name) = rest.keys().find(|name| !["source", "arguments"].contains(&name.as_str())) {
            known.push("arguments");
            let more =
                if served.contains(&name.as_str()) { " A param goes inside `arguments`." } else { &filters };
            return Err(no_such_argument(name, &known, more));
        }
        (rest, known) = (named_values(&rest)?, Vec::new());
    }
    known.extend(served);
    match rest.keys().find(|name| !is_open && !served.contains(&name.as_str())) {
        Some(name) => Err(no_such_argument(name, &known, &filters)),
        None => Ok((own, rest)),
    }
}

/// The tool's own arguments and the source's params, each under its true name, without those not given.
fn sort_arguments(source: &Source, options: &Options, scans: bool) -> Result<(Table, Table), Error> {
    let served = names::of_params(&source.spec);
    let renamed = served.values().copied().filter(|name| !served.contains_key(*name));
    let known: Vec<_> = served.keys().map(String::as_str).chain(renamed).collect();
    let (own, rest) = split_arguments(&source.name, options, scans, &known, false)?;
    let mut params = Table::new();
    for (name, value) in rest {
        let name = served.get(&name).map_or(name.as_str(), |name| name);
        // From a shell, or for a param that must have a value or offers this one, "null" is a word like any other.
        let takes_the_word = |param: &Param| param.is_required() || param.choices.contains(&value);
        if !is_not_given(&value)
            || options.text_values
            || source.spec.params.get(name).is_some_and(takes_the_word)
        {
            params.insert(name.into(), value);
        }
    }
    Ok((own, params))
}
