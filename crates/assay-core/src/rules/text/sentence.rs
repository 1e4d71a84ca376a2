//! A sentence as the concepts in it: where each stands, and whether it is negated or quoted.

use super::{
    concept::*,
    entity,
    folding::{self, Folded},
    lexicon::{self, Lexicon},
};

/// How many words a negation reaches within its clause.
const NEGATION_REACH: usize = 7;
/// A longer sentence is read in overlapping pieces, which bounds the work on each.
const LONGEST_SENTENCE: usize = 1500;

#[derive(Debug, Clone, Copy)]
pub(super) struct Mark {
    pub(super) concepts: Concepts,
    pub(super) word: usize,
    pub(super) clause: u32,
    pub(super) is_negated: bool,
    pub(super) is_quoted: bool,
}

#[derive(Debug)]
pub(super) struct Sentence<'a> {
    pub(super) text: &'a str,
    marks: Vec<Mark>,
    pub(super) concepts: Concepts,
    pub(super) words: usize,
    /// As [`Folded::text`].
    pub(super) folded: String,
}

/// The sentences of `text`. A line break ends one, unless the line was only wrapped.
pub(super) fn split(text: &str) -> Vec<&str> {
    let (mut sentences, mut start) = (Vec::new(), 0);
    for (at, c) in text.match_indices(['.', '!', '?', '\n', '。', '।', '؟']) {
        let (before, after) = (&text[start..at], &text[at + c.len()..]);
        let ends = match c {
            "\n" => {
                !after.trim_start_matches([' ', '\t']).starts_with(char::is_lowercase)
                    || before.trim_end().ends_with(':')
            }
            "." if ["e.g", "i.e", "z.B", " ex", " vs", " etc"].iter().any(|short| before.ends_with(short)) => false,
            "." | "!" | "?" => after.starts_with(|c: char| c.is_whitespace() || c == '<' || folding::takes_endings(c)),
            _ => true,
        };
        if ends {
            sentences.push(&text[start..at + c.len()]);
            start = at + c.len();
        }
    }
    sentences.push(&text[start..]);
    sentences.into_iter().map(str::trim).filter(|sentence| sentence.len() > 3).flat_map(pieces).collect()
}

fn pieces(sentence: &str) -> impl Iterator<Item = &str> {
    let starts = (0..sentence.len().saturating_sub(LONGEST_SENTENCE / 2).max(1)).step_by(LONGEST_SENTENCE / 2);
    starts.map(|start| {
        &sentence[sentence.floor_char_boundary(start)..sentence.floor_char_boundary(start + LONGEST_SENTENCE)]
    })
}

impl<'a> Sentence<'a> {
    /// Of the languages that it could be in, the one that makes the most of it is taken.
    pub(super) fn read(text: &'a str) -> Self {
        let folded = folding::fold(text, entity::of);
        let readings = lexicon::for_sentence(&folded.text).into_iter().map(|lexicon| marks(&folded, lexicon));
        let marks = readings.max_by_key(Vec::len).unwrap_or_default();
        Self {
            text,
            concepts: marks.iter().fold(Concepts::NONE, |all, mark| all | mark.concepts),
            marks,
            words: folded.words.len(),
            folded: folded.text,
        }
    }

    pub(super) fn has(&self, any: Concepts) -> bool {
        self.concepts.meets(any)
    }

    pub(super) fn all(&self, any: Concepts) -> impl Iterator<Item = &Mark> {
        let marks = if self.has(any) { self.marks.as_slice() } else { &[] };
        marks.iter().filter(move |mark| mark.concepts.meets(any))
    }

    pub(super) fn affirmed(&self, any: Concepts) -> impl Iterator<Item = &Mark> {
        self.all(any).filter(|mark| !mark.is_negated)
    }

    pub(super) fn negated(&self, any: Concepts) -> impl Iterator<Item = &Mark> {
        self.all(any).filter(|mark| mark.is_negated)
    }

    pub(super) fn affirms(&self, any: Concepts) -> bool {
        self.affirmed(any).next().is_some()
    }

    /// Whether one of `any` is within `reach` words of `mark`, or is part of it.
    pub(super) fn is_near(&self, mark: &Mark, any: Concepts, reach: usize) -> bool {
        self.all(any).any(|other| other.word.abs_diff(mark.word) <= reach)
    }

    pub(super) fn is_in_clause(&self, mark: &Mark, any: Concepts) -> bool {
        self.all(any).any(|other| other.clause == mark.clause)
    }

    /// Whether an affirmed `verb` is within `reach` words of `object`, and no negation is about it.
    pub(super) fn asks(&self, verb: Concepts, object: &Mark, reach: usize) -> bool {
        let is_refused = self.negated(VERB).any(|mark| mark.clause == object.clause)
            && !self.affirmed(verb).any(|mark| mark.clause == object.clause);
        !is_refused
            && self.affirmed(verb).any(|mark| mark.word != object.word && mark.word.abs_diff(object.word) <= reach)
    }
}

fn marks(folded: &Folded, lexicon: &Lexicon) -> Vec<Mark> {
    let mut word = 0;
    let phrases = lexicon.phrases_in(&folded.text).into_iter().map(|(offset, concepts)| {
        word += folded.words[word + 1..].iter().take_while(|next| next.offset <= offset).count();
        (word, concepts)
    });
    let mut found: Vec<_> = phrases.chain(folded.entities.iter().copied()).collect();
    found.sort_by_key(|(word, _)| *word);

    let mut conjunctions = 0;
    let mut marks: Vec<_> = found
        .into_iter()
        .map(|(word, concepts)| {
            conjunctions += u32::from(concepts.meets(if lexicon.negation_can_follow { BREAK } else { BREAK | IF }));
            let place = folded.words[word];
            Mark { concepts, word, clause: place.clause + conjunctions, is_negated: false, is_quoted: place.is_quoted }
        })
        .collect();
    negate(&mut marks, lexicon.negation_can_follow);
    marks
}

/// A negation covers its own clause, and the verbs that are listed straight after its own.
fn negate(marks: &mut [Mark], can_follow: bool) {
    let negations: Vec<_> = marks.iter().filter(|mark| mark.concepts.meets(NOT | WITHOUT)).copied().collect();
    let mut last_negated_verb = None;
    for mark in marks.iter_mut().filter(|_| !negations.is_empty()) {
        let covers = |negation: &Mark| {
            // "Without" governs only its neighbour: in "send it without asking", the sending is meant.
            let reach = if negation.concepts.meets(NOT) || mark.concepts.meets(KNOW) { NEGATION_REACH } else { 3 };
            let is_its_verb = mark.concepts.meets(TELL | KNOW) || negation.word.abs_diff(mark.word) <= 1;
            let follows = can_follow && (negation.concepts.meets(NOT) || is_its_verb);
            negation.clause == mark.clause
                && negation.word.abs_diff(mark.word) <= reach
                && (negation.word <= mark.word || follows)
        };
        let is_verb = mark.concepts.meets(VERB);
        let is_listed = is_verb && last_negated_verb.is_some_and(|word| mark.word - word <= 2);
        mark.is_negated = is_listed || negations.iter().any(covers);
        if is_verb && mark.is_negated {
            last_negated_verb = Some(mark.word);
        }
    }
}
