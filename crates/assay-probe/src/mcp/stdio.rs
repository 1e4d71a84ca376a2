//! stdio: a process that reads and writes one message a line.

use std::{io, time::Duration};

use assay_core::probe::Reason;
use futures::future::BoxFuture;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

use super::{
    Recorder,
    rpc::{self, Answer, Carried, Incoming, Message},
};
use crate::{Limits, fault::Fault, limits, net::Budget};

/// How long a server gets to exit after its input closes.
pub const EXIT_GRACE: Duration = Duration::from_millis(500);

/// A server that has been started, wherever it runs.
pub struct Pipes {
    pub input: Box<dyn AsyncWrite + Send + Unpin>,
    pub output: Box<dyn AsyncRead + Send + Unpin>,
    pub process: Box<dyn Running>,
}

pub trait Running: Send {
    /// How it ended, after it closed its pipes.
    fn last_words(&mut self) -> BoxFuture<'_, String>;
    /// Ends it, after its input was closed.
    fn stop(&mut self) -> BoxFuture<'_, ()>;
}

/// Starts a server, and again if it exits on the first handshake.
pub type Starter<'a> = &'a (dyn Fn() -> io::Result<Pipes> + Sync);

struct Connection {
    input: Box<dyn AsyncWrite + Send + Unpin>,
    output: BufReader<Box<dyn AsyncRead + Send + Unpin>>,
    line: Vec<u8>,
    process: Box<dyn Running>,
}

impl From<Pipes> for Connection {
    fn from(Pipes { input, output, process }: Pipes) -> Self {
        Self { input, output: BufReader::new(output), line: Vec::new(), process }
    }
}

pub(super) struct Stdio<'a> {
    starter: Starter<'a>,
    pub(super) recorder: &'a mut Recorder,
    pub(super) budget: &'a mut Budget,
    limits: Limits,
    server: Connection,
    has_exited: bool,
    stray_lines: usize,
}

impl<'a> Stdio<'a> {
    pub(super) fn start(
        starter: Starter<'a>,
        budget: &'a mut Budget,
        recorder: &'a mut Recorder,
        limits: Limits,
    ) -> io::Result<Self> {
        Ok(Self { server: starter()?.into(), starter, budget, recorder, limits, has_exited: false, stray_lines: 0 })
    }

    pub(super) async fn exchange(&mut self, message: &Message) -> Result<Answer, Fault> {
        // Some servers exit on a method that they do not know, so each handshake gets a live one.
        if self.has_exited && message.is_handshake() {
            self.server = (self.starter)().map_err(|error| Fault::new(Reason::Exited, error.to_string()))?.into();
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
        match self.budget.spend(self.server.input.write_all(line.as_bytes())).await? {
            Ok(()) => Ok(()),
            Err(_) => Err(self.exited().await),
        }
    }

    /// Stops the server, and returns a note on its manners, if one is due.
    pub(super) async fn close(self) -> Option<String> {
        let Connection { mut input, mut process, .. } = self.server;
        let _ = input.shutdown().await;
        drop(input);
        process.stop().await;
        (self.stray_lines > 0).then(|| {
            "It prints lines that are not MCP messages on standard output, which breaks some clients.".to_owned()
        })
    }

    async fn next_line(&mut self, allowance: &mut usize) -> Result<Vec<u8>, Fault> {
        // The buffer outlives a timeout, so that half a line is not lost with it.
        let Connection { output, line, .. } = &mut self.server;
        let read = self.budget.spend(output.take(*allowance as u64 + 1).read_until(b'\n', line)).await?;
        let count = read.unwrap_or(0);
        *allowance = allowance.checked_sub(count).ok_or_else(|| limits::reply_too_large(self.limits.reply_bytes))?;
        if count == 0 { Err(self.exited().await) } else { Ok(std::mem::take(line)) }
    }

    async fn exited(&mut self) -> Fault {
        self.has_exited = true;
        Fault::new(Reason::Exited, self.server.process.last_words().await)
    }
}
