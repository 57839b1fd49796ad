//! Input: a tool's definition, a call's arguments and then the tool's results (see `Replies`), all parted
//! by form feeds. Without results, the tool pages honestly by whichever usual arguments it is given.

use crate::api;
use crate::host::{Host, KEY, assert_json, ok};
use crate::replies::Replies;
use lastpage_guest::{Request, Response, call_tool, wrap_tools};
use serde_json::{Value, json};

pub fn fuzz(input: &str) {
    let mut parts = input.splitn(3, '\x0c');
    let (Some(definition), Some(arguments), texts) = (parts.next(), parts.next(), parts.next()) else {
        return;
    };
    let Ok(tool) = serde_json::from_str::<Value>(definition) else { return };
    let served = wrap_tools(&format!("[{definition}]"), "{}").expect("a list of tools");
    assert_json(&served);
    let Ok(served) = serde_json::from_str::<Value>(&served) else { return };
    assert_eq!(served["tools"][0]["name"], tool["name"], "the tool is no longer served");
    let Some(source) = served["choices"][0]["source"].as_str() else {
        return assert_eq!(served["tools"][0], tool, "a tool that is not wrapped has changed");
    };
    assert_eq!(tool["annotations"]["readOnlyHint"], true, "a tool that may write would be called again");
    let Ok(arguments) = serde_json::from_str::<Value>(arguments) else { return };
    let scans = arguments.get("where").is_some();
    let name = tool["name"].as_str().unwrap_or("").to_owned() + if scans { "_scan" } else { "" };
    let options =
        json!({"tool": name, "arguments": arguments, "key": KEY, "max_pages": 12, "call_time": "5s"});
    let (mut replies, mut has_succeeded) = (texts.map(Replies::new), false);
    let result = Host::default().run(
        |platform| call_tool(platform, source, &options.to_string()),
        |call| {
            let sent: Value =
                serde_json::from_str(call.body.as_ref().expect("arguments")).unwrap_or_default();
            if tool["inputSchema"]["properties"]["state"].is_object() && arguments["state"] == "open" {
                assert_eq!(sent["state"], "open", "a call loses its filter: {sent}");
            }
            let reply = replies.as_mut().map_or_else(|| honest(call, &sent), |replies| replies.answer(call));
            let body = serde_json::from_str::<Value>(reply.body.as_deref().unwrap_or("")).unwrap_or_default();
            has_succeeded |= reply.status == 200 && body["isError"] != true;
            reply
        },
    );
    if result["coverage"]["complete"] == true {
        assert!(has_succeeded, "complete, though every call failed: {result}");
        assert!(texts.is_some() || result["coverage"]["distinct"] == api::RECORDS, "{result}");
    }
}

fn honest(call: &Request, sent: &Value) -> Response {
    let names = [("cursor", "after"), ("offset", "offset"), ("page", "page"), ("limit", "size")];
    let given = names.iter().filter(|(name, _)| !sent[name].is_null());
    let query: Vec<_> = given.map(|(name, ours)| format!("{ours}={}", sent[name]).replace('"', "")).collect();
    let url = format!("{}?{}", call.url, query.join("&"));
    let page = api::answer(&Request { url, body: None, ..call.clone() }).body;
    ok(json!({"content": [{"type": "text", "text": page}]}).to_string())
}
