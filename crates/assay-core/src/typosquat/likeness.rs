//! Whether two nearby names are a slip apart, or just two names.

use std::collections::HashSet;

use serde::Serialize;
use utoipa::ToSchema;

named_enum! {
    /// The closest first.
    #[non_exhaustive]
    pub enum Likeness {
        LookAlike = "look_alike",
        Typo = "typo",
        TypoInScope = "typo_in_scope",
        MovedScope = "moved_scope",
        Near = "near",
        OtherScope = "other_scope",
    }
}

impl Likeness {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::LookAlike => "it has look-alike letters",
            Self::Typo => "it is a slip of the keys away",
            Self::TypoInScope => "it is a slip of the keys away, in the same scope",
            Self::MovedScope => "it has the same words, but its scope is moved or swapped, so its owner can be another",
            Self::Near => "it differs by one character",
            Self::OtherScope => "it has the same name outside that scope, as a fork or an imitation would",
        }
    }
}

/// From this length on, a word has few real neighbours.
const LONG_WORD: usize = 8;
const SHORTEST_WORD: usize = 5;

fn is_separator(c: char) -> bool {
    matches!(c, '@' | '/' | '-' | '_' | '.')
}

pub(super) fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(is_separator).filter(|word| !word.is_empty())
}

pub(super) fn own_name(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

fn scope(name: &str) -> Option<&str> {
    name.rsplit_once('/').map(|(scope, _)| scope)
}

/// What a name looks like: its Unicode skeleton (UTS 39), without case or separators.
pub(super) fn look(name: &str) -> String {
    let bare = name.replace(is_separator, "");
    // `I` looks like `l` only as a capital, so case goes after the skeleton.
    let skeleton: String = unicode_security::skeleton(&bare).flat_map(char::to_lowercase).collect();
    skeleton.replace("rn", "m").replace("vv", "w")
}

pub(super) fn of(name: &str, established: &str, real_words: &HashSet<String>) -> Option<Likeness> {
    let letters = |name: &str| name.replace(is_separator, "");
    let is_same_scope = scope(name).is_some() && scope(name) == scope(established);
    let likeness = if letters(name) == letters(established) {
        if scope(name) == scope(established) { Likeness::Near } else { Likeness::MovedScope }
    } else if look(name) == look(established) {
        Likeness::LookAlike
    } else if scope(name).map(|scope| &scope[1..]) == Some(own_name(established)) {
        Likeness::MovedScope
    } else {
        let (ours, theirs): (Vec<_>, Vec<_>) = (words(name).collect(), words(established).collect());
        let changed = ours.iter().zip(&theirs).filter(|(word, meant)| word != meant);
        let slips: Option<Vec<_>> = changed.map(|(word, meant)| slip(word, meant, real_words)).collect();
        slips.filter(|_| ours.len() == theirs.len())?.into_iter().max()?
    };
    Some(if is_same_scope { Likeness::TypoInScope } else { likeness })
}

/// How `word` could be a misspelling of `meant`. A short word is one letter from many real ones, so only
/// the slips that seldom make a real word count in full.
fn slip(word: &str, meant: &str, real_words: &HashSet<String>) -> Option<Likeness> {
    if real_words.contains(word) {
        return None;
    }
    let undoubled = |word: &str| {
        let mut letters: Vec<_> = word.chars().collect();
        letters.dedup();
        letters
    };
    let edits = strsim::osa_distance(word, meant);
    let is_mechanical = edits == 1 && (strsim::levenshtein(word, meant) == 2 || undoubled(word) == undoubled(meant));
    match meant.len() {
        LONG_WORD.. if edits == 1 || meant.len() > LONG_WORD => Some(Likeness::Typo),
        _ if is_mechanical && (meant.len() >= SHORTEST_WORD || meant == "mcp") => Some(Likeness::Typo),
        SHORTEST_WORD.. if edits == 1 && word.bytes().next() == meant.bytes().next() => Some(Likeness::Near),
        _ => None,
    }
}

/// A run of a name's characters.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Mark {
    pub text: String,
    /// Whether the other name lacks it.
    pub differs: bool,
}

/// `name` in runs, with those marked that are not in its longest common subsequence with `other`.
pub fn marks(name: &str, other: &str) -> Vec<Mark> {
    let (ours, theirs): (Vec<_>, Vec<_>) = (name.chars().collect(), other.chars().collect());
    let mut common = vec![vec![0u16; theirs.len() + 1]; ours.len() + 1];
    for row in (0..ours.len()).rev() {
        for column in (0..theirs.len()).rev() {
            common[row][column] = match ours[row] == theirs[column] {
                true => common[row + 1][column + 1] + 1,
                false => common[row + 1][column].max(common[row][column + 1]),
            };
        }
    }
    let (mut marks, mut column) = (Vec::<Mark>::new(), 0);
    for (row, &letter) in ours.iter().enumerate() {
        while column < theirs.len() && theirs[column] != letter && common[row][column + 1] > common[row + 1][column] {
            column += 1;
        }
        let differs = theirs.get(column) != Some(&letter);
        column += usize::from(!differs);
        match marks.last_mut().filter(|mark| mark.differs == differs) {
            Some(mark) => mark.text.push(letter),
            None => marks.push(Mark { text: letter.to_string(), differs }),
        }
    }
    marks
}
