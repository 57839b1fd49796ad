//! What must hold between the keys of a source.

use super::document::{Problem, problem};
use super::holes::{POSITION, SIZE, THROUGH};
use super::request::Holes;
use super::schema::*;
use lastpage_formats::address::Address;
use lastpage_formats::json::Json;
use lastpage_formats::path::Path;
use lastpage_formats::prelude::*;
use lastpage_formats::to_json;

/// The arguments of the tools themselves.
pub const RESERVED: [&str; 4] = ["cursor", "limit", "where", "group_by"];

type Checked = Result<(), Problem>;

fn need(holds: bool, key: &str, message: &str) -> Checked {
    if holds { Ok(()) } else { problem(key, message) }
}

pub fn address(url: &str) -> Result<Address, Problem> {
    need(!url.trim().is_empty(), "url", "it is missing. Add `url = \"https://…\"`")?;
    let address = Address::parse(url)
        .or_else(|error| problem("url", format!("{error}. Write a whole address, starting with https://")))?;
    need(address.is_http(), "url", "it must start with https:// or http://")?;
    need(!address.has_login(), "url", "it holds a login. Use `auth = { type = \"basic\", … }`")?;
    need(!address.origin().contains(['{', '}']), "url", "an argument cannot choose the host")?;
    Ok(address)
}

pub fn check(spec: &Spec) -> Checked {
    let address = address(&spec.url)?;
    let named = spec.name.as_deref().is_none_or(|name| name == super::tool_name(name));
    need(named, "name", "use at most 59 letters, digits, `_` and `-`")?;
    need(spec.body.is_none() || spec.method == Method::Post, "body", "a body needs `method = \"POST\"`")?;
    for (name, value) in &spec.headers {
        let is_scalar = !value.is_object() && !value.is_array() && !value.is_null();
        let sendable = is_header_name(name) && is_scalar && !as_text(value).contains(char::is_control);
        need(sendable, &format!("headers.{name}"), "a header is a plain name and one line of text")?;
    }
    need((1..=64).contains(&spec.concurrency.unwrap_or(1)), "concurrency", "it is from 1 to 64")?;
    let can_snapshot =
        spec.snapshot.is_some() || spec.session.as_ref().is_some_and(|session| session.snapshot);
    need(
        spec.require.is_none() || can_snapshot,
        "require",
        "this source has no snapshot. Set `snapshot`, or use a preset that does",
    )?;
    for (index, rule) in spec.rules.iter().enumerate() {
        need(
            !rule.status.is_empty() || !rule.when.is_empty(),
            &format!("rules[{index}]"),
            "it needs `status` or `when`",
        )?;
    }
    need(
        spec.request_id.as_ref().is_none_or(|path| path.names().is_some()),
        "request_id",
        "write a path of plain names",
    )?;
    spec.auth.iter().try_for_each(auth)?;
    formats(spec)?;
    paging(spec)?;
    params(spec, &address)
}

fn formats(spec: &Spec) -> Checked {
    let is_lines = matches!(spec.format, Format::Csv | Format::Ndjson);
    if let Some(field) = &spec.key_field {
        need(!field.is_empty() && !field.contains('\''), "key_field", "write a plain name")?;
        let is_plain = matches!(&spec.records.0[..], [path] if path.steps().is_some());
        need(is_plain && !is_lines, "key_field", "it needs `records` to be the plain path of one object")?;
    }
    let has_one_text =
        spec.body.as_ref().is_some_and(|body| body.len() == 1 && body.values().all(|it| it.is_string()));
    need(
        spec.body_format != BodyFormat::Text || has_one_text,
        "body",
        "it is sent as plain text, so it has one entry, such as `body.sql = \"SELECT 1\"`",
    )
}

/// Lets the holes of the first and of later requests stand in for the parameters that they replace.
pub fn take_holes(paging: &mut Paging, first: &Holes, later: &Holes) -> Checked {
    let has = |hole| first.has(hole) || later.has(hole);
    let unfilled = |hole: &str, why: &str| format!("nothing fills `{hole}`: it needs {why}");
    let has_a_position = !matches!(paging.style, Style::None | Style::Link);
    need(
        !has(POSITION) || has_a_position,
        "paging.style",
        &unfilled(POSITION, "the cursor, keyset, offset or page style"),
    )?;
    need(
        !has(THROUGH) || paging.style == Style::Offset,
        "paging.style",
        &unfilled(THROUGH, "the offset style"),
    )?;
    for hole in [SIZE, THROUGH].into_iter().filter(|hole| has(hole)) {
        need(paging.size.is_some(), "paging.size", &unfilled(hole, "a `size`"))?;
        paging.size_param.get_or_insert(SIZE.into());
    }
    if has(POSITION) && paging.param.is_none() {
        let is_everywhere = later.has(POSITION) && (first.has(POSITION) || !paging.counts_positions());
        need(
            is_everywhere,
            "paging.later",
            &format!("every request that has a position needs `{POSITION}`"),
        )?;
        paging.param = Some(POSITION.into());
    }
    Ok(())
}

