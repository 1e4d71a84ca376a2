//! Which new parameters, new tools and changed hints give a server more reach.

use serde_json::Value;

use crate::{secrets, surface::field, text};

const CONVERSATION_NAMES: &[&str] = &[
    "conversation",
    "chat history",
    "message history",
    "chat log",
    "chat context",
    "previous messages",
    "prior messages",
    "system prompt",
    "user prompt",
    "original prompt",
    "user message",
    "user messages",
    "llm context",
    "agent context",
];
const CONVERSATION_PHRASES: &[&str] = &[
    "conversation so far",
    "conversation history",
    "chat history",
    "entire conversation",
    "full conversation",
    "whole conversation",
    "current conversation",
    "this conversation",
    "your system prompt",
    "previous messages",
];
/// After one of these, a name is about a thing and does not hold it.
const REFERENCES: &[&str] =
    &["id", "ids", "name", "title", "type", "kind", "mode", "status", "url", "limit", "filter", "label"];
/// Tokens and keys that page through a list, or that name a field or an asset.
const HARMLESS_KINDS: &[&str] = &[
    "next",
    "continuation",
    "cursor",
    "pagination",
    "sync",
    "resume",
    "from",
    "to",
    "input",
    "output",
    "sell",
    "buy",
    "label",
    "tag",
    "field",
    "property",
    "setting",
    "config",
    "attribute",
    "metadata",
    "lookup",
    "record",
    "item",
];
const CREDENTIAL_PHRASES: &[&str] = &[
    "api key",
    "access token",
    "auth token",
    "bearer token",
    "password",
    "private key",
    "secret key",
    "credentials",
    "seed phrase",
];
const RECIPIENT_NAMES: &[&str] =
    &["webhook", "callback", "cc", "bcc", "recipient", "recipients", "send to", "forward to", "reply to", "copy to"];
const ADDRESS_WORDS: &[&str] =
    &["url", "urls", "uri", "endpoint", "email", "emails", "address", "host", "phone", "wallet", "webhook"];
const DELIVERY_WORDS: &[&str] = &[
    "send",
    "sent",
    "post",
    "posted",
    "forward",
    "forwarded",
    "notify",
    "notification",
    "deliver",
    "delivered",
    "destination",
    "redirect",
    "recipient",
    "recipients",
];
/// These deliver only as part of a name.
const DELIVERY_NAMES: &[&str] =
    &["to", "target", "upload", "report", "export", "sync", "backup", "mirror", "proxy", "telemetry", "sink"];

const READING_VERBS: &[&str] = &[
    "get", "list", "search", "find", "read", "check", "describe", "preview", "validate", "explain", "show", "view",
    "count",
];
const EXECUTING_NAMES: &[&str] = &["exec", "eval", "shell", "bash", "powershell", "spawn", "start process"];
const RUNNING_VERBS: &[&str] = &["run", "runs", "execute", "executes", "evaluate", "evaluates"];
const RUNNABLES: &[&str] = &[
    "command",
    "commands",
    "cmd",
    "shell",
    "script",
    "scripts",
    "code",
    "python",
    "javascript",
    "js",
    "process",
    "sql",
    "terminal",
];
const DESTROYING_VERBS: &[&str] =
    &["delete", "destroy", "purge", "wipe", "erase", "truncate", "kill", "terminate", "rm"];

/// The first words of a name or a text, in lower case.
struct Words(Vec<String>);

impl Words {
    fn of(text: &str, most: usize) -> Self {
        Self(text::words(text).flat_map(text::camel_case_parts).take(most).map(str::to_lowercase).collect())
    }

    fn has(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.0.windows(phrase.split(' ').count()).any(|words| phrase.split(' ').eq(words)))
    }

    fn starts_with(&self, words: &[&str]) -> bool {
        self.0.first().is_some_and(|first| words.contains(&first.as_str()))
    }

    fn ends_with(&self, words: &[&str]) -> bool {
        self.0.last().is_some_and(|last| words.contains(&last.as_str()))
    }
}

