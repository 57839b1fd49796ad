//! What a program that uses the library needs around it: an API, a folder and an environment.

use serde_json::json;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, thread};

pub const TICKETS: u64 = 25;
pub const MCP_TOKEN: &str = "a token of the test's own";
const PAGE: u64 = 10;
const INSIDE: &str = "LASTPAGE_TEST_INSIDE";

/// Starts an API on loopback, and writes its source into the folder, as `tickets.toml`.
pub fn serve_tickets(folder: &Path) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let source = format!(
        r#"url = "http://{}/tickets"
           records = "data"
           paging = {{ style = "cursor", next = "next", param = "after" }}"#,
        listener.local_addr().unwrap()
    );
    fs::write(folder.join("tickets.toml"), source).unwrap();
    thread::spawn(move || listener.incoming().flatten().for_each(answer));
}

fn answer(mut stream: TcpStream) {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: String = lines.take_while(|line| !line.is_empty()).collect();
    let after = head.split([' ', '?', '&']).find_map(|word| word.strip_prefix("after=c")?.parse().ok());
    let (first, last) = (after.unwrap_or(0) + 1, TICKETS.min(after.unwrap_or(0) + PAGE));
    let data: Vec<_> = (first..=last).map(|id| json!({"id": id, "urgent": id % 5 == 0})).collect();
    let body = json!({"data": data, "next": (last < TICKETS).then(|| format!("c{last}"))}).to_string();
    // A walk that has been stopped does not wait for its reply.
    drop(write!(
        stream,
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    ));
}

/// Whether this process is one that `own_process` has started.
pub fn is_inside() -> bool {
    env::var_os(INSIDE).is_some()
}

/// Runs the current test again, in this folder. The library reads the environment, which threads share.
pub fn own_process(folder: &Path) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture", "--quiet"]);
    command.current_dir(folder).env_clear().stdout(Stdio::piped()).stderr(Stdio::piped());
    command.env(INSIDE, "1").env("LASTPAGE_HOME", folder.join("home")).env("LASTPAGE_MCP_TOKEN", MCP_TOKEN);
    command
}

/// Runs `test` in a process of its own, in a folder that has `tickets.toml`.
pub fn with_tickets(test: impl FnOnce()) {
    if is_inside() {
        return test();
    }
    let folder = tempfile::tempdir().unwrap();
    serve_tickets(folder.path());
    let output = own_process(folder.path()).output().unwrap();
    let has_passed = String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed");
    assert!(has_passed, "{}", String::from_utf8_lossy(&output.stderr));
}
