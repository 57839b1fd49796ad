//! Gets one answer from the provider: follows redirects within the origin, and retries what passes.

use crate::run::{Entry, Event, Io, Request, Response, Step, Topic};
use crate::walk::History;
use lastpage_formats::address::without_query;
use lastpage_formats::mark;
use lastpage_formats::prelude::*;
use lastpage_formats::time::Duration;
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

pub struct Exchange<'a> {
    io: &'a Io,
    spec: &'a Spec,
    /// Its count of requests, and the wait that outlives the run that was asked for it.
    history: &'a mut History,
    /// On the steady clock.
    deadline_ms: u64,
    pub has_retried: bool,
}

impl<'a> Exchange<'a> {
    pub(crate) fn new(io: &'a Io, spec: &'a Spec, history: &'a mut History, deadline_ms: u64) -> Self {
        Self { io, spec, history, deadline_ms, has_retried: false }
    }

    /// `read` takes a reply, or why none came, and may find fault with it.
    pub async fn fetch<T>(
        &mut self,
        draft: &Draft,
        mut read: impl AsyncFnMut(Result<&Reply, Fault>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut retries = 0;
        if let wait_ms @ 1.. = self.history.not_before_ms.saturating_sub(self.io.wall_ms()) {
            let asked = Fault::new(Trouble::Transient, "the provider has asked us to wait");
            self.wait(wait_ms, &Fault { cause: Some(Cause::RateLimited), ..asked }).await?;
        }
        loop {
            let outcome = match self.send(draft.clone()).await {
                Ok(received) => read(Ok(&Reply::new(self.spec, &received))).await,
                Err(fault) => read(Err(fault)).await,
            };
            let Err(fault) = outcome else { return outcome };
            let allowed = match fault.trouble {
                Trouble::Transient => self.spec.retry.times,
                Trouble::Unreadable => self.spec.retry.times.min(MOST_RETRIES_OF_UNREADABLE),
                _ => return Err(fault),
            };
            self.history.not_before_ms =
                fault.wait_ms.map_or(0, |wait_ms| self.io.wall_ms().saturating_add(wait_ms));
            self.io.pace().hold(self.io.steady_ms().saturating_add(fault.wait_ms.unwrap_or(0)));
            if retries >= allowed {
                return Err(fault);
            }
            self.back_off(&fault, retries).await?;
            (retries, self.has_retried) = (retries + 1, true);
        }
    }

    async fn back_off(&mut self, fault: &Fault, retries: u32) -> Result<(), Fault> {
        let base = self.spec.retry.wait.ms.saturating_mul(1 << retries.min(20)).min(LONGEST_BACKOFF_MS);
        let jittered = base / 2 + u64::from(u32::from_le_bytes(self.io.random())) % base.max(1);
        if fault.cause == Some(Cause::RateLimited) {
            self.io.pace().hold(self.io.steady_ms() + jittered);
        }
        self.wait(jittered.max(fault.wait_ms.unwrap_or(0)), fault).await
    }

    async fn wait(&mut self, wait_ms: u64, fault: &Fault) -> Result<(), Fault> {
        let (seconds, cause) = (wait_ms.div_ceil(1000), &fault.detail);
        if self.io.steady_ms().saturating_add(wait_ms) >= self.deadline_ms {
            let detail = format!("{cause}; a wait of {seconds} s would outlast the time limit");
            return Err(Fault { cause: fault.cause, ..Fault::stop(Reason::TimeLimit, detail) });
        }
        let level = if seconds > 10 { "warn" } else { "info" };
        let (message, fields) =
            (format!("trying again in {seconds} s: {cause}"), format!("{{\"wait_ms\":{wait_ms}}}"));
        self.io.ask(Step::Log(Entry { level, message, fields, topic: Topic::Retry(cause.clone()) })).await;
        if !self.io.cancelled() {
            self.io.ask(Step::Wait(wait_ms)).await;
        }
        if self.io.cancelled() {
            return Err(Fault::stop(Reason::Cancelled, ""));
        }
        self.history.not_before_ms = 0;
        Ok(())
    }

    /// Waits for the source's `rate`, and for as long as the provider holds up any part of the walk.
    async fn take_turn(&self) -> Result<(), Fault> {
        let (io, pace) = (self.io, self.io.pace());
        loop {
            let held_until_ms = pace.held_until_ms();
            let wait_ms @ 1.. = pace.reserve(self.spec.rate, io.steady_ms()) else {
                return Ok(());
            };
            if io.steady_ms().saturating_add(wait_ms) >= self.deadline_ms {
                return Err(Fault::stop(Reason::TimeLimit, ""));
            }
            if let Event::Cancel = io.ask(Step::Wait(wait_ms)).await {
                return Err(Fault::stop(Reason::Cancelled, ""));
            }
            if pace.held_until_ms() <= held_until_ms.max(io.steady_ms()) {
                return Ok(());
            }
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
            match redirect(&draft, &response) {
                Some(target) => draft = target?,
                None => return Ok(Received::new(self.spec, draft.address, response)),
            }
        }
        let fault = Fault::new(Trouble::Failed, format!("more than {MOST_REDIRECTS} redirects in a row"));
        Err(Fault { cause: Some(Cause::Rejected), ..fault })
    }

    fn request(&mut self, draft: &Draft) -> Result<Request, Fault> {
        let left_ms = self.deadline_ms.saturating_sub(self.io.steady_ms());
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
