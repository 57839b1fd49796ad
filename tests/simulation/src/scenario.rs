//! What one seed stands for: an API's paging, its size, how it changes and how it fails.

use crate::flaws::{Flaw, Flaws};
use fastrand::Rng;
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Style {
    Unpaged,
    Cursor,
    Link,
    Keyset,
    Offset,
    PageNumber,
    /// The server ignores the page size.
    FixedPages,
    LinkWithOffset,
    LinkWithPage,
    CursorHidingOffset,
}

impl Style {
    pub fn is_positional(self) -> bool {
        !matches!(self, Self::Unpaged | Self::Cursor | Self::Link | Self::Keyset)
    }
}

pub const STYLES: [Style; 10] = {
    use Style::*;
    [
        Unpaged, Cursor, Link, Keyset, Offset, PageNumber, FixedPages, LinkWithOffset, LinkWithPage,
        CursorHidingOffset,
    ]
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Churn {
    Quiet,
    /// Before a fifth of the requests.
    Light,
    /// Before every request.
    Heavy,
}

/// Where an edit puts a record.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Edits {
    InPlace,
    ToTheEnd,
    ToTheFront,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Faults {
    None,
    /// Each passes within the retries.
    Passing,
    /// Every request fails from this one on.
    Lasting(u32),
}

#[derive(Debug, Clone)]
pub struct Scenario {
    pub seed: u64,
    pub style: Style,
    pub records: usize,
    pub asked_size: usize,
    pub largest_page: usize,
    pub churn: Churn,
    pub edits: Edits,
    pub faults: Faults,
    pub has_ids: bool,
    pub has_total: bool,
    pub has_flag: bool,
    pub ragged_pages: bool,
    pub refuses_past_the_end: bool,
    pub flaws: Flaws,
    pub concurrency: usize,
}

impl Scenario {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let style = pick(&mut random, &STYLES);
        let asked_size = pick(&mut random, &[1_usize, 2, 3, 5, 10, 20, 20, 50, 50]);
        let largest_page = if random.u8(..4) == 0 { asked_size.div_ceil(2) } else { asked_size };
        let whole_pages = random.usize(..12) * largest_page;
        let lasting = Faults::Lasting(random.u32(1..20));
        Self {
            seed,
            style,
            asked_size,
            largest_page,
            records: whole_pages
                + if random.bool() { random.usize(..largest_page) } else { random.usize(..2) },
            churn: pick(&mut random, &[Churn::Quiet, Churn::Light, Churn::Heavy]),
            edits: match style {
                Style::Keyset => Edits::InPlace,
                _ => pick(&mut random, &[Edits::InPlace, Edits::InPlace, Edits::ToTheEnd, Edits::ToTheFront]),
            },
            faults: pick(
                &mut random,
                &[Faults::None, Faults::None, Faults::Passing, Faults::Passing, lasting],
            ),
            has_ids: style == Style::Keyset || random.u8(..8) > 0,
            has_total: random.u8(..3) == 0,
            has_flag: random.u8(..4) == 0 && style != Style::Unpaged,
            ragged_pages: random.u8(..4) == 0,
            refuses_past_the_end: random.bool(),
            flaws: Flaws::default(),
            concurrency: 1,
        }
    }

    pub fn flawed(seed: u64) -> Self {
        let plain = Self::new(seed);
        Self { flaws: Flaws::draw(&plain), ..plain }
    }

    /// Read several pages at once. None for the styles that never are.
    pub fn at_once(self) -> Option<Self> {
        let can_overlap =
            self.style.is_positional() && self.style != Style::FixedPages && self.largest_page >= 3;
        can_overlap.then(|| Self { concurrency: 2 + self.seed as usize % 7, ..self })
    }

    pub fn is_healthy(&self) -> bool {
        !matches!(self.faults, Faults::Lasting(_))
    }

    pub fn source(&self) -> String {
        let mut paging = match self.style {
            Style::Unpaged => json!({"style": "none"}),
            Style::Cursor => json!({"style": "cursor", "next": "next", "param": "after"}),
            Style::CursorHidingOffset => {
                json!({"style": "cursor", "next": "next", "param": "at", "positional": true})
            }
            Style::Link | Style::LinkWithOffset | Style::LinkWithPage => json!({"style": "link"}),
            Style::Keyset => json!({"style": "keyset", "next": "id", "param": "after"}),
            Style::Offset => json!({"style": "offset", "param": "offset"}),
            Style::PageNumber | Style::FixedPages => json!({"style": "page", "param": "page"}),
        };
        paging["size_param"] = "limit".into();
        paging["size"] = self.asked_size.into();
        paging["on_stale"] = "restart".into();
        paging["reorders"] = (self.edits == Edits::ToTheFront).into();
        paging["more"] = json!(self.has_flag.then_some("more"));
        let mut id: Value = if self.has_ids { json!("id") } else { json!([]) };
        let mut total = self.has_total.then_some("total");
        for flaw in &self.flaws.0 {
            match flaw {
                Flaw::EncodedOffset | Flaw::OpaqueOffset => paging["positional"] = Value::Null,
                Flaw::WrongParam => paging["param"] = "p".into(),
                Flaw::WrongTotal => total = Some("meta.total"),
                Flaw::UnnamedTotal => total = None,
                Flaw::SharedIds if self.has_ids => id = "line".into(),
                _ => {}
            }
        }
        let mut source = json!({"url": "http://api.test/things", "records": "data", "id": id, "total": total, "paging": paging});
        if self.concurrency > 1 {
            source["concurrency"] = self.concurrency.into();
        }
        source.to_string()
    }
}

pub fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
