//! SHA-256 and its HMAC, which signatures need and which serve for the gate's names too.

use hmac::{Hmac, KeyInit, Mac};
use lastpage_formats::prelude::*;
use lastpage_formats::to_json;
use sha2::{Digest, Sha256};

pub fn sha256(text: &str) -> [u8; 32] {
    Sha256::digest(text).into()
}

pub fn mac(key: &[u8], text: &str) -> [u8; 32] {
    // HMAC takes a key of any length.
    let Ok(mac) = Hmac::<Sha256>::new_from_slice(key) else { return [0; 32] };
    mac.chain_update(text).finalize().into_bytes().into()
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A name for these parts, from which they cannot be read. Stored state depends on its form.
pub fn fingerprint(parts: &[&str]) -> String {
    hex(&sha256(&to_json(parts))[..16])
}
