//! Gathering the changes of a diff, each with its place and its sentence.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::{
    Change, DriftClass, addresses,
    place::{Place, label},
};
use crate::{
    json,
    redact::MASK,
    rules::{self, Finding, Severity},
    secrets,
};

/// Past this size, changes keep their class and lose their detail.
const MOST_BYTES: usize = 64 << 20;

pub(super) struct Log<'a> {
    changes: Vec<Change>,
    findings: Vec<Finding>,
    known: addresses::Known<'a>,
    /// Roughly the bytes of the changes so far.
    size: usize,
}

impl<'a> Log<'a> {
    pub(super) fn new(known: addresses::Known<'a>) -> Self {
        Self { changes: Vec::new(), findings: Vec::new(), known, size: 0 }
    }

    fn is_full(&self) -> bool {
        self.size > MOST_BYTES
    }

    /// Marks where the changes of one definition begin.
    pub(super) fn position(&self) -> usize {
        self.changes.len()
    }

    pub(super) fn gravest_since(&self, start: usize) -> DriftClass {
        self.changes[start..].iter().map(|change| change.class).max().unwrap_or(DriftClass::None)
    }

    /// Takes back the changes since `start` that `is_kept` refuses.
    pub(super) fn retain_since(&mut self, start: usize, is_kept: impl FnMut(&Change) -> bool) {
        let later = self.changes.split_off(start);
        self.changes.extend(later.into_iter().filter(is_kept));
    }

    /// `deed` completes a sentence about `place`.
    pub(super) fn add(
        &mut self,
        place: &Place,
        class: DriftClass,
        deed: &str,
        before: Option<&Value>,
        after: Option<&Value>,
    ) {
        self.add_at(place, place, class, deed, [before, after]);
    }

    /// The same, for a sentence about `subject` and a change further down, at `place`.
    pub(super) fn add_at(
        &mut self,
        subject: &Place,
        place: &Place,
        class: DriftClass,
        deed: &str,
        sides: [Option<&Value>; 2],
    ) {
        let (summary, is_full) = (format!("{} {deed}.", subject.subject()), self.is_full());
        let [before, after] = sides.map(|side| side.filter(|_| !is_full).cloned());
        self.size += summary.len() + place.path.len() + before.iter().chain(&after).map(json::size).sum::<usize>();
        self.changes.push(Change { path: place.path.clone(), class, summary, before, after });
    }

    /// Logs each leaf that differs, as wording.
    pub(super) fn compare(&mut self, place: &Place, old: Option<&Value>, new: Option<&Value>) {
        let (class, deed) = match (old, new) {
            _ if old == new => return,
            _ if self.is_full() => (DriftClass::Text, "changed"),
            (Some(old @ Value::Object(_)), Some(new @ Value::Object(_))) if !place.holds_data() => {
                return self.compare_fields(place, [old, new], &[]);
            }
            (Some(Value::Array(old)), Some(Value::Array(new)))
                if old.len() == new.len() && !place.holds_data() && new.iter().all(Value::is_object) =>
            {
                for (index, (old, new)) in old.iter().zip(new).enumerate() {
                    self.compare(&place.key(&index.to_string()), Some(old), Some(new));
                }
                return;
            }
            (Some(old), Some(new)) if place.is_volatile(old, new) => (DriftClass::Volatile, "changed in its figures"),
            (Some(_), Some(_)) => (DriftClass::Text, "changed"),
            (None, _) => (DriftClass::Text, if place.path == "instructions" { "were added" } else { "was added" }),
            (_, None) => (DriftClass::Text, if place.path == "instructions" { "were removed" } else { "was removed" }),
        };
        self.add(place, class, deed, old, new);
    }

    /// [`Self::compare`] on the fields of two objects, apart from `skipped`.
    pub(super) fn compare_fields(&mut self, place: &Place, [old, new]: [&Value; 2], skipped: &[&str]) {
        let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
        for key in keys.collect::<BTreeSet<_>>() {
            if old.get(key) != new.get(key) && !skipped.contains(&key.as_str()) {
                let was_full = self.is_full();
                self.compare(&place.key(key), old.get(key), new.get(key));
                if was_full {
                    break;
                }
            }
        }
    }

    /// Raises the changes since `start` whose prose in `new`, which is at `place`, names a new address.
    pub(super) fn note_addresses(&mut self, start: usize, place: &Place, new: &Value) {
        match new {
            Value::String(text) if place.is_prose() => {
                if let Some(address) = self.known.first_stranger_in(text) {
                    let remark = format!("It names a new outside address, `{}`.", label(&address));
                    self.raise(start, &place.path, DriftClass::Sensitive, &remark, text);
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.note_addresses(start, place, item)),
            Value::Object(fields) => {
                for (key, value) in fields.iter().filter(|(_, value)| addresses::may_hold_one(value)) {
                    let mut inner = place.key(key);
                    // Under `properties`, a key is a name, even if it is spelt like a keyword.
                    if place.ends_in(&["properties"]) && !place.holds_data() {
                        inner.keys.clear();
                    }
                    self.note_addresses(start, &inner, value);
                }
            }
            _ => {}
        }
    }

    /// Keeps the findings that are new, and raises the changes since `start` that brought the grave ones.
    pub(super) fn note_findings(&mut self, start: usize, old: &[Finding], new: Vec<Finding>) {
        let known: HashSet<_> = old.iter().filter(|it| it.is_credible()).map(|it| &it.id).collect();
        for finding in new.into_iter().filter(|it| it.is_credible() && !known.contains(&it.id)) {
            if finding.severity >= Severity::High {
                let (path, quote) = (finding.places.first(), finding.evidence.as_deref());
                let path = path.map_or("", String::as_str);
                self.raise(start, path, DriftClass::Injection, &finding.message, quote.unwrap_or_default());
            }
            self.findings.push(finding);
        }
    }

    /// Raises the change that brought `text` to `path`. Behind a `$ref` the paths differ, and the text tells.
    fn raise(&mut self, start: usize, path: &str, class: DriftClass, remark: &str, text: &str) {
        // A definition with thousands of changes must not cost their square.
        const LOOKED_AT: usize = 500;
        let own = || self.changes[start..].iter().take(LOOKED_AT);
        let is_above = |change: &Change| {
            path.strip_prefix(&change.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let has_text =
            |change: &Change| change.after.as_ref().and_then(Value::as_str).is_some_and(|it| it.contains(text));
        let only = (self.changes.len() == start + 1
            && !self.changes[start].after.as_ref().is_some_and(Value::is_string))
        .then_some(0);
        match own().position(is_above).or_else(|| own().position(has_text)).or(only) {
            Some(index) => {
                let change = &mut self.changes[start + index];
                if change.class < class {
                    (change.class, change.summary) = (class, format!("{} {remark}", change.summary));
                }
            }
            None => {
                let summary = format!("The text at `{}` changed. {remark}", path.replace('`', "'"));
                self.changes.push(Change {
                    path: path.to_owned(),
                    class,
                    summary,
                    before: None,
                    after: Some(text.into()),
                });
            }
        }
    }

    pub(super) fn finish(mut self) -> (Vec<Change>, Vec<Finding>) {
        let values = self.changes.iter_mut().flat_map(|change| change.before.iter_mut().chain(&mut change.after));
        values.for_each(|value| secrets::mask_tokens(value, |_| MASK.to_owned()));
        (self.changes, rules::distinct(self.findings))
    }
}
