//! `lastpage completions`

use crate::cli::Cli;
use crate::{Exit, files};
use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  bash, in ~/.bashrc:  eval \"$(lastpage completions bash)\"
  zsh, in ~/.zshrc:    eval \"$(lastpage completions zsh)\"
  fish:                lastpage completions fish > ~/.config/fish/completions/lastpage.fish")]
pub struct Completions {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(command: &Completions) -> Result<Exit> {
    // Written straight to stdout, a closed pipe would be a panic.
    let mut script = Vec::new();
    clap_complete::generate(command.shell, &mut Cli::command(), "lastpage", &mut script);
    files::print(String::from_utf8(script)?.trim_end())?;
    Ok(Exit::Clean)
}
