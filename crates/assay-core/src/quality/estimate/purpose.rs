//! Does it say what the tool does, and how that differs from its siblings?

use crate::quality::{
    reading::{Definition, Siblings, lexicon::*},
    tool::Mark,
};

/// With this many things said that open no sibling's description, a tool is told apart.
const DISTINCTIONS: usize = 7;
const DETAIL: usize = 6;

pub(super) fn mark(tool: &Definition, siblings: &Siblings) -> Mark {
    let prose = &tool.prose;
    let Some(first) = prose.earning().next() else {
        return Mark::new(1, "No sentence says what it does.").or_edit(|| edit(tool));
    };
    let (quote, news) = (first.quoted(), prose.news().len());
    let (detail, words) = (prose.detail(), prose.earning_words());
    let has_verb = prose.opening_verb.meets(VERB | RETURNS);
    let is_boilerplate = news == prose.lead().len() && siblings.is_boilerplate(tool);
    let mark = if (news <= 1 && words <= 3) || (news == 0 && !has_verb) || (is_boilerplate && !has_verb) {
        Mark::new(2, format!("{quote} says little more than the name."))
    } else if words <= 4 {
        Mark::new(3, format!("{quote} is too brief to say which ones, or where."))
    } else if detail == 0 && first.words <= 5 {
        Mark::new(3, format!("{quote} is hardly more than the name as a sentence."))
    } else if !has_verb && detail < DETAIL {
        Mark::new(3, format!("{quote} names no specific action."))
    } else if let Some((other, _)) = siblings.named_by(tool).next().filter(|_| has_verb) {
        Mark::new(5, format!("{quote} is specific, and the text sets it beside `{}`.", other.name.shown()))
    } else if has_verb && first.stock == 0 && detail >= DETAIL && siblings.distinctions(tool) >= DISTINCTIONS {
        Mark::new(5, format!("{quote} is specific, and the text has details that no other tool opens with."))
    } else {
        Mark::new(4, format!("{quote} says what it does."))
    };
    mark.or_edit(|| edit(tool))
}

pub(super) fn edit(tool: &Definition) -> String {
    match tool.prose.earning().next().filter(|_| tool.prose.opening_verb.meets(VERB)) {
        Some(first) => {
            let start = first.quoted();
            format!(
                "Go on from it: {} <which ones, in what system, and to what end>.”",
                start.trim_end_matches(['.', '”'])
            )
        }
        None => "Open with: “<the exact verb> <the object> in <the system>, <which ones, or to what end>.”".to_owned(),
    }
}
