//! stdio: a child process that reads and writes one message a line.

use std::{ffi::OsString, io, path::PathBuf, process::Stdio as Pipe, time::Duration};

use assay_core::probe::Reason;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    task::JoinHandle,
    time::timeout,
};

use super::{
    Recorder,
    rpc::{self, Answer, Carried, Incoming, Message},
};
use crate::{Limits, fault::Fault, limits, net::Budget};

/// How long a server gets to exit after its input closes, and again after SIGTERM.
const EXIT_GRACE: Duration = Duration::from_millis(500);
const STDERR_TAIL: usize = 300;

/// A server to start.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Program {
    pub words: Vec<OsString>,
    /// Its whole environment. Without one it gets ours.
    pub environment: Option<Vec<(OsString, OsString)>>,
    pub folder: Option<PathBuf>,
    /// See [`super::Target::expects_tools`].
    pub expects_tools: bool,
}

pub(super) struct Stdio<'a> {
    command: &'a Program,
    pub(super) recorder: &'a mut Recorder,
    pub(super) budget: &'a mut Budget,
    limits: Limits,
    process: Process,
    has_exited: bool,
    stray_lines: usize,
}

impl<'a> Stdio<'a> {
    pub(super) fn start(
        command: &'a Program,
        budget: &'a mut Budget,
        recorder: &'a mut Recorder,
        limits: Limits,
    ) -> io::Result<Self> {
        Ok(Self {
            process: Process::spawn(command)?,
            command,
            budget,
            recorder,
            limits,
            has_exited: false,
            stray_lines: 0,
        })
    }

    pub(super) async fn exchange(&mut self, message: &Message) -> Result<Answer, Fault> {
        // Some servers exit on a method that they do not know, so each handshake gets a live one.
        if self.has_exited && message.is_handshake() {
            self.process =
                Process::spawn(self.command).map_err(|error| Fault::new(Reason::Exited, error.to_string()))?;
            self.has_exited = false;
        }
        self.deliver(message).await?;
        let mut allowance = self.limits.reply_bytes;
        loop {
            let line = self.next_line(&mut allowance).await?;
            match rpc::read(&line, message, Carried::OnSharedStream, &self.limits, self.recorder)? {
                Incoming::Answer(answer) => return Ok(answer),
                Incoming::Asked(response) => self.deliver(&response).await?,
                Incoming::NotJson | Incoming::Foreign if !line.trim_ascii().is_empty() => self.stray_lines += 1,
                _ => {}
            }
        }
    }

    pub(super) async fn deliver(&mut self, message: &Message) -> Result<(), Fault> {
        let line = format!("{}\n", message.text());
        let Some(stdin) = &mut self.process.stdin else { return Err(self.exited().await) };
        match self.budget.spend(stdin.write_all(line.as_bytes())).await? {
            Ok(()) => Ok(()),
            Err(_) => Err(self.exited().await),
        }
    }

    /// Stops the server, and returns a note on its manners, if one is due.
    pub(super) async fn close(mut self) -> Option<String> {
        self.process.stop().await;
        (self.stray_lines > 0).then(|| {
            "It prints lines that are not MCP messages on standard output, which breaks some clients.".to_owned()
        })
    }

    async fn next_line(&mut self, allowance: &mut usize) -> Result<Vec<u8>, Fault> {
        // The buffer outlives a timeout, so that half a line is not lost with it.
        let Process { stdout, line, .. } = &mut self.process;
        let read = self.budget.spend(stdout.take(*allowance as u64 + 1).read_until(b'\n', line)).await?;
        let count = read.unwrap_or(0);
        *allowance = allowance.checked_sub(count).ok_or_else(|| limits::reply_too_large(self.limits.reply_bytes))?;
        if count == 0 { Err(self.exited().await) } else { Ok(std::mem::take(line)) }
    }

    async fn exited(&mut self) -> Fault {
        self.has_exited = true;
        let status = match timeout(EXIT_GRACE, self.process.child.wait()).await {
            Ok(Ok(status)) => status.to_string(),
            _ => "it closed its pipes".to_owned(),
        };
        let last_words = match self.process.stderr_tail.take() {
            Some(tail) => timeout(EXIT_GRACE, tail).await.ok().and_then(Result::ok).unwrap_or_default(),
            None => String::new(),
        };
        match last_words.trim() {
            "" => Fault::new(Reason::Exited, status),
            last_words => Fault::new(Reason::Exited, format!("{status}; standard error ends: {last_words}")),
        }
    }
}

struct Process {
    child: Child,
    stdin: Option<ChildStdin>,
    stdout: BufReader<ChildStdout>,
    line: Vec<u8>,
    stderr_tail: Option<JoinHandle<String>>,
    /// Launchers such as `npx` run the real server as a grandchild, so signals go to the group.
    #[cfg(unix)]
    group: Option<nix::unistd::Pid>,
}

impl Process {
    fn spawn(Program { words, environment, folder, .. }: &Program) -> io::Result<Self> {
        let (program, arguments) = words.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
        let mut command = Command::new(program);
        command.args(arguments).stdin(Pipe::piped()).stdout(Pipe::piped()).stderr(Pipe::piped()).kill_on_drop(true);
        if let Some(environment) = environment {
            command.env_clear().envs(environment.iter().cloned());
        }
        if let Some(folder) = folder {
            command.current_dir(folder);
        }
        // Our own settings hold tokens that are none of the server's business.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("ASSAY_")) {
            command.env_remove(name);
        }
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command.spawn()?;
        Ok(Self {
            stdin: child.stdin.take(),
            stdout: BufReader::new(child.stdout.take().expect("stdout is piped")),
            line: Vec::new(),
            stderr_tail: child.stderr.take().map(|stderr| tokio::spawn(read_tail(stderr))),
            #[cfg(unix)]
            group: child.id().map(|id| nix::unistd::Pid::from_raw(id as i32)),
            child,
        })
    }

    async fn stop(&mut self) {
        self.stdin = None;
        if timeout(EXIT_GRACE, self.child.wait()).await.is_err() {
            #[cfg(unix)]
            self.signal(nix::sys::signal::SIGTERM);
            let _ = timeout(EXIT_GRACE, self.child.wait()).await;
        }
    }

    #[cfg(unix)]
    fn signal(&self, signal: nix::sys::signal::Signal) {
        if let Some(group) = self.group {
            let _ = nix::sys::signal::killpg(group, signal);
        }
    }
}

#[cfg(unix)]
impl Drop for Process {
    fn drop(&mut self) {
        self.signal(nix::sys::signal::SIGKILL);
    }
}

/// Drains standard error, so that a talkative server never blocks, and keeps its end.
async fn read_tail(mut stderr: ChildStderr) -> String {
    let mut tail = Vec::with_capacity(8192);
    while stderr.read_buf(&mut tail).await.is_ok_and(|count| count > 0) {
        tail.drain(..tail.len().saturating_sub(STDERR_TAIL));
    }
    String::from_utf8_lossy(&tail).into_owned()
}
