//! An API that answers as the input says.

use lastpage_guest::{Request, Response};

/// Replies are parted by form feeds. Each is a body, or a status line, headers, an empty line and a body.
pub struct Replies<'i> {
    texts: Vec<&'i str>,
    asked: Vec<(String, Option<String>)>,
    /// The reply that each request got.
    pub given: Vec<&'i str>,
}

impl<'i> Replies<'i> {
    pub fn new(input: &'i str) -> Self {
        Self { texts: input.split('\x0c').collect(), asked: Vec::new(), given: Vec::new() }
    }

    /// The next reply. Once all are used, a request gets what it got before, so that a second pass can agree.
    pub fn answer(&mut self, request: &Request) -> Response {
        let asked = (request.url.clone(), request.body.clone());
        let earlier = || self.asked.iter().rposition(|other| *other == asked).map(|at| &self.given[at]);
        let text = *self.texts.get(self.given.len()).or_else(earlier).or(self.texts.last()).unwrap_or(&"");
        self.asked.push(asked);
        self.given.push(text);
        response(text)
    }
}

pub fn response(text: &str) -> Response {
    let with_head = || {
        let (head, body) = text.split_once("\n\n")?;
        let mut lines = head.split('\n');
        let status = lines.next()?.parse().ok().filter(|status| (200..1000).contains(status))?;
        // An HTTP client lets no other control character through.
        let lines = lines.filter(|line| !line.contains(|c: char| c.is_ascii_control() && c != '\t'));
        let headers = lines.filter_map(|line| line.split_once(':'));
        let headers = headers.map(|(name, value)| (name.into(), value.trim().into())).collect();
        Some(Response { status, headers, body: Some(body.into()) })
    };
    with_head().unwrap_or_else(|| crate::host::ok(text))
}
