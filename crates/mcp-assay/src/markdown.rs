//! Markdown for a pull request. Third-party text stands only in code, where it can be no link, image or mention.

use assay_core::text::{one_line, shorten};

/// GitHub refuses a comment of more than 65,536 characters.
pub(crate) const MOST_CHARACTERS: usize = 60_000;

fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest + 1))
}

/// `text` as code within a line or a table's cell.
pub(crate) fn span(text: &str) -> String {
    let text = one_line(text, 300).replace('|', "\\|");
    let fence = fence(&text, 1);
    format!("{fence} {text} {fence}")
}

/// A terminal's `text` as a block of at most `limit` characters, in which `-` and `+` lines get their colours.
pub(crate) fn block(text: &str, limit: usize) -> String {
    let plain = anstream::adapter::strip_str(text).to_string().replace("\n  - ", "\n- ").replace("\n  + ", "\n+ ");
    let plain = shorten(plain.trim_end(), limit);
    let fence = fence(&plain, 3);
    format!("{fence}diff\n{plain}\n{fence}\n")
}
