//! Finding credentials in text: by their shape, or by the name that they are given.

mod literal;
mod shapes;

use std::ops::Range;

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

/// The results are in order, and do not overlap.
fn search(name: &str, text: &str, purpose: Purpose) -> Vec<Secret> {
    let mut found = by_shape(text);
    found.extend(literal::judge(name, text, 0..text.len(), purpose));
    if text.contains([':', '=', ' ', ',']) {
        found.extend(in_urls(text, purpose));
        found.extend(pairs(text).filter_map(|(name, value)| literal::judge(name, text, value, purpose)));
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

/// Passwords before a URL's host, and keys among its path segments.
fn in_urls(text: &str, purpose: Purpose) -> Vec<Secret> {
    let mut found = Vec::new();
    for (at, _) in text.match_indices("://") {
        let start = at + 3;
        let url = &text[start..];
        let url = &url[..url
            .char_indices()
            .take(LONGEST_VALUE)
            .find(|(_, c)| c.is_whitespace() || "\"'".contains(*c))
            .map_or(url.floor_char_boundary(LONGEST_VALUE), |(end, _)| end)];
        let authority = url.split('/').next().unwrap_or_default();
        if let Some((user_info, _)) = authority.rsplit_once('@') {
            let secret = match user_info.split_once(':').filter(|(user, _)| !user.contains('{') || user.contains('}')) {
                Some((user, _)) => {
                    literal::judge("password", text, start + user.len() + 1..start + user_info.len(), purpose)
                }
                None => literal::judge("key", text, start..start + user_info.len(), purpose),
            };
            found.extend(secret);
        }
        let mut from = start + authority.len();
        for segment in url[authority.len()..].split(['?', '#']).next().unwrap_or_default().split('/') {
            let is_key = match purpose {
                Purpose::Report => literal::is_random_segment(segment),
                Purpose::Mask => crate::redact::looks_like_token(segment),
            };
            if is_key {
                found.push(Secret { range: from..from + segment.len(), kind: "a key in a URL", is_certain: false });
            }
            from += segment.len() + 1;
        }
    }
    found
}

const LONGEST_VALUE: usize = 8192;

/// Each `NAME=value`, `Name: value` and `--name value`, also inside quoted JSON or a list.
fn pairs(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    let is_name_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let names = text.split(move |c| !is_name_part(c)).filter(|name| name.len() > 2 && literal::names_a_secret(name));
    names.filter_map(move |name| {
        let end = name.as_ptr().addr() - text.as_ptr().addr() + name.len();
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
            None => (quoted, literal::unquoted_length(quoted)),
        };
        let start = end + rest.len() - value.len();
        Some((name, start..start + value[..length].trim_end_matches('\\').len()))
    })
}
