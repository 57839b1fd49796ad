//! The floor: the command's HTTP client, and serde_json finding where each record ends.

use serde::Deserialize;
use serde_json::value::RawValue;
use std::error::Error;
use std::io::{Read, Write};
use std::{env, fs};

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(borrow)]
    data: Vec<&'a RawValue>,
    next_cursor: Option<&'a str>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, first, path] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: rust-loop URL FILE".into());
    };
    let authorization = format!("Bearer {}", env::var("BENCH_TOKEN")?);
    let (agent, mut out) = (ureq::agent(), fs::File::create(path)?);
    let (mut url, mut body, mut lines) = (first.clone(), String::new(), String::new());
    loop {
        body.clear();
        let response = agent.get(&url).header("Authorization", &authorization).call()?;
        response.into_body().into_reader().read_to_string(&mut body)?;
        let page: Page = serde_json::from_str(&body)?;
        lines.clear();
        lines.extend(page.data.iter().flat_map(|record| [record.get(), "\n"]));
        out.write_all(lines.as_bytes())?;
        let Some(cursor) = page.next_cursor else { return Ok(()) };
        url = format!("{first}&cursor={cursor}");
    }
}
