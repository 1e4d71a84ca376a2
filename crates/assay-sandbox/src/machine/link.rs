//! Many streams over the one channel to the agent. Whatever arrives may come from a guest that was taken over.

use std::{
    collections::HashMap,
    net::{Ipv4Addr, SocketAddrV4},
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicU32, AtomicUsize, Ordering},
    },
};

use assay_core::behaviour::Cap;
use serde::Deserialize;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, DuplexStream},
    sync::{Semaphore, mpsc, oneshot},
};
use tokio_util::sync::CancellationToken;

const READY: u8 = 0;
const RUN: u8 = 1;
const KILL: u8 = 2;
const EXIT: u8 = 3;
const DATA: u8 = 4;
const END: u8 = 5;
const ACK: u8 = 6;
const DIAL: u8 = 7;
const ACCEPT: u8 = 8;
const DATAGRAM: u8 = 9;
const PORT: u8 = 10;

const CHUNK: usize = 64 << 10;
/// Chunks of one stream that the agent may hold unwritten.
const WINDOW: usize = 8;
/// What may wait here for its reader, over all streams.
const MOST_QUEUED: usize = 256 << 20;
const MOST_STREAMS: usize = 1024;
const MOST_WAITING: usize = 1024;
const DNS_PORT: u32 = 53;

/// What the sandbox sent of its own accord.
pub(crate) enum Arrival {
    Connection(SocketAddrV4, DuplexStream),
    /// From that address, which for a reply is also where it goes.
    Query(SocketAddrV4, Vec<u8>),
    Datagram(Ipv4Addr, Vec<u8>),
    Listening(u16),
}

#[derive(Debug, Clone, Copy, Deserialize)]
pub(crate) struct Ending {
    pub(crate) code: i32,
    pub(crate) cap: Option<Cap>,
}

pub(crate) struct Job {
    pub(crate) id: u32,
    pub(crate) stdio: DuplexStream,
    pub(crate) errors: DuplexStream,
    pub(crate) trace: DuplexStream,
    /// It fails if the link broke first.
    pub(crate) ending: oneshot::Receiver<Ending>,
}

struct Stream {
    incoming: Option<mpsc::UnboundedSender<Vec<u8>>>,
    window: Option<Arc<Semaphore>>,
}

#[derive(Default)]
struct Open {
    streams: HashMap<u32, Stream>,
    endings: HashMap<u32, oneshot::Sender<Ending>>,
}

pub(crate) struct Link {
    frames: mpsc::UnboundedSender<Vec<u8>>,
    open: Mutex<Open>,
    next_id: AtomicU32,
    queued: AtomicUsize,
    pub(super) ready: CancellationToken,
    pub(crate) broken: CancellationToken,
}

impl Link {
    /// `first` is sent before any frame.
    pub(super) fn open(
        first: Vec<u8>,
        mut to_agent: impl AsyncWrite + Send + Unpin + 'static,
        from_agent: impl AsyncRead + Send + Unpin + 'static,
    ) -> (Arc<Self>, mpsc::Receiver<Arrival>) {
        let ((frames, mut outgoing), (arrivals, arrived)) = (mpsc::unbounded_channel(), mpsc::channel(MOST_WAITING));
        let _ = frames.send(first);
        let (ready, broken) = (CancellationToken::new(), CancellationToken::new());
        let link =
            Arc::new(Self { frames, open: Mutex::default(), next_id: 1.into(), queued: 0.into(), ready, broken });
        link.until_broken(async move {
            while let Some(frame) = outgoing.recv().await
                && to_agent.write_all(&frame).await.is_ok()
            {}
        });
        let reader = link.clone();
        tokio::spawn(async move {
            reader.broken.run_until_cancelled(reader.read_all(BufReader::new(from_agent), arrivals)).await;
            reader.broken.cancel();
            *reader.lock() = Open::default();
        });
        (link, arrived)
    }

