//! A checkpoint is a numbered series of sealed frames. Each holds only what has changed in the
//! walk's state and in its ledger, so saving costs a page and not the walk.

use crate::binding::Binding;
use crate::run::Io;
use crate::seal::{Seal, Unopened};
use crate::{Ledger, Limits, Walk, patch, tape};
use lastpage_formats::prelude::*;
use lastpage_formats::{from_bytes, to_json};
use lastpage_source::Error;
use lastpage_source::Options;
use lastpage_source::Query;
use lastpage_source::digest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What a collection holds beside its walk.
#[derive(Default, Serialize, Deserialize)]
pub struct Output {
    pub delivered: u64,
    /// JSON Lines that have been read, but that a record limit held back; or the changes to a scan's tally.
    pub pending: String,
}

/// A frame is this as JSON, a line feed, then ledger rows.
#[derive(Serialize, Deserialize)]
struct Head<O> {
    query: String,
    binding: Option<String>,
    state: Value,
    /// `state` is a patch to the frame before. The first release wrote it whole.
    #[serde(default)]
    is_patch: bool,
    output: O,
    /// For a receipt: the steps and exchanges since the frame before.
    #[serde(skip_serializing_if = "Option::is_none")]
    taped: Option<[String; 2]>,
}

pub struct Checkpoint {
    seal: Seal,
    query: String,
    frames: u64,
    /// As this run last saved it.
    state: Value,
    /// Whose walk it is. `load` finds that out.
    pub binding: Option<String>,
    /// Ledger rows for the next frame.
    pub unsaved: Vec<u8>,
    /// For the next frame. It is None if the checkpoint keeps no exchanges.
    pub(crate) taped: Option<[String; 2]>,
    /// The exchanges of earlier runs are to go into this run's receipt.
    has_receipt: bool,
}

fn frame_key(number: u64) -> String {
    format!("checkpoint/{number}")
}

impl Checkpoint {
    pub fn new(query: &Query, options: &Options) -> Result<Self, Error> {
        let query = to_json(&(&query.source_digest, &query.arguments, &options.caller));
        let query = digest(&(query + options.share.as_deref().unwrap_or("")));
        let (has_receipt, taped) = (options.receipt, options.receipt.then(Default::default));
        Ok(Self {
            seal: Seal::new(options)?,
            query,
            frames: 0,
            state: Value::Null,
            binding: None,
            unsaved: Vec::new(),
            taped,
            has_receipt,
        })
    }

    fn key(&self) -> String {
        frame_key(self.frames)
    }

    /// Puts `walk` where the checkpoint left it, if there is one and it is this account's.
    /// `take` is shown the output of each frame, and the last is returned.
    pub async fn load(
        &mut self,
        io: &Io,
        walk: &mut Walk,
        options: &Options,
        take: &mut dyn FnMut(&Output) -> Result<(), Error>,
    ) -> Result<Option<Output>, Error> {
        let refuse = |why: &str| Error::new("bad_checkpoint", format!("The checkpoint {why}."));
        let newer = || refuse("is from a newer release. Upgrade lastpage");
        let (mut ledger, mut state, mut last) = (Ledger::default(), Value::Null, None);
        while let Some(sealed) = io.load(self.key()).await? {
            let frame = self.seal.open(&self.key(), &sealed).map_err(|unopened| match unopened {
                Unopened::Newer => newer(),
                Unopened::Foreign => refuse("is damaged, or was sealed under another key"),
            })?;
            let end = memchr::memchr(b'\n', &frame).ok_or_else(|| refuse("is damaged"))?;
            ledger.apply(&frame[end + 1..]);
            let mut head: Head<Output> = from_bytes(&frame[..end]).ok_or_else(newer)?;
            if head.query != self.query {
                return Err(refuse("belongs to another source, other arguments or another caller"));
            }
            match head.is_patch {
                true => patch::apply(&mut state, &head.state).ok_or_else(|| refuse("is damaged"))?,
                false => state = head.state.take(),
            }
            take(&head.output)?;
            if self.has_receipt {
                let taped = head.taped.as_mut().map(core::mem::take);
                let why = "was begun without a receipt, and so has kept no exchanges. Start a new one";
                tape::write(io, taped.ok_or_else(|| refuse(why))?).await?;
            }
            last = Some(head);
            self.frames += 1;
        }
        if io.load(frame_key(self.frames + 1)).await?.is_some() {
            return Err(refuse("is damaged: a part is missing"));
        }
        let mut binding = Binding::of_this_run(io, &self.seal, options, &walk.query).await;
        self.binding = Some(binding.stored());
        let Some(head) = last else { return Ok(None) };
        if head.binding.is_none() {
            binding.tag_marks(&mut state);
        }
        *walk = Walk::restore(walk.query.clone(), &state).ok_or_else(newer)?;
        *walk.ledger() = ledger;
        let admitted = binding.admit(head.binding.as_deref(), Some(walk), io, Limits::new(options, io)).await;
        admitted.map_err(|mismatch| refuse(&mismatch.explain()))?;
        self.binding = Some(binding.stored());
        walk.reopen();
        self.taped = head.taped.map(|_| Default::default());
        Ok(Some(head.output))
    }

    pub async fn save(&mut self, io: &Io, walk: &mut Walk, output: &Output) -> Result<(), Error> {
        let taped = self.taped.as_mut().map(core::mem::take);
        let (query, binding) = (self.query.clone(), self.binding.clone());
        let before = core::mem::replace(&mut self.state, walk.stored());
        let state = patch::between(&before, &self.state);
        let head = to_json(&Head { query, binding, state, is_patch: true, output, taped });
        let frame =
            [head.as_bytes(), b"\n", &core::mem::take(&mut self.unsaved), &walk.ledger().take_changes()]
                .concat();
        io.store(self.key(), self.seal.close(io, &self.key(), &frame), None).await?;
        self.frames += 1;
        Ok(())
    }
}
