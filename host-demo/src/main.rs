//! The `lastpage` command. Its flags are in cli.rs, and what it does is in commands/.

fn main() -> std::process::ExitCode {
    lastpage::run_command()
}
