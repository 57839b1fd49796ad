//! Input: a line that picks an `auth` and what to do with it; a secret; an edit of the token cache (see
//! `forge::edit`); then the authorization server's replies (see `Replies`), in which `ECHO` stands for
//! the secret. The replies also serve as the text around a secret that an API echoes.

use crate::forge;
use crate::host::{KEY, ORIGIN, assert_json};
use crate::replies::Replies;
use lastpage_gate::{Answer, Credential, Need, Platform, Request, Response, Task};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use url::{Host, Url};

/// Every secret has this in its middle. No spelling changes it, so a search for it finds any leak.
const CORE: &str = "Qx7Kp2Vm9Wz4Rt6Y";
const MOST_NEEDS: usize = 60;
const PLATFORM: Platform = Platform { wall_ms: || 1_767_225_600_000, random: |bytes| bytes.fill(0) };

const AUTHS: [&str; 8] = [
    r#"{"type": "oauth2", "client_id": "c", "env": "S", "issuer": "https://id.test/a"}"#,
    r#"{"type": "oauth2", "client_id": "c", "refresh_env": "S", "issuer": "https://id.test/a"}"#,
    r#"{"type": "oauth2", "client_id": "c", "env": "S", "token_url": "https://id.test/t", "exchange": true}"#,
    r#"{"type": "bearer", "command": ["token"]}"#,
    r#"{"type": "query", "name": "key", "env": "S"}"#,
    r#"{"type": "header", "name": "Key", "prefix": "k ", "env": "S"}"#,
    r#"{"type": "basic", "username": "u", "env": "S"}"#,
    r#"{"type": "sigv4", "service": "s3", "region": "r"}"#,
];

/// What a host has that the gate may ask for.
struct Holder<'i> {
    secret: String,
    replies: Replies<'i>,
    cache: BTreeMap<String, String>,
    locked: String,
}

pub fn fuzz(input: &str) {
    let parts: Vec<_> = input.splitn(4, '\n').collect();
    let [choices, around, edit, texts] = parts[..] else { return };
    let &[auth, action, ref spellings @ ..] = choices.as_bytes() else { return };
    if input.contains(&CORE[..4]) {
        return;
    }
    let (start, end) = around.split_once('|').unwrap_or(("", around));
    let secret = format!("{start}{CORE}{end}").trim().to_owned();
    let echoing = texts.replace("ECHO", &spelled(&secret, b"e"));
    let replies = Replies::new(&echoing);
    let mut holder = Holder { secret, replies, cache: BTreeMap::new(), locked: String::new() };
    let auth: Value = serde_json::from_str(AUTHS[usize::from(auth) % AUTHS.len()]).expect("a table");
    let settings = json!({"origin": ORIGIN, "auth": auth, "key": KEY}).to_string();
    let open = || Credential::open(PLATFORM, &settings).expect("valid settings");
    let first = open();
    if action % 4 >= 2 {
        holder.run(first.login(action % 4 == 3));
    }
    let Some(standing) = holder.run(first.renew()) else { return };
    check_redaction(&first, &spelled(&holder.secret, spellings), texts);
    if let Some(token) = standing["header"][1].as_str().and_then(|value| value.strip_prefix("Bearer ")) {
        assert!(!token.contains(char::is_control), "a header would split: {token:?}");
        assert!(token.len() < 32 || !first.hide(token).contains(token), "the server's token is shown");
    }
    if auth["type"] == "query" {
        check_restored(&first, &holder.secret, spellings);
    }
    if action % 2 == 1 && first.refused(1, 0) {
        holder.run(first.renew());
    }
    for entry in holder.cache.values_mut().filter(|_| !edit.is_empty()) {
        let mut bytes = std::mem::take(entry).into_bytes();
        forge::edit(&mut bytes, edit);
        *entry = String::from_utf8_lossy(&bytes).into();
    }
    holder.run(open().renew());
}

