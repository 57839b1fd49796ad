//! Writes a source for a live URL. It guesses from presets, from the response and from common
//! parameters, and keeps only what a real walk bears out.

mod file;
pub mod given;
pub mod names;
mod opening;
mod probe;
pub mod search;
pub mod settle;
mod shapes;
pub mod survey;
pub mod trial;

use core::pin::Pin;
use given::Secrets;
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::excerpt;
use lastpage_formats::to_json;
use lastpage_judge::read::envelope;
use lastpage_judge::read::page::{Page, Position};
use lastpage_judge::read::reply::Reply;
use lastpage_source::Error;
use lastpage_source::Options;
use lastpage_source::arguments::REDACTED;
use lastpage_source::holes::PAGING;
use lastpage_source::schema::{Format, Method};
use lastpage_source::{Query, Source, merge_value};
use lastpage_walk::run::{Io, Platform, Run};
use search::Search;
use serde_json::{Value, json};
use settle::Finding;
use trial::{SeenPage, Trials};

const BUDGET: u64 = 50;

pub fn init(platform: Box<dyn Platform>, source: &str, options: &str) -> Result<Run, Error> {
    let options = Options::parse(options)?;
    let budget = Trials::budget(&options, BUDGET)?;
    let mut keys = Value::from(Source::parse(source, &options)?.own);
    // Following the Link header is what a URL alone means to `collect`, so it says nothing yet.
    if keys["paging"]["style"] == "link" && keys["paging"]["next"].is_null() && keys["preset"].is_null() {
        keys["paging"].as_object_mut().map(|paging| paging.remove("style"));
    }
    bind(&keys)?;
    Ok(Run::new(platform, move |io| async move {
        let mut trials = Trials::new(io, &options, budget);
        let typed = Secrets::remove_from(&mut keys.clone());
        let outcome = discover(&mut trials, &mut keys).await;
        let found = outcome.map_err(|error| Error { message: typed.hide(&error.message), ..error })?;
        if keys["fields"].is_null() {
            let id = bind(&keys)?.id;
            let id: Vec<_> = id.iter().flat_map(|path| path.as_str().split(" | ")).collect();
            keys["fields"] = crate::fields::of_records(&trials.sample, &id);
        }
        let advice = Secrets::remove_from(&mut keys).advice;
        let mut remarks = vec![format!("Written by `lastpage init`. {}", found.statement)];
        for warning in found.warnings.iter().chain(&advice) {
            // What the API said stays out of the file.
            remarks.push(typed.hide(warning.split(" (HTTP ").next().unwrap_or("")).replace(REDACTED, "…"));
            trials.io.warn(typed.hide(warning)).await;
        }
        Ok(to_json(&json!({
            "version": 1,
            "source": file::write(&keys, &remarks),
            "statement": found.statement,
            "requests": trials.requests,
        })))
    }))
}

/// The keys that `init` would add to a source that says nothing of paging, and the requests that it took.
pub fn find_paging<'a>(
    io: &'a Io,
    options: &'a Options,
    query: &'a Query,
) -> Pin<Box<dyn Future<Output = (Value, u64)> + 'a>> {
    Box::pin(async move {
        let mut trials = Trials::new(io.clone(), options, BUDGET);
        let given = without_paging(query);
        let mut keys = given.clone();
        let is_found = bind(&keys).is_ok()
            && query.spec.method == Method::Get
            && query.spec.session.is_none()
            && discover(&mut trials, &mut keys).await.is_ok()
            && keys["kind"] != "sample";
        // With a preset, the style is the preset's.
        keys["paging"]["style"] = keys["paging"]["style"].take();
        let is_new = |key: &String, value: &mut Value| {
            (key != "url" || to_json(value).contains(PAGING))
                && given[key] != *value
                && !query.own.contains_key(key)
                || key == "paging"
        };
        keys.as_object_mut().into_iter().for_each(|keys| keys.retain(is_new));
        (if is_found { keys } else { Value::Null }, trials.requests)
    })
}

/// The keys that make a query's first request and read its records, with its arguments filled in.
pub fn without_paging(query: &Query) -> Value {
    let mut keys = json!({"url": query.base.address.to_string()});
    for key in [
        "headers", "format", "xml", "unwrap", "key_field", "records", "records_optional", "id", "total",
        "retry", "timeout", "rate",
    ] {
        keys[key] = query.keys.get(key).cloned().into();
    }
    keys
}

fn refusal(message: impl Into<String>) -> Error {
    Error::new("not_a_list", message)
}