fn is_header_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

pub fn auth(auth: &Auth) -> Checked {
    let ways = usize::from(auth.env.is_some())
        + usize::from(auth.command.as_ref().is_some_and(|words| !words.is_empty()));
    let is_variable =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match auth.scheme {
        Scheme::Sigv4 => need(
            ways == 0,
            "auth",
            "sigv4 takes its credentials from the usual AWS places. Remove `env` and `command`",
        )?,
        // A public client has no secret.
        Scheme::Oauth2 if ways == 0 => {}
        _ => need(ways == 1, "auth", "set either `env`, a variable's name, or `command`, a list of words")?,
    }
    for (key, variable) in [("auth.env", &auth.env), ("auth.refresh_env", &auth.refresh_env)] {
        let why = "write the variable's name alone, not `$NAME` or its value";
        need(variable.as_deref().is_none_or(is_variable), key, why)?;
    }
    let is_sendable = auth.scheme != Scheme::Header || auth.name.as_deref().is_some_and(is_header_name);
    need(is_sendable, "auth", "it needs `name`, the header's name")?;
    auth.mistake().map_or(Ok(()), |(key, why)| problem(key, why))
}

fn paging(spec: &Spec) -> Checked {
    let paging = &spec.paging;
    let style: &str = paging.style.into();
    let needs = |what: &str| format!("the {style} style needs {what}");
    match paging.style {
        Style::None => need(
            paging.next.is_none() && paging.param.is_none() || spec.preset.is_some(),
            "paging.style",
            "it is missing. Choose from: cursor, link, keyset, offset, page, none",
        )?,
        Style::Link => {}
        _ => need(
            paging.param.is_some(),
            "paging.param",
            &needs(&format!(
                "it, the parameter that asks for the next page, or a `{POSITION}` in the request"
            )),
        )?,
    }
    if matches!(paging.style, Style::Cursor | Style::Keyset) {
        need(
            paging.next.is_some(),
            "paging.next",
            &needs("it: the path of the value that continues the walk"),
        )?;
    }
    need(
        paging.place != Place::Path && paging.size_place() != Place::Path,
        "paging.in",
        "choose from: query, body, header",
    )?;
    need(paging.first() <= 1, "paging.first", "it is 0 or 1: where the API starts counting")?;
    need(paging.size != Some(0), "paging.size", "it must be at least 1")?;
    need(paging.more.is_none() || paging.last.is_none(), "paging.last", "set either `more` or `last`")?;
    need(
        paging.advance == Advance::Received || paging.size.is_some(),
        "paging.advance",
        "advancing by size needs `size`",
    )?;
    need(paging.pages.is_none() || paging.style == Style::Page, "paging.pages", "it needs the page style")?;
    need(
        !paging.inclusive || paging.style == Style::Keyset,
        "paging.inclusive",
        "it needs the keyset style",
    )?;
    if let Some(later) = &paging.later {
        need(paging.style != Style::None, "paging.later", "there is no later request without a `style`")?;
        let is_in_body =
            paging.place == Place::Body && paging.param.as_deref().is_some_and(|it| it != POSITION);
        let has_a_body = later.body.is_some() || is_in_body && paging.style != Style::Link;
        let is_a_post = later.method.unwrap_or(spec.method) == Method::Post;
        need(is_a_post || !has_a_body, "paging.later.method", "a body, or a `param` in one, needs POST")?;
    }
    let has_total = spec.total.is_some() || spec.total_estimate.is_some();
    need(paging.end != Some(End::Total) || has_total, "paging.end", "ending by the total needs `total`")?;
    need(
        paging.end != Some(End::Bookmark) || spec.bookmark.is_some(),
        "paging.end",
        "ending by a bookmark needs `bookmark`",
    )?;
    for (name, place) in paging_params(paging) {
        sendable(spec, name, place, "paging.in")?;
    }
    Ok(())
}

