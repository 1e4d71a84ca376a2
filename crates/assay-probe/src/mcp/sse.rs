//! HTTP+SSE, the transport of 2024-11-05: one GET stream carries every reply to our POSTs.

use assay_core::probe::Reason;
use tokio::sync::OwnedMutexGuard;
use url::Url;

use super::{
    event_stream::{Decoder, Event},
    http_status,
    rpc::{self, Answer, Carried, Incoming, Message},
    streamable::{EVENT_STREAM, JSON_OR_EVENTS, MOST_DETOURS, PROTOCOL_VERSION},
};
use crate::{
    fault::Fault,
    net::{Reply, Request, Visit},
};

pub(super) struct Sse<'a> {
    pub(super) visit: &'a mut Visit,
    stream: Reply,
    decoder: Decoder,
    post_url: Url,
    /// False after a redirect to a host whose streams we do not control.
    holds_host: bool,
    _long_stream: OwnedMutexGuard<()>,
}

impl<'a> Sse<'a> {
    pub(super) async fn open(visit: &'a mut Visit, url: &Url) -> Result<Self, Fault> {
        let long_stream = visit.long_stream(url).await;
        let mut stream = visit.send(Request::get(url.clone(), EVENT_STREAM)).await?;
        if !stream.status().is_success() || stream.media_type() != EVENT_STREAM {
            let body = stream.excerpt(&mut visit.budget).await;
            if !stream.status().is_success() {
                visit.recorder.note_refusal(&stream.media_type(), &body);
            }
            let plain = if stream.status().is_success() { http_status::not_mcp } else { http_status::http_error };
            return Err(http_status::obstacle(&stream, &body).unwrap_or_else(|| plain(&stream)));
        }
        let holds_host = stream.url.host() == url.host();
        let post_url = stream.url.clone();
        let mut sse =
            Self { visit, stream, decoder: Decoder::default(), post_url, holds_host, _long_stream: long_stream };
        let endpoint = loop {
            let event = sse.next_event().await?;
            if event.kind == "endpoint" {
                break sse.stream.url.join(String::from_utf8_lossy(&event.data).trim());
            }
        };
        sse.post_url = (endpoint.ok())
            .filter(|endpoint| endpoint.origin() == sse.stream.url.origin())
            .ok_or_else(|| Fault::new(Reason::NotMcp, "its `endpoint` event does not name a URL on its own origin"))?;
        Ok(sse)
    }

    pub(super) async fn exchange(&mut self, message: &Message, version: Option<&str>) -> Result<Answer, Fault> {
        self.deliver(message, version).await?;
        self.stream.begin_next_message();
        let mut detours = 0;
        loop {
            let event = self.next_event().await?;
            match rpc::read(
                &event.data,
                message,
                Carried::OnSharedStream,
                &self.visit.limits(),
                &mut self.visit.recorder,
            )? {
                Incoming::Answer(answer) => return Ok(answer),
                Incoming::Asked(response) if detours < MOST_DETOURS => {
                    detours += 1;
                    self.deliver(&response, version).await?;
                }
                _ => {}
            }
        }
    }

    pub(super) async fn deliver(&mut self, message: &Message, version: Option<&str>) -> Result<(), Fault> {
        let request = Request::post_json(self.post_url.clone(), JSON_OR_EVENTS, message.text().to_owned())
            .header_if(PROTOCOL_VERSION, version);
        let mut reply = self.visit.send(if self.holds_host { request } else { request.urgent() }).await?;
        if reply.status().is_success() {
            reply.finish().await;
            return Ok(());
        }
        let body = reply.excerpt(&mut self.visit.budget).await;
        self.visit.recorder.note_refusal(&reply.media_type(), &body);
        Err(http_status::obstacle(&reply, &body).unwrap_or_else(|| http_status::http_error(&reply)))
    }

    async fn next_event(&mut self) -> Result<Event, Fault> {
        loop {
            if let Some(event) = self.decoder.next_event() {
                return Ok(event);
            }
            match self.stream.chunk(self.visit.limits().reply_bytes, &mut self.visit.budget).await? {
                Some(chunk) => self.decoder.feed(&chunk),
                None => {
                    self.decoder.close();
                    return self
                        .decoder
                        .next_event()
                        .ok_or_else(|| Fault::new(Reason::Connection, "its event stream ended"));
                }
            }
        }
    }
}
