//! Chooses which of a server's tools to wrap, and writes the list that its client is served.

use super::Tool;
use super::profile::Profile;
use crate::definition;
use lastpage_formats::json::{Json, Type, object, splice};
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::advice;
use lastpage_formats::{from_json, to_json};
use lastpage_source::{Error, Options};
use serde_json::{Value, json};

pub fn wrap_tools(tools: &str, options: &str) -> Result<String, Error> {
    let options = Options::parse(options)?;
    let profile = Profile::choose(options.profile.as_deref(), &options.server)?;
    let listed = Json::parse(tools).ok().filter(|listed| listed.kind() == Type::Array);
    let listed = listed.ok_or_else(|| Error::new("bad_options", "`tools` is not a list."))?;
    let name_of = |tool: &Json| tool.get("name").map(Json::text).unwrap_or_default().into_owned();
    let names: Vec<_> = listed.children().iter().map(|(_, tool)| name_of(tool)).collect();
    let mut scan = String::from("scan");
    while names.contains(&scan) {
        scan.insert_str(0, "lastpage_");
    }
    let (mut served, mut choices, mut wrapped) = (Vec::new(), Vec::new(), Vec::new());
    for ((_, listed), name) in listed.children().iter().zip(&names) {
        let tool = Tool::new(from_json(listed.raw()).unwrap_or_default(), profile.of(name));
        // Of two tools with one name, a call could reach either.
        let is_ambiguous = names.iter().filter(|other| *other == name).count() > 1;
        let refusal = why_not(&tool, options.walk.contains(name));
        match refusal.or(is_ambiguous.then_some("another tool has its name")) {
            Some(why) => {
                served.push(listed.raw().into());
                choices.push(json!({"name": name, "why": why}));
            }
            None => {
                served.push(rewritten(listed, &tool, &scan));
                choices.push(json!({"name": name, "why": how(&tool), "source": tool.source(), "listing": tool.listing()}));
                wrapped.push(name.as_str());
            }
        }
    }
    served.push(to_json(&definition::scan_of_tools(&scan, &wrapped)));
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let unknown = options.walk.iter().filter(|name| !names.contains(&name.as_str()));
    let warnings: Vec<_> =
        unknown.map(|name| format!("There is no tool `{name}` to walk. {}", advice(name, &names))).collect();
    Ok(object([
        ("version", "1".into()),
        ("tools", format!("[{}]", served.join(",")).into()),
        ("choices", to_json(&Value::from(choices)).into()),
        ("scan_tool", to_json(&scan).into()),
        ("profile", to_json(&json!(profile.name)).into()),
        ("warnings", to_json(&Value::from(warnings)).into()),
    ]))
}

fn why_not(tool: &Tool, is_vouched_for: bool) -> Option<&'static str> {
    let hints = &tool.definition["annotations"];
    let by_its_hints = hints["readOnlyHint"] == true;
    match () {
        () if tool.signature.paging().next().is_none() => Some("it has no position or page-size argument"),
        () if is_vouched_for => None,
        () if tool.profile["wrap"] == false => Some("its profile says that it gives no list"),
        () if !tool.profile["reads"].as_bool().unwrap_or(by_its_hints) => {
            Some("it may change data. If it only reads, name it with --walk")
        }
        // Such a call answers with a handle, and not with the list.
        () if tool.definition["execution"]["taskSupport"] == "required" => Some("it runs only as a task"),
        () => None,
    }
}

fn how(tool: &Tool) -> String {
    let positions: Vec<_> = tool.signature.positions.iter().map(|it| format!("`{}`", it.name)).collect();
    let size = tool.signature.size.as_ref().map(|it| format!("`{}`", it.name));
    match (positions.join(" or ").as_str(), size) {
        ("", size) => format!(
            "it has only a size, {}, so it is complete only by a flag or total",
            size.unwrap_or_default()
        ),
        (positions, Some(size)) => format!("it pages by {positions}, sized by {size}"),
        (positions, None) => format!("it pages by {positions}"),
    }
}

/// Whatever else the definition holds, such as a title or hints, stays.
fn rewritten(listed: &Json, tool: &Tool, scan: &str) -> String {
    let [ours, _] = definition::of_wrapped(&tool.listing(), scan, true);
    let changes = [
        ("description", Some(to_json(ours.description.trim_start()))),
        ("inputSchema", Some(to_json(&ours.input_schema))),
        ("outputSchema", None),
        ("execution", None),
    ];
    changes.iter().fold(listed.raw().into(), |text, (key, value)| splice(&text, &[key], value.as_deref()))
}
