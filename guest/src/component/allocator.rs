//! dlmalloc, with a limit that a host can set.

use core::alloc::{GlobalAlloc, Layout};
use core::sync::atomic::{AtomicUsize, Ordering};
use dlmalloc::GlobalDlmalloc;

/// A page of WebAssembly's memory has 64 KiB.
const PAGES_IN_A_MEBIBYTE: usize = 16;

static MOST_PAGES: AtomicUsize = AtomicUsize::new(usize::MAX);

#[global_allocator]
static ALLOCATOR: Limited = Limited;

struct Limited;

pub fn limit(mebibytes: u32) {
    MOST_PAGES.store((mebibytes as usize).saturating_mul(PAGES_IN_A_MEBIBYTE), Ordering::Relaxed);
}

/// Only dlmalloc knows when it must grow, so the check comes afterwards. New pages cost nothing until
/// they are written to.
#[inline(always)]
fn within_the_limit(block: *mut u8) -> *mut u8 {
    if core::arch::wasm32::memory_size(0) > MOST_PAGES.load(Ordering::Relaxed) {
        core::arch::wasm32::unreachable();
    }
    block
}

// SAFETY: each method passes its arguments on to dlmalloc, and gives back what that gave.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is the one that dlmalloc needs.
        within_the_limit(unsafe { GlobalDlmalloc.alloc(layout) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as for `alloc`.
        unsafe { GlobalDlmalloc.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as for `alloc`.
        within_the_limit(unsafe { GlobalDlmalloc.realloc(block, layout, size) })
    }
}
