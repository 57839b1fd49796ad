//! Records a walk for its receipt: each exchange, and the steps in which the judge was shown them.

use crate::parts::Part;
use crate::report::{Cause, Reason};
use crate::run::{Event, Io, Request, Response};
use crate::walk::Walk;
use lastpage_formats::bytes::line_break;
use lastpage_formats::json::{Json, object};
use lastpage_formats::prelude::*;
use lastpage_formats::time::{parse_date, timestamp};
use lastpage_formats::{from_json, mark, stored_form, to_json};
use lastpage_judge::Place;
use lastpage_source::Error;
use lastpage_source::secrets::{HIDDEN, Scrubber};
use serde_json::Value;

pub const STEPS: &str = "steps.jsonl";
pub const EXCHANGES: &str = "exchanges.jsonl.gz";
const JSON_BODY: &str = r#","json":"#;

/// One line of `steps.jsonl`. It takes the next `judged` exchanges, and then the next `aside` ones.
/// Nothing here is evidence: it says where to show the judge an exchange, and why we went no further.
#[derive(Default)]
pub struct Taped {
    /// The way down to the list that it belongs to.
    pub(crate) part: Vec<Part>,
    pub(crate) place: Option<Place>,
    /// One request for `place`, and those that followed its redirects.
    pub judged: u64,
    /// That request was sent before the page of the step before had come.
    pub(crate) early: bool,
    /// Requests that the judge never saw, such as trials of the paging.
    pub aside: u64,
    pub(crate) ended: bool,
    pub(crate) halted: Option<Reason>,
    pub(crate) stopped: Option<Reason>,
    pub(crate) cause: Option<Cause>,
    /// The list starts again, as if its source had these keys too.
    pub(crate) found: Value,
    /// A run begins, and this is what "now" means to the walk.
    pub run: Option<u64>,
    /// The walk starts again, since this is what "now" means to the provider.
    pub(crate) now: Option<u64>,
}

stored_form!(Taped {
    "part" => part, "place" => place, "judged" => judged, "aside" => aside, "ended" => ended, "halted" => halted,
    "stopped" => stopped, "cause" => cause, "found" => found, "run" => run, "now" => now, "early" => early,
});

impl Taped {
    pub fn parse(line: &str) -> Option<Self> {
        Self::default().with_stored(&from_json::<Value>(line).ok().filter(Value::is_object)?)
    }
}

/// One line of `exchanges.jsonl.gz`.
pub struct Exchanged {
    pub time_ms: u64,
    pub request: Request,
    /// Or else why none came.
    pub response: Result<Response, String>,
}

impl Exchanged {
    pub(crate) fn new(time_ms: u64, request: Request, outcome: &Event) -> Self {
        let response = match outcome {
            Event::Response(response) => Ok(response.clone()),
            Event::Failed { code, message } => Err(format!("{code}: {message}")),
            _ => Err("cancelled".into()),
        };
        Self { time_ms, request, response }
    }

