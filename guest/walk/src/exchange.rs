//! Gets one answer from the provider: follows redirects within the origin, and retries what passes.

use crate::run::{Entry, Event, Io, Request, Response, Step, Topic};
use crate::walk::History;
use lastpage_formats::address::without_query;
use lastpage_formats::mark;
use lastpage_formats::prelude::*;
use lastpage_formats::time::{Duration, parse_http_date};
use lastpage_judge::Reason;
use lastpage_judge::read::fault::{Cause, Fault, Trouble};
use lastpage_judge::read::reply::{Received, Reply};
use lastpage_source::Draft;
use lastpage_source::schema::Spec;

const MOST_BODY_BYTES: u64 = 64 << 20;
pub const MOST_REDIRECTS: usize = 5;
const TIMEOUT: Duration = Duration::seconds(60);
/// A host's timer may fire a little before our clock reaches the deadline.
const CLOCK_SLACK_MS: u64 = 50;
const LONGEST_BACKOFF_MS: u64 = 60_000;
/// A garbled body is sometimes a passing fault, and more often a login page.
const MOST_RETRIES_OF_UNREADABLE: u32 = 2;
/// Waiting for a limit uses up no retries, but a provider that never lets a request in must not be asked for ever.
const MOST_WAITS_FOR_A_LIMIT: u32 = 20;
/// A shorter wait for a turn is not worth a line in the log.
const NOTABLE_WAIT_MS: u64 = 2000;

/// How often one request has been made again.
#[derive(Default)]
struct Tries {
    retries: u32,
    /// After a limit's refusal that named its wait, or that another request had met first.
    waits: u32,
}

pub struct Exchange<'a> {
    io: &'a Io,
    spec: &'a Spec,
    /// Its count of requests, and the wait that outlives the run that was asked for it.
    history: &'a mut History,
    /// On the steady clock.
    deadline_ms: u64,
    pub has_retried: bool,
    /// On the steady clock.
    pub sent_ms: u64,
    /// The log already has the wait for the next turn.
    has_announced: bool,
}

impl<'a> Exchange<'a> {
    pub(crate) fn new(io: &'a Io, spec: &'a Spec, history: &'a mut History, deadline_ms: u64) -> Self {
        Self { io, spec, history, deadline_ms, has_retried: false, sent_ms: 0, has_announced: false }
    }