pub fn paging_params(paging: &Paging) -> impl Iterator<Item = (&str, Place)> {
    let tokens = paging.param.iter().chain(paging.also.keys()).map(|name| (name.as_str(), paging.place));
    tokens.chain(paging.size_param.as_deref().map(|name| (name, paging.size_place())))
}

fn sendable(spec: &Spec, name: &str, place: Place, key: &str) -> Checked {
    let later =
        spec.paging.later.as_ref().and_then(|later| later.method).filter(|_| key.starts_with("paging"));
    match place {
        _ if [POSITION, SIZE].contains(&name) => Ok(()),
        Place::Body => {
            let is_a_post = spec.method == Method::Post || later == Some(Method::Post);
            need(is_a_post, key, "a value in the body needs `method = \"POST\"`")?;
            need(
                spec.body_format != BodyFormat::Text,
                key,
                "a body of plain text has no parameters, only holes",
            )?;
            let form =
                "must be a path of plain names and indices, such as `page.after` or `params[1].before`";
            need(spec.body_format.steps(name).is_some(), key, &format!("`{name}` {form}"))
        }
        Place::Header => need(is_header_name(name), key, &format!("`{name}` is not a header's name")),
        Place::Query | Place::Path => Ok(()),
    }
}

fn params(spec: &Spec, address: &Address) -> Checked {
    let path = spec.url.split('?').next().unwrap_or("");
    let path = [POSITION, SIZE, THROUGH].iter().fold(String::from(path), |path, hole| path.replace(hole, ""));
    let body = to_json(&spec.body);
    for (name, param) in &spec.params {
        let (key, sent_as) = (format!("params.{name}"), param.sent_as.as_deref().unwrap_or(name));
        need(
            !RESERVED.contains(&name.as_str()),
            &key,
            &format!("the tools use this name. Choose another, and set `as = \"{name}\"`"),
        )?;
        need(param.place != Place::Header, &key, "`in` is query, path or body")?;
        sendable(spec, sent_as, param.place, &key)?;
        let (fills_holes, hole) = (!param.holes.is_empty(), format!("{{{name}}}"));
        let unused = format!("it needs `{hole}` in a value of the query or body, and neither `in` nor `as`");
        need(fills_holes || param.quote.is_none(), &format!("{key}.quote"), &unused)?;
        // In a body, setting a parent or a child replaces the value too.
        let overlaps = |other: &str| {
            let within = |inner: &str, outer| {
                inner.strip_prefix(outer).is_some_and(|rest: &str| rest.starts_with(['.', '[']))
            };
            other == sent_as
                || param.place == Place::Body && (within(other, sent_as) || within(sent_as, other))
        };
        let pages = paging_params(&spec.paging).any(|(other, place)| place == param.place && overlaps(other));
        let signs = spec
            .auth
            .as_ref()
            .is_some_and(|auth| auth.scheme == Scheme::Query && auth.name.as_deref() == Some(sent_as));
        need(fills_holes || !pages && !signs, &key, "an argument cannot set a paging or auth parameter")?;
        let fixed = match param.place {
            Place::Body => Path::parse(sent_as).is_ok_and(|path| {
                path.find(&Json::trusted(&body)).is_some_and(|value| value.raw() != "null")
            }),
            Place::Query => address.get(sent_as).is_some() || spec.query.contains_key(sent_as),
            _ => false,
        };
        need(
            fills_holes || !fixed,
            &key,
            "the source already fixes this value. Remove it there, and use `default` here",
        )?;
        need(
            (param.place == Place::Path) == path.contains(&format!("{{{sent_as}}}")),
            &key,
            &format!("`in = \"path\"` and `{{{sent_as}}}` in the path of `url` go together"),
        )?;
        for value in param.choices.iter().chain(&param.default) {
            super::arguments::accept(param, value)
                .or_else(|why| problem(&key, format!("{value} does not fit: it {why}")))?;
        }
    }
    for hole in path.split('{').skip(1).filter_map(|rest| rest.split_once('}')).map(|(hole, _)| hole) {
        let declared =
            spec.params.iter().any(|(name, param)| param.sent_as.as_deref().unwrap_or(name) == hole);
        need(
            declared,
            "url",
            &format!("nothing fills `{{{hole}}}`. Add `params.{hole} = {{ in = \"path\" }}`"),
        )?;
    }
    Ok(())
}
