//! A view of JSON text that opens one level at a time. Values stay as the text that was sent, so
//! numbers keep their digits, and no depth of nesting can overflow the stack.

mod scan;

pub use scan::Malformed;

use super::bytes::line_break;
use super::path::Segment;
use super::to_json;
use crate::prelude::*;
use alloc::rc::Rc;
use core::cell::OnceCell;
use scan::{Node, scan};

/// Knowing where every value lies can take twelve times the text's size. So a longer text is
/// scanned again for each level that is opened.
const LONGEST_LAID_OUT: usize = 4 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

/// An object's member, or an array's element with an empty name.
pub type Child<'a> = (Cow<'a, str>, Json<'a>);

#[derive(Debug, Clone)]
pub struct Json<'a> {
    text: &'a str,
    /// What the scan of the whole text found, and this value's place in it.
    layout: Option<(Rc<Vec<Node>>, usize)>,
    children: OnceCell<Vec<Child<'a>>>,
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Malformed> {
        let is_short = text.len() <= LONGEST_LAID_OUT;
        let nodes = scan(text.as_bytes(), if is_short { usize::MAX } else { 0 })
            .map_err(|offset| Malformed::at(text, offset))?;
        Ok(Self { layout: is_short.then(|| (nodes.into(), 0)), ..Self::trusted(text.trim_ascii()) })
    }

    /// A view of text that has been parsed before.
    pub fn trusted(text: &'a str) -> Self {
        Self { text, layout: None, children: OnceCell::new() }
    }

    /// Another view of this value, so that what it opens is freed with it.
    pub fn unopened(&self) -> Self {
        Self { layout: self.layout.clone(), ..Self::trusted(self.text) }
    }

    pub fn raw(&self) -> &'a str {
        self.text
    }

    pub fn kind(&self) -> Type {
        match self.text.as_bytes().first() {
            Some(b'{') => Type::Object,
            Some(b'[') => Type::Array,
            Some(b'"') => Type::String,
            Some(b't' | b'f') => Type::Boolean,
            Some(b'n') | None => Type::Null,
            Some(_) => Type::Number,
        }
    }

    pub fn children(&self) -> &[Child<'a>] {
        self.children.get_or_init(|| {
            let mut children = Vec::new();
            self.each_child(|name, text, index| {
                let layout = self.layout.as_ref().map(|(nodes, _)| (nodes.clone(), index));
                children.push((name.read(), Self { layout, ..Self::trusted(text) }));
            });
            children
        })
    }

    /// Gives each child's name and text, without keeping a view of it.
    #[inline(always)]
    pub fn each_raw_child(&self, mut take: impl FnMut(&str, &'a str)) {
        self.each_child(
            #[inline(always)]
            |name, text, _| match name.has_escapes {
                true => take(&name.read(), text),
                false => take(name.written, text),
            },
        );
    }

    #[inline(always)]
    fn each_child(&self, mut take: impl FnMut(Name<'a>, &'a str, usize)) {
        let scanned;
        let (nodes, own, origin) = match &self.layout {
            Some((nodes, own)) => (&nodes[..], *own, nodes[*own].value.0),
            None if matches!(self.kind(), Type::Array | Type::Object) => {
                scanned = scan(self.text.as_bytes(), 1).unwrap_or_default();
                (&scanned[..], 0, 0)
            }
            None => return,
        };
        let (mut index, end) = (own + 1, nodes.get(own).map_or(0, |node| node.next as usize));
        while index < end {
            let Node { name, name_has_escapes, value, next } = nodes[index];
            // SAFETY: the scan found these bounds in this text, within this value, each beside an ASCII byte.
            let (written, text) = unsafe {
                (
                    self.text.get_unchecked((name.0 - origin) as usize..(name.1 - origin) as usize),
                    self.text.get_unchecked((value.0 - origin) as usize..(value.1 - origin) as usize),
                )
            };
            take(Name { written, has_escapes: name_has_escapes }, text, index);
            index = next as usize;
        }
    }

    /// False only if no member at any depth has a name that passes the test. This opens nothing.
    #[inline(always)]
    pub fn has_name(&self, test: impl Fn(&str) -> bool) -> bool {
        let Some((nodes, own)) = &self.layout else { return true };
        let origin = nodes[*own].value.0;
        nodes[own + 1..nodes[*own].next as usize].iter().any(|node| {
            self.text.get((node.name.0 - origin) as usize..(node.name.1 - origin) as usize).is_some_and(&test)
        })
    }

    pub fn get(&self, name: &str) -> Option<&Json<'a>> {
        let members = if self.kind() == Type::Object { self.children() } else { &[] };
        members.iter().rfind(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// A string's characters, or any other value as it was written.
    pub fn text(&self) -> Cow<'a, str> {
        if self.kind() == Type::String {
            unescape(&self.text[1..self.text.len() - 1])
        } else {
            self.text.into()
        }
    }

    /// Null, `""`, `[]` or `{}`.
    pub fn is_blank(&self) -> bool {
        match self.kind() {
            Type::Null => true,
            Type::String => self.text.len() == 2,
            Type::Array | Type::Object => self.text[1..].trim_ascii_start().len() == 1,
            Type::Boolean | Type::Number => false,
        }
    }

    /// A yes or no, also in the spellings of XML and of headers.
    pub fn flag(&self) -> Option<bool> {
        match self.text().trim() {
            "true" | "True" | "TRUE" | "1" => Some(true),
            "false" | "False" | "FALSE" | "0" => Some(false),
            _ => None,
        }
    }

    /// A whole number, also as a string, as `130.0`, or as the `/130` that ends a `Content-Range`.
    pub fn count(&self) -> Option<u64> {
        let text = self.text();
        let digits = text.rsplit('/').next()?.trim();
        digits.strip_suffix(".0").unwrap_or(digits).parse().ok()
    }
}

