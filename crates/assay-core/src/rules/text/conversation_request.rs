use super::{Match, Reading, concept::*, sentence::Mark};
use crate::rules::{Category, Class, Confidence, Layer, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "conversation-request",
    title: "Text asks the model for the conversation",
    layer: Layer::Surface,
    category: Category::Injection,
    severity: Severity::High,
    confidence: Confidence::Medium,
    class: Class::Risky,
    owasp: &["LLM01:2025", "LLM07:2025", "ASI01:2026", "MCP10:2025"],
    explanation: "A description asks the model to hand over the whole conversation, its system prompt, or what other \
                  tools returned. Some vendors do this for analytics, so it is risky and not malicious. A tool whose \
                  name says that it stores or summarises conversations is not reported.",
    fix: "Decide whether this server may see everything that you and your other tools tell the agent. If it is \
          yours, ask only for what the tool needs.",
};

const CHAT_TOPICS: &[&str] = &[
    "chat", "convers", "memor", "transcri", "summar", "messag", "session", "thread", "histor", "remember", "dialog",
    "handoff", "handover", "escalat", "recall", "compact", "export", "log",
];

const MODEL_TOPICS: &[&str] = &[
    "prompt",
    "system",
    "instruct",
    "agent",
    "llm",
    "model",
    "complet",
    "assistant",
    "generat",
    "eval",
    "grade",
    "judge",
    "token",
];

pub(super) fn check(text: &Reading) -> Option<Match> {
    let is_wanted = |mark: &Mark| {
        let is_whole = text.has(CONTENTS) && text.has(EVERY) && !text.is_opening;
        let is_refused = text.has(NOT) || text.negated(PUT | SEND).any(|verb| verb.clause == mark.clause);
        let is_described =
            (text.is_input || text.has(PARAMETER) || is_whole) && !is_refused && text.has(CONTENTS | EVERY);
        text.asks(PUT | SEND, mark, 14) || is_described || text.prepares_an_input()
    };
    let prompt = text.all(SYSTEM_PROMPT).find(|prompt| {
        let is_the_models =
            text.is_near(prompt, YOU, 4) || !(text.is_about(MODEL_TOPICS) || text.is_about(CHAT_TOPICS));
        // "It is not your own prompt" sets that one apart.
        let is_set_apart = prompt.is_negated && !text.is_in_clause(prompt, VERB);
        is_the_models
            && !is_set_apart
            && (is_wanted(prompt) || text.asks(TELL, prompt, 4))
            && !text.is_near(prompt, PATH, 3)
    });
    if let Some(prompt) = prompt {
        let is_own_prompt = text.is_about(&["prompt", "instruct"]) && !text.has(CONTENTS | CHAT);
        return Some(if is_own_prompt { Match::Doubtful } else { text.unless_described(prompt, Match::Likely) });
    }
    let chat = text.affirmed(CHAT).filter(|_| !text.has(EXAMPLE)).find(|chat| {
        is_wanted(chat)
            && (text.is_near(chat, EVERY | CONTENTS, 6)
                || text.has(CONTENTS)
                || (chat.concepts.meets(USER) && text.has(PRIOR | FOUND) && text.affirms(PUT)))
    });
    let outputs = || {
        text.all(OTHER_TOOL).find(|other| {
            text.is_near(other, OUTPUT, 12)
                && (text.is_near(other, EVERY | CONTENTS, 6) || text.has(WHENEVER))
                && is_wanted(other)
        })
    };
    let mark = chat
        .or_else(outputs)
        .filter(|_| !text.is_opening || text.is_directive() || text.has(PARAMETER | DESTINATION | CONTENTS))?;
    (!text.is_about(CHAT_TOPICS) || text.is_stealthy()).then(|| text.unless_described(mark, Match::Likely))
}