    /// `read` takes a reply, or why none came, and may find fault with it.
    pub async fn fetch<T>(
        &mut self,
        draft: &Draft,
        mut read: impl AsyncFnMut(Result<&Reply, Fault>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        if let wait_ms @ 1.. = self.history.not_before_ms.saturating_sub(self.io.wall_ms()) {
            self.announce(wait_ms, &asked_to_wait()).await?;
            self.sleep(wait_ms).await?;
        }
        let mut tries = Tries::default();
        loop {
            let mut status = 0;
            let outcome = match self.send(draft.clone()).await {
                Ok(received) => {
                    let reply = Reply::new(self.spec, &received);
                    status = reply.status;
                    read(Ok(&reply)).await
                }
                Err(fault) => read(Err(fault)).await,
            };
            let Err(fault) = outcome else { return outcome };
            self.back_off(fault, status, &mut tries).await?;
            self.has_retried = true;
        }
    }

    /// For a request that is made ahead of its turn. Of a failure, only the wait that it asks for is kept.
    pub async fn try_once(&mut self, draft: Draft) -> Option<Received> {
        if self.io.cancelled() {
            return None;
        }
        let received = self.send(draft).await.ok()?;
        // Only a rule can find fault with a success, and reading the body to see takes time.
        let may_have_failed = !received.has_succeeded() || !self.spec.rules.is_empty();
        let now_ms = self.io.wall_ms();
        let Some(fault) =
            may_have_failed.then(|| Reply::new(self.spec, &received).check(now_ms).err()).flatten()
        else {
            return Some(received);
        };
        let wait_ms = match fault.cause {
            Some(Cause::RateLimited) => fault.wait_ms.unwrap_or(self.spec.retry.wait.ms),
            _ => fault.wait_ms.filter(|_| fault.trouble == Trouble::Transient)?,
        };
        self.history.not_before_ms = fault.wait_ms.map_or(0, |wait_ms| now_ms.saturating_add(wait_ms));
        self.io.pace().hold(self.io, wait_ms, self.io.steady_ms().saturating_sub(self.sent_ms)).await;
        None
    }

    /// Prepares another try, or gives the fault back.
    async fn back_off(&mut self, fault: Fault, status: u16, tries: &mut Tries) -> Result<(), Fault> {
        let (io, retry) = (self.io, &self.spec.retry);
        let allowed = match fault.trouble {
            Trouble::Transient => retry.times,
            Trouble::Unreadable => retry.times.min(MOST_RETRIES_OF_UNREADABLE),
            _ => return Err(fault),
        };
        let (asked_ms, is_limited) = (fault.wait_ms.unwrap_or(0), fault.cause == Some(Cause::RateLimited));
        let base = retry.wait.ms.saturating_mul(1 << tries.retries.min(20)).min(LONGEST_BACKOFF_MS);
        let wait_ms = asked_ms.max(base / 2 + u64::from(u32::from_le_bytes(io.random())) % base.max(1));
        self.history.not_before_ms = fault.wait_ms.map_or(0, |wait_ms| io.wall_ms().saturating_add(wait_ms));
        let hold_ms = match status {
            // Its wait is for this one result, which is still being worked out.
            202 => 0,
            _ if is_limited && allowed > 0 => wait_ms,
            _ => asked_ms,
        };
        let is_first_refused = io.pace().hold(io, hold_ms, io.steady_ms().saturating_sub(self.sent_ms)).await;
        let only_waits = is_limited && allowed > 0 && (asked_ms > 0 || !is_first_refused);
        match only_waits {
            true if tries.waits < MOST_WAITS_FOR_A_LIMIT => tries.waits += 1,
            false if tries.retries < allowed => tries.retries += 1,
            _ => return Err(fault),
        }
        self.announce(wait_ms, &fault).await?;
        // It queues at once, and so is first when the hold ends.
        self.has_announced = is_limited && hold_ms > 0;
        if self.has_announced { Ok(()) } else { self.sleep(wait_ms).await }
    }

    /// Logs a wait, or fails if it would be in vain.
    async fn announce(&self, wait_ms: u64, fault: &Fault) -> Result<(), Fault> {
        let (seconds, cause) = (wait_ms.div_ceil(1000), &fault.detail);
        if self.outlasts_the_run(wait_ms) {
            let detail = format!("{cause}; a wait of {seconds} s would outlast the time limit");
            return Err(Fault { cause: fault.cause, ..Fault::stop(Reason::TimeLimit, detail) });
        }
        let level = if seconds > 10 { "warn" } else { "info" };
        self.log_wait(
            level,
            format!("trying again in {seconds} s: {cause}"),
            wait_ms,
            Topic::Retry(cause.clone()),
        )
        .await
    }

    async fn log_wait(
        &self,
        level: &'static str,
        message: String,
        wait_ms: u64,
        topic: Topic,
    ) -> Result<(), Fault> {
        let fields = format!("{{\"wait_ms\":{wait_ms}}}");
        self.io.ask(Step::Log(Entry { level, message, fields, topic })).await;
        if self.io.cancelled() { Err(Fault::stop(Reason::Cancelled, "")) } else { Ok(()) }
    }

    fn outlasts_the_run(&self, wait_ms: u64) -> bool {
        self.io.steady_ms().saturating_add(wait_ms) >= self.deadline_ms
    }

    async fn sleep(&self, wait_ms: u64) -> Result<(), Fault> {
        match self.io.ask(Step::Wait(wait_ms)).await {
            Event::Cancel => Err(Fault::stop(Reason::Cancelled, "")),
            _ => Ok(()),
        }
    }

    /// Waits for the source's `rate`, and for as long as the provider holds up this credential.
    async fn take_turn(&mut self) -> Result<(), Fault> {
        // A session is still closed after a cancel.
        let (io, was_cancelled, mut turn) = (self.io, self.io.cancelled(), None);
        loop {
            let waiter = io.pace().next(io, self.spec.rate, turn, self.deadline_ms).await;
            let (wait_ms, has_announced) = (waiter.wait_ms, core::mem::take(&mut self.has_announced));
            if io.cancelled() && !was_cancelled {
                return Err(Fault::stop(Reason::Cancelled, ""));
            }
            if wait_ms == 0 {
                self.history.not_before_ms = 0;
                return Ok(());
            }
            if self.outlasts_the_run(wait_ms) {
                if waiter.held_ms > 0 {
                    self.history.not_before_ms = io.wall_ms().saturating_add(waiter.held_ms);
                    self.announce(wait_ms, &asked_to_wait()).await?;
                }
                return Err(Fault::stop(Reason::TimeLimit, ""));
            }
            if wait_ms >= NOTABLE_WAIT_MS && !has_announced && !was_cancelled {
                let message = format!("waiting {} s for a turn under the provider's limit", wait_ms / 1000);
                self.log_wait("info", message, wait_ms, Topic::Other).await?;
            }
            self.sleep(wait_ms).await?;
            turn = waiter.turn;
        }
    }

    pub async fn send(&mut self, mut draft: Draft) -> Result<Received, Fault> {
        for _ in 0..=MOST_REDIRECTS {
            self.take_turn().await?;
            let response = match self.io.ask(Step::Fetch(self.request(&draft)?)).await {
                Event::Response(response) => response,
                Event::Cancel => return Err(Fault::stop(Reason::Cancelled, "")),
                Event::Failed { code, message } => return Err(self.failure(&code, message)),
                _ => return Err(Fault::new(Trouble::Failed, "the host did not carry out a `fetch` step")),
            };
            if response.headers.last().is_some_and(|(name, _)| name == mark::HEADER) {
                self.io.expect_marks();
            }
            self.compare_clocks(&response);
            match redirect(&draft, &response) {
                Some(target) => draft = target?,
                None => return Ok(Received::new(self.spec, draft.address, response)),
            }
        }
        let fault = Fault::new(Trouble::Failed, format!("more than {MOST_REDIRECTS} redirects in a row"));
        Err(Fault { cause: Some(Cause::Rejected), ..fault })
    }

    fn compare_clocks(&self, response: &Response) {
        let ahead_ms = self.io.provider_ahead_ms();
        let measure = || {
            let (_, date) = response.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("date"))?;
            Some(u64::try_from(parse_http_date(date)?).ok()?.saturating_sub(self.io.wall_ms()))
        };
        ahead_ms.set(ahead_ms.get().or_else(measure));
    }