/// The query that these keys stand for. Every request of `init` comes from one.
pub fn bind(keys: &Value) -> Result<Query, Error> {
    let options = Options::default();
    let query = Source::parse(&to_json(keys), &options)?.bind(&options.arguments)?;
    if query.spec.method != Method::Get || query.spec.session.is_some() {
        let message = "`init` makes only GET requests, and this list needs others. Write its source by hand.";
        return Err(Error::new("bad_source", message));
    }
    if query.parts.is_some() {
        return Err(Error::new(
            "bad_source",
            "`init` tries one list. Give it the URL of one part, and add the parts to what it writes.",
        ));
    }
    Ok(query)
}

/// Fills in `keys`, and leaves what the user set.
async fn discover(trials: &mut Trials, keys: &mut Value) -> Result<Finding, Error> {
    let typed = given::params(keys);
    let is_told = !keys["preset"].is_null() || !keys["paging"]["style"].is_null();
    let opening = opening::open(trials, keys).await?;
    let received = opening.seen.received(&opening.spec);
    let reply = Reply::new(&opening.spec, &received);
    let fault = opening::fault(&opening.seen, &reply);
    let list = if keys["records"].is_null() {
        survey::records(&reply).map(Value::from)
    } else {
        Ok(keys["records"].clone())
    };
    let mut found = None;
    let mut failures = Vec::new();
    let presets = crate::providers::candidates(&reply).into_iter();
    let presets = presets.map(|(preset, is_sure)| (preset, json!({"preset": preset}), is_sure));
    let holes = shapes::paging(keys, &reply).into_iter().map(|keys| ("", keys, false));
    let candidates = if is_told { vec![("", json!({}), true)] } else { presets.chain(holes).collect() };
    for (preset, more, is_sure) in candidates.into_iter().filter(|_| !matches!(reply.status, 401 | 403)) {
        let mut guess = keys.clone();
        merge_value(&mut guess, more);
        if guess["preset"].is_null() && opening.spec.format == Format::Xml {
            guess["format"] = "xml".into();
        }
        let Ok(query) = bind(&guess) else { continue };
        match &list {
            _ if !query.spec.records.0.is_empty() => {}
            Ok(list) => guess["records"] = list.clone(),
            Err(_) if reply.body.raw() == "{}" && query.spec.records_optional => {}
            Err(_) => continue,
        }
        match settle::known(trials, &mut guess, is_sure).await? {
            Ok(finding) => {
                (*keys, found) = (guess, Some(finding));
                break;
            }
            Err(why) if is_sure => failures.push((preset, why)),
            Err(_) => {}
        }
    }
    let mut found = match (found, fault, list) {
        (Some(found), ..) => found,
        (_, Some(fault), _) => return Err(fault),
        (_, _, Err(why)) => {
            let complaint = envelope::complaint(&bind(keys)?, &reply);
            let said = excerpt(reply.body.raw(), 160);
            return Err(refusal(
                complaint.map_or(why, |_| format!("The response is an error, not a list: {said}")),
            ));
        }
        _ if is_told => {
            let why = failures.pop().map(|(_, why)| why).unwrap_or_default();
            return Err(refusal(format!(
                "That paging does not work here: {why} Leave it out, and `init` looks for one."
            )));
        }
        (_, _, Ok(list)) => {
            keys["records"] = list;
            if opening.spec.format == Format::Xml {
                (keys["format"], keys["records_optional"]) = ("xml".into(), true.into());
            }
            let mut found = unknown(trials, keys, opening.seen.clone(), &opening.places).await?;
            for (preset, why) in failures {
                found.warnings.push(format!(
                    "The preset `{preset}` did not work here, so its limits are not known: {why}"
                ));
            }
            found
        }
    };
    let kept = given::params(keys);
    let gone = typed.iter().filter(|pair| !kept.contains(pair) && keys["paging"]["size_param"] != *pair.0);
    let names = gone.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join("`, `");
    if !names.is_empty() {
        found
            .warnings
            .push(format!("`{names}` made the URL that of one page. The source starts from the first."));
    }
    Ok(found)
}

/// Searches for the paging of a list whose `first` page has come. `places` are likely parameters.
pub async fn unknown(
    trials: &mut Trials,
    keys: &mut Value,
    mut first: SeenPage,
    places: &[String],
) -> Result<Finding, Error> {
    let given = keys.clone();
    let query = bind(keys)?;
    let received = first.received(&query.spec);
    let reply = Reply::new(&query.spec, &received);
    let page = Page::read(&query, &reply, Position::First, None);
    page.map_err(|fault| refusal(format!("The response is not a list: {}.", fault.detail)))?;
    first.read(&query);
    if given["id"].is_null() {
        settle::choose_id(keys, &first);
        first.read(&bind(keys)?);
    }
    let mut mentioned = places.to_vec();
    mentioned.extend(given::params(keys).into_iter().map(|(name, _)| name));
    let mut search = Search::new(trials, keys.clone(), first, mentioned);
    let found = settle::searched(&mut search, &given).await?;
    *keys = search.keys;
    Ok(found)
}
