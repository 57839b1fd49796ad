//! One caller's credential for one origin: which token is current, and when another is due.

use crate::auth::{Auth, Scheme};
use crate::carrier::{self, Carrier};
use crate::digest::{fingerprint, hex};
use crate::message::{Failure, Request, Response};
use crate::oauth;
use crate::redact::{Redactor, Role};
use crate::supply::{self, Identity, Token};
use crate::task::{Host, Task, Work};
use alloc::rc::Rc;
use core::cell::RefCell;
use core::ops::Deref;
use lastpage_formats::mark::{self, TAG_DIGITS};
use lastpage_formats::prelude::*;
use lastpage_formats::time::Duration;
use lastpage_formats::{from_value, to_json};
use serde_json::{Value, json};

/// The parts of a walk that have waited for one renewal share its failure too.
const FAILURE_STANDS_MS: u64 = 250;
/// For a request whose token was each time replaced while it was under way.
const MOST_RETRIES: u32 = 3;
const LONGEST_FRESH_MS: u64 = 86_400_000;

/// All that the gate takes from its surroundings.
#[derive(Clone, Copy)]
pub struct Platform {
    /// Milliseconds since 1970.
    pub wall_ms: fn() -> u64,
    pub random: fn(&mut [u8]),
}

#[derive(Clone)]
pub struct Credential(Rc<Shared>);

pub struct Shared {
    pub auth: Auth,
    settings: Value,
    platform: Platform,
    pub redactor: RefCell<Redactor>,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    token: Option<Token>,
    /// Counts tokens, so that a late 401 to an earlier one is not held against this one.
    number: u32,
    is_refused: bool,
    /// The last renewal's failure, and when it came.
    failure: Option<(u64, Failure)>,
}

impl Credential {
    pub fn open(platform: Platform, settings: &str) -> Result<Self, Failure> {
        let wrong = |key: &str, why: &str| Failure::new("bad_options", format!("`{key}`: {why}"));
        let settings: Value = serde_json::from_str(settings).unwrap_or_default();
        let origin = settings["origin"].as_str().ok_or_else(|| wrong("origin", "it is missing"))?;
        let auth: Auth = match &settings["auth"] {
            Value::Null => Auth::default(),
            table => from_value(table).map_err(|mismatch| wrong("auth", &mismatch.to_string()))?,
        };
        if let Some((key, why)) = auth.mistake() {
            return Err(wrong(key, why));
        }
        // A mark outlives its run only in sealed state, so without a key any tag will do.
        let mut tag =
            settings["key"].as_str().map(|key| fingerprint(&["mark", key, origin])).unwrap_or_else(|| {
                let mut bytes = [0; 16];
                (platform.random)(&mut bytes);
                hex(&bytes)
            });
        tag.truncate(TAG_DIGITS - 1);
        let tag = (settings["relays"] != true).then_some(tag);
        let (redactor, state) = (Redactor::new(tag).into(), RefCell::default());
        Ok(Self(Rc::new(Shared { auth, settings, platform, redactor, state })))
    }

    fn start(&self, work: impl FnOnce(Session) -> Work) -> Task {
        let host = Rc::new(Host::default());
        Task::new(host.clone(), work(Session { shared: self.0.clone(), host }))
    }

    pub fn renew(&self) -> Task {
        self.start(|session| Box::pin(async move { session.renew().await.map(|()| session.standing()) }))
    }

    pub fn identity(&self) -> Option<String> {
        let of_the_token = || self.0.state.borrow().token.as_ref().map(|token| token.identity.clone());
        let Identity { who, is_named } = supply::identity_without_a_token(&self.0).or_else(of_the_token)?;
        Some(to_json(
            &json!({"who": who, "is_named": is_named, "mark": self.0.redactor.borrow().mark(Role::Token)}),
        ))
    }

    pub fn login(&self, by_device_code: bool) -> Task {
        self.start(|session| {
            Box::pin(async move {
                oauth::login(&session, by_device_code).await.map_err(|failure| session.hidden(failure))
            })
        })
    }

    pub fn sign(&self, mut request: Request) -> Result<Request, Failure> {
        // The engine keeps to the origin too, but a credential should not depend on that.
        let origin = self.0.setting("origin");
        if !request.url.strip_prefix(origin).is_some_and(|rest| rest.starts_with('/')) {
            return Err(Failure::new("not_granted", format!("only {origin} may be reached")));
        }
        let state = self.0.state.borrow();
        let token =
            state.token.as_ref().ok_or_else(|| Failure::credential("`renew` must come first".into()))?;
        self.0.redactor.borrow().restore(&mut request);
        token.carrier.apply(&mut request, self.0.now_ms());
        Ok(request)
    }

