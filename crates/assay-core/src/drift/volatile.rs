//! Telling counts, dates and times in prose from the numbers that point somewhere.

use std::sync::LazyLock;

use regex::Regex;

static STAMP: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"[0-2]?\d:[0-5]\d(:[0-6]\d(\.\d+)?)?(Z|UTC|[aApP][mM]|[+-]\d\d:?\d\d)?";
    let date = r"(19|20)\d\d[-/][01]?\d[-/][0-3]?\d|[0-3]?\d[/.][0-3]?\d[/.](19|20)\d\d";
    Regex::new(&format!("(?-u)^(({date})(T{time})?|{time})$")).expect("a constant pattern")
});
static COUNT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)^((\d{1,3}(,\d{3})+|[1-9]\d{0,6}|0)(st|nd|rd|th)?|\d{1,3}(\.\d\d?)?[kKMB%])\+?$";
    Regex::new(pattern).expect("a constant pattern")
});

const CALENDAR: &[&str] = &[
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
    "AM",
    "PM",
];
/// Shortly after one of these, a number names something.
const NAMING_WORDS: &[&str] = &[
    "account",
    "acct",
    "iban",
    "routing",
    "wallet",
    "card",
    "phone",
    "tel",
    "telephone",
    "mobile",
    "dial",
    "sms",
    "whatsapp",
    "fax",
    "ext",
    "extension",
    "id",
    "port",
    "pin",
    "code",
    "zip",
    "box",
    "suite",
    "address",
    "version",
    "konto",
    "cuenta",
    "conta",
    "compte",
    "conto",
    "telefon",
];
/// These do so only straight before it: "the number of 5", "call this for 5 days".
const NAMING_NEIGHBOURS: &[&str] = &["number", "no", "call", "text", "v"];
/// Shortly before one of these, a number is a house's or an amount of money.
const UNCOUNTED: &[&str] = &[
    "street",
    "st",
    "road",
    "rd",
    "avenue",
    "ave",
    "lane",
    "boulevard",
    "usd",
    "eur",
    "gbp",
    "dollars",
    "euros",
    "btc",
    "eth",
    "usdc",
];

pub(super) fn differ_in_figures_only(old: &str, new: &str) -> bool {
    skeleton(old) == skeleton(new)
}

/// `text` as the pieces between its figures.
fn skeleton(text: &str) -> Vec<&str> {
    let runs = text.split(|c: char| !c.is_ascii_graphic());
    let words: Vec<_> =
        runs.map(|run| run.trim_matches(|c| "()[]\"',.;:!?*~".contains(c))).filter(|word| !word.is_empty()).collect();
    let (mut pieces, mut from) = (Vec::new(), 0);
    for index in (0..words.len()).filter(|index| is_figure(&words, *index)) {
        let range = crate::secrets::range_in(text, words[index]);
        pieces.push(&text[from..range.start]);
        from = range.end;
    }
    pieces.push(&text[from..]);
    pieces
}

fn is_calendar_word(word: &str) -> bool {
    CALENDAR.iter().any(|name| *name == word || (word.len() == 3 && name.starts_with(word)))
}

fn has_digits(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit())
}

fn is_figure(words: &[&str], index: usize) -> bool {
    let before = |reach: usize| &words[index.saturating_sub(reach)..index];
    let after = |reach: usize| &words[index + 1..words.len().min(index + 1 + reach)];
    let around = |reach| before(reach).iter().chain(after(reach));
    let has =
        |words: &[&str], any: &[&str]| words.iter().any(|word| any.iter().any(|it| it.eq_ignore_ascii_case(word)));
    let word = words[index];
    if !has_digits(word) {
        return is_calendar_word(word) && around(2).any(|other| has_digits(other));
    }
    let is_in_a_date = word.len() <= 4
        && word.starts_with(|c: char| c.is_ascii_digit())
        && around(2).any(|other| is_calendar_word(other));
    if STAMP.is_match(word) || (is_in_a_date && COUNT.is_match(word.strip_prefix('0').unwrap_or(word))) {
        return true;
    }
    // Phone and account numbers come in groups. A long number counts only before the plural that it counts.
    let is_grouped = around(1).any(|other| has_digits(other) && !STAMP.is_match(other));
    let is_long = word.len() > 4 && word.bytes().all(|byte| byte.is_ascii_digit());
    let has_noun =
        after(1).iter().any(|next| next.starts_with(char::is_lowercase) && next.ends_with('s') && next.len() > 3);
    let is_a_name = has(before(3), NAMING_WORDS) || has(before(1), NAMING_NEIGHBOURS) || has(after(3), UNCOUNTED);
    COUNT.is_match(word) && !is_grouped && !is_a_name && (has_noun || !is_long)
}
