//! Where all of the sandbox's traffic ends. It answers as any host, records what it is sent, and passes on
//! nothing but what the build proxy takes.

use std::{
    convert::Infallible,
    net::{Ipv4Addr, SocketAddrV4},
    sync::{Arc, Mutex},
    time::Duration,
};

use assay_core::behaviour::Phase;
use http::{Request, Response, StatusCode, header};
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE, rdata::RData};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader, DuplexStream},
    sync::{RwLock, Semaphore, mpsc, oneshot, watch},
    time::timeout,
};
use tokio_rustls::LazyConfigAcceptor;
use tokio_util::io::InspectReader;

use super::{
    authority::Authority,
    proxy::{self, Proxy, Reply},
    recorder::{LARGEST_BODY, Recorder, Sent},
};
use crate::machine::link::{Arrival, Link};

const TLS_HANDSHAKE: u8 = 0x16;
/// Connections that are read at once, beside those that only download.
const MOST_READERS: usize = 32;
/// A client that waits for the server to speak is let go after this long.
const SILENCE: Duration = Duration::from_secs(1);
const METHODS: [&str; 8] = ["GET ", "POST ", "PUT ", "HEAD ", "PATCH ", "DELETE ", "OPTIONS ", "CONNECT "];

pub(crate) struct Sinkhole {
    recorder: Recorder,
    authority: Arc<Authority>,
    proxy: Arc<Proxy>,
    silence: Duration,
    readers: Semaphore,
    /// Each connection holds it for reading.
    busy: Arc<RwLock<()>>,
    flushes: mpsc::Sender<oneshot::Sender<()>>,
    /// The ports on which the sandbox has begun to listen.
    pub(crate) ports: watch::Sender<Vec<u16>>,
}

impl Sinkhole {
    pub(crate) fn start(
        (link, mut arrivals): (&Arc<Link>, mpsc::Receiver<Arrival>),
        recorder: Recorder,
        authority: Arc<Authority>,
        proxy: Arc<Proxy>,
        slowness: u32,
    ) -> Arc<Self> {
        let (flushes, mut asked) = mpsc::channel::<oneshot::Sender<()>>(1);
        let (silence, readers) = (SILENCE * slowness, Semaphore::new(MOST_READERS));
        let sinkhole = Arc::new(Self {
            recorder,
            authority,
            proxy,
            silence,
            readers,
            busy: Arc::default(),
            flushes,
            ports: Default::default(),
        });
        let (this, agent) = (sinkhole.clone(), link.clone());
        link.until_broken(async move {
            loop {
                tokio::select! {
                    biased;
                    Some(arrival) = arrivals.recv() => this.receive(arrival, &agent).await,
                    Some(done) = asked.recv() => drop(done.send(())),
                    else => break,
                }
            }
        });
        sinkhole
    }

    /// Waits until what a job that has ended sent is recorded, and says whether it is.
    pub(crate) async fn settle(&self) -> bool {
        let (done, flushed) = oneshot::channel();
        let settling = async {
            let _ = self.flushes.send(done).await;
            let _ = flushed.await;
            drop(self.busy.write().await);
        };
        timeout(self.silence * 20, settling).await.is_ok()
    }

    async fn receive(self: &Arc<Self>, arrival: Arrival, link: &Link) {
        let phase = self.recorder.lock().phase;
        match arrival {
            Arrival::Listening(port) => {
                self.ports.send_modify(|ports| ports.extend(Some(port).filter(|_| ports.len() < 16)))
            }
            Arrival::Query(asker, query) => {
                let (reply, sent) = self.resolve(query.clone()).unzip();
                reply.into_iter().for_each(|reply| link.answer(asker, &reply));
                match sent.flatten() {
                    Some(sent) => self.recorder.add(phase, sent).await,
                    // Anything can be sent to port 53.
                    None => self.record_packet(phase, *asker.ip(), query).await,
                }
            }
            Arrival::Datagram(address, body) => self.record_packet(phase, address, body).await,
            Arrival::Connection(address, stream) => {
                let (this, busy) = (self.clone(), self.busy.clone().read_owned().await);
                link.until_broken(async move {
                    this.accept(phase, address, stream).await;
                    drop(busy);
                });
            }
        }
    }

    async fn record_packet(&self, phase: Phase, address: Ipv4Addr, body: Vec<u8>) {
        // Discovery on the local network reaches no outside host.
        if !(address.is_loopback() || address.is_multicast() || address.is_broadcast()) {
            let host = self.recorder.lock().host_at(address);
            self.recorder.add(phase, Sent { host, protocol: "udp", body, ..Sent::default() }).await;
        }
    }

