//! Lets one thread stop what another is running.

use std::sync::Arc;

/// Stops a walk or a server from another thread, or from a signal's handler.
#[derive(Clone)]
pub struct StopHandle(Arc<dyn Fn() + Send + Sync>);

impl StopHandle {
    pub(crate) fn new(stop: impl Fn() + Send + Sync + 'static) -> Self {
        Self(Arc::new(stop))
    }

    /// Returns at once. A walk then ends with the reason `cancelled`, and a server returns.
    pub fn stop(&self) {
        (self.0)()
    }
}
