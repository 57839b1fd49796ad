//! Picks a tool's paging. Where its arguments and results allow several, a guess stands only once a short
//! walk has followed it to the next record.

use super::relay::FIXED_SIZE;
use super::result::{BARE_LIST, PROSE};
use super::search::{Sample, Search, add_rule};
use super::words;
use lastpage_author::trying::{Plan, bind, hides_a_count, survey};
use lastpage_formats::json::Type;
use lastpage_formats::prelude::*;
use lastpage_judge::read::envelope::{MAYBE_CURSORS, names_next};
use lastpage_judge::read::position::names_a_size;
use lastpage_source::{Error, merge_value};
use serde_json::{Value, json};

/// No API clamps its pages to fewer records than this.
pub const NARROWEST_CLAMP: u64 = 5;
/// The planner cannot make narrower pages overlap by their numbers.
const NARROWEST_OVERLAP: u64 = 10;
const MOST_LEADS: usize = 3;

/// Gives the keys of `[paging]`. `small` is a first page with fewer records than `full`.
pub async fn paging(search: &mut Search<'_>, full: &Sample, small: Option<&Sample>) -> Result<Value, Error> {
    let signature = &search.calls.tool.signature;
    let size_param = signature.size.as_ref().map(|size| &size.name).filter(|_| full.size.is_some());
    let mut paging = json!({"size_param": size_param, "size": full.size});
    if !search.keys["paging"]["style"].is_null() {
        return Ok(paging);
    }
    let shorter = small.unwrap_or(full);
    let (tokens, counts) = (by_token(search, shorter, full), by_count(search));
    let mut chosen = match (&signature.positions[..], &tokens[..], &counts[..]) {
        // With one way on there is nothing to choose, and the judge will see if it does not work.
        ([_], [(only, true)], []) | ([_], [], [(only, true)]) => Some(only.clone()),
        _ => None,
    };
    for (guess, _) in tokens.iter().chain(&counts) {
        if chosen.is_none() && works(search, guess, shorter, full).await? {
            chosen = Some(guess.clone());
        }
    }
    let flag = full
        .inspect(survey::flag)
        .filter(|(_, path, _)| !words(&search.keys["paging"]["ignore"]).any(|it| it == path))
        .or_else(|| Some(("more", truncation_flag(small?, full)?, false)));
    let is_vouched_for = flag.is_some() || !search.keys["total"].is_null();
    // A list too short to split cannot bear a guess out, and needs none to show that it ends.
    if chosen.is_none() && small.is_none() && !is_vouched_for {
        chosen = without_a_next(search, full).or(counts.first().map(|(guess, _)| guess.clone()));
    }
    let chosen = chosen.unwrap_or_else(|| single_page(search, full, is_vouched_for));
    merge_value(&mut paging, chosen);
    match (paging["style"].as_str(), flag) {
        // For numbers the judge reads a flag by itself, and checks it with one more look.
        (Some("page" | "offset"), _) | (_, None) => {}
        (_, Some((key, path, _))) => paging[key] = path.into(),
    }
    if paging["style"] == "page" && is_thinned(search, full, small).await {
        search.keys["headers"][FIXED_SIZE] = full.size.map(|size| size.to_string()).into();
        (paging["size_param"], paging["size"]) = Default::default();
        return Ok(paging);
    }
    // Unless the schema says so, only a try shows that an offset counts from 1.
    if paging["style"] == "offset" && paging["first"] == 0 && full.page.length > 1 {
        let from_one = search.second_page(full.size, 1).await;
        if from_one.is_some_and(|it| it.page.records.first() == full.page.records.first())
            && search
                .second_page(full.size, 2)
                .await
                .is_some_and(|it| it.page.records.first() == full.page.records.get(1))
        {
            paging["first"] = 1.into();
        }
    }
    // Only a short page lets an empty one end the list, and a lone page is short only beside a full one.
    let length = full.page.length;
    if paging["style"] == "page"
        && (NARROWEST_CLAMP..NARROWEST_OVERLAP).contains(&length)
        && small.is_some()
        && !is_vouched_for
    {
        paging["size"] = (length - 1).into();
    }
    Ok(paging)
}

/// `truncated` may speak only of a page's length in bytes. It is a has-more flag if the page size turns it.
fn truncation_flag(small: &Sample, full: &Sample) -> Option<String> {
    small.truncation(true).filter(|path| full.truncation(false).as_ref() == Some(path))
}

/// Whether a short page is so because the tool drops records after it has fetched them. The walk would
/// take that for a clamped size, and go on in smaller pages, which may all be empty.
async fn is_thinned(search: &Search<'_>, full: &Sample, small: Option<&Sample>) -> bool {
    let length = full.page.length;
    if full.size <= Some(length) {
        return false;
    }
    let brings_more = async |size| search.second_page(size, length).await.is_some_and(|it| it.adds_to(full));
    let came_short = small.is_some_and(|small| small.size > Some(small.page.length));
    came_short || brings_more(full.size).await && !brings_more(Some(length.max(1))).await
}

