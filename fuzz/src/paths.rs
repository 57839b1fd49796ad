//! Input: a path, a line feed, and the JSON that it is used on.

use crate::host::assert_json;
use lastpage_guest::format::json::{Json, splice};
use lastpage_guest::format::path::{Path, Route, Segment};
use serde_json::Value;

pub fn fuzz(input: &str) {
    let (text, document) = input.split_once('\n').unwrap_or((input, "{}"));
    let Ok(path) = Path::parse(text) else { return };
    assert_eq!(Path::parse(path.as_str()).as_ref(), Ok(&path), "a path reads back as another");
    assert!(path.is_within(&path));
    let Ok(root) = Json::parse(document) else { return };
    path.find(&root).iter().for_each(|found| assert_json(found.raw()));
    let found = path.all(&root);
    found.iter().for_each(|found| assert_json(found.raw()));
    if let Some(names) = path.names() {
        check_writing(&path, &names, root.raw());
    }
    let (Ok(tree), [Route::FromRoot(segments)]) = (serde_json::from_str(document), &path.routes[..]) else {
        return;
    };
    // `Value` keeps one of two members with the same name, and a wildcard visits both.
    if let Some(expected) = select(&tree, segments).filter(|_| count(&tree) == count_in_view(&root)) {
        let sorted = |mut texts: Vec<String>| {
            texts.sort();
            texts
        };
        let respelled = |found: &&Json| serde_json::from_str::<Value>(found.raw()).unwrap().to_string();
        assert_eq!(
            sorted(found.iter().map(respelled).collect()),
            sorted(expected.iter().map(ToString::to_string).collect())
        );
    }
}

/// What is written at a path is then found there.
fn check_writing(path: &Path, names: &[&str], document: &str) {
    assert_json(&splice(document, names, None));
    let written = splice(document, names, Some("1.10"));
    assert_json(&written);
    assert_eq!(path.find(&Json::trusted(&written)).map(Json::raw), Some("1.10"));
}

/// RFC 9535 on a tree. None for filters and OData names, which have rules of our own.
fn select<'v>(root: &'v Value, segments: &[Segment]) -> Option<Vec<&'v Value>> {
    segments.iter().try_fold(vec![root], |nodes, segment| {
        let nodes = nodes.into_iter();
        match segment {
            Segment::Name(name) if !name.contains('@') => {
                Some(nodes.filter_map(|node| node.get(name)).collect())
            }
            Segment::Index(index) => {
                let element = |node: &'v Value| {
                    let list = node.as_array()?;
                    list.get(
                        usize::try_from(if *index < 0 { list.len() as isize + index } else { *index })
                            .ok()?,
                    )
                };
                Some(nodes.filter_map(element).collect())
            }
            Segment::Each(tests) if tests.is_empty() => Some(nodes.flat_map(children).collect()),
            _ => None,
        }
    })
}

fn children(node: &Value) -> impl Iterator<Item = &Value> {
    node.as_array()
        .into_iter()
        .flatten()
        .chain(node.as_object().into_iter().flat_map(|members| members.values()))
}

fn count(node: &Value) -> usize {
    1 + children(node).map(count).sum::<usize>()
}

fn count_in_view(node: &Json) -> usize {
    1 + node.children().iter().map(|(_, child)| count_in_view(child)).sum::<usize>()
}
