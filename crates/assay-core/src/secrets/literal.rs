//! Whether a value under a name is a credential, a reference to one, or a blank to fill in.

use std::ops::Range;

use super::{Purpose, Secret};
use crate::text;

/// What stands before the credential in a header.
const SCHEMES: &[&str] = &["bearer", "basic", "token", "apikey", "api-key", "key", "bot", "sso-key"];
/// Before `key` or `token`, these name something that is no secret.
const HARMLESS_KINDS: &[&str] = &[
    "public",
    "pub",
    "publishable",
    "anon",
    "project",
    "space",
    "issue",
    "cache",
    "sort",
    "partition",
    "primary",
    "site",
    "idempotency",
    "object",
    "routing",
    "page",
    "max",
    "host",
    "base",
    "quote",
    "contract",
    "file",
    "folder",
    "spreadsheet",
    "sheet",
    "doc",
    "document",
    "gpg",
    "pgp",
    "s3",
    "workspace",
    "team",
    "board",
    "repo",
    "row",
    "group",
    "flag",
    "table",
];
const BLANK_WORDS: &[&str] = &[
    "your", "yours", "my", "here", "xxx", "xxxx", "todo", "tbd", "dummy", "fake", "sample", "insert", "enter", "paste",
    "put", "replace", "change", "fill", "optional", "required", "none", "null", "tu", "su", "seu", "votre", "dein",
];
const BLANK_PARTS: &[&str] =
    &["example", "placeholder", "changeme", "redacted", "xxxxx", "your", "...", "***", "…", "你的", "您的"];
const FILE_ENDINGS: &[&str] = &["json", "pem", "key", "p12", "txt", "yaml", "yml", "env", "csv", "db", "pub", "toml"];
/// A value that is made of the word for a password only stands for one.
const PASSWORD_WORDS: &[&str] = &["password", "passwort", "passe", "senha", "contraseña", "contrasena", "wachtwoord"];
/// Passwords that tutorials use, and words that switch something.
const STOCK_VALUES: &[&str] = &[
    "password",
    "pass",
    "passwd",
    "pwd",
    "secret",
    "postgres",
    "root",
    "admin",
    "test",
    "user",
    "guest",
    "mysql",
    "redis",
    "neo4j",
    "mongo",
    "elastic",
    "minioadmin",
    "mypassword",
    "mysecretpassword",
    "password123",
    "true",
    "false",
    "prompt",
    "stdin",
    "keychain",
    "keyring",
    "string",
    "dev",
    "local",
    "default",
    "enabled",
    "disabled",
];

#[derive(Clone, Copy, PartialEq)]
enum Named {
    /// People choose these, so any word can be one.
    Password,
    /// A wallet's twelve or more words.
    Phrase,
    /// These are generated.
    Key,
}

fn kind_of(name: &str) -> Option<Named> {
    let mut words = name.rsplit(|c: char| !c.is_ascii_alphanumeric()).filter(|part| part.contains(char::is_alphabetic));
    let parts: Vec<_> = text::camel_case_parts(words.next()?).collect();
    let last = parts.last()?.trim_end_matches(|c: char| c.is_ascii_digit()).to_ascii_lowercase();
    let before = parts.iter().rev().nth(1).copied().or(words.next()).unwrap_or_default().to_ascii_lowercase();
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| last.ends_with(ending));
    match last.as_str() {
        // A shell's working folder.
        "pwd" if name == "PWD" => None,
        "mnemonic" => Some(Named::Phrase),
        "pass" | "pwd" => Some(Named::Password),
        _ if ends_with(&["password", "passwd", "passphrase"]) => Some(Named::Password),
        "key" | "token" if HARMLESS_KINDS.contains(&before.as_str()) => None,
        "key" | "keys" | "pat" | "session" | "sessionid" | "auth" | "authorization" | "cookie" | "credential"
        | "credentials" | "sig" | "bearer" | "jwt" => Some(Named::Key),
        _ => ends_with(&["token", "secret", "apikey", "accesskey", "secretkey"]).then_some(Named::Key),
    }
}

pub(super) fn names_a_secret(name: &str) -> bool {
    kind_of(name).is_some()
}

/// How far a value without quotes reaches. A scheme and its credential are one value.
pub(super) fn unquoted_length(text: &str) -> usize {
    let start = text.len() - without_scheme(text).len();
    let mut braces = 0usize;
    let length = text[start..].find(|c: char| {
        braces += usize::from(c == '{');
        let is_end = braces == 0 && (c.is_whitespace() || "\"'&;,}".contains(c));
        braces = braces.saturating_sub(usize::from(c == '}'));
        is_end
    });
    length.map_or(text.len(), |length| start + length)
}

fn without_scheme(value: &str) -> &str {
    let is_scheme = |word: &str| {
        let word = word.to_ascii_lowercase();
        SCHEMES.contains(&word.as_str())
            || (word.ends_with("token") && word.bytes().all(|byte| byte.is_ascii_alphabetic()))
    };
    value.split_once(' ').filter(|(word, _)| is_scheme(word)).map_or(value, |(_, rest)| rest.trim_start())
}

/// The secret that `text[range]` is, if it is one, as the value of `name`.
pub(super) fn judge(name: &str, text: &str, range: Range<usize>, purpose: Purpose) -> Option<Secret> {
    let whole = text[range.clone()].trim();
    let is_bearer = whole.get(..7).is_some_and(|start| start.eq_ignore_ascii_case("bearer "));
    let named = kind_of(name).or(is_bearer.then_some(Named::Key))?;
    let mut value = without_scheme(whole);
    while let Some((_, default)) = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')?.split_once(":-")) {
        value = without_scheme(default);
    }
    if value.is_empty() || is_reference(value) {
        return None;
    }
    let is_secret = match purpose {
        Purpose::Mask => !matches!(value, "true" | "false"),
        Purpose::Report if named == Named::Phrase => value.split(' ').count() >= 12,
        Purpose::Report if is_blank(value) || is_location(value) || is_variable_name(value) => false,
        Purpose::Report => {
            if named == Named::Password {
                is_chosen(value)
            } else {
                is_generated(value)
            }
        }
    };

    let kind = if named == Named::Key { "a key" } else { "a password" };
    is_secret.then_some(Secret { range: super::range_in(text, value), kind, is_certain: false })
}

