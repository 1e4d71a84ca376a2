//! Keeping keys that people put in URLs, headers and commands out of what we print.

use serde_json::Value;
use url::{Position, Url};

pub const MASK: &str = "REDACTED";

/// Shorter values are settings such as `v=2`, and masking them would damage ordinary text.
const SHORTEST_SECRET: usize = 6;
const CREDENTIAL_WORDS: &[&str] = &["auth", "cookie", "credential", "key", "pass", "secret", "session", "sig", "token"];

/// `url` without its credentials, its longer query values, and path segments that look like keys.
pub fn url(url: &Url) -> String {
    let path: Vec<_> = url.path().split('/').map(|part| if looks_like_token(part) { MASK } else { part }).collect();
    let mut shown = format!("{}://{}{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPort], path.join("/"));
    for (index, pair) in url.query().into_iter().flat_map(|query| query.split('&')).enumerate() {
        let (name, value) = pair.split_at(pair.find('=').map_or(0, |at| at + 1));
        let is_masked = value.len() >= SHORTEST_SECRET || is_credential_name(name);
        shown.extend([if index == 0 { "?" } else { "&" }, name, if is_masked { MASK } else { value }]);
    }
    shown
}

/// Whether `url` has a user, or a parameter that is named like a credential and is no placeholder.
pub fn names_a_credential(url: &Url) -> bool {
    let is_credential =
        |name: &str, value: &str| is_credential_name(name) && !value.is_empty() && !value.contains(['{', '<']);
    !url.username().is_empty()
        || url.password().is_some()
        || url.query_pairs().any(|(name, value)| is_credential(&name, &value))
}

/// Whether `text` is long and mixes letters with digits, as generated keys do.
pub fn looks_like_token(text: &str) -> bool {
    text.len() >= 20
        && text.bytes().filter(u8::is_ascii_digit).count() >= 2
        && text.bytes().any(|byte| byte.is_ascii_alphabetic())
}

pub fn is_credential_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    CREDENTIAL_WORDS.iter().any(|word| name.contains(word))
}

/// Values that a server was given and might repeat.
#[derive(Default)]
pub struct Secrets {
    /// The longest first, so that no part of one is left over.
    values: Vec<String>,
}

impl Secrets {
    /// Adds `value` if it, or the name that it goes by, looks like a credential's.
    pub fn consider(&mut self, name: &str, value: &str) {
        // A server may repeat `Bearer abc` whole, or only `abc`.
        let bare = value.rsplit(' ').next().unwrap_or(value);
        if bare.len() >= SHORTEST_SECRET && (is_credential_name(name) || looks_like_token(bare)) {
            self.values.push(bare.to_owned());
            self.values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        }
    }

    pub fn consider_url(&mut self, url: &Url) {
        self.consider("password", url.password().unwrap_or(url.username()));
        let written =
            url.query().into_iter().flat_map(|query| query.split('&')).filter_map(|pair| pair.split_once('='));
        for (name, value) in written.chain(url.path().split('/').map(|segment| ("", segment))) {
            self.consider(name, value);
        }
        for (name, value) in url.query_pairs() {
            self.consider(&name, &value);
        }
    }

    pub fn scrub(&self, text: &mut String) {
        for secret in &self.values {
            if text.contains(secret) {
                *text = text.replace(secret, MASK);
            }
        }
    }

    pub fn scrub_json(&self, value: &mut Value) {
        match value {
            _ if self.values.is_empty() => {}
            Value::String(text) => self.scrub(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.scrub_json(field)),
            _ => {}
        }
    }
}
