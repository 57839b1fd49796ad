//! Whether the source gets to page two and to the end, and with what page size.

use super::{Checkup, NO_REQUESTS, Status};
use crate::init;
use crate::init::trial::{Plan, SeenPage, Trial};
use lastpage_formats::prelude::*;
use lastpage_formats::{thousands, toml};
use lastpage_judge::Obligation;
use lastpage_judge::read::envelope::NextPath;
use lastpage_judge::read::position::starts_late;
use lastpage_judge::read::reply::Reply;
use lastpage_source::Error;
use lastpage_source::holes::{POSITION, SIZE};
use lastpage_source::schema::{Kind, Method, Spec, Style};
use lastpage_walk::report::Reason;
use lastpage_walk::run::Topic;

/// Each reason for which a walk lacks records, and what to do about it.
const LOSSES: [(Reason, &str); 8] = [
    (Reason::BadResponse, "Check `records` and `[paging]` against that response."),
    (
        Reason::CursorExpired,
        "Check `paging.param` and `paging.next`. If cursors do expire, set `paging.on_stale = \"restart\"`.",
    ),
    (Reason::UnsafeLink, "If the link is right but for its host, set `paging.link_query_only = true`."),
    (
        Reason::Loop,
        "Check that the API takes `paging.param`. If a cursor such as 0 means the end, set `paging.end_cursor`.",
    ),
    (Reason::ProviderCap, "Narrow the query, or split it."),
    (Reason::ProviderPartial, "See why the provider holds records back."),
    (Reason::Contradiction, "Check `[paging]` and `total` against the API's manual."),
    (Reason::GroupedPrefixes, "Set `prefixes.then`."),
];

/// Paging that `init` finds for the same list.
pub struct OtherPaging {
    fix: String,
    finds_more: bool,
}

/// The walk needs many pages to be sure of a loop, which the budget may not allow.
fn is_stuck(trial: &Trial) -> bool {
    trial.cut_short && !trial.brought_more() && trial.pages.iter().filter(|seen| seen.length > 0).count() > 5
}

/// The walk with a smaller page took that page for the whole list.
fn stops_short(small: &Trial, main: &Trial) -> bool {
    small.walk.has_ended() && !small.brought_more() && small.first_count + 1 < main.first_count
}

fn told(trial: &Trial) -> String {
    if is_stuck(trial) {
        return "Page after page brought only the records of page one.".into();
    }
    // Other checks put these better, but they are not made of several walks.
    let is_told_elsewhere =
        |topic: &Topic| matches!(topic, Topic::Remark | Topic::Open(Obligation::Identity));
    let own = trial
        .warnings
        .iter()
        .filter(|(topic, _)| trial.walk.query.parts.is_some() || !is_told_elsewhere(topic));
    let mut sentences: Vec<_> = own.map(|(_, warning)| warning.clone()).collect();
    sentences.iter_mut().filter_map(|sentence| sentence.get_mut(..1)).for_each(str::make_ascii_uppercase);
    sentences.join(" ")
}

/// What to do, if the walk has lost records through no passing trouble.
fn loss(trial: &Trial) -> Option<&'static str> {
    let is_refused =
        trial.status().is_some_and(|status| status / 100 == 4 && !matches!(status, 401 | 403 | 408 | 429));
    if is_refused && trial.walk.counts().pages > 0 && trial.doubts(Reason::RequestFailed) {
        return Some(
            "Check `paging.param`. If the API has a limit on depth, set `cap` and narrow the query.",
        );
    }
    let fix = LOSSES
        .iter()
        .find(|(reason, _)| trial.doubts(*reason) || *reason == Reason::Loop && is_stuck(trial))
        .map(|(_, fix)| *fix);
    fix.filter(|_| !told(trial).is_empty())
}

