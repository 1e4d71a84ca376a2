//! `assay diff`: the change between two saved surfaces.

use std::path::Path;

use anyhow::Context as _;
use assay_core::{
    drift::{self, Circumstances, DriftClass},
    probe::State,
    surface::{List, Listing, Surface},
};
use assay_probe::mcp::{self, Outcome};

use crate::{
    Exit, changes, markdown,
    settings::{Format, Settings},
    terminal,
};

pub(crate) fn run(settings: &Settings, old: &Path, new: &Path) -> anyhow::Result<Exit> {
    let read = |path: &Path| {
        mcp::read_saved(path, settings.limits()).with_context(|| format!("cannot read {}", path.display()))
    };
    let (before, after) = (read(old)?, read(new)?);
    if let Some((path, _)) =
        [(old, &before), (new, &after)].iter().find(|(_, saved)| saved.report.state != State::Local)
    {
        terminal::error(&format!("{} holds only a part of a listing, and a part is never compared", path.display()));
        return Ok(Exit::Unobserved);
    }
    let circumstances = Circumstances::default()
        .spoken_in(before.report.protocol_version.as_deref(), after.report.protocol_version.as_deref());
    let [mut old, mut new] =
        [before, after].map(|Outcome { listing, .. }| listing.map(Listing::into_surface).unwrap_or_default());
    if keep_what_both_saved(&mut old, &mut new) {
        terminal::warn("one file has no handshake, so only the lists that it holds are compared");
    }

    let diff = drift::diff(&old, &new, circumstances);
    terminal::print(settings.format, &diff, || {
        let (changes, summary) = (changes::render(&diff, settings.verbose), changes::summary(&diff));
        match settings.format {
            _ if diff.class == DriftClass::None => "No drift: the two differ in order at most.".to_owned(),
            Format::Markdown => format!("**{summary}**\n\n{}", markdown::block(&changes, markdown::MOST_CHARACTERS)),
            _ => format!("{changes}\n{summary}."),
        }
    })?;
    Ok(if settings.drift.fails_on(diff.class) { Exit::SubjectFailed } else { Exit::Passed })
}

/// Beside `check`'s JSON, a saved `tools/list` result must not read as having lost its prompts. Returns whether
/// they are such a pair.
fn keep_what_both_saved(old: &mut Surface, new: &mut Surface) -> bool {
    let is_bare = |surface: &Surface| surface.server_info.is_null() && surface.capabilities.is_null();
    let (bare, full) = match (is_bare(old), is_bare(new)) {
        (true, false) => (old, new),
        (false, true) => (new, old),
        _ => return false,
    };
    let is_empty = bare.tally().is_empty();
    for &list in List::ALL.iter().filter(|list| bare.list(**list).is_empty() && !(is_empty && **list == List::Tools)) {
        full.list_mut(list).clear();
    }
    full.server_info.take();
    full.capabilities.take();
    if bare.instructions.is_null() {
        full.instructions.take();
    }
    true
}
