//! Which proxy, if any, the environment names for an origin.

use hyper_util::client::proxy::matcher::Matcher;
use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

/// The first proxy variable that is set serves both schemes.
pub fn for_origin(origin: &str) -> Option<Proxy> {
    let list = ["NO_PROXY", "no_proxy"].iter().find_map(|name| std::env::var(name).ok()).unwrap_or_default();
    let entries: Vec<_> = list.split([',', ' ', '\t', '\n']).filter(|entry| !entry.is_empty()).collect();
    Proxy::try_from_env().filter(|_| !origin.parse().is_ok_and(|uri| is_exempt(&uri, &entries)))
}

fn is_exempt(uri: &Uri, entries: &[&str]) -> bool {
    // hyper-util has curl's rules: a name stands for its subdomains too, and a range for its addresses.
    let names: Vec<_> = entries.iter().map(|entry| entry.trim_end_matches('.')).collect();
    let as_in_curl = Matcher::builder().all("http://proxy.invalid").no(names.join(",")).build();
    // ureq has wildcards, as in `*.example.com` and `10.1.*`. That one may also be written `10.1.`.
    let wildcards = entries.iter().fold(Proxy::builder(ProxyProtocol::Http), |list, entry| {
        list.no_proxy(&if entry.ends_with('.') { format!("{entry}*") } else { (*entry).into() })
    });
    as_in_curl.intercept(uri).is_none() || wildcards.build().is_ok_and(|list| list.is_no_proxy(uri))
}
