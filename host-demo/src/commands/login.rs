//! `lastpage login`

use crate::cli::Keys;
use crate::gate::Question;
use crate::grants::Grants;
use crate::http::Client;
use crate::log::Log;
use crate::loopback::Loopback;
use crate::source::Source;
use crate::{Engine, Exit, Refusal};
use anyhow::{Context, Result, anyhow};
use axum::http::StatusCode;
use serde_json::Value;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(600);
const CALLBACK: &str = "/callback";

#[derive(clap::Args)]
pub struct Login {
    /// A source file whose `auth` is of type oauth2
    source: String,
    /// Show a code to enter on any device, instead of using this machine's browser
    #[arg(long)]
    device: bool,
    /// Print the address to open, and start no browser
    #[arg(long)]
    no_browser: bool,
    /// The port of the redirect URI, http://127.0.0.1:PORT/callback [default: any free one]
    #[arg(long, conflicts_with = "device")]
    port: Option<u16>,
    /// Log in to the grant for the source's origin in this file
    #[arg(long, value_name = "FILE")]
    grants: Option<PathBuf>,
}

pub fn run(engine: &Engine, log: &Log, command: &Login) -> Result<Exit> {
    let source = Source::open(engine, &command.source, &Keys::default())?;
    let grants = command.grants.as_deref().map(Grants::read).transpose()?;
    let client = Client::new(engine, source.grant(grants.as_ref().map(|file| file.of("")))?)?;
    let credential =
        client.credential().ok_or_else(|| Refusal::usage("The source has no `auth` to log in to."))?;
    let mut prompts = Prompts { command, log, listener: None };
    let result =
        credential.login(command.device, &mut |question| prompts.answer(question)).map_err(Refusal::from)?;
    let result: Value = serde_json::from_str(&result)?;
    match result["subject"].as_str().unwrap_or_default() {
        "" => log.say("Logged in."),
        subject => log.say(&format!("Logged in as {subject}.")),
    }
    if result["lasts"] != true {
        log.warn("the server gave no refresh token, so this lasts only as long as its first token. Does `auth.scope` need `offline_access`?");
    }
    Ok(Exit::Clean)
}

/// The person's side of a login.
struct Prompts<'a> {
    command: &'a Login,
    log: &'a Log,
    listener: Option<Listener>,
}

/// Where the browser comes back to.
struct Listener {
    _server: Loopback,
    /// The path and query of each request.
    visits: Receiver<String>,
    deadline: Instant,
}

impl Prompts<'_> {
    fn answer(&mut self, Question { kind, detail }: &Question) -> Option<Result<Option<String>>> {
        match kind.as_str() {
            "listen" => Some(self.listen().map(Some)),
            "show" => Some(self.show(detail).map(|()| None)),
            "callback" => Some(self.callback().map(Some)),
            _ => None,
        }
    }

    fn listen(&mut self) -> Result<String> {
        let port = self.command.port.unwrap_or(0);
        let (visited, visits) = channel();
        let server = Loopback::serve(port, move |target| {
            // The login may be over already.
            drop(visited.send(target.to_owned()));
            match target.starts_with(CALLBACK) {
                true => (StatusCode::OK, "You can close this page, and go back to lastpage.".into()),
                false => (StatusCode::NOT_FOUND, String::new()),
            }
        });
        let server = server.map_err(|error| anyhow!("--port {port}: {error}"))?;
        let redirect = format!("http://{}{CALLBACK}", server.address);
        self.listener = Some(Listener { _server: server, visits, deadline: Instant::now() + PATIENCE });
        Ok(redirect)
    }

    fn show(&self, detail: &str) -> Result<()> {
        let detail: Value = serde_json::from_str(detail)?;
        let url = detail["url"].as_str().unwrap_or_default().to_owned();
        if let Some(code) = detail["code"].as_str() {
            self.log.say(&format!("To log in, enter the code {code} at {url}"));
            return Ok(());
        }
        self.log.say(&format!("To log in, open {url}"));
        if !self.command.no_browser {
            // A text browser does not return until it is closed. If there is none, the address has been shown.
            std::thread::spawn(move || webbrowser::open(&url));
        }
        Ok(())
    }

    /// The path and query that the browser came back with.
    fn callback(&self) -> Result<String> {
        let Listener { visits, deadline, .. } =
            self.listener.as_ref().context("nothing is listening for the browser")?;
        let visit = visits.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        visit.ok().context("nobody logged in within ten minutes")
    }
}
