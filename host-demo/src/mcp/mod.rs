//! `lastpage mcp`: sets up the callers, and serves them on stdio or HTTP.

mod callers;
mod http;
mod issuer;
mod scans;
mod seats;
mod server;
mod sessions;

use crate::cli::Mcp;
use crate::grants::Grants;
use crate::log::Log;
use crate::source::Source;
use crate::store::Store;
use crate::toolbox;
use crate::trace::Exporter;
use crate::{Exit, files, home};
use anyhow::Result;
use callers::Offer;
use http::Admission;
use issuer::Issuer;
use lastpage::{Engine, Refusal};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use seats::{MOST_CALLS, SEATS_FOR_ALL, Seats};
use serde_json::json;
use server::{Server, Shared};
use std::sync::Arc;

pub fn run(engine: Engine, log: &Log, command: &Mcp) -> Result<Exit> {
    let mut sources = Vec::new();
    for path in &command.sources {
        for file in files::sources_at(path, command.grants.as_deref())? {
            sources.push(Arc::new(Source::read(&engine, &file)?));
        }
    }
    let form = json!({"compact": command.compact, "plain_schemas": command.plain_schemas});
    // Names must not clash, even where no one caller has a grant for both sources.
    engine.describe_tools(&toolbox::listings(sources.iter().map(|source| &**source)), &form.to_string())?;
    let options = json!({
        "key": home::key()?, "pages_per_turn": command.pages_per_turn, "call_time": command.call_time,
        "same_account": command.same_account, "tends_jobs": true,
    });
    // Starting a call checks the options, and fetches nothing.
    sources
        .iter()
        .try_for_each(|source| engine.call_tool(&source.text, &source.options(options.clone())).map(drop))?;
    let grants = command.grants.as_deref().map(Grants::read).transpose()?;
    let offer = Offer { engine: engine.clone(), log: log.clone(), sources, grants, form };
    let issuer = command.issuer.as_ref().zip(command.audience.as_ref()).map(|(issuer, audience)| {
        offer.check_for_subjects()?;
        Issuer::discover(issuer, audience, &command.scope)
            .map_err(|error| Refusal::usage(format!("{error:#}")))
    });
    let issuer = issuer.transpose()?;
    let mut listed = match &command.http {
        None => vec![(String::new(), offer.local_caller()?)],
        Some(_) => offer.listed_callers(issuer.is_some())?,
    };
    let shared = Arc::new(Shared {
        engine,
        options,
        store: Store::open()?,
        scans: scans::Scans::new(command.grants.clone()),
        seats: Seats::new(SEATS_FOR_ALL),
        log: log.clone(),
    });
    let _exporter = Exporter::from_env()?;
    let runtime =
        tokio::runtime::Builder::new_multi_thread().enable_all().max_blocking_threads(MOST_CALLS).build()?;
    let served = runtime.block_on(async {
        let serve = async {
            match &command.http {
                Some(address) => {
                    http::serve(shared, Admission { listed, issuer, offer }, address, command).await
                }
                None => serve_stdio(Server { shared, caller: listed.remove(0).1 }).await,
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
