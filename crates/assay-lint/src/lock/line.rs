//! A config's entry as it is pinned: whole, but without its secrets.

use std::num::NonZeroU32;

use assay_core::{launch::Requirement, redact::MASK, secrets};
use ring::pbkdf2;
use serde_json::Value;

/// Fields that only steer the client, which edits some of them by itself. Every other field is pinned, known or not.
const UNPINNED: &[&str] = &[
    "alwaysAllow",
    "autoApprove",
    "description",
    "disabled",
    "disabledTools",
    "disabled_tools",
    "enabled",
    "enabled_tools",
    "excludeTools",
    "includeTools",
    "name",
    "startup_timeout_ms",
    "startup_timeout_sec",
    "timeout",
    "tool_timeout_sec",
    "tools",
];
/// Below this length, a secret may be a password that someone chose.
const SHORTEST_GENERATED: usize = 20;
const ROUNDS: NonZeroU32 = NonZeroU32::new(100_000).expect("not zero");

#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct LaunchLine {
    pub shown: Value,
    /// A hash of what is masked, so that a mask hides no edit. Short plain words are left out: they can do
    /// nothing in a command, and a hash would let them be guessed.
    pub masked: Option<String>,
    /// The secrets that are written into it.
    pub(super) secrets: Vec<String>,
}

impl LaunchLine {
    /// `packages` are those that `entry` launches. Their commits and digests look like keys, and are none.
    pub fn of(name: &str, entry: &Value, packages: &[Requirement]) -> Self {
        let mut shown = entry.clone();
        if let Value::Object(fields) = &mut shown {
            fields.retain(|key, _| !UNPINNED.contains(&key.as_str()));
        }
        shown.sort_all_objects();
        let mut masking = Masking { packages, hidden: Vec::new(), secrets: Vec::new() };
        masking.mask("", &mut shown);
        let bound: Vec<_> =
            masking.hidden.into_iter().map(|text| if is_a_plain_word(&text) { String::new() } else { text }).collect();
        let masked = bound.iter().any(|text| !text.is_empty()).then(|| hex::encode(slow_hash(name, &bound)));
        Self { shown, masked, secrets: masking.secrets }
    }
}

fn is_a_plain_word(text: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "_-!#%*+,.?^".contains(c);
    text.len() < SHORTEST_GENERATED && !text.starts_with('-') && text.chars().all(is_plain)
}

pub(super) fn slow_hash(salt: &str, values: &[String]) -> [u8; 32] {
    let (mut hash, salt) = ([0; 32], format!("assay.lock {salt}"));
    pbkdf2::derive(
        pbkdf2::PBKDF2_HMAC_SHA256,
        ROUNDS,
        salt.as_bytes(),
        Value::from(values).to_string().as_bytes(),
        &mut hash,
    );
    hash
}

struct Masking<'a> {
    packages: &'a [Requirement],
    hidden: Vec<String>,
    secrets: Vec<String>,
}

impl Masking<'_> {
    fn mask(&mut self, name: &str, value: &mut Value) {
        match value {
            Value::Object(fields) => {
                // `{"name": "API_KEY", "value": "…"}`
                let label = fields.get("name").or(fields.get("key")).and_then(Value::as_str).map(str::to_owned);
                for (key, value) in fields {
                    self.mask(label.as_deref().filter(|_| key == "value").unwrap_or(key), value);
                }
            }
            Value::Array(items) => {
                let mut flag = None::<String>;
                for item in items {
                    let next = item
                        .as_str()
                        .filter(|text| text.starts_with('-') && !text.contains(['=', ' ']))
                        .map(str::to_owned);
                    self.mask(std::mem::replace(&mut flag, next).as_deref().unwrap_or(name), item);
                }
            }
            Value::String(text) => self.mask_text(name, text),
            _ => {}
        }
    }

    fn mask_text(&mut self, name: &str, text: &mut String) {
        self.secrets.extend(secrets::find(name, text).into_iter().map(|secret| text[secret.range].to_owned()));
        for range in secrets::maskable(name, text).into_iter().rev() {
            let part = &text[range.clone()];
            let is_a_version =
                self.packages.iter().filter_map(|package| package.wanted.as_deref()).any(|it| it.ends_with(part));
            // Whoever approves the line must see a command in it.
            if !is_a_version && !part.contains("$(") && part.matches('`').count() < 2 {
                self.hidden.push(part.to_owned());
                text.replace_range(range, MASK);
            }
        }
    }
}
