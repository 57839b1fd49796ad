//! Tells which presets a response may be from. A trial then decides.

use crate::format::path::Path;
use crate::prelude::*;
use crate::walk::reply::Reply;

/// Each line is a preset, and signs that must all hold. A sign is `host=DOMAIN`, `path~TEXT`, a path
/// that the response has, or `PATH~TEXT` for one whose value holds the text.
const SIGNS: &str = include_str!("providers.txt");

/// The likeliest first, each with whether the host is the provider's own.
pub fn candidates(reply: &Reply) -> Vec<(&'static str, bool)> {
    let origin = reply.address.origin();
    let host = origin.rsplit('/').next().unwrap_or("");
    let holds = |sign: &str| {
        if let Some(domain) = sign.strip_prefix("host=") {
            return host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
        }
        match sign.split_once('~').unwrap_or((sign, "")) {
            ("path", text) => reply.address.path().contains(text),
            (path, text) => {
                let found = Path::parse(path).ok().and_then(|path| reply.find(&path));
                found.is_some_and(|value| text.is_empty() || value.text().contains(text))
            }
        }
    };
    let mut found = Vec::new();
    for (preset, signs) in SIGNS.lines().filter_map(|line| line.split_once(' ')) {
        if signs.split(' ').all(holds) && found.iter().all(|(other, _)| *other != preset) {
            found.push((preset, signs.starts_with("host=")));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::address::Address;
    use crate::run::Response;
    use crate::source::schema::Spec;
    use crate::walk::reply::Received;

    fn first_candidate(url: &str) -> Option<&'static str> {
        let (spec, response) = (Spec::default(), Response { status: 200, headers: vec![], body: None });
        let received = Received::new(&spec, Address::parse(url).unwrap(), response);
        candidates(&Reply::new(&spec, &received)).first().map(|(preset, _)| *preset)
    }

    #[test]
    fn a_host_names_its_preset() {
        assert_eq!(first_candidate("https://api.github.com/repos/a/b/issues"), Some("github"));
        assert_eq!(first_candidate("https://api.github.com/search/issues?q=a"), Some("github-search"));
        assert_eq!(first_candidate("https://acme.okta.com/api/v1/users"), Some("okta"));
        assert_eq!(first_candidate("https://notokta.com/api/v1/users"), None);
        assert_eq!(first_candidate("https://okta.com.example.org/"), None);
    }

    #[test]
    fn every_line_names_a_preset() {
        let presets: serde_json::Value = serde_json::from_str(&crate::presets()).unwrap();
        for line in SIGNS.lines() {
            assert!(presets.get(line.split(' ').next().unwrap()).is_some(), "{line}");
        }
    }
}
