//! Cursors. A stored one is a short handle on sealed items in the host's store; a sealed one
//! carries its place itself, and so has no room for records or ids.

use crate::coverage::stalled;
use crate::log::Log;
use alloc::rc::Rc;
use lastpage_formats::prelude::*;
use lastpage_formats::{from_bytes, prune, to_json, to_value};
use lastpage_source::Error;
use lastpage_source::schema::Table;
use lastpage_source::{Options, Query};
use lastpage_walk::binding::{Binding, Mismatch};
use lastpage_walk::report::Reason;
use lastpage_walk::run::Io;
use lastpage_walk::seal::{Seal, decode, encode};
use lastpage_walk::{Limits, Walk, shelves};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Counted from the last fetch.
pub const LIFETIME_MS: u64 = 4 * 3_600_000;
const STORED: &str = "lp_";
const SEALED: &str = "lp.";
const RANDOM_BYTES: usize = 12;
/// Tells a handle that has expired from one that was never ours.
const TAG_BYTES: usize = 6;

/// Where a chain of calls stands. This is a stored format: a new field needs a default.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub owner: String,
    /// The account that it was read under.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binding: Option<String>,
    pub expires_ms: u64,
    pub arguments: Table,
    /// The walk's state, without the fields that have their defaults.
    pub walk: Value,
    /// The walk's ledger. The first release stored it whole, in the item whose key is `ledger`.
    #[serde(skip_serializing_if = "Log::is_empty")]
    pub changes: Log,
    pub ledger: Option<String>,
    /// The key of a stored item.
    pub buffer: Option<String>,
    /// Items shown by the whole chain.
    pub shown: u64,
    /// Items of the buffer, or of the page that `walk` fetches next, that have been shown.
    pub skip: usize,
    /// The fingerprint of the last item shown.
    pub marker: Option<u32>,
    /// What a scan has counted, and the changes to apply to that.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub scan: Value,
    #[serde(skip_serializing_if = "Log::is_empty")]
    pub tallies: Log,
    /// The scan has ended, and `buffer` holds its rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<crate::scan::Finished>,
    /// A job carries the scan on. Once it has ended, `stopped` is why it left work undone, if it did.
    pub is_job: bool,
    pub has_ended: bool,
    pub stopped: Option<Reason>,
    /// A sealed cursor's count of the turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<crate::turn::Turn>,
}

impl Place {
    /// The walk at this place. Its ledger is not loaded yet.
    pub fn walk(&self, query: &Rc<Query>) -> Result<Walk, Error> {
        Walk::restore(query.clone(), &self.walk)
            .ok_or_else(|| expired("This cursor is from another release."))
    }
}

pub struct Cursors<'a> {
    pub io: &'a Io,
    seal: &'a Seal,
    owner: String,
    binding: Binding,
    pub sealed: bool,
}

impl<'a> Cursors<'a> {
    /// `owner` names the tool, the source and the caller.
    pub fn new(io: &'a Io, seal: &'a Seal, owner: &str, sealed: bool) -> Self {
        let owner = encode(&seal.tag(owner.as_bytes())[..12]);
        Self { io, seal, owner, binding: Binding::default(), sealed }
    }

    /// Finds out which account this call is made under. It comes before any place is made or admitted.
    pub async fn identify(&mut self, options: &Options, query: &Query) {
        self.binding = Binding::of_this_run(self.io, self.seal, options, query).await;
    }

    /// An empty place, with a whole lifetime ahead of it.
    pub fn place(&self, arguments: &Table) -> Place {
        Place {
            owner: self.owner.clone(),
            binding: Some(self.binding.stored()),
            expires_ms: self.io.wall_ms() + LIFETIME_MS,
            arguments: arguments.clone(),
            ..Place::default()
        }
    }

    pub async fn open(&self, cursor: &str) -> Result<Place, Error> {
        let content = match cursor.strip_prefix(SEALED) {
            Some(sealed) if self.sealed => self.seal.open("cursor", sealed).map_err(|_| invalid())?,
            _ => {
                let bytes = cursor.strip_prefix(STORED).and_then(decode).filter(|_| !self.sealed);
                let is_ours = |bytes: &Vec<u8>| {
                    bytes.get(..RANDOM_BYTES).is_some_and(|random| self.handle(random) == cursor)
                };
                bytes.filter(is_ours).ok_or_else(invalid)?;
                self.load(&self.key(cursor)).await?
            }
        };
        self.own(&content)
    }

    /// The place in an opened cursor, if it is this caller's and still holds.
    pub fn own(&self, content: &[u8]) -> Result<Place, Error> {
        let place: Place = from_bytes(content).ok_or_else(invalid)?;
        match &place {
            place if place.owner != self.owner => Err(mismatch()),
            place if place.expires_ms <= self.io.wall_ms() => Err(expired("This cursor has expired.")),
            _ => Ok(place),
        }
    }

