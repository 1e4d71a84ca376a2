//! Finding credentials in text: by their shape, or by the name that they are given.

mod literal;
mod shapes;

use std::ops::Range;

pub use literal::is_made_up;
use serde_json::Value;
pub use shapes::by_shape;

use crate::redact::MASK;

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Secret {
    pub range: Range<usize>,
    /// What it is, for a message: "a GitHub token".
    pub kind: &'static str,
    /// Whether its shape alone says so.
    pub is_certain: bool,
}

/// Which way to err.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Report,
    Mask,
}

/// The credentials in `text`, which is the value of `name`.
pub fn find(name: &str, text: &str) -> Vec<Secret> {
    search(name, text, Purpose::Report)
}

/// Whatever in `text` could be a credential, including what is too doubtful to report.
pub fn maskable(name: &str, text: &str) -> Vec<Range<usize>> {
    search(name, text, Purpose::Mask).into_iter().map(|secret| secret.range).collect()
}

pub fn masked(text: &str) -> String {
    let mut text = text.to_owned();
    for range in maskable("", &text).into_iter().rev() {
        text.replace_range(range, MASK);
    }
    text
}

/// Masks, in every string of `value`, the tokens that their shape gives away. `mask` is given each.
pub fn mask_tokens(value: &mut Value, mask: fn(&str) -> String) {
    match value {
        Value::String(text) => mask_tokens_in(text, mask),
        Value::Array(items) => items.iter_mut().for_each(|inner| mask_tokens(inner, mask)),
        Value::Object(fields) => fields.values_mut().for_each(|inner| mask_tokens(inner, mask)),
        _ => {}
    }
}

/// The same in one text.
pub fn mask_tokens_in(text: &mut String, mask: fn(&str) -> String) {
    for Secret { range, .. } in by_shape(text).into_iter().rev() {
        text.replace_range(range.clone(), &mask(&text[range]));
    }
}

/// Whether a value under `name` is expected to be a credential.
pub fn is_credential_name(name: &str) -> bool {
    literal::names_a_secret(name)
}

/// The results are in order, and do not overlap.
fn search(name: &str, text: &str, purpose: Purpose) -> Vec<Secret> {
    let mut found = by_shape(text);
    found.extend(literal::judge(name, text, 0..text.len(), purpose));
    if text.contains([':', '=', ' ', ',']) {
        found.extend(in_urls(text, purpose));
        found.extend(pairs(text).filter_map(|(name, value)| literal::judge(name, text, value, purpose)));
    }
    found.extend(logins(name, text, purpose));
    if purpose == Purpose::Mask {
        let random = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| literal::is_random_segment(run, 16));
        found.extend(random.map(|run| Secret { range: range_in(text, run), kind: "a key", is_certain: false }));
    }
    found.sort_by_key(|secret| (secret.range.start, !secret.is_certain));
    found.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
            if next.is_certain {
                (kept.kind, kept.is_certain) = (next.kind, true);
            }
        }
        overlaps
    });
    found
}

/// Where `part`, a slice of `text`, lies in it.
pub fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"'".contains(c)).filter(|word| !word.is_empty())
}

/// Passwords before a URL's host, and keys among its path segments.
fn in_urls(text: &str, purpose: Purpose) -> Vec<Secret> {
    let mut found = Vec::new();
    for url in words(text).flat_map(|word| word.split("://").skip(1)) {
        let mut authority = url.split('/').next().unwrap_or_default();
        // People leave a slash in a password unescaped. What follows the colon is then no port.
        let is_cut =
            |(_, port): (&str, &str)| !port.contains(['@', '$', '{', ']', '?']) && port.parse::<u16>().is_err();
        if let Some(at) = url.find('@').filter(|_| authority.split_once(':').is_some_and(is_cut)) {
            authority = &url[..=at];
        }
        if let Some((user_info, _)) = authority.rsplit_once('@') {
            found.extend(
                match user_info.split_once(':').filter(|(user, _)| !user.contains('{') || user.contains('}')) {
                    Some((_, password)) => literal::judge("password", text, range_in(text, password), purpose),
                    None => {
                        literal::judge("key", text, range_in(text, user_info), purpose).filter(|_| user_info.len() > 8)
                    }
                },
            );
        }
        let segments = url[authority.len()..].split(['?', '#']).next().unwrap_or_default().split('/');
        let keys = segments.filter(|segment| match purpose {
            Purpose::Report => literal::is_random_segment(segment, 24),
            Purpose::Mask => crate::redact::looks_like_token(segment),
        });
        found.extend(keys.map(|key| Secret { range: range_in(text, key), kind: "a key in a URL", is_certain: false }));
    }
    found
}

/// `user:password` after `-u`, or before `@` with no scheme. `-u 1000:1000` is as common, so it must look generated.
fn logins<'a>(name: &'a str, text: &'a str, purpose: Purpose) -> impl Iterator<Item = Secret> {
    let all = words(if text.contains(':') { text } else { "" });
    let preceded = all.scan(name, |before, word| Some((std::mem::replace(before, word), word)));
    preceded.filter(|(_, word)| !word.contains("//")).filter_map(move |(before, word)| {
        let login = match word.rsplit_once('@') {
            _ if matches!(before, "-u" | "--user") => word,
            Some((login, host)) if !host.starts_with("sha256:") && !login.contains('/') => login,
            _ => return None,
        };
        let purpose = if login == word { purpose } else { Purpose::Report };
        literal::judge("key", text, range_in(text, login.split_once(':')?.1), purpose)
    })
}

const LONGEST_VALUE: usize = 8192;

/// Each `NAME=value`, `Name: value` and `--name value`, also inside quoted JSON or a list.
fn pairs(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    let is_name_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let names = text.split(move |c| !is_name_part(c)).filter(|name| name.len() > 2 && literal::names_a_secret(name));
    names.filter_map(move |name| {
        let end = range_in(text, name).end;
        let rest = &text[end..text.floor_char_boundary(end + LONGEST_VALUE)];
        let after_name = rest.trim_start_matches(['"', '\'', '\\']);
        let value = match after_name.trim_start().strip_prefix([':', '=']) {
            // `${NAME:-default}`
            Some(value) if text[..end - name.len()].ends_with("${") => value.strip_prefix(['-', '='])?,
            Some(value) if !value.starts_with("//") => value,
            None if name.starts_with('-') && after_name.starts_with([' ', ',']) => &after_name[1..],
            _ => return None,
        };
        let quoted = value.trim_start().trim_start_matches('\\');
        let (value, length) = match quoted.chars().next().filter(|c| matches!(c, '"' | '\'')) {
            Some(quote) => (&quoted[1..], quoted[1..].find(quote).unwrap_or(quoted.len() - 1)),
            // One header holds many cookies.
            None if name.eq_ignore_ascii_case("cookie") => {
                (quoted, quoted.find(['"', '\'', '\n']).unwrap_or(quoted.len()))
            }
            None => (quoted, literal::unquoted_length(quoted)),
        };
        let start = end + rest.len() - value.len();
        Some((name, start..start + value[..length].trim_end_matches('\\').len()))
    })
}
