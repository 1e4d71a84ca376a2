//! One machine with its observer, and the jobs that run in it.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use assay_core::behaviour::{
    Cap, Isolation, Phase, StepRecord,
    places::{APP, HOME},
};
use bytes::Bytes;
use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream},
    time::{Instant, sleep_until},
};

use crate::{
    Config, Progress, Root, Unavailable,
    machine::{
        Machine,
        jail::{AUTHORITY, Jailed},
        link::{Job, Link},
    },
    observe::{authority::Authority, proxy::Proxy, recorder::Recorder, sinkhole::Sinkhole, trace::Trace},
};

/// What is kept of a step's output, from its end.
const TAIL: usize = 8 << 10;
const LARGEST_ANSWER: usize = 16 << 20;
const LONGEST_TRACE_LINE: u64 = 256 << 10;
/// A job that is not gone this long after it was killed takes its machine with it.
const KILL_TIME: Duration = Duration::from_secs(10);

pub(crate) struct Session<'a> {
    pub(crate) machine: Machine,
    pub(crate) recorder: Recorder,
    pub(crate) sinkhole: Arc<Sinkhole>,
    pub(crate) proxy: Arc<Proxy>,
    pub(crate) progress: Progress<'a>,
    build_deadline: Instant,
}

/// How a job ended.
#[derive(Debug, Clone, Default)]
pub(crate) struct Ended {
    /// `None` if the machine itself was lost.
    pub(crate) code: Option<i32>,
    pub(crate) cap: Option<Cap>,
    /// The end of what it printed.
    pub(crate) said: String,
}

impl Ended {
    pub(crate) fn succeeded(&self) -> bool {
        self.code == Some(0) && self.cap.is_none()
    }
}

/// Stops a job, and remembers the first cap for which it did.
#[derive(Clone)]
pub(crate) struct Stopper {
    link: Arc<Link>,
    job: u32,
    cap: Arc<OnceLock<Cap>>,
}

impl Stopper {
    pub(crate) fn stop(&self) {
        self.link.kill(self.job);
    }

    pub(crate) fn stop_at(&self, cap: Cap) {
        if self.cap.set(cap).is_ok() {
            self.stop();
        }
    }

    /// Reads `stream` to its end, and returns its last `kept` bytes.
    pub(crate) async fn drain(&self, mut stream: impl AsyncRead + Unpin, kept: usize, most: u64) -> Vec<u8> {
        let (mut tail, mut total) = (Vec::with_capacity(2 * TAIL), 0);
        while let Ok(count @ 1..) = stream.read_buf(&mut tail).await {
            total += count as u64;
            if total > most {
                self.stop_at(Cap::Output);
            }
            if tail.len() > 2 * kept {
                tail.drain(..tail.len() - kept);
            }
            tail.reserve(64 << 10);
        }
        tail.split_off(tail.len().saturating_sub(kept))
    }
}

pub(crate) type Ending = Shared<BoxFuture<'static, Ended>>;

impl<'a> Session<'a> {
    pub(crate) async fn open(
        (root, isolation, config): (&Root, Isolation, &Config),
        recorder: &Recorder,
        proxy: &Arc<Proxy>,
        progress: Progress<'a>,
    ) -> Result<Self, Unavailable> {
        progress(&format!("Starting the {isolation} sandbox"));
        let ((machine, arrivals), authority) =
            (Machine::boot(root, isolation, config).await?, Arc::new(Authority::new()));
        let mut files = vec![
            ("etc/authority.pem".to_owned(), authority.pem()),
            ("etc/registries.conf".to_owned(), proxy.registries_conf()),
        ];
        files.extend(recorder.lock().planted.files().map(|(path, content)| (format!("home/{path}"), content)));
        let sinkhole =
            Sinkhole::start((&machine.link, arrivals), recorder.clone(), authority, proxy.clone(), machine.slowness);
        let build_deadline = Instant::now() + config.caps.build_time * machine.slowness;
        let session =
            Self { machine, recorder: recorder.clone(), sinkhole, proxy: proxy.clone(), progress, build_deadline };
        let (ended, _) = session.execute(&session.machine.setup(), None, tar_of(&files), TAIL).await;
        match ended.succeeded() {
            true => Ok(session),
            false => Err(Unavailable(format!(
                "the sandbox's network could not be set up: {}",
                assay_core::text::one_line(&ended.said, 300)
            ))),
        }
    }