    /// Binds a place to this run's account, unless it was read under another.
    pub async fn admit(&mut self, place: &mut Place, query: &Rc<Query>, limits: Limits) -> Result<(), Error> {
        if place.binding.is_none() {
            self.binding.tag_marks(&mut place.walk);
        }
        if self.binding.differs_from(place.binding.as_deref()) {
            let mut walk = place.result.is_none().then(|| place.walk(query)).transpose()?;
            if let Some(walk) = &mut walk {
                place.load_ledger(self, walk.ledger()).await?;
            }
            let admitted = self.binding.admit(place.binding.as_deref(), walk.as_mut(), self.io, limits).await;
            shelves::check(self.io)?;
            match admitted {
                Ok(()) => {}
                Err(Mismatch::Unread(reason, walk)) => return Err(stalled(reason, &walk, self.io)),
                Err(other) => {
                    // Only the operator can vouch for a credential, so the model is not told how.
                    self.io.warn(format!("a cursor {}.", other.explain())).await;
                    let message = "This cursor was given out under another account or credential.";
                    return Err(Error::new("cursor_mismatch", message).hint("Omit `cursor` to start again."));
                }
            }
        }
        place.binding = Some(self.binding.stored());
        Ok(())
    }

    pub async fn issue(&self, place: &Place) -> Result<String, Error> {
        if self.sealed {
            let mut fields = to_value(place);
            prune(&mut fields, &to_value(&Place::default()));
            return Ok(format!(
                "{SEALED}{}",
                self.seal.close(self.io, "cursor", to_json(&fields).as_bytes())
            ));
        }
        let cursor = self.handle(&self.io.random::<RANDOM_BYTES>());
        self.update(&cursor, place).await?;
        Ok(cursor)
    }

    /// Lets a stored cursor keep what its call fetched, so that a replay fetches nothing twice.
    pub async fn update(&self, cursor: &str, place: &Place) -> Result<(), Error> {
        self.store(self.key(cursor), to_json(place).as_bytes(), place.expires_ms).await
    }

    /// Stores a large part of a place, and gives its key.
    pub async fn attach(&self, content: &[u8], expires_ms: u64) -> Result<String, Error> {
        let key = format!("part/{}", encode(&self.io.random::<RANDOM_BYTES>()));
        self.store(key.clone(), content, expires_ms).await?;
        Ok(key)
    }

    /// Keeps an item for longer. One that is gone is missed only by the call that needs it.
    pub async fn renew(&self, key: &str, expires_ms: u64) -> Result<(), Error> {
        let Some(sealed) = self.io.load(key.into()).await? else { return Ok(()) };
        self.io.store(key.into(), sealed, Some(expires_ms.saturating_sub(self.io.wall_ms()))).await
    }

    pub async fn attachment(&self, key: &Option<String>) -> Result<Vec<u8>, Error> {
        match key {
            Some(key) => self.load(key).await,
            None => Ok(Vec::new()),
        }
    }

    pub async fn store(&self, key: String, content: &[u8], expires_ms: u64) -> Result<(), Error> {
        let sealed = self.seal.close(self.io, &key, content);
        self.io.store(key, sealed, Some(expires_ms.saturating_sub(self.io.wall_ms()))).await
    }

    pub async fn load(&self, key: &str) -> Result<Vec<u8>, Error> {
        let sealed = self.io.load(key.into()).await?;
        sealed
            .and_then(|sealed| self.seal.open(key, &sealed).ok())
            .ok_or_else(|| expired("This cursor has expired."))
    }

    /// For what passes through the host from one run to another.
    pub fn seal(&self, label: &str, content: &[u8]) -> String {
        self.seal.close(self.io, label, content)
    }

    pub fn unseal(&self, label: &str, sealed: &str) -> Option<Vec<u8>> {
        self.seal.open(label, sealed).ok()
    }

    /// The store never sees a cursor or a caller's name, only a digest of it.
    pub fn key(&self, name: &str) -> String {
        format!("tool/{}", encode(&self.seal.tag(format!("key:{name}").as_bytes())[..18]))
    }

    fn handle(&self, random: &[u8]) -> String {
        let tag = self.seal.tag(&[b"handle:", random].concat());
        format!("{STORED}{}", encode(&[random, &tag[..TAG_BYTES]].concat()))
    }
}

/// Whether this has the form of a cursor of ours. It may still have been altered.
pub fn looks_ours(cursor: &str) -> bool {
    cursor.starts_with(STORED)
}

pub fn invalid() -> Error {
    Error::new("cursor_invalid", "This is not a cursor that the tool gave out.")
        .hint("Pass `next_cursor` exactly as it was returned, or omit `cursor` to get the first page.")
}

pub fn mismatch() -> Error {
    Error::new("cursor_mismatch", "This cursor belongs to another query, tool or caller.")
        .hint("To go on, pass the cursor to the tool that gave it, with no other arguments. To start a new query, omit `cursor`.")
}

pub fn expired(message: &str) -> Error {
    Error::new("cursor_expired", message)
        .hint("What you have so far is partial. Omit `cursor` to start again from the first page.")
}
