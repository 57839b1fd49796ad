//! `lastpage wrap`: stands between an MCP client and its server. The component chooses the tools to wrap
//! and answers their calls; these files only carry messages.

mod call;
mod catalog;
mod message;
mod process;
mod proxy;
mod remote;
mod server;

use crate::log::{Log, printable};
use crate::store::Store;
use crate::{Engine, Exit, files, home};
use anyhow::{Context, Result, anyhow};
use call::Shared;
use catalog::Catalog;
use clap::Args;
use proxy::Proxy;
use serde_json::{Value, json};
use server::{Server, Silence};
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::time::Duration;

#[derive(Args)]
#[command(after_help = "Examples:
  lastpage wrap -- npx -y @notionhq/notion-mcp-server
  lastpage wrap --list -- uvx mcp-atlassian
  lastpage wrap --url https://mcp.example.com/mcp --auth-env EXAMPLE_TOKEN")]
pub struct Wrap {
    /// The server's command and its arguments
    #[arg(last = true, value_name = "COMMAND", required_unless_present = "url", conflicts_with = "url")]
    command: Vec<String>,
    /// Say which tools would be wrapped, how, and why not. It calls none
    #[arg(long)]
    list: bool,
    /// Vouch that this tool only reads, so that it is wrapped whatever its hints say
    #[arg(long, value_name = "TOOL")]
    walk: Vec<String>,
    /// A built-in profile or a file [default: the one for the server's name, if there is one]
    #[arg(long, value_name = "NAME-OR-FILE")]
    profile: Option<String>,
    /// Pages that a model may take for one query before it pauses [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pages_per_turn: Option<u32>,
    /// Answer a wrapped tool's call within this time; a longer scan goes on by cursor [default: 35s]
    #[arg(long, value_name = "TIME")]
    call_time: Option<String>,
    /// Give up on a server that takes longer to shake hands, or to list its tools
    #[arg(long, value_name = "TIME", default_value = "25s", value_parser = humantime::parse_duration)]
    start_time: Duration,
    #[command(flatten)]
    remote: remote::Flags,
}

pub fn run(engine: Engine, log: &Log, command: &Wrap) -> Result<Exit> {
    let choosing =
        json!({"walk": command.walk, "profile": command.profile.as_deref().map(profile).transpose()?});
    // The login is the server's own and may change between runs, so no cursor outlives this process.
    let options = json!({"key": home::new_key()?, "pages_per_turn": command.pages_per_turn, "call_time": command.call_time});
    // Bad options fail here, before a server has been started.
    Catalog::new(&engine, "[]", &choosing)
        .with_context(|| format!("--profile {}", command.profile.as_deref().unwrap_or("")))?;
    engine.describe_tools("[]", &options.to_string())?;
    let (server, lines) = Server::new(!command.list, log);
    let server = Arc::new(server);
    let transport = match &command.remote.url {
        Some(url) => remote::start(&engine, url, &command.remote, server.clone(), lines)?,
        None => process::start(&command.command, server.clone(), lines)?,
    };
    let (store, updating) = (Store::in_memory()?, Default::default());
    let shared =
        Arc::new(Shared { engine, server: server.clone(), options, store, updating, log: log.clone() });
    let (catalog, calls) = Default::default();
    let proxy = Arc::new(Proxy { shared, options: choosing, patience: command.start_time, catalog, calls });

    let (stop, stopped) = channel();
    let (interrupt, lists, ending) = (stop.clone(), command.list, log.clone());
    ctrlc::set_handler(move || drop(interrupt.send(Ok(()))))?;
    std::thread::spawn(move || {
        if lists {
            return drop(stop.send(list(&proxy)));
        }
        proxy.serve();
        drop(stop.send(Ok(())));
    });
    // With a client, the process stays to answer it, so the server's end is told at once.
    let transport = std::thread::spawn(move || {
        transport.join().ok().flatten().inspect(|why| {
            if !lists {
                ending.error(why)
            }
        })
    });
    let outcome = stopped.recv()?;
    let has_failed = server.end().is_some();
    server.hang_up();
    drop(transport.join());
    outcome.map(|()| if has_failed && !lists { Exit::Failure } else { Exit::Clean })
}

/// A file's text, or else the name as it is.
fn profile(name: &str) -> Result<String> {
    let path = Path::new(name);
    let is_a_file = path.is_file() || path.extension().is_some() || path.components().count() > 1;
    // The line feed tells even an empty file from a name.
    Ok(if is_a_file { files::read_text(path, 1 << 20)? + "\n" } else { name.into() })
}

fn too_slow(patience: Duration) -> String {
    let time = humantime::format_duration(patience);
    format!(
        "The wrapped server did not answer `initialize` within {time}. If it is only slow, raise --start-time."
    )
}

fn list(proxy: &Proxy) -> Result<()> {
    let meta = shake_hands(&proxy.shared.server, proxy.patience)?;
    let catalog =
        proxy.list(&meta).map_err(|error| anyhow!("The server did not list its tools: {}", said(&error)))?;
    let width = catalog.choices.iter().map(|choice| choice.name.chars().count()).max().unwrap_or(0).min(60);
    let mut out = std::io::stdout().lock();
    for is_wrapped in [true, false] {
        let label = if is_wrapped { "wrapped  " } else { "unchanged" };
        for choice in catalog.choices.iter().filter(|choice| choice.source.is_some() == is_wrapped) {
            writeln!(out, "{label}  {:width$}  {}", printable(&choice.name), printable(&choice.why))?;
        }
    }
    let profile =
        catalog.profile.as_ref().map(|name| format!(", by the profile `{name}`")).unwrap_or_default();
    let (wrapped, all, scan) = (catalog.wrapped().count(), catalog.choices.len(), &catalog.scan_tool);
    Ok(writeln!(out, "{wrapped} of {all} tools are wrapped{profile}, and `{scan}` is added.")?)
}

/// Gives the `_meta` that requests need, if the server is of a revision that has no handshake.
fn shake_hands(server: &Server, patience: Duration) -> Result<Value> {
    let about = json!({"name": "lastpage", "version": env!("CARGO_PKG_VERSION")});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about});
    match server.ask(&server.new_id(), "initialize", &hello.to_string(), patience) {
        Err(Silence::Timeout) => Err(anyhow!(too_slow(patience))),
        Err(silence) => Err(anyhow!("{silence}")),
        Ok(Ok(result)) => {
            server.learn_name(&result);
            server.send(message::notification("notifications/initialized", json!({})));
            Ok(Value::Null)
        }
        Ok(Err(_)) => Ok(json!({
            message::PROTOCOL_VERSION: "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": about,
        })),
    }
}

/// The message of a JSON-RPC error.
fn said(error: &str) -> String {
    let parsed: Value = serde_json::from_str(error).unwrap_or_default();
    parsed["message"].as_str().unwrap_or(error).into()
}
