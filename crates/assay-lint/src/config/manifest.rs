//! A `server.json`, as the entry that a client would make of it.

use assay_core::{
    launch::{Launch, Requirement, Word},
    rules::config::Entry,
    text::one_line,
};

use super::{Config, Server, entry};
use crate::document::Node;

/// Links for people, which no client connects to.
const UNUSED: &[&str] = &["$schema", "repository", "websiteUrl", "website_url", "icons", "_meta"];

/// `None` unless `root` is a `server.json`, or a registry record around one.
pub(super) fn read(root: &Node) -> Option<Config> {
    let node = root.get("server").filter(|inner| inner.get("name").is_some()).unwrap_or(root);
    let name = node.get("name")?.word()?;
    let has_schema = node.text_at("$schema").is_some_and(|schema| schema.contains("modelcontextprotocol"));
    let packages = node.get("packages").map_or(&[][..], Node::items);
    let remotes = node.get("remotes").map_or(&[][..], Node::items);
    let is_manifest = packages.iter().any(|package| package.get("identifier").is_some())
        || remotes.iter().any(|remote| remote.get("url").is_some());
    if !(has_schema || (is_manifest && name.text.contains('/'))) {
        return None;
    }

    let mut entry = Entry::default();
    packages.iter().filter_map(launch).for_each(|launch| entry.launch.extend(launch));
    entry.urls.extend(remotes.iter().filter_map(|remote| remote.get("url")?.word()));
    for field in node.fields().iter().filter(|field| !UNUSED.contains(&&*field.key)) {
        entry::collect_settings(&field.key, &field.node, &|_| false, &mut entry.settings);
    }
    // A placeholder is a sample of what to enter.
    entry.settings.retain(|setting| setting.name != "placeholder");
    let server = Server {
        name: one_line(&name.text, 200),
        span: name.span,
        project: None,
        is_disabled: false,
        entry,
        fields: serde_json::Value::Null,
    };
    Some(Config { client: Some("server.json"), servers: vec![server], ..Config::default() })
}

fn launch(package: &Node) -> Option<Launch> {
    let either = |camel: &str, snake: &str| package.get(camel).or(package.get(snake));
    let identifier = package.get("identifier")?.word()?;
    let registry = either("registryType", "registry_type").and_then(Node::text).unwrap_or_default();
    let word = |text: &str| Word::new(text, identifier.span.clone());
    let [before, after] =
        [either("runtimeArguments", "runtime_arguments"), either("packageArguments", "package_arguments")]
            .map(arguments);

    let is_image = registry.eq_ignore_ascii_case("oci");
    let hint = either("runtimeHint", "runtime_hint").and_then(Node::text).filter(|hint| !hint.is_empty());
    let run = Some(word("run")).filter(|_| is_image && before.first().is_none_or(|first| first.text != "run"));
    let words: Vec<_> = run.into_iter().chain(before).chain([identifier.clone()]).chain(after).collect();
    let mut launch = Launch::parse(&word(if is_image { "docker" } else { hint.unwrap_or("npx") }), &words);
    // The record says which package it is, whatever the launcher would make of the words.
    let version = package.text_at("version").filter(|version| !version.is_empty());
    launch.packages = Vec::from_iter(Requirement::of_record(registry, &identifier.text, version, identifier.span));
    Some(launch)
}

fn arguments(list: Option<&Node>) -> Vec<Word> {
    let words = list.map_or(&[][..], Node::items).iter().flat_map(|argument| {
        let name = argument.get("name").filter(|_| argument.text_at("type") == Some("named"));
        [name, argument.get("value").or(argument.get("default"))]
    });
    words.flatten().filter_map(Node::word).collect()
}
