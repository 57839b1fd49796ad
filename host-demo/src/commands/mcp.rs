//! `lastpage mcp`

use crate::cli::Mcp;
use crate::log::Log;
use crate::{
    Engine, Exit, HttpOptions, HttpServer, IssuerOptions, Source, StopHandle, ToolOptions, Tools, files,
    trace,
};
use anyhow::Result;

pub fn run(engine: &Engine, log: &Log, command: &Mcp) -> Result<Exit> {
    let mut sources = Vec::new();
    for path in &command.sources {
        for file in files::sources_at(path, command.grants.as_deref())? {
            sources.push(Source::read(engine, file)?);
        }
    }
    let options = ToolOptions {
        compact: command.compact,
        plain_schemas: command.plain_schemas,
        pages_per_turn: command.pages_per_turn,
        call_time: command.call_time.clone(),
        same_account: command.same_account,
        grants: command.grants.clone(),
    };
    let _exporter = trace::export(log)?;
    match http_options(command) {
        Some(http) => {
            let server = HttpServer::bind(engine, sources, options, http)?;
            stop_on_interrupt(server.stop_handle())?;
            log.say(&format!("Serving MCP at http://{}/mcp", server.address()));
            server.serve()?
        }
        None => {
            let tools = Tools::new(engine, sources, options)?;
            stop_on_interrupt(tools.stop_handle())?;
            tools.serve_stdio()?
        }
    }
    Ok(Exit::Clean)
}

fn http_options(command: &Mcp) -> Option<HttpOptions> {
    let issuer = command.issuer.clone().zip(command.audience.clone());
    Some(HttpOptions {
        address: command.http.clone()?,
        allowed_hosts: command.allow_host.clone(),
        allowed_origins: command.allow_origin.clone(),
        issuer: issuer.map(|(url, audience)| IssuerOptions { url, audience, scopes: command.scope.clone() }),
    })
}

/// Returning, instead of being ended by the signal itself, lets the last traces out.
fn stop_on_interrupt(server: StopHandle) -> Result<()> {
    Ok(ctrlc::set_handler(move || server.stop())?)
}
