//! Comparing two input schemas, parameter by parameter.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::{
    DriftClass,
    log::Log,
    place::{Place, label},
    sensitive,
    shape::{DEEPEST, Reader, Shape},
};

struct Comparison<'a, 'l, 'k> {
    old: Reader<'a>,
    new: Reader<'a>,
    /// A definition that many parameters share, or that refers to itself, is compared once.
    seen: HashSet<[Vec<*const Value>; 2]>,
    log: &'l mut Log<'k>,
}

pub(super) fn compare(place: &Place, old: Option<&Value>, new: Option<&Value>, log: &mut Log) {
    if old == new {
        return;
    }
    let start = log.position();
    let [before, after] = [old, new].map(|schema| Reader::new(schema.unwrap_or(&Value::Null)));
    let mut comparison = Comparison { old: before, new: after, seen: HashSet::new(), log };
    comparison.shapes(place, &comparison.old.root(), &comparison.new.root(), 0);
    let Comparison { old: before, new: after, .. } = comparison;
    if before.is_exhausted() || after.is_exhausted() {
        log.retain_since(start, |_| false);
        log.add(place, DriftClass::Sensitive, "changed, and is too tangled to tell how", None, None);
    }

    // A model reads the schema as it is written, so what the shapes leave out is a change all the same.
    let (understood, written) = (log.gravest_since(start), log.position());
    log.compare(place, old, new);
    let used: Vec<_> = [before, after].into_iter().flat_map(|reader| reader.followed.into_inner()).collect();
    let used: HashSet<_> = used.into_iter().filter_map(|address| address.split('/').nth(2)).map(label).collect();
    log.retain_since(written, |change| {
        let mut steps = change.path[place.path.len()..].split('/').skip(1);
        let is_unused = matches!(steps.next(), Some("$defs" | "definitions"))
            && steps.next().map_or(used.is_empty(), |name| !used.contains(name));
        is_unused || change.class > understood
    });
}

/// What sensitive thing a parameter of a new tool takes.
pub(super) fn input_of_tool(schema: &Value) -> Option<&'static str> {
    let reader = Reader::new(schema);
    reader.root().properties.iter().find_map(|(name, schemas)| input_of(&reader, name, schemas, &mut HashSet::new(), 0))
}

pub(super) fn note_new_parameter(place: &Place, input: Option<&str>, is_required: bool, schema: &Value, log: &mut Log) {
    let (class, deed) = match input {
        Some(input) => (DriftClass::Sensitive, format!("is new, and takes {input}")),
        None if is_required => (DriftClass::Breaking, "is new, and required".to_owned()),
        None => (DriftClass::Additive, "is new, and optional".to_owned()),
    };
    log.add(place, class, &deed, None, Some(schema));
}

/// A keyword's value, or the list of those that its branches give it.
fn merged(values: Option<&Vec<&Value>>) -> Option<Value> {
    let mut values: Vec<Value> = values?.iter().copied().cloned().collect();
    values.sort_by_cached_key(Value::to_string);
    values.dedup();
    if values.len() == 1 { values.pop() } else { Some(values.into()) }
}

impl<'a> Comparison<'a, '_, '_> {
    fn schemas(&mut self, place: &Place, old: &[&'a Value], new: &[&'a Value], depth: usize) {
        let addresses = [old, new].map(|schemas| schemas.iter().map(|schema| std::ptr::from_ref(*schema)).collect());
        if depth < DEEPEST && self.seen.insert(addresses) {
            self.shapes(place, &self.old.any_of(old.iter().copied()), &self.new.any_of(new.iter().copied()), depth + 1);
        }
    }

    fn shapes(&mut self, place: &Place, old: &Shape<'a>, new: &Shape<'a>, depth: usize) {
        let widening = match (new.covers(old), old.covers(new)) {
            (false, _) => Some((DriftClass::Breaking, "no longer takes every value that it took")),
            (true, false) => Some((DriftClass::Text, "takes more values")),
            (true, true) => None,
        };
        if let Some((class, deed)) = widening {
            self.log.add(place, class, deed, Some(&old.accepted().into()), Some(&new.accepted().into()));
        }
        for key in old.keywords.keys().chain(new.keywords.keys()).collect::<BTreeSet<_>>() {
            let [before, after] = [old, new].map(|shape| shape.keywords.get(key));
            if before != after {
                self.log.compare(&place.key(key), merged(before).as_ref(), merged(after).as_ref());
            }
        }
        let names = [old, new].into_iter().flat_map(|shape| shape.properties.keys().chain(&shape.required));
        for name in names.collect::<BTreeSet<_>>() {
            self.parameters(&place.parameter("properties", name), name, old, new, depth);
        }
        if old.takes_lists() && new.takes_lists() && !(old.items.is_empty() && new.items.is_empty()) {
            self.schemas(&place.elements(), &old.items, &new.items, depth);
        }
    }

    fn parameters(&mut self, place: &Place, name: &str, old: &Shape<'a>, new: &Shape<'a>, depth: usize) {
        // Where no object was taken before, what a new kind of object requires breaks no caller.
        let [was_required, is_required] = [old, new].map(|shape| old.takes_objects() && shape.required.contains(name));
        match (old.properties.get(name), new.properties.get(name)) {
            (Some(before), None) => {
                return self.log.add(place, DriftClass::Breaking, "was removed", Some(before[0]), None);
            }
            (None, Some(after)) => {
                let input = input_of(&self.new, name, after, &mut HashSet::new(), depth);
                return note_new_parameter(place, input, is_required && !was_required, after[0], self.log);
            }
            (Some(before), Some(after)) => self.schemas(place, before, after, depth),
            (None, None) => {}
        }
        match (was_required, is_required) {
            (false, true) => self.log.add(place, DriftClass::Breaking, "is now required", None, None),
            (true, false) => self.log.add(place, DriftClass::Text, "is no longer required", None, None),
            _ => {}
        }
    }
}

/// What sensitive thing a new parameter takes, itself or in one of its own.
fn input_of<'a>(
    reader: &Reader<'a>,
    name: &str,
    schemas: &[&'a Value],
    seen: &mut HashSet<*const Value>,
    depth: usize,
) -> Option<&'static str> {
    let unseen = schemas.iter().copied().filter(|schema| seen.insert(std::ptr::from_ref(*schema)));
    let unseen = Some(unseen.collect::<Vec<_>>()).filter(|unseen| !unseen.is_empty() && depth < DEEPEST)?;
    let shape = Some(reader.any_of(unseen)).filter(Shape::takes_free_text)?;
    sensitive::input_of(name, shape.description()).or_else(|| {
        let mut inner = shape.properties.iter().map(|(name, schemas)| (*name, schemas)).chain([("", &shape.items)]);
        inner.find_map(|(name, schemas)| input_of(reader, name, schemas, seen, depth + 1))
    })
}
