use crate::Exit;
use crate::log::Log;
use anyhow::{Result, bail};
use lastpage::Engine;

#[derive(clap::Args)]
pub struct Doctor {}

pub fn run(_: &Engine, _: &Log, _: &Doctor) -> Result<Exit> {
    bail!("not built yet")
}
