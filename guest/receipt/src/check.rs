//! `replay`: works a receipt's records and verdict out again, and compares them with its files.

use crate::facts::{Facts, JUDGE, id_of};
use crate::folder::{FACTS, FILES, Folder, RECORDS, REPORT, SOURCE, TABLE};
use crate::player::Player;
use crate::table::{BYTE_ORDER_MARK, Table};
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::excerpt;
use lastpage_formats::to_json;
use lastpage_source::{Error, Options};
use lastpage_walk::run::{Platform, Run};
use serde_json::{Value, json};

pub fn replay(platform: Box<dyn Platform>, options: &str) -> Result<Run, Error> {
    Options::parse(options)?;
    Ok(Run::new(platform, |io| async move { check(Folder { io: &io, name: "receipt" }).await }))
}

async fn check(folder: Folder<'_>) -> Result<String, Error> {
    let facts = Facts::read(folder).await?;
    folder.check_sums(&FILES).await?;
    let (mut player, table) = (Player::new(folder, &facts)?, Table::new(facts.list("columns")));
    let (mut records, mut csv) = (folder.open(RECORDS), folder.open(TABLE));
    let mut rows = BYTE_ORDER_MARK.to_owned() + &table.header();
    while let Some(lines) = player.step(&mut |record| table.write_row(record, &mut rows)).await? {
        records.expect(&lines).await?;
        csv.expect(&rows).await?;
        rows.clear();
    }
    records.expect_end("record").await?;
    csv.expect_end("record").await?;
    let (mut report, recorded) = (player.finish().await?, folder.json(REPORT).await?);
    let agree = |file, theirs: &Value, ours: &Value| {
        first_difference("", theirs, ours).map_or(Ok(()), |why| Err(folder.mismatch(file, &why)))
    };
    if facts.0["judge"] == JUDGE {
        agree(REPORT, &recorded, &report)?;
        agree(SOURCE, &folder.json(SOURCE).await?, &player.walk.query.keys.clone().into())?;
        agree(FACTS, &json!({"id": facts.0["id"]}), &json!({"id": id_of(&player.walk.query)}))?;
        return Ok(to_json(&report));
    }
    // Another release may have other words, and may ask for more evidence or for less.
    let lasting = |report: &Value| {
        let mut scope = report["scope"].as_object().cloned().unwrap_or_default();
        scope.remove("excludes");
        json!({"scope": scope, "counts": {"distinct": report["counts"]["distinct"]}})
    };
    agree(REPORT, &lasting(&recorded), &lasting(&report))?;
    let url = |keys: Value| json!({"url": keys["url"]});
    agree(SOURCE, &url(folder.json(SOURCE).await?), &url(player.walk.query.keys.clone().into()))?;
    if recorded["complete"] != true && report["complete"] == true {
        report = recorded;
    } else if recorded["statement"] != report["statement"] || recorded["complete"] != report["complete"] {
        report["recorded"] = recorded;
    }
    Ok(to_json(&report))
}

fn first_difference(path: &str, theirs: &Value, ours: &Value) -> Option<String> {
    let (Some(their_members), Some(our_members)) = (theirs.as_object(), ours.as_object()) else {
        let show = |value| excerpt(&to_json(value), 200);
        let why = || format!("`{path}` is {}, and the replay gives {}", show(theirs), show(ours));
        return (theirs != ours).then(why);
    };
    their_members.keys().chain(our_members.keys()).find_map(|name| {
        first_difference(format!("{path}.{name}").trim_start_matches('.'), &theirs[name], &ours[name])
    })
}