    /// Runs `work` in a task that ends with the link.
    pub(crate) fn until_broken(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.broken.clone().run_until_cancelled_owned(work));
    }

    fn lock(&self) -> MutexGuard<'_, Open> {
        self.open.lock().expect("no panics under this lock")
    }

    fn send(&self, kind: u8, id: u32, payload: &[u8]) {
        let _ =
            self.frames.send([&[kind], &id.to_le_bytes()[..], &(payload.len() as u32).to_le_bytes(), payload].concat());
    }

    /// It starts once the job before it has ended.
    pub(super) fn run(self: &Arc<Self>, description: &str) -> Job {
        let (id, (ended, ending)) = (self.next_id.fetch_add(3, Ordering::Relaxed), oneshot::channel());
        let [stdio, errors, trace] = [id, id + 1, id + 2].map(|id| self.stream(id));
        let mut open = self.lock();
        if !self.broken.is_cancelled() {
            open.endings.insert(id, ended);
        }
        self.send(RUN, id, description.as_bytes());
        Job { id, stdio, errors, trace, ending }
    }

    pub(crate) fn kill(&self, job: u32) {
        self.send(KILL, job, &[]);
    }

    /// Whether it broke because more was sent than was read.
    pub(crate) fn was_flooded(&self) -> bool {
        self.broken.is_cancelled() && self.queued.load(Ordering::Relaxed) > MOST_QUEUED / 2
    }

    /// Connects to a port on the sandbox's own loopback.
    pub(crate) fn dial(self: &Arc<Self>, port: u16) -> DuplexStream {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let stream = self.stream(id);
        self.send(DIAL, id, &port.to_be_bytes());
        stream
    }

    pub(crate) fn answer(&self, asker: SocketAddrV4, reply: &[u8]) {
        self.send(DATAGRAM, DNS_PORT, &[&asker.port().to_be_bytes()[..], &asker.ip().octets(), reply].concat());
    }

    fn stream(self: &Arc<Self>, id: u32) -> DuplexStream {
        let ((ours, theirs), (incoming, mut queue)) = (tokio::io::duplex(CHUNK), mpsc::unbounded_channel::<Vec<u8>>());
        let ((mut reader, mut writer), window) = (tokio::io::split(ours), Arc::new(Semaphore::new(WINDOW)));
        self.lock().streams.insert(id, Stream { incoming: Some(incoming), window: Some(window.clone()) });
        let link = self.clone();
        self.until_broken(async move {
            while let Some(chunk) = queue.recv().await {
                let _ = writer.write_all(&chunk).await;
                link.queued.fetch_sub(chunk.len(), Ordering::Relaxed);
            }
            let _ = writer.shutdown().await;
        });
        let link = self.clone();
        self.until_broken(async move {
            let mut chunk = Vec::with_capacity(CHUNK);
            while reader.read_buf(&mut chunk).await.is_ok_and(|count| count > 0) {
                window.acquire().await.into_iter().for_each(|permit| permit.forget());
                link.send(DATA, id, &chunk);
                chunk.clear();
            }
            link.send(END, id, &[]);
            link.close_half(id, |stream| stream.window = None);
        });
        theirs
    }

    fn close_half(&self, id: u32, close: fn(&mut Stream)) {
        let streams = &mut self.lock().streams;
        streams.get_mut(&id).into_iter().for_each(close);
        if streams.get(&id).is_some_and(|stream| stream.incoming.is_none() && stream.window.is_none()) {
            streams.remove(&id);
        }
    }

    /// Ends at the first frame that an honest agent would not send.
    async fn read_all(
        self: &Arc<Self>,
        mut input: impl AsyncRead + Unpin,
        arrivals: mpsc::Sender<Arrival>,
    ) -> Option<()> {
        loop {
            let (kind, id) = (input.read_u8().await.ok()?, input.read_u32_le().await.ok()?);
            let length = Some(input.read_u32_le().await.ok()? as usize).filter(|length| *length <= 2 * CHUNK)?;
            let mut payload = vec![0; length];
            input.read_exact(&mut payload).await.ok()?;
            if let Some(arrival) = self.receive(kind, id, payload)? {
                arrivals.send(arrival).await.ok()?;
            }
        }
    }

    fn receive(self: &Arc<Self>, kind: u8, id: u32, payload: Vec<u8>) -> Option<Option<Arrival>> {
        let address = || {
            let [high, low, a, b, c, d] = *payload.first_chunk()?;
            Some(SocketAddrV4::new(Ipv4Addr::new(a, b, c, d), u16::from_be_bytes([high, low])))
        };
        match kind {
            READY => self.ready.cancel(),
            EXIT => drop(self.lock().endings.remove(&id)?.send(serde_json::from_slice(&payload).ok()?)),
            DATA if !payload.is_empty() && self.queued.fetch_add(payload.len(), Ordering::Relaxed) < MOST_QUEUED => {
                self.lock().streams.get(&id)?.incoming.as_ref()?.send(payload).ok()?;
            }
            END => self.close_half(id, |stream| stream.incoming = None),
            ACK => {
                let window = self.lock().streams.get(&id).and_then(|stream| stream.window.clone());
                window.filter(|it| it.available_permits() < WINDOW).into_iter().for_each(|it| it.add_permits(1));
            }
            ACCEPT if id >= 1 << 31 && self.has_room_for(id) => {
                return Some(Some(Arrival::Connection(address()?, self.stream(id))));
            }
            DATAGRAM if id == DNS_PORT => return Some(Some(Arrival::Query(address()?, payload[6..].to_vec()))),
            DATAGRAM => return Some(Some(Arrival::Datagram(*address()?.ip(), payload[6..].to_vec()))),
            PORT => return Some(Some(Arrival::Listening(id.try_into().ok()?))),
            _ => return None,
        }
        Some(None)
    }

    fn has_room_for(&self, id: u32) -> bool {
        let streams = &self.lock().streams;
        streams.len() < MOST_STREAMS && !streams.contains_key(&id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn whatever_a_guest_sends_only_breaks_the_link() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..300 {
            let frames = (0..20).flat_map(|_| {
                let payload: Vec<_> = (0..random.usize(..12)).map(|_| random.u8(..)).collect();
                let length = if random.u8(..20) == 0 { u32::MAX } else { payload.len() as u32 };
                let id = [0, 1, 2, 53, 1 << 31][random.usize(..5)];
                [&[random.u8(..12)], &u32::to_le_bytes(id)[..], &length.to_le_bytes(), &payload].concat()
            });
            let input = std::io::Cursor::new(frames.collect::<Vec<_>>());
            let (link, _arrivals) = Link::open(Vec::new(), tokio::io::sink(), input);
            assert!(link.run("{}").ending.await.is_err() && link.broken.is_cancelled());
        }
    }
}
