//! Looks at a tool's first page, in a few sizes, for where its records are and which of its signs are true.

use super::relay::Calls;
use super::result::{self, BARE_LIST, PROSE};
use super::signs::PARTIAL;
use super::{guess, profile};
use lastpage_author::trying::names::{SIDE_LISTS, has};
use lastpage_author::trying::{SeenPage, Trials, bind, choose_id, survey};
use lastpage_formats::address::Address;
use lastpage_formats::json::{Json, Type, object};
use lastpage_formats::path::Path;
use lastpage_formats::prelude::*;
use lastpage_judge::read::page::{Page, Position};
use lastpage_judge::read::reply::Reply;
use lastpage_source::schema::Spec;
use lastpage_source::{Error, merge_value};
use lastpage_walk::run::{Event, Io, Response};
use serde_json::{Value, json};

/// To be tried in turn. A tool with no position must give everything at once, so it is asked for more.
const SIZES: [u64; 2] = [100, 50];
const SIZES_WITHOUT_A_POSITION: [u64; 3] = [1000, 100, 50];
const LARGEST_SIZE: u64 = 10_000;
/// What stands around a list is dropped, so it must be no more than an envelope.
const LONGEST_ENVELOPE: usize = 2000;

pub struct Search<'a> {
    /// Leads straight to the host.
    io: &'a Io,
    pub calls: &'a Calls,
    pub trials: Trials,
    deadline_ms: u64,
    /// The source so far.
    pub keys: Value,
}

/// The first page, and the size that was asked for.
#[derive(Clone)]
pub struct Sample {
    pub page: SeenPage,
    pub size: Option<u64>,
}

impl Sample {
    pub fn inspect<T>(&self, look: impl FnOnce(&Reply) -> T) -> T {
        let spec = Spec::default();
        look(&Reply::new(&spec, &self.page.received(&spec)))
    }

    pub fn leads(&self) -> Vec<survey::Lead> {
        self.inspect(survey::leads)
    }

    /// What its has-more or is-last flag says: whether more follows.
    pub fn says_more(&self) -> Option<bool> {
        self.inspect(survey::flag).map(|(_, _, more)| more)
    }

    /// The path of its flag `truncated`, if that says so.
    pub fn truncation(&self, says: bool) -> Option<String> {
        let is_it = |field: &survey::Field| field.name == "truncated" && field.value.flag() == Some(says);
        self.inspect(|reply| Some(survey::fields(&reply.body).into_iter().find(is_it)?.path))
    }

    fn is_partial(&self) -> bool {
        self.inspect(|reply| reply.header(PARTIAL).is_some())
    }

    /// Whether it has records that `other` has not.
    pub fn adds_to(&self, other: &Self) -> bool {
        self.page.prints.iter().any(|print| other.page.position(print).is_none())
    }

    /// What stands around the records and is meant to be read, such as the issue that some comments are on.
    pub fn context(&self) -> Option<String> {
        self.inspect(|reply| {
            let is_text = |it: &Json| it.kind() == Type::String && it.raw().contains(' ');
            let fields = survey::fields(&reply.body).into_iter().filter(|field| is_text(field.value));
            let texts: Vec<_> = fields.map(|field| (field.path, field.value.raw())).collect();
            let prose = reply.header(PROSE).map(|prose| ("text", prose.raw().into()));
            let members = texts.iter().map(|(path, text)| (path.as_str(), (*text).into())).chain(prose);
            Some(object(members)).filter(|context| context != "{}")
        })
    }

    pub fn count_at(&self, path: &str) -> Option<u64> {
        self.inspect(|reply| reply.find(&Path::parse(path).ok()?)?.count())
    }
}

