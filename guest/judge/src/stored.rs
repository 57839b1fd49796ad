//! The stored form of a judge: a table of named values, without those that have their defaults. A
//! model must copy a sealed cursor, so every byte counts. A name is never reused for another meaning.

use crate::end::Sign;
use crate::read::envelope::NextPath;
use crate::read::token::Token;
use crate::{Judge, Obligation, Place, Reason, Union};
use alloc::rc::Rc;
use lastpage_formats::prelude::*;
use lastpage_formats::stored::field;
use lastpage_formats::stored_form;
use lastpage_source::Query;
use serde_json::Value;

stored_form!(Judge {
    "reads" => reads, "inherited" => inherited, "inherited_whole" => is_inherited_whole,
    "forgetful" => forgetful, "positional" => hides_positions,
    "pattern" => pattern, "widest" => widest, "sizes" => honours_sizes, "doubts" => doubts.raised,
    "began" => pass.began, "next" => pass.next, "rows" => pass.rows,
    "session" => session.values, "open" => session.is_open, "refused" => session.was_refused,
    "snapshot" => session.is_snapshot, "version" => session.version,
    "fitted" => caveats.fitted, "missed" => caveats.missed, "cut_lists" => caveats.has_cut_lists,
    "not_found" => caveats.was_not_found,

    "origin" => start.found, "first_id" => start.front, "first_pair" => start.front_pair,
    "first_flag" => start.front_had_a_flag, "empty_zeros" => start.empty_zeros,
    "unnumbered" => start.unnumbered_has_records, "no_zero" => start.zero_has_failed,
    "by_total" => start.rests_on_the_total,

    "list" => pages.list_name, "notes" => pages.usual_notes, "columns" => pages.columns, "bookmark" => pages.bookmark,

    "anchor" => gaps.anchor, "front" => gaps.front, "frontier" => gaps.frontier, "last" => gaps.last,
    "whole" => gaps.whole, "ends" => gaps.ends, "trail" => gaps.trail, "broken" => gaps.trail_is_broken,
    "repeats" => gaps.repeats_pages, "trails" => gaps.whole_trails, "by_passes" => gaps.rests_on_passes,
    "repeated" => gaps.pass_was_repeated,
    "shifted" => gaps.shifted, "guessed" => gaps.has_guessed, "last_guessed" => gaps.ends_in_a_guess,
    "shuffled" => gaps.is_shuffled, "offsets" => gaps.offset_counts_records, "cache" => gaps.met_a_cache,
    "stateful" => gaps.is_stateful, "lost" => gaps.lost_a_reply, "head_looks" => gaps.looks_at_the_head,
    "head" => gaps.head_is_proved, "ties" => gaps.included_keys, "stride" => gaps.stride_is_sound,
    "rounds" => gaps.rounds_offsets,

    "sign" => end.sign, "confirmed" => end.is_confirmed, "path" => end.next_path,
    "hidden_next" => end.next_may_be_hidden, "size_agrees" => end.other_size_agrees,
    "no_size" => end.other_size_is_impossible, "flag" => end.flag_works, "written" => end.takes_our_tokens, "idle" => end.was_idle,
    "tail" => end.tail, "look_at" => end.look_at, "looks" => end.looks, "confirmed_last" => end.confirmed_last,
    "lone" => end.lone_page, "thinned" => end.is_thinned, "promise" => end.promise,

    "least" => count.smallest, "first" => count.first, "latest" => count.latest, "named" => count.named,
    "most" => count.largest, "unnamed" => count.unnamed, "counts_down" => count.counts_down,
    "paged" => count.had_a_page, "reach" => count.reach, "spare" => count.spare, "hidden" => count.hidden,
    "passed" => count.places_passed, "slack" => count.slack, "served" => count.served, "places" => count.places,
    "unreached" => count.is_unreached, "stops_short" => count.stops_short, "changed" => count.has_changed,
    "rereading" => count.is_rereading, "reread" => count.head_was_reread, "exceeded" => count.exceeded,

    "ids" => identity.ids, "revisions" => identity.revisions, "rewritten" => identity.rewritten,
    "clashes" => identity.clashes, "lacks_ids" => identity.lacks_ids, "copies" => identity.has_copies,
    "restless" => identity.restless_pages, "heads" => identity.strange_heads,
    "page" => identity.last_page, "same" => identity.same_pages, "unordered" => identity.ignores_field_order,
});

stored_form!(Union {
    "doubts" => doubts.raised, "ids" => facts.ids, "duplicates" => facts.duplicates, "revised" => facts.revised,
    "least" => facts.smallest_total, "most" => facts.largest_total, "checks" => facts.checks,
    "assumptions" => facts.assumptions, "caveats" => facts.caveats, "positional" => facts.is_positional,
    "lacks_ids" => facts.lacks_ids, "parted_steps" => facts.parted_steps, "recounting" => facts.is_recounting,
    "lone_pages" => facts.has_lone_pages, "next_links" => facts.has_next_links, "ended" => facts.has_ended,
    "inherited" => facts.is_inherited,
});

/// The first release did not say what a doubt was about.
fn inherited_doubts(state: &Value) -> impl Iterator<Item = (Obligation, Reason)> {
    let doubts: Vec<Reason> = field(state, "/evidence/doubts");
    doubts.into_iter().flat_map(|reason| Obligation::ALL.map(|obligation| (obligation, reason)))
}

