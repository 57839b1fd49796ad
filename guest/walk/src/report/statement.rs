//! The verdict in plain words, for people and models: no tokens, URLs or upstream error text.

use super::{Assumption, Cause, Caveat, Reason, Report, Shortfall};
use lastpage_formats::prelude::*;
use lastpage_formats::thousands;
use lastpage_source::schema::as_text;

const LONGEST_FILTER_VALUE: usize = 60;
const MOST_FILTERS: usize = 6;
const MOST_PARTS: usize = 3;

pub fn write(report: &Report) -> String {
    let (count, scope) = (report.counts.distinct, &report.scope);
    let things = match (count, scope.source.as_str()) {
        (1, name) => format!("1 record from {name}"),
        (_, name) if is_a_plural(name) => format!("{} {name}", thousands(count)),
        (_, name) => format!("{} records from {name}", thousands(count)),
    };
    let account = scope.account.as_ref().map(|account| format!(" in {account}")).unwrap_or_default();
    let checked = format!("{things}{account}{}", filters(report));
    let rest = "The rest was not examined.";
    let missing = "Some records may be missing.";
    let (outcome, consequence) = match report.reason {
        Reason::EndReached => (" and reached the end", "The list is complete."),
        Reason::MorePages => (" so far", "More may follow."),
        Reason::PageLimit => (" and stopped at the page limit", rest),
        Reason::RecordLimit => (" and stopped at the record limit", rest),
        Reason::TimeLimit => (" and stopped at the time limit", rest),
        Reason::Cancelled => (" and was cancelled", rest),
        Reason::EngineFailed => (", then lastpage itself failed", rest),
        Reason::RequestFailed => (", then a request failed", rest),
        Reason::BadResponse => (", then a response could not be read", rest),
        Reason::CursorExpired => (", then the provider refused to continue", rest),
        Reason::UnsafeLink => (", then the provider pointed to another site", rest),
        Reason::Loop => (", then paging stopped making progress", rest),
        Reason::ProviderCap => (" and hit the provider's cap on results", rest),
        Reason::ProviderPartial => (", but the provider marked its results as partial", missing),
        Reason::Drift => (", but the list kept shifting while it was read", missing),
        Reason::Contradiction => (", but the signs of the end disagree", missing),
        Reason::GroupedPrefixes => (", some of them prefixes", "What is under those was not examined."),
        Reason::Unverified => (" and saw the end, but could not verify it", missing),
        Reason::Search => (" returned by a search", "A search does not show what else exists."),
        Reason::Sample => (" from a sample", "A sample does not show what else exists."),
    };
    let mut statement = format!("Checked {checked}{outcome}. {consequence}");
    statement.extend(report.cause.map(cause));
    // On the way, a caveat would only cost tokens. The last result of a chain has it.
    let caveats = report
        .caveats
        .iter()
        .filter(|it| report.reason != Reason::MorePages || **it == Caveat::FilterNotApplied);
    statement.extend(caveats.copied().map(caveat));
    if let Some(parts) = report.parts.as_ref().filter(|_| report.reason != Reason::MorePages) {
        statement += &incomplete_parts(&parts.shortfall);
    }
    if !scope.excludes.is_empty() {
        statement += &format!(" Not included: {}.", scope.excludes.join("; "));
    }
    if report.evidence.assumptions.contains(&Assumption::NoRepeatsBetweenCalls) {
        statement +=
            " Repeats between calls could not be checked, so records may have repeated or been missed.";
    }
    if !report.authoritative {
        let route = report.fallback.as_deref().filter(|route| !route.contains("://"));
        statement += &format!(
            " This is a trial run and not authoritative; confirm with: {}.",
            route.unwrap_or("the fallback route").trim_end_matches('.')
        );
    }
    statement
}

/// A tool's name, such as `list_issues`, is not what its records are called.
fn is_a_plural(name: &str) -> bool {
    let is_a_verb = |word| ["list", "get", "search", "find", "query", "describe"].contains(&word);
    name.len() > 3 && name.ends_with('s') && !name.split(['_', '-']).any(is_a_verb)
}

fn cause(cause: Cause) -> &'static str {
    match cause {
        Cause::Unauthorized => " The provider did not accept the credential.",
        Cause::Forbidden => " The credential is not allowed to read this.",
        Cause::NotFound => " The provider did not find what was asked for.",
        Cause::RateLimited => " The provider is limiting requests; try again later.",
        Cause::Unavailable => " The provider was unavailable; try again later.",
        Cause::Rejected => " The provider rejected the request as it stands.",
    }
}

fn caveat(caveat: Caveat) -> &'static str {
    match caveat {
        Caveat::RoundCount => {
            " The count is a round number that no total confirms, so the provider may have capped it."
        }
        Caveat::FilterNotApplied => {
            " Some records do not fit the filter, so the provider may have ignored it."
        }
        Caveat::CutLists => " Some lists inside the records are cut short.",
        Caveat::PartsNotFound => " Some parts were not found, and were taken to be empty.",
        Caveat::DefaultFilter => {
            " An argument that offers \"all\" was left unset, so the provider's default may leave records out."
        }
    }
}

fn incomplete_parts(shortfall: &Shortfall) -> String {
    let names = shortfall.incomplete.iter().map(|named| named.part.as_str());
    let shown: Vec<_> = names.filter(|name| !name.contains("://")).take(MOST_PARTS).collect();
    match (shortfall.incomplete.len() - shown.len()) as u64 + shortfall.unnamed {
        0 if shown.is_empty() => String::new(),
        0 => format!(" Incomplete parts: {}.", shown.join("; ")),
        more if shown.is_empty() => format!(" Incomplete parts: {}.", thousands(more)),
        more => format!(" Incomplete parts: {}; and {} more.", shown.join("; "), thousands(more)),
    }
}

/// The filter's short values. The scope has all of it.
fn filters(report: &Report) -> String {
    let all = &report.scope.filter;
    let pairs = all.iter().map(|(name, value)| (name, as_text(value)));
    let readable = pairs.filter(|(_, value)| {
        value.len() <= LONGEST_FILTER_VALUE && !value.contains("://") && !value.contains(char::is_control)
    });
    let mut shown: Vec<_> =
        readable.take(MOST_FILTERS).map(|(name, value)| format!("{name}={value}")).collect();
    if shown.len() < all.len() {
        shown.push(if shown.is_empty() { "filtered" } else { "and more filters" }.into());
    }
    if shown.is_empty() { String::new() } else { format!(" ({})", shown.join(", ")) }
}
