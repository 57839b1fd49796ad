//! What `std` would supply. Linking `std` would add thirteen WASI imports that nothing uses.

use alloc::alloc::{Layout, alloc, handle_alloc_error, realloc};

#[panic_handler]
fn trap(_: &core::panic::PanicInfo) -> ! {
    core::arch::wasm32::unreachable()
}

/// The allocator of the component model's canonical ABI.
#[unsafe(no_mangle)]
unsafe extern "C" fn cabi_realloc(old: *mut u8, old_size: usize, align: usize, size: usize) -> *mut u8 {
    if size == 0 {
        return align as *mut u8;
    }
    // SAFETY: the ABI passes a valid alignment, and `old` is null or came from here with `old_size`.
    unsafe {
        let layout = Layout::from_size_align_unchecked(size, align);
        let block = match old_size {
            0 => alloc(layout),
            _ => realloc(old, Layout::from_size_align_unchecked(old_size, align), size),
        };
        if block.is_null() { handle_alloc_error(layout) } else { block }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, length: usize) -> i32 {
    let mut at = 0;
    // SAFETY: the caller promises `length` readable bytes behind each pointer.
    unsafe {
        while length - at >= 8
            && left.add(at).cast::<u64>().read_unaligned() == right.add(at).cast::<u64>().read_unaligned()
        {
            at += 8;
        }
        while at < length && *left.add(at) == *right.add(at) {
            at += 1;
        }
        if at < length { i32::from(*left.add(at)) - i32::from(*right.add(at)) } else { 0 }
    }
}