/// Guesses that follow something in the result, each with whether its name leaves no doubt.
fn by_token(search: &Search, shorter: &Sample, full: &Sample) -> Vec<(Value, bool)> {
    let signature = &search.calls.tool.signature;
    let sample = if shorter.leads().is_empty() { full } else { shorter };
    let (leads, mut guesses) = (sample.leads(), Vec::new());
    let is_plain = leads.len() == 1 && !leads[0].is_link();
    for argument in signature.cursors() {
        let cursor = |path: &str, value: &str| {
            let is_positional = hides_a_count(value, sample.page.length).then_some(true);
            json!({"style": "cursor", "param": argument.name, "next": path, "positional": is_positional})
        };
        for lead in leads.iter().take(MOST_LEADS) {
            guesses.push((
                cursor(lead.path.as_deref().unwrap_or(""), &lead.value),
                is_plain && names_next(&lastpage_formats::suggest::plain(&lead.key)),
            ));
        }
        let unnamed =
            sample.inspect(|reply| if leads.is_empty() { tokens_by_no_name(reply) } else { Vec::new() });
        guesses.extend(unnamed.iter().take(MOST_LEADS).map(|(path, value)| (cursor(path, value), false)));
    }
    // The token may be inside a link, under the argument's own name.
    let links = leads.iter().filter(|lead| lead.is_link() && signature.cursors().next().is_some());
    guesses.extend(
        links
            .take(1)
            .map(|lead| (json!({"style": "link", "next": lead.path, "link_query_only": true}), false)),
    );
    let takes_a_key =
        signature.positions.iter().filter(|it| it.takes_a_key() && search.keys["id"].is_string());
    let by_key = takes_a_key
        .map(|it| (json!({"style": "keyset", "param": it.name, "next": search.keys["id"]}), false));
    guesses.extend(
        by_key.filter(|_| !is_plain || guesses.iter().all(|(_, is_sure)| !is_sure)).collect::<Vec<_>>(),
    );
    guesses
}

/// The paths and values of the words around the records. One may be a cursor with an unusual name.
fn tokens_by_no_name(reply: &lastpage_judge::read::reply::Reply) -> Vec<(String, String)> {
    let mut fields = survey::fields(&reply.body);
    fields.retain(|field| {
        field.value.kind() == Type::String && field.is_set() && !field.value.raw().contains(' ')
    });
    lastpage_formats::sort_by(&mut fields, &|left, right| {
        right.value.raw().len().cmp(&left.value.raw().len())
    });
    fields.into_iter().map(|field| (field.path, field.value.text().into())).collect()
}

fn by_count(search: &Search) -> Vec<(Value, bool)> {
    let positions = search.calls.tool.signature.positions.iter();
    let guess = |it: &super::signature::Argument| {
        Some((json!({"style": it.counts()?, "param": it.name, "first": it.first()}), true))
    };
    positions.filter_map(guess).collect()
}

/// Whether a walk by `guess` gets from the end of `shorter` to the record that follows it.
async fn works(
    search: &mut Search<'_>,
    guess: &Value,
    shorter: &Sample,
    full: &Sample,
) -> Result<bool, Error> {
    let mut keys = search.keys.clone();
    let size_param =
        search.calls.tool.signature.size.as_ref().map(|size| &size.name).filter(|_| shorter.size.is_some());
    merge_value(&mut keys["paging"], json!({"size_param": size_param, "size": shorter.size}));
    merge_value(&mut keys["paging"], guess.clone());
    let Ok(query) = bind(&keys) else { return Ok(false) };
    let trial = search.trials.walk(query, Plan::NewRecords).await?;
    let next = full.page.prints.get(shorter.page.prints.len());
    let skips_nothing = next.is_none_or(|next| trial.pages.iter().any(|page| page.position(next).is_some()));
    Ok(trial.brought_more() && trial.walk.halted().is_none() && !trial.began_again() && skips_nothing)
}

/// For a lone page of a tool with a cursor: its field is blank, or it has nothing that could be one.
fn without_a_next(search: &Search, full: &Sample) -> Option<Value> {
    let argument = search.calls.tool.signature.cursors().next()?;
    let next = full.inspect(|reply| {
        let is_it =
            |field: &survey::Field| names_next(&field.name) || MAYBE_CURSORS.contains(&field.name.as_str());
        let blank = survey::fields(&reply.body).into_iter().find(|field| is_it(field) && !field.is_set());
        let has_a_pattern = search.calls.tool.profile["cursor_pattern"].is_string();
        let could_lead_on = |field: &survey::Field| match field.value.kind() {
            Type::Number => {
                let is_a_count = ["count", "total", "num", "returned", "page"]
                    .iter()
                    .any(|word| field.name.contains(word));
                field.is_set() && field.value.count() != Some(0) && !is_a_count && !names_a_size(&field.name)
            }
            Type::Array => field.is_set() && search.keys["records"] != *field.path,
            _ => false,
        };
        let is_bare = reply.body.get(BARE_LIST).is_none()
            && !survey::fields(&reply.body).iter().any(could_lead_on)
            && tokens_by_no_name(reply).is_empty()
            && reply.header(PROSE).is_none();
        // A round number of records is as likely a full page whose cursor the server has dropped.
        let is_round = full.page.length >= NARROWEST_OVERLAP && full.page.length.is_multiple_of(5);
        blank
            .map(|field| field.path)
            .or((has_a_pattern || is_bare && !is_round).then(|| "header:next-cursor".into()))
    });
    Some(
        json!({"style": "cursor", "param": argument.name, "next": next.filter(|_| full.leads().is_empty())?}),
    )
}

/// With no way to a second page, only the tool's own word can show that there is none.
fn single_page(search: &mut Search, full: &Sample, is_vouched_for: bool) -> Value {
    let total = search.keys["total"].as_str().and_then(|path| full.count_at(path));
    let says_more = full.says_more() == Some(true) || total > Some(full.page.length);
    let (then, why) = match () {
        () if says_more => ("cap", "the tool says that there is more, and has no argument that leads to it"),
        () if !is_vouched_for => (
            "unverified",
            "the tool has no working way to a second page, and does not say that there is none",
        ),
        () => return json!({"style": "none"}),
    };
    add_rule(&mut search.keys, json!({"status": [200], "then": then, "why": why}));
    json!({"style": "none"})
}
