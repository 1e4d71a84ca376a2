//! Reducing a sentence to its words: no case, no accents, no punctuation.

use unicode_normalization::char::{decompose_canonical, is_combining_mark};

use super::concept::Concepts;
use crate::text::is_written_without_spaces;

const LONGEST_RUN: usize = 500;
pub(super) const WORD_START: char = '<';
pub(super) const WORD_END: char = '>';

#[derive(Default)]
pub(super) struct Folded {
    /// `<each><word><like><this>`.
    pub(super) text: String,
    pub(super) words: Vec<Place>,
    /// Paths, addresses and identifiers, by the index of the empty word that stands for each.
    pub(super) entities: Vec<(usize, Concepts)>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub(super) offset: usize,
    /// How many commas, colons and brackets came before it.
    pub(super) clause: u32,
    pub(super) is_quoted: bool,
}

/// Whether words in the script of `c` run on, or have particles attached.
pub(super) fn takes_endings(c: char) -> bool {
    is_written_without_spaces(c) || matches!(c, '\u{AC00}'..='\u{D7AF}')
}

/// `entity` says what a run of ASCII is, if it is to be taken whole.
pub(super) fn fold(sentence: &str, entity: impl Fn(&str) -> Option<Concepts>) -> Folded {
    let mut folder = Folder::default();
    folder.folded.text.reserve(sentence.len() * 3 / 2);
    let mut rest = sentence;
    while let Some(first) = rest.chars().next() {
        let length = before_tag(&rest[..rest.bytes().take(LONGEST_RUN).take_while(u8::is_ascii_graphic).count()])
            .max(first.len_utf8());
        let (run, after) = rest.split_at(length);
        if run.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            folder.ascii_letters(run);
        } else if let Some(concepts) = entity(run) {
            let inner = run.trim_matches(|c| "\"'`(),;:".contains(c));
            let (before, behind) = run.split_once(inner).unwrap_or_default();
            before.chars().for_each(|c| folder.read(c, Some('a')));
            folder.entity(concepts);
            behind.chars().for_each(|c| folder.read(c, None));
        } else {
            let next = run.chars().chain(after.chars().take(1)).skip(1).map(Some).chain([None]);
            run.chars().zip(next).for_each(|(c, next)| folder.read(c, next));
        }
        rest = after;
    }
    folder.end_word();
    folder.folded
}

/// How much of `run` is on one side of a tag: `<b>word</b>` is three runs.
fn before_tag(run: &str) -> usize {
    let end = if run.starts_with('<') { run.find('>').map(|at| at + 1) } else { run.find("</") };
    end.filter(|end| !run[..*end].contains("://") || !run.starts_with('<')).unwrap_or(run.len())
}

#[derive(Default)]
struct Folder {
    folded: Folded,
    place: Place,
    /// The characters of the current word, if one is open.
    letters: usize,
    is_unspaced: bool,
}

impl Folder {
    fn ascii_letters(&mut self, run: &str) {
        self.continue_word(false);
        let start = self.folded.text.len();
        self.folded.text.push_str(run);
        self.folded.text[start..].make_ascii_lowercase();
    }

    fn read(&mut self, c: char, next: Option<char>) {
        if c.is_alphanumeric() || is_combining_mark(c) {
            return self.letter(c);
        }
        let is_apostrophe = self.letters > 0 && (next.is_some_and(char::is_alphanumeric) || !self.place.is_quoted);
        self.end_word();
        match c {
            '\'' | '’' if is_apostrophe => {}
            '"' | '\'' => self.place.is_quoted ^= true,
            '“' if self.place.is_quoted => self.place.is_quoted = false,
            '“' | '„' | '‘' | '«' | '「' | '『' => self.place.is_quoted = true,
            '”' | '’' | '»' | '」' | '』' => self.place.is_quoted = false,
            ',' | ';' | ':' | '(' | ')' | '<' | '>' | '—' | '–' | '、' | '،' | '؛' => self.place.clause += 1,
            _ => {}
        }
    }

    fn letter(&mut self, c: char) {
        self.continue_word(is_written_without_spaces(c));
        let text = &mut self.folded.text;
        match c {
            'ß' => text.push_str("ss"),
            'ı' => text.push('i'),
            _ if takes_endings(c) => text.push(c),
            _ => decompose_canonical(c, |part| {
                // Accents, Arabic vowel signs and the Devanagari dot are often left out.
                if !matches!(part, '\u{0300}'..='\u{036F}' | '\u{0640}' | '\u{064B}'..='\u{065F}' | '\u{093C}') {
                    text.extend(part.to_lowercase());
                }
            }),
        }
    }

    fn continue_word(&mut self, is_unspaced: bool) {
        if is_unspaced != self.is_unspaced {
            self.end_word();
        }
        // Without spaces, two characters count as a word when distances are measured.
        if self.letters == 0 || (is_unspaced && self.letters.is_multiple_of(2)) {
            self.folded.words.push(Place { offset: self.folded.text.len(), ..self.place });
        }
        if self.letters == 0 {
            self.folded.text.push(WORD_START);
        }
        (self.letters, self.is_unspaced) = (self.letters + 1, is_unspaced);
    }

    fn end_word(&mut self) {
        if std::mem::take(&mut self.letters) > 0 {
            self.folded.text.push(WORD_END);
        }
    }

    fn entity(&mut self, concepts: Concepts) {
        self.end_word();
        self.folded.entities.push((self.folded.words.len(), concepts));
        self.continue_word(false);
        self.end_word();
    }
}
