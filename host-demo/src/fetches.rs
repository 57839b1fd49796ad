//! The fetches that a run has under way. Each is on a thread, so that neither a cancel nor another
//! fetch waits for a slow server.

use crate::log::Log;
use crate::trace::{self, Trace};
use crate::{Error, Event, Request};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

/// A fetch times itself out. This covers what it cannot, such as a token command that hangs.
const GRACE: Duration = Duration::from_millis(500);

/// What carries out a run's fetches: an API's client, or a wrapped tool.
pub trait Upstream: Send + Sync {
    fn origin(&self) -> &str;

    fn fetch(&self, request: Request) -> Event;

    /// Whose credential it uses, as the gate says it.
    fn identity(&self) -> Option<String> {
        None
    }

    /// A request's URL, fit for the log.
    fn shown(&self, url: &str) -> String {
        url.into()
    }
}

struct Order {
    ticket: u64,
    request: Request,
    client: Arc<dyn Upstream>,
    /// The thread's own inbox, which it hands back. It ends when nobody holds that.
    thread: Sender<Order>,
}

/// None only wakes the driver.
type Wake = Option<(u64, Event, Sender<Order>)>;

#[derive(Clone)]
pub struct Canceller(Arc<AtomicBool>, Sender<Wake>);

impl Canceller {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::SeqCst);
        // A run that has ended has nothing to cancel.
        let _ = self.1.send(None);
    }
}

struct UnderWay {
    ticket: u64,
    /// As the component knows it.
    number: u32,
    summary: String,
    span: trace::Fetch,
    started: Instant,
    patience: Duration,
}

pub struct Fetches {
    client: Arc<dyn Upstream>,
    log: Log,
    pub canceller: Canceller,
    wakes: Receiver<Wake>,
    idle_threads: Vec<Sender<Order>>,
    under_way: Vec<UnderWay>,
    tickets: u64,
}

impl Fetches {
    pub fn new(client: Arc<dyn Upstream>, log: &Log) -> Self {
        let (waker, wakes) = channel();
        let (log, canceller) = (log.clone(), Canceller(Arc::default(), waker));
        Self { client, log, canceller, wakes, idle_threads: Vec::new(), under_way: Vec::new(), tickets: 0 }
    }

    /// Sends later fetches through another client, and gives back the one before.
    pub fn switch(&mut self, client: Arc<dyn Upstream>, log: Log) -> (Arc<dyn Upstream>, Log) {
        (std::mem::replace(&mut self.client, client), std::mem::replace(&mut self.log, log))
    }

    pub fn client(&self) -> &dyn Upstream {
        &*self.client
    }

    pub fn start(&mut self, number: u32, request: Request, trace: &Trace) {
        self.tickets += 1;
        self.under_way.push(UnderWay {
            ticket: self.tickets,
            number,
            summary: format!("{} {}", request.method, self.client.shown(&request.url)),
            span: trace.fetch(&request.method, self.client.origin()),
            started: Instant::now(),
            patience: Duration::from_millis(request.timeout_ms) + GRACE,
        });
        let thread = self.idle_threads.pop().unwrap_or_else(|| self.spawn());
        // If the thread has died, the fetch times out.
        let _ = thread.send(Order {
            ticket: self.tickets,
            request,
            client: self.client.clone(),
            thread: thread.clone(),
        });
    }

    fn spawn(&self) -> Sender<Order> {
        let (waker, (thread, orders)) = (self.canceller.1.clone(), channel());
        std::thread::spawn(move || {
            for Order { ticket, request, client, thread } in orders {
                let _ = waker.send(Some((ticket, client.fetch(request), thread)));
            }
        });
        thread
    }

    /// Waits at most this long for a fetch to end, and gives its number and outcome.
    pub fn wait(&mut self, time: Duration) -> Option<(u32, Event)> {
        let left = |fetch: &UnderWay| fetch.patience.saturating_sub(fetch.started.elapsed());
        let (at, outcome) =
            match self.wakes.recv_timeout(self.under_way.iter().map(left).fold(time, Duration::min)) {
                Ok(wake) => {
                    let (ticket, outcome, thread) = wake?;
                    self.idle_threads.push(thread);
                    // It may have been given up long ago.
                    (self.under_way.iter().position(|fetch| fetch.ticket == ticket)?, outcome)
                }
                Err(_) => (
                    self.under_way.iter().position(|fetch| left(fetch).is_zero())?,
                    Event::Failed(Error { code: "timeout".into(), message: "the request timed out".into() }),
                ),
            };
        Some((self.end(at, &outcome), outcome))
    }

    fn end(&mut self, at: usize, outcome: &Event) -> u32 {
        let fetch = self.under_way.swap_remove(at);
        fetch.span.end(outcome);
        self.log.fetched(&fetch.summary, outcome, fetch.started.elapsed());
        fetch.number
    }

    pub fn give_up(&mut self) {
        while !self.under_way.is_empty() {
            self.end(0, &Event::Cancel);
        }
    }

    /// `Cancel` once for each time that it was asked for, and otherwise `Proceed`.
    pub fn proceed(&mut self) -> Event {
        if !self.canceller.0.swap(false, Ordering::SeqCst) {
            return Event::Proceed;
        }
        self.give_up();
        Event::Cancel
    }
}
