//! Drives the component's gate, which decides all about a credential. These files give it what is
//! native to this process: variables, commands, files and the AWS credential chain.

#[cfg(feature = "aws")]
mod aws;
mod cache;
mod command;
mod needs;

use crate::gate::{Gate, Need, Question, Task};
use crate::http::Wire;
use crate::{Engine, Error, Event, Request, Response, home};
use anyhow::Result;
use memchr::memmem;
use needs::Answers;
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, RwLock};
use std::time::{Duration, Instant};

/// Tells this process from an earlier one that had the same id.
static PROCESS: LazyLock<String> = LazyLock::new(|| home::new_key().unwrap_or_default());
/// Shared by the tasks that have asked for a token, until they have stored it.
static SPENDING: RwLock<()> = RwLock::new(());
const LAST_WAIT: Duration = Duration::from_secs(2);

/// Waits up to two seconds for OAuth2 renewals that are under way. Call it before the process exits
/// after stopping a walk or a server: a spent refresh token is lost unless its successor is stored.
pub fn finish_renewals() {
    let started = Instant::now();
    while SPENDING.try_write().is_err() && started.elapsed() < LAST_WAIT {
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// For whom a credential is used. The default is the local user.
#[derive(Clone, Default)]
pub struct Holder {
    pub caller: String,
    /// Who vouches for the caller, if an issuer does. Another may have another person of the same name.
    pub issuer: String,
    pub token: CallerToken,
    /// Requests are written by someone else, who sees the replies. So no mark turns back into the secret.
    pub relays: bool,
    /// The run's time limit, which also bounds the search for a token.
    pub max_time: Option<String>,
}

/// The token by which a caller last signed in, for the gate to exchange.
#[derive(Clone, Default)]
pub struct CallerToken(Arc<Mutex<Option<String>>>);

impl CallerToken {
    pub fn set(&self, token: &str) {
        *lock(&self.0) = Some(token.into());
    }

    fn get(&self) -> Option<String> {
        lock(&self.0).clone()
    }
}

pub struct Credential {
    engine: Engine,
    settings: String,
    holder: Holder,
    ca_file: Option<PathBuf>,
    /// Opened when it is first needed, and again after a trap.
    open: Mutex<Option<Open>>,
    /// Held through a renewal, so that requests wait for one and do not each start their own.
    renewing: Mutex<()>,
}

struct Open {
    gate: Gate,
    standing: Standing,
    fresh_until: Instant,
}

#[derive(Default, Deserialize)]
struct Standing {
    token: u32,
    fresh_ms: u64,
    needles: Vec<String>,
}

/// Answers the questions that only a login has, and gives None for the others.
pub type Prompter<'a> = &'a mut dyn FnMut(&Question) -> Option<Result<Option<String>>>;

impl Credential {
    pub fn new(
        engine: &Engine,
        origin: &str,
        auth: &Value,
        ca_file: Option<PathBuf>,
        holder: Holder,
    ) -> Self {
        let mut settings = json!({
            "origin": origin, "auth": auth, "caller": holder.caller, "max_time": holder.max_time,
            "key": home::existing_key(), "callers_issuer": holder.issuer, "relays": holder.relays,
        });
        if !auth["command"].is_null() {
            let mut variables: Vec<_> = std::env::vars_os().collect();
            variables.sort();
            settings["surroundings"] = format!("{:?}", (std::env::current_dir().ok(), variables)).into();
            settings["process"] = PROCESS.as_str().into();
        }
        let (open, renewing) = Default::default();
        Self { engine: engine.clone(), settings: settings.to_string(), holder, ca_file, open, renewing }
    }

    fn with<T>(&self, call: impl FnOnce(&mut Open) -> Result<T>) -> Result<T, Error> {
        let mut slot = lock(&self.open);
        let opened = slot.take().map_or_else(|| self.open_gate(), Ok);
        let outcome = opened.and_then(|mut open| {
            let value = call(&mut open)?;
            *slot = Some(open);
            Ok(value)
        });
        outcome.map_err(|error| failure("credential", format!("{error:#}")))
    }

    fn open_gate(&self) -> Result<Open> {
        let gate = Gate::open(&self.engine, &self.settings)?;
        Ok(Open { gate, standing: Standing::default(), fresh_until: Instant::now() })
    }

    /// Whether `auth` is well formed. It looks for no secret.
    pub fn check_settings(&self) -> Result<()> {
        self.open_gate().map(drop)
    }

    fn carry_out(&self, task: Task, prompter: Prompter) -> Result<String, Error> {
        let (mut answers, mut event, mut spending) = (Answers::new(&self.holder), Event::Proceed, None);
        loop {
            let outcome = match self.with(|open| open.gate.advance(task, &event))? {
                Need::Done(result) => return Ok(result),
                Need::Failed(error) => return Err(error),
                Need::Ask(question) => match prompter(&question) {
                    Some(answer) => answer.map_err(|error| failure("credential", format!("{error:#}"))),
                    None => answers.answer(&question),
                }
                .map(Event::Loaded),
                Need::Fetch(request) => {
                    spending.get_or_insert_with(|| SPENDING.read());
                    Wire::once(request, self.ca_file.as_deref()).map(Event::Response)
                }
            };
            event = outcome.unwrap_or_else(Event::Failed);
        }
    }

    /// Sees that there is a token, and gives its number.
    pub fn renew(&self) -> Result<u32, Error> {
        let _alone = lock(&self.renewing);
        let current =
            |open: &mut Open| Ok((Instant::now() < open.fresh_until).then_some(open.standing.token));
        if let Some(token) = self.with(current)? {
            return Ok(token);
        }
        let standing = self.carry_out(self.with(|open| open.gate.renew())?, &mut |_| None)?;
        self.with(|open| {
            open.standing = serde_json::from_str(&standing)?;
            open.fresh_until = Instant::now() + Duration::from_millis(open.standing.fresh_ms);
            Ok(open.standing.token)
        })
    }

    pub fn login(&self, by_device_code: bool, prompter: Prompter) -> Result<String, Error> {
        self.carry_out(self.with(|open| open.gate.login(by_device_code))?, prompter)
    }

    /// Whose it is, for the engine to bind its state to.
    pub fn identity(&self) -> Result<Option<String>, Error> {
        match self.with(|open| open.gate.identity())? {
            None => self.renew().and_then(|_| self.with(|open| open.gate.identity())),
            known => Ok(known),
        }
    }

    /// Sends a request with the credential, renewed if it is refused. `send` gives a status and a reply.
    /// A failure is redacted, and the reply is not.
    pub fn authorize<T>(
        &self,
        request: &Request,
        send: impl Fn(Request) -> Result<(u16, T), Error>,
    ) -> Result<T, Error> {
        let mut retries = 0;
        loop {
            let token = self.renew()?;
            let signed = self.with(|open| open.gate.sign(request))??;
            let (status, reply) =
                send(signed).map_err(|error| Error { message: self.hide(&error.message), ..error })?;
            if status != 401 || !self.refused(token, retries)? {
                return Ok(reply);
            }
            retries += 1;
        }
    }

    fn refused(&self, token: u32, retries: u32) -> Result<bool, Error> {
        // A renewal that is just ending would take the refused token for fresh again.
        let _alone = lock(&self.renewing);
        self.with(|open| {
            open.fresh_until = Instant::now();
            open.gate.refused(token, retries)
        })
    }

    /// Few pages echo a secret, and the others need not be copied into the gate and back.
    pub fn redact(&self, response: Response) -> Result<Response, Error> {
        let is_renewing = self.renewing.try_lock().is_err();
        self.with(|Open { gate, standing, .. }| {
            anyhow::ensure!(
                standing.token > 0,
                "the gate has lost its secrets, so a reply cannot be redacted"
            );
            let texts = || response.headers.iter().map(|(_, value)| value).chain(&response.body);
            let is_there = |needle: &String| {
                let finder = memmem::Finder::new(needle);
                texts().any(|text| finder.find(text.as_bytes()).is_some())
            };
            // During a renewal, the gate may know a token that the needles do not.
            if is_renewing || standing.needles.iter().any(is_there) {
                gate.redact(&response)
            } else {
                Ok(response)
            }
        })
    }

    pub fn hide(&self, message: &str) -> String {
        self.with(|open| open.gate.hide(message)).unwrap_or_else(|error| error.message)
    }
}

pub fn failure(code: &str, message: impl Into<String>) -> Error {
    Error { code: code.into(), message: message.into() }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
