//! ureq looks a host up before every request, on a new thread, even when it has a connection open.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

/// Short enough that a later retry finds a server that has moved.
const FRESH_FOR: Duration = Duration::from_secs(1);

/// Keeps the last answer. A client reaches one origin, or one proxy.
#[derive(Debug, Default)]
pub struct Remembering(Mutex<Option<(Uri, Instant, ResolvedSocketAddrs)>>);

impl Resolver for Remembering {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let last = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((known, since, addresses)) = &*last()
            && (known.scheme(), known.authority()) == (uri.scheme(), uri.authority())
            && since.elapsed() < FRESH_FOR
        {
            return Ok(addresses.clone());
        }
        let addresses = DefaultResolver::default().resolve(uri, config, timeout)?;
        *last() = Some((uri.clone(), Instant::now(), addresses.clone()));
        Ok(addresses)
    }
}
