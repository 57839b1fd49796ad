//! Answers one call of a wrapped tool: by a walk if its result is a list, or else by passing it on.

use super::relay::Calls;
use super::search::Search;
use super::{Tool, result, words};
use crate::call::{Call, cursor_text, is_not_given, split_arguments};
use crate::cursor::{self, Cursors};
use crate::question;
use alloc::rc::Rc;
use lastpage_author::trying::Trials;
use lastpage_formats::json::{Json, object, splice};
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::excerpt;
use lastpage_formats::to_json;
use lastpage_source::arguments::bad_argument;
use lastpage_source::schema::Table;
use lastpage_source::{Error, Options, Source};
use lastpage_walk::run::{Io, Response};
use serde_json::{Value, json};

/// The most requests that trying guesses may take.
const BUDGET: u64 = 24;
/// Under this name, the store notes that a result of the tool could not be read.
const UNREAD: &str = "unread";

pub async fn answer(
    tool: Tool,
    io: &Io,
    source: &Source,
    options: &Options,
    cursors: Cursors<'_>,
    scans: bool,
) -> Result<String, Error> {
    let Given { mut own, filters, theirs } = Given::read(&tool, options, scans)?;
    let limit = if scans { None } else { question::limit(&own)?.map(|limit| limit as u64) };
    let unread = cursors.key(&format!("{UNREAD}:{}:{}", tool.url(), options.caller));
    let is_foreign = |cursor: &String| !scans && !cursor::looks_ours(cursor);
    let foreign = own.get("cursor").and_then(cursor_text).filter(is_foreign);
    if foreign.is_some() {
        // Where the model was shown only our cursors, it has made this one up.
        cursors.load(&unread).await.map_err(|_| cursor::invalid())?;
        own.remove("cursor");
    }
    let mut call =
        Call::open(io, options, cursors, scans, (own, filters), &|it| source.bind_unchecked(it)).await?;
    let calls = Rc::new(Calls::new(tool, call.query.arguments.clone()));
    let relayed = io.through(calls.clone());
    let mut context = None;
    if call.from.is_none() || !theirs.is_empty() {
        let trials = Trials::new(relayed.clone(), options, BUDGET);
        let mut search = Search::new(io, &calls, trials, call.limits().0.deadline_ms);
        let is_theirs = foreign.is_some() || !theirs.is_empty();
        let (arguments, mut sent) = match is_theirs {
            true => (String::new(), search.send(&as_asked(&calls, theirs, foreign, limit)?).await?),
            false => search.call(None, Vec::new()).await?,
        };
        let Some(first) = (!is_theirs).then(|| search.open(arguments, &sent)).flatten() else {
            // The search starts with no size, but what is passed on must be of the size that was asked for.
            if !is_theirs && limit.is_some() && calls.tool.signature.size.is_some() && is_a_success(&sent) {
                sent = search.call(limit, Vec::new()).await?.1;
            }
            let expires_ms = call.cursors.place(&Table::new()).expires_ms;
            call.cursors.store(unread, &[], expires_ms).await?;
            return passed_on(&calls.tool, &sent, scans);
        };
        context = first.context();
        call.found = search.settle(first).await?;
    }
    let answer = Call { io: &relayed, ..call }.answer(scans).await?;
    Ok(if context.is_some() { splice(&answer, &["context"], context.as_deref()) } else { answer })
}

/// A call's arguments, by whose they are.
struct Given {
    /// Of our list or scan tool.
    own: Table,
    filters: Table,
    /// Those by which the model takes the paging into its own hands.
    theirs: Table,
}

