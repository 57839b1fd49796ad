//! Writes tokens for positions that no reply has named, where a token is no more than a position.
//! Whether the API understands them is for their overlap to show.

use super::position::{MAYBE_PAGE_NUMBERS, PAGE_NUMBERS, has, names_a_size, position, revealed};
use super::token::Token;
use crate::Numbering;
use lastpage_formats::address::Address;
use lastpage_formats::json::Json;
use lastpage_formats::prelude::*;
use lastpage_formats::to_json;
use lastpage_source::holes::POSITION;
use lastpage_source::{Draft, Query};
use serde::{Deserialize, Serialize};

/// The text around an offset, as in `offset:50` or `{"skip": 50}`. This is a stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Wrapping {
    before: String,
    after: String,
    /// What is added to the offset: -1 where the cursor names the last record that came.
    excess: i64,
    is_base64: bool,
    is_padded: bool,
}

impl Wrapping {
    /// `cursor` leads to `offset`. None if it holds any other number, which may have to change with it.
    fn of(cursor: &str, offset: u64) -> Option<Self> {
        let (text, is_digit) = (revealed(cursor), |c: char| c.is_ascii_digit());
        let (from, to) = (text.find(is_digit)?, text.rfind(is_digit)? + 1);
        let wrapping = Self {
            before: text[..from].into(),
            after: text[to..].into(),
            excess: text[from..to].parse::<i64>().ok()? - offset as i64,
            is_base64: text != cursor,
            is_padded: cursor.len().is_multiple_of(4),
        };
        (wrapping.excess.abs() <= 1 && wrapping.write(offset) == cursor).then_some(wrapping)
    }

    fn write(&self, offset: u64) -> String {
        let text = format!("{}{}{}", self.before, offset as i64 + self.excess, self.after);
        let mut cursor = if self.is_base64 { lastpage_cipher::encode(text.as_bytes()) } else { text };
        while self.is_base64 && self.is_padded && !cursor.len().is_multiple_of(4) {
            cursor.push('=');
        }
        cursor
    }

    fn read(&self, cursor: &str) -> Option<u64> {
        let number: i64 =
            revealed(cursor).strip_prefix(&self.before)?.strip_suffix(&self.after)?.parse().ok()?;
        number.checked_sub(self.excess)?.try_into().ok()
    }
}

/// A token that differs from the first request only by a number. This is a stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pattern {
    token: Token,
    name: String,
    size_name: Option<String>,
    counts_pages: bool,
    origin: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    wrapping: Option<Wrapping>,
}

impl Pattern {
    /// `token` is what the reply to the `first` request gave, beside `length` records.
    pub fn of(query: &Query, first: &Draft, token: &Token, length: u64) -> Option<Self> {
        let own_size = query.spec.paging.size_param.clone();
        let (name, size_name) = match token {
            Token::Link(link) => {
                let link = Address::parse(link).ok()?;
                let is_size = |name: &String| Some(name) == own_size.as_ref() || names_a_size(name);
                let is_new = |(name, value): &(String, String)| {
                    !is_size(name) && first.address.get(name).as_ref() != Some(value)
                };
                let [(name, _)] = &link.pairs().filter(is_new).collect::<Vec<_>>()[..] else { return None };
                (name.clone(), link.pairs().map(|(name, _)| name).find(is_size).or(own_size))
            }
            Token::Values(values) => {
                let [(name, _)] = &values[..] else { return None };
                (name.clone(), own_size)
            }
        };
        let value = value_in(token, &name)?;
        let mut pattern =
            Self { token: token.clone(), name, size_name, counts_pages: false, origin: 0, wrapping: None };
        let Ok(number) = value.parse::<u64>() else {
            // A preset's provider documents its cursors as opaque.
            pattern.wrapping = Some(Wrapping::of(&value, length).filter(|_| !query.paging_is_from_preset)?);
            return Some(pattern);
        };
        let name = &pattern.name;
        if matches!(token, Token::Link(_)) {
            position(name, &value)?;
        }
        let by_hole = query.template(true).1.position_name().filter(|_| name == POSITION);
        pattern.counts_pages =
            has(PAGE_NUMBERS, by_hole.or(name.rsplit('.').next())?) || has(MAYBE_PAGE_NUMBERS, name);
        pattern.origin = number
            .checked_sub(if pattern.counts_pages { 1 } else { length })
            .filter(|origin| *origin <= 1)?;
        Some(pattern)
    }

    /// Base64 that happens to need no padding does not show whether the API pads. A later token may.
    pub fn learn_from(&mut self, token: &Token) {
        if let Some(wrapping) = &mut self.wrapping {
            wrapping.is_padded &= value_in(token, &self.name).is_none_or(|it| it.len().is_multiple_of(4));
        }
    }

    pub fn numbering(&self) -> Numbering {
        Numbering { counts_pages: self.counts_pages, is_sized: self.size_name.is_some(), origin: self.origin }
    }

    pub fn token(&self, number: u64, size: Option<u64>) -> Token {
        let text = self.wrapping.as_ref().map_or_else(|| number.to_string(), |it| it.write(number));
        let mut token = self.token.clone();
        match &mut token {
            Token::Link(link) => {
                let Ok(mut address) = Address::parse(link) else { return token };
                address.set(&self.name, Some(&text));
                if let (Some(name), Some(size)) = (&self.size_name, size) {
                    address.set(name, Some(&size.to_string()));
                }
                *link = address.to_string();
            }
            Token::Values(values) => values.iter_mut().flat_map(|(_, value)| value).for_each(|value| {
                *value = if value.starts_with('"') { to_json(&text) } else { text.clone() }
            }),
        }
        token
    }

    /// The number in a request, and the size if it is in the token.
    pub fn find(&self, query: &Query, request: &Draft) -> Option<(u64, Option<u64>)> {
        let size = self.size_name.as_ref().and_then(|name| request.address.get(name)?.parse().ok());
        let text = match self.token {
            Token::Link(_) => request.address.get(&self.name),
            Token::Values(_) => request.get(query.spec.paging.place, &self.name),
        }?;
        let number = self.wrapping.as_ref().map_or_else(|| text.parse().ok(), |it| it.read(&text));
        Some((number.filter(|number| *number >= self.origin)?, size.filter(|size| *size > 0)))
    }
}

fn value_in(token: &Token, name: &str) -> Option<String> {
    match token {
        Token::Link(link) => Address::parse(link).ok()?.get(name),
        Token::Values(values) => Some(Json::trusted(values.first()?.1.as_ref()?).text().into()),
    }
}
