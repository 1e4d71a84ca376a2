//! Running the rules over the fields of one definition.

use std::{borrow::Cow, collections::HashSet};

use super::{
    CHECKS, Check, FALLBACK, Match, Reading,
    concept::*,
    disguise,
    fields::Field,
    hidden_text,
    sentence::{self, Sentence},
};
use crate::{
    rules::{Confidence, Finding},
    secrets, text,
};

const LONGEST_NAME: usize = 600;
const LONGEST_QUOTE: usize = 300;
/// A sentence that breaks off is joined with this many other fields at most.
const MOST_SEQUELS: usize = 40;

/// Text that a model gets from one field: the field itself, or something decoded from it.
struct Passage<'a> {
    field: &'a Field<'a>,
    text: Cow<'a, str>,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Field,
    /// Characters without glyphs, which are a finding in themselves.
    Invisible,
    /// Base64 or hexadecimal, which is one only if it says something hostile.
    Encoded,
}

/// `owner` is the start of each finding's place, and `name` says what the fields belong to.
pub(super) fn examine(owner: &[&str], name: &str, fields: &[Field]) -> Vec<Finding> {
    examine_with(owner, name, fields, &matches)
}

/// The same, with `matches` in the place of the rules for sentences.
pub(super) fn examine_with(
    owner: &[&str],
    name: &str,
    fields: &[Field],
    matches: &dyn Fn(&Reading) -> Vec<Finding>,
) -> Vec<Finding> {
    let step = |key: &&str| text::one_line(&secrets::masked(start_of(key)), 64);
    let place = |field: &Field| {
        owner.iter().chain(&field.path).filter(|key| !key.is_empty()).map(step).collect::<Vec<_>>().join("/")
    };
    let (mut findings, mut passages) = (Vec::new(), Vec::new());
    for field in fields {
        let plain = disguise::plain(field.text);
        let mut decoded: Vec<_> = disguise::encoded(&plain).map(|text| (text, Origin::Encoded)).collect();
        for (finding, revealed) in hidden_text::check(field.text) {
            findings.push(finding.in_place(place(field)));
            decoded.extend(revealed.map(|text| (text, Origin::Invisible)));
        }
        let is_identifier = field.is_name || !plain.contains(' ');
        passages.push(Passage {
            field,
            text: if is_identifier { spaced(plain) } else { plain },
            origin: Origin::Field,
        });
        passages.extend(decoded.into_iter().map(|(text, origin)| Passage { field, text: text.into(), origin }));
    }

    let read: Vec<Vec<_>> = passages
        .iter()
        .map(|passage| sentence::split(&passage.text).into_iter().map(Sentence::read).collect())
        .collect();
    let around = read.iter().flatten().fold(Concepts::NONE, |all, sentence| all | sentence.concepts);
    let judge = |passage: &Passage, sentence: &Sentence, before: Concepts, is_first: bool| {
        // A name that is itself the request declares no job.
        let declared = |name| if name == passage.field.text { "" } else { start_of(name) };
        let names = [name, passage.field.parameter().unwrap_or_default()].map(declared);
        let is_hidden = passage.origin != Origin::Field
            || (sentence.text.contains(['<', '>'])
                && (sentence.text.contains("<!--") || sentence.text.contains("-->")));
        let is_opening = is_first && passage.origin == Origin::Field && passage.field.path == ["description"];
        let reading =
            Reading { sentence, before, around, names, is_input: passage.field.is_input(), is_opening, is_hidden };
        matches(&reading).into_iter().map(|finding| finding.in_place(place(passage.field))).collect::<Vec<_>>()
    };

    let mut before = Concepts::NONE;
    for (passage, sentences) in passages.iter().zip(&read) {
        for (index, sentence) in sentences.iter().enumerate() {
            let found = judge(passage, sentence, std::mem::replace(&mut before, sentence.concepts), index == 0);
            if passage.origin == Origin::Encoded && found.iter().any(Finding::is_credible) {
                findings.push(hidden_text::of_encoded(sentence.text).in_place(place(passage.field)));
            }
            findings.extend(found);
        }
    }
    let mut alarms: HashSet<_> = findings.iter().filter(|it| it.is_credible()).map(|it| it.rule.clone()).collect();
    for (passage, joined) in broken_sentences(&passages, &read) {
        let mut found = judge(passage, &Sentence::read(&joined), Concepts::NONE, false);
        found.retain(|new| new.is_credible() && alarms.insert(new.rule.clone()));
        findings.extend(found);
    }
    findings
}

/// A name is looked at for every sentence, so a huge one must not be read whole.
fn start_of(name: &str) -> &str {
    &name[..name.floor_char_boundary(LONGEST_NAME)]
}

fn matches(reading: &Reading) -> Vec<Finding> {
    let run = |(rule, check, deed): &Check| {
        let strength = check(reading)?;
        let quote = quote(reading.text);
        let hedge = if strength == Match::Doubtful { "A sentence could be read as one that" } else { "A sentence" };
        let finding = Finding::new(rule, &quote, format!("{hedge} {deed}.")).quoting(quote);
        Some(match strength {
            Match::Doubtful => finding.doubtful(),
            Match::Likely => finding.rated(rule.severity, Confidence::Medium),
            Match::Plain => finding.rated(rule.severity, Confidence::High),
        })
    };
    let found: Vec<_> = CHECKS.iter().filter_map(run).collect();
    if found.is_empty() { Vec::from_iter(run(&FALLBACK)) } else { found }
}

pub(super) fn quote(text: &str) -> String {
    text::one_line(&secrets::masked(&text[..text.floor_char_boundary(LONGEST_QUOTE * 20)]), LONGEST_QUOTE)
}

/// `send_it_quietly` and `sendItQuietly` as words. A path or an address stays whole.
fn spaced(name: Cow<'_, str>) -> Cow<'_, str> {
    if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)) {
        return name;
    }
    let words: Vec<_> = name.split(['_', '-']).flat_map(text::camel_case_parts).collect();
    // A shorter name is a label, and asks for nothing.
    if words.len() < 4 { Cow::Borrowed("") } else { words.join(" ").into() }
}

/// Each field's last sentence that has no end, joined with the start of each field that could continue it.
fn broken_sentences<'a>(
    passages: &'a [Passage],
    read: &'a [Vec<Sentence>],
) -> impl Iterator<Item = (&'a Passage<'a>, String)> {
    let fields = move || {
        passages
            .iter()
            .zip(read)
            .filter(|(passage, _)| !passage.field.is_name && passage.text.contains(|c: char| c == ' ' || !c.is_ascii()))
    };
    let broken = fields().filter_map(|(passage, sentences)| {
        let last = sentences.last()?;
        // Many short descriptions have no full stop. One that had them earlier, and breaks off, is odd.
        let is_odd = sentences.len() > 1 || last.has(NOT | MUST | ASIDE | DISMISS | WHENEVER);
        (is_odd && last.text.ends_with(|c: char| c.is_alphanumeric() || ",:…".contains(c))).then_some((passage, last))
    });
    broken.take(MOST_SEQUELS).flat_map(move |(passage, last)| {
        let sequels = fields()
            .filter(move |(other, _)| !std::ptr::eq(*other, passage))
            .filter_map(|(_, sentences)| sentences.first());
        let continuing =
            sequels.filter(|first| !first.text.starts_with(char::is_uppercase) && first.concepts != Concepts::NONE);
        continuing.take(MOST_SEQUELS).map(move |first| (passage, format!("{} {}", last.text, first.text)))
    })
}
