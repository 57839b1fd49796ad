//! Input: the value of a `Link` header.

use crate::host::{Host, ORIGIN, ok};
use lastpage_guest::format::link::next_targets;
use lastpage_guest::{Response, collect};

pub fn fuzz(header: &str) {
    let found = next_targets(header);
    if let Some(mut expected) = strict_next_targets(header) {
        // Two are enough to know that they differ.
        expected.truncate(2);
        assert_eq!(found, Some(expected));
    }
    if found.is_some_and(|targets| targets.len() == 1) {
        follow(header);
    }
}

/// The host checks where the link leads. A walk that does not take it must not be complete.
fn follow(header: &str) {
    let source = format!(r#"{{"url": "{ORIGIN}/v1/things?a=1", "paging": {{"style": "link"}}}}"#);
    let mut requests = 0;
    let api = |_: &_| {
        requests += 1;
        let headers = Vec::from_iter((requests == 1).then(|| ("Link".into(), header.into())));
        Response { headers, ..ok(format!(r#"[{{"id": {requests}}}]"#)) }
    };
    let report = Host::new().run(|platform| collect(platform, &source, r#"{"max_pages": 3}"#), api);
    let is_blank = next_targets(header) == Some(vec![""]);
    assert!(requests > 1 || report["complete"] == false || is_blank, "{report}");
}

/// The grammar of RFC 8288, section 3, with no leniency. None if the header is outside it.
fn strict_next_targets(header: &str) -> Option<Vec<&str>> {
    let (mut rest, mut targets) = (header, Vec::new());
    loop {
        rest = rest.trim_start_matches([' ', '\t', ',']);
        if rest.is_empty() {
            return Some(targets);
        }
        eat(&mut rest, '<')?;
        let target = take(&mut rest, |c| c.is_ascii_graphic() && !"<>\"".contains(c));
        rest = rest.strip_prefix('>')?;
        let mut parameters = Vec::new();
        while eat(&mut rest, ';').is_some() {
            let name = token(&mut rest)?.to_ascii_lowercase();
            parameters
                .push((name, if eat(&mut rest, '=').is_some() { value(&mut rest)? } else { "".into() }));
        }
        if eat(&mut rest, ',').is_none() && !rest.is_empty() {
            return None;
        }
        let relations = parameters.iter().find(|(name, _)| name == "rel").map_or("", |(_, value)| value);
        // The engine also takes `rel='next'`, which the grammar reads as another relation.
        if relations.contains(['\'', '\t']) {
            return None;
        }
        let is_next = relations.split(' ').any(|relation| relation.eq_ignore_ascii_case("next"));
        let anchored = parameters.iter().any(|(name, value)| name == "anchor" && !value.is_empty());
        if is_next && !anchored && !targets.contains(&target) {
            targets.push(target);
        }
    }
}

fn take<'t>(rest: &mut &'t str, fits: impl Fn(char) -> bool) -> &'t str {
    let (taken, after) = rest.split_at(rest.find(|c| !fits(c)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

fn skip_space(rest: &mut &str) {
    *rest = rest.trim_start_matches([' ', '\t']);
}

fn eat(rest: &mut &str, mark: char) -> Option<()> {
    skip_space(rest);
    rest.strip_prefix(mark).map(|after| *rest = after)
}

fn token<'t>(rest: &mut &'t str) -> Option<&'t str> {
    skip_space(rest);
    Some(take(rest, |c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c)))
        .filter(|token| !token.is_empty())
}

fn value(rest: &mut &str) -> Option<String> {
    if eat(rest, '"').is_none() {
        return token(rest).map(Into::into);
    }
    let (mut text, mut characters) = (String::new(), rest.chars());
    loop {
        match characters.next()? {
            '"' => break,
            '\\' => text.push(characters.next()?),
            other => text.push(other),
        }
    }
    *rest = characters.as_str();
    Some(text)
}
