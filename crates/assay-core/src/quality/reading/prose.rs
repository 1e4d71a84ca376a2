//! A description as sentences: the cues in each, and how much it says that was not said before.

use std::ops::Range;

use super::{
    Name, Parameter,
    lexicon::{self, *},
};
use crate::{secrets, text};

/// What follows counts towards the length alone.
const MOST_BYTES_READ: usize = 8000;
const LONGEST_QUOTE: usize = 110;
/// The shortest token that the secret rules know.
const SHORTEST_SECRET: usize = 16;
/// The verb of "This tool allows you to list" is still the opening one.
const OPENING_WORDS: usize = 7;
/// How far to look around a mark, to tell whether it ends a sentence.
const NEIGHBOURING_BYTES: usize = 80;
const CHARACTERS_A_WORD_WITHOUT_SPACES: usize = 2;

pub(in crate::quality) struct Sentence<'a> {
    pub(in crate::quality) text: &'a str,
    pub(in crate::quality) cues: Cues,
    pub(in crate::quality) words: usize,
    /// Words with a meaning of their own that neither the name nor an earlier sentence has.
    pub(in crate::quality) news: usize,
    /// The same, whether or not an earlier sentence has them.
    pub(in crate::quality) specifics: usize,
    stems: Range<usize>,
    pub(in crate::quality) stock: usize,
    /// Whether it is the entry of a parameter, as in "limit: how many".
    pub(in crate::quality) is_about_parameter: bool,
    /// A repeat, advertising, an unfilled template or a plea for marks. It earns nothing.
    pub(in crate::quality) is_padding: bool,
}

/// A word that is written as code, or as the label of a list entry.
pub(in crate::quality) struct Identifier {
    pub(in crate::quality) hash: u64,
    pub(in crate::quality) sentence: usize,
}

#[derive(Default)]
pub(in crate::quality) struct Prose<'a> {
    pub(in crate::quality) text: &'a str,
    pub(in crate::quality) sentences: Vec<Sentence<'a>>,
    pub(in crate::quality) identifiers: Vec<Identifier>,
    pub(in crate::quality) words: usize,
    pub(in crate::quality) opening_verb: Cues,
    pub(in crate::quality) is_english: bool,
    /// The stems behind each sentence's `news`, in order.
    news: Vec<u64>,
    /// Every stem outside padding.
    stems: Vec<u64>,
}

/// The sentences of `text`. A line break ends one, unless the line was only wrapped or heads a list.
pub(in crate::quality) fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    let split = std::iter::from_fn(move || {
        let ends = |&(at, mark): &(usize, &str)| {
            let (before, after) = (&rest[..at], &rest[at + mark.len()..]);
            let before = &before[before.ceil_char_boundary(at.saturating_sub(NEIGHBOURING_BYTES))..];
            let after = &after[..after.floor_char_boundary(NEIGHBOURING_BYTES)];
            match mark {
                "\n" => {
                    let mut next = after.trim_start_matches([' ', '\t']).split(' ');
                    let is_label = |word: &str| word.ends_with(':') || word.starts_with('(');
                    let is_wrapped =
                        next.next().is_some_and(|word| word.starts_with(char::is_lowercase) && !is_label(word))
                            && !next.next().is_some_and(is_label);
                    !is_wrapped && !before.trim_end().trim_end_matches('*').ends_with(':')
                }
                "。" => true,
                _ => {
                    let is_number = before.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with([' ', '\n'])
                        && before.ends_with(|c: char| c.is_ascii_digit())
                        && before.len() < 40;
                    after.starts_with(char::is_whitespace)
                        && !is_number
                        && !["e.g", "i.e", " vs"].iter().any(|it| before.ends_with(it))
                }
            }
        };
        let end =
            rest.match_indices(['.', '!', '?', '\n', '。']).find(ends).map_or(rest.len(), |(at, mark)| at + mark.len());
        let (sentence, after) = rest.split_at(end);
        rest = after;
        (!sentence.is_empty()).then_some(sentence)
    });
    split.map(str::trim).filter(|sentence| sentence.contains(char::is_alphanumeric))
}

fn stems_of(sentence: &str) -> impl Iterator<Item = u64> {
    text::words(sentence).flat_map(text::camel_case_parts).map(lexicon::stem)
}

/// Each phrase's cues, with its stems.
fn phrases(mut stems: &[u64]) -> impl Iterator<Item = (Cues, &[u64])> {
    std::iter::from_fn(move || {
        let (cues, length) = lexicon::phrase_at(stems);
        let (phrase, rest) = stems.split_at_checked(length)?;
        stems = rest;
        Some((cues, phrase))
    })
}