    pub fn refused(&self, token: u32, retries: u32) -> bool {
        let mut state = self.0.state.borrow_mut();
        if token != state.number || retries >= MOST_RETRIES {
            return retries < MOST_RETRIES;
        }
        // If a token is refused that was made for this very request, so will the next one be.
        let may_be_stale = |token: &Token| token.is_renewable && (retries == 0 || token.is_from_the_cache);
        let is_worth_renewing = state.token.as_ref().is_some_and(may_be_stale);
        state.is_refused |= is_worth_renewing;
        is_worth_renewing
    }

    pub fn redact(&self, response: Response) -> Response {
        self.0.redactor.borrow().redact(response)
    }

    pub fn hide(&self, message: &str) -> String {
        mark::untagged(&self.0.redactor.borrow().hide(message))
    }

    pub fn learn(&self, added: &[(String, String)]) -> Vec<String> {
        let mut redactor = self.0.redactor.borrow_mut();
        carrier::learn(added, &mut redactor);
        redactor.needles()
    }
}

impl Shared {
    /// Empty if the host did not set it.
    pub fn setting(&self, name: &str) -> &str {
        self.settings[name].as_str().unwrap_or("")
    }

    /// `usual_ms`, or the run's time limit if that is shorter.
    pub fn patience_ms(&self, usual_ms: u64) -> u64 {
        Duration::try_from(self.settings["max_time"].clone()).map_or(usual_ms, |limit| limit.ms.min(usual_ms))
    }

    pub fn now_ms(&self) -> u64 {
        (self.platform.wall_ms)()
    }

    pub fn random<const N: usize>(&self) -> [u8; N] {
        let mut bytes = [0; N];
        (self.platform.random)(&mut bytes);
        bytes
    }

    pub fn conceal(&self, secret: &str, role: Role) {
        self.redactor.borrow_mut().add(secret, role);
    }

    pub fn carrier(&self, secret: &str) -> Carrier {
        Carrier::of(&self.auth, secret, &mut self.redactor.borrow_mut())
    }

    /// When the current token was issued, if there is one.
    pub fn issued_ms(&self) -> Option<u64> {
        self.state.borrow().token.as_ref().map(|token| token.issued_ms)
    }

    /// Whether the API has just refused this token, so that finding it in the cache is no help.
    pub fn has_refused(&self, secret: &str) -> bool {
        let state = self.state.borrow();
        state.is_refused && state.token.as_ref().is_some_and(|token| token.secret == secret)
    }

    fn hidden(&self, failure: Failure) -> Failure {
        Failure { message: self.redactor.borrow().hide(&failure.message), ..failure }
    }

    fn standing(&self) -> String {
        let state = self.state.borrow();
        let (fresh_ms, header) = match &state.token {
            Some(Token { until_ms, carrier: Carrier::Header(name, value), .. }) => {
                (*until_ms, json!([name, value]))
            }
            token => (token.as_ref().map_or(0, |token| token.until_ms), Value::Null),
        };
        let fresh_ms = fresh_ms.saturating_sub(self.now_ms()).min(LONGEST_FRESH_MS);
        let needles = self.redactor.borrow().needles();
        to_json(&json!({"token": state.number, "fresh_ms": fresh_ms, "needles": needles, "header": header}))
    }
}

/// A credential, while a task works on it.
pub struct Session {
    shared: Rc<Shared>,
    pub host: Rc<Host>,
}

impl Deref for Session {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}

impl Session {
    async fn renew(&self) -> Result<(), Failure> {
        match &*self.state.borrow() {
            State { token: Some(token), is_refused: false, .. } if self.now_ms() < token.until_ms => {
                return Ok(());
            }
            State { failure: Some((at_ms, failure)), .. }
                if self.now_ms().abs_diff(*at_ms) < FAILURE_STANDS_MS =>
            {
                return Err(failure.clone());
            }
            _ => {}
        }
        let obtained = supply::obtain(self).await.and_then(|token| self.of_the_same_account(token));
        let mut state = self.state.borrow_mut();
        match obtained.map_err(|failure| self.hidden(failure)) {
            Ok(token) => {
                *state =
                    State { token: Some(token), number: state.number.wrapping_add(1), ..State::default() };
                Ok(())
            }
            Err(failure) => Err(state.failure.insert((self.now_ms(), failure)).1.clone()),
        }
    }

    /// Someone else may log in while a walk is under way, and it must not go on as them.
    fn of_the_same_account(&self, token: Token) -> Result<Token, Failure> {
        let differs = |earlier: &Token| earlier.identity != token.identity;
        if self.auth.scheme == Scheme::Oauth2 && self.state.borrow().token.as_ref().is_some_and(differs) {
            let why = "the login has changed since this began, and may be another account's. Start it again";
            return Err(Failure::credential(why.into()));
        }
        Ok(token)
    }
}