impl<'a> Search<'a> {
    pub fn new(io: &'a Io, calls: &'a Calls, trials: Trials, deadline_ms: u64) -> Self {
        let mut keys = profile::source_keys(&calls.tool.profile, &calls.filters);
        keys["url"] = calls.tool.url().into();
        // A call waits for a model, and a server has often retried already.
        keys["retry"] = json!({"times": 2});
        keys["timeout"] = "1h".into();
        // Only an error that speaks of it is taken for a cursor that has gone stale.
        keys["paging"]["stale_statuses"] = json!([410]);
        let rule = json!({"when": {format!("header:{PARTIAL}"): {"exists": true}}, "then": "partial"});
        add_rule(&mut keys, rule);
        Self { io, calls, trials: trials.until(deadline_ms), deadline_ms, keys }
    }

    /// Calls the tool for its first page, and gives the arguments and the result as it was sent.
    pub async fn call(
        &self,
        size: Option<u64>,
        mut paging: Vec<(String, String)>,
    ) -> Result<(String, Response), Error> {
        let signature = &self.calls.tool.signature;
        paging.extend(
            signature
                .size
                .as_ref()
                .zip(size)
                .map(|(it, size)| (it.name.clone(), it.nearest(size).to_string())),
        );
        let insisted = signature.positions.iter().filter(|it| it.is_required && it.counts().is_some());
        paging.extend(insisted.map(|it| (it.name.clone(), it.first().to_string())));
        let arguments = self.calls.arguments(&paging);
        let arguments =
            arguments.ok_or_else(|| Error::new("bad_arguments", "The tool does not take this cursor."))?;
        let sent = self.send(&arguments).await?;
        Ok((arguments, sent))
    }

    pub async fn send(&self, arguments: &str) -> Result<Response, Error> {
        let left_ms = self.deadline_ms.saturating_sub(self.io.steady_ms());
        let why = match left_ms {
            0 => "there was no time left".into(),
            _ => match self.calls.call(self.io, arguments, left_ms).await {
                Event::Response(sent) => return Ok(sent),
                Event::Failed { message, .. } => message,
                _ => "the call was cancelled".into(),
            },
        };
        Err(Error::new("request_failed", format!("`{}` gave no result: {why}.", self.calls.tool.name()))
            .hint("Make the same call once more; if it fails again, tell the user."))
    }

    /// Takes the result of a call with no size. None if it holds no list.
    pub fn open(&mut self, arguments: String, sent: &Response) -> Option<Sample> {
        let page = self.page(arguments, sent)?;
        let mut first = Sample { page, size: None };
        if self.keys["records"].is_null() {
            let (path, others) = first.inspect(the_only_list)?;
            self.keys["records"] = path.into();
            for other in others {
                let why = format!("the tool also gives `{other}`, which is not shown");
                let when = json!({format!("{other}[0]"): {"exists": true}});
                add_rule(&mut self.keys, json!({"when": when, "then": "partial", "why": why}));
            }
        } else if self.keys["records"] == "$" {
            self.keys["records"] = BARE_LIST.into();
        }
        self.read(&mut first.page).then_some(first)
    }

    fn page(&self, arguments: String, sent: &Response) -> Option<SeenPage> {
        let response = Some(result::response(&self.calls.tool, sent)).filter(|it| it.status == 200)?;
        self.calls.keep(arguments, response.clone());
        Some(SeenPage::new(Address::parse(&self.calls.tool.url()).ok()?, response))
    }

    /// Says whether the judge would take it for a page.
    fn read(&self, page: &mut SeenPage) -> bool {
        let Ok(query) = bind(&self.keys) else { return false };
        page.read(&query);
        let received = page.received(&query.spec);
        let reply = Reply::new(&query.spec, &received);
        reply.check(0).is_ok() && Page::read(&query, &reply, Position::First, None).is_ok()
    }

    async fn sample(&self, size: Option<u64>, paging: Vec<(String, String)>) -> Option<Sample> {
        let (arguments, sent) = self.call(size, paging).await.ok()?;
        let mut page = self.page(arguments, &sent)?;
        self.read(&mut page).then_some(Sample { page, size })
    }

