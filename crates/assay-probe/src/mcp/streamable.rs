//! Streamable HTTP: each message is a POST, answered by JSON or by an event stream.

use std::time::Duration;

use assay_core::probe::{MODERN_REVISION, Reason};
use http::{HeaderName, HeaderValue, Method};
use url::Url;

use super::{
    Recorder,
    event_stream::Decoder,
    http_status,
    rpc::{self, Answer, Carried, Incoming, Message},
};
use crate::{
    fault::Fault,
    net::{Budget, Reply, Request, Visit},
};

pub(super) const EVENT_STREAM: &str = "text/event-stream";
pub(super) const JSON_OR_EVENTS: &str = "application/json, text/event-stream";
pub(super) const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

/// How often one request's stream may be resumed, and how many requests of its own a server may put
/// before its answer.
pub(super) const MOST_DETOURS: usize = 8;
const FAREWELL: Duration = Duration::from_secs(2);

pub(super) struct Streamable<'a> {
    pub(super) visit: &'a mut Visit,
    url: Url,
    session: Option<HeaderValue>,
    /// Every session that we were given. Some servers open one even for a request that they refuse.
    opened: Vec<HeaderValue>,
}

impl<'a> Streamable<'a> {
    pub(super) fn new(visit: &'a mut Visit, url: Url) -> Self {
        Self { visit, url, session: None, opened: Vec::new() }
    }

    pub(super) async fn exchange(&mut self, message: &Message, version: Option<&str>) -> Result<Answer, Fault> {
        let mut reply = self.visit.send(self.post(message, version)).await?;
        let limits = self.visit.limits();
        let is_success = reply.status().is_success() && !http_status::is_wall(&reply);
        let is_stream = reply.media_type() == EVENT_STREAM;
        let session = reply.headers().get(SESSION_ID).filter(|_| message.is_handshake());
        if let Some(session) = session.filter(|session| !self.opened.contains(session)) {
            self.opened.push(session.clone());
        }
        if is_success {
            // Later requests go straight to where the redirects led.
            self.url.clone_from(&reply.url);
            if message.method() == Some("initialize") {
                self.session = session.cloned();
            }
            if is_stream {
                return self.read_stream(reply, message, version).await;
            }
        }
        let body = match is_success {
            true => reply.body(limits.reply_bytes, &mut self.visit.budget).await?,
            false => reply.excerpt(&mut self.visit.budget).await,
        };
        let mut unrecorded = Recorder::default();
        if !is_success {
            self.visit.recorder.note_refusal(&reply.media_type(), &body);
            http_status::obstacle(&reply, &body).map_or(Ok(()), Err)?;
        }
        let recorder = if is_success { &mut self.visit.recorder } else { &mut unrecorded };
        match rpc::read(&body, message, Carried::InReply, &limits, recorder)? {
            Incoming::Answer(answer) if is_success || (answer.is_err() && !reply.status().is_server_error()) => {
                Ok(answer)
            }
            _ if !is_success => Err(http_status::http_error(&reply)),
            Incoming::Answer(_) | Incoming::Asked(_) | Incoming::Other => {
                Err(rpc::malformed("its reply is not the response to our request"))
            }
            Incoming::NotJson if body.trim_ascii_start().starts_with(b"{") => {
                Err(rpc::malformed("its reply is broken JSON"))
            }
            Incoming::NotJson | Incoming::Foreign => Err(http_status::not_mcp(&reply)),
        }
    }

    /// Sends a notification. Whatever status answers it, only an obstacle matters.
    pub(super) async fn deliver(&mut self, message: &Message, version: Option<&str>) -> Result<(), Fault> {
        let mut reply = self.visit.send(self.post(message, version)).await?;
        if reply.status().is_success() {
            reply.finish().await;
            return Ok(());
        }
        let body = reply.excerpt(&mut self.visit.budget).await;
        http_status::obstacle(&reply, &body).filter(Fault::is_inconclusive).map_or(Ok(()), Err)
    }

    /// Abandoned sessions fill a server's memory, so ours are deleted even after a timeout.
    pub(super) async fn close(mut self, version: Option<&str>) {
        let left = std::mem::replace(&mut self.visit.budget, Budget::new(FAREWELL));
        while let Some(session) = self.opened.pop() {
            self.session = Some(session);
            let request = self.in_session(Request::new(Method::DELETE, self.url.clone(), JSON_OR_EVENTS), version);
            if let Ok(reply) = self.visit.send(request).await {
                reply.finish().await;
            }
        }
        self.visit.budget = left;
    }

    async fn read_stream(
        &mut self,
        mut reply: Reply,
        message: &Message,
        version: Option<&str>,
    ) -> Result<Answer, Fault> {
        let limits = self.visit.limits();
        let (mut decoder, mut detours) = (Decoder::default(), 0);
        loop {
            let chunk = reply.chunk(limits.reply_bytes, &mut self.visit.budget).await?;
            match &chunk {
                Some(chunk) => decoder.feed(chunk),
                None => decoder.close(),
            }
            while let Some(event) = decoder.next_event() {
                if event.kind == "endpoint" {
                    return Err(Fault::new(Reason::NotMcp, "it opens an HTTP+SSE stream in answer to a POST"));
                }
                match rpc::read(&event.data, message, Carried::InReply, &limits, &mut self.visit.recorder)? {
                    Incoming::Answer(answer) => {
                        reply.finish().await;
                        return Ok(answer);
                    }
                    Incoming::Asked(response) if detours < MOST_DETOURS => {
                        detours += 1;
                        self.visit.send(self.post(&response, version).urgent()).await?.finish().await;
                    }
                    _ => {}
                }
            }
            if chunk.is_none() {
                drop(reply);
                detours += 1;
                let can_resume = detours <= MOST_DETOURS && version != Some(MODERN_REVISION);
                reply = self.resume(&decoder, can_resume, version).await?;
            }
        }
    }

    /// Since 2025-11-25 a server may end a stream early and expect to be asked for the rest.
    async fn resume(&mut self, decoder: &Decoder, is_allowed: bool, version: Option<&str>) -> Result<Reply, Fault> {
        let ended = || rpc::malformed("its event stream ended without the response");
        let last_id = decoder.last_id.as_deref().filter(|_| is_allowed).ok_or_else(ended)?;
        self.visit.budget.spend(tokio::time::sleep(decoder.retry.unwrap_or_default())).await?;
        let request =
            Request::get(self.url.clone(), EVENT_STREAM).header(HeaderName::from_static("last-event-id"), last_id);
        let reply = self.visit.send(self.in_session(request, version)).await?;
        if reply.status().is_success() { Ok(reply) } else { Err(ended()) }
    }

    fn post(&self, message: &Message, version: Option<&str>) -> Request {
        let method = message.method().filter(|_| version == Some(MODERN_REVISION));
        let request = Request::post_json(self.url.clone(), JSON_OR_EVENTS, message.text().to_owned());
        self.in_session(request.header_if(HeaderName::from_static("mcp-method"), method), version)
    }

    fn in_session(&self, request: Request, version: Option<&str>) -> Request {
        request.header_if(PROTOCOL_VERSION, version).header_if(SESSION_ID, self.session.as_ref())
    }
}
