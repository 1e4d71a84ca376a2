//! One conversation with a server, whatever carries it.

use assay_core::{probe::MODERN_REVISION, transcript::MessageKind};

use super::{
    Client, Recorder,
    rpc::{Answer, Call, Message},
    sse::Sse,
    stdio::Stdio,
    streamable::Streamable,
};
use crate::{Limits, fault::Fault, net::Budget};

pub(super) enum Carrier<'a> {
    Streamable(Streamable<'a>),
    Sse(Box<Sse<'a>>),
    Stdio(Box<Stdio<'a>>),
}

pub(super) struct Channel<'a> {
    carrier: Carrier<'a>,
    client: &'a Client,
    pub(super) limits: Limits,
    /// The revision that requests are sent in, once one is chosen.
    pub(super) version: Option<String>,
    pub(super) notes: Vec<String>,
    last_id: u64,
}

impl<'a> Channel<'a> {
    pub(super) fn new(carrier: Carrier<'a>, client: &'a Client, limits: Limits) -> Self {
        Self { carrier, client, limits, version: None, notes: Vec::new(), last_id: 0 }
    }

    pub(super) async fn call(&mut self, call: Call<'_>) -> Result<Answer, Fault> {
        self.last_id += 1;
        let message =
            Message::request(call, self.last_id, self.version.as_deref() == Some(MODERN_REVISION), self.client);
        self.note_sent(&message);
        let version = self.version.as_deref();
        match &mut self.carrier {
            Carrier::Streamable(carrier) => carrier.exchange(&message, version).await,
            Carrier::Sse(carrier) => carrier.exchange(&message, version).await,
            Carrier::Stdio(carrier) => carrier.exchange(&message).await,
        }
    }

    pub(super) async fn notify_initialized(&mut self) -> Result<(), Fault> {
        let message = Message::initialized();
        self.note_sent(&message);
        let version = self.version.as_deref();
        match &mut self.carrier {
            Carrier::Streamable(carrier) => carrier.deliver(&message, version).await,
            Carrier::Sse(carrier) => carrier.deliver(&message, version).await,
            Carrier::Stdio(carrier) => carrier.deliver(&message).await,
        }
    }

    fn note_sent(&mut self, message: &Message) {
        let recorder: &mut Recorder = match &mut self.carrier {
            Carrier::Streamable(carrier) => &mut carrier.visit.recorder,
            Carrier::Sse(carrier) => &mut carrier.visit.recorder,
            Carrier::Stdio(carrier) => carrier.recorder,
        };
        recorder.note(MessageKind::Sent, message.method().unwrap_or_default());
    }

    pub(super) fn budget(&mut self) -> &mut Budget {
        match &mut self.carrier {
            Carrier::Streamable(carrier) => &mut carrier.visit.budget,
            Carrier::Sse(carrier) => &mut carrier.visit.budget,
            Carrier::Stdio(carrier) => carrier.budget,
        }
    }

    /// Ends the session, and returns what was noted along the way.
    pub(super) async fn close(mut self) -> Vec<String> {
        match self.carrier {
            Carrier::Streamable(carrier) => carrier.close(self.version.as_deref()).await,
            Carrier::Sse(_) => {}
            Carrier::Stdio(carrier) => self.notes.extend(carrier.close().await),
        }
        self.notes
    }
}
