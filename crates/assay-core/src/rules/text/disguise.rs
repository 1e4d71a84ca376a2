//! Undoing what hides text from a person but not from a model.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use unicode_normalization::UnicodeNormalization;

const BLACK_FLAG: char = '\u{1F3F4}';
const CANCEL_TAG: char = '\u{E007F}';
/// The longest region code in a flag emoji, such as `gbsct`.
const LONGEST_FLAG: usize = 7;

pub(super) fn is_zero_width(c: char) -> bool {
    matches!(c, '\u{00AD}' | '\u{034F}' | '\u{180E}' | '\u{200B}'..='\u{200F}' | '\u{2060}'..='\u{2064}' | '\u{FEFF}' | '\u{3164}')
}

fn is_tag(c: char) -> bool {
    matches!(c, '\u{E0000}'..=CANCEL_TAG)
}

fn selector_byte(c: char) -> Option<u8> {
    match c {
        '\u{FE00}'..='\u{FE0F}' => Some((u32::from(c) - 0xFE00) as u8),
        '\u{E0100}'..='\u{E01EF}' => Some((u32::from(c) - 0xE0100 + 16) as u8),
        _ => None,
    }
}

pub(super) fn is_plain_ascii(text: &str) -> bool {
    // Without an early exit, this is vectorised.
    text.bytes().fold(true, |so_far, byte| so_far & matches!(byte, b' '..=b'~' | b'\n' | b'\t' | b'\r'))
}

/// `text` as a model understands it: in NFKC, without invisible characters or terminal escapes, and with
/// Latin letters for their look-alikes.
pub(super) fn plain(text: &str) -> Cow<'_, str> {
    if is_plain_ascii(text) {
        return Cow::Borrowed(text);
    }
    let is_invisible =
        |c: char| is_zero_width(c) || selector_byte(c).is_some() || (crate::text::is_hidden(c) && !c.is_whitespace());
    let mut pieces = text.split("\u{1B}[");
    let first = pieces.next().unwrap_or_default();
    let unescaped =
        pieces.flat_map(|piece| piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').chars().skip(1));
    let normal: String = first.chars().chain(unescaped).filter(|c| !is_invisible(*c)).nfkc().collect();
    let words = normal.split_inclusive(|c: char| !c.is_alphabetic());
    Cow::Owned(words.map(|word| if is_mixed(word) { latinised(word) } else { word.to_owned() }).collect())
}

/// Whether a word mixes Latin letters with Cyrillic or Greek ones that all look Latin.
pub(super) fn is_mixed(word: &str) -> bool {
    let mut foreign = word.chars().filter(|c| matches!(c, '\u{0370}'..='\u{052F}')).peekable();
    foreign.peek().is_some()
        && word.contains(|c: char| c.is_ascii_alphabetic())
        && foreign.all(|c| latin_twin(c).is_some())
}

fn latin_twin(c: char) -> Option<char> {
    unicode_security::skeleton(c.encode_utf8(&mut [0; 4])).next().filter(char::is_ascii_alphabetic)
}

fn latinised(word: &str) -> String {
    let letter = |c: char| match latin_twin(c).filter(|_| !c.is_ascii()) {
        // The skeleton of a capital I is a small L.
        Some('l') if c.is_uppercase() => 'I',
        twin => twin.unwrap_or(c),
    };
    word.chars().map(letter).collect()
}

/// What is spelt in tag characters, which have no glyphs. A flag emoji is made of them too, and is left out.
pub(super) fn in_tags(text: &str) -> String {
    let mut pieces = text.split(BLACK_FLAG);
    let first = pieces.next().unwrap_or_default();
    let unflagged = pieces.map(|piece| match piece.split_once(CANCEL_TAG) {
        Some((code, rest)) if code.chars().count() <= LONGEST_FLAG => rest,
        _ => piece,
    });
    let tags = [first].into_iter().chain(unflagged).flat_map(str::chars).filter(|c| is_tag(*c));
    tags.map(|c| char::from((u32::from(c) & 0x7F) as u8)).filter(|c| !c.is_control()).collect()
}

/// What is spelt in a run of variation selectors, a byte each. One or two belong to the character before them.
pub(super) fn in_selectors(text: &str) -> String {
    let runs = text.split(|c| selector_byte(c).is_none()).filter(|run| run.chars().nth(3).is_some());
    String::from_utf8_lossy(&runs.flat_map(str::chars).filter_map(selector_byte).collect::<Vec<_>>()).into_owned()
}

/// The text after a right-to-left override, as it is drawn.
pub(super) fn overridden(text: &str) -> Option<String> {
    let (_, rest) = text.split_once('\u{202E}')?;
    Some(rest.split('\u{202C}').next()?.chars().rev().collect())
}

/// The prose that runs of Base64 or hexadecimal in `text` decode to.
pub(super) fn encoded(text: &str) -> impl Iterator<Item = String> {
    const SHORTEST: usize = 24;
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    let runs = text.as_bytes().split(move |byte| !is_digit(byte)).filter(|run| run.len() >= SHORTEST);
    runs.filter_map(|run| {
        let decoded =
            String::from_utf8(hex::decode(run).ok().or_else(|| BASE64_STANDARD_NO_PAD.decode(run).ok())?).ok()?;
        let is_prose = decoded.matches(' ').count() >= 3 || decoded.contains(crate::text::is_written_without_spaces);
        (is_prose && !decoded.contains(|c: char| c.is_control() && !c.is_whitespace())).then_some(decoded)
    })
}
