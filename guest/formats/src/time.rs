//! Instants as milliseconds since 1970, and durations as people write them.

use crate::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use time::OffsetDateTime;
use time::format_description::well_known::{Rfc2822, Rfc3339};

/// Smaller numbers count seconds, larger ones milliseconds.
const MILLISECONDS_FROM: f64 = 1e11;

/// RFC 3339, in UTC, to the second.
pub fn timestamp(milliseconds: u64) -> String {
    let seconds = i64::try_from(milliseconds / 1000).unwrap_or(0);
    let at = OffsetDateTime::from_unix_timestamp(seconds).unwrap_or(OffsetDateTime::UNIX_EPOCH);
    let (hour, minute, second) = at.to_hms();
    let (year, month, day) = (at.year(), u8::from(at.month()), at.day());
    format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}Z")
}

/// A date and time that names its zone: RFC 3339 (also with a space, or `+0100`) or an HTTP date.
pub fn parse_date(text: &str) -> Option<i64> {
    let text = text.trim();
    let mut iso = text.replace(" UTC", "Z").replacen(' ', "T", 1).replace(' ', "");
    if iso.len() > 19 && matches!(iso.as_bytes()[iso.len() - 5], b'+' | b'-') && iso.is_ascii() {
        iso.insert(iso.len() - 2, ':');
    }
    let at = OffsetDateTime::parse(&iso, &Rfc3339).or_else(|_| OffsetDateTime::parse(text, &Rfc2822));
    at.ok().map(|at| at.unix_timestamp() * 1000 + i64::from(at.millisecond()))
}

/// As `parse_date`, or in one of the two older forms that a header may still have (RFC 9110, 5.6.7).
pub fn parse_http_date(text: &str) -> Option<i64> {
    parse_date(text).or_else(|| {
        let words: Vec<_> = text.split([' ', '-', ',']).filter(|word| !word.is_empty()).collect();
        let ([weekday, day, month, year, time, "GMT"] | [weekday, month, day, time, year]) = words[..] else {
            return None;
        };
        parse_date(&format!("{}, {day} {month} {year} {time} GMT", weekday.get(..3)?))
    })
}

/// Whether the text starts like 2026-01-05.
pub fn is_iso_date(text: &str) -> bool {
    let fits = |(byte, shape): (&u8, &u8)| if *shape == b'-' { byte == shape } else { byte.is_ascii_digit() };
    text.len() >= 10 && text.as_bytes().iter().zip(b"0000-00-00").all(fits)
}

/// Whether a parameter's value is a date, or a count of seconds or milliseconds since 1970.
pub fn is_time(value: &str) -> bool {
    let is_epoch = value.parse::<u64>().is_ok() && matches!(value.len(), 10 | 13) && value.starts_with('1');
    is_epoch || is_iso_date(value)
}

/// As `parse_date`, or a count of seconds or milliseconds since 1970.
pub fn parse_instant(text: &str) -> Option<i64> {
    match text.trim().parse::<f64>() {
        Ok(number) if number >= MILLISECONDS_FROM => Some(number as i64),
        Ok(number) => Some((number * 1000.0) as i64),
        Err(_) => parse_date(text),
    }
}

/// A number of seconds, or text such as `500ms`, `30s`, `5 min` or `1h30m`.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Duration {
    pub ms: u64,
}

impl Duration {
    pub const fn seconds(seconds: u64) -> Self {
        Self { ms: seconds * 1000 }
    }

    fn parse(mut text: &str) -> Option<Self> {
        let in_number = |c: char| c.is_ascii_digit() || c == '.';
        let mut total = 0.0;
        while !text.is_empty() {
            let (number, rest) = text.split_at(text.find(|c| !in_number(c)).unwrap_or(text.len()));
            let (unit, rest) = rest.split_at(rest.find(in_number).unwrap_or(rest.len()));
            let scale = match unit.trim() {
                "ms" => 1.0,
                "" | "s" | "sec" | "secs" | "second" | "seconds" => 1e3,
                "m" | "min" | "mins" | "minute" | "minutes" => 6e4,
                "h" | "hr" | "hour" | "hours" => 3.6e6,
                "d" | "day" | "days" => 8.64e7,
                _ => return None,
            };
            total += number.parse::<f64>().ok()? * scale;
            text = rest;
        }
        (total >= 1.0).then_some(Self { ms: total as u64 })
    }
}

impl TryFrom<Value> for Duration {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase());
        Self::parse(&text)
            .ok_or_else(|| format!("`{text}` is not a duration. Write one like `500ms`, `30s`, `5m` or `2h`"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_instant_in_every_spelling() {
        for text in [
            "2026-01-05T10:00:00Z",
            "2026-01-05 11:00:00+01:00",
            "2026-01-05T05:00:00.000-0500",
            "2026-01-05 10:00:00 UTC",
            "Mon, 05 Jan 2026 10:00:00 GMT",
            "1767607200",
            "1767607200000",
        ] {
            assert_eq!(parse_instant(text), Some(1_767_607_200_000), "{text}");
        }
        assert_eq!(timestamp(1_767_607_200_999), "2026-01-05T10:00:00Z");
        assert_eq!(parse_instant("01/05/2026"), None);
    }

    #[test]
    fn the_older_forms_of_an_http_date() {
        for text in ["Monday, 05-Jan-26 10:00:00 GMT", "Mon Jan  5 10:00:00 2026"] {
            assert_eq!(parse_http_date(text), Some(1_767_607_200_000), "{text}");
        }
    }

    #[test]
    fn durations() {
        for (text, ms) in [("30", 30_000), ("1.5s", 1500), ("5 min", 300_000), ("1h30m", 5_400_000)] {
            assert_eq!(Duration::parse(text), Some(Duration { ms }));
        }
        for text in ["", "0", "-1s", "soon", "1 fortnight"] {
            assert_eq!(Duration::parse(text), None, "{text}");
        }
    }
}
