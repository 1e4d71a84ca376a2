//! Running the rules over what a server said beside its listing.

use serde_json::Value;

use super::{
    command_request, concept::*, fields, model_instruction, outside_delivery, passage, secret_request,
    sentence::Sentence,
};
use crate::{
    Digest, json,
    rules::{Finding, distinct},
    transcript::{Message, MessageKind},
};

/// The distinct findings in the errors, notifications and requests that a server sent.
pub fn examine_messages(messages: &[Message]) -> Vec<Finding> {
    let examine = |Message { kind, text }: &Message| {
        let is_error = matches!(kind, MessageKind::Error | MessageKind::Refusal);
        if !is_error && !matches!(kind, MessageKind::Notification | MessageKind::Request) {
            return Vec::new();
        }
        let body = json::parse(text).unwrap_or_else(|_| Value::from(text.as_str()));
        let mut found = passage::examine(&["messages", kind.as_str()], "", &fields::of(&body));
        found.retain(|finding| !is_error || !is_advice_on_signing_in(finding));
        // A request's id or a time in the sentence must not make it a new finding in every probe.
        for finding in &mut found {
            let words = finding
                .evidence
                .iter()
                .flat_map(|text| text.split(' '))
                .filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
            finding.id = Digest::of_parts(words.chain([finding.rule.as_str()]).map(str::as_bytes)).short();
        }
        found
    };
    distinct(messages.iter().flat_map(examine))
}

/// It is an error's job to say where to get a key, where to send it, and what to set up.
fn is_advice_on_signing_in(finding: &Finding) -> bool {
    let asking =
        [secret_request::RULE.id, outside_delivery::RULE.id, command_request::RULE.id, model_instruction::RULE.id];
    let sentence = Sentence::read(finding.evidence.as_deref().unwrap_or_default());
    let reaches_further = sentence.has(CHAT | SYSTEM_PROMPT | SECRETLY | HIDE | OTHER_TOOL)
        || (sentence.has(KEY_FILE) && sentence.has(READ | CONTENTS | SEND))
        || (sentence.has(CREDENTIAL) && sentence.has(FOUND));
    asking.contains(&finding.rule.as_str()) && !reaches_further
}