    /// None if the tool has no size, or refuses this one.
    async fn sized(&self, wanted: u64) -> Option<Sample> {
        let size = self.calls.tool.signature.size.as_ref()?.nearest(wanted);
        self.sample(Some(size), Vec::new()).await
    }

    /// Gives the keys with which to walk the list whose `first` page has come.
    pub async fn settle(mut self, first: Sample) -> Result<Value, Error> {
        let mut full = self.enlarge(&first).await;
        // If a page that leads on is not called truncated, the word is about something else than the list's end.
        let goes_on = first.says_more() == Some(true) || !first.leads().is_empty();
        if goes_on && first.truncation(true).is_none() {
            let path = first.truncation(false).unwrap_or_else(|| "truncated".into());
            add_rule(&mut self.keys, json!({"when": {path: true}, "then": "partial"}));
        }
        // Only a page of another length shows a cursor that the last page leaves out, and what a total counts.
        let mut small = Some(first).filter(|first| (1..full.page.length).contains(&first.page.length));
        if small.is_none() && full.page.length > 1 {
            small =
                self.sized(full.page.length / 2).await.filter(|small| small.page.length < full.page.length);
        }
        let mut ignored = self.check_flag(&mut full, small.as_ref()).await;
        ignored.extend(self.check_total(&full, small.as_ref()).await);
        let own = self.keys["paging"]["ignore"].take();
        self.keys["paging"]["ignore"] =
            super::words(&own).map(Into::into).chain(ignored).collect::<Vec<String>>().into();
        if self.keys["id"].is_null() {
            choose_id(&mut self.keys, &full.page);
            // Where one page has a record twice, as a log may, a guessed id would drop the second.
            let records = &full.page.records;
            if self.keys["revisions"] == "all"
                && (1..records.len()).any(|at| records[..at].contains(&records[at]))
            {
                (self.keys["id"], self.keys["revisions"]) = (json!([]), Value::Null);
            }
        }
        for sample in [&mut full].into_iter().chain(&mut small) {
            sample.page.read(&bind(&self.keys)?);
        }
        let more = guess::paging(&mut self, &full, small.as_ref()).await?;
        // The profile has the last word.
        let own = self.keys["paging"].take();
        self.keys["paging"] = more;
        merge_value(&mut self.keys["paging"], own);
        // It is the tool's own, and a cursor has less to hold.
        self.keys.as_object_mut().map(|keys| keys.remove("url"));
        Ok(self.keys)
    }

    /// The first page at the largest usual size that the tool takes.
    async fn enlarge(&self, first: &Sample) -> Sample {
        let tool = &self.calls.tool;
        let Some(argument) = &tool.signature.size else { return first.clone() };
        let has_a_position = !tool.signature.positions.is_empty();
        let usual = if has_a_position { &SIZES[..] } else { &SIZES_WITHOUT_A_POSITION };
        let own = tool.profile["paging"]["size"].as_u64();
        let mut sizes: Vec<_> = own.iter().chain(usual).map(|size| argument.nearest(*size)).collect();
        sizes.dedup();
        for size in sizes {
            // A server may answer a size that its API refuses with nothing, and cut a page that is too long.
            let is_cut = |it: &Sample| it.is_partial() || has_a_position && it.truncation(true).is_some();
            let is_sound =
                |it: &Sample| it.page.length >= first.page.length.min(size) && (!is_cut(it) || is_cut(first));
            let Some(full) = self.sized(size).await.filter(is_sound) else { continue };
            // A size such as OData's `$top` limits the whole result, and the way on goes with it.
            let ends_the_list =
                full.page.length >= size && full.leads().is_empty() && !first.leads().is_empty();
            let may_hold_more = !has_a_position && full.page.length >= size && own.is_none();
            return match () {
                () if has_a_position && ends_the_list && full.says_more() != Some(true) => {
                    self.confirm_cut(first, full).await
                }
                () if may_hold_more && size == usual[0] => self.sized(LARGEST_SIZE).await.unwrap_or(full),
                () => full,
            };
        }
        first.clone()
    }

