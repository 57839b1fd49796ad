//! Reads the command line, runs the command that it names, and gives the exit code.

use crate::cli::{Cli, Command};
use crate::log::Log;
use crate::{Bounds, Engine, Refusal, commands, demo, finish_renewals, wrap};
use clap::Parser;
use std::process::ExitCode;

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Clean = 0,
    Failure = 1,
    Usage = 2,
    Incomplete = 3,
    Fault = 4,
}

/// The whole of the `lastpage` command.
pub fn run_command() -> ExitCode {
    let cli = Cli::parse();
    let log = Log::new(
        &cli.log,
        !matches!(cli.command, Command::Mcp(_) | Command::Wrap(_) | Command::Jobs(_) | Command::Demo),
    );
    let exit = run(cli.command, cli.max_memory, &log).unwrap_or_else(|error| {
        log.error(&format!("{error:#}"));
        if error.is::<Refusal>() { Exit::Usage } else { Exit::Failure }
    });
    finish_renewals();
    ExitCode::from(exit as u8)
}

fn run(command: Command, max_memory_mib: u16, log: &Log) -> anyhow::Result<Exit> {
    let engine = Engine::load()?
        .with_log(log)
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
        Command::Mcp(arguments) => commands::mcp::run(&engine, log, &arguments),
    }
}
