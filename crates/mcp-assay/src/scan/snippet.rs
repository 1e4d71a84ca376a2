//! The line that a finding is on, with every possible secret masked.

use aho_corasick::AhoCorasick;
use assay_core::{
    redact::MASK,
    rules::Span,
    secrets,
    text::{shorten, visible},
};
use assay_lint::{
    SourceText,
    config::{self, Config},
};

use super::report::SHORTEST_SECRET;
use crate::findings::Snippet;

/// Of a longer line only the finding itself is shown: it may be a whole minified file.
const LONGEST_LINE: usize = 200;
const LONGEST_PART: usize = 100;

/// Whatever in a file could be a secret.
pub(super) struct Secrets<'a> {
    /// Each with the place of the string that holds it, in the file's order.
    placed: Vec<(&'a str, &'a Span)>,
    /// Finds the longer ones where they are repeated.
    anywhere: Option<AhoCorasick>,
}

impl<'a> Secrets<'a> {
    pub(super) fn of(config: &'a Config) -> Self {
        let settings = config.servers.iter().map(|server| &server.entry.settings).chain([&config.loose]);
        let mut placed: Vec<_> = settings.flat_map(|settings| config::possible_secrets(settings)).collect();
        placed.sort_by_key(|(_, holder)| holder.start);
        let long = placed.iter().map(|(secret, _)| secret).filter(|secret| secret.len() >= SHORTEST_SECRET);
        Self { anywhere: AhoCorasick::new(long).ok(), placed }
    }

    /// The parts of `text[shown]` to mask.
    fn within(&self, text: &str, shown: &Span) -> Vec<Span> {
        let part = &text[shown.clone()];
        let repeats =
            self.anywhere.iter().flat_map(|secrets| secrets.find_overlapping_iter(part)).map(|found| found.range());
        let mut masks: Vec<_> =
            repeats.chain(secrets::maskable("", part)).map(|it| shown.start + it.start..shown.start + it.end).collect();
        let first = self.placed.partition_point(|(_, holder)| holder.end <= shown.start);
        for (secret, holder) in self.placed[first..].iter().take_while(|(_, holder)| holder.start < shown.end) {
            // With escapes, or over several lines, the secret is not spelt here as it is read.
            let is_masked = secret.len() >= SHORTEST_SECRET
                && text[holder.start.max(shown.start)..holder.end.min(shown.end)].contains(secret);
            masks.extend((!is_masked).then(|| (*holder).clone()));
        }
        masks
    }
}

pub(super) fn of(source: &SourceText, span: &Span, secrets: &Secrets) -> Snippet {
    let (text, line) = (source.as_str(), source.line_around(span.start));
    let span = span.start.min(line.end)..span.end.min(line.end);
    let is_whole = line.len() <= LONGEST_LINE;
    let shown = if is_whole {
        line.end - text[line.clone()].trim_start().len().max(line.end - span.start)..line.end
    } else {
        span.start..text.floor_char_boundary(span.end.min(span.start + LONGEST_LINE * 2))
    };
    let span = span.start..span.end.min(shown.end);

    let masks = secrets.within(text, &shown);
    let part = |range: Span| {
        let (mut part, mut was_masked) = (String::new(), false);
        for (at, c) in text[range.clone()].char_indices() {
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
