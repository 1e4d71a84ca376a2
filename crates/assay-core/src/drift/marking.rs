//! The words in which the two sides of a change differ.

use serde_json::Value;
use similar::{Algorithm, DiffTag};

/// Beyond this many words between the common start and end, all of them are marked. The search is quadratic.
const MOST_COMPARED: usize = 3000;

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Piece {
    pub text: String,
    pub differs: bool,
}

/// The text before and the text after. A side that the change does not have is empty.
pub fn marked(before: Option<&Value>, after: Option<&Value>) -> [Vec<Piece>; 2] {
    // `"5"` and `5` must not look alike.
    let is_text = [before, after].into_iter().flatten().all(Value::is_string);
    let [before, after] = [before, after].map(|side| match side {
        None => String::new(),
        Some(Value::String(text)) if is_text && !text.is_empty() => text.clone(),
        Some(other) if other.to_string().len() < 100 => other.to_string(),
        Some(other) => format!("{other:#}"),
    });
    let [old, new] = [&before, &after].map(|text| words(text));
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let middles = [&old, &new].map(|words| &words[start..words.len() - end]);
    let steps = match middles[0].len() + middles[1].len() > MOST_COMPARED {
        true => vec![(DiffTag::Replace, 0..middles[0].len(), 0..middles[1].len())],
        false => similar::capture_diff_slices(Algorithm::Myers, middles[0], middles[1])
            .iter()
            .map(|step| step.as_tag_tuple())
            .collect(),
    };
    [0, 1].map(|side| {
        let mut pieces = Vec::new();
        if [&old, &new][side].is_empty() {
            return pieces;
        }
        push(&mut pieces, old[..start].concat(), false);
        for (tag, in_old, in_new) in &steps {
            let text = middles[side][[in_old, in_new][side].clone()].concat();
            // A space that two different passages share would only break the mark up.
            let differs = *tag != DiffTag::Equal || text.trim().is_empty();
            push(&mut pieces, text, differs);
        }
        push(&mut pieces, old[old.len() - end..].concat(), false);
        pieces
    })
}

fn push(pieces: &mut Vec<Piece>, text: String, differs: bool) {
    match pieces.last_mut() {
        Some(last) if last.differs == differs => last.text.push_str(&text),
        // An empty mark keeps the place at which the other side has more.
        _ if text.is_empty() && !differs => {}
        _ => pieces.push(Piece { text, differs }),
    }
}

/// Runs of letters and digits, and each other character by itself.
fn words(text: &str) -> Vec<&str> {
    let is_in_a_word = |c: char| (c.is_alphanumeric() || c == '_') && !crate::text::is_written_without_spaces(c);
    let (mut words, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|c| !is_in_a_word(c)).unwrap_or(rest.len()).max(first.len_utf8());
        let (word, after) = rest.split_at(length);
        words.push(word);
        rest = after;
    }
    words
}
