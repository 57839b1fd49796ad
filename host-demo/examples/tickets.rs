use lastpage::{CollectOptions, Engine, Source, ToolOptions, Tools};

fn main() -> lastpage::Result<()> {
    let engine = Engine::load()?;
    let source = Source::read(&engine, "tickets.toml")?;
    let walk = source.collect(CollectOptions::default())?;
    let report = walk.write_to("tickets.jsonl", lastpage::Format::Jsonl)?;
    eprintln!("Complete: {}. {}", report.complete, report.statement);
    Tools::new(&engine, [source], ToolOptions::default())?.serve_stdio()
}
