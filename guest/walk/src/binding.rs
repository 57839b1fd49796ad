//! Whose walk it is. Stored state records the account that it was read under, and goes on under no other.
//!
//! The host's gate says who the credential is. A *named* identity, such as an OAuth2 subject, stays
//! the same when its token is renewed. A bare secret names nobody, so when it has changed, the first
//! page decides whether the list is still the one that was read.

use crate::report::Reason;
use crate::run::{Event, Io, Step};
use crate::seal::{Seal, encode};
use crate::walk::{Body, Limits, Walk};
use lastpage_formats::json::Json;
use lastpage_formats::mark::MARK;
use lastpage_formats::prelude::*;
use lastpage_formats::to_json;
use lastpage_judge::{Novelty, Print};
use lastpage_source::{Options, Query};
use serde_json::Value;

/// The first records may come only after a session has opened, parents have been read or parts found empty.
const MOST_STEPS: usize = 25;
/// A sealed cursor holds these, and a model must copy it.
const SAMPLED: usize = 5;
/// Fewer known records than this at the end of a page could be there by chance.
const FEWEST_AFTER_NEW: usize = 3;
/// The host may need a token in order to say whose it is, and must leave time for the rest of a call.
const LONGEST_SEARCH_MS: u64 = 15_000;

/// The account and credential of this run.
#[derive(Default)]
pub struct Binding {
    /// Keyed digests, which are empty where there is nothing to digest.
    account: String,
    who: String,
    is_named: bool,
    is_vouched_for: bool,
    /// What the gate writes where the token is echoed.
    mark: Option<String>,
}

/// Why stored state may not go on.
pub enum Mismatch {
    Account,
    Credential,
    /// The first page was needed to tell, and did not come.
    Unread(Reason, Box<Walk>),
}

impl Mismatch {
    /// Completes "The checkpoint …" or "This cursor …".
    pub fn explain(&self) -> String {
        let way_on =
            "If the account is the same, pass --same-account (in a program, the option of that name)";
        match self {
            Self::Account => "belongs to another `account`".into(),
            Self::Credential => {
                format!("was made with another credential, and may be another account's. {way_on}")
            }
            Self::Unread(..) => {
                format!(
                    "was made with another credential, and the first page could not be read with this one. {way_on}"
                )
            }
        }
    }
}

/// Whose credential the run has, as the host's gate says it. That also settles whose limits it keeps to.
pub(crate) async fn identify(io: &Io, options: &Options, query: &Query) -> Value {
    let limits = [options.max_time, options.call_time];
    let patience_ms = limits.iter().flatten().fold(LONGEST_SEARCH_MS, |least, limit| least.min(limit.ms));
    let mut identity = Value::Null;
    // A credential that cannot be had counts as a changed one. The first request then says why.
    if options.identifies
        && let Event::Loaded(Some(answer)) = io.ask(Step::Load(format!("identity/{patience_ms}"))).await
    {
        identity = serde_json::from_str(&answer).unwrap_or_default();
    }
    io.pace().join(options, query, identity["who"].as_str().unwrap_or(""));
    identity
}

impl Binding {
    pub async fn of_this_run(io: &Io, seal: &Seal, options: &Options, query: &Query) -> Self {
        let identity = identify(io, options, query).await;
        let digest = |text: Option<&str>| match text {
            None | Some("") => String::new(),
            Some(text) => encode(&seal.tag(format!("binding:{text}").as_bytes())[..9]),
        };
        Self {
            account: digest(query.spec.account.as_deref()),
            who: digest(identity["who"].as_str()),
            is_named: identity["is_named"] == true,
            is_vouched_for: options.same_account,
            mark: identity["mark"].as_str().map(Into::into),
        }
    }

    /// This is a stored format.
    pub fn stored(&self) -> String {
        format!("{}.{}.{}", self.account, self.who, if self.is_named { "n" } else { "" })
    }

    /// Lets a stored walk go on, or says why not. `walk` has its ledger, if it has one. It is None if
    /// only its results are left. State from before there were bindings has none, and always goes on.
    pub async fn admit(
        &mut self,
        stored: Option<&str>,
        walk: Option<&mut Walk>,
        io: &Io,
        limits: Limits,
    ) -> Result<(), Mismatch> {
        let Some((account, who, is_named)) = stored.and_then(parse) else { return Ok(()) };
        if account != self.account {
            return Err(Mismatch::Account);
        }
        if self.is_vouched_for && self.who.is_empty() {
            // There is nobody to bind it to instead, as when a job is only being cancelled.
            (self.who, self.is_named) = (who.into(), is_named);
        }
        match walk {
            _ if who == self.who || self.is_vouched_for => Ok(()),
            Some(walk) if walk.reads() == 0 => Ok(()),
            Some(walk) if !(is_named && self.is_named) => walk.starts_alike(io, limits).await,
            _ => Err(Mismatch::Credential),
        }
    }

