//! Does it say when to use the tool, when not, and what to use instead?

use crate::quality::{
    reading::{Definition, Sentence, Siblings, lexicon::*},
    tool::Mark,
};

/// A description that says this much about its subject implies when the tool fits.
const IMPLYING_DETAIL: usize = 6;

pub(super) fn mark(tool: &Definition, siblings: &Siblings) -> Mark {
    let prose = &tool.prose;
    let pointing = || siblings.named_by(tool).map(|(_, sentence)| sentence);
    let own = |cues, specifics: usize| {
        let is_filled = |it: &Sentence| it.specifics >= specifics || (it.specifics > 0 && it.words >= 9);
        prose.earning().find(|it| it.cues.meets(cues) && is_filled(it) && !siblings.is_shared(it))
    };
    let when = own(WHEN, 2).or(pointing().find(|sentence| sentence.cues.meets(SEQUENCE | WHEN)));
    let (when_not, nearest) = (own(WHEN_NOT, 1), siblings.nearest(tool));
    let instead = pointing().find(|sentence| sentence.cues.meets(INSTEAD | WHEN_NOT));
    // "The issues of one repository, by label" says when it fits.
    let is_scoped = prose.earning().next().is_some_and(|first| first.words > 10 && first.news >= 3);
    let mark = match (when, when_not, instead) {
        (Some(context), _, Some(other)) | (_, Some(context), Some(other)) | (Some(context), Some(other), _)
            if instead.is_some() || nearest.is_none() =>
        {
            let (context, other) = (context.quoted(), other.quoted());
            let quotes = if context == other { context } else { format!("{context} {other}") };
            Mark::new(5, format!("It says where its use ends: {quotes}"))
        }
        (Some(context), ..) | (_, Some(context), _) | (.., Some(context)) => {
            Mark::new(4, format!("It gives a context: {}", context.quoted()))
        }
        _ => match pointing().next().or(prose.stating(SEQUENCE | INSTEAD, 2)) {
            Some(hint) => Mark::new(3, format!("{} only implies when to use it.", hint.quoted())),
            None if prose.detail() >= IMPLYING_DETAIL || is_scoped => {
                Mark::new(3, "What it describes implies a use, but no sentence was found on when to choose it.")
            }
            None => Mark::new(2, "No sentence was found that says when to use it."),
        },
    };
    mark.or_edit(|| edit(nearest))
}

pub(super) fn edit(nearest: Option<&Definition>) -> String {
    match nearest {
        Some(other) => {
            format!("Add: “Use this when <the situation>. To <the other need>, use `{}` instead.”", other.name.shown())
        }
        None => "Add: “Use this when <the situation>. Do not use it for <what it cannot do>.”".to_owned(),
    }
}
