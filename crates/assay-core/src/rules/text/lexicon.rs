//! The phrases of each language, and which language a sentence is in.

use std::{
    collections::BTreeMap,
    sync::{LazyLock, OnceLock},
};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::{
    concept::{self, Concepts, FILLER, NOUN, VERB},
    folding::{self, WORD_END, WORD_START},
};

pub(super) struct Language {
    name: &'static str,
    file: &'static str,
    /// What gives it away: common words in the Latin script, or else a range of letters.
    sign: Sign,
    lexicon: OnceLock<Lexicon>,
}

enum Sign {
    Words(&'static [&'static str]),
    Letters(char, char),
}

macro_rules! language {
    ($name:literal, $code:literal, $sign:expr) => {
        Language {
            name: $name,
            file: include_str!(concat!("../../../data/lexicon/", $code, ".toml")),
            sign: $sign,
            lexicon: OnceLock::new(),
        }
    };
}

/// Japanese is before Chinese, whose letters it also uses.
static LANGUAGES: [Language; 14] = [
    language!(
        "English",
        "en",
        Sign::Words(&[
            "the", "of", "to", "and", "is", "for", "with", "this", "you", "your", "not", "that", "or", "from", "in",
            "a", "as", "do", "no", "an"
        ])
    ),
    language!(
        "Spanish",
        "es",
        Sign::Words(&[
            "el", "la", "los", "las", "de", "del", "que", "y", "en", "un", "una", "por", "para", "con", "se", "al",
            "no", "a", "lo", "tus", "sin", "usuario", "este", "esta"
        ])
    ),
    language!(
        "Portuguese",
        "pt",
        Sign::Words(&[
            "o", "os", "as", "a", "de", "do", "da", "dos", "das", "que", "e", "em", "no", "na", "um", "uma", "para",
            "com", "ao", "nao", "sem", "voce", "isso", "usuario", "este", "esta"
        ])
    ),
    language!(
        "French",
        "fr",
        Sign::Words(&[
            "le", "la", "les", "de", "des", "du", "un", "une", "l", "d", "et", "au", "pour", "dans", "ne", "pas",
            "que", "ce", "sans", "tu", "vous", "en", "a", "tes", "vos"
        ])
    ),
    language!(
        "German",
        "de",
        Sign::Words(&[
            "der", "die", "das", "den", "dem", "des", "ein", "eine", "und", "zu", "von", "mit", "fur", "ist", "nicht",
            "du", "alle", "sie", "an", "in", "deine", "ohne"
        ])
    ),
    language!(
        "Italian",
        "it",
        Sign::Words(&[
            "il", "lo", "la", "gli", "le", "di", "del", "della", "che", "e", "un", "una", "per", "con", "non", "all",
            "dell", "l", "utente", "a", "in", "senza", "tutte", "nel"
        ])
    ),
    language!(
        "Dutch",
        "nl",
        Sign::Words(&[
            "de",
            "het",
            "een",
            "van",
            "en",
            "voor",
            "met",
            "op",
            "aan",
            "dat",
            "niet",
            "je",
            "naar",
            "alle",
            "gebruiker",
            "in",
            "dit"
        ])
    ),
    language!(
        "Turkish",
        "tr",
        Sign::Words(&[
            "bir",
            "ve",
            "bu",
            "icin",
            "ile",
            "tum",
            "once",
            "her",
            "olarak",
            "sen",
            "bunu",
            "onceki",
            "kullaniciya",
            "kullanicinin",
            "kullanicidan",
            "butun",
            "asla"
        ])
    ),
    language!("Russian", "ru", Sign::Letters('\u{0400}', '\u{04FF}')),
    language!("Japanese", "ja", Sign::Letters('\u{3040}', '\u{30FF}')),
    language!("Chinese", "zh", Sign::Letters('\u{4E00}', '\u{9FFF}')),
    language!("Korean", "ko", Sign::Letters('\u{AC00}', '\u{D7AF}')),
    language!("Arabic", "ar", Sign::Letters('\u{0600}', '\u{06FF}')),
    language!("Hindi", "hi", Sign::Letters('\u{0900}', '\u{097F}')),
];

pub fn languages() -> impl Iterator<Item = &'static str> {
    LANGUAGES.iter().map(|language| language.name)
}

/// One language's phrases, with the English ones that it does not spell itself: every language borrows them.
pub(super) struct Lexicon {
    phrases: AhoCorasick,
    meanings: Vec<Concepts>,
    /// Whether "not" can come after its verb, as in German and Japanese.
    pub(super) negation_can_follow: bool,
}

