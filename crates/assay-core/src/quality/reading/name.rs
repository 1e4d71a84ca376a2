//! A tool's name as a verb and its objects.

use super::lexicon::{self, Cues, FUNCTION, VERB};
use crate::text;

const MOST_WORDS: usize = 16;

pub(in crate::quality) struct Word<'a> {
    pub(in crate::quality) text: &'a str,
    pub(in crate::quality) stem: u64,
    pub(in crate::quality) cues: Cues,
}

pub(in crate::quality) struct Name<'a> {
    pub(in crate::quality) text: &'a str,
    pub(in crate::quality) words: Vec<Word<'a>>,
    pub(in crate::quality) verb_at: Option<usize>,
}

impl<'a> Name<'a> {
    pub(in crate::quality) fn read(text: &'a str) -> Self {
        let parts = text::words(text).flat_map(text::camel_case_parts).take(MOST_WORDS);
        let word = |text| {
            let stem = lexicon::stem(text);
            Word { text, stem, cues: lexicon::phrase_at(&[stem]).0 }
        };
        let words: Vec<_> = parts.map(word).collect();
        // In `build_list` and `test_runs_get` an earlier word only looks like the verb.
        let is_plain =
            |word: &Word| word.text.len() < 4 || !["s", "ed", "ing"].iter().any(|it| word.text.ends_with(it));
        let first = |cues| words.iter().position(|word| word.cues.meets(cues) && is_plain(word));
        let verb_at = first(VERB).filter(|at| *at == 0).or(first(lexicon::READING | lexicon::WRITING)).or(first(VERB));
        Self { text, words, verb_at }
    }

    pub(in crate::quality) fn verb(&self) -> Option<Cues> {
        self.verb_at.map(|at| self.words[at].cues.only(VERB))
    }

    /// Every word but the verb.
    pub(in crate::quality) fn rest(&self) -> impl Iterator<Item = &Word<'a>> {
        self.words.iter().enumerate().filter(|(at, _)| Some(*at) != self.verb_at).map(|(_, word)| word)
    }

    pub(in crate::quality) fn objects(&self) -> impl Iterator<Item = &Word<'a>> {
        self.rest().filter(|word| !word.cues.meets(FUNCTION))
    }

    /// The words that say what it acts on: those of `get_user_by_id` end at `by`.
    pub(in crate::quality) fn thing(&self) -> impl Iterator<Item = &Word<'a>> {
        let ends =
            |word: &Word| ["by", "to", "from", "for", "in", "with"].iter().any(|it| word.text.eq_ignore_ascii_case(it));
        self.rest().take_while(move |word| !ends(word)).filter(|word| !word.cues.meets(FUNCTION))
    }

    /// As it is quoted in a sentence.
    pub(in crate::quality) fn shown(&self) -> String {
        text::one_line(&self.text[..self.text.floor_char_boundary(512)], 64).replace('`', "'")
    }
}
