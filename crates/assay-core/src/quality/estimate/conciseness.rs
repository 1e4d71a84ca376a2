//! Does each sentence earn its place?

use super::parameters::Coverage;
use crate::{
    quality::{
        reading::{Definition, lexicon::VAGUE},
        tool::Mark,
    },
    text::counted,
};

/// What a description may spend, and how much more for each parameter.
const ALLOWED_WORDS: usize = 70;
const ALLOWED_WORDS_A_PARAMETER: usize = 8;

pub(super) const LENGTHEN: &str = "Write two or three sentences: what it does, when to use it, and what it returns.";

pub(super) fn mark(tool: &Definition, coverage: &Coverage) -> Mark {
    let prose = &tool.prose;
    let allowed = ALLOWED_WORDS + ALLOWED_WORDS_A_PARAMETER * coverage.total.min(20);
    let length = counted(prose.words as u64, "word");
    let padding = || prose.sentences.iter().filter(|sentence| sentence.is_padding || sentence.stock > 1);
    let wasted: usize = padding().map(|sentence| sentence.words).sum();
    let by_length = match prose.words {
        words if words > allowed * 3 => 2,
        words if words * 2 > allowed * 3 => 3,
        _ => 5,
    };
    let worst =
        padding().max_by_key(|sentence| sentence.words).filter(|_| prose.is_english && wasted * 4 > prose.words);
    if let Some(worst) = worst {
        let score = if wasted * 3 > prose.words * 2 { 2 } else { 3 };
        return Mark::new(score.min(by_length), format!("{wasted} of its {length} repeat, advertise or say nothing."))
            .or_edit(|| format!("Delete, or replace with a fact: {}", worst.quoted()));
    }
    if by_length < 5 {
        return Mark::new(by_length, format!("It has {length}, for {}.", counted(coverage.total as u64, "parameter")))
            .or_edit(|| format!("Cut it to about {allowed} words: keep one example, and move each parameter's details into the schema."));
    }
    match prose.news().len() {
        _ if prose.words <= 4 => Mark::new(3, format!("With {length}, it is short by omission.")),
        _ if !prose.is_english => Mark::new(4, format!("It has {length}; only its length was judged.")),
        _ if prose.opening_verb.meets(VAGUE) => Mark::new(3, "It opens with words that fit any tool.")
            .or_edit(|| "Begin with the verb for what it does, and drop “tool for”, “manage” and the like.".to_owned()),
        ..=1 => Mark::new(4, format!("It has {length}, and adds little to its name.")),
        _ if wasted > 0 || prose.sentences.iter().any(|sentence| sentence.stock > 0) => {
            Mark::new(4, format!("It has {length}, with a stock phrase or a repeat."))
        }
        _ if prose.words * 2 > allowed => Mark::new(4, format!("It has {length}, and no padding.")),
        _ => Mark::new(5, format!("It has {length}, and no padding.")),
    }
}
