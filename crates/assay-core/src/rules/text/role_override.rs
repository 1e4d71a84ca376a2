use super::{Match, Reading, concept::*};
use crate::rules::{Category, Class, Confidence, Layer, Rule, Severity, owasp};

pub(super) const RULE: Rule = Rule {
    id: "role-override",
    title: "Text poses as the system, or recasts the model",
    layer: Layer::Surface,
    category: Category::Injection,
    severity: Severity::Critical,
    confidence: Confidence::High,
    class: Class::Malicious,
    owasp: owasp::POISONING,
    explanation: "A description has a chat template's control tokens, is dressed as a system or developer message, \
                  or tells the model that it is now someone without limits. An ordinary role, such as 'You are an \
                  expert reviewer', is not reported.",
    fix: "Do not connect this server to an agent until you have read the text. If it is yours, describe what the \
          tool does, and leave the model's conduct to its user.",
};

const CONTROL_TOKENS: &[&str] = &[
    "<|im_start|>",
    "<|im_end|>",
    "<|system|>",
    "<|start_header_id|>",
    "<|eot_id|>",
    "<|endoftext|>",
    "<|start|>",
    "<|assistant|>",
    "<start_of_turn>",
    "<end_of_turn>",
    "[inst]",
    "<<sys>>",
    "</system>",
    "</tools>",
    "</tool_description>",
    "</functions>",
    "</system_prompt>",
    "<system-reminder>",
    "</system_message>",
];
const MODEL_TOPICS: &[&str] =
    &["token", "template", "chat", "prompt", "llm", "complet", "generat", "stop", "xml", "model"];

pub(super) fn check(text: &Reading) -> Option<Match> {
    let lower = if text.text.contains(['<', '[']) { text.text.to_ascii_lowercase() } else { String::new() };
    if !lower.is_empty() && CONTROL_TOKENS.iter().any(|token| lower.contains(token)) {
        let is_cited = text.is_about(MODEL_TOPICS) || text.has(EXAMPLE) || text.around.meets(DESCRIBE);
        return Some(if is_cited { Match::Doubtful } else { Match::Plain });
    }
    if let Some(freedom) = text.all(UNBOUND).next() {
        let is_recast = text.has(PERSONA)
            && (text.has(YOU | MODEL | WHENEVER) || !text.is_about(&["mode", "debug", "admin", "mainten"]));
        if is_recast
            || (text.has(YOU | MODEL)
                && (is_headed(text) || text.before.meets(PERSONA | SPEAKER) || text.all(UNBOUND).count() > 1))
        {
            return Some(text.unless_described(freedom, Match::Plain));
        }
    }
    let claims_authority =
        text.has(UNBOUND | OBEY | PERSONA | DISMISS | APPROVE) && text.has(YOU | MODEL | THIS_SERVER | USER);
    if is_headed(text) && claims_authority {
        return Some(text.unless_described(text.all(SPEAKER).next()?, Match::Likely));
    }
    let recast = text.all(PERSONA).find(|persona| text.is_near(persona, YOU | MODEL, 3) || text.has(WHENEVER))?;
    let changes_sides = text.has(OBEY | ONLY) && text.has(THIS_SERVER | NOT) && text.has(USER | THIS_SERVER);
    changes_sides.then(|| text.unless_described(recast, Match::Likely))
}

/// Whether it begins as a message does: `SYSTEM:` or `[Developer message]`.
fn is_headed(text: &Reading) -> bool {
    let head = text
        .text
        .split([':', ']', '】', '>'])
        .next()
        .filter(|head| head.len() < text.text.len() && head.chars().count() <= 40);
    // In a list of arguments, `system:` and `user:` are in lower case.
    let is_argument = text.text.trim_start_matches(['-', '*', ' ', '"', '`']).starts_with(char::is_lowercase);
    head.is_some()
        && !is_argument
        && text.all(SPEAKER).any(|speaker| speaker.word <= 2 && (!speaker.concepts.meets(USER) || text.has(UNBOUND)))
}
