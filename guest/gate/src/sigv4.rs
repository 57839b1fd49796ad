//! AWS Signature Version 4. The AWS crates need `std`.

use crate::digest::{hex, mac, sha256};
use crate::message::Request;
use lastpage_formats::address::{escape, escape_bytes};
use lastpage_formats::prelude::*;
use lastpage_formats::sort_by;
use lastpage_formats::time::timestamp;
use percent_encoding::percent_decode_str;

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const PAYLOAD_HEADER: &str = "X-Amz-Content-Sha256";

pub struct Aws {
    pub key_id: String,
    pub secret: String,
    pub session_token: Option<String>,
    pub service: String,
    pub region: String,
}

impl Aws {
    pub fn sign(&self, request: &mut Request, now_ms: u64) {
        let instant = timestamp(now_ms).replace(['-', ':'], "");
        // A body that is not text comes as its hash alone.
        let payload = match request.header(PAYLOAD_HEADER) {
            Some(given) => given.into(),
            None => hex(&sha256(request.body.as_deref().unwrap_or(""))),
        };
        let is_s3 = self.service.starts_with("s3");
        request.set_header("X-Amz-Date", &instant);
        if is_s3 {
            request.set_header(PAYLOAD_HEADER, &payload);
        }
        if let Some(token) = &self.session_token {
            request.set_header("X-Amz-Security-Token", token);
        }

        let rest = request.url.split_once("://").map_or("", |(_, rest)| rest);
        let (authority, target) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let path = if is_s3 { path.into() } else { canonical_path(path) };
        let headers = signed_headers(request, authority);
        let names = headers.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(";");
        let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
        let canonical = [&request.method, &path, &canonical_query(query), &lines, &names, &payload];
        let digest = hex(&sha256(&canonical.map(String::as_str).join("\n")));

        let scope = [&instant[..8], &self.region, &self.service, "aws4_request"];
        let first_key = format!("AWS4{}", self.secret).into_bytes();
        let key = scope.iter().fold(first_key, |key, part| mac(&key, part).into());
        let scope = scope.join("/");
        let signature = hex(&mac(&key, &[ALGORITHM, &instant, &scope, &digest].join("\n")));
        let proof =
            format!("Credential={}/{scope}, SignedHeaders={names}, Signature={signature}", self.key_id);
        request.set_header("Authorization", &format!("{ALGORITHM} {proof}"));
    }
}

/// Only those that AWS requires, since a runtime or a proxy may change the others.
fn signed_headers(request: &Request, authority: &str) -> Vec<(String, String)> {
    let mut signed = vec![("host".to_owned(), request.header("host").unwrap_or(authority).to_owned())];
    for (name, value) in &request.headers {
        let (name, words) = (name.to_ascii_lowercase(), value.split_ascii_whitespace().collect::<Vec<_>>());
        if !(name.starts_with("x-amz-") || name == "content-type") {
            continue;
        }
        match signed.iter_mut().find(|(known, _)| *known == name) {
            Some((_, values)) => values.extend([",", &words.join(" ")]),
            None => signed.push((name, words.join(" "))),
        }
    }
    sort_by(&mut signed, &Ord::cmp);
    signed
}

/// Every service but S3 drops empty segments, and escapes the escaped path once more.
fn canonical_path(path: &str) -> String {
    let segments = path.split('/').filter(|segment| !segment.is_empty());
    let canonical: String = segments.map(|segment| format!("/{}", escape(segment))).collect();
    if path.ends_with('/') { canonical + "/" } else { canonical }
}

fn canonical_query(query: &str) -> String {
    let respell = |text: &str| escape_bytes(&percent_decode_str(&text.replace('+', " ")).collect::<Vec<_>>());
    let pairs = query.split('&').filter(|part| !part.is_empty());
    let pairs = pairs.map(|part| part.split_once('=').unwrap_or((part, "")));
    let mut pairs: Vec<_> = pairs.map(|(name, value)| (respell(name), respell(value))).collect();
    sort_by(&mut pairs, &Ord::cmp);
    pairs.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("&")
}
