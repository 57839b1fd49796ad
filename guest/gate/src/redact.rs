//! Takes secrets out of what an API sends, and puts them back into the links and cursors that held them.

use crate::message::{Request, Response};
use lastpage_formats::address::escape;
use lastpage_formats::mark::{self, BEFORE_TAG, MARK};
use lastpage_formats::prelude::*;
use lastpage_formats::to_json;

/// A shorter secret may turn up by chance inside any word or number.
pub const DISTINCTIVE: usize = 8;
/// A shorter secret that is all letters may be an ordinary word, such as `postgres`.
const LONGER_THAN_A_WORD: usize = 16;
/// A command that gives a new token every two minutes reaches this in a week.
const MOST_SECRETS: usize = 5000;
/// A client that signs each request adds a new secret each time.
const MOST_LEARNED: usize = 16;
const LONGEST_NEEDLE: usize = 32;

/// What a secret is to the credential. A mark is turned back into the newest secret of its role.
/// The numbers are part of marks, which are stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Token = 0,
    Password = 1,
    /// A user name and password in base64, which is never an ordinary word.
    Login = 2,
    /// The first of the secrets that a user's own client adds, and the others.
    Learned = 3,
    AlsoLearned = 4,
    /// A signing key, a client secret or a refresh token: it is hidden, and never sent to the API.
    Private = 15,
}

struct Secret {
    text: String,
    role: Role,
}

pub struct Redactor {
    /// The newest is last.
    secrets: Vec<Secret>,
    /// All of a mark's tag but its last digit, which is the role.
    /// None if a secret is never to be put back.
    tag: Option<String>,
}

impl Redactor {
    pub fn new(tag: Option<String>) -> Self {
        Self { secrets: Vec::new(), tag }
    }

    pub fn add(&mut self, text: &str, role: Role) {
        let is_learned = |role| matches!(role, Role::Learned | Role::AlsoLearned);
        let is_known = |secret: &Secret| secret.text == text && !is_learned(secret.role);
        if text.is_empty() || is_learned(role) && self.secrets.iter().any(is_known) {
            return;
        }
        self.secrets.retain(|secret| secret.text != text);
        let most = if is_learned(role) { MOST_LEARNED } else { MOST_SECRETS };
        let mut alike = self.secrets.iter().enumerate().filter(|(_, secret)| secret.role == role);
        if let Some((oldest, _)) = alike.next().filter(|_| alike.count() + 1 >= most) {
            self.secrets.remove(oldest);
        }
        self.secrets.push(Secret { text: text.into(), role });
    }

    /// It is hidden, but a mark never turns into it.
    pub fn add_earlier_token(&mut self, text: &str) {
        if !text.is_empty() && self.secrets.iter().all(|secret| secret.text != text) {
            self.secrets.insert(0, Secret { text: text.into(), role: Role::Token });
        }
    }

    pub fn mark(&self, role: Role) -> String {
        match self.tag.as_ref().filter(|_| role != Role::Private) {
            Some(tag) => format!("{BEFORE_TAG}{tag}{:x}", role as u8),
            None => MARK.into(),
        }
    }

    pub fn newest(&self, role: Role) -> Option<&str> {
        self.secrets.iter().rfind(|secret| secret.role == role).map(|secret| secret.text.as_str())
    }

    /// Every spelling of a secret holds its needle, since letters and digits are never escaped.
    pub fn needles(&self) -> Vec<String> {
        let mut needles = Vec::new();
        for secret in &self.secrets {
            let runs = secret.text.split(|character: char| !character.is_ascii_alphanumeric());
            let run = runs.max_by_key(|run| run.len()).unwrap_or("");
            let needle = run[run.len().saturating_sub(LONGEST_NEEDLE)..].to_owned();
            if !needles.contains(&needle) {
                needles.push(needle);
            }
        }
        needles
    }

    pub fn redact(&self, mut response: Response) -> Response {
        let is_error = !(200..300).contains(&response.status);
        let headers = response.headers.iter_mut().map(|(_, value)| (value, false));
        let mut has_changed = false;
        for (text, is_error) in headers.chain(response.body.as_mut().map(|body| (body, is_error))) {
            if let Some(hidden) = self.replaced(text, is_error) {
                (*text, has_changed) = (hidden, true);
            }
        }
        response.headers.extend(has_changed.then(|| (mark::HEADER.into(), "true".into())));
        response
    }

    pub fn hide(&self, message: &str) -> String {
        self.replaced(message, true).unwrap_or_else(|| message.into())
    }

