use crate::Exit;
use crate::cli::Keys;
use crate::log::Log;
use anyhow::{Result, bail};
use lastpage::Engine;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct OpenApi {
    #[arg(long)]
    pub openapi: Option<PathBuf>,
}

pub fn run(_: &Engine, _: &Log, _: &OpenApi, _: &Keys) -> Result<Exit> {
    bail!("not built yet")
}