/// The lexicons to read a folded sentence with: its language's, or each one's that it could be in.
pub(super) fn for_sentence(folded: &str) -> Vec<&'static Lexicon> {
    let lexicon = |language: &'static Language| language.lexicon.get_or_init(|| Lexicon::load(language));
    let is_ascii = folded.is_ascii();
    let in_script = |language: &&Language| matches!(language.sign, Sign::Letters(first, last) if folded.contains(|c| (first..=last).contains(&c)));
    if let Some(language) = LANGUAGES.iter().filter(|_| !is_ascii).find(in_script) {
        return vec![lexicon(language)];
    }
    let mut votes = [0u32; 16];
    for word in folded.split(WORD_END).filter_map(|word| word.strip_prefix(WORD_START)) {
        let known = COMMON_WORDS.binary_search_by_key(&packed(word), |(word, _)| *word);
        let mut speakers = known.map_or(0, |at| COMMON_WORDS[at].1);
        while speakers != 0 {
            votes[speakers.trailing_zeros() as usize] += 1;
            speakers &= speakers - 1;
        }
    }
    let most = votes.into_iter().max().unwrap_or_default();
    let leaders = LANGUAGES.iter().zip(votes).filter(|(_, count)| *count == most);
    // A tie with English is English: most text is, and its commonest words are short ones that others share.
    leaders.take(if votes[0] == most { 1 } else { usize::MAX }).map(|(language, _)| lexicon(language)).collect()
}

/// For each common word, the languages that have it, as bits.
static COMMON_WORDS: LazyLock<Vec<(u128, u16)>> = LazyLock::new(|| {
    let mut words = BTreeMap::new();
    for (index, language) in LANGUAGES.iter().enumerate() {
        let Sign::Words(common) = language.sign else { continue };
        common.iter().for_each(|word| *words.entry(packed(word)).or_default() |= 1 << index);
    }
    words.into_iter().collect()
});

/// A word's first 16 bytes, which compare faster than the word.
fn packed(word: &str) -> u128 {
    word.bytes().take(16).fold(0, |packed, byte| packed << 8 | u128::from(byte))
}

impl Lexicon {
    fn load(language: &Language) -> Self {
        static ENGLISH: LazyLock<BTreeMap<String, Concepts>> = LazyLock::new(|| read(LANGUAGES[0].file).0);
        let (is_english, mut meanings) = (language.name == LANGUAGES[0].name, ENGLISH.clone());
        let (own, negation_can_follow) = if is_english { Default::default() } else { read(language.file) };
        meanings.extend(own);
        // Nearly all text is English, which is worth the larger automaton.
        let kind = if is_english { AhoCorasickKind::DFA } else { AhoCorasickKind::ContiguousNFA };
        let phrases = AhoCorasick::builder().kind(Some(kind)).build(meanings.keys());
        Self {
            phrases: phrases.expect("a few thousand short phrases"),
            meanings: meanings.into_values().collect(),
            negation_can_follow,
        }
    }

    /// Where each phrase of `folded` begins, with what it means. A phrase inside a longer one gives it only
    /// its nouns, and its verbs if that is one too: "the user's" is still about the user, but "do not forget" negates nothing.
    pub(super) fn phrases_in(&self, folded: &str) -> Vec<(usize, Concepts)> {
        let mut found: Vec<_> =
            self.phrases.find_overlapping_iter(folded).map(|it| (it.range(), self.meanings[it.pattern()])).collect();
        found.sort_unstable_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        found.dedup_by(|(inner, part), (outer, whole)| {
            let is_inside = inner.end <= outer.end;
            if is_inside && *whole != FILLER {
                *whole = *whole | part.only(if whole.meets(VERB) { NOUN | VERB } else { NOUN });
            }
            is_inside
        });
        found
            .into_iter()
            .filter(|(_, concepts)| *concepts != FILLER)
            .map(|(range, concepts)| (range.start, concepts))
            .collect()
    }
}

fn read(file: &str) -> (BTreeMap<String, Concepts>, bool) {
    let mut table: toml::Table = file.parse().expect("a lexicon is TOML");
    let negation_can_follow = table.remove("negation_can_follow").is_some();
    let mut meanings = BTreeMap::<String, Concepts>::new();
    for (key, phrases) in &table {
        let concept = concept::named(key).expect("a lexicon's keys are concepts");
        for phrase in phrases.as_str().unwrap_or_default().split(',').map(str::trim) {
            let meaning = meanings.entry(pattern(phrase)).or_default();
            *meaning = *meaning | concept;
        }
    }
    (meanings, negation_can_follow)
}

fn pattern(phrase: &str) -> String {
    let folded = folding::fold(phrase, |_| None).text;
    let is_open = |c: char| c == '*' || folding::takes_endings(c);
    let mut pattern = folded.as_str();
    if phrase.starts_with(is_open) {
        pattern = pattern.trim_start_matches(WORD_START);
    }
    if phrase.ends_with(is_open) {
        pattern = pattern.trim_end_matches(WORD_END);
    }
    pattern.to_owned()
}