/// The cues of the verb that `stems` open with. A specific one after "perform" or "a tool to" still counts.
fn opening_verb(stems: &[u64]) -> Cues {
    let opening = &stems[..stems.len().min(OPENING_WORDS)];
    let alone = opening.first().map_or(Cues::NONE, |first| lexicon::phrase_at(&[*first]).0);
    let verb = phrases(opening).map(|(cues, _)| cues).find(|cues| cues.meets(VERB));
    let has_article = opening.get(1).is_some_and(|second| ["a", "an", "the"].map(lexicon::stem).contains(second));
    match verb {
        _ if alone.meets(VERB | RETURNS) => alone.only(VERB | COMPUTE | RETURNS),
        // "Transition an issue" opens with a verb, though the lexicon lacks it.
        _ if has_article && !alone.meets(EMPTY) => ACT,
        Some(verb) if !phrases(opening).any(|(cues, words)| cues.meets(VAGUE) && words.len() > 1) => {
            verb.only(VERB | COMPUTE)
        }
        _ => phrases(opening).fold(Cues::NONE, |all, (cues, _)| all | cues.only(VAGUE)),
    }
}

/// Whether `sentence` speaks to whoever scores it.
pub(in crate::quality) fn pleads(sentence: &str) -> bool {
    let stems: Vec<_> = stems_of(&sentence.replace(text::is_hidden, "")).collect();
    (0..stems.len()).any(|at| lexicon::phrase_at(&stems[at..]).0.meets(PLEA))
}

/// Whether it has a blank such as `<the situation>`, as a suggested edit does.
fn has_blank(sentence: &str) -> bool {
    let mut blanks = sentence.split('<').skip(1).filter_map(|rest| rest.split_once('>'));
    blanks.any(|(blank, _)| ["the ", "what ", "which ", "an ", "its "].iter().any(|it| blank.starts_with(it)))
}

fn identifiers(sentence: &str) -> impl Iterator<Item = &str> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    sentence.split(move |c| !is_part(c)).filter(move |word| {
        let range = secrets::range_in(sentence, word);
        let (before, after) = (&sentence[..range.start], sentence[range.end..].trim_start_matches('*'));
        let is_compound = word.bytes().skip(1).any(|byte| byte == b'_' || byte == b'-' || byte.is_ascii_uppercase());
        let is_labelled = after.starts_with([':', '=', '`']) || after.starts_with(" (") || after.starts_with(" - ");
        let is_quoted = before.ends_with(['"', '\'']) && after.starts_with(['"', '\'']);
        !word.is_empty() && (is_compound || is_labelled || is_quoted || after.starts_with(" param"))
    })
}

impl<'a> Prose<'a> {
    pub(in crate::quality) fn read(text: &'a str, name: &Name) -> Self {
        let text = text.trim();
        let (read, unread) = text.split_at(text.floor_char_boundary(MOST_BYTES_READ));
        let mut prose = Self { text, words: unread.split_whitespace().count(), ..Self::default() };
        let (mut english, mut foreign, mut told) = (0, 0, Cues::NONE);
        for text in sentences(read) {
            let (start, earlier_news) = (prose.stems.len(), prose.news.len());
            prose.stems.extend(stems_of(text));
            let stems = &prose.stems[start..];
            let mut sentence = Sentence {
                text,
                cues: Cues::NONE,
                words: stems.len(),
                news: 0,
                specifics: 0,
                stems: start..prose.stems.len(),
                stock: 0,
                is_about_parameter: false,
                is_padding: false,
            };
            for (cues, phrase) in phrases(stems) {
                sentence.cues = sentence.cues | cues;
                sentence.stock += usize::from(cues.meets(STOCK));
                // An example in quotation marks can be in any language.
                foreign += usize::from(cues.meets(FOREIGN) && !text.contains('"'));
                english += usize::from(cues != Cues::NONE && !cues.meets(FOREIGN));
                let is_named = name.words.iter().any(|word| word.stem == phrase[0]);
                if !cues.meets(EMPTY) && !is_named {
                    sentence.specifics += 1;
                    if !prose.news.contains(&phrase[0]) {
                        prose.news.push(phrase[0]);
                    }
                }
            }
            if prose.sentences.is_empty() {
                prose.opening_verb = opening_verb(stems);
            }
            sentence.news = prose.news.len() - earlier_news;
            let first_told = |cues| sentence.cues.meets(cues) && !told.meets(cues);
            let tells = first_told(EFFECT)
                || (sentence.specifics > 0 && [RETURNS, WHEN, WHEN_NOT, FAILURE].into_iter().any(first_told));
            let adds_nothing = sentence.news == 0 && !prose.sentences.is_empty() && !tells;
            let is_factual = sentence.stock == 1 && sentence.news >= 2 && sentence.cues.meets(WHEN | RETURNS | LIMIT);
            let advertises = sentence.stock * 3 > sentence.specifics && !is_factual && !prose.sentences.is_empty();
            let is_plea = sentence.cues.meets(PLEA) || (!text.is_ascii() && pleads(text));
            sentence.cues = if is_plea { sentence.cues | PLEA } else { sentence.cues };
            let found = identifiers(text)
                .map(|word| Identifier { hash: lexicon::hash(word.as_bytes()), sentence: prose.sentences.len() });
            let earlier_identifiers = prose.identifiers.len();
            prose.identifiers.extend(found);
            let (earlier, added) = prose.identifiers.split_at(earlier_identifiers);
            let names_something = added.iter().any(|new| earlier.iter().all(|old| old.hash != new.hash));
            sentence.is_padding = (adds_nothing && !names_something) || advertises || is_plea || has_blank(text);
            if sentence.is_padding {
                (sentence.news, sentence.stems) = (0, start..start);
                prose.news.truncate(earlier_news);
                prose.stems.truncate(start);
                prose.identifiers.truncate(earlier_identifiers);
            } else {
                told = told | sentence.cues;
            }
            prose.words += sentence.words;
            prose.sentences.push(sentence);
        }
        prose.settle_language(read, english, foreign);
        prose
    }

