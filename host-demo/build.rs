//! Builds the component and compiles it to machine code, so that the command starts at once and
//! carries no compiler. `LASTPAGE_COMPONENT` names a prebuilt `.wasm` to use instead. A copy of the
//! `.wasm` is left beside the command, for packaging.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const WASM_TARGET: &str = "wasm32-wasip2";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=LASTPAGE_COMPONENT");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let component = match env::var_os("LASTPAGE_COMPONENT") {
        Some(prebuilt) => {
            println!("cargo::rerun-if-changed={}", prebuilt.display());
            PathBuf::from(prebuilt)
        }
        // A packaged crate has no guest beside it, and carries the component instead.
        None if Path::new("Cargo.toml.orig").exists() => PathBuf::from("lastpage.wasm"),
        None => build_guest(&out)?,
    };
    let wasm = fs::read(&component).map_err(|error| format!("{}: {error}", component.display()))?;
    let mut config = wasmtime::Config::new();
    // Naming the target keeps this machine's CPU features out of the code.
    config.target(&env::var("TARGET")?)?;
    config.epoch_interruption(true);
    if env::var("OPT_LEVEL")? == "0" {
        config.cranelift_opt_level(wasmtime::OptLevel::None);
        config.cranelift_regalloc_algorithm(wasmtime::RegallocAlgorithm::SinglePass);
    }
    fs::write(profile_folder(&out).join("lastpage.wasm"), &wasm)?;
    fs::write(out.join("lastpage.cwasm"), wasmtime::Engine::new(&config)?.precompile_component(&wasm)?)?;
    Ok(())
}

/// Where the command will be. `out` is PROFILE/build/PACKAGE/out.
fn profile_folder(out: &Path) -> &Path {
    out.ancestors().nth(3).unwrap_or(out)
}

fn build_guest(out: &Path) -> Result<PathBuf, Box<dyn Error>> {
    for input in ["../guest", "../wit", "../Cargo.lock", "../Cargo.toml"] {
        println!("cargo::rerun-if-changed={input}");
    }
    // The outer build holds the lock on its own folder.
    let folder = profile_folder(out).join("guest");
    let mut cargo = Command::new(env::var("CARGO")?);
    // As one crate type alone, it gets link-time optimization.
    cargo.args(["rustc", "--package", "lastpage-guest", "--crate-type", "cdylib"]);
    cargo.args(["--profile", "component", "--target", WASM_TARGET]);
    for outer in ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CLIPPY_ARGS"] {
        cargo.env_remove(outer);
    }
    if !cargo.arg("--target-dir").arg(&folder).status()?.success() {
        return Err(format!(
            "the component did not build. Is its target there? `rustup target add {WASM_TARGET}`"
        )
        .into());
    }
    Ok(folder.join(WASM_TARGET).join("component/lastpage_guest.wasm"))
}
