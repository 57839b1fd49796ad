//! The mark that stands where a reply echoed a credential.
//!
//! An API may put the credential in a link or cursor, and the gate must then put it back. But a
//! record can say `LASTPAGE-REDACTED` too. So the gate follows its own marks with a tag that no API
//! can know, and turns only those back. The engine takes the tag off whatever it shows.

use crate::prelude::*;

pub const MARK: &str = "LASTPAGE-REDACTED";
pub const BEFORE_TAG: &str = "LASTPAGE-REDACTED~";
/// The last one says which of the credential's secrets stood there.
pub const TAG_DIGITS: usize = 25;
/// The gate adds this header to a reply in which it has written a tag, so that others need no search.
pub const HEADER: &str = "lastpage-marked";

/// `text`, with each tagged mark replaced by what `replacement` gives for its tag.
pub fn replace(text: &str, replacement: &dyn Fn(&str) -> Option<String>) -> String {
    let mut pieces = text.split(BEFORE_TAG);
    let mut replaced = String::from(pieces.next().unwrap_or(""));
    for piece in pieces {
        let tag = piece.get(..TAG_DIGITS).filter(|tag| tag.bytes().all(|byte| byte.is_ascii_hexdigit()));
        match tag.and_then(replacement) {
            Some(new) => replaced.extend([&new, &piece[TAG_DIGITS..]]),
            None => replaced.extend([BEFORE_TAG, piece]),
        }
    }
    replaced
}

pub fn untagged(text: &str) -> String {
    replace(text, &|_| Some(MARK.into()))
}
