//! Who may call the server, and which sources each of them gets.

use super::call::Caller;
use super::seats::{SEATS_FOR_A_CALLER, Seats};
use crate::credential::{CallerToken, Holder};
use crate::grants::Grants;
use crate::http::{Client, Grant};
use crate::log::Log;
use crate::source::Source;
use crate::toolbox::Toolbox;
use crate::{Engine, Refusal};
use anyhow::Result;
use serde_json::Value;
use std::sync::Arc;

const TOKEN_VARIABLE: &str = "LASTPAGE_MCP_TOKEN";
const SHORTEST_TOKEN: usize = 16;

type Members = Vec<(Arc<Source>, Arc<Client>)>;

/// Each client has an instance of the gate, so a caller's sources share one where they can.
fn client_for(members: &Members, grant: &Grant) -> Option<Arc<Client>> {
    members.iter().map(|(_, client)| client).find(|client| client.grant().is_like(grant)).cloned()
}

/// All that is served, of which each caller gets what they have grants for.
pub struct Offer {
    pub engine: Engine,
    pub log: Log,
    pub sources: Vec<Arc<Source>>,
    pub grants: Option<Grants>,
    pub form: Value,
}

impl Offer {
    pub fn local_caller(&self) -> Result<Arc<Caller>> {
        let grants = self.grants.as_ref().map(|file| file.of(""));
        self.sources.iter().try_for_each(|source| source.grant(grants).map(drop))?;
        self.named_caller("", grants)
    }

    /// Each caller over HTTP who is known in advance, with the token by which they sign in.
    pub fn listed_callers(&self, has_an_issuer: bool) -> Result<Vec<(String, Arc<Caller>)>> {
        let token = |variable: &str| {
            let token = std::env::var(variable).ok().filter(|token| token.trim().len() >= SHORTEST_TOKEN);
            let advice =
                format!("--http needs a token of at least {SHORTEST_TOKEN} characters in {variable}.");
            token.map(|token| token.trim().to_owned()).ok_or_else(|| Refusal::usage(advice))
        };
        let mut callers: Vec<(String, Arc<Caller>)> = Vec::new();
        for (name, entry) in self.grants.iter().flat_map(|file| &file.callers) {
            let token = token(&entry.token_env)?;
            if let Some((_, other)) = callers.iter().find(|(taken, _)| *taken == token) {
                return Err(Refusal::usage(format!(
                    "The callers {} and {name} have the same token.",
                    other.name
                )));
            }
            callers.push((token, self.named_caller(name, Some(&entry.grants))?));
        }
        if callers.is_empty() && !has_an_issuer {
            callers.push((token(TOKEN_VARIABLE)?, self.local_caller()?));
        }
        Ok(callers)
    }

    /// A caller has no client, and so no tools, for a source that they have no grant for.
    fn named_caller(&self, name: &str, grants: Option<&[Grant]>) -> Result<Arc<Caller>> {
        let granted = self.sources.iter().filter_map(|source| Some((source, source.grant(grants).ok()?)));
        let mut members = Members::new();
        for (source, grant) in granted {
            let client = match client_for(&members, &grant) {
                Some(client) => source.check_credential(&client).map(|()| client)?,
                None => source.connect(grant)?,
            };
            members.push((source.clone(), client));
        }
        self.caller(name.into(), None, members)
    }

    /// Finds at the start what would otherwise fail only when an issuer's first caller came.
    pub fn check_for_subjects(&self) -> Result<()> {
        self.sources.iter().try_for_each(|source| {
            let client = Client::new(&self.engine, source.grant_to_anyone(self.grants.as_ref())?)?;
            client.credential().map_or(Ok(()), |credential| credential.check_settings())
        })
    }

    /// A caller whom the issuer vouches for. Their credentials are looked for only when they are used.
    pub fn subject_caller(&self, issuer: &str, subject: &str, token: &CallerToken) -> Result<Arc<Caller>> {
        let mut members = Members::new();
        for source in &self.sources {
            let holder = Holder {
                caller: subject.into(),
                issuer: issuer.into(),
                token: token.clone(),
                ..Holder::default()
            };
            let grant = Grant { holder, ..source.grant_to_anyone(self.grants.as_ref())? };
            let client = client_for(&members, &grant)
                .map_or_else(|| Client::new(&self.engine, grant).map(Arc::new), Ok)?;
            members.push((source.clone(), client));
        }
        // Another issuer, or the grants file, may have another person of the same name.
        let name = format!("{issuer}#{subject}");
        self.caller(name, Some(subject.into()), members)
    }

    fn caller(&self, name: String, subject: Option<String>, members: Members) -> Result<Arc<Caller>> {
        let toolbox = Toolbox::new(&self.engine, &self.log, members, self.form.clone())?;
        Ok(Arc::new(Caller {
            name,
            subject,
            toolbox,
            updating: Default::default(),
            seats: Seats::new(SEATS_FOR_A_CALLER),
        }))
    }
}
