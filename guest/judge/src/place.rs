//! Where in the list a request asks, and the one request that stands for each place.

use crate::Judge;
use crate::ledger::{Key, Space};
use crate::read::pattern::Pattern;
use crate::read::token::Token;
use lastpage_formats::prelude::*;
use lastpage_formats::to_json;
use lastpage_source::Draft;
use lastpage_source::schema::{self, Style};
use serde::{Deserialize, Serialize};

/// A `size` stands in for the source's own page size. This is a stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// This one of the calls that open the source's session.
    Session(usize),
    /// The list's address, with no position.
    Start { size: Option<u64> },
    /// An offset or a page number, as it is sent.
    Number { number: u64, size: Option<u64> },
    /// A cursor, link or key that a reply gave.
    Token(Token),
}

impl Place {
    pub fn size(&self) -> Option<u64> {
        match self {
            Self::Start { size } | Self::Number { size, .. } => *size,
            _ => None,
        }
    }

    pub(crate) fn key(&self) -> Key {
        match self {
            Self::Token(token) => token.key(),
            _ => Key::new(Space::Place, to_json(self).as_bytes()),
        }
    }
}

/// How a list counts, if any position in it can be asked for.
#[derive(Debug, Clone, Copy)]
pub struct Numbering {
    /// Or else it counts records.
    pub counts_pages: bool,
    /// The page size can be set.
    pub is_sized: bool,
    /// The number of the first page or record.
    pub origin: u64,
}

impl Judge {
    pub fn numbering(&self) -> Option<Numbering> {
        let paging = &self.query.spec.paging;
        let own = Numbering {
            counts_pages: paging.style == Style::Page,
            is_sized: paging.size_param.is_some(),
            origin: self.start.origin(&self.query),
        };
        paging.counts_positions().then_some(own).or(self.pattern.as_ref().map(Pattern::numbering))
    }

    pub fn first_place(&self) -> Place {
        match self.query.spec.paging.counts_positions() {
            true => Place::Number { number: self.start.origin(&self.query), size: None },
            false => Place::Start { size: None },
        }
    }

    pub fn request(&self, place: &Place) -> Draft {
        let (query, paging) = (&*self.query, &self.query.spec.paging);
        let is_later = match place {
            Place::Number { number, .. } => self.pattern.is_some() || *number > self.start.origin(query),
            place => matches!(place, Place::Token(_)),
        };
        let ((template, holes), size) = (query.template(is_later), place.size().or(paging.size));
        let mut draft = template.clone();
        if let Some(session) = &query.spec.session {
            if let Place::Session(step) = place {
                return self.session.opening_call(query, session, *step);
            }
            self.session.extend(session, &mut draft);
        }
        if let (Some(name), Some(size), false) = (&paging.size_param, size, holes.lacks_size_param) {
            draft.set(paging.size_place(), name, Some(&size.to_string()));
        }
        let own_number = paging.param.as_ref().filter(|_| paging.counts_positions());
        match (place, own_number, &self.pattern) {
            (Place::Token(token), ..) => token.apply(query, &mut draft),
            (Place::Number { number, .. }, Some(param), _) => {
                draft.set(paging.place, param, Some(&number.to_string()))
            }
            (Place::Number { number, size }, _, Some(pattern)) => {
                pattern.token(*number, *size).apply(query, &mut draft)
            }
            (_, Some(param), _) => draft.set(paging.place, param, None),
            _ => {}
        }
        holes.fill(&mut draft, paging, size, is_later);
        // What a cache answers a second time proves nothing, so it is asked to stand aside.
        if self.gaps.met_a_cache {
            draft.set(schema::Place::Header, "Cache-Control", Some("\"no-cache\""));
        }
        draft
    }

    /// The request for a place that somebody else has named, unless no walk could have asked for it now.
    pub fn request_if_known(&self, place: &Place) -> Option<Draft> {
        let calls = self.query.spec.session.as_ref().map_or(0, |session| session.open.len());
        let request = (!matches!(place, Place::Session(call) if *call >= calls)).then(|| self.request(place));
        request.filter(|request| self.locate(request).is_some())
    }

    /// The place that a request asks for. None if it differs from the source's own request in anything
    /// but its position and size, or holds a token that no reply gave.
    pub(crate) fn locate(&self, request: &Draft) -> Option<Place> {
        let is_it = |place: &Place| self.request(place) == *request;
        if let Some(next) = self.pass.next.as_ref().filter(|next| is_it(next)) {
            return Some(next.clone());
        }
        let (spec, paging) = (&self.query.spec, &self.query.spec.paging);
        let count = |place, name: Option<&String>| request.get(place, name?)?.parse::<u64>().ok();
        let size = request.size.or(count(paging.size_place(), paging.size_param.as_ref()));
        let size = size.filter(|size| Some(*size) != paging.size && *size > 0);
        let numbered = match &self.pattern {
            Some(pattern) => pattern.find(&self.query, request).map(|(number, own)| (number, own.or(size))),
            None => count(paging.place, paging.param.as_ref())
                .filter(|_| paging.counts_positions())
                .map(|number| (number, size)),
        };
        let token = Token::sent_in(&self.query, request).map(Place::Token);
        let steps = spec.session.as_ref().map_or(0, |session| session.open.len());
        let candidates = [
            Some(Place::Start { size: None }),
            Some(Place::Start { size }),
            token.filter(|place| self.ledger.get(place.key()).is_some()),
            numbered.map(|(number, _)| Place::Number { number, size: None }),
            numbered.map(|(number, size)| Place::Number { number, size }),
        ];
        candidates.into_iter().flatten().chain((0..steps).map(Place::Session)).find(is_it)
    }
}
