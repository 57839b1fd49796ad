//! Finishes a receipt whose steps and exchanges have been written.

use crate::facts::{Facts, id_of};
use crate::folder::{FACTS, FILES, Folder, PAGE, RECORDS, REPORT, SOURCE, SUMS, TABLE};
use crate::page::{Page, SHOWN_RECORDS};
use crate::player::Player;
use crate::table::{BYTE_ORDER_MARK, Survey};
use core::pin::Pin;
use lastpage_formats::prelude::*;
use lastpage_source::{Error, Query};
use lastpage_walk::replay::Ending;
use lastpage_walk::report::Report;
use lastpage_walk::run::Io;
use lastpage_walk::tape::append;
use serde_json::Value;

pub fn close<'a>(
    io: &'a Io,
    query: &'a Query,
    ending: Ending,
    report: &'a Report,
) -> Pin<Box<dyn Future<Output = Result<(), Error>> + 'a>> {
    Box::pin(async move {
        let written = write(Folder { io, name: "receipt" }, Facts::new(query, &ending), report).await;
        written
            .map_err(|error| Error::new("store_failed", format!("No receipt was written. {}", error.message)))
    })
}

async fn write(folder: Folder<'_>, mut facts: Facts, walked: &Report) -> Result<(), Error> {
    let (io, mut player) = (folder.io, Player::new(folder, &facts)?);
    let (mut survey, mut first) = (Survey::default(), Vec::<String>::new());
    while let Some(lines) = player.step(&mut |record| survey.add(record)).await? {
        first.extend(lines.lines().take(SHOWN_RECORDS - first.len()).map(Into::into));
        append(io, RECORDS, lines).await?;
    }
    let report = player.finish().await?;
    if report["complete"] != walked.complete {
        return Err(folder.mismatch(REPORT, "the exchanges give another verdict than the walk did"));
    }
    let (table, query) = (survey.table(), &player.walk.query);
    append(io, TABLE, BYTE_ORDER_MARK.to_owned() + &table.header()).await?;
    let mut records = folder.open(RECORDS);
    while let Some(rows) = table.rows_of(&mut records).await? {
        append(io, TABLE, rows).await?;
    }
    (facts.0["id"], facts.0["columns"]) = (id_of(query), table.columns.clone().into());
    let page = Page { report: &report, query, chart: &player.chart, columns: &table.columns, first: &first };
    append(io, PAGE, page.html()).await?;
    for (file, content) in [(FACTS, &facts.0), (REPORT, &report), (SOURCE, &Value::from(query.keys.clone()))]
    {
        append(io, file, format!("{content:#}\n")).await?;
    }
    let mut sums = String::new();
    for file in FILES {
        sums += &format!("{}  {file}\n", folder.sha256(file).await?);
    }
    append(io, SUMS, sums).await
}
