//! Makes the data that the component embeds, and tells the linker to keep it small.

use std::path::{Path, PathBuf};
use std::{env, fs, io, iter};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::canonical_combining_class;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=presets");
    let is = |name: &str, wanted: &str| env::var(name).is_ok_and(|value| value == wanted);
    if is("CARGO_CFG_TARGET_ARCH", "wasm32") && is("DEBUG", "false") {
        // The linker would pad each function's index and each address to five bytes.
        println!("cargo::rustc-link-arg=--compress-relocations");
        println!("cargo::rustc-link-arg=--strip-debug");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(out.join("presets.rs"), presets(&env::current_dir()?.join("presets"))?)?;
    fs::write(out.join("decompositions.txt"), runs(1, decomposition))?;
    fs::write(out.join("classes.txt"), runs(0, class))
}

/// Lists the folder, so that a new preset is one data file and no code.
fn presets(folder: &Path) -> io::Result<String> {
    let mut files: Vec<PathBuf> =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "toml"));
    files.sort();
    let rows: String = (files.iter())
        .map(|file| format!("({:?}, include_str!({file:?})),", file.file_stem().unwrap_or_default()))
        .collect();
    Ok(format!("&[{rows}]"))
}

/// Hangul syllables are left out, since theirs is arithmetic.
fn decomposition(character: char) -> Option<Vec<u32>> {
    let parts: Vec<u32> = iter::once(character).nfkd().map(u32::from).collect();
    (parts != [u32::from(character)] && !('가'..='힣').contains(&character)).then_some(parts)
}

fn class(character: char) -> Option<Vec<u32>> {
    Some(vec![32 + u32::from(canonical_combining_class(character))]).filter(|class| class != &[32])
}

/// A table for src/verify/nfkd.rs. Along a run, the text's last character goes up by `step`.
fn runs(step: u32, text_of: fn(char) -> Option<Vec<u32>>) -> String {
    let mut lines: Vec<Vec<u32>> = Vec::new();
    for (character, text) in ('\0'..'\u{30000}').filter_map(|it| Some((u32::from(it), text_of(it)?))) {
        let continues = |line: &&mut Vec<u32>| {
            let (length, mut next) = (line[1] - 32, line[2..].to_vec());
            next.last_mut().into_iter().for_each(|last| *last += step * length);
            line[0] + length == character && next == text
        };
        match lines.last_mut().filter(continues) {
            Some(line) => line[1] += 1,
            None => lines.push([vec![character, 33], text].concat()),
        }
    }
    lines.iter().flat_map(|line| line.iter().filter_map(|code| char::from_u32(*code)).chain(['\n'])).collect()
}