    /// The environment of every job. The decoys are there only for a stranger's code.
    pub(crate) fn variables(&self, is_traced: bool) -> Vec<(String, String)> {
        let path = format!("{APP}/venv/bin:{APP}/tools/node_modules/.bin:/usr/local/bin:/usr/bin:/usr/sbin");
        let usual = [("PATH", &*path), ("HOME", HOME), ("USER", "user"), ("LANG", "C.UTF-8")];
        let all = usual.into_iter().chain(trust_variables()).map(|(name, value)| (name.to_owned(), value.to_owned()));
        all.chain(self.recorder.lock().planted.variables().filter(|_| is_traced)).collect()
    }

    /// Starts `words`, and watches the job's errors, its trace and its caps.
    pub(crate) fn start(
        &self,
        words: &[String],
        trace: Option<Trace>,
        deadline: Instant,
    ) -> (DuplexStream, Stopper, Ending) {
        let Job { id, stdio, errors, trace: lines, ending } = self.machine.run(words);
        let stopper = Stopper { link: self.machine.link.clone(), job: id, cap: Arc::default() };
        let (job, recorder, sinkhole) = (stopper.clone(), self.recorder.clone(), self.sinkhole.clone());
        let (most, kill_time) = (self.machine.caps.output_bytes, KILL_TIME * self.machine.slowness);
        let watching = tokio::spawn(async move {
            let overtime = async {
                sleep_until(deadline).await;
                job.stop_at(Cap::Time);
                tokio::time::sleep(kill_time).await;
                job.link.broken.cancel();
                std::future::pending().await
            };
            let (said, trace, ending) = tokio::select! {
                all = async { tokio::join!(job.drain(errors, TAIL, most), read_trace(lines, trace), ending) } => all,
                never = overtime => never,
            };
            if let Some(trace) = trace {
                let is_settled = sinkhole.settle().await;
                let mut traced = trace.finish();
                traced.is_whole &= is_settled;
                recorder.lock().add_trace(traced);
            }
            let cap = job.cap.get().copied().or(ending.as_ref().ok().and_then(|it| it.cap));
            let cap = cap.or(job.link.was_flooded().then_some(Cap::Output));
            Ended { code: ending.ok().map(|it| it.code), cap, said: String::from_utf8_lossy(&said).into_owned() }
        });
        (stdio, stopper, watching.map(Result::unwrap_or_default).boxed().shared())
    }

    /// Runs `words` to their end, and returns the last `kept` bytes of their output.
    async fn execute(&self, words: &[String], trace: Option<Trace>, input: Bytes, kept: usize) -> (Ended, String) {
        // Our own questions must get an answer after a build that took all its time.
        let deadline =
            self.build_deadline.max(Instant::now() + KILL_TIME * self.machine.slowness * u32::from(kept > TAIL));
        let (stdio, stopper, ending) = self.start(words, trace, deadline);
        let (output, mut feed) = tokio::io::split(stdio);
        let feeding = async {
            let _ = feed.write_all(&input).await;
            let _ = feed.shutdown().await;
        };
        let ((), output, ended) =
            tokio::join!(feeding, stopper.drain(output, kept, self.machine.caps.output_bytes), ending);
        (ended, String::from_utf8_lossy(&output).into_owned())
    }