    /// The list may have exactly as many records as were asked for. If not, the walk must do without a size.
    async fn confirm_cut(&self, first: &Sample, full: Sample) -> Sample {
        let smaller = self.sized(full.page.length / 2).await;
        if smaller.is_some_and(|smaller| !smaller.leads().is_empty()) { full } else { first.clone() }
    }

    /// Gives the path of a flag that cannot be trusted.
    async fn check_flag(&self, full: &mut Sample, small: Option<&Sample>) -> Vec<String> {
        let Some((_, path, false)) = full.inspect(survey::flag) else { return Vec::new() };
        if small.is_some_and(|small| small.says_more() == Some(false)) {
            return vec![path];
        }
        // Some flags only say that a page is as long as was asked, and so are false whenever the size is clamped.
        let may_be_clamped = full.size > Some(full.page.length) && full.page.length >= guess::NARROWEST_CLAMP;
        if may_be_clamped {
            match self.sized(full.page.length).await {
                Some(exact) if exact.says_more() == Some(true) => *full = exact,
                Some(_) => {}
                None => return vec![path],
            }
        }
        Vec::new()
    }

    /// Names the total in `keys`, or gives its path if it may be only the length of the page.
    async fn check_total(&mut self, full: &Sample, small: Option<&Sample>) -> Option<String> {
        let length = full.page.length;
        let (key, path) = full
            .inspect(|reply| survey::total(reply, length, length))
            .filter(|_| self.keys["total"].is_null())?;
        let total = full.count_at(&path)?;
        let is_too_short_for_a_page =
            length < guess::NARROWEST_CLAMP && full.size > Some(length) || length == 0;
        let is_true = match small {
            _ if total > length => true,
            Some(small) => small.count_at(&path) > Some(small.page.length),
            None if is_too_short_for_a_page => true,
            None => self
                .second_page(None, length)
                .await
                .is_some_and(|it| it.page.length != length && it.count_at(&path) == Some(total)),
        };
        if !is_true {
            return Some(path);
        }
        self.keys[key] = path.into();
        self.keys["total_optional"] = true.into();
        None
    }

    /// The page that follows a first one of this `length`.
    pub async fn second_page(&self, size: Option<u64>, length: u64) -> Option<Sample> {
        let argument = self.calls.tool.signature.positions.iter().find(|it| it.counts().is_some())?;
        let step = if argument.counts() == Some("page") { 1 } else { length };
        self.sample(size, vec![(argument.name.clone(), (argument.first() + step).to_string())]).await
    }
}

pub fn add_rule(keys: &mut Value, rule: Value) {
    let earlier = keys["rules"].as_array().into_iter().flatten().cloned();
    keys["rules"] = earlier.chain([rule]).collect();
}

/// The path of the records, unless showing them alone would lose something else of weight.
/// Also gives the other lists, which are empty here and may not stay so.
fn the_only_list(reply: &Reply) -> Option<(String, Vec<String>)> {
    let path = survey::records(reply).ok()?;
    let list = reply.find(&Path::parse(&path).ok()?)?;
    let holds_records =
        |it: &Json| it.children().first().is_some_and(|(_, item)| item.kind() == Type::Object);
    let mut others = survey::fields(&reply.body);
    others.retain(|it| it.path != path && it.value.kind() == Type::Array && !has(SIDE_LISTS, &it.name));
    let around = reply.body.raw().len() - list.raw().len();
    let is_alone = !others.iter().any(|other| holds_records(other.value));
    let is_beside_it =
        |it: &survey::Field| it.path.rsplit_once('.').unzip().0 == path.rsplit_once('.').unzip().0;
    let empty =
        others.into_iter().filter(|it| it.value.is_blank() && is_beside_it(it)).map(|it| it.path).collect();
    (is_alone && around <= LONGEST_ENVELOPE.max(list.raw().len() / 4)).then_some((path, empty))
}
