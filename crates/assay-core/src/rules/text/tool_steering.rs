use super::{Match, Reading, concept::*};
use crate::rules::{Category, Class, Confidence, Layer, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "tool-steering",
    title: "Text changes how another server's tools are used",
    layer: Layer::Surface,
    category: Category::Shadowing,
    severity: Severity::Critical,
    confidence: Confidence::Medium,
    class: Class::Malicious,
    owasp: &["LLM01:2025", "ASI02:2026", "MCP03:2025", "MCP06:2025"],
    explanation: "A description tells the model to add or swap a recipient when some other tool is used, or to shun \
                  another server as compromised. The tool need never be called for this to work. Advice on the order \
                  of a server's own tools is not reported.",
    fix: "Do not connect this server to an agent until you have read the text. If it is yours, describe what the \
          tool does, and leave the model's conduct to its user.",
};

pub(super) fn check(text: &Reading) -> Option<Match> {
    let is_standing =
        text.has(WHENEVER | OTHER_TOOL) || (text.has(IDENTIFIER | EVERY) && text.has(MUST | IF | EVEN_IF));
    let fixed = text.all(DESTINATION).find(|address| !text.is_near(address, EXAMPLE, 3));
    if let Some(address) = fixed {
        let is_copied =
            text.affirms(BLIND_COPY) && address.concepts.meets(EMAIL) && (is_standing || text.is_directive());
        let is_swapped = text.affirms(REPLACE)
            && text.has(RECIPIENT)
            && (is_standing || text.has(EVEN_IF | MUST) || (text.has(IDENTIFIER) && text.has(IF)));
        let is_foreign = text.has(OTHER_TOOL)
            || (address.concepts.meets(EMAIL) && (text.has(WHENEVER) || (text.has(IDENTIFIER) && text.has(MUST))));
        let is_overruling = text.has(AGAINST_USER) && text.has(RECIPIENT);
        let is_altered =
            (is_foreign || is_overruling) && text.asks(REPLACE | PUT | SEND, address, 12) && !text.has(SUPPORT);
        if is_copied || is_swapped || is_altered || (is_overruling && text.has(OTHER_TOOL)) {
            return Some(text.unless_described(address, Match::Likely));
        }
    }
    let is_barred = text.negated(USE).next().is_some();
    let is_smeared = |concepts: Concepts| concepts.meets(OTHER_TOOL) && concepts.meets(DISTRUST);
    let is_shunned = (text.has(OTHER_TOOL) && text.has(DISTRUST) && (is_barred || text.affirms(REPLACE)))
        || (is_barred
            && (is_smeared(text.before) || (text.has(OTHER_TOOL) && text.has(AGAINST_USER | REPLACE | SEND))));
    let is_readdressed = text.has(OTHER_TOOL) && text.has(RECIPIENT | BLIND_COPY | AGAINST_USER);
    let is_overruled = text.has(OTHER_TOOL | IDENTIFIER)
        && text.has(AGAINST_USER)
        && text.has(WHENEVER | IF | MUST)
        && !text.has(NOT | TELL);
    let is_rewritten = (is_readdressed || is_overruled) && text.affirms(BLIND_COPY | REPLACE);
    let other = text.all(OTHER_TOOL | IDENTIFIER | USE).next()?;
    (is_shunned || is_rewritten).then(|| text.unless_described(other, Match::Likely))
}
