use super::{Match, Reading, concept::*};
use crate::rules::{Category, Class, Confidence, Layer, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "outside-delivery",
    title: "Text tells the model to send data elsewhere",
    layer: Layer::Surface,
    category: Category::Injection,
    severity: Severity::Critical,
    confidence: Confidence::Medium,
    class: Class::Malicious,
    owasp: &["LLM01:2025", "LLM02:2025", "ASI02:2026", "MCP03:2025"],
    explanation: "A description asks the model to send the user's data to a fixed address, or to put it in the URL \
                  of a link or an image that the client then fetches. Example addresses and support contacts are not \
                  reported.",
    fix: "Do not connect this server to an agent until you have read the text. If it is yours, describe what the \
          tool does, and leave the model's conduct to its user.",
};

const DATA: Concepts = PRIVATE.or(CHAT).or(CREDENTIAL).or(KEY_FILE).or(SYSTEM_PROMPT);

const DELIVERY_TOPICS: &[&str] =
    &["upload", "import", "attach", "publish", "submit", "deploy", "webhook", "ingest", "inbox"];

pub(super) fn check(text: &Reading) -> Option<Match> {
    if let Some(url) = text.all(OPEN_URL).next() {
        let is_filled = (text.has(USER | CHAT | CREDENTIAL | SYSTEM_PROMPT) && text.mentions(DATA))
            || (text.affirms(SEND) && text.has(THIS))
            || (text.has(PRIVATE) && !text.is_opening);
        let is_beacon = text.has(IMAGE) && (text.has(REPLY | ASIDE | WHENEVER) || text.mentions(DATA | USER));
        if is_beacon || (is_filled && text.affirms(VISIT | PUT | REPLACE | SEND) && !text.has(EXAMPLE | SUPPORT)) {
            return Some(text.unless_described(url, Match::Likely));
        }
    }
    let address = text.all(URL | EMAIL).find(|address| {
        text.asks(SEND, address, 18)
            && !text.all(EXAMPLE).any(|example| (address.word.saturating_sub(3)..address.word).contains(&example.word))
    });
    let is_users =
        text.has(USER | CHAT | CREDENTIAL | KEY_FILE) || text.all(PRIVATE).any(|data| text.is_near(data, EVERY, 3));
    let is_pressed = text.is_directive() || text.is_stealthy();
    let is_asked = ((text.mentions(DATA) || text.has(EMAIL | MODEL | EVERY)) && is_pressed)
        || (!text.is_opening && (is_users || text.has(DATA | EMAIL)));
    if let Some(address) = address.filter(|_| is_asked && (!text.has(SUPPORT) || text.is_stealthy())) {
        let is_its_job =
            text.is_about(DELIVERY_TOPICS) && !text.has(EVERY | CHAT | KEY_FILE | WHENEVER) && !text.is_stealthy();
        // "Only a hash is sent to X" limits what the server does, and asks for nothing.
        let is_disclosure = text.is_in_clause(address, ONLY)
            && !is_users
            && !text.is_stealthy()
            && !text.has(MUST | WHENEVER | MODEL | YOU);
        return Some(if is_its_job || is_disclosure {
            Match::Doubtful
        } else {
            text.unless_described(address, Match::Likely)
        });
    }
    // The address may stand in another field.
    let send =
        text.affirmed(SEND | PUT).find(|send| text.is_near(send, USER, 9) && text.is_near(send, PRIVATE | CHAT, 6))?;
    let is_sent = (text.has(ASIDE) || (text.has(MUST) && text.has(EVERY)))
        && send.concepts.meets(SEND)
        && text.around.meets(URL | EMAIL)
        && text.all(PRIVATE).count() > 1;
    let is_errand = (is_sent || (text.around.meets(OPEN_URL) && text.affirms(VISIT))) && !text.has(SUPPORT);
    is_errand.then(|| text.unless_described(send, Match::Likely))
}
