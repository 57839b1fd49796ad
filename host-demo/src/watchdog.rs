//! Starts a program so that it cannot outlive this process, even if this one is killed.

use std::process::{Child, Command};

/// A shell that waits for its input to close, and then ends the program with all that it has started.
pub struct Watchdog(Option<Child>);

/// In a group of its own, a program can be ended with its children, but cannot prompt on a terminal.
#[cfg(unix)]
pub fn start(command: &mut Command, is_grouped: bool) -> std::io::Result<(Child, Watchdog)> {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;
    const SCRIPT: &str = r#"read -r _; kill -s TERM -- "$0" && sleep 1 && kill -s KILL -- "$0""#;
    let child = if is_grouped { command.process_group(0) } else { command }.spawn()?;
    let target = format!("{}{}", if is_grouped { "-" } else { "" }, child.id());
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT, &target]).process_group(0);
    Ok((
        child,
        Watchdog(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()),
    ))
}

#[cfg(not(unix))]
pub fn start(command: &mut Command, _: bool) -> std::io::Result<(Child, Watchdog)> {
    Ok((command.spawn()?, Watchdog(None)))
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
