//! Searches that read sixteen bytes at a time. `memchr` does so only if a whole build asks for SIMD.

/// The offset of the first quote, backslash or control character from `at` on, or the length.
#[inline(always)]
pub fn string_stop(text: &[u8], at: usize) -> usize {
    find::<true>(text, at)
}

/// The offset of the first line feed or carriage return from `at` on.
#[cfg_attr(target_arch = "wasm32", target_feature(enable = "simd128"))]
pub fn line_break(text: &str, mut at: usize) -> Option<usize> {
    loop {
        at = find::<false>(text.as_bytes(), at);
        if matches!(text.as_bytes().get(at)?, b'\n' | b'\r') {
            return Some(at);
        }
        at += 1;
    }
}

#[inline(always)]
fn find<const QUOTES_TOO: bool>(text: &[u8], mut at: usize) -> usize {
    #[cfg(target_arch = "wasm32")]
    while at + 16 <= text.len() {
        use core::arch::wasm32::{u8x16_bitmask, u8x16_eq, u8x16_min, u8x16_splat, v128_load, v128_or};
        // SAFETY: sixteen bytes from `at` lie within the text, and this load needs no alignment.
        let block = unsafe { v128_load(text.as_ptr().add(at).cast()) };
        let mut hits = u8x16_eq(u8x16_min(block, u8x16_splat(b' ' - 1)), block);
        if QUOTES_TOO {
            hits = v128_or(hits, u8x16_eq(block, u8x16_splat(b'"')));
            hits = v128_or(hits, u8x16_eq(block, u8x16_splat(b'\\')));
        }
        match u32::from(u8x16_bitmask(hits)) {
            0 => at += 16,
            hits => return at + hits.trailing_zeros() as usize,
        }
    }
    while at < text.len() && text[at] >= b' ' && !(QUOTES_TOO && matches!(text[at], b'"' | b'\\')) {
        at += 1;
    }
    at
}
