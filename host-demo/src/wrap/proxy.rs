//! Reads the client's messages. It takes the list of tools and the calls of ours, and passes all else on.

use super::call::{Call, Shared};
use super::catalog::Catalog;
use super::message::{self, Message};
use serde::Deserialize;
use serde_json::Value;
use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

/// For the answers that are still owed when the client's input ends.
const GRACE: Duration = Duration::from_secs(5);

pub struct Proxy {
    pub shared: Arc<Shared>,
    /// What the component needs in order to choose the tools.
    pub options: Value,
    /// For the handshake, and for the list of tools.
    pub patience: Duration,
    pub catalog: Mutex<Option<Arc<Catalog>>>,
    pub calls: Mutex<HashMap<Value, Arc<Call>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Target {
    name: String,
    request_id: Value,
}

impl Proxy {
    /// Returns when the client's input ends.
    pub fn serve(self: &Arc<Self>) {
        message::read_lines(std::io::stdin().lock(), |line| {
            match line
                .and_then(|line| Ok((line, Message::parse(line).ok_or("JSON that is no single message")?)))
            {
                Ok((line, message)) => self.take(line, &message),
                Err(noise) => {
                    let error = message::error(&format!("The client sent {noise}."));
                    self.shared.server.tell_client(&message::answer(&Value::Null, &Err(error)));
                }
            }
        });
        let deadline = Instant::now() + GRACE;
        while !lock(&self.calls).is_empty() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(10));
        }
    }

    fn take(self: &Arc<Self>, line: &str, message: &Message) {
        let server = &self.shared.server;
        match (message.method.as_deref().unwrap_or_default(), &message.id) {
            ("tools/list", Some(id)) => return self.work(id, line, message),
            ("tools/call", Some(id)) => {
                let tool = message.params::<Target>().name;
                if self.current().is_none_or(|catalog| catalog.is_ours(&tool)) {
                    return self.work(id, line, message);
                }
            }
            ("notifications/cancelled", None) => {
                let id = message.params::<Target>().request_id;
                if let Some(call) = lock(&self.calls).get(&id) {
                    return call.cancel(server);
                }
                server.forget(&id);
            }
            ("initialize", Some(id)) => self.bound_handshake(id.clone()),
            _ => {}
        }
        server.forward(line, message);
    }

    fn bound_handshake(&self, id: Value) {
        let (shared, patience) = (self.shared.clone(), self.patience);
        thread::spawn(move || {
            thread::sleep(patience);
            if shared.server.is_waiting_for(&id) {
                let why = super::too_slow(patience);
                shared.log.error(&why);
                shared.server.fail(&why);
            }
        });
    }

    /// None if the tools have never been listed, or have changed since.
    fn current(&self) -> Option<Arc<Catalog>> {
        lock(&self.catalog).clone().filter(|_| !self.shared.server.has_new_tools.load(Ordering::SeqCst))
    }

    pub fn list(&self, meta: &Value) -> Result<Arc<Catalog>, String> {
        let Shared { engine, server, log, .. } = &*self.shared;
        let was_stale = server.has_new_tools.swap(false, Ordering::SeqCst);
        let fetched = Catalog::fetch(engine, server, &self.options, meta, self.patience);
        server.has_new_tools.fetch_or(was_stale && fetched.is_err(), Ordering::SeqCst);
        let catalog = Arc::new(fetched?);
        if lock(&self.catalog).replace(catalog.clone()).is_none() {
            catalog.warnings.iter().for_each(|warning| log.warn(warning));
        }
        Ok(catalog)
    }

    /// Answers on a thread, since the server may have questions for the client meanwhile.
    fn work(self: &Arc<Self>, id: &Value, line: &str, message: &Message) {
        let (proxy, id, line, call) =
            (self.clone(), id.clone(), line.to_owned(), Arc::new(Call::new(message.params())));
        let is_a_call = message.method.as_deref() == Some("tools/call");
        lock(&self.calls).insert(id.clone(), call.clone());
        thread::spawn(move || {
            let outcome = if is_a_call {
                let catalog = proxy.current().or_else(|| proxy.list(call.meta()).ok());
                let catalog = catalog.or_else(|| lock(&proxy.catalog).clone());
                catalog
                    .filter(|catalog| catalog.is_ours(call.tool()))
                    .map(|catalog| call.answer(&proxy.shared, &catalog))
            } else {
                Some(proxy.list(call.meta()).map(|catalog| catalog.result()))
            };
            // Under this lock, a cancel finds the call either here or with the server.
            let (mut calls, server) = (lock(&proxy.calls), &proxy.shared.server);
            match (outcome, Message::parse(&line)) {
                _ if call.is_cancelled() => {}
                (Some(outcome), _) => server.tell_client(&message::answer(&id, &outcome)),
                (None, message) => message.iter().for_each(|message| server.forward(&line, message)),
            }
            calls.remove(&id);
        });
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
