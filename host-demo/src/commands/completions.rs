use crate::Exit;
use anyhow::{Result, bail};

#[derive(clap::Args)]
pub struct Completions {}

pub fn run(_: &Completions) -> Result<Exit> {
    bail!("not built yet")
}
