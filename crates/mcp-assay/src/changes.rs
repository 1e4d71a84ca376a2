//! A diff in words, for a terminal.

use std::fmt::Write as _;

use anstyle::{AnsiColor, Style};
use assay_core::{
    drift::{self, Diff, DriftClass, Piece},
    text::{counted, visible},
};
use serde_json::Value;

use crate::terminal::{BAD, BOLD, CAUTION, DIM};

const REMOVED: Style = AnsiColor::Red.on_default();
const ADDED: Style = AnsiColor::Green.on_default();
/// Unchanged text is cut to this many characters on each side of a change.
const CONTEXT: usize = 60;
const SHOWN_CHANGES: usize = 50;

pub(crate) fn class_style(class: DriftClass) -> Style {
    match class {
        DriftClass::None | DriftClass::Volatile => DIM,
        DriftClass::Text | DriftClass::Additive => BOLD,
        DriftClass::Breaking => CAUTION,
        DriftClass::Sensitive | DriftClass::Injection => BAD,
    }
}

/// "text drift: 2 changes, under the same version"
pub(crate) fn summary(diff: &Diff) -> String {
    let version = if diff.silent { ", under the same version" } else { "" };
    format!("{} drift: {}{version}", diff.class, counted(diff.changes.len() as u64, "change"))
}

pub(crate) fn render(diff: &Diff, is_verbose: bool) -> String {
    let (mut text, shown) = (String::new(), if is_verbose { usize::MAX } else { SHOWN_CHANGES });
    for change in diff.changes.iter().take(shown) {
        let style = class_style(change.class);
        let _ = writeln!(text, "{style}{:<10}{style:#}{}", change.class, visible(&change.summary));
        // What is gone can no longer say anything.
        let before =
            change.before.as_ref().filter(|before| is_verbose || change.after.is_some() || !before.is_object());
        text.push_str(&sides(before, change.after.as_ref(), is_verbose));
    }
    if let Some(more @ 1..) = diff.changes.len().checked_sub(shown) {
        let _ = writeln!(text, "{DIM}And {}; --verbose shows all.{DIM:#}", counted(more as u64, "lesser change"));
    }
    text
}

/// Lines that begin with `-` and `+`. Text that differs is never cut.
pub(crate) fn sides(before: Option<&Value>, after: Option<&Value>, is_whole: bool) -> String {
    let mut text = String::new();
    for ((sign, style), pieces) in [('-', REMOVED), ('+', ADDED)].into_iter().zip(drift::marked(before, after)) {
        if pieces.is_empty() {
            continue;
        }
        let _ = write!(text, "  {style}{sign}{style:#} ");
        for (index, Piece { text: piece, differs, .. }) in pieces.iter().enumerate() {
            let piece =
                if *differs || is_whole { piece.clone() } else { abridged(piece, index > 0, index + 1 < pieces.len()) };
            let mark = if *differs { style } else { Style::new() };
            let piece = visible(&piece).replace('\n', &format!("{mark:#}\n  {style}{sign}{style:#} {mark}"));
            let _ = write!(text, "{mark}{piece}{mark:#}");
        }
        text.push('\n');
    }
    text
}

fn abridged(text: &str, keeps_start: bool, keeps_end: bool) -> String {
    let length = text.chars().count();
    let [start, end] = [keeps_start || !keeps_end, keeps_end].map(|is_kept| if is_kept { CONTEXT } else { 0 });
    if length <= start + end + CONTEXT {
        return text.to_owned();
    }
    text.chars().take(start).chain(['…']).chain(text.chars().skip(length - end)).collect()
}
