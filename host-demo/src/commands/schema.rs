use crate::Exit;
use anyhow::{Result, bail};

pub fn run() -> Result<Exit> {
    bail!("not built yet")
}