    /// A step of the build, which goes into the profile and the log as `shown`.
    pub(crate) async fn step(&self, phase: Phase, shown: &str, words: &[String], input: Bytes) -> Ended {
        (self.progress)(&format!("In the sandbox: {shown}"));
        let (began, trace) = (Instant::now(), (phase != Phase::Fetch).then(|| Trace::new(phase, false)));
        self.begin(phase);
        let (mut ended, output) = self.execute(words, trace, input, TAIL).await;
        if phase == Phase::Fetch {
            self.sinkhole.settle().await;
        }
        ended.said = output + &ended.said;
        self.record(phase, shown, began, ended.succeeded(), &ended.said);
        ended
    }

    pub(crate) fn begin(&self, phase: Phase) {
        let mut recorded = self.recorder.lock();
        (recorded.phase, recorded.trouble, recorded.refused) = (phase, None, None);
    }

    pub(crate) fn record(&self, phase: Phase, shown: &str, began: Instant, succeeded: bool, said: &str) {
        let (mut recorded, milliseconds) = (self.recorder.lock(), began.elapsed().as_millis() as u64);
        let command = assay_core::text::one_line(shown, 500);
        recorded.log(&format!("$ {command}\n{said}"));
        recorded.behaviour.steps.push(StepRecord { phase, command, milliseconds, succeeded });
    }

    /// Fails if a program cannot be jailed and traced here.
    pub(crate) async fn test(&self) -> Result<(), Unavailable> {
        let job = Jailed {
            words: vec!["/usr/bin/true".to_owned()],
            folder: APP.to_owned(),
            is_traced: true,
            ..Jailed::default()
        };
        let (ended, _) = self.execute(&self.machine.jailed(&job), None, Bytes::new(), LARGEST_ANSWER).await;
        match ended.succeeded() {
            true => Ok(()),
            false => Err(Unavailable(format!(
                "a program cannot be traced here: {}",
                assay_core::text::one_line(&ended.said, 300)
            ))),
        }
    }

    /// What a shell `script` of ours prints about the installed files. `None` if it could not finish.
    pub(crate) async fn ask(&self, script: &str, arguments: &[String]) -> Option<String> {
        let job = Jailed {
            words: shell(script, arguments),
            folder: APP.to_owned(),
            variables: self.variables(false),
            ..Jailed::default()
        };
        self.answer_of(&self.machine.jailed(&job)).await
    }

    /// The same, of files that no jail shows.
    pub(crate) async fn ask_outside(&self, script: &str, arguments: &[String]) -> Option<String> {
        self.answer_of(&shell(script, arguments)).await
    }

    async fn answer_of(&self, words: &[String]) -> Option<String> {
        let (ended, output) = self.execute(words, None, Bytes::new(), LARGEST_ANSWER).await;
        ended.succeeded().then_some(output)
    }
}

fn shell(script: &str, arguments: &[String]) -> Vec<String> {
    ["sh", "-c", script, "sh"].map(str::to_owned).into_iter().chain(arguments.iter().cloned()).collect()
}

/// What makes the usual TLS clients trust the sinkhole.
pub(crate) fn trust_variables() -> [(&'static str, &'static str); 7] {
    [
        "SSL_CERT_FILE",
        "NODE_EXTRA_CA_CERTS",
        "REQUESTS_CA_BUNDLE",
        "CURL_CA_BUNDLE",
        "AWS_CA_BUNDLE",
        "PIP_CERT",
        "GIT_SSL_CAINFO",
    ]
    .map(|name| (name, AUTHORITY))
}

async fn read_trace(lines: DuplexStream, trace: Option<Trace>) -> Option<Trace> {
    let (mut lines, mut trace, mut line) = (BufReader::new(lines), trace?, Vec::new());
    while let Ok(1..) = (&mut lines).take(LONGEST_TRACE_LINE).read_until(b'\n', &mut line).await {
        trace.read(&String::from_utf8_lossy(&line));
        line.clear();
    }
    Some(trace)
}

fn tar_of(files: &[(String, String)]) -> Bytes {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(if path.starts_with("home") { 0o600 } else { 0o644 });
        archive.append_data(&mut header, path, content.as_bytes()).expect("writing to memory");
    }
    archive.into_inner().expect("writing to memory").into()
}
