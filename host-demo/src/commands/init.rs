use super::openapi::{self, OpenApi};
use crate::Exit;
use crate::cli::Keys;
use crate::log::Log;
use anyhow::{Result, bail};
use lastpage::Engine;

#[derive(clap::Args)]
pub struct Init {
    /// The address of a list
    #[arg(required_unless_present = "openapi", conflicts_with = "openapi")]
    pub url: Option<String>,
    #[command(flatten)]
    pub description: OpenApi,
    #[command(flatten)]
    pub keys: Keys,
}

pub fn run(engine: &Engine, log: &Log, command: &Init) -> Result<Exit> {
    let Some(_url) = &command.url else {
        return openapi::run(engine, log, &command.description, &command.keys);
    };
    bail!("not built yet")
}
