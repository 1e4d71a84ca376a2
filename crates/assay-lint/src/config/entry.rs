//! One server's fields, in any client's spelling.

use std::collections::HashSet;

use assay_core::{
    launch::{Launch, Word},
    rules::config::{Entry, Setting},
};

use super::{Problem, shape};
use crate::document::{Node, Value};

/// Of a key that is written again and again, so that a file cannot cost their square.
const MOST_COPIES: usize = 8;
const COMMANDS: &[&str] = &["command", "cmd"];
const URLS: &[&str] = &["url", "serverUrl", "httpUrl", "uri"];
const TRANSPORTS: &[&str] =
    &["stdio", "sse", "http", "streamable-http", "streamable_http", "streamableHttp", "local", "remote", "ws"];

pub(super) fn has_a_target(node: &Node) -> bool {
    node.all(COMMANDS).chain(node.all(URLS)).next().is_some()
}

pub(super) fn is_built_in(node: &Node) -> bool {
    matches!(node.text_at("type"), Some("builtin" | "platform"))
}

/// Whether it is a server even under a key that many kinds of file have. Task runners have commands too.
pub(super) fn is_unmistakable(node: &Node) -> bool {
    let mut texts = node
        .all(COMMANDS)
        .chain(node.all(URLS))
        .chain(node.all(&["args"]))
        .flat_map(|node| node.items().iter().chain([node]))
        .filter_map(Node::text);
    let names_the_protocol =
        texts.any(|text| text.contains("mcp") || text.contains("modelcontextprotocol") || text.ends_with("/sse"));
    has_a_target(node) && (names_the_protocol || node.text_at("type").is_some_and(|kind| TRANSPORTS.contains(&kind)))
}

/// The client that a container's entries give away, by a field that only it has.
pub(super) fn client_by_fields(container: &Node) -> Option<&'static str> {
    let mut keys = container.fields().iter().flat_map(|server| server.node.fields()).map(|field| &*field.key);
    keys.find_map(|key| match key {
        "serverUrl" => Some("windsurf"),
        "httpUrl" | "trust" => Some("gemini"),
        "headersHelper" => Some("claude-code"),
        _ => None,
    })
}

/// What is wrong goes into `problems`, and as much as can be understood is still read.
pub(super) fn read(name: &str, node: &Node, problems: &mut Vec<Problem>) -> Entry {
    report_repeats(node, problems);
    let known_problems = problems.len();
    let mut wrong = |key: &str, node: &Node, expected: &str| {
        problems.push(Problem::at(&node.span, format!("{key} of `{name}` is {}, and not {expected}", node.kind())));
    };
    let mut entry = Entry::default();
    for (command, holder) in commands(node) {
        let (program, leading) = match &command.value {
            Value::Text(_) | Value::List(_) if command.items().is_empty() => (command.word(), &[][..]),
            Value::List(words) => (words[0].word(), &words[1..]),
            _ => {
                wrong("the command", command, "a string or a list");
                continue;
            }
        };
        let Some(program) = program.filter(|word| !word.text.trim().is_empty()) else { continue };
        let lists: Vec<_> = holder.all(&["args"]).take(MOST_COPIES).map(Some).collect();
        for list in if lists.is_empty() { vec![None] } else { lists } {
            let mut arguments = Vec::new();
            for item in leading.iter().chain(list.map_or(&[][..], Node::items)) {
                match item.word() {
                    Some(word) => arguments.push(word),
                    // YAML reads a bare `~` as nothing.
                    None if item.is_null() => {
                        arguments.push(Word::new(if item.span.len() == 1 { "~" } else { "" }, item.span.clone()))
                    }
                    None => wrong("an argument", item, "a string"),
                }
            }
            if let Some(other) = list.filter(|list| !matches!(list.value, Value::List(_))) {
                wrong("`args`", other, "a list");
                let line = format!("{} {}", program.text, other.text().unwrap_or_default());
                entry.launch.extend(Launch::of_script(&Word::new(line, other.span.clone())));
            } else {
                entry.launch.extend(Launch::parse(&program, &arguments));
            }
        }
    }
    for helper in node.all(&["headersHelper"]).filter_map(Node::word) {
        entry.launch.extend(Launch::of_script(&helper));
    }
    for url in holders(node).flat_map(|holder| holder.all(URLS)) {
        match url.word().filter(|_| matches!(url.value, Value::Text(_))) {
            Some(word) => entry.urls.extend(Some(word).filter(|word| !word.text.trim().is_empty())),
            None => wrong("the address", url, "a string"),
        }
    }
    if entry.launch.commands.is_empty()
        && entry.urls.is_empty()
        && problems.len() == known_problems
        && !needs_no_target(node)
    {
        problems.push(Problem::at(&node.span, format!("the server `{name}` has neither a command nor an address")));
    }
    collect_settings("", node, &|_| false, &mut entry.settings);
    entry
}

/// A client's built-in or extension, a block from a hub, a switch for an entry of another file, or a remote
/// whose address is still to be filled in.
fn needs_no_target(node: &Node) -> bool {
    let is_local = node.get("args").is_some() || matches!(node.text_at("type"), Some("stdio" | "local"));
    !is_local
        && node
            .all(&["type", "enabled", "disabled", "settings", "source", "uses"])
            .chain(node.all(URLS))
            .next()
            .is_some()
}

/// The entry, and the objects into which some clients nest its transport.
fn holders<'a>(node: &'a Node<'a>) -> impl Iterator<Item = &'a Node<'a>> {
    [node].into_iter().chain(node.all(&["transport", "config"]))
}

/// Each command, with the object that has its `args`. Zed's older form puts both under `command`.
fn commands<'a>(node: &'a Node<'a>) -> impl Iterator<Item = (&'a Node<'a>, &'a Node<'a>)> {
    let written = holders(node).flat_map(|holder| holder.all(COMMANDS).map(move |command| (command, holder)));
    written
        .take(MOST_COPIES)
        .map(|(command, holder)| command.get("path").map_or((command, holder), |path| (path, command)))
}

fn report_repeats(node: &Node, problems: &mut Vec<Problem>) {
    let mut seen = HashSet::new();
    for field in node.fields() {
        if !seen.insert(&field.key) && !field.key.starts_with(['/', '_']) {
            problems.push(shape::repeated(field));
        }
        report_repeats(&field.node, problems);
    }
}

/// Every value under `node`, with the name that says most about it.
pub(super) fn collect_settings(
    name: &str,
    node: &Node,
    is_skipped: &dyn Fn(&Node) -> bool,
    settings: &mut Vec<Setting>,
) {
    match &node.value {
        _ if is_skipped(node) => {}
        Value::Map(fields) => {
            // `{"name": "API_KEY", "value": "…"}`, and VS Code's `{"id": "api-key", "default": "…"}`.
            let is_password = node.text_at("password") == Some("true");
            let label = is_password
                .then_some("password")
                .or(node.text_at("name"))
                .or(node.text_at("id"))
                .or(node.text_at("key"));
            for field in fields {
                let name = match (&*field.key, label) {
                    ("value" | "default", Some(label)) => label,
                    ("key", Some(_)) if node.get("value").is_some() => "name",
                    (key, _) => key,
                };
                collect_settings(name, &field.node, is_skipped, settings);
            }
        }
        Value::List(items) => {
            let mut flag = None;
            for item in items {
                collect_settings(flag.unwrap_or(name), item, is_skipped, settings);
                flag = item.text().filter(|text| text.starts_with('-') && !text.contains(['=', ' ']));
            }
        }
        _ => settings.extend(node.word().map(|word| Setting::new(name, word))),
    }
}