impl Checkup<'_> {
    /// Asks for a smaller page. Where the list has only one, that walk is also the test of page two.
    pub(super) async fn size(&mut self, first: &SeenPage) -> Result<Option<Trial>, Error> {
        let paging = &self.query.spec.paging;
        let Some(name) = paging.size_param.as_ref().filter(|_| first.length > 1) else {
            self.findings.skip("size", "The source sets no page size, or the list is too short to test one.");
            return Ok(None);
        };
        let size = [50, 25, 10, 5, 2].into_iter().find(|size| *size < first.length).unwrap_or(1);
        let mut query = self.variant()?;
        query.spec.paging.size = Some(size);
        let tests_page_two = !self.main.brought_more() && paging.style != Style::None;
        let trial =
            self.trials.walk(query, if tests_page_two { Plan::NewRecords } else { Plan::FirstPage }).await?;
        let is_clamped = |asked: &u64| *asked > first.length && self.main.brought_more();
        match (trial.pages.first(), paging.size.filter(is_clamped)) {
            (None, _) if trial.cut_short => self.findings.skip("size", NO_REQUESTS),
            (None, _) => self.findings.skip("size", &format!("The API gave no page for `{name}={size}`.")),
            (Some(small), _) if small.length >= first.length => {
                let detail = format!("The page size is ignored: `{name}={size}` gave {} records.", small.length);
                match self.source.own.get("paging").and_then(|own| own.get("size_param")) {
                    Some(_) => self.findings.warn("size", &detail, "Correct `paging.size_param`, or remove it."),
                    None => self.findings.skip("size", &format!("This server does not take the preset's `{name}`.")),
                }
            }
            (_, Some(asked)) => self.findings.ok(
                "size",
                &format!("`{name}` works, but the API gives {} records when asked for {asked}. The walk allows for that.", first.length),
            ),
            _ => self.findings.ok("size", &format!("`{name}` is honoured.")),
        }
        Ok(Some(trial).filter(|trial| tests_page_two && !trial.pages.is_empty()))
    }

    /// Where the source has not got past page one, looks for paging as `init` would.
    pub(super) async fn other_paging(
        &mut self,
        first: &SeenPage,
        small: Option<&Trial>,
    ) -> Result<Option<OtherPaging>, Error> {
        let (query, main) = (self.query, self.main);
        let spec = &query.spec;
        let is_unproven = !spec.paging.counts_positions()
            && main.walk.judge().is_some_and(|judge| judge.next_path() == NextPath::Unseen);
        let is_wanted = is_unproven || loss(main).or(small.and_then(loss)).is_some();
        let is_plain = spec.method == Method::Get && spec.session.is_none() && spec.preset.is_none();
        let has_holes = query.holes.has(POSITION) || query.holes.has(SIZE);
        if main.brought_more() || !is_wanted || !is_plain || has_holes || first.length == 0 {
            return Ok(None);
        }
        let mut keys = init::without_paging(query);
        (keys["id"], keys["total"]) = Default::default();
        let Some(plain) = self.first_page(init::bind(&keys)?).await? else { return Ok(None) };
        if init::unknown(self.trials, &mut keys, plain, &[]).await.is_err() || self.trials.left() == 0 {
            return Ok(None);
        }
        let (found, own) = (&keys["paging"], &spec.paging);
        let has_other_next = found["next"]
            .as_str()
            .is_some_and(|next| own.next.as_ref().is_some_and(|own| own.as_str() != next));
        let differs = found["style"] != "none" && own.style == Style::None || has_other_next;
        let is_the_same = found.as_object().into_iter().flatten().all(|(key, value)| {
            value.is_null() || query.keys.get("paging").is_some_and(|own| own[key] == *value)
        });
        let is_a_remedy = differs
            || found["style"] != "none" && !is_the_same && loss(main).or(small.and_then(loss)).is_some();
        let theirs = self.trials.walk(init::bind(&keys)?, Plan::NewRecords).await?.walk.ids();
        // A list that is growing has more records for the source too.
        let finds_more = theirs > main.walk.ids()
            && self.first_page(self.variant()?).await?.is_some_and(|again| theirs > again.length);
        let fix = format!("This works: `paging = {}`.", toml::value(&keys["paging"]));
        Ok((is_a_remedy || finds_more).then_some(OtherPaging { fix, finds_more }))
    }

    /// The checks `page_two` and `end`.
    pub(super) fn judge_walk(&mut self, small: Option<&Trial>, other: Option<OtherPaging>) {
        let (main, spec, findings) = (self.main, &self.query.spec, &mut self.findings);
        let said = told(main);
        let records = thousands(main.walk.ids());
        if main.walk.counts().pages == 0 && !main.walk.has_ended() {
            return self.no_first_page(&said);
        }
        let turned = main.brought_more() || small.is_some_and(Trial::brought_more);
        if self.query.parts.is_some() {
            findings.skip(
                "page_two",
                "The source is several walks, so only what they find by themselves is reported.",
            );
        } else if turned {
            findings.ok("page_two", "Page two brings new records.");
        }
        let check = if turned { "end" } else { "page_two" };
        let lost =
            [Some(main), small].into_iter().flatten().find_map(|trial| Some((told(trial), loss(trial)?)));
        let over_cap = spec.cap.filter(|cap| main.verdict.largest_total > Some(*cap));
        let is_ended = main.walk.has_ended();
        match (lost, other) {
            (Some((said, fix)), other) => findings.fault(check, &said, other.as_ref().map_or(fix, |other| &other.fix)),
            (_, Some(OtherPaging { fix, finds_more: true })) => {
                findings.fault(check, &format!("The source stops after {records} records, but the API has more."), &fix)
            }
            _ if small.is_some_and(|small| stops_short(small, main)) => findings.fault(
                check,
                "With a smaller page size, the walk ends after one page, short of records that the API has.",
                "Check that `paging.param` leads away from the first page, in the list's own order.",
            ),
            _ if starts_late(self.query).is_some() => findings.fault("end", &said, "Start `url` at the first page."),
            _ if over_cap.is_some() => {
                findings.fault("end", "The total is above `cap`, the most that one query can return.", "Narrow the query, or split it.")
            }
            _ if main.cut_short && turned => {
                findings.skip("end", &format!("The budget ended the walk after {records} records, so the end and the total were not checked."))
            }
            _ if main.cut_short || !is_ended && said.is_empty() => {
                findings.add(check, Status::Untested, "The requests or the time ran out first.", "Raise --max-requests.")
            }
            _ if !is_ended => findings.add(check, Status::Untested, &said, "Run `doctor` again once the API answers."),
            (_, Some(OtherPaging { fix, .. })) => {
                findings.warn(check, "The list fits on one page today, but the API pages it, and the source would not.", &fix)
            }
            _ if !turned && spec.paging.style == Style::None && spec.kind == Kind::Sample => findings.add(
                check,
                Status::Untested,
                "The source is a sample of one page.",
                "Fill in `[paging]` from the API's manual, then remove `kind`.",
            ),
            _ if !turned && self.trials.left() == 0 => {
                findings.add(check, Status::Untested, "The requests ran out in the search for a second page.", "Raise --max-requests.")
            }
            _ if main.doubts(Reason::Drift) => {
                findings.warn("end", &said, "Sort by a field that never changes, or page by cursor or key.")
            }
            _ if main.doubts(Reason::Unverified) => findings.warn("end", &said, "Until then, no walk is complete."),
            _ => {
                if !turned && self.query.parts.is_none() {
                    findings.skip("page_two", "The list has one page, and nothing shows a second.");
                }
                findings.ok("end", &format!("The walk ended after {records} distinct records."));
            }
        }
    }

    fn no_first_page(&mut self, said: &str) {
        let (main, spec): (_, &Spec) = (self.main, &self.query.spec);
        let is_readable = main.rejected.as_ref().is_some_and(|seen| {
            seen.succeeded() && Reply::new(spec, &seen.received(spec)).unreadable.is_none()
        });
        match main.status() {
            _ if is_readable && main.doubts(Reason::BadResponse) => {
                self.findings.fault("paths", said, "Correct `records`.")
            }
            _ if said.is_empty() => {
                self.findings.add("page_one", Status::Untested, NO_REQUESTS, "Raise --max-requests.")
            }
            Some(401 | 403) => {
                self.findings.add("page_one", Status::Untested, said, "Check `auth` and its credential.")
            }
            _ => self.findings.add(
                "page_one",
                Status::Untested,
                said,
                "Check `url`, `auth` and `paging.size`.",
            ),
        }
    }
}
