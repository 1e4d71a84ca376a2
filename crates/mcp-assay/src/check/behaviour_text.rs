//! What a server did in the sandbox, for people.

use std::fmt::Write as _;

use assay_core::{
    behaviour::{Behaviour, Outcome},
    text::one_line,
};

use crate::terminal::{BOLD, DIM};

const SHOWN_LINES: usize = 6;
const SHOWN_LOG_LINES: usize = 15;

pub(super) fn render(profile: &Behaviour, is_verbose: bool) -> String {
    let isolation = profile.isolation.map(|isolation| format!(" ({isolation})")).unwrap_or_default();
    let mut text = format!("{BOLD}In the sandbox{BOLD:#}{isolation} {DIM}{}{DIM:#}\n", profile.covers);
    for (title, lines, otherwise) in profile.in_words() {
        let shown = lines.iter().take(if is_verbose { usize::MAX } else { SHOWN_LINES });
        let mut rows: Vec<_> =
            shown.map(|(what, how)| format!("{} {DIM}{}{DIM:#}", one_line(what, 200), one_line(how, 400))).collect();
        match lines.len() - rows.len() {
            0 if rows.is_empty() => rows.push(otherwise.to_owned()),
            0 => {}
            more => rows.push(format!("{DIM}and {more} more; --verbose shows them{DIM:#}")),
        }
        let _ = writeln!(text, "  {DIM}{title:<11}{DIM:#}{}", rows.join(&format!("\n{:13}", "")));
    }
    if !profile.settings.is_empty() {
        let _ = writeln!(
            text,
            "  {DIM}{:<11}{DIM:#}{} {DIM}got decoy values{DIM:#}",
            "Settings",
            one_line(&profile.settings.join(", "), 400)
        );
    }
    if let Some((recipe, origin)) = profile.recipe.as_ref().zip(profile.recipe_origin).filter(|_| is_verbose) {
        let _ = writeln!(
            text,
            "\n{BOLD}Recipe{BOLD:#} {DIM}{}{DIM:#}\n{}",
            origin.meaning(),
            super::text::indented(recipe)
        );
    }
    let log: Vec<_> = profile.log.lines().collect();
    if !log.is_empty() && (is_verbose || profile.outcome != Outcome::Listed) {
        let first = if is_verbose { 0 } else { log.len().saturating_sub(SHOWN_LOG_LINES) };
        let part = if first > 0 { " its end; --verbose shows more" } else { "" };
        let _ = writeln!(
            text,
            "\n{BOLD}Build log{BOLD:#}{DIM}{part}{DIM:#}\n{}",
            super::text::indented(&log[first..].join("\n"))
        );
    }
    text
}
