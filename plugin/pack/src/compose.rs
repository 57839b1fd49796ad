//! Joins the engine and the driver into one component, with the bytes of each unchanged.

use anyhow::{Result, ensure};
use wasm_compose::graph::{Component, CompositionGraph, EncodeOptions};
use wasmparser::Validator;

/// The result has the driver's exports, and every import of either that the engine does not supply.
pub fn plug(engine: &[u8], driver: &[u8]) -> Result<Vec<u8>> {
    let mut validator = Validator::new();
    let engine = Component::from_bytes(&mut validator, "engine", engine)?;
    let driver = Component::from_bytes(&mut validator, "driver", driver)?;
    let plugs: Vec<_> = engine
        .exports()
        .filter_map(|(export, name, ..)| Some((export, driver.import_by_name(name)?.0)))
        .collect();
    ensure!(plugs.len() == 2, "the driver must import both `engine` and `gate`, as the engine exports them");
    let mut graph = CompositionGraph::new();
    let (driver, engine) = (graph.add_component(driver)?, graph.add_component(engine)?);
    let driver = graph.instantiate(driver)?;
    // Each interface gets an instance of its own, so that the engine's memory never holds a secret.
    for (export, import) in plugs {
        let instance = graph.instantiate(engine)?;
        graph.connect(instance, Some(export), driver, import)?;
    }
    graph.encode(EncodeOptions { define_components: true, export: Some(driver), validate: true })
}
