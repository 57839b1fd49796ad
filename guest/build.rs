//! Lists presets/, so that a new preset is one data file and no code.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=presets");
    if env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "wasm32")
        && env::var("DEBUG").is_ok_and(|on| on == "false")
    {
        // The linker would pad each function's index and each address to five bytes.
        println!("cargo::rustc-link-arg=--compress-relocations");
        println!("cargo::rustc-link-arg=--strip-debug");
    }
    let folder = env::current_dir()?.join("presets");
    let mut files: Vec<PathBuf> =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "toml"));
    files.sort();
    let rows: String = (files.iter())
        .map(|file| format!("({:?}, include_str!({file:?})),", file.file_stem().unwrap_or_default()))
        .collect();
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(out.join("presets.rs"), format!("&[{rows}]"))
}
