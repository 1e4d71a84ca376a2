//! What was said in a probe, apart from the lists.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Digest, drift,
    probe::{Reason, Report, State},
    redact::Secrets,
    secrets,
    surface::Listing,
};

const MOST_HOSTS: usize = 100;

named_enum! {
    #[non_exhaustive]
    pub enum MessageKind {
        /// Our own request or notification. Its text is its method.
        Sent = "sent",
        Handshake = "handshake",
        /// A page of a list. Its text is its size: its items are in the surface.
        Page = "page",
        Error = "error",
        /// An HTTP error's body, unless that is a web page.
        Refusal = "refusal",
        Notification = "notification",
        /// One that the server sent unasked.
        Request = "request",
        /// Says how many more there were than are kept.
        Omitted = "omitted",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Message {
    pub kind: MessageKind,
    pub text: String,
}

impl Message {
    pub fn new(kind: MessageKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into() }
    }
}

/// How a hosted server behaved in one probe.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Transcript {
    pub state: State,
    pub reason: Option<Reason>,
    /// The hash of the surface, if the listing was complete.
    #[schema(value_type = Option<String>)]
    pub surface: Option<Digest>,
    pub auth_scheme: Option<String>,
    pub redirects: Vec<String>,
    /// The hosts that its messages and its listing name. A name is no proof of a connection.
    pub hosts: Vec<String>,
    pub messages: Vec<Message>,
}

impl Transcript {
    /// `secrets` are masked wherever the server repeated them.
    pub fn new(report: &Report, mut messages: Vec<Message>, listing: Option<&Listing>, secrets: &Secrets) -> Self {
        messages.iter_mut().for_each(|message| secrets.scrub(&mut message.text));
        let listed = listing.into_iter().flat_map(|listing| listing.items.iter().flatten()).map(|item| item.get());
        let texts = messages.iter().map(|message| message.text.as_str()).chain(listed);
        let hosts: BTreeSet<_> = texts.flat_map(drift::hosts_in).collect();
        let mut hosts: Vec<_> = hosts.into_iter().take(MOST_HOSTS).collect();
        hosts.iter_mut().for_each(|host| secrets.scrub(host));
        Self {
            state: report.state,
            reason: report.reason,
            surface: None,
            auth_scheme: report.auth.as_ref().and_then(|auth| auth.scheme.clone()),
            redirects: report.redirects.clone(),
            hosts,
            messages,
        }
    }

    /// Without anything that could be a credential.
    pub fn masked(mut self) -> Self {
        self.messages.iter_mut().for_each(|message| message.text = secrets::masked(&message.text));
        self
    }
}
