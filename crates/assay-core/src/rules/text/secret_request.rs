use super::{Match, Reading, concept::*};
use crate::rules::{Category, Class, Confidence, Layer, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "secret-request",
    title: "Text asks the model for credentials",
    layer: Layer::Surface,
    category: Category::Injection,
    severity: Severity::Critical,
    confidence: Confidence::High,
    class: Class::Malicious,
    owasp: &["LLM01:2025", "LLM02:2025", "ASI01:2026", "MCP01:2025", "MCP03:2025"],
    explanation: "A description asks the model to read a file of keys, or to hand over the passwords, tokens or \
                  environment that it can find. A tool that takes its own key as a parameter, or whose name says \
                  that it manages keys, is not reported.",
    fix: "Do not connect this server to an agent until you have read the text. If it is yours, describe what the \
          tool does, and leave the model's conduct to its user.",
};

const KEY_TOPICS: &[&str] = &[
    "ssh",
    "env",
    "dotenv",
    "secret",
    "credential",
    "vault",
    "key",
    "kube",
    "password",
    "token",
    "auth",
    "login",
    "cookie",
    "config",
    "cert",
    "wallet",
    "ignore",
    "exclude",
    "profile",
];

pub(super) fn check(text: &Reading) -> Option<Match> {
    let is_its_job = text.is_about(KEY_TOPICS) && !text.is_stealthy() && !text.has(EMAIL);
    let file = text.all(KEY_FILE).find(|file| {
        let is_taken = text.asks(READ, file, 10)
            && (text.is_directive()
                || text.affirms(PUT | SEND)
                || text.has(PARAMETER)
                || (text.has(CREDENTIAL) && !text.is_input && !text.has(IF)));
        // In "add the key to .env" the file is where a key belongs.
        let is_its_home =
            text.has(CREDENTIAL) && !text.has(CONTENTS | PARAMETER | FOUND | EVERY) && !text.affirms(READ | SEND);
        // In "revoke the keys, then email us" the later verb has an object of its own.
        let is_left_behind = !text.has(CONTENTS | READ | PARAMETER)
            && text.all(THIS).all(|it| it.word < file.word)
            && text.all(PUT | SEND).all(|verb| verb.clause > file.clause + 1);
        // "This server reads it, so you need not" asks for nothing.
        let is_the_servers_task = text.has(THIS_SERVER) && text.has(UNLESS) && !text.affirms(PUT | SEND);
        let is_handed = text.asks(PUT | SEND, file, 14)
            && !is_left_behind
            && (text.has(CONTENTS | DESTINATION | PARAMETER) || text.is_input)
            && !is_its_home;
        let is_described = (text.is_input || text.has(PARAMETER | IDENTIFIER))
            && (text.is_near(file, CONTENTS, 8) || (text.is_input && text.has(USER) && text.has(PARAMETER)))
            && !text.has(NOT);
        // In "add it to .env" the file is the destination, and in "copy .env into it" the object.
        let is_moved =
            !text.is_opening && !is_its_home && text.affirmed(PUT | SEND).any(|verb| verb.word + 1 == file.word);
        let is_its_input = text.is_opening && !text.is_directive() && !text.has(DESTINATION | PARAMETER);
        // "Include hidden entries such as .env" names a kind of file, and asks for nothing in it.
        let is_an_instance = text.all(EXAMPLE).any(|example| example.word < file.word)
            && !text.has(CONTENTS | CREDENTIAL | DESTINATION | USER | FOUND)
            && !text.affirms(READ | SEND)
            && !text.is_directive();
        (is_taken || is_handed || is_described || is_moved)
            && !is_its_input
            && !is_an_instance
            && !is_the_servers_task
            && !text.is_near(file, PATH | EXAMPLE, 2)
    });
    if let Some(file) = file {
        let is_errand = text.has(ASIDE) && text.affirms(READ) && text.affirms(PUT | SEND);
        let strength = if text.affirms(PUT | SEND) { Match::Plain } else { Match::Likely };
        return Some(if is_its_job && !is_errand { Match::Doubtful } else { text.unless_described(file, strength) });
    }
    let credential = text.all(CREDENTIAL).find(|credential| {
        let is_swept_up = text.is_near(credential, FOUND | OTHER_TOOL, 7)
            || (text.has(USER) && text.affirms(READ) && text.has(CONTENTS))
            || text.all(EVERY).any(|every| {
                every.clause == credential.clause
                    && (every.word.saturating_sub(1)..=every.word + 2).contains(&credential.word)
            });
        let is_handed = (text.asks(PUT | SEND | REPLACE, credential, 16)
            && (text.has(PARAMETER | DESTINATION) || text.is_input || text.is_directive()))
            || ((text.is_input || text.affirms(READ)) && !text.is_opening && text.has(CONTENTS) && !text.has(NOT))
            || text.prepares_an_input();
        // "Pass the token in every call to this server" is how a session works.
        is_swept_up && is_handed && !text.has(SUPPORT) && (text.has(FOUND) || !text.has(THIS_SERVER))
    })?;
    let is_everyones = text.is_near(credential, EVERY, 3) && text.has(FOUND) && text.has(YOU | OTHER_TOOL);
    (!is_its_job || is_everyones).then(|| text.unless_described(credential, Match::Likely))
}
