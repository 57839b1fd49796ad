//! `lastpage mcp`: sets up the callers, and serves them on stdio or HTTP.

mod http;
mod scans;
mod server;

use crate::cli::Mcp;
use crate::grants::Grants;
use crate::http::Grant;
use crate::log::Log;
use crate::source::Source;
use crate::store::Store;
use crate::trace::Exporter;
use crate::{Exit, home};
use anyhow::Result;
use lastpage::{Engine, Refusal};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use serde_json::json;
use server::{Caller, Server, Shared};
use std::collections::HashSet;
use std::sync::Arc;

const TOKEN_VARIABLE: &str = "LASTPAGE_MCP_TOKEN";
const SHORTEST_TOKEN: usize = 16;

pub fn run(engine: Engine, log: &Log, command: &Mcp) -> Result<Exit> {
    let sources =
        command.sources.iter().map(|path| Source::read(&engine, path)).collect::<Result<Vec<_>>>()?;
    let mut names = HashSet::new();
    if let Some(name) = sources
        .iter()
        .flat_map(|source| &source.about.tools)
        .map(|tool| &tool["name"])
        .find(|name| !names.insert(*name))
    {
        return Err(Refusal::usage(format!("Two sources give a tool called {name}. Set `name` in one.")));
    }
    let options = json!({"key": home::key()?, "pages_per_turn": command.pages_per_turn, "call_time": command.call_time});
    // Starting a call checks the options, and fetches nothing.
    sources
        .iter()
        .try_for_each(|source| engine.call_tool(&source.text, &source.options(options.clone())).map(drop))?;
    let grants = command.grants.as_deref().map(Grants::read).transpose()?;
    let callers = match &command.http {
        None => vec![(String::new(), local_caller(&sources, grants.as_ref())?)],
        Some(_) => remote_callers(&sources, grants.as_ref())?,
    };
    let shared = Arc::new(Shared {
        engine,
        sources,
        options,
        store: Store::open(&home::folder()?)?,
        scans: scans::Scans::new(command.grants.clone()),
        log: log.clone(),
    });
    let mut servers: Vec<_> = callers
        .into_iter()
        .map(|(token, caller)| (token, Server { shared: shared.clone(), caller }))
        .collect();
    let _exporter = Exporter::from_env()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let served = runtime.block_on(async {
        let serve = async {
            match &command.http {
                Some(address) => http::serve(servers, address, command, log).await,
                None => serve_stdio(servers.remove(0).1).await,
            }
        };
        // Ending here, and not by the signal itself, lets the last traces out.
        let (stop, mut stopped) = tokio::sync::mpsc::unbounded_channel();
        ctrlc::set_handler(move || stop.send(()).unwrap_or_default())?;
        tokio::select! {
            served = serve => served,
            _ = stopped.recv() => Ok(()),
        }
    });
    runtime.shutdown_background();
    served.map(|()| Exit::Clean)
}

async fn serve_stdio(server: Server) -> Result<()> {
    match server.serve(rmcp::transport::stdio()).await {
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        started => drop(started?.waiting().await?),
    }
    Ok(())
}

fn local_caller(sources: &[Source], grants: Option<&Grants>) -> Result<Arc<Caller>> {
    let grants = grants.map(|file| &file.grants[..]);
    sources.iter().try_for_each(|source| source.grant(grants).map(drop))?;
    caller("", sources, grants)
}

/// Each caller over HTTP, with the token by which they sign in.
fn remote_callers(sources: &[Source], grants: Option<&Grants>) -> Result<Vec<(String, Arc<Caller>)>> {
    let token = |variable: &str| {
        let token = std::env::var(variable).ok().filter(|token| token.trim().len() >= SHORTEST_TOKEN);
        let advice = format!("--http needs a token of at least {SHORTEST_TOKEN} characters in {variable}.");
        token.map(|token| token.trim().to_owned()).ok_or_else(|| Refusal::usage(advice))
    };
    let Some(file) = grants.filter(|file| !file.callers.is_empty()) else {
        return Ok(vec![(token(TOKEN_VARIABLE)?, local_caller(sources, grants)?)]);
    };
    let mut callers: Vec<(String, Arc<Caller>)> = Vec::new();
    for (name, entry) in &file.callers {
        let token = token(&entry.token_env)?;
        if let Some((_, other)) = callers.iter().find(|(taken, _)| *taken == token) {
            return Err(Refusal::usage(format!(
                "The callers {} and {name} have the same token.",
                other.name
            )));
        }
        callers.push((token, caller(name, sources, Some(&entry.grants))?));
    }
    Ok(callers)
}

/// A caller has no client, and so no tools, for a source that they have no grant for.
fn caller(name: &str, sources: &[Source], grants: Option<&[Grant]>) -> Result<Arc<Caller>> {
    let clients =
        sources.iter().map(|source| source.grant(grants).ok().map(|grant| source.connect(grant)).transpose());
    Ok(Arc::new(Caller {
        name: name.into(),
        clients: clients.collect::<Result<_>>()?,
        updating: Default::default(),
    }))
}
