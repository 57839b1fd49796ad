//! An honest API with a few records, and a source for each way to page through it.

use crate::host::{ORIGIN, ok};
use lastpage_guest::{Request, Response};
use serde_json::{Value, json};
use url::Url;

pub const RECORDS: usize = 14;
const PAGE: usize = 5;

const PAGINGS: [&str; 8] = [
    r#"paging = { style = "cursor", next = "next", param = "after", on_stale = "restart" }"#,
    r#"paging = { style = "link", reorders = true }"#,
    r#"paging = { style = "keyset", next = "id", param = "after" }"#,
    r#"paging = { style = "offset", param = "offset", size_param = "size", size = 5 }"#,
    r#"paging = { style = "page", param = "page", size_param = "size", size = 5 }"#,
    r#"id = []
       paging = { style = "page", param = "page" }"#,
    r#"method = "POST"
       paging = { style = "cursor", next = "next", param = "after", in = "body" }
       [session]
       headers = { Session = "${total}" }
       open = [{ url = "open", keep = { total = "total" } }]
       close = { method = "DELETE", needs = "total" }"#,
    r#"query = { part = "${value}" }
       paging = { style = "cursor", next = "next", param = "after" }
       partitions = { values = ["a", "b"] }"#,
];

pub fn source(choice: u8) -> String {
    let paging = PAGINGS[usize::from(choice) % PAGINGS.len()];
    format!("url = '{ORIGIN}/things'\nrecords = 'data'\ntotal = 'total'\nparams.state = {{}}\n{paging}")
}

pub fn answer(request: &Request) -> Response {
    let url = Url::parse(&request.url).ok();
    let body: Value =
        request.body.as_ref().and_then(|body| serde_json::from_str(body).ok()).unwrap_or_default();
    let number = |name: &str| {
        let in_query = url.iter().flat_map(Url::query_pairs).find(|(key, _)| key == name);
        let text = in_query.map(|(_, value)| value.into_owned()).or(body[name].as_str().map(Into::into))?;
        text.parse::<u32>().ok().map(|number| number as usize)
    };
    let size = number("size").unwrap_or(PAGE).min(PAGE);
    let by_page = number("page").map(|page| page.saturating_sub(1) * size);
    let start = number("after").or(number("offset")).or(by_page).unwrap_or(0);
    let end = RECORDS.min(start + size);
    let record = |id| json!({"id": id, "state": if id % 3 == 0 { "open" } else { "shut" }, "at": "2026-01-05", "tags": ["a", id]});
    let next = (end < RECORDS).then(|| end.to_string());
    let link = next.iter().map(|next| ("Link".into(), format!("<?after={next}>; rel=next")));
    let page = json!({"data": Vec::from_iter((start + 1..=end).map(record)), "next": next, "total": RECORDS});
    Response { headers: link.collect(), ..ok(page.to_string()) }
}