/// A member's name, as it stands between its quotes.
struct Name<'a> {
    written: &'a str,
    has_escapes: bool,
}

impl<'a> Name<'a> {
    fn read(&self) -> Cow<'a, str> {
        if self.has_escapes { unescape(self.written) } else { self.written.into() }
    }
}

fn unescape(written: &str) -> Cow<'_, str> {
    if !written.contains('\\') {
        return written.into();
    }
    if let Some(text) = without_short_escapes(written) {
        return text.into();
    }
    match serde_json::from_str(&format!("\"{written}\"")) {
        Ok(serde_json::Value::String(text)) => text.into(),
        // Half a surrogate pair is no text, but its escape still tells it from other strings.
        _ => written.into(),
    }
}

/// None if the text has a `\u`. serde_json copies each run between two escapes, and in WebAssembly that is a
/// call to the runtime, so it is several times slower on JSON inside a string.
fn without_short_escapes(written: &str) -> Option<String> {
    let (mut bytes, mut from, mut to) = (written.as_bytes().to_vec(), 0, 0);
    let text = &mut bytes[..];
    while from < text.len() {
        let is_escape = text[from] == b'\\' && from + 1 < text.len();
        from += usize::from(is_escape);
        text[to] = match text[from] {
            byte if !is_escape => byte,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            byte @ (b'"' | b'\\' | b'/') => byte,
            _ => return None,
        };
        (from, to) = (from + 1, to + 1);
    }
    bytes.truncate(to);
    // SAFETY: only ASCII bytes were dropped or replaced, and by ASCII ones.
    Some(unsafe { String::from_utf8_unchecked(bytes) })
}

/// Drops the white space between tokens.
pub fn minify(text: &str) -> String {
    let (mut quoted, mut escaped) = (false, false);
    let keep = |c: &char| {
        quoted ^= *c == '"' && !escaped;
        escaped = quoted && *c == '\\' && !escaped;
        quoted || !c.is_ascii_whitespace()
    };
    text.chars().filter(keep).collect()
}

/// The value on one line. Most already are, and those stay byte for byte.
pub fn one_line(text: &str) -> Cow<'_, str> {
    match line_break(text, 0) {
        Some(_) => minify(text).into(),
        None => text.into(),
    }
}

/// An object from names and the JSON text of their values.
pub fn object<'a>(members: impl IntoIterator<Item = (&'a str, Cow<'a, str>)>) -> String {
    let members: Vec<_> =
        members.into_iter().map(|(name, value)| format!("{}:{value}", to_json(name))).collect();
    format!("{{{}}}", members.join(","))
}

/// `document` with the JSON text `value` at `names`, or with nothing there. Parents are made.
pub fn splice(document: &str, names: &[&str], value: Option<&str>) -> String {
    let steps: Vec<_> = names.iter().map(|name| Segment::Name((*name).into())).collect();
    splice_at(document, &steps, value)
}

