//! A server that is a program, spoken to over its stdin and stdout. Its stderr stays ours.

use super::message::read_lines;
use super::server::Server;
use crate::Refusal;
use crate::watchdog::{self, Prompts};
use anyhow::Result;
use std::io::Write;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// For ending by itself once its input has closed.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(50);

/// The thread ends once the program has, and gives why if we did not ask it to.
pub fn start(
    words: &[String],
    server: Arc<Server>,
    lines: Receiver<String>,
) -> Result<JoinHandle<Option<String>>> {
    let program = words.first().cloned().unwrap_or_default();
    let mut command = watchdog::command(&program);
    command.args(words.iter().skip(1)).stdin(Stdio::piped()).stdout(Stdio::piped());
    let (mut child, watchdog) = watchdog::start(&mut command, Prompts::Never)
        .map_err(|error| Refusal::usage(format!("The server `{program}` did not start: {error}.")))?;
    let (Some(mut input), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
        anyhow::bail!("the server has no pipes");
    };
    let is_over = Arc::new(AtomicBool::new(false));
    // A server that has stopped reading must not keep the queue from closing, so two threads share the job.
    let (to_pipe, piped) = std::sync::mpsc::channel::<String>();
    thread::spawn(move || piped.iter().try_for_each(|line| input.write_all((line + "\n").as_bytes())));
    let hung_up = is_over.clone();
    thread::spawn(move || {
        lines.iter().for_each(|line| drop(to_pipe.send(line)));
        hung_up.store(true, Ordering::SeqCst);
    });
    let receiver = server.clone();
    let reader = thread::spawn(move || read_lines(output, |line| receiver.receive(line)));
    Ok(thread::spawn(move || {
        wait(&mut child, || !is_over.load(Ordering::SeqCst) && !reader.is_finished());
        let deadline = Instant::now() + GRACE;
        let status = wait(&mut child, || Instant::now() < deadline);
        // Its last words may still be in the pipe, which a child of its own may hold open for ever.
        let deadline = Instant::now() + POLL * 4;
        while status.is_some() && !reader.is_finished() && Instant::now() < deadline {
            thread::sleep(POLL / 10);
        }
        let how = status.map_or("closed its output".into(), |status| format!("ended ({status})"));
        let why = format!("The wrapped server `{program}` has {how}. It must be started again.");
        let is_news = server.fail(&why);
        watchdog.end(&mut child);
        is_news.then_some(why)
    }))
}

fn wait(child: &mut Child, goes_on: impl Fn() -> bool) -> Option<ExitStatus> {
    loop {
        match child.try_wait() {
            Ok(None) if goes_on() => thread::sleep(POLL),
            outcome => return outcome.ok().flatten(),
        }
    }
}