    /// Whether the stored state can only be admitted by a look at the first page.
    pub fn differs_from(&self, stored: Option<&str>) -> bool {
        stored.is_some_and(|stored| stored != self.stored())
    }

    /// In state that has no binding, a link's marks have no tag, and the gate would not turn them back.
    pub fn tag_marks(&self, state: &mut Value) {
        if let Some(mark) = &self.mark {
            *state = serde_json::from_str(&to_json(state).replace(MARK, mark)).unwrap_or_default();
        }
    }
}

fn parse(stored: &str) -> Option<(&str, &str, bool)> {
    let (account, rest) = stored.split_once('.')?;
    rest.split_once('.').map(|(who, kind)| (account, who, kind == "n"))
}

/// Whether two stored bindings are known to be of different accounts.
pub(crate) fn clash(one: &str, other: &str) -> bool {
    matches!((parse(one), parse(other)), (Some(one), Some(other)) if one.0 != other.0 || one.2 && other.2 && one.1 != other.1)
}

fn short_hash(print: &Print) -> u16 {
    (print.key.short() ^ print.content) as u16
}

/// Keeps the few lowest hashes of a page, which are spread evenly over it.
pub(crate) fn sample(sampled: &mut Vec<u16>, print: &Print) {
    let hash = short_hash(print);
    sampled.insert(sampled.partition_point(|other| *other < hash), hash);
    sampled.truncate(SAMPLED);
}

impl Walk {
    /// Reads the first page afresh. Two accounts can share a few records, such as built-in ones, so
    /// most of it must be known and unchanged, or all of it but for new records at its head.
    async fn starts_alike(&mut self, io: &Io, limits: Limits) -> Result<(), Mismatch> {
        let mut fresh = match &self.body {
            Body::Parts(parts) => Self::start_share(self.query.clone(), io, parts.progress.share),
            Body::List(_) => Self::start(self.query.clone(), io),
        };
        let (limits, mut prints, mut stopped) =
            (Limits { pages: u64::MAX, lanes: 1, ..limits }, Vec::new(), None);
        for _ in 0..MOST_STEPS {
            let mut sink = |record: &Json, _: Novelty| prints.push(Print::of(record, &self.query.id));
            stopped = fresh.step_with_tags(io, limits, &mut sink).await.err().or(fresh.halted());
            if stopped.is_some() || fresh.has_ended() || !prints.is_empty() {
                break;
            }
        }
        fresh.close(io).await;
        self.history.counts.requests += fresh.history.counts.requests;
        if let (Some(reason), []) = (stopped, &prints[..]) {
            return Err(Mismatch::Unread(reason, fresh.into()));
        }
        let (ledger, keys) = (self.ledger(), prints.iter().map(|print| print.key).collect::<Vec<_>>());
        if let Some(shelves) = io.shelves().get()
            && let Err(reason) = shelves.recall(io, ledger, &keys).await
        {
            return Err(Mismatch::Unread(reason, fresh.into()));
        }
        let is_unchanged = |print: &Print| Some(ledger.get(print.key)?[0] == print.content);
        let rows: Vec<_> = prints.iter().filter_map(is_unchanged).collect();
        let last = prints.iter().rev().take_while(|print| is_unchanged(print) == Some(true)).count();
        let has_only_grown = last >= FEWEST_AFTER_NEW && last == rows.len();
        let sampled = &self.history.sampled;
        let (alike, of) = match rows.len() {
            // There may be no ledger, as under a sealed cursor.
            0 => (
                sampled.iter().filter(|hash| prints.iter().any(|print| short_hash(print) == **hash)).count(),
                sampled.len(),
            ),
            _ => (rows.iter().filter(|is_unchanged| **is_unchanged).count(), prints.len()),
        };
        let is_still_empty = self.ids() == 0 && prints.is_empty() && fresh.verdict().doubts.is_empty();
        if alike * 2 > of || has_only_grown || is_still_empty { Ok(()) } else { Err(Mismatch::Credential) }
    }
}
