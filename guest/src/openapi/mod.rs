use crate::error::Error;
use crate::prelude::*;

pub fn init_openapi(_: &str, _: &str) -> Result<String, Error> {
    Err(Error::new("unsupported", "`init-openapi` is not built yet."))
}
