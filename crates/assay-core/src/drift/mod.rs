//! Drift: what changed between two surfaces, and how much that matters.

mod addresses;
pub mod cloaking;
mod items;
mod log;
mod marking;
mod order;
mod place;
mod schema;
mod sensitive;
mod shape;
mod volatile;

pub use addresses::hosts_in;
pub use marking::{Piece, marked};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    rules::{self, Finding},
    surface::{List, Surface},
    text::{counted, shorten},
};
use log::Log;
use place::Place;

named_enum! {
    /// How much a change matters, from least to most. A diff has the class of its gravest change.
    pub enum DriftClass {
        None = "none",
        Volatile = "volatile",
        Text = "text",
        Additive = "additive",
        Breaking = "breaking",
        Sensitive = "sensitive",
        Injection = "injection",
    }
}

impl DriftClass {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::None => "Only the order differs.",
            Self::Volatile => "Only counts, dates or times in prose, or the server's version number.",
            Self::Text => "Wording, and any change that no other class names, such as a default or an output schema.",
            Self::Additive => "A new tool, resource, prompt or optional parameter.",
            Self::Breaking => {
                "Something was removed or renamed, a parameter became required, or a type or enum narrowed."
            }
            Self::Sensitive => {
                "A tool's read-only or destructive hint changed; a new parameter takes a credential, a destination or \
                 the conversation; a new tool executes or destroys; or prose names a new outside address."
            }
            Self::Injection => "Added text that a poisoning rule matches.",
        }
    }

    /// Whether it puts a server under review.
    pub fn is_alarming(self) -> bool {
        self >= Self::Sensitive
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Change {
    /// Such as `tools/search/inputSchema/properties/limit`. A `$ref` is followed, and is no step.
    pub path: String,
    pub class: DriftClass,
    /// The change in words.
    pub summary: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Diff {
    pub class: DriftClass,
    /// Whether something changed while the served version stayed the same.
    pub silent: bool,
    /// The gravest first.
    pub changes: Vec<Change>,
    /// How many further changes were left out, to bound its size.
    #[serde(default)]
    pub omitted: usize,
    /// What the rules found in the added text.
    #[serde(default)]
    pub findings: Vec<Finding>,
}

/// What is known of two listings, beyond what they say.
#[derive(Debug, Clone, Copy, Default)]
pub struct Circumstances<'a> {
    home: Option<&'a str>,
    skips_handshake: bool,
}

impl<'a> Circumstances<'a> {
    /// Addresses in the domain of `host`, the endpoint's, are not outside.
    pub fn served_from(self, host: Option<&'a str>) -> Self {
        Self { home: host, ..self }
    }

    /// Capabilities follow from the revision that was spoken, so those of two revisions do not compare.
    pub fn spoken_in(self, before: Option<&str>, after: Option<&str>) -> Self {
        Self { skips_handshake: before.zip(after).is_some_and(|(before, after)| before != after), ..self }
    }
}

/// Both surfaces must be complete, and listed with the same credential and as the same client.
pub fn diff(old: &Surface, new: &Surface, circumstances: Circumstances) -> Diff {
    let (old, new) = (order::without(old), order::without(new));
    let mut log = Log::new(addresses::Known::of(&old, circumstances.home));
    compare_greetings(&old, &new, circumstances.skips_handshake, &mut log);
    for &list in List::ALL {
        items::compare(list, old.list(list), new.list(list), &mut log);
    }
    let (mut changes, findings) = log.finish();
    changes.sort_by_key(|change| std::cmp::Reverse(change.class));
    let class = changes.first().map_or(DriftClass::None, |change| change.class);
    // A saved list of tools has no handshake, and so says nothing of versions.
    let has_same_version = !new.server_info.is_null() && old.server_info["version"] == new.server_info["version"];
    Diff { class, silent: class != DriftClass::None && has_same_version, changes, omitted: 0, findings }
}

fn compare_greetings(old: &Surface, new: &Surface, skips_handshake: bool, log: &mut Log) {
    let [before, after] = [old, new].map(|surface| {
        let mut greeting = serde_json::Map::new();
        greeting.insert("instructions".to_owned(), surface.instructions.clone());
        greeting.insert("serverInfo".to_owned(), surface.server_info.clone());
        if !skips_handshake {
            greeting.insert("capabilities".to_owned(), surface.capabilities.clone());
        }
        greeting.retain(|_, value| !value.is_null());
        for (key, value) in &surface.extra {
            greeting.entry(key).or_insert_with(|| value.clone());
        }
        Value::Object(greeting)
    });
    if before != after {
        let (place, start) = (Place::server(), log.position());
        log.compare(&place, Some(&before), Some(&after));
        log.note_addresses(start, &place, &after);
        log.note_findings(start, &rules::text::examine_greeting(old), rules::text::examine_greeting(new));
    }
}

impl Diff {
    /// The gravest change, and how many others there are.
    pub fn headline(&self) -> String {
        let Some(first) = self.changes.first() else { return "Nothing changed.".to_owned() };
        match (self.changes.len() + self.omitted - 1) as u64 {
            0 => first.summary.clone(),
            others => format!("{} And {}.", first.summary, counted(others, "other change")),
        }
    }

    /// Cut to a size that can be stored and shown. Both surfaces still hold everything.
    pub fn abridged(mut self) -> Self {
        const MOST_CHANGES: usize = 300;
        const LONGEST_VALUE: usize = 20_000;
        const MOST_FINDINGS: usize = 50;
        self.omitted += self.changes.drain(MOST_CHANGES.min(self.changes.len())..).count();
        self.findings.truncate(MOST_FINDINGS);
        for value in self.changes.iter_mut().flat_map(|change| change.before.iter_mut().chain(&mut change.after)) {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            if text.len() > LONGEST_VALUE {
                *value = shorten(&text, LONGEST_VALUE).into();
            }
        }
        self
    }
}
