//! `index.html`, for a person who knows nothing of paging. `words.txt` has its sentences.

use crate::chart::Chart;
use crate::table::each_field;
use lastpage_formats::address::without_query;
use lastpage_formats::json::Json;
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::excerpt;
use lastpage_formats::thousands;
use lastpage_source::Query;
use lastpage_source::schema::as_text;
use serde_json::Value;

pub const SHOWN_RECORDS: usize = 10;
const SHOWN_COLUMNS: usize = 8;
const LONGEST_CELL: usize = 100;
const OBLIGATIONS: [&str; 6] = ["start", "pages", "gaps", "end", "count", "identity"];

pub struct Page<'a> {
    pub report: &'a Value,
    pub query: &'a Query,
    pub chart: &'a Chart,
    pub columns: &'a [String],
    pub first: &'a [String],
}

impl Page<'_> {
    pub fn html(&self) -> String {
        // The template's slots stand between bars, so every second piece names one.
        let pieces = include_str!("page.html").split('|').enumerate();
        pieces.map(|(at, piece)| if at % 2 == 0 { piece.into() } else { self.slot(piece) }).collect()
    }

    fn slot(&self, name: &str) -> String {
        let (report, scope) = (self.report, &self.report["scope"]);
        let is_complete = report["complete"] == true;
        let count = |name: &str| thousands(report["counts"][name].as_u64().unwrap_or(0));
        let time = |name: &str| as_text(&scope[name]).replace('T', " ").replace('Z', " UTC");
        let each = |list: &Value, write: &dyn Fn(&str) -> String| {
            list.as_array()
                .into_iter()
                .flatten()
                .map(|word| tag("li", &write(&as_text(word))))
                .collect::<String>()
        };
        match name {
            "class" => if is_complete { "yes" } else { "no" }.into(),
            "verdict" => if is_complete { "Complete" } else { "Not complete" }.into(),
            "source" => escape(&as_text(&scope["source"])),
            "statement" => escape(&as_text(&report["statement"])),
            "address" => escape(&without_query(&self.query.spec.url)),
            "scope" => self.scope(),
            "started_at" | "finished_at" => time(name),
            "distinct" | "requests" => count(name),
            "proof" => OBLIGATIONS.iter().map(|name| self.obligation(name)).collect(),
            "chart" => self.chart.html(),
            "caveats" if report["caveats"][0].is_null() => String::new(),
            "caveats" => tag("h2", "Take care") + &tag("ul", &each(&report["caveats"], &sentence)),
            "assumptions" => each(&report["evidence"]["assumptions"], &sentence),
            _ => self.records(),
        }
    }

    fn scope(&self) -> String {
        let (scope, mut rows) = (&self.report["scope"], String::new());
        let mut row = |name, text: &str| {
            rows.extend((!text.is_empty()).then(|| tag("dt", name) + &tag("dd", &escape(text))))
        };
        row("Account", scope["account"].as_str().unwrap_or(""));
        let filters = scope["filter"].as_object().into_iter().flatten();
        let filters: Vec<_> =
            filters.map(|(name, it)| format!("{name} = {}", excerpt(&as_text(it), 300))).collect();
        row("Filter", &if filters.is_empty() { "None".into() } else { filters.join("\n") });
        let excludes: Vec<_> = scope["excludes"].as_array().into_iter().flatten().map(as_text).collect();
        row("Left out", &excludes.join("\n"));
        rows
    }

    fn obligation(&self, name: &str) -> String {
        let claim = sentence(name);
        match self.report["evidence"]["proof"][name].as_str() {
            Some(evidence) => {
                format!(r#"<li class="yes"><span>✓</span><b>{claim}</b> {}</li>"#, sentence(evidence))
            }
            None => {
                format!(r#"<li class="no"><span>✗</span><b>Not shown:</b> {}</li>"#, claim.to_lowercase())
            }
        }
    }

    fn records(&self) -> String {
        let columns = &self.columns[..self.columns.len().min(SHOWN_COLUMNS)];
        let cell = |name, text: &str| tag(name, &escape(&excerpt(text, LONGEST_CELL)));
        let mut rows = tag("tr", &columns.iter().map(|name| cell("th", name)).collect::<String>());
        for record in self.first {
            let mut texts = vec![""; columns.len()];
            each_field(&Json::trusted(record), &mut |name, text| {
                if let Some(at) = columns.iter().position(|column| column == name && text != "null") {
                    texts[at] = text;
                }
            });
            rows += &tag(
                "tr",
                &texts.iter().map(|text| cell("td", &Json::trusted(text).text())).collect::<String>(),
            );
        }
        if self.first.is_empty() { tag("p", "There were none.") } else { tag("table", &rows) }
    }
}

/// Says a word of the report in plain language.
fn sentence(word: &str) -> String {
    let found =
        include_str!("words.txt").lines().find_map(|line| line.strip_prefix(word)?.strip_prefix(": "));
    found.map_or_else(|| tag("code", &escape(word)), escape)
}

fn tag(name: &str, html: &str) -> String {
    format!("<{name}>{html}</{name}>")
}

/// Text goes only between tags, and never into an attribute.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
