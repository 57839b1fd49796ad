//! `lastpage schema`

use crate::{Exit, files};
use anyhow::Result;

/// tests/openapi/test_schema.py keeps it in step with the engine.
const SCHEMA: &str = include_str!("../source.schema.json");

pub fn run() -> Result<Exit> {
    files::print(SCHEMA.trim_end())?;
    Ok(Exit::Clean)
}
