use crate::error::Error;
use crate::prelude::*;
use crate::run::{Platform, Run};

pub fn init(_: Box<dyn Platform>, _: &str, _: &str) -> Result<Run, Error> {
    Err(Error::new("unsupported", "`init` is not built yet."))
}
