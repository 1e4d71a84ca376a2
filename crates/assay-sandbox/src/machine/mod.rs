//! One throwaway machine, of either isolation, with the agent running in it.

pub(crate) mod jail;
pub(crate) mod link;
pub(crate) mod microvm;
mod namespace;

use std::{process::Stdio, sync::Arc, time::Duration};

use assay_core::{behaviour::Isolation, text::one_line};
use link::{Arrival, Job, Link};
use serde_json::json;
use tokio::{
    io::AsyncReadExt,
    process::{Child, Command},
    sync::mpsc,
    time::timeout,
};

use crate::{Accelerator, Caps, Config, Root, Unavailable};

const AGENT: &str = include_str!("../../guest/agent.py");
const BOOT_TIME: Duration = Duration::from_secs(24);
/// Time caps are this many times as long under emulation.
const EMULATION_SLOWNESS: u32 = 5;

/// Dropping it ends every process in it, and with them its mounts and files.
pub(crate) struct Machine {
    pub(crate) link: Arc<Link>,
    pub(crate) caps: Caps,
    pub(crate) slowness: u32,
    /// The first of a range of users that is free for the server, if the agent is a real root.
    pub(crate) user: Option<u32>,
    _process: Child,
}

struct Launch {
    command: Command,
    /// What it is sent first.
    first: Vec<u8>,
    user: Option<u32>,
    slowness: u32,
    boot_time: Duration,
}

type Booted = (Machine, mpsc::Receiver<Arrival>);

impl Machine {
    pub(crate) async fn boot(root: &Root, isolation: Isolation, config: &Config) -> Result<Booted, Unavailable> {
        let caps = config.caps;
        if isolation == Isolation::Namespace {
            return Self::launch(namespace::launch(root, caps)?, caps).await;
        }
        if config.accelerator == Accelerator::Kvm
            || (config.accelerator == Accelerator::Auto && microvm::may_have_kvm())
        {
            match Self::launch(microvm::launch(root, caps, true)?, caps).await {
                Err(why) if config.accelerator == Accelerator::Auto => microvm::give_up_kvm(&why),
                booted => return booted,
            }
        }
        Self::launch(microvm::launch(root, caps, false)?, caps).await
    }

    async fn launch(
        Launch { mut command, first, user, slowness, boot_time }: Launch,
        caps: Caps,
    ) -> Result<Booted, Unavailable> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        // Ctrl-C is for us, and we end it ourselves.
        #[cfg(unix)]
        command.process_group(0);
        let mut process = command.spawn()?;
        let errors = process.stderr.take().expect("stderr is piped");
        let (input, output) =
            (process.stdin.take().expect("stdin is piped"), process.stdout.take().expect("stdout is piped"));
        let (link, arrivals) = Link::open(first, input, output);
        let machine = Self { link: link.clone(), caps, slowness, user, _process: process };
        let complaint = tokio::spawn(async move {
            let mut said = Vec::new();
            let _ = errors.take(64 << 10).read_to_end(&mut said).await;
            let said = one_line(&String::from_utf8_lossy(&said), 400);
            tracing::debug!("the sandbox has ended. {said}");
            said
        });
        let is_ready = timeout(boot_time, link.broken.run_until_cancelled(link.ready.cancelled())).await;
        if let Ok(Some(())) = is_ready {
            return Ok((machine, arrivals));
        }
        drop(machine);
        let said = timeout(Duration::from_secs(2), complaint).await.ok().and_then(Result::ok).unwrap_or_default();
        Err(Unavailable(match is_ready {
            Ok(_) => format!("the sandbox did not start: {said}"),
            Err(_) => format!("the sandbox did not start within {} s", boot_time.as_secs()),
        }))
    }

    /// Runs `words` with the agent's own rights. Anything that is not ours must be wrapped by [`jail`].
    pub(crate) fn run(&self, words: &[String]) -> Job {
        let Caps { processes, memory_bytes, .. } = self.caps;
        let watch_seconds = 0.05 * f64::from(self.slowness * self.slowness);
        let words: Vec<_> = words.iter().map(|word| word.replace('\0', "")).collect();
        let job =
            json!({ "words": words, "processes": processes, "memory": memory_bytes, "watch_seconds": watch_seconds });
        self.link.run(&job.to_string())
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.link.broken.cancel();
    }
}
