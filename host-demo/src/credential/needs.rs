//! Answers the gate's questions with what only this process has.

use super::{Holder, cache, command, failure};
use crate::gate::Question;
use crate::{Error, home};
use std::time::Duration;

/// For one task, which keeps its entry of the cache locked until it ends.
pub struct Answers<'a> {
    holder: &'a Holder,
    entry: Option<cache::Entry>,
}

impl<'a> Answers<'a> {
    pub fn new(holder: &'a Holder) -> Self {
        Self { holder, entry: None }
    }

    pub fn answer(&mut self, Question { kind, detail }: &Question) -> Result<Option<String>, Error> {
        let answer = match (kind.as_str(), &self.entry) {
            ("variable", _) => Ok(std::env::var(detail).ok()),
            ("caller-token", _) => Ok(self.holder.token.get()),
            #[cfg(feature = "aws")]
            ("aws", _) => super::aws::keys(detail).map(Some),
            #[cfg(not(feature = "aws"))]
            ("aws", _) => {
                Err(anyhow::anyhow!("AWS keys need the feature `aws`, which this build of lastpage lacks"))
            }
            ("command", _) => match serde_json::from_str(detail) {
                Ok(order) => return command::run(order).map(Some),
                Err(error) => Err(error.into()),
            },
            ("key", _) => home::key().map(Some),
            ("lock" | "lock-lasting", _) => match cache::Entry::lock(detail) {
                Ok(Some(entry)) => self.entry.insert(entry).read(),
                Ok(None) => return Err(failure("busy", "")),
                Err(error) => Err(error),
            },
            ("store", Some(entry)) => entry.write(detail).map(|()| None),
            ("wait", _) => {
                std::thread::sleep(Duration::from_millis(detail.parse().unwrap_or(0)));
                Ok(None)
            }
            _ => return Err(failure("unsupported", format!("the command cannot answer `{kind}`"))),
        };
        answer.map_err(|error| failure("credential", format!("{error:#}")))
    }
}
