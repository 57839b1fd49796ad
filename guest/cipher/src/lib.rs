//! XChaCha20-Poly1305 and base64. Generic code is compiled with the settings of the crate
//! that uses it, and the engine's are for size, which makes these several times as slow.

#![no_std]

extern crate alloc;

use alloc::string::String;
use alloc::vec::Vec;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};

pub const NONCE_BYTES: usize = 24;

/// None only past 256 GiB, which a component cannot address.
pub fn encrypt(key: [u8; 32], nonce: [u8; NONCE_BYTES], label: &[u8], content: &[u8]) -> Option<Vec<u8>> {
    XChaCha20Poly1305::new(&key.into()).encrypt(&nonce.into(), Payload { msg: content, aad: label }).ok()
}

pub fn decrypt(key: [u8; 32], nonce: [u8; NONCE_BYTES], label: &[u8], cipher: &[u8]) -> Option<Vec<u8>> {
    XChaCha20Poly1305::new(&key.into()).decrypt(&nonce.into(), Payload { msg: cipher, aad: label }).ok()
}

pub fn encode(bytes: &[u8]) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

pub fn decode(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text).ok()
}

/// As HTTP's Basic scheme writes it.
pub fn encode_padded(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}

pub fn decode_padded(text: &str) -> Option<Vec<u8>> {
    STANDARD.decode(text).ok()
}
