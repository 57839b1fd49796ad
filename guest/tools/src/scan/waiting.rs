//! Shows a finished scan's rows a page at a time. The rest wait in the store, and need no request.

use super::remarks::fall_short;
use crate::call::Call;
use crate::coverage::Coverage;
use crate::cursor::Place;
use crate::question::Question;
use crate::tally::Tally;
use crate::turn;
use lastpage_formats::prelude::*;
use lastpage_formats::{thousands, to_json};
use lastpage_source::Error;
use lastpage_source::projection::MOST_BYTES;
use lastpage_walk::report::Reason;
use serde::{Deserialize, Serialize};

/// As long as a stored cursor, to measure a page before it has one.
const ANY_CURSOR: &str = "lp_012345678901234567890123";

/// Each is one line of JSON.
pub enum Row<'a> {
    Group(Cow<'a, str>),
    Item(Cow<'a, str>),
}

/// All of a result but its rows, as JSON texts. This is a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Finished {
    /// On the last page, and on the others.
    coverage: String,
    coverage_so_far: String,
    figures: String,
}

pub struct Page {
    pub text: String,
    shown: usize,
}

impl Page {
    /// With as many rows as the byte budget allows, and at least one so that a chain of calls always ends.
    pub fn fitting(coverage: &str, cursor: Option<&str>, figures: &str, rows: &[Row]) -> Self {
        let mut bytes = Self::of(coverage, cursor, figures, &[]).text.len();
        let fits = |(Row::Group(row) | Row::Item(row)): &&Row| {
            bytes += row.len() + 1;
            bytes <= MOST_BYTES
        };
        let count = rows.iter().take_while(fits).count().max(1).min(rows.len());
        Self::of(coverage, cursor, figures, &rows[..count])
    }

    fn of(coverage: &str, cursor: Option<&str>, figures: &str, rows: &[Row]) -> Self {
        let (mut groups, mut items) = (Vec::new(), Vec::new());
        for row in rows {
            match row {
                Row::Group(group) => groups.push(group.as_ref()),
                Row::Item(item) => items.push(item.as_ref()),
            }
        }
        let (cursor, groups, items) = (to_json(&cursor), groups.join(","), items.join(","));
        let figures =
            figures.strip_prefix('{').and_then(|members| members.strip_suffix('}')).unwrap_or_default();
        let text = format!(
            r#"{{"coverage":{coverage},"next_cursor":{cursor},{figures},"groups":[{groups}],"items":[{items}]}}"#
        );
        Self { text, shown: rows.len() }
    }
}

/// `figures` are as they are if every row will be shown, and if some never will be.
pub async fn first_page(
    call: &Call<'_>,
    question: &Question,
    mut coverage: Coverage,
    [figures, figures_if_cut]: [String; 2],
    rows: &[Row<'_>],
) -> Result<String, Error> {
    let whole_coverage = to_json(&coverage);
    let page = if call.options.whole_result { Page::of } else { Page::fitting }(
        &whole_coverage, None, &figures, rows,
    );
    if page.shown == rows.len() {
        return Ok(page.text);
    }
    let count = thousands(rows.len() as u64);
    if call.cursors.sealed {
        fall_short(&mut coverage, Reason::RecordLimit);
        coverage.statement += &format!(
            " Only some of the {count} rows are shown, and this host has no storage for the rest: select fewer fields, or ask a narrower question."
        );
        return Ok(Page::fitting(&to_json(&coverage), None, &figures_if_cut, rows).text);
    }
    fall_short(&mut coverage, Reason::MorePages);
    coverage.statement +=
        &format!(" Only some of the {count} rows are shown here; more wait behind `next_cursor`.");
    let result = Finished { coverage: whole_coverage, coverage_so_far: to_json(&coverage), figures };
    let mut place = call.cursors.place(&call.query.arguments);
    place.scan = Tally { question: question.clone(), ..Tally::default() }.stored();
    place.buffer = Some(call.cursors.attach(lines(rows).as_bytes(), place.expires_ms).await?);
    place.result = Some(result.clone());
    show(call, place, &result, rows).await
}

pub async fn next_page(
    call: &Call<'_>,
    question: &Question,
    place: &Place,
    result: &Finished,
) -> Result<String, Error> {
    turn::count(call, Some(question)).await?;
    let lines = call.cursors.attachment(&place.buffer).await?;
    let rows = str::from_utf8(&lines).unwrap_or_default().lines().skip(place.skip).filter_map(|line| {
        match line.split_at_checked(1)? {
            ("g", group) => Some(Row::Group(group.into())),
            (_, item) => Some(Row::Item(item.into())),
        }
    });
    show(call, place.clone(), result, &rows.collect::<Vec<_>>()).await
}

fn lines(rows: &[Row]) -> String {
    let line = |row: &Row| match row {
        Row::Group(group) => format!("g{group}\n"),
        Row::Item(item) => format!("i{item}\n"),
    };
    rows.iter().map(line).collect()
}

async fn show(
    call: &Call<'_>,
    mut place: Place,
    result: &Finished,
    rows: &[Row<'_>],
) -> Result<String, Error> {
    let last = Page::fitting(&result.coverage, None, &result.figures, rows);
    if last.shown == rows.len() {
        return Ok(last.text);
    }
    // The last page has the scope too, so there must be a row left for it even if all would fit here.
    let shown =
        Page::fitting(&result.coverage_so_far, Some(ANY_CURSOR), &result.figures, &rows[..rows.len() - 1])
            .shown;
    place.skip += shown;
    let cursor = call.cursors.issue(&place).await?;
    Ok(Page::of(&result.coverage_so_far, Some(&cursor), &result.figures, &rows[..shown]).text)
}