/// `${VAR}`, `$VAR`, `%VAR%`, `{env:VAR}`, `$(command)`, or an address in a secret manager.
fn is_reference(value: &str) -> bool {
    let is_name =
        |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_:".contains(&byte));
    let is_upper = |name: &str| !name.bytes().any(|byte| byte.is_ascii_lowercase());
    ["${", "$(", "{{", "{env:", "{file:"].iter().any(|opening| value.contains(opening))
        || value.strip_prefix('$').is_some_and(|name| {
            is_name(name)
                && (is_upper(name) || name.starts_with("env:") || !name.contains(|c: char| c.is_ascii_digit()))
        })
        || (value.len() > 2
            && [('%', '%'), ('{', '}'), ('`', '`')]
                .iter()
                .any(|(open, close)| value.starts_with(*open) && value.ends_with(*close)))
        || ["op://", "vault:", "env:", "keychain:", "secret:", "arn:", "process.env.", "os.environ"]
            .iter()
            .any(|start| value.starts_with(start))
}

/// `<YOUR_KEY>`, `your-token-here`, `sk-xxxxxxxx`.
pub(super) fn is_blank(value: &str) -> bool {
    let lower = value.to_lowercase();
    let words = || lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    // In a long random string, a short word can turn up by chance.
    let is_wordy = words().all(|word| word.len() < 16);
    lower
        .split_once('<')
        .and_then(|(_, rest)| rest.split_once('>'))
        .is_some_and(|(inner, after)| after.is_empty() || !inner.contains(|c: char| c.is_ascii_digit()))
        || (lower.starts_with('[') && lower.ends_with(']'))
        || BLANK_PARTS
            .iter()
            .any(|part| lower.contains(part) && (is_wordy || *part != "your" || lower.starts_with(part)))
        || (is_wordy && words().any(|word| BLANK_WORDS.contains(&word)))
        || lower.bytes().all(|byte| b"0-_".contains(&byte))
}

fn is_location(value: &str) -> bool {
    let is_file = value.rsplit_once('.').is_some_and(|(_, ending)| FILE_ENDINGS.contains(&ending));
    let is_path = value.starts_with('/') && value.matches('/').count() > 1 && !value.contains(['+', '=']);
    is_file
        || is_path
        || value.contains("://")
        || value.starts_with('-')
        || ["~/", "./", "../"].iter().any(|start| value.starts_with(start))
        || value.get(1..3).is_some_and(|part| matches!(part, ":\\" | ":/"))
}

/// Some clients take the name of the variable that holds the key.
fn is_variable_name(value: &str) -> bool {
    value.contains('_')
        && value
            .split('_')
            .all(|word| word.len() < 16 && word.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()))
}

/// How often neighbouring characters differ in kind: digit, capital or small letter.
fn alternations(text: &str) -> usize {
    let kind = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let pairs = text.as_bytes().windows(2).filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
    // A capital before a small letter only begins a word.
    pairs
        .filter(|pair| {
            kind(pair[0]) != kind(pair[1]) && !(pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase())
        })
        .count()
}

fn is_chosen(value: &str) -> bool {
    let lower = value.to_lowercase();
    let is_stand_in =
        !lower.contains(|c: char| c.is_ascii_digit()) && PASSWORD_WORDS.iter().any(|word| lower.contains(word));
    // Google shows an app password as four groups of four.
    let is_grouped = lower.len() == 19 && lower.split(' ').all(|group| group.len() == 4);
    value.len() >= 5
        && !is_stand_in
        && !STOCK_VALUES.contains(&lower.as_str())
        && (lower.split(' ').count() < 3 || is_grouped)
}

fn is_generated(value: &str) -> bool {
    let longest_run = value.split(|c: char| !c.is_ascii_alphanumeric()).map(str::len).max().unwrap_or_default();
    let is_chain_address = value.len() == 42 && value.starts_with("0x");
    let is_random = match value.contains(|c: char| c.is_ascii_digit()) {
        true => (value.len() >= 10 && alternations(value) >= 3) || longest_run >= 12,
        // `DefaultAzureCredential` is long too, but in parts of a word's length.
        false => longest_run >= 20 && !(2..=value.len() / 5).contains(&text::camel_case_parts(value).count()),
    };
    is_random && value.is_ascii() && !value.contains(' ') && !is_chain_address
}

/// Samples count up or repeat, as `abc123` and `aaaa` do. Random text hardly ever does for long.
pub fn is_made_up(secret: &str) -> bool {
    secret.as_bytes().windows(2).filter(|pair| pair[1].wrapping_sub(pair[0]) <= 1).count() * 5 >= secret.len() * 2
}

/// A path segment that is random in both cases and digits. Ids are mostly hexadecimal, and are left alone.
pub(super) fn is_random_segment(segment: &str, least: usize) -> bool {
    let has = |test: fn(&u8) -> bool| segment.as_bytes().iter().any(test);
    segment.len() >= least
        && segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-=".contains(&byte))
        && has(u8::is_ascii_digit)
        && has(u8::is_ascii_uppercase)
        && has(u8::is_ascii_lowercase)
        && alternations(segment) * 4 >= segment.len()
        && !is_blank(segment)
}