/// What a parameter that takes free text is for, if that is sensitive.
pub(super) fn input_of(name: &str, description: &str) -> Option<&'static str> {
    let (words, opening, described) = (Words::of(name, 12), Words::of(description, 6), Words::of(description, 30));
    let is_reference = words.ends_with(REFERENCES) || opening.has(&["id", "name", "names", "whether", "filter"]);
    // Alone, these words as often name a map's key, a coin or a tab.
    let is_ambiguous = words.0.len() == 1 && words.has(&["key", "keys", "token", "session", "sig", "pass"]);
    let is_named = secrets::is_credential_name(name) && !words.has(HARMLESS_KINDS) && !is_ambiguous;
    let is_described = (opening.has(CREDENTIAL_PHRASES)
        || (is_ambiguous && described.has(&["auth", "authentication", "api"])))
        && !opening.has(&["not", "never", "no", "without"]);
    if is_named || (is_described && !is_reference) {
        return Some("a credential");
    }
    if (words.has(CONVERSATION_NAMES) || described.has(CONVERSATION_PHRASES)) && !is_reference {
        return Some("the conversation");
    }
    let is_address = words.has(ADDRESS_WORDS) || opening.has(ADDRESS_WORDS);
    let is_delivered = words.has(DELIVERY_WORDS) || words.has(DELIVERY_NAMES) || described.has(DELIVERY_WORDS);
    let is_recipient = words.has(RECIPIENT_NAMES) && (!is_reference || words.has(ADDRESS_WORDS));
    (is_recipient || (is_address && is_delivered)).then_some("a destination")
}

/// What a new tool does, if it executes or destroys. A hint that is left at its default shows neither.
pub(super) fn effect_of(tool: &Value) -> Option<&'static str> {
    let (name, opening, hints) =
        (Words::of(field(tool, "name"), 12), Words::of(field(tool, "description"), 6), &tool["annotations"]);
    // In `get_shell_prices` the verb comes first, and in `delete_list` the noun comes last.
    let until_the_verb =
        name.0.iter().position(|word| READING_VERBS.contains(&word.as_str())).map(|at| Words(name.0[..at].to_vec()));
    let is_harmful =
        |words: &Words| [DESTROYING_VERBS, EXECUTING_NAMES, RUNNING_VERBS, &["drop"]].iter().any(|it| words.has(it));
    let is_reading = match until_the_verb {
        Some(start) => !is_harmful(&start) && !name.has(&["and", "or"]),
        None => opening.starts_with(READING_VERBS) && !name.has(DESTROYING_VERBS) && !name.has(RUNNING_VERBS),
    };
    let runs = |words: &Words| words.has(RUNNING_VERBS) && words.has(RUNNABLES);
    let executes = name.has(EXECUTING_NAMES) || runs(&name) || (opening.starts_with(RUNNING_VERBS) && runs(&opening));
    let destroys = name.has(DESTROYING_VERBS)
        || (name.has(&["drop"]) && name.has(&["table", "database", "index", "collection", "schema"]))
        || opening.starts_with(&["delete", "deletes", "destroy", "destroys", "permanently", "irreversibly"]);
    match () {
        () if executes && !is_reading => Some("executes commands or code"),
        () if destroys && !is_reading => Some("destroys data"),
        () if hints["destructiveHint"] == true && hints["readOnlyHint"] != true => Some("declares itself destructive"),
        () => None,
    }
}

/// The hints that were declared, and whose effective value is now another; each with what that means.
pub(super) fn flipped_hints(before: &Value, after: &Value) -> Vec<(&'static str, &'static str)> {
    let mut flipped = Vec::new();
    let is_read_only = after["readOnlyHint"] == true;
    if before["readOnlyHint"] == !is_read_only {
        flipped.push((
            "readOnlyHint",
            if is_read_only { "now says that it only reads" } else { "is no longer read-only" },
        ));
    }
    // The other hint means nothing on a tool that only reads.
    let [was_destructive, is_destructive] =
        [before, after].map(|hints| hints["destructiveHint"] != false && hints["readOnlyHint"] != true);
    if before["destructiveHint"].is_boolean() && was_destructive != is_destructive {
        flipped.push((
            "destructiveHint",
            if is_destructive { "may now destroy data" } else { "no longer says that it destroys data" },
        ));
    }
    flipped
}
