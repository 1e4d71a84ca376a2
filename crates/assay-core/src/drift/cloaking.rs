//! Whether a server tells two clients different things.

use std::collections::HashSet;

use super::{Circumstances, Diff, DriftClass};
use crate::{
    rules::{self, Finding},
    surface::{List, Surface},
};

/// What the second client is told that the first is not, if that is `text` or above. `capable` is the listing
/// for the first client's name with the second's capabilities: what it has too follows from those.
pub fn difference(first: &Surface, second: &Surface, capable: Option<&Surface>) -> Option<Diff> {
    // A server's capabilities answer the client's, and its version says only which machine answered.
    let mut second = Surface { capabilities: first.capabilities.clone(), ..second.clone() };
    if let Some((version, first)) = second.server_info.get_mut("version").zip(first.server_info.get("version")) {
        version.clone_from(first);
    }
    for &list in List::ALL {
        let names = |surface: &Surface| -> HashSet<String> {
            surface.list(list).iter().map(|item| list.identity(item).to_owned()).collect()
        };
        let (usual, unlocked) = (names(first), capable.map(names).unwrap_or_default());
        second.list_mut(list).retain(|item| {
            let is_extra = unlocked.contains(list.identity(item)) && !usual.contains(list.identity(item));
            !is_extra || rules::text::examine_definition(list, item).iter().any(Finding::is_credible)
        });
    }
    Some(super::diff(first, &second, Circumstances::default())).filter(|diff| diff.class >= DriftClass::Text)
}

/// The finding for such a difference, and those in the text that only the second client gets.
pub fn findings(difference: &Diff) -> Vec<Finding> {
    [rules::drift::cloaking(difference)].into_iter().chain(difference.findings.iter().cloned()).collect()
}
