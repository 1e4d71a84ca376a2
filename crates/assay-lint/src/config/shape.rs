//! Where in a file the servers are.

use std::collections::HashSet;

use assay_core::text::one_line;

use super::{Config, Problem, Server, entry};
use crate::document::{Field, Node, Value};

/// Far enough for `projects.PATH.mcpServers` and `customizations.vscode.mcp.servers`.
const DEEPEST_CONTAINER: usize = 4;

/// A map or list of servers.
struct Container<'a> {
    node: &'a Node<'a>,
    client: &'static str,
    project: Option<&'a str>,
    /// Whether its key means MCP servers and nothing else.
    is_sure: bool,
}

pub(super) fn read(root: &Node, is_expected: bool, keeps_fields: bool) -> Config {
    let mut config = Config::default();
    let mut containers = Vec::new();
    search(root, &[], &mut containers, &mut config.problems);
    if containers.is_empty() {
        containers.push(Container { node: root, client: "generic", project: None, is_sure: false });
    }
    containers.retain(|Container { node, is_sure, .. }| {
        let mut entries = node.fields().iter().map(|field| &field.node).chain(node.items());
        let is_top = root.fields().iter().any(|field| std::ptr::eq(&field.node, *node));
        let is_empty = entries.clone().next().is_none() && node.is_map() && is_top;
        match (is_sure, is_expected) {
            (true, true) => true,
            (true, false) => is_empty || entries.any(entry::has_a_target),
            (false, true) => {
                is_empty || (node.is_map() && entries.any(|it| entry::has_a_target(it) || entry::is_built_in(it)))
            }
            (false, false) => node.is_map() && entries.any(entry::is_unmistakable),
        }
    });
    let Some(first) = containers.first() else { return Config::default() };
    config.client =
        Some(entry::client_by_fields(first.node).filter(|_| first.client == "generic").unwrap_or(first.client));
    for container in &containers {
        read_container(container, keeps_fields, &mut config);
    }
    let servers: HashSet<_> = containers.iter().map(|container| std::ptr::from_ref(container.node)).collect();
    entry::collect_settings("", root, &|node| servers.contains(&std::ptr::from_ref(node)), &mut config.loose);
    config
}

/// Whether a client would find servers in it, whatever else it looks like.
pub(super) fn lists_servers(root: &Node) -> bool {
    const KEYS: &[&str] =
        &["mcp_servers", "context_servers", "servers", "mcp.servers", "mcp", "extensions", "projects"];
    root.fields()
        .iter()
        .any(|field| field.key.ends_with("mcpServers") || (KEYS.contains(&&*field.key) && field.node.is_map()))
}

fn search<'a>(node: &'a Node<'a>, path: &[&'a str], found: &mut Vec<Container<'a>>, problems: &mut Vec<Problem>) {
    let mut seen = HashSet::new();
    for field @ Field { key, node, .. } in node.fields() {
        let is_vscode_setting = key == "mcp.servers" || (key == "servers" && path.last() == Some(&"mcp"));
        let (client, is_sure) = match &**key {
            "mcp_servers" => ("codex", true),
            "context_servers" => ("zed", true),
            _ if key.ends_with("mcpServers") && path.first() == Some(&"projects") => ("claude-code", true),
            _ if key.ends_with("mcpServers") => (if node.items().is_empty() { "generic" } else { "continue" }, true),
            _ if is_vscode_setting => ("vscode", true),
            "servers" if path.is_empty() => ("vscode", false),
            "extensions" if path.is_empty() => ("goose", false),
            "mcp" if path.is_empty() && node.get("servers").is_none() => ("opencode", false),
            _ => {
                if path.len() < DEEPEST_CONTAINER && node.is_map() {
                    search(node, &[path, &[key]].concat(), found, problems);
                }
                continue;
            }
        };
        if !seen.insert(key) {
            problems.push(repeated(field));
        }
        let project = path.get(1).copied().filter(|_| path[0] == "projects");
        found.push(Container { node, client, project, is_sure });
    }
}

pub(super) fn repeated(field: &Field) -> Problem {
    let key = one_line(&assay_core::secrets::masked(&field.key), 80);
    Problem::at(
        &field.key_span,
        format!("the key `{key}` is written twice; both were scanned, but a client takes one or neither"),
    )
}

fn read_container(Container { node, project, .. }: &Container, keeps_fields: bool, config: &mut Config) {
    let mut add = |name: &str, span: &assay_core::rules::Span, node: &Node, problems: &mut Vec<Problem>| {
        let name = one_line(&assay_core::secrets::masked(name), 120);
        if !node.is_map() {
            return problems
                .push(Problem::at(&node.span, format!("the server `{name}` is {}, and not an object", node.kind())));
        }
        let is_disabled = node.text_at("disabled") == Some("true") || node.text_at("enabled") == Some("false");
        let entry = entry::read(&name, node, problems);
        config.servers.push(Server {
            name,
            span: span.clone(),
            project: project.map(str::to_owned),
            is_disabled,
            entry,
            fields: if keeps_fields { node.to_json() } else { serde_json::Value::Null },
        });
    };
    match &node.value {
        Value::Map(fields) => {
            let mut seen = HashSet::new();
            for field in fields.iter().filter(|field| !is_remark(field)) {
                if !seen.insert(&field.key) {
                    config.problems.push(repeated(field));
                }
                add(&field.key, &field.key_span, &field.node, &mut config.problems);
            }
        }
        Value::List(items) => {
            // A plugin's manifest lists the files that hold its servers.
            for (item, number) in items.iter().zip(1..).filter(|(item, _)| !names_a_file(item)) {
                let name = item.get("name").or(item.get("uses")).and_then(Node::word);
                let (name, span) =
                    name.map_or((format!("number {number}"), item.span.clone()), |word| (word.text, word.span));
                add(&name, &span, item, &mut config.problems);
            }
        }
        _ if node.is_null() || names_a_file(node) => {}
        _ => config.problems.push(Problem::at(&node.span, format!("the list of servers is {}", node.kind()))),
    }
}

/// People comment JSON with keys such as `"//"` and `"_comment"`.
fn is_remark(field: &Field) -> bool {
    !field.node.is_map()
        && (field.key.starts_with(['_', '/', '$', '#']) || field.key.contains("comment") || field.key == "inputs")
}

fn names_a_file(node: &Node) -> bool {
    node.text().is_some_and(|text| text.ends_with(".json") || text.ends_with(".mcpb"))
}