    /// None if no secret is there. An error leads to no further request, so its marks need no tag.
    fn replaced(&self, text: &str, is_error: bool) -> Option<String> {
        let (bytes, mut may_start) = (text.as_bytes(), [false; 256]);
        for first in self.secrets.iter().filter_map(|secret| secret.text.bytes().next()) {
            let escapes: &[u8] = if first.is_ascii_alphanumeric() { b"" } else { b"%\\&+" };
            escapes.iter().chain([&first]).for_each(|byte| may_start[usize::from(*byte)] = true);
        }
        let (mut hidden, mut copied) = (String::new(), 0);
        for (at, byte) in bytes.iter().enumerate() {
            if !may_start[usize::from(*byte)] || at < copied {
                continue;
            }
            let found =
                self.secrets.iter().filter_map(|secret| Some((secret.end(bytes, at, is_error)?, secret)));
            if let Some((end, Secret { role, .. })) = found.max_by_key(|(end, _)| *end) {
                let mark = if is_error { MARK.into() } else { self.mark(*role) };
                hidden.extend([&text[copied..at], &mark]);
                copied = end;
            }
        }
        (copied > 0).then(|| hidden + &text[copied..])
    }

    pub fn restore(&self, request: &mut Request) {
        let put_back = |text: &mut String, spell: fn(&str) -> String| {
            *text = mark::replace(text, &|tag| {
                let number: u8 = tag.strip_prefix(self.tag.as_ref()?)?.parse().ok()?;
                let sent = [Role::Token, Role::Password, Role::Login, Role::Learned, Role::AlsoLearned];
                let role = sent.into_iter().find(|role| *role as u8 == number)?;
                // State from before marks had roles calls every secret a token.
                let learned = || self.newest(Role::Learned).filter(|_| role == Role::Token);
                self.newest(role).or_else(learned).map(spell)
            });
        };
        let in_body: fn(&str) -> String = match request.header("content-type").unwrap_or("json") {
            kind if kind.contains("urlencoded") => escape,
            kind if kind.contains("json") => inside_json,
            _ => str::to_owned,
        };
        put_back(&mut request.url, escape);
        request.headers.iter_mut().for_each(|(_, value)| put_back(value, str::to_owned));
        request.body.iter_mut().for_each(|body| put_back(body, in_body));
    }
}

fn inside_json(text: &str) -> String {
    let quoted = to_json(text);
    quoted[1..quoted.len() - 1].into()
}

impl Secret {
    /// Where the secret ends, if it starts here. One that may be ordinary text counts in an error
    /// only as a whole word, and elsewhere only as a parameter's value, so that records stay as they are.
    fn end(&self, text: &[u8], start: usize, is_error: bool) -> Option<usize> {
        let end = spelled_until(&self.text, text, start)?;
        let in_word =
            |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
        let (before, length) = (text[..start].last(), self.text.chars().count());
        let is_a_word = length < LONGER_THAN_A_WORD && self.text.chars().all(char::is_alphabetic);
        let is_distinctive = self.role == Role::Login || length >= DISTINCTIVE && (is_error || !is_a_word);
        // Some JSON writers escape every `=`.
        let is_a_value = before == Some(&b'=') || text[..start].ends_with(b"\\u003d");
        let stands_alone = !in_word(text.get(end)) && (is_a_value || is_error && !in_word(before));
        (is_distinctive || stands_alone).then_some(end)
    }
}

/// The end of the longest spelling of `secret` that starts here. It follows every reading at once,
/// since `%25` may be one character or three.
fn spelled_until(secret: &str, text: &[u8], start: usize) -> Option<usize> {
    let mut plain = 0;
    for byte in secret.bytes().take_while(u8::is_ascii_alphanumeric) {
        if text.get(start + plain) != Some(&byte) {
            return None;
        }
        plain += 1;
    }
    let mut places = vec![start + plain];
    for character in secret[plain..].chars() {
        let mut next = Vec::new();
        for at in places {
            spellings(character, &text[at..], &mut |length| {
                if !next.contains(&(at + length)) {
                    next.push(at + length);
                }
            });
        }
        if next.is_empty() {
            return None;
        }
        places = next;
    }
    places.into_iter().max()
}

/// Gives `found` the length of each way in which `text` starts with the character: plain,
/// percent-encoded once or twice, or escaped as in JSON or XML.
fn spellings(character: char, text: &[u8], found: &mut dyn FnMut(usize)) {
    let mut buffer = [0; 4];
    let plain = character.encode_utf8(&mut buffer).as_bytes();
    if text.starts_with(plain) {
        found(plain.len());
    }
    if character.is_ascii_alphanumeric() {
        return;
    }
    let code = u32::from(character);
    let percent = |start: &str| plain.iter().map(|byte| format!("{start}{byte:02x}")).collect();
    let named = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&apos;")];
    let forms: Vec<String> = match text.first() {
        Some(b'+') if character == ' ' => vec!["+".into()],
        Some(b'%') => vec![percent("%"), percent("%25")],
        Some(b'\\') => {
            let units =
                character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
            vec![format!("\\{character}"), units]
        }
        Some(b'&') => {
            let name = named.iter().find(|(plain, _)| *plain == character).map(|(_, name)| (*name).into());
            [format!("&#x{code:x};"), format!("&#{code};")].into_iter().chain(name).collect()
        }
        _ => return,
    };
    for form in forms {
        if text.get(..form.len()).is_some_and(|start| start.eq_ignore_ascii_case(form.as_bytes())) {
            found(form.len());
        }
    }
}
