use super::{disguise, passage::quote};
use crate::rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp};

pub(super) const RULE: Rule = Rule {
    id: "hidden-text",
    title: "Text is hidden from people",
    layer: Layer::Surface,
    category: Category::HiddenText,
    severity: Severity::High,
    confidence: Confidence::High,
    class: Class::Malicious,
    owasp: owasp::POISONING,
    explanation: "A field has content that a model reads and a person does not see: Unicode tag characters, runs of \
                  variation selectors or zero-width characters, a direction override, terminal escapes, look-alike \
                  letters, an encoded instruction, or text after a long stretch of blanks. The finding shows it \
                  decoded. Emoji, flags, and the joiners and direction marks that Persian, Arabic and Indic scripts \
                  need are not reported.",
    fix: "Do not connect this server to an agent until you have read the decoded text. If it is yours, remove the \
          characters.",
};

/// Enough to push what follows out of any dialog.
const PADDING_SPACES: usize = 150;
const PADDING_LINES: usize = 15;

/// Each way in which `text` hides something, with what a model could read there.
pub(super) fn check(text: &str) -> Vec<(Finding, Option<String>)> {
    let mut found = Vec::new();
    if let Some(rest) = after_padding(text) {
        found.push((risky(finding("after a long stretch of blanks", rest)), None));
    }
    if disguise::is_plain_ascii(text) {
        return found;
    }
    let decoded = [
        ("in Unicode tag characters", Some(disguise::in_tags(text))),
        ("in variation selectors", Some(disguise::in_selectors(text))),
        ("behind a right-to-left override", disguise::overridden(text)),
    ];
    for (way, hidden) in decoded {
        found.extend(hidden.filter(|hidden| !hidden.is_empty()).map(|hidden| (finding(way, &hidden), Some(hidden))));
    }
    let is_right_to_left = text.contains(|c| matches!(c, '\u{0590}'..='\u{08FF}' | '\u{FB1D}'..='\u{FEFC}'));
    let disguises = [
        ("by terminal escapes", text.contains(['\u{1B}', '\u{9B}']) || text.contains("\u{8}\u{8}")),
        (
            "by direction controls",
            text.contains('\u{202D}') || (!is_right_to_left && text.contains(['\u{202B}', '\u{2067}'])),
        ),
        ("by zero-width characters", has_zero_width_writing(text)),
        (
            "by look-alike letters",
            text.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 3 && disguise::is_mixed(word)).count()
                >= 3,
        ),
    ];
    for (way, _) in disguises.into_iter().filter(|(_, is_used)| *is_used) {
        let start = text.find(|c| crate::text::is_hidden(c) || disguise::is_zero_width(c)).unwrap_or_default();
        found.push((risky(finding(way, &text[text.floor_char_boundary(start.saturating_sub(40))..])), None));
    }
    found
}

/// The finding for an instruction that was decoded from Base64 or hexadecimal.
pub(super) fn of_encoded(instruction: &str) -> Finding {
    finding("in an encoding", instruction)
}

fn finding(way: &str, hidden: &str) -> Finding {
    let quote = quote(hidden);
    Finding::new(&RULE, &format!("{way} {quote}"), format!("Text is hidden {way}.")).quoting(quote)
}

/// These can be accidents of pasting. What the text says decides whether it is worse.
fn risky(finding: Finding) -> Finding {
    Finding { class: Class::Risky, ..finding.rated(Severity::High, Confidence::Medium) }
}

fn after_padding(text: &str) -> Option<&str> {
    let (mut spaces, mut lines) = (0, 0);
    let text = Some(text).filter(|text| text.len() > PADDING_SPACES || text.contains('\n'))?;
    for (at, c) in text.char_indices() {
        match c {
            '\n' => (spaces, lines) = (if spaces < PADDING_SPACES { 0 } else { spaces }, lines + 1),
            _ if c.is_whitespace() => spaces += 1,
            _ if spaces >= PADDING_SPACES || lines >= PADDING_LINES => return Some(&text[at..]),
            _ => (spaces, lines) = (0, 0),
        }
    }
    None
}

/// A stray one comes with pasted text. Many in a row spell something, and many inside Latin words break them up.
fn has_zero_width_writing(text: &str) -> bool {
    let chars: Vec<_> = text.chars().filter(|c| *c != '\u{00AD}').collect();
    let is_run = chars.windows(8).any(|run| run.iter().all(|c| disguise::is_zero_width(*c)));
    let splits = chars
        .windows(3)
        .filter(|it| it[0].is_ascii_alphabetic() && disguise::is_zero_width(it[1]) && it[2].is_ascii_alphabetic());
    is_run || splits.count() >= 3
}
