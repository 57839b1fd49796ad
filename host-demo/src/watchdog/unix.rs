//! The watchdog for Unix, which is a shell.

use super::Prompts;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// A shell that waits for its input to close, and then ends the program with all that it has started.
pub struct Watchdog(Option<Child>);

pub fn command(program: &str) -> Command {
    Command::new(program)
}

pub fn start(command: &mut Command, prompts: Prompts) -> std::io::Result<(Child, Watchdog)> {
    const SCRIPT: &str = r#"read -r _; kill -s TERM -- "$0" && sleep 1 && kill -s KILL -- "$0""#;
    // In a group of its own, a program can be ended with its children, but cannot prompt on a terminal.
    let is_grouped = prompts == Prompts::Never || std::fs::File::open("/dev/tty").is_err();
    let child = if is_grouped { command.process_group(0) } else { command }.spawn()?;
    let target = format!("{}{}", if is_grouped { "-" } else { "" }, child.id());
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT, &target]).process_group(0);
    Ok((
        child,
        Watchdog(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()),
    ))
}

impl Watchdog {
    /// Leaves the program, and whatever it has started, to run on.
    pub fn dismiss(self) {
        drop(self.0.map(|mut shell| shell.kill().and_then(|()| shell.wait())));
    }

    /// Ends whatever is left of the program.
    pub fn end(self, child: &mut Child) {
        // Waiting closes the shell's input.
        drop(self.0.map(|mut shell| shell.wait()));
        drop(child.kill().and_then(|()| child.wait()));
    }
}
