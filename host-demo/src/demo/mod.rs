//! `lastpage demo`: two questions of a built-in API, each answered from a part of the list and from all of it.

mod api;
mod question;

use crate::driver::{Driver, Outlet};
use crate::fetches::Upstream;
use crate::files::print;
use crate::http::{Client, Grant};
use crate::log::Log;
use crate::{Engine, Event, Exit, Request};
use anyhow::{Result, bail, ensure};
use api::Api;
use serde_json::{Value, json};
use std::collections::HashSet;
use std::sync::Arc;

impl Outlet for Vec<Value> {
    fn emit(&mut self, lines: &str) -> Result<()> {
        for line in lines.lines() {
            self.push(serde_json::from_str(line)?);
        }
        Ok(())
    }
}

pub fn run(engine: &Engine, log: &Log) -> Result<Exit> {
    let api = Api::start()?;
    let client = Arc::new(Client::new(
        engine,
        Grant { origin: api.origin.clone(), bypass_proxy: true, ..Grant::default() },
    )?);
    let url = format!("{}/tickets", api.origin);
    let source = json!({
        "name": "tickets", "url": url, "records": "tickets", "total": "total",
        "paging": {"style": "offset", "param": "offset"},
    });
    let walk = |options: Value| -> Result<(Vec<Value>, Value)> {
        let (run, mut tickets) = (engine.collect(&source.to_string(), &options.to_string())?, Vec::new());
        let report = Driver::new(client.clone(), log).drive(run, &mut tickets)?;
        Ok((tickets, serde_json::from_str(&report)?))
    };

    print("The question: is any ticket escalated?\n\n1. Read the first page, as most tools do")?;
    let request = Request {
        method: "GET".into(),
        url,
        headers: vec![],
        body: None,
        timeout_ms: 10_000,
        max_body_bytes: 1 << 20,
    };
    let Event::Response(response) = client.fetch(request) else { bail!("the demo API did not answer") };
    let page: Value = serde_json::from_str(&response.body.unwrap_or_default())?;
    let first = page["tickets"].as_array().cloned().unwrap_or_default();
    print(&format!(
        "   Escalated: {}. Nothing says that this was {} tickets of {}.",
        escalated(&first),
        first.len(),
        page["total"]
    ))?;

    print("\n2. lastpage, bounded to five pages")?;
    let (tickets, report) = walk(json!({"max_pages": 5}))?;
    show(&tickets, &report)?;

    print("\n3. lastpage, to the end, while old tickets are being deleted")?;
    api.desk().busy = true;
    let (tickets, report) = walk(json!({}))?;
    show(&tickets, &report)?;
    let mut desk = api.desk();
    let collected: HashSet<_> = tickets.iter().map(|ticket| &ticket["id"]).collect();
    let missed = desk.tickets.iter().filter(|ticket| !collected.contains(&ticket["id"])).count();
    print(&format!(
        "   {} deletions shifted the offsets on the way. Tickets missed: {missed}.",
        desk.deleted
    ))?;
    ensure!(missed == 0 && report["complete"] == true, "the full walk was not exact");
    desk.busy = false;
    drop(desk);

    print(
        "\nThe next question: which three customers were refunded the most?\n\n4. One scan, bounded to five pages",
    )?;
    question::ask(engine, Driver::new(client.clone(), log), &source, Some(5))?;
    print("\n5. One scan, to the end")?;
    let certainty = question::ask(engine, Driver::new(client.clone(), log), &source, None)?;
    ensure!(certainty == "exact", "the full scan was not exact");
    Ok(Exit::Clean)
}

fn escalated(tickets: &[Value]) -> String {
    let ids: Vec<_> = tickets
        .iter()
        .filter(|ticket| ticket["escalated"] == true)
        .map(|ticket| format!("ticket {}", ticket["id"]))
        .collect();
    if ids.is_empty() { "none".into() } else { ids.join(", ") }
}

fn show(tickets: &[Value], report: &Value) -> Result<()> {
    let (reason, statement) =
        (report["reason"].as_str().unwrap_or_default(), report["statement"].as_str().unwrap_or_default());
    print(&format!(
        "   Escalated: {}. Complete: {} ({reason}).\n   {statement}",
        escalated(tickets),
        report["complete"]
    ))
}
