//! The line that a finding is on, with every possible secret masked.

use assay_core::{
    redact::MASK,
    rules::{Span, config::Setting},
    secrets,
    text::{shorten, visible},
};
use assay_lint::{SourceText, config};

use crate::findings::Snippet;

/// Of a longer line only the finding itself is shown: it may be a whole minified file.
const LONGEST_LINE: usize = 200;
const LONGEST_PART: usize = 100;

/// `settings` are those of the entry that `span` is in.
pub(super) fn of(source: &SourceText, span: &Span, settings: &[Setting]) -> Snippet {
    let (text, line) = (source.as_str(), source.line_around(span.start));
    let span = span.start.min(line.end)..span.end.min(line.end);
    let is_whole = line.len() <= LONGEST_LINE;
    let shown = if is_whole {
        line.end - text[line.clone()].trim_start().len().max(line.end - span.start)..line.end
    } else {
        span.clone()
    };

    let mut masks: Vec<_> = secrets::maskable("", &text[shown.clone()])
        .into_iter()
        .map(|it| shown.start + it.start..shown.start + it.end)
        .collect();
    for (secret, holder) in
        config::possible_secrets(settings).into_iter().filter(|(_, it)| it.start < shown.end && it.end > shown.start)
    {
        let literal: Vec<_> = text[holder.clone()]
            .match_indices(secret)
            .map(|(at, _)| holder.start + at..holder.start + at + secret.len())
            .collect();
        // With escapes, the secret is not spelt in the file as it is read.
        masks.extend(if literal.is_empty() { vec![holder.clone()] } else { literal });
    }
    let part = |range: Span| {
        let (mut part, mut was_masked) = (String::new(), false);
        for (at, c) in text[range.clone()].char_indices().take(LONGEST_LINE * 20) {
            let is_masked = masks.iter().any(|mask| mask.contains(&(range.start + at)));
            match (is_masked, std::mem::replace(&mut was_masked, is_masked)) {
                (false, _) => part.push(if c == '\t' { ' ' } else { c }),
                (true, false) => part.push_str(MASK),
                (true, true) => {}
            }
        }
        shorten(&visible(&part), if is_whole { LONGEST_LINE } else { LONGEST_PART }).into_owned()
    };
    let [before, after] = if is_whole {
        [part(shown.start..span.start), part(span.end..shown.end)]
    } else {
        ["… ", " …"].map(str::to_owned)
    };
    Snippet { line: source.position(span.start).line, parts: [before, part(span), after] }
}