impl Given {
    fn read(tool: &Tool, options: &Options, scans: bool) -> Result<Self, Error> {
        let signature = &tool.signature;
        // Where one of the tool's paging arguments has the name of one of ours, it is ours that is meant.
        let is_ours = |name: &&str| !options.compact && ["cursor", "limit"].contains(name);
        let paging = signature.paging().map(|it| it.name.as_str()).filter(|name| !is_ours(name));
        let served: Vec<_> = signature.filters.iter().map(String::as_str).chain(paging).collect();
        let (own, rest) = split_arguments(tool.name(), options, scans, &served, signature.is_open)?;
        let mut given = Self { own, filters: Table::new(), theirs: Table::new() };
        for (name, value) in rest.into_iter().filter(|(_, value)| !value.is_null()) {
            let reshapes = words(&tool.profile["reshapes"]).any(|it| it == name);
            match () {
                () if !signature.pages_by(&name) && !reshapes => drop(given.filters.insert(name, value)),
                () if is_not_given(&value) || value == "" => {}
                () if signature.size.as_ref().is_some_and(|size| size.name == name) => given
                    .own
                    .extend((!scans && !given.own.contains_key("limit")).then(|| ("limit".into(), value))),
                () if scans => {
                    let message = format!("A scan reads the whole list, so it cannot take `{name}`.");
                    return Err(bad_argument(message, "Leave it out."));
                }
                () => drop(given.theirs.insert(name, value)),
            }
        }
        Ok(given)
    }
}

/// The model's arguments, with our `cursor` and `limit` under the tool's own names.
fn as_asked(
    calls: &Calls,
    theirs: Table,
    cursor: Option<String>,
    limit: Option<u64>,
) -> Result<String, Error> {
    let signature = &calls.tool.signature;
    let mut arguments = calls.filters.clone();
    let position = signature.cursors().next().or(signature.positions.first());
    let cursor = cursor
        .map(|cursor| position.and_then(|it| Some((it, it.write(&cursor)?))).ok_or_else(cursor::invalid));
    let size = signature
        .size
        .as_ref()
        .zip(limit)
        .and_then(|(it, size)| Some((it, it.write(&it.nearest(size).to_string())?)));
    for (argument, value) in cursor.transpose()?.into_iter().chain(size) {
        arguments.insert(argument.name.clone(), serde_json::from_str::<Value>(&value).unwrap_or_default());
    }
    arguments.extend(theirs);
    Ok(to_json(&arguments))
}

fn is_a_success(sent: &Response) -> bool {
    let is_final = |result: Json| !result::is_an_error(&result) && !result::is_unfinished(&result);
    sent.status == 200 && Json::parse(sent.body.as_deref().unwrap_or("")).is_ok_and(is_final)
}

/// `result` is what the tool returned and `thrown` what it failed with, each as it was sent.
fn passed_on(tool: &Tool, sent: &Response, scans: bool) -> Result<String, Error> {
    let text = sent.body.as_deref().unwrap_or("");
    let whole = Json::parse(text).map_or_else(|_| to_json(text), |it| it.raw().into());
    let key = if sent.status == 200 { "result" } else { "thrown" };
    let ours = match is_a_success(sent) {
        false => ("error", json!({"code": "tool_failed", "message": format!("`{}` failed.", tool.name())})),
        true if scans => {
            let message = format!("`{}` gave no list to scan: {}", tool.name(), excerpt(text, 300));
            return Err(Error::new("request_failed", message)
                .hint("Call the tool itself, and do not say \"all\" or \"none\"."));
        }
        true => {
            let names: Vec<_> = tool.signature.positions.iter().map(|it| format!("`{}`", it.name)).collect();
            let way_on = if names.is_empty() {
                String::new()
            } else {
                format!(" For more, pass {}.", names.join(" or "))
            };
            let statement = format!(
                "This result is as the tool sent it, and was not checked. It may be only a part: do not say \"all\" or \"none\".{way_on}"
            );
            (
                "coverage",
                json!({"complete": false, "reason": "unverified", "statement": statement, "distinct": 0}),
            )
        }
    };
    Ok(object([(ours.0, to_json(&ours.1).into()), (key, whole.into())]))
}