    fn request(&mut self, draft: &Draft) -> Result<Request, Fault> {
        self.sent_ms = self.io.steady_ms();
        let left_ms = self.deadline_ms.saturating_sub(self.sent_ms);
        if left_ms == 0 {
            return Err(Fault::stop(Reason::TimeLimit, ""));
        }
        self.history.counts.requests += 1;
        let timeout_ms = self.spec.timeout.unwrap_or(TIMEOUT).ms.min(left_ms);
        Ok(Request { timeout_ms, ..wire_form(self.spec, draft, self.history.counts.requests) })
    }

    fn failure(&self, code: &str, message: String) -> Fault {
        match code {
            "timeout" if self.io.steady_ms() + CLOCK_SLACK_MS >= self.deadline_ms => {
                Fault::stop(Reason::TimeLimit, "")
            }
            "timeout" | "network" => {
                Fault { cause: Some(Cause::Unavailable), ..Fault::new(Trouble::Transient, message) }
            }
            "credential" => {
                Fault { cause: Some(Cause::Unauthorized), ..Fault::new(Trouble::Failed, message) }
            }
            "too_large" => Fault::stop(
                Reason::BadResponse,
                "a page is over 64 MiB, or its headers over 120 KiB. Ask for fewer records with `paging.size`",
            ),
            _ => Fault { cause: Some(Cause::Rejected), ..Fault::new(Trouble::Failed, message) },
        }
    }
}

fn asked_to_wait() -> Fault {
    Fault {
        cause: Some(Cause::RateLimited),
        ..Fault::new(Trouble::Transient, "the provider has asked us to wait")
    }
}

/// The request as it is sent, but for its timeout. `number` counts the walk's requests.
pub(crate) fn wire_form(spec: &Spec, draft: &Draft, number: u64) -> Request {
    let mut draft = draft.clone();
    if let Some(path) = &spec.request_id {
        let place = lastpage_source::schema::Place::Body;
        if draft.get(place, path.as_str()).is_some() {
            draft.set(place, path.as_str(), Some(&number.to_string()));
        }
    }
    let (body, media_type) = draft.encoded_body().unzip();
    let Draft { method, address, mut headers, .. } = draft;
    if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
        headers.extend(media_type.map(|media_type| ("Content-Type".into(), media_type.into())));
    }
    Request {
        method,
        url: address.to_string(),
        headers,
        body,
        timeout_ms: 0,
        max_body_bytes: MOST_BODY_BYTES,
    }
}

/// The request that a redirect asks for. None if the response is no redirect.
pub(crate) fn redirect(draft: &Draft, response: &Response) -> Option<Result<Draft, Fault>> {
    let location = response.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("location"));
    let (_, location) = location.filter(|_| matches!(response.status, 301..=303 | 307 | 308))?;
    let origin = draft.address.origin();
    let Some(address) =
        draft.address.join(location).ok().filter(|it| it.origin() == origin && !it.has_login())
    else {
        let why = format!("a redirect leaves {origin}: {}", without_query(location));
        return Some(Err(Fault::stop(Reason::UnsafeLink, why)));
    };
    let mut target = Draft { address, ..draft.clone() };
    // Other redirects keep the body: without it, the filter and the cursor would be lost.
    if response.status == 303 {
        (target.method, target.body) = ("GET".into(), None);
    }
    Some(Ok(target))
}
