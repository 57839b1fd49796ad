//! The wrapped server, as both the client and we talk to it. Each answer goes to whoever asked.

use super::message::{self, Message, Outcome};
use crate::log::Log;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// No client chooses ids that begin so.
const OUR_IDS: &str = "lastpage-wrap-";
const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";

pub struct Server {
    state: Mutex<State>,
    requests: AtomicU64,
    /// The server has said that its tools have changed.
    pub has_new_tools: AtomicBool,
    has_been_noisy: AtomicBool,
    /// False under `--list`, where stdout is for the table.
    has_a_client: bool,
    log: Log,
}

#[derive(Default)]
struct State {
    /// None once nothing more will be sent.
    outbox: Option<Sender<String>>,
    /// Why it can answer nothing more.
    end: Option<String>,
    name: String,
    ours: HashMap<String, Sender<Outcome>>,
    /// The client's open requests, and whether each is a handshake.
    theirs: HashMap<Value, bool>,
}

pub enum Silence {
    Timeout,
    Cancelled,
    Ended(String),
}

impl Server {
    /// Also gives the lines that are to be sent to it.
    pub fn new(has_a_client: bool, log: &Log) -> (Self, Receiver<String>) {
        let (outbox, lines) = channel();
        let state = State { outbox: Some(outbox), ..State::default() }.into();
        let (requests, has_new_tools, has_been_noisy) = Default::default();
        (Self { state, requests, has_new_tools, has_been_noisy, has_a_client, log: log.clone() }, lines)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The name that it has given itself.
    pub fn name(&self) -> String {
        self.state().name.clone()
    }

    pub fn end(&self) -> Option<String> {
        self.state().end.clone()
    }

    pub fn is_waiting_for(&self, id: &Value) -> bool {
        self.state().theirs.contains_key(id)
    }

    pub fn send(&self, line: String) {
        // If it has gone, `fail` answers whoever waits.
        self.state().outbox.iter().for_each(|outbox| drop(outbox.send(line.clone())));
    }

    /// Passes on a message of the client's.
    pub fn forward(&self, line: &str, message: &Message) {
        if let (Some(id), Some(method)) = (&message.id, &message.method) {
            let mut state = self.state();
            if let Some(why) = state.end.clone() {
                drop(state);
                return self.tell_client(&message::answer(id, &Err(message::error(&why))));
            }
            state.theirs.insert(id.clone(), matches!(method.as_str(), "initialize" | "server/discover"));
        }
        self.send(line.into());
    }

    /// The client no longer waits for this request.
    pub fn forget(&self, id: &Value) {
        self.state().theirs.remove(id);
    }

    pub fn new_id(&self) -> String {
        format!("{OUR_IDS}{}", self.requests.fetch_add(1, Ordering::Relaxed))
    }

    /// Makes a request of our own.
    pub fn ask(&self, id: &str, method: &str, params: &str, time: Duration) -> Result<Outcome, Silence> {
        let (sender, outcome) = channel();
        {
            let mut state = self.state();
            state.end.clone().map_or(Ok(()), |why| Err(Silence::Ended(why)))?;
            state.ours.insert(id.into(), sender);
        }
        self.send(format!(r#"{{"jsonrpc":"2.0","id":"{id}","method":"{method}","params":{params}}}"#));
        outcome.recv_timeout(time).map_err(|_| match (self.cancel(id), self.end()) {
            (_, Some(why)) => Silence::Ended(why),
            (true, _) => Silence::Timeout,
            (false, _) => Silence::Cancelled,
        })
    }

    /// Calls off a request of our own, and says whether it was still open.
    pub fn cancel(&self, id: &str) -> bool {
        let was_open = self.state().ours.remove(id).is_some();
        if was_open {
            self.send(message::notification("notifications/cancelled", json!({"requestId": id})));
        }
        was_open
    }

    /// Takes what the server has sent.
    pub fn receive(&self, line: Result<&str, String>) {
        let parsed = line.and_then(|line| Ok((line, Message::parse(line).ok_or("JSON that is no message")?)));
        let (line, message) = match parsed {
            Ok(parsed) => parsed,
            Err(_) if self.has_been_noisy.swap(true, Ordering::Relaxed) => return,
            Err(noise) => {
                let advice = "Such lines are left out. A server should write its log to stderr.";
                return self.log.warn(&format!("the server wrote {noise} to stdout. {advice}"));
            }
        };
        match (&message.method, &message.id) {
            (None, Some(Value::String(id))) if id.starts_with(OUR_IDS) => {
                let outcome = message.outcome();
                return self
                    .state()
                    .ours
                    .remove(id)
                    .into_iter()
                    .for_each(|waiting| drop(waiting.send(outcome.clone())));
            }
            (None, Some(id)) => {
                let was_a_handshake = self.state().theirs.remove(id);
                if let (Some(true), Ok(result)) = (was_a_handshake, message.outcome()) {
                    self.learn_name(&result);
                }
            }
            (Some(method), _) if method == "notifications/tools/list_changed" => {
                self.has_new_tools.store(true, Ordering::SeqCst)
            }
            _ => {}
        }
        self.tell_client(line);
    }

    /// With no handshake, any result may have it.
    pub fn learn_name(&self, result: &str) {
        let result: Value = serde_json::from_str(result).unwrap_or_default();
        if let Some(name) =
            result["serverInfo"]["name"].as_str().or(result["_meta"][SERVER_INFO]["name"].as_str())
        {
            self.state().name = name.into();
        }
    }

    pub fn tell_client(&self, line: &str) {
        // A client that has gone closes our input too, which ends us.
        if self.has_a_client {
            drop(std::io::stdout().lock().write_all(format!("{line}\n").as_bytes()));
        }
    }

    /// Closes its input, which asks it to end.
    pub fn hang_up(&self) {
        self.state().outbox = None;
    }

    /// Fails every request, open or yet to come. Says whether this is news, and not our own doing.
    pub fn fail(&self, why: &str) -> bool {
        let mut state = self.state();
        let is_news = state.outbox.take().is_some();
        let why = state.end.get_or_insert_with(|| why.into()).clone();
        state.ours.clear();
        let theirs = std::mem::take(&mut state.theirs);
        drop(state);
        theirs.keys().for_each(|id| self.tell_client(&message::answer(id, &Err(message::error(&why)))));
        is_news
    }
}

impl std::fmt::Display for Silence {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Timeout => "The wrapped server did not answer in time.",
            Self::Cancelled => "The call was cancelled.",
            Self::Ended(why) => why,
        })
    }
}
