//! The demo's second question, which no page and no count can answer.

use crate::driver::Driver;
use crate::files::print;
use crate::{Engine, home};
use anyhow::Result;
use serde_json::{Value, json};

/// Prints the answer from at most this many pages, and gives its certainty.
pub fn ask(engine: &Engine, mut driver: Driver, source: &Value, max_pages: Option<u64>) -> Result<String> {
    let arguments =
        json!({"group_by": "customer", "aggregate": ["sum(refund)"], "order_by": "-sum(refund)", "limit": 3});
    let options = json!({"tool": "tickets_scan", "arguments": arguments, "max_pages": max_pages, "key": home::new_key()?});
    let run = engine.call_tool(&source.to_string(), &options.to_string())?;
    let result: Value = serde_json::from_str(&driver.drive(run, &mut ())?)?;
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let groups = result["groups"].as_array().into_iter().flatten();
    let customers: Vec<_> =
        groups.map(|group| format!("{} {}", text(&group["value"]), group["totals"]["sum(refund)"])).collect();
    let (certainty, statement) = (text(&result["certainty"]), text(&result["coverage"]["statement"]));
    print(&format!("   {}. Certainty: {certainty}.\n   {statement}", customers.join(", ")))?;
    Ok(certainty)
}