impl Judge {
    pub fn restore(query: Rc<Query>, stored: &Value) -> Option<Self> {
        Self::blank(query).with_stored(stored)
    }

    /// From the state of version 1, which has no exchanges to judge. Its pages are taken on trust.
    pub fn inherit(query: Rc<Query>, state: &Value) -> Self {
        let mut judge = Self::blank(query);
        judge.doubts.raised.extend(inherited_doubts(state));
        judge.reads = field(state, "/reads");
        judge.inherited = judge.reads;
        (judge.forgetful, judge.widest) = (field(state, "/forgetful"), field(state, "/widest"));
        judge.hides_positions = field(state, "/positional");
        judge.honours_sizes = field(state, "/overlap/size_honoured");
        judge.pages.list_name = field(state, "/list_name");
        judge.pages.bookmark = field(state, "/evidence/bookmark");
        let session = &mut judge.session;
        (session.values, session.version) =
            (field(state, "/session/values"), field(state, "/snapshot_version"));
        (session.is_open, session.was_refused) =
            (field(state, "/session/open"), field(state, "/session/refused"));
        session.is_snapshot = field(state, "/evidence/snapshot");
        let identity = &mut judge.identity;
        (identity.ids, identity.revisions) =
            (field(state, "/evidence/ids"), field(state, "/evidence/counts/revised"));
        (identity.clashes, identity.has_copies) =
            (field(state, "/evidence/id_clash"), field(state, "/twins"));
        identity.lacks_ids = field(state, "/evidence/has_records_without_id");
        identity.restless_pages = field(state, "/restless_pages");
        let count = &mut judge.count;
        (count.named, count.largest) =
            (field(state, "/evidence/smallest_total"), field(state, "/evidence/approximate_total"));
        (count.smallest, count.first) = (count.named, count.named);
        judge.end.next_may_be_hidden = field(state, "/next_may_be_hidden");
        judge.end.next_path = match state["proof"].as_str() {
            Some("continued") => NextPath::Works,
            Some("resolved") => NextPath::Null,
            _ => NextPath::Unseen,
        };
        judge.end.sign = field::<Option<Sign>>(state, "/evidence/end");
        if judge.reads > 0 {
            judge.inherit_pass(state);
        }
        if state["phase"] == "ended" && state["evidence"]["halted"].is_null() {
            // A walk that had finished keeps its verdict.
            (judge.end.is_confirmed, judge.is_inherited_whole) = (true, judge.end.sign.is_some());
        }
        judge
    }

    fn inherit_pass(&mut self, state: &Value) {
        let configured = self.query.spec.paging.first();
        let is_unchecked = state["phase"].get("check_first").is_some() || state["first"] == "trying_other";
        let origin = if state["first"] == "other" { 1 - configured } else { configured };
        self.start.found =
            Some(origin).filter(|_| self.query.spec.paging.counts_positions() && !is_unchecked);
        (self.pass.began, self.pass.rows) =
            (field(state, "/pass/began"), field(state, "/pass/trail/records"));
        let numbered = state.pointer("/slot/index").and_then(Value::as_u64);
        let numbered =
            numbered.map(|index| Place::Number { number: origin + index, size: field(state, "/slot/size") });
        let token = field::<Option<Token>>(state, "/token").map(Place::Token);
        let gaps = &mut self.gaps;
        (gaps.anchor, gaps.trail_is_broken) = (Some(field(state, "/pass/anchor")), true);
        (gaps.is_stateful, gaps.lost_a_reply) = (field(state, "/stateful"), field(state, "/lost_a_reply"));
        (gaps.shifted, gaps.has_guessed) =
            (field(state, "/overlap/shifted"), field(state, "/pass/matched_by_content"));
        if state["overlap"].is_object() {
            let frontier = field(state, "/overlap/frontier");
            gaps.frontier = gaps.anchor.map(|anchor| (field(state, "/overlap/tail"), frontier, anchor));
            self.count.reach = frontier;
        } else {
            self.pass.next = token.or(numbered);
            self.end.look_at = self.pass.next.clone().filter(|next| matches!(next, Place::Number { .. }));
            self.count.reach = self.pass.rows;
        }
    }
}

impl Union {
    pub fn restore(query: Rc<Query>, stored: &Value) -> Option<Self> {
        Self::new(query).with_stored(stored)
    }

    /// As `Judge::inherit`.
    pub fn inherit(query: Rc<Query>, state: &Value) -> Self {
        let mut union = Self::new(query);
        union.doubts.raised.extend(inherited_doubts(state));
        let facts = &mut union.facts;
        (facts.ids, facts.lacks_ids) =
            (field(state, "/evidence/ids"), field(state, "/evidence/has_records_without_id"));
        facts.smallest_total = field(state, "/evidence/smallest_total");
        facts.largest_total = field(state, "/evidence/approximate_total");
        facts.checks = field(state, "/evidence/checks");
        (facts.is_positional, facts.is_recounting) =
            (field(state, "/positional"), field(state, "/recounted"));
        facts.parted_steps = field(state, "/evidence/parted_steps");
        (facts.has_ended, facts.is_inherited) = (state["evidence"]["end"].is_string(), true);
        union
    }
}
