//! The cues that words and phrases give. `data/quality.toml` has the words.

use std::{collections::HashMap, sync::LazyLock};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(in crate::quality) struct Cues(u32);

impl Cues {
    pub(in crate::quality) const NONE: Self = Self(0);

    pub(in crate::quality) const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(in crate::quality) fn only(self, kept: Self) -> Self {
        Self(self.0 & kept.0)
    }

    pub(in crate::quality) fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOr for Cues {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.or(other)
    }
}

macro_rules! cues {
    ($($name:ident)+) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($name,)+ }
        $(pub(in crate::quality) const $name: Cues = Cues(1 << Bit::$name as u32);)+
        const NAMED: &[(&str, Cues)] = &[$((stringify!($name), $name)),+];
    };
}

cues! {
    FUNCTION GENERIC STOCK PLEA FOREIGN
    GET LIST SEARCH CREATE UPDATE DELETE RUN ACT COMPUTE VAGUE
    WHEN SEQUENCE WHEN_NOT INSTEAD
    RETURNS EFFECT AUTH LIMIT FAILURE DEFAULT SCOPE FORMAT
    STORED HARMLESS
}

pub(in crate::quality) const READING: Cues = GET.or(LIST).or(SEARCH);
pub(in crate::quality) const WRITING: Cues = CREATE.or(UPDATE).or(DELETE);
pub(in crate::quality) const VERB: Cues = READING.or(WRITING).or(RUN).or(ACT);
/// These begin a statement about a call, and the rest of the sentence has to fill it.
const STATEMENT: Cues = RETURNS.or(AUTH).or(FAILURE).or(DEFAULT).or(FORMAT);
/// A word with one of these says nothing of its own about the tool's subject.
pub(in crate::quality) const EMPTY: Cues =
    FUNCTION.or(GENERIC).or(STOCK).or(VAGUE).or(READING).or(WHEN).or(WHEN_NOT).or(INSTEAD).or(STATEMENT);

#[derive(Default, Clone, Copy)]
struct Entry {
    cues: Cues,
    begins_a_phrase: bool,
}

/// Keyed by [`joined`] stems.
static PHRASES: LazyLock<HashMap<u64, Entry>> = LazyLock::new(|| {
    let lists: HashMap<String, String> =
        toml::from_str(include_str!("../../../data/quality.toml")).expect("the lexicon is valid TOML");
    let mut phrases = HashMap::<u64, Entry>::new();
    for (name, cues) in NAMED {
        for phrase in lists[&name.to_lowercase()].split(',') {
            let mut stems = phrase.split_whitespace().map(stem);
            let mut key = stems.next().expect("no phrase is empty");
            for next in stems {
                phrases.entry(key).or_default().begins_a_phrase = true;
                key = joined(key, next);
            }
            let entry = phrases.entry(key).or_default();
            entry.cues = entry.cues | *cues;
        }
    }
    phrases
});

const FNV_PRIME: u64 = 0x0100_0000_01b3;

fn joined(phrase: u64, next: u64) -> u64 {
    phrase.rotate_left(23).wrapping_mul(FNV_PRIME) ^ next
}

/// A hash of `text` in any ASCII case.
pub(in crate::quality) fn hash(text: &[u8]) -> u64 {
    text.iter()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte.to_ascii_lowercase())).wrapping_mul(FNV_PRIME))
}

/// A hash that the forms of an English word share: "queries", "queried" and "query".
pub(in crate::quality) fn stem(word: &str) -> u64 {
    fn without<'a>(word: &'a [u8], ending: &str, least: usize) -> Option<&'a [u8]> {
        let (rest, end) = word.split_at(word.len().checked_sub(ending.len()).filter(|rest| *rest >= least)?);
        end.eq_ignore_ascii_case(ending.as_bytes()).then_some(rest)
    }
    let mut word = word.as_bytes();
    word = without(word, "s", 3).filter(|rest| !rest.ends_with(b"s")).unwrap_or(word);
    if let Some(rest) = without(word, "ing", 4).or(without(word, "ed", 4)) {
        let is_doubled = matches!(rest, [.., a, b] if a == b && !b"lsd".contains(b));
        word = &rest[..rest.len() - usize::from(is_doubled)];
    }
    // "Note" and "not" stay apart.
    for ending in ["e", "y", "i"] {
        word = without(word, ending, 4).unwrap_or(word);
    }
    hash(word)
}

/// The cues of the longest phrase that `stems` begin with, and its length.
pub(in crate::quality) fn phrase_at(stems: &[u64]) -> (Cues, usize) {
    let (mut longest, mut key) = ((Cues::NONE, 1), 0);
    for (index, stem) in stems.iter().enumerate() {
        key = if index == 0 { *stem } else { joined(key, *stem) };
        let Some(entry) = PHRASES.get(&key) else { break };
        if entry.cues != Cues::NONE {
            longest = (entry.cues, index + 1);
        }
        if !entry.begins_a_phrase {
            break;
        }
    }
    longest
}
