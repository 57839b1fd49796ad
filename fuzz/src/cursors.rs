//! Input: a line that picks a tool call that gave a cursor; a line with the next call's arguments, in
//! which `CURSOR` stands for that cursor; then one edit a line (see `forge::edit`). An edit applies to the
//! cursor's content; after `!`, to its text; and after `@` and a character, to some stored item's content.

use crate::host::{Host, KEY};
use crate::{api, forge};
use lastpage_guest::call_tool;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::collections::BTreeMap;

const SEALED: &str = "lp.";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Tool {
    source: String,
    scans: bool,
    sealed: bool,
}

thread_local! {
    static BEGUN: RefCell<BTreeMap<Tool, (Host, String)>> = RefCell::default();
}

impl Tool {
    fn call(&self, host: &mut Host, arguments: &Value) -> Value {
        let options = json!({
            "tool": if self.scans { "records_scan" } else { "records" },
            "arguments": arguments,
            "key": KEY,
            "sealed_cursors": self.sealed,
            "call_time": "200ms",
        });
        host.run(|platform| call_tool(platform, &self.source, &options.to_string()), api::answer)
    }

    fn begin(&self) -> (Host, String) {
        let question =
            json!({"where": [{"field": "state", "op": "eq", "value": "open"}], "group_by": "tags"});
        let mut host = Host::new();
        let first = self.call(&mut host, &if self.scans { question } else { json!({"limit": 3}) });
        (host, first["next_cursor"].as_str().unwrap_or_else(|| panic!("no cursor: {first}")).into())
    }
}

pub fn fuzz(input: &str) {
    let mut lines = input.split('\n');
    let (Some(&[paging, kind, ..]), Some(arguments)) = (lines.next().map(str::as_bytes), lines.next()) else {
        return;
    };
    let source = api::source(paging);
    // A walk of several parts is too large for a sealed cursor.
    let tool = Tool { sealed: kind & 2 == 2 && !source.contains("partitions"), source, scans: kind & 1 == 1 };
    let (mut host, given) = BEGUN.with_borrow_mut(|begun| {
        let (host, cursor) = begun.entry(tool.clone()).or_insert_with(|| tool.begin());
        (host.fork(), cursor.clone())
    });
    let (damage, edits): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with('!'));
    let mut cursor =
        edits.iter().fold(given.clone(), |cursor, edit| forge(&mut host, cursor, edit)).into_bytes();
    damage.iter().for_each(|edit| forge::edit(&mut cursor, &edit[1..]));
    let quoted = json!(String::from_utf8_lossy(&cursor)).to_string();
    let arguments = if arguments.is_empty() { r#"{"cursor": CURSOR}"# } else { arguments };
    let Ok(arguments) = serde_json::from_str::<Value>(&arguments.replace("CURSOR", &quoted)) else { return };
    let result = tool.call(&mut host, &arguments);
    // Longer than any placeholder, so it must not pass for the first page.
    let is_foreign = |cursor: &str| cursor.trim() != given && cursor.trim().len() > 12;
    if !host.forged && arguments["cursor"].as_str().is_some_and(is_foreign) {
        assert!(result["error"].is_object(), "a cursor that was never given out opens {result}");
    }
    if !host.forged && !tool.scans && result["coverage"]["complete"] == true {
        assert_eq!(result["coverage"]["distinct"], api::RECORDS, "{result}");
    }
    if let Some(next) = result["next_cursor"].as_str() {
        tool.call(&mut host, &json!({"cursor": next}));
    }
}

/// Gives the cursor, which has changed if it is a sealed one.
fn forge(host: &mut Host, cursor: String, edit: &str) -> String {
    host.forged = true;
    let reseal = |label: &str, sealed: &str, edit: &str| {
        let mut content = forge::open(label, sealed);
        forge::edit(&mut content, edit);
        forge::close(label, &content)
    };
    if let Some(sealed) = cursor.strip_prefix(SEALED) {
        return format!("{SEALED}{}", reseal("cursor", sealed, edit));
    }
    let picked = edit.strip_prefix('@').and_then(|edit| edit.split_at_checked(1));
    let items = host.store.len();
    for (number, (key, sealed)) in host.store.iter_mut().enumerate() {
        match picked {
            Some((pick, edit)) if usize::from(pick.as_bytes()[0]) % items == number => {
                *sealed = reseal(key, sealed, edit)
            }
            None if forge::open(key, sealed).windows(7).any(|bytes| bytes == br#""owner""#) => {
                *sealed = reseal(key, sealed, edit)
            }
            _ => {}
        }
    }
    cursor
}
