//! Unicode's compatibility decomposition. The tables of `unicode-normalization` would be a tenth of
//! the component, so build.rs packs their facts into a third of that.
//!
//! Each line of a table is a run of characters: its first, its length plus 32, and a text.

use crate::prelude::*;

/// The text is the first character's decomposition. Its last character counts up along the run.
const DECOMPOSITIONS: &str = include_str!(concat!(env!("OUT_DIR"), "/decompositions.txt"));
/// The text is the combining class plus 32.
const CLASSES: &str = include_str!(concat!(env!("OUT_DIR"), "/classes.txt"));

pub fn nfkd(text: &str) -> String {
    if text.is_ascii() {
        return text.into();
    }
    let mut parts = Vec::new();
    for character in text.chars() {
        if let '가'..='힣' = character {
            let index = u32::from(character) - u32::from('가');
            parts.extend([0x1100 + index / 588, 0x1161 + index % 588 / 28]);
            parts.extend(Some(0x11a7 + index % 28).filter(|tail| *tail > 0x11a7));
        } else if let Some((place, first)) = find(DECOMPOSITIONS, character.into()) {
            parts.extend(first.chars().map(u32::from));
            parts.last_mut().into_iter().for_each(|last| *last += place);
        } else {
            parts.push(character.into());
        }
    }
    // Marks are put in the order of their classes, but never past a character that has none.
    let mut base = 0;
    let mut ordered = Vec::new();
    for part in parts {
        let class = find(CLASSES, part).map_or("", |(_, class)| class);
        base += usize::from(class.is_empty());
        ordered.push(((base, class), part));
    }
    crate::format::sort_by(&mut ordered, &|a, b| a.0.cmp(&b.0));
    ordered.into_iter().filter_map(|(_, part)| char::from_u32(part)).collect()
}

/// The character's place in its run, and that run's text.
fn find(mut table: &'static str, character: u32) -> Option<(u32, &'static str)> {
    loop {
        let half = &table.as_bytes()[..table.len() / 2];
        let (before, rest) =
            table.split_at(half.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1));
        let (line, after) = rest.split_once('\n')?;
        let mut line = line.chars();
        let (first, length) = (u32::from(line.next()?), u32::from(line.next()?) - 32);
        table = match character.checked_sub(first) {
            None => before,
            Some(place) if place < length => return Some((place, line.as_str())),
            Some(_) => after,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use unicode_normalization::UnicodeNormalization;

    #[test]
    fn agrees_with_the_library() {
        // No later plane has a mark or a decomposition.
        for character in '\0'..'\u{30000}' {
            let text = format!("a\u{301}{character}\u{323}");
            assert_eq!(nfkd(&text), text.nfkd().collect::<String>(), "{character:?}");
        }
    }
}
