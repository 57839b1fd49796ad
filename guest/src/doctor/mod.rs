use crate::error::Error;
use crate::prelude::*;
use crate::run::{Platform, Run};

pub fn doctor(_: Box<dyn Platform>, _: &str, _: &str) -> Result<Run, Error> {
    Err(Error::new("unsupported", "`doctor` is not built yet."))
}