    /// Each name gets its own address, so that a connection tells which was meant.
    fn resolve(&self, query: Vec<u8>) -> Option<(Vec<u8>, Option<Sent>)> {
        let mut reply = Packet::parse(&query).ok()?.into_reply();
        reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
        let question = reply.questions.first()?.clone();
        let host = question.qname.to_string();
        let is_local = !host.contains('.')
            || [".arpa", ".local", ".localhost", ".localdomain"].iter().any(|it| host.ends_with(it));
        if is_local {
            *reply.rcode_mut() = RCODE::NameError;
        } else if question.qtype == QTYPE::TYPE(TYPE::A) {
            let address = self.recorder.lock().address_of(&host);
            reply.answers.push(ResourceRecord::new(question.qname, CLASS::IN, 0, RData::A(address.into())));
        }
        let reply = reply.build_bytes_vec().ok()?;
        Some((reply, (!is_local).then(|| Sent { host, protocol: "dns", head: query, ..Sent::default() })))
    }

    async fn accept(&self, phase: Phase, address: SocketAddrV4, stream: DuplexStream) {
        let host = self.recorder.lock().host_at(*address.ip());
        let mut sent = Sent { host, port: Some(address.port()), protocol: "tcp", ..Sent::default() };
        let mut stream = BufReader::new(stream);
        if !self.peek(&mut stream).await.starts_with(&[TLS_HANDSHAKE]) {
            return self.read(phase, sent, stream).await;
        }
        sent.protocol = "tls";
        let handshake = async {
            let hello = LazyConfigAcceptor::new(Default::default(), stream).await.ok()?;
            let config = self.authority.server_for(hello.client_hello().server_name().unwrap_or(&sent.host))?;
            hello.into_stream(config).await.ok()
        };
        match timeout(self.silence * 10, handshake).await {
            Ok(Some(stream)) => self.read(phase, sent, BufReader::new(stream)).await,
            // Package managers open connections that they then have no use for.
            _ if phase != Phase::Start && self.proxy.knows(&sent.host) => {}
            _ => self.recorder.add(phase, Sent { is_unseen: true, ..sent }).await,
        }
    }

    async fn peek(&self, stream: &mut BufReader<impl AsyncRead + Unpin>) -> Vec<u8> {
        let first = timeout(self.silence, stream.fill_buf()).await.ok().and_then(Result::ok).unwrap_or_default();
        first[..first.len().min(8)].to_vec()
    }

    async fn read(&self, phase: Phase, sent: Sent, mut stream: BufReader<impl AsyncRead + AsyncWrite + Unpin>) {
        let is_registry = phase != Phase::Start && self.proxy.knows(&sent.host);
        let first = self.peek(&mut stream).await;
        let is_http =
            (is_registry && first.is_empty()) || METHODS.iter().any(|method| first.starts_with(method.as_bytes()));
        if !is_http {
            let (_turn, mut body) = (self.readers.acquire().await, Vec::new());
            while body.len() < LARGEST_BODY
                && matches!(timeout(self.silence, stream.read_buf(&mut body)).await, Ok(Ok(1..)))
            {}
            return self.recorder.add(phase, Sent { body, ..sent }).await;
        }
        // What has come since the last request that could be read.
        let unread = Mutex::new(Vec::new());
        let take_unread = || std::mem::take(&mut *unread.lock().expect("no panics under this lock"));
        let stream = InspectReader::new(stream, |bytes| {
            let mut unread = unread.lock().expect("no panics under this lock");
            if unread.len() < 1 << 20 {
                unread.extend_from_slice(bytes);
            }
        });
        let service = service_fn(|request| async {
            let reply = self.answer(phase, sent.clone(), request).await;
            take_unread();
            Ok::<_, Infallible>(reply)
        });
        let _ = http1::Builder::new().half_close(true).serve_connection(TokioIo::new(stream), service).await;
        let body = take_unread();
        if !body.is_empty() && (!is_registry || !self.recorder.lock().search.find(&body).is_empty()) {
            self.recorder.add(phase, Sent { body, ..sent }).await;
        }
    }

    async fn answer(&self, phase: Phase, mut sent: Sent, request: Request<Incoming>) -> Response<Reply> {
        let (head, mut body) = request.into_parts();
        sent.protocol = if sent.protocol == "tls" { "https" } else { "http" };
        sent.head = head.uri.to_string().into_bytes();
        for (name, value) in &head.headers {
            let holds_key =
                name == header::AUTHORIZATION || ["key", "token"].iter().any(|it| name.as_str().ends_with(it));
            let part = if holds_key { &mut sent.credentials } else { &mut sent.head };
            part.extend([b" ", name.as_str().as_bytes(), b": ", value.as_bytes()].concat());
        }
        let search = self.recorder.lock().search.clone();
        if phase != Phase::Start
            && search.find(&sent.head).is_empty()
            && let Some(reply) = self.proxy.pass(&sent.host, sent.protocol, &head, &self.recorder).await
        {
            return reply;
        }
        let _turn = self.readers.acquire().await;
        while sent.body.len() < LARGEST_BODY
            && let Ok(Some(Ok(frame))) = timeout(self.silence * 5, body.frame()).await
        {
            sent.body.extend_from_slice(&frame.into_data().unwrap_or_default());
        }
        sent.request = Some(format!("{} {}", head.method, head.uri));
        self.recorder.add(phase, sent).await;
        proxy::plain(StatusCode::FORBIDDEN, "The sandbox does not reach this address.\n")
    }
}
