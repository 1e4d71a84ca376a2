//! A config's entry as it is pinned: whole, but without its secrets.

use std::{num::NonZeroU32, ops::Range};

use assay_core::{
    launch::Requirement,
    redact::{self, MASK},
    secrets,
};
use ring::pbkdf2;
use serde_json::Value;

/// Fields that only steer the client, which edits some of them by itself. Every other field is pinned, known or not.
const UNPINNED: &[&str] = &[
    "alwaysAllow",
    "autoApprove",
    "description",
    "disabledTools",
    "disabled_tools",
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
const SETTINGS: &[&str] = &["env", "environment", "envs", "headers", "http_headers"];
/// Below this length, a secret may be a password that someone chose.
const SHORTEST_GENERATED: usize = 20;
const ROUNDS: NonZeroU32 = NonZeroU32::new(100_000).expect("not zero");

#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct LaunchLine {
    pub shown: Value,
    /// A hash of what is masked, so that a mask hides no edit. A short plain word in a variable or a header is left
    /// out: it can do nothing there, and a hash would let it be guessed.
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
        let mut masking = Masking { packages, is_in_a_setting: false, bound: Vec::new(), secrets: Vec::new() };
        for (key, value) in shown.as_object_mut().into_iter().flatten() {
            masking.is_in_a_setting = SETTINGS.contains(&key.as_str());
            masking.mask(key, value);
        }
        let masked =
            masking.bound.iter().any(|text| !text.is_empty()).then(|| hex::encode(slow_hash(name, &masking.bound)));
        Self { shown, masked, secrets: masking.secrets }
    }

    /// As a shell would take it, where that leaves nothing out.
    pub fn describe(&self) -> String {
        let as_a_line = || {
            let fields = self.shown.as_object()?;
            let quoted = |value: &Value| Some(shlex::try_quote(value.as_str()?).ok()?.into_owned());
            let variables = fields.get("env").map_or(Some(Vec::new()), |variables| {
                variables.as_object()?.iter().map(|(name, value)| Some(format!("{name}={}", quoted(value)?))).collect()
            });
            let arguments =
                fields.get("args").map_or(Some(Vec::new()), |list| list.as_array()?.iter().map(quoted).collect());
            let is_whole = fields.keys().all(|key| ["command", "args", "env", "type"].contains(&key.as_str()));
            is_whole.then_some([variables?, vec![quoted(fields.get("command")?)?], arguments?].concat().join(" "))
        };
        as_a_line().unwrap_or_else(|| self.shown.to_string())
    }
}

fn is_a_plain_word(text: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "_-!*+,^".contains(c);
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
    is_in_a_setting: bool,
    bound: Vec<String>,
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
        let known = secrets::maskable(name, text);
        self.hide(text, known, self.is_in_a_setting);

        // A scan must not cry wolf, but here a doubt is enough: an id that is masked costs nothing.
        let is_named = self.is_in_a_setting && redact::is_credential_name(name);
        if is_named && text.len() >= 8 && !text.contains(['$', '{', '/', '\\', ' ']) && !text.contains(MASK) {
            return self.hide(text, std::iter::once(0..text.len()).collect(), false);
        }
        let runs = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        let generated = runs.filter(|run| run.len() >= 24 && run.bytes().filter(u8::is_ascii_digit).count() >= 8);
        let ranges = generated.map(|run| secrets::range_in(text, run)).collect();
        self.hide(text, ranges, false);
    }

    fn hide(&mut self, text: &mut String, ranges: Vec<Range<usize>>, may_be_unbound: bool) {
        for range in ranges.into_iter().rev() {
            let part = &text[range.clone()];
            let is_a_version =
                self.packages.iter().filter_map(|package| package.wanted.as_deref()).any(|it| it.ends_with(part));
            // Whoever approves the line must see a command in it.
            if !is_a_version && !part.contains("$(") && part.matches('`').count() < 2 {
                self.bound.push(if may_be_unbound && is_a_plain_word(part) { String::new() } else { part.to_owned() });
                text.replace_range(range, MASK);
            }
        }
    }
}
