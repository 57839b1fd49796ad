//! One entry of the token cache. Whoever renews a token holds the entry's lock and reads it first,
//! so that all who share a credential cause one renewal between them.
//!
//! An entry is URL-safe base64 of a version byte, a nonce, and a JSON object under
//! XChaCha20-Poly1305. Its name is a keyed digest, and it opens only under that name.

use crate::credential::Session;
use crate::digest::{hex, mac};
use crate::message::Failure;
use lastpage_cipher::{NONCE_BYTES, decode, decrypt, encode, encrypt};
use lastpage_formats::prelude::*;
use lastpage_formats::to_json;
use serde_json::Value;

const VERSION: u8 = 1;
/// Another process may run a token command twice while it holds the lock.
const LONGEST_WAIT_MS: u64 = 130_000;
const LONGEST_PAUSE_MS: u64 = 200;
/// An export that an earlier run began may go on echoing the token of that run.
const MOST_RECENT: usize = 4;

pub struct Entry {
    /// The name and the cipher's key. None if the host has no cache, and the entry can do without.
    place: Option<(String, [u8; 32])>,
    pub content: Value,
}

impl Entry {
    /// Waits for the entry's lock, which lasts until the task ends. `must_last` is for an entry
    /// whose loss would sign the user out.
    pub async fn open(session: &Session, subject: &str, must_last: bool) -> Result<Self, Failure> {
        match Self::lock(session, subject, must_last).await {
            Err(failure) if !must_last && failure.code != "timeout" => {
                Ok(Self { place: None, content: Value::Null })
            }
            opened => opened,
        }
    }

    async fn lock(session: &Session, subject: &str, must_last: bool) -> Result<Self, Failure> {
        let key = session.host.ask("key", "").await?.unwrap_or_default();
        let name = hex(&mac(key.as_bytes(), subject)[..16]);
        let (mut waited_ms, kind) = (0, if must_last { "lock-lasting" } else { "lock" });
        let sealed = loop {
            match session.host.ask(kind, &name).await {
                Err(failure) if failure.code == "busy" => {}
                locked => break locked?,
            }
            if waited_ms >= session.patience_ms(LONGEST_WAIT_MS) {
                return Err(Failure::new("timeout", "another process is still renewing the token".into()));
            }
            let pause_ms = (waited_ms / 2).clamp(5, LONGEST_PAUSE_MS);
            session.host.wait(pause_ms).await?;
            waited_ms += pause_ms;
        };
        let key = mac(key.as_bytes(), "token cache");
        let content = match decode(sealed.as_deref().unwrap_or("").trim()).unwrap_or_default().split_first() {
            Some((&VERSION, rest)) => unseal(key, &name, rest).unwrap_or_default(),
            Some((version, _)) if *version > VERSION => {
                let advice = "Upgrade lastpage, or remove that file from `tokens` in LASTPAGE_HOME";
                return Err(Failure::credential(format!(
                    "the token cache {name} is from a newer release. {advice}"
                )));
            }
            _ => Value::Null,
        };
        for token in content["recent"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            session.redactor.borrow_mut().add_earlier_token(token);
        }
        Ok(Self { place: Some((name, key)), content })
    }

    /// Notes a new token, for later runs to hide too.
    pub fn remember(&mut self, token: &str) {
        let mut recent = self.content["recent"].as_array().cloned().unwrap_or_default();
        recent.retain(|known| known != token);
        recent.push(token.into());
        self.content["recent"] = recent.split_off(recent.len().saturating_sub(MOST_RECENT)).into();
    }

    pub async fn save(&self, session: &Session) -> Result<(), Failure> {
        let Some((name, key)) = &self.place else { return Ok(()) };
        let nonce = session.random::<NONCE_BYTES>();
        let cipher = encrypt(*key, nonce, name.as_bytes(), to_json(&self.content).as_bytes());
        let sealed = encode(&[&[VERSION], &nonce[..], &cipher.unwrap_or_default()].concat());
        session.host.ask("store", &sealed).await.map(drop)
    }
}

fn unseal(key: [u8; 32], name: &str, sealed: &[u8]) -> Option<Value> {
    let (nonce, cipher) = sealed.split_first_chunk()?;
    serde_json::from_slice(&decrypt(key, *nonce, name.as_bytes(), cipher)?).ok().filter(Value::is_object)
}
