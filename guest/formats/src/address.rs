//! URLs whose query stays as it was written. A URL library would re-encode it, and providers
//! sign their links.

use crate::prelude::*;
use core::fmt;
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::{Host, Url};

/// What HTTP cannot carry in a query.
const UNSENDABLE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>');
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// OData spells its parameters with a bare dollar.
const RESERVED_IN_NAMES: &AsciiSet = &RESERVED.remove(b'$');

#[derive(Debug, Clone, PartialEq)]
pub struct Address {
    base: Url,
    query: Option<String>,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, url::ParseError> {
        let (base, query) = split(text);
        Ok(Self { base: Url::parse(base)?, query })
    }

    /// Resolves a link found in the response from this address.
    pub fn join(&self, link: &str) -> Result<Self, url::ParseError> {
        let (base, query) = split(link);
        let inherited = self.query.clone().filter(|_| base.is_empty());
        Ok(Self { base: self.base.join(base)?, query: query.or(inherited) })
    }

    /// This address with the query of `link`.
    pub fn with_query_of(&self, link: &str) -> Self {
        Self { base: self.base.clone(), query: split(link).1 }
    }

    pub fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    pub fn is_http(&self) -> bool {
        matches!(self.base.scheme(), "http" | "https")
    }

    /// Whether what is sent here is safe from others on the network: it is encrypted, or stays on this machine.
    pub fn is_private(&self) -> bool {
        let is_loopback = match self.base.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        self.base.scheme() == "https" || self.is_http() && is_loopback
    }

    pub fn has_login(&self) -> bool {
        !self.base.username().is_empty() || self.base.password().is_some()
    }

    pub fn path(&self) -> &str {
        self.base.path()
    }

    fn parts(&self) -> impl Iterator<Item = &str> {
        self.query.iter().flat_map(|query| query.split('&')).filter(|part| !part.is_empty())
    }

    /// The query's names and values, decoded.
    pub fn pairs(&self) -> impl Iterator<Item = (String, String)> {
        self.parts().map(pair)
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.pairs().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// Replaces or removes one parameter, and leaves the others byte for byte.
    pub fn set(&mut self, name: &str, value: Option<&str>) {
        self.keep(|other, _| other != name);
        value.into_iter().for_each(|value| self.add(name, value));
    }

    /// Removes one value of a parameter, which may have others.
    pub fn remove(&mut self, name: &str, value: &str) {
        self.keep(|other, own| (other, own) != (name, value));
    }

    pub fn add(&mut self, name: &str, value: &str) {
        let added = format!("{}={}", utf8_percent_encode(name, RESERVED_IN_NAMES), escape(value));
        self.query = Some(self.parts().chain([added.as_str()]).collect::<Vec<_>>().join("&"));
    }

    fn keep(&mut self, is_kept: impl Fn(&str, &str) -> bool) {
        let is_kept = |part: &&str| matches!(pair(part), (name, value) if is_kept(&name, &value));
        let parts: Vec<&str> = self.parts().filter(is_kept).collect();
        self.query = Some(parts.join("&")).filter(|query| !query.is_empty());
    }

    pub fn set_path(&mut self, path: &str) {
        self.base.set_path(path);
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.base.as_str())?;
        self.query.iter().try_for_each(|query| write!(formatter, "?{query}"))
    }
}

/// The decoded query of a link, which may be relative.
pub fn pairs_of(link: &str) -> Vec<(String, String)> {
    split(link).1.iter().flat_map(|query| query.split('&')).map(pair).collect()
}

/// For messages: a link's query may hold a token.
pub fn without_query(link: &str) -> String {
    crate::suggest::excerpt(link.split('?').next().unwrap_or(""), 200)
}

/// Makes any text one path segment or one query value.
pub fn escape(text: &str) -> String {
    escape_bytes(text.as_bytes())
}

pub fn escape_bytes(bytes: &[u8]) -> String {
    percent_encoding::percent_encode(bytes, RESERVED).to_string()
}

pub fn unescape(text: &str) -> String {
    percent_decode_str(text).decode_utf8().map_or_else(|_| text.into(), Into::into)
}

/// As `unescape`, with `+` for a space.
pub fn unescape_form(text: &str) -> String {
    unescape(&text.replace('+', " "))
}

fn pair(part: &str) -> (String, String) {
    let (name, value) = part.split_once('=').unwrap_or((part, ""));
    (unescape_form(name), unescape_form(value))
}

fn split(text: &str) -> (&str, Option<String>) {
    let sent = text.trim().split('#').next().unwrap_or("");
    match sent.split_once('?') {
        Some((base, query)) => (base, Some(utf8_percent_encode(query, UNSENDABLE).to_string())),
        None => (sent, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_keep_their_query() {
        let base = Address::parse("http://api.test/v2/things?a=1").unwrap();
        for (link, resolved) in [
            ("?%24t=%2bR+x&q='a'&p[x]=1&flag", "http://api.test/v2/things?%24t=%2bR+x&q='a'&p[x]=1&flag"),
            ("../v3/x?b=é f#part", "http://api.test/v3/x?b=%C3%A9%20f"),
            ("//other.test", "http://other.test/"),
        ] {
            assert_eq!(base.join(link).unwrap().to_string(), resolved);
        }
    }

    #[test]
    fn set_escapes_once_and_touches_nothing_else() {
        let mut address = Address::parse("http://api.test/?x=%2b&page%5Bsize%5D=1&y").unwrap();
        address.set("page[size]", Some("+/= &"));
        assert_eq!(address.to_string(), "http://api.test/?x=%2b&y&page%5Bsize%5D=%2B%2F%3D%20%26");
    }
}
