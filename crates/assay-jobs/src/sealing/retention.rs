//! Which snapshots are let go.

use std::collections::HashSet;

use assay_core::{Time, cadence};
use assay_seal::Kind;
use assay_store::Entry;
use chrono::Datelike;

/// Of `entries`, which are of one kind and newest first, those that are old and not the first of their period.
pub(super) fn expired(entries: &[Entry], now: Time) -> Vec<&Entry> {
    let mut periods = HashSet::new();
    let repeats = entries.iter().rev().filter(|Entry { kind, at, .. }| match kind {
        Kind::Trust => !periods.insert((at.year(), at.month())),
        Kind::Operators => !periods.insert((at.iso_week().year(), at.iso_week().week())),
        _ => false,
    });
    repeats.filter(|entry| entry.is_kept && now - entry.at > cadence::KEEP_EVERY_SNAPSHOT).collect()
}
