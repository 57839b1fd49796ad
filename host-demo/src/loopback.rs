//! A small HTTP server on loopback, for the demo's API and for the browser's return after a login.

use axum::http::{StatusCode, Uri};
use std::io;
use std::net::SocketAddr;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

/// For the last reply to leave before the process ends.
const LAST_WAIT: Duration = Duration::from_secs(1);

/// Serves until it is dropped.
pub struct Loopback {
    pub address: SocketAddr,
    stopped: CancellationToken,
    ended: Receiver<io::Result<()>>,
}

impl Loopback {
    /// `answer` gets a request's path and query. Port 0 is any free one.
    pub fn serve(
        port: u16,
        answer: impl Fn(&str) -> (StatusCode, String) + Clone + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(TcpListener::bind(("127.0.0.1", port)))?;
        let (address, stopped, (end, ended)) = (listener.local_addr()?, CancellationToken::new(), channel());
        let routes = axum::Router::new().fallback(move |uri: Uri| {
            std::future::ready(answer(uri.path_and_query().map_or("/", |target| target.as_str())))
        });
        let serving = axum::serve(listener, routes).with_graceful_shutdown(stopped.clone().cancelled_owned());
        std::thread::spawn(move || end.send(runtime.block_on(serving.into_future())));
        Ok(Self { address, stopped, ended })
    }
}

impl Drop for Loopback {
    fn drop(&mut self) {
        self.stopped.cancel();
        drop(self.ended.recv_timeout(LAST_WAIT));
    }
}
