//! Input: a line that picks a stopped walk, then one edit of its checkpoint a line (see `forge::edit`).
//! An edit applies to the last frame's content, or after `!`, to the sealed text of a frame.

use crate::host::{Host, KEY};
use crate::{api, forge};
use lastpage_guest::collect;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

thread_local! {
    static STOPPED: RefCell<BTreeMap<(String, u8), Host>> = RefCell::default();
}

fn walk(host: &mut Host, source: &str, most_records: u8) -> Value {
    let options = json!({"checkpoint": true, "key": KEY, "max_pages": 30, "max_records": most_records});
    host.run(|platform| collect(platform, source, &options.to_string()), api::answer)
}

pub fn fuzz(input: &str) {
    let mut lines = input.split('\n');
    let Some(&[paging, stop, ..]) = lines.next().map(str::as_bytes) else { return };
    let (source, stop) = (api::source(paging), 1 + stop % 16);
    let mut host = STOPPED.with_borrow_mut(|stopped| {
        let start = || {
            let mut host = Host::new();
            walk(&mut host, &source, stop);
            host
        };
        stopped.entry((source.clone(), stop)).or_insert_with(start).fork()
    });
    let key = |frame: usize| format!("checkpoint/{frame}");
    let (frames, intact) = (host.store.len(), host.store.clone());
    let (damage, edits): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with('!'));
    if !edits.is_empty() {
        let last = key(frames - 1);
        let mut content = forge::open(&last, &host.store[&last]);
        edits.iter().for_each(|edit| forge::edit(&mut content, edit));
        host.store.insert(last.clone(), forge::close(&last, &content));
        host.forged = true;
    }
    for edit in damage {
        let sealed = host.store.get_mut(&key(edit.len() % frames)).expect("frames have no gaps");
        let mut bytes = std::mem::take(sealed).into_bytes();
        forge::edit(&mut bytes, &edit[1..]);
        *sealed = String::from_utf8_lossy(&bytes).into();
    }
    let is_damaged = host.store != intact;
    let result = walk(&mut host, &source, 100);
    match (host.forged, is_damaged) {
        (true, _) => {}
        (false, true) => assert_eq!(result["error"]["code"], "bad_checkpoint", "{result}"),
        (false, false) => {
            assert_eq!(result["complete"], true, "{result}");
            assert_eq!([host.records.len(), BTreeSet::from_iter(&host.records).len()], [api::RECORDS; 2]);
        }
    }
}
