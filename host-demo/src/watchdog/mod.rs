//! Starts a program so that it cannot outlive this process, even if this one is killed.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::{command, start};
#[cfg(windows)]
pub use windows::{command, start};

/// Whether a program must be able to ask the user something on the terminal.
#[derive(PartialEq)]
pub enum Prompts {
    Maybe,
    Never,
}
