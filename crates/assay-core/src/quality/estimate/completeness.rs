//! Is what it says enough for a tool of its complexity?

use super::{parameters::Coverage, transparency::Disclosure};
use crate::quality::{
    reading::{Definition, lexicon::*},
    tool::Mark,
};

/// With more parameters than this, a tool needs more than a sentence.
const SIMPLE_PARAMETERS: usize = 3;
const THOROUGH_NEWS: usize = 12;
/// The words of a text that has room for its purpose alone.
const SHORT: usize = 20;

pub(super) const RETURN_EDIT: &str = "Add an `outputSchema`, or: “Returns <the fields that an agent needs next>.”";

pub(super) fn mark(tool: &Definition, coverage: &Coverage, disclosures: &[Disclosure]) -> Mark {
    let (prose, states) = (&tool.prose, |kind| disclosures.iter().any(|it| it.kind.meets(kind)));
    let mut gaps: Vec<(String, &str)> = Vec::new();
    if coverage.is_mostly_unexplained() {
        gaps.push((
            format!("the meaning of {}", coverage.unexplained_names()),
            "Describe each parameter in the schema.",
        ));
    }
    // What a text in another language covers is not known, so only its length can count against it.
    if !tool.has_output_schema && prose.stating(RETURNS, 1).is_none() && (prose.is_english || prose.words < SHORT) {
        gaps.push(("what it returns".to_owned(), RETURN_EDIT));
    }
    if prose.is_english
        && !tool.only_reads()
        && !tool.has_hints()
        && !states(EFFECT | FAILURE | SCOPE)
        && prose.news().len() < THOROUGH_NEWS
    {
        gaps.push(("what a call changes".to_owned(), "Say what a call changes, and whether that can be undone."));
    }
    let is_thin = prose.news().len() < if coverage.total > SIMPLE_PARAMETERS { 4 } else { 1 };
    if is_thin {
        gaps.push((
            "any detail beyond its name".to_owned(),
            "Add a sentence on what it covers, and what it leaves out.",
        ));
    }
    if gaps.is_empty() {
        let output = if tool.has_output_schema { "an output schema" } else { "the text" };
        let inputs = if coverage.unexplained.is_empty() { "Its inputs" } else { "Half or more of its inputs" };
        return match prose.is_english {
            true => Mark::new(
                if disclosures.len() >= 3 { 5 } else { 4 },
                format!("{inputs} are explained, and {output} covers the result."),
            ),
            false => Mark::not_in_english(),
        };
    }
    let (missing, edits): (Vec<_>, Vec<_>) = gaps.into_iter().unzip();
    let score = match missing.len() {
        1 if !coverage.is_mostly_unexplained() && (disclosures.len() >= 2 || prose.detail() >= THOROUGH_NEWS) => 4,
        1 => 3,
        2 if prose.detail() >= 4 => 3,
        3 if is_thin && coverage.unexplained.len() > 1 => 1,
        2 | 3 => 2,
        _ => 1,
    };
    Mark::new(score, format!("Not found: {}.", missing.join("; "))).or_edit(|| edits.join(" "))
}
