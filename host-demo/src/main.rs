//! The `lastpage` command: HTTP, credentials, storage and MCP around the component.

mod cli;
mod commands;
mod credential;
mod demo;
mod driver;
mod fetches;
mod files;
mod folder;
mod grants;
mod home;
mod http;
mod jobs;
mod journal;
mod limits;
mod log;
mod mcp;
mod output;
mod source;
mod sqlite;
mod store;
mod toolbox;
mod trace;
mod watchdog;
mod wrap;

use clap::Parser;
use cli::{Cli, Command};
use lastpage::{Bounds, Engine, Refusal};
use log::Log;
use std::process::ExitCode;

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Clean = 0,
    Failure = 1,
    Usage = 2,
    Incomplete = 3,
    Fault = 4,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let log = Log::new(
        &cli.log,
        !matches!(cli.command, Command::Mcp(_) | Command::Wrap(_) | Command::Jobs(_) | Command::Demo),
    );
    let exit = run(cli.command, cli.max_memory, &log).unwrap_or_else(|error| {
        log.error(&format!("{error:#}"));
        if error.is::<Refusal>() { Exit::Usage } else { Exit::Failure }
    });
    credential::finish_renewals();
    ExitCode::from(exit as u8)
}

fn run(command: Command, max_memory_mib: u16, log: &Log) -> anyhow::Result<Exit> {
    let engine = Engine::load()?
        .with_bounds(Bounds { memory_bytes: usize::from(max_memory_mib) << 20, ..Bounds::default() });
    match command {
        Command::Demo => demo::run(&engine, log),
        Command::Collect(arguments) => commands::collect::run(&engine, log, &arguments),
        Command::Scan(arguments) => commands::scan::run(&engine, log, &arguments),
        Command::Verify(arguments) => commands::verify::run(&engine, log, &arguments),
        Command::Replay { receipt } => commands::receipts::replay(&engine, log, &receipt),
        Command::Diff(arguments) => commands::receipts::diff(&engine, log, &arguments),
        Command::CheckAnswer(arguments) => commands::check_answer::run(&engine, log, &arguments),
        Command::Presets { name } => commands::presets::run(&engine, name.as_deref()),
        Command::Init(arguments) => commands::init::run(&engine, log, &arguments),
        Command::Doctor(arguments) => commands::doctor::run(&engine, log, &arguments),
        Command::Login(arguments) => commands::login::run(&engine, log, &arguments),
        Command::Schema => commands::schema::run(),
        Command::Completions(arguments) => commands::completions::run(&arguments),
        Command::Jobs(command) => commands::jobs::run(&engine, log, &command),
        Command::Wrap(arguments) => wrap::run(engine, log, &arguments),
        Command::Mcp(arguments) => mcp::run(engine, log, &arguments),
    }
}
