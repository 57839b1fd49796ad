//! `receipt.json`: what a replay needs beside the steps and exchanges. This is a stored format.

use crate::folder::{FACTS, Folder};
use alloc::rc::Rc;
use lastpage_formats::prelude::*;
use lastpage_formats::{from_json, from_stored, to_json};
use lastpage_source::secrets::{HIDDEN, Scrubber};
use lastpage_source::{Error, Options, Query, Source};
use lastpage_walk::replay::Ending;
use serde_json::{Value, json};

const VERSION: u64 = 1;
/// Raise this when the same exchanges may give another report. Earlier receipts are then held to their
/// records and scope, and no longer to every word.
pub const JUDGE: u64 = 1;

pub struct Facts(pub Value);

impl Facts {
    pub fn new(query: &Query, ending: &Ending) -> Self {
        let mut source = Value::from(query.own.clone());
        // A command line may hold a credential.
        if let Some(command) = source.pointer_mut("/auth/command") {
            *command = if command.is_array() { json!([HIDDEN]) } else { HIDDEN.into() };
        }
        let source =
            from_json::<Value>(&Scrubber::new(&query.own).scrub(&to_json(&source))).unwrap_or_default();
        Self(json!({
            "version": VERSION, "judge": JUDGE, "name": query.name, "rollout": query.rollout, "source": source,
            "source_digest": query.source_digest, "arguments": query.arguments, "ending": ending.stored(),
        }))
    }

    pub async fn read(folder: Folder<'_>) -> Result<Self, Error> {
        folder.check_sums(&[FACTS]).await?;
        let facts = folder.json(FACTS).await?;
        match facts["version"].as_u64() {
            Some(VERSION) => Ok(Self(facts)),
            Some(_) => Err(folder.refusal(FACTS, "it is from a newer release. Upgrade lastpage")),
            None => Err(folder.refusal(FACTS, "it is not a receipt's")),
        }
    }

    /// The walk's first query, and how it ended.
    pub fn open(&self, folder: Folder) -> Result<(Rc<Query>, Ending), Error> {
        let (facts, text) = (&self.0, to_json(&self.0["source"]));
        let wrong = |error: Error| folder.mismatch(FACTS, &error.message);
        let options = Options { rollout: from_stored(&facts["rollout"]), ..Options::default() };
        let mut source = Source::parse(&text, &options).map_err(wrong)?;
        source.name = facts["name"].as_str().unwrap_or("").into();
        // The digest was made before a credential was taken out.
        if text.contains(HIDDEN) {
            source.digest = facts["source_digest"].as_str().unwrap_or("").into();
        } else if facts["source_digest"] != source.digest {
            return Err(folder.mismatch(FACTS, "`source_digest` is not that of its `source`"));
        }
        let query =
            source.bind(&facts["arguments"].as_object().cloned().unwrap_or_default()).map_err(wrong)?;
        let ending = Ending::restore(&facts["ending"]);
        Ok((query.into(), ending.ok_or_else(|| folder.mismatch(FACTS, "`ending` is not valid"))?))
    }

    /// The strings of one of its lists.
    pub fn list(&self, name: &str) -> Vec<String> {
        from_stored(&self.0[name]).unwrap_or_default()
    }
}

/// The paths by which the records of a query are told apart.
pub fn id_of(query: &Query) -> Value {
    query.id.iter().map(|path| path.as_str()).collect()
}
