//! Draws each request against the part of the list that it read, so that a repair or a gap shows.

use lastpage_formats::prelude::*;
use lastpage_formats::thousands;
use lastpage_walk::replay::Seen;

/// A longer walk has several requests in each bar.
const MOST_COLUMNS: u64 = 150;
const WIDTH: u64 = 600;
const HEIGHT: u64 = 240;
const THINNEST: u64 = 4;

/// What a request came to, each with its class in the page's style and its words in the legend.
const KINDS: [(&str, &str); 4] = [
    ("again", "checked, and found nothing new"),
    ("new", "brought new records"),
    ("repair", "went back, and found records that had been missed or added"),
    ("failed", "failed"),
];

/// For each kind, the first and last position that was read.
type Column = [Option<(u64, u64)>; 4];

#[derive(Default)]
pub struct Chart {
    columns: Vec<Column>,
    /// Each column holds two to this power of requests.
    shift: u32,
    requests: u64,
    /// The furthest position at which there were records.
    furthest: u64,
    last: u64,
}

impl Chart {
    /// `request` counts from 1, and `new` is how many of its records had not been seen.
    pub fn add(&mut self, request: u64, seen: &Seen, new: u64) {
        let (kind, start, length) = match seen.rows {
            _ if request == 0 => return,
            None if seen.has_failed => (3, self.last, 0),
            None => return,
            // A look far past the end must not squeeze the rest of the chart.
            Some((start, 0)) => (0, start.min(self.furthest), 0),
            Some((start, length)) if new == 0 => (0, start, length),
            Some((start, length)) if start + length <= self.furthest => (2, start, length),
            Some((start, length)) => (1, start, length),
        };
        (self.last, self.requests) = (start + length, request);
        self.furthest = self.furthest.max(self.last);
        while (request - 1) >> self.shift >= MOST_COLUMNS {
            self.shift += 1;
            self.columns = self.columns.chunks(2).map(|two| merged(two[0], two[two.len() - 1])).collect();
        }
        let (at, mut column) = (((request - 1) >> self.shift) as usize, Column::default());
        column[kind] = Some((start, self.last));
        self.columns.resize(self.columns.len().max(at + 1), Column::default());
        self.columns[at] = merged(self.columns[at], column);
    }

    pub fn html(&self) -> String {
        let (count, mut bars, mut legend) = (self.columns.len().max(8) as u64, String::new(), String::new());
        let down = |position: u64| position * (HEIGHT - THINNEST) / self.furthest.max(1);
        for (kind, (class, words)) in KINDS.iter().enumerate() {
            let before = bars.len();
            for (at, (start, end)) in (0..).zip(&self.columns).filter_map(|(at, it)| Some((at, it[kind]?))) {
                let (x, width) = (at * WIDTH / count, (WIDTH / count * 5 / 6).max(THINNEST));
                let (y, height) = match *class {
                    "failed" => (0, HEIGHT),
                    _ => (down(start), (down(end) - down(start)).max(THINNEST)),
                };
                bars +=
                    &format!(r#"<rect class="{class}" x="{x}" y="{y}" width="{width}" height="{height}"/>"#);
            }
            legend.extend(
                (bars.len() > before)
                    .then(|| format!(r#"<li><i class="{class}"></i>A request that {words}</li>"#)),
            );
        }
        let (furthest, requests) = (thousands(self.furthest), thousands(self.requests));
        format!(
            r#"<div class="chart"><div class="down"><span>Start of the list</span><span>Position {furthest}</span></div>
<svg viewBox="0 0 {WIDTH} {HEIGHT}" preserveAspectRatio="none" role="img" aria-label="Each request, and the part of the list that it read">{bars}</svg>
<div class="across"><span>First request</span><span>{requests} in all →</span></div></div><ul class="legend">{legend}</ul>"#
        )
    }
}

fn merged(mut one: Column, other: Column) -> Column {
    for (own, more) in one.iter_mut().zip(other) {
        *own = own.zip(more).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))).or(*own).or(more);
    }
    one
}