impl Holder<'_> {
    /// None if the task fails, or if it is a login that would wait for its user for ever.
    fn run(&mut self, mut task: Task) -> Option<Value> {
        let mut answer = Answer::Text(None);
        for _ in 0..MOST_NEEDS {
            answer = match task.advance(answer) {
                Need::Ask(kind, detail) => Answer::Text(self.answer(kind, detail)),
                Need::Fetch(request) => Answer::Response(self.fetch(request)),
                Need::Done(Ok(result)) => {
                    assert_json(&result);
                    return serde_json::from_str(&result).ok();
                }
                Need::Done(Err(failure)) => {
                    assert!(!failure.message.contains(CORE), "an error shows the secret: {failure:?}");
                    return None;
                }
            };
        }
        None
    }

    fn answer(&mut self, kind: &str, detail: String) -> Option<String> {
        match kind {
            "variable" | "command" | "caller-token" => Some(self.secret.clone()),
            "key" => Some(KEY.into()),
            "lock" | "lock-lasting" => {
                self.locked = detail;
                self.cache.get(&self.locked).cloned()
            }
            "store" => {
                assert!(!detail.contains(CORE), "the cache holds the secret");
                self.cache.insert(self.locked.clone(), detail);
                None
            }
            "listen" => Some("http://127.0.0.1:1/".into()),
            // The state is 16 random bytes, which are zeros here.
            "callback" => Some(format!("/?state={}&code=1", "A".repeat(22))),
            _ => None,
        }
    }

    fn fetch(&mut self, request: Request) -> Response {
        let Request { method, url, headers, body, timeout_ms, max_body_bytes } = request;
        // A client sends nothing to an address that it cannot read.
        if let Ok(address) = Url::parse(&url) {
            let is_loopback = match address.host() {
                Some(Host::Ipv4(address)) => address.is_loopback(),
                Some(Host::Ipv6(address)) => address.is_loopback(),
                Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
                None => false,
            };
            assert!(address.scheme() == "https" || is_loopback, "a secret goes to {url} in the clear");
        }
        let request = lastpage_guest::Request { method, url, headers, body, timeout_ms, max_body_bytes };
        let lastpage_guest::Response { status, headers, body } = self.replies.answer(&request);
        Response { status, headers, body }
    }
}

/// The secret as a URL, JSON or XML may write it. `choices` picks a way for each sign in turn.
fn spelled(secret: &str, choices: &[u8]) -> String {
    let mut choices = choices.iter().cycle();
    let spell = |character: char| -> String {
        let (plain, code) = (character.to_string(), u32::from(character));
        if character.is_ascii_alphanumeric() {
            return plain;
        }
        match choices.next().map(|choice| choice % 8) {
            Some(1) => plain.bytes().map(|byte| format!("%{byte:02X}")).collect(),
            Some(2) => plain.bytes().map(|byte| format!("%25{byte:02x}")).collect(),
            Some(3) => format!("&#{code};"),
            Some(4) => format!("&#x{code:X};"),
            Some(5) => plain.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect(),
            _ => plain,
        }
    };
    secret.chars().map(spell).collect()
}

fn check_redaction(credential: &Credential, spelled: &str, around: &str) {
    let (before, after) = around.split_once("ECHO").unwrap_or((around, ""));
    let echo = format!("{before}{spelled}{after}");
    assert!(!credential.hide(&echo).contains(CORE), "a message keeps the secret");
    // Hosts skip the gate for a reply that holds no needle.
    assert!(credential.learn(&[]).iter().any(|needle| echo.contains(needle)), "no needle finds the secret");
    for status in [200, 400] {
        let headers = vec![("Link".into(), echo.clone())];
        let Response { headers, body, .. } =
            credential.redact(Response { status, headers, body: Some(echo.clone()) });
        assert!(!headers[0].1.contains(CORE), "a header keeps the secret: {headers:?}");
        assert!(!body.as_ref().expect("a body").contains(CORE), "a body keeps the secret: {body:?}");
    }
}

/// A link that held the secret is followed with the secret in it again.
fn check_restored(credential: &Credential, secret: &str, spellings: &[u8]) {
    let body = Some(spelled(secret, spellings));
    let mark = credential.redact(Response { status: 200, headers: Vec::new(), body }).body.expect("a body");
    let (method, url) = ("GET".into(), format!("{ORIGIN}/things?echo={mark}"));
    let request = Request { method, url, headers: Vec::new(), body: None, timeout_ms: 0, max_body_bytes: 0 };
    let sent = Url::parse(&credential.sign(request).expect("a request to the origin").url).expect("a URL");
    assert!(sent.query_pairs().map(|(_, value)| value).eq([secret, secret]), "{secret:?} is sent as {sent}");
}