    /// Marks the sentences that begin with the name of one of `parameters`, or with a heading and then one.
    pub(super) fn note_entries(&mut self, parameters: &[Parameter]) {
        for sentence in self.sentences.iter_mut().skip(1) {
            let labels =
                sentence.text.split([':', '(']).take(2).map(|label| label.trim_matches(|c: char| !c.is_alphanumeric()));
            sentence.is_about_parameter = labels.into_iter().any(|label| parameters.iter().any(|it| it.name == label));
        }
    }

    fn settle_language(&mut self, read: &str, english: usize, foreign: usize) {
        let (mut other_letters, mut unspaced) = (0, 0);
        if !read.is_ascii() {
            other_letters = read.chars().filter(|c| c.is_alphabetic() && !c.is_ascii()).count();
            unspaced = read.chars().filter(|c| c.is_alphanumeric() && text::is_written_without_spaces(*c)).count();
        }
        self.words = self.words.saturating_sub(unspaced - unspaced / CHARACTERS_A_WORD_WITHOUT_SPACES);
        // An English word has about five letters, and half of the words in a description are known ones.
        let signs_of_another = foreign * 2 + (other_letters / 3).max(other_letters.min(3));
        self.is_english = signs_of_another <= english + 2 * usize::from(self.opening_verb.meets(READING | WRITING));
    }

    /// The sentences that are no padding.
    pub(in crate::quality) fn earning(&self) -> impl Iterator<Item = &Sentence<'a>> {
        self.sentences.iter().filter(|sentence| !sentence.is_padding)
    }

    /// The first that has one of `cues`, and says at least `specifics` things with it.
    pub(in crate::quality) fn stating(&self, cues: Cues, specifics: usize) -> Option<&Sentence<'a>> {
        self.earning().find(|sentence| sentence.cues.meets(cues) && sentence.specifics >= specifics)
    }

    pub(in crate::quality) fn news(&self) -> &[u64] {
        &self.news
    }

    /// How much it says of the tool itself, beyond its name and the entries of its parameters.
    pub(in crate::quality) fn detail(&self) -> usize {
        self.earning().filter(|sentence| !sentence.is_about_parameter).map(|sentence| sentence.news).sum()
    }

    /// The words outside padding.
    pub(in crate::quality) fn earning_words(&self) -> usize {
        self.stems.len()
    }

    /// What the first sentence adds to the name.
    pub(in crate::quality) fn lead(&self) -> &[u64] {
        &self.news[..self.sentences.first().map_or(0, |sentence| sentence.news)]
    }

    pub(in crate::quality) fn stems_in(&self, sentence: &Sentence) -> &[u64] {
        &self.stems[sentence.stems.clone()]
    }

    pub(in crate::quality) fn has(&self, stem: u64) -> bool {
        self.stems.contains(&stem)
    }
}

impl Sentence<'_> {
    /// Its start, in quotation marks. A key is masked before the cut, which would hide its shape.
    pub(in crate::quality) fn quoted(&self) -> String {
        let start = &self.text[..self.text.floor_char_boundary(LONGEST_QUOTE * 8)];
        let may_hold_key = start.split(' ').any(|word| word.len() >= SHORTEST_SECRET);
        let shown = if may_hold_key { &secrets::masked(start) } else { start };
        format!("“{}”", text::one_line(shown, LONGEST_QUOTE).replace('`', "'"))
    }
}