    fn line(&self, scrubber: &Scrubber) -> String {
        let text = |text: &str| Cow::from(to_json(&*scrubber.scrub(text)));
        let body = |body: &Option<String>| body.as_deref().map_or("null".into(), text);
        let headers = |headers: &[(String, String)]| {
            let pairs = headers.iter().filter(|(name, _)| name != mark::HEADER).map(|(name, value)| {
                let is_a_secret =
                    ["set-cookie", "authorization"].iter().any(|it| name.eq_ignore_ascii_case(it));
                let value = if is_a_secret { HIDDEN.into() } else { scrubber.scrub_value(name, value) };
                format!("[{},{}]", text(name), to_json(&*value))
            });
            Cow::from(format!("[{}]", pairs.collect::<Vec<_>>().join(",")))
        };
        let sent = &self.request;
        let request = object([
            ("method", text(&sent.method)),
            ("url", text(&sent.url)),
            ("headers", headers(&sent.headers)),
            ("body", body(&sent.body)),
        ]);
        let outcome = match &self.response {
            Err(why) => format!(r#""failure":{}"#, text(why)),
            Ok(got) => {
                // JSON on one line is kept as it came, which is easier to query and quicker to read.
                let is_json = |body: &Cow<str>| {
                    let is_one_value = body.starts_with(['{', '[']) && body.ends_with(['}', ']']);
                    is_one_value && line_break(body, 0).is_none() && Json::parse(body).is_ok()
                };
                let json = got.body.as_deref().map(|body| scrubber.scrub(body)).filter(is_json);
                let (name, content) =
                    json.map_or_else(|| (r#","body":"#, body(&got.body)), |json| (JSON_BODY, json));
                format!(
                    r#""response":{{"status":{},"headers":{}{name}{content}}}"#,
                    got.status,
                    headers(&got.headers)
                )
            }
        };
        format!("{{\"time\":\"{}\",\"request\":{request},{outcome}}}\n", timestamp(self.time_ms))
    }

    pub fn parse(line: &str) -> Option<Self> {
        // The judge will check the body, so it need not be scanned here too.
        let split = memchr::memmem::find(line.as_bytes(), JSON_BODY.as_bytes()).and_then(|at| {
            Some((
                format!("{}}}}}", &line[..at]),
                line[at + JSON_BODY.len()..].trim_ascii_end().strip_suffix("}}")?,
            ))
        });
        let line = Json::parse(split.as_ref().map_or(line, |(head, _)| head)).ok()?;
        let text = |holder: &Json, name| Some(holder.get(name)?.text().into_owned());
        let body =
            |holder: &Json| holder.get("body").filter(|it| it.raw() != "null").map(|it| it.text().into());
        let headers = |holder: &Json| -> Option<Vec<(String, String)>> {
            let pair = |(_, pair): &(_, Json)| match pair.children() {
                [(_, name), (_, value)] => Some((name.text().into(), value.text().into())),
                _ => None,
            };
            holder.get("headers")?.children().iter().map(pair).collect()
        };
        let sent = line.get("request")?;
        let request = Request {
            method: text(sent, "method")?,
            url: text(sent, "url")?,
            headers: headers(sent)?,
            body: body(sent),
            timeout_ms: 0,
            max_body_bytes: 0,
        };
        let response = match line.get("response") {
            None => Err(text(&line, "failure")?),
            Some(got) => Ok(Response {
                status: text(got, "status")?.parse().ok()?,
                headers: headers(got)?,
                body: split
                    .as_ref()
                    .map(|(_, json)| *json)
                    .or(got.get("json").map(Json::raw))
                    .map(Into::into)
                    .or(body(got)),
            }),
        };
        Some(Self { time_ms: parse_date(&text(&line, "time")?)?.try_into().ok()?, request, response })
    }
}

/// What has happened since the tape was last written out. Each part that is under way has its own.
#[derive(Default)]
pub struct Tape {
    steps: Vec<Taped>,
    exchanges: Vec<Exchanged>,
    /// How many of the last exchanges belong to no step yet.
    loose: u64,
    /// The last step still lacks its outcome.
    is_open: bool,
}

impl Tape {
    pub(crate) fn note(&mut self, exchanged: Exchanged) {
        self.exchanges.push(exchanged);
        self.loose += 1;
    }

    pub(crate) fn push(&mut self, step: Taped) {
        self.tie_up();
        self.steps.push(step);
    }

    /// The judge has been shown what came of a request for `place`.
    pub(crate) fn judged(&mut self, place: &Place, early: bool) {
        let judged = core::mem::take(&mut self.loose);
        self.push(Taped { place: Some(place.clone()), judged, early, ..Taped::default() });
        self.is_open = true;
    }

    /// A step of a list is over.
    pub(crate) fn conclude(&mut self, walk: &Walk, stopped: Option<Reason>) {
        let step = if core::mem::take(&mut self.is_open) { self.steps.pop() } else { None };
        let (ended, halted, cause) = (walk.has_ended(), walk.halted(), walk.cause());
        self.steps.push(Taped { ended, halted, stopped, cause, ..step.unwrap_or_default() });
    }

    /// Nothing on the tape counts, since the list starts again with the keys `found`.
    pub(crate) fn set_aside(&mut self, found: Value) {
        (self.loose, self.is_open) = (0, false);
        self.steps = vec![Taped { aside: self.exchanges.len() as u64, found, ..Taped::default() }];
    }

    /// Nothing on the tape counts, since the walk starts again with a later "now".
    pub(crate) fn start_again_at(&mut self, now_ms: u64) {
        self.set_aside(Value::Null);
        self.steps[0].now = Some(now_ms);
    }

    /// Adds the exchanges of another walk, such as a trial.
    pub(crate) fn add_aside(&mut self, other: Self) {
        other.exchanges.into_iter().for_each(|exchanged| self.note(exchanged));
    }

    /// As `add_aside`, when the next exchanges are to be judged.
    pub(crate) fn add_apart(&mut self, other: Self) {
        self.add_aside(other);
        self.tie_up();
    }

    /// Adds the tape of one step of `part`.
    pub(crate) fn absorb(&mut self, mut other: Self, part: &Part) {
        other.tie_up();
        self.tie_up();
        other.steps.iter_mut().for_each(|step| step.part.insert(0, part.clone()));
        self.steps.append(&mut other.steps);
        self.exchanges.append(&mut other.exchanges);
    }

    fn tie_up(&mut self) {
        match (core::mem::take(&mut self.loose), self.steps.last_mut()) {
            (0, _) => {}
            (aside, Some(last)) => last.aside += aside,
            (aside, None) => self.steps.push(Taped { aside, ..Taped::default() }),
        }
    }

    /// The lines for `steps.jsonl` and for `exchanges.jsonl.gz`.
    pub(crate) fn lines(mut self, scrubber: &Scrubber) -> [String; 2] {
        self.tie_up();
        let steps: String = self.steps.iter().map(|step| to_json(&step.stored()) + "\n").collect();
        let exchanges: String = self.exchanges.iter().map(|it| it.line(scrubber)).collect();
        // With its tag, a mark would be turned back into the credential.
        [mark::untagged(&scrubber.scrub(&steps)), mark::untagged(&exchanges)]
    }
}

/// Adds to a file of the receipt that is being written.
pub async fn append(io: &Io, file: &str, text: String) -> Result<(), Error> {
    let stored = io.store(format!("receipt/{file}"), text, None).await;
    stored.map_err(|error| Error::new(error.code, format!("Writing the receipt's {file}: {}", error.message)))
}

pub(crate) async fn write(io: &Io, [steps, exchanges]: [String; 2]) -> Result<(), Error> {
    append(io, STEPS, steps).await?;
    append(io, EXCHANGES, exchanges).await
}