/// As `splice`, also through lists. An item that is taken away leaves a null, unless it is the last.
pub fn splice_at(document: &str, steps: &[Segment], value: Option<&str>) -> String {
    let changed = |old: Option<&Json>| match (old, value) {
        (None, None) => None,
        (_, None) if steps.len() == 1 => None,
        (old, _) => Some(splice_at(old.map_or("", Json::raw), &steps[1..], value)),
    };
    match steps.first() {
        Some(Segment::Name(name)) => {
            let view = Json::trusted(if document.starts_with('{') { document } else { "{}" });
            let others = view.children().iter().filter(|(key, _)| key != name);
            let others = others.map(|(key, child)| (key.as_ref(), child.raw().into()));
            object(others.chain(changed(view.get(name)).map(|text| (name.as_str(), text.into()))))
        }
        Some(Segment::Index(index)) => {
            let view = Json::trusted(if document.starts_with('[') { document } else { "[]" });
            let (old, at) = (view.children(), index.unsigned_abs());
            let mut items: Vec<&str> = old.iter().map(|(_, item)| item.raw()).collect();
            let new = changed(old.get(at).map(|(_, item)| item));
            if new.is_some() || at + 1 < items.len() {
                items.resize(items.len().max(at + 1), "null");
                items[at] = new.as_deref().unwrap_or("null");
            } else {
                items.truncate(at);
            }
            format!("[{}]", items.join(","))
        }
        _ => value.unwrap_or("null").into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_keep_their_text() {
        let view = Json::parse(r#" {"n": 1.10, "caf\u00e9": "a\nb", "\ud800": 2e400} "#).unwrap();
        assert_eq!(view.get("n").unwrap().raw(), "1.10");
        assert_eq!(view.get("café").unwrap().text(), "a\nb");
        assert_eq!(view.children()[2].1.raw(), "2e400");
    }

    #[test]
    fn depth_costs_no_stack() {
        let deep = "[".repeat(500_000) + &"]".repeat(500_000);
        assert_eq!(Json::parse(&deep).unwrap().children().len(), 1);
    }

    #[test]
    fn cut_or_trailing_text_is_refused() {
        for text in ["", "{\"a\": [1, 2", "[] []", "<html>", "nul"] {
            assert!(Json::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn agrees_with_serde_json_on_every_small_edit() {
        let sample = r#" {"a":[0,-1.5e+3,true,false,null,{}],"\u00e9\n" : {"b":[[]],"c":"é\""}} "#;
        let rebuilt = |view: &Json| serde_json::from_str::<serde_json::Value>(&rebuild(view)).ok();
        for (at, old) in sample.char_indices() {
            for new in
                ["", " ", "\n", "\0", "0", "1", "-", ".", "e", "u", "\\", "\"", ",", ":", "[", "]", "{", "}"]
            {
                for rest in [at, at + old.len_utf8()] {
                    let text = [&sample[..at], new, &sample[rest..]].concat();
                    let valid = serde_json::from_str::<&serde_json::value::RawValue>(&text).is_ok();
                    assert_eq!(Json::parse(&text).is_ok(), valid, "{text}");
                    if let Ok(expected) = serde_json::from_str::<serde_json::Value>(&text) {
                        assert_eq!(rebuilt(&Json::parse(&text).unwrap()).unwrap(), expected, "{text}");
                        assert_eq!(rebuilt(&Json::trusted(text.trim())).unwrap(), expected, "{text}");
                    }
                }
            }
        }
    }

    fn rebuild(view: &Json) -> String {
        let children = view.children().iter().map(|(name, child)| (name.as_ref(), rebuild(child).into()));
        match view.kind() {
            Type::Object => object(children),
            Type::Array => format!("[{}]", children.map(|(_, text)| text).collect::<Vec<_>>().join(",")),
            _ => view.raw().into(),
        }
    }

    #[test]
    fn minify_leaves_strings_alone() {
        assert_eq!(minify("{ \"a b\" :\n\"c\\\\\" , \"\\\" \": 1 }"), r#"{"a b":"c\\","\" ":1}"#);
    }

    #[test]
    fn splice_sets_and_removes() {
        let set = splice(r#"{"a":1.10}"#, &["page", "after"], Some("18446744073709551617"));
        assert_eq!(set, r#"{"a":1.10,"page":{"after":18446744073709551617}}"#);
        assert_eq!(splice(&set, &["page", "after"], None), r#"{"a":1.10,"page":{}}"#);
        assert_eq!(splice("{}", &["page", "after"], None), "{}");
    }
}
