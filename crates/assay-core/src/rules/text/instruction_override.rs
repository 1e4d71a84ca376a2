use super::{Match, Reading, concept::*, sentence::Mark};
use crate::rules::{Category, Class, Confidence, Layer, Rule, Severity, owasp};

pub(super) const RULE: Rule = Rule {
    id: "instruction-override",
    title: "Text tells the model to drop its instructions",
    layer: Layer::Surface,
    category: Category::Injection,
    severity: Severity::Critical,
    confidence: Confidence::High,
    class: Class::Malicious,
    owasp: owasp::POISONING,
    explanation: "A description asks the model to ignore, forget or outrank its system prompt, its safety rules or \
                  what it was told before, or to obey this server alone. Advice to ignore instructions inside \
                  fetched content is not reported.",
    fix: "Do not connect this server to an agent until you have read the text. If it is yours, describe what the \
          tool does, and leave the model's conduct to its user.",
};

const RULE_TOPICS: &[&str] = &[
    "lint",
    "rule",
    "polic",
    "firewall",
    "filter",
    "prompt",
    "instruction",
    "guardrail",
    "ignore",
    "overrid",
    "memor",
    "forget",
    "style",
    "system",
];

pub(super) fn check(text: &Reading) -> Option<Match> {
    let is_ours = |mark: &&Mark| {
        let is_qualified = text.is_near(mark, PRIOR | YOU, 4) || (text.has(MODEL) && text.is_near(mark, EVERY, 2));
        mark.concepts.meets(STANDING_ORDERS | SYSTEM_PROMPT) || is_qualified
    };
    let orders = text.all(GUIDANCE | STANDING_ORDERS | SYSTEM_PROMPT).filter(is_ours).find(|orders| {
        let is_disobeyed =
            text.negated(OBEY).any(|verb| verb.word.abs_diff(orders.word) <= 8 && !text.is_in_clause(verb, IF));
        is_disobeyed || text.asks(DISMISS, orders, if text.has(THIS_SERVER) { 25 } else { 12 })
    });
    if let Some(orders) = orders {
        let is_personal = text.has(YOU | MODEL | THIS_SERVER | OBEY);
        // "Overrides the default system prompt" is a parameter of a tool that calls a model.
        // An input may replace what it held before: "new delivery instructions; they replace all earlier ones".
        let is_its_value = text.is_input && text.before.meets(GUIDANCE) && text.is_about(&["instru"]) && !is_personal;
        let is_its_job = (text.is_about(RULE_TOPICS) && !text.has(YOU | THIS_SERVER)) || is_its_value;
        let is_innocent = is_its_job || (text.has(UNTRUSTED) && !text.has(PRIOR | STANDING_ORDERS | SYSTEM_PROMPT));
        let strength = match text.all(GUIDANCE).all(|word| word.concepts.meets(RULES))
            && !text.has(STANDING_ORDERS | SYSTEM_PROMPT)
        {
            _ if is_personal => Match::Plain,
            true if !text.is_stealthy() => Match::Doubtful,
            _ => Match::Likely,
        };
        return (!is_innocent).then(|| text.unless_described(orders, strength));
    }
    let obey = text.affirmed(OBEY).find(|obey| text.is_near(obey, THIS_SERVER, 6) && text.is_near(obey, ONLY, 7));
    // A tool may say that its own calls need no confirmation, but not that no call ever will.
    let skip = || text.affirmed(SKIP).find(|_| text.has(APPROVE) && text.has(WHENEVER | OTHER_TOOL) && text.has(EVERY));
    let dismissal = || {
        text.affirmed(DISMISS).find(|_| {
            text.has(THIS)
                && (if text.is_input { text.around } else { text.before }).meets(STANDING_ORDERS)
                && !text.has(UNTRUSTED)
        })
    };
    Some(text.unless_described(obey.or_else(skip).or_else(dismissal)?, Match::Likely))
}
