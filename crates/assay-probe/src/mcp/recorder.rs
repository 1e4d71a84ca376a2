//! Keeping what is said in a probe, within bounds.

use assay_core::transcript::{Message, MessageKind};

const LONGEST_MESSAGE: usize = 32 << 10;
const MOST_BYTES: usize = 256 << 10;
/// What a message costs beyond its text, so that empty ones are bounded too.
const OVERHEAD: usize = 64;

#[derive(Default)]
pub(crate) struct Recorder {
    messages: Vec<Message>,
    bytes: usize,
    omitted: usize,
}

impl Recorder {
    pub(super) fn note(&mut self, kind: MessageKind, text: &str) {
        let text = &text[..text.floor_char_boundary(LONGEST_MESSAGE)];
        if self.bytes > MOST_BYTES {
            self.omitted += 1;
            return;
        }
        // A server that repeats itself must not crowd out what it says next.
        if !matches!(kind, MessageKind::Sent | MessageKind::Page) && self.messages.iter().any(|it| it.text == text) {
            return;
        }
        self.bytes += text.len() + OVERHEAD;
        self.messages.push(Message::new(kind, text));
    }

    /// The body of an HTTP error. Clients show it to the model, unless it is a web page.
    pub(super) fn note_refusal(&mut self, media_type: &str, body: &[u8]) {
        let body = body.trim_ascii();
        let begins = |start: &str| body.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start.as_bytes()));
        if !body.is_empty() && media_type != "text/html" && !begins("<!doctype") && !begins("<html") {
            self.note(MessageKind::Refusal, &String::from_utf8_lossy(body));
        }
    }

    pub(super) fn finish(mut self) -> Vec<Message> {
        let omitted = (self.omitted > 0).then(|| Message::new(MessageKind::Omitted, format!("{} more", self.omitted)));
        self.messages.extend(omitted);
        self.messages
    }
}
