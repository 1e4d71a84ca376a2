//! What a JSON Schema accepts, with `$ref`, `allOf`, `anyOf` and `oneOf` worked in.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet, HashSet},
};

use serde_json::Value;

use crate::json;

const NULL: u8 = 1;
const OBJECT: u8 = 2;
const ARRAY: u8 = 4;
const STRING: u8 = 8;
const BOOLEAN: u8 = 16;
const INTEGER: u8 = 32;
const NUMBER: u8 = 64 | INTEGER;
const ANY: u8 = 127;
/// `number` is before `integer`, which it includes.
const TYPES: [(&str, u8); 7] = [
    ("string", STRING),
    ("number", NUMBER),
    ("integer", INTEGER),
    ("boolean", BOOLEAN),
    ("object", OBJECT),
    ("array", ARRAY),
    ("null", NULL),
];
pub(super) const DEEPEST: usize = 48;
/// References can multiply each other, so the work on one schema is bounded.
const MOST_STEPS: usize = 200_000;
const BYTES_A_STEP: usize = 128;

#[derive(Clone, Default)]
pub(super) struct Shape<'a> {
    /// The types of which it takes every value.
    open: u8,
    /// The single values that it takes besides.
    values: Vec<&'a Value>,
    /// Each with its schema in every branch that has it.
    pub(super) properties: BTreeMap<&'a str, Vec<&'a Value>>,
    pub(super) required: BTreeSet<&'a str>,
    pub(super) items: Vec<&'a Value>,
    /// Every other keyword.
    pub(super) keywords: BTreeMap<&'a str, Vec<&'a Value>>,
}

/// Reads the parts of one root schema.
pub(super) struct Reader<'a> {
    root: &'a Value,
    steps: Cell<usize>,
    /// The references that were resolved.
    pub(super) followed: RefCell<BTreeSet<&'a str>>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(root: &'a Value) -> Self {
        Self { root, steps: Cell::new(0), followed: RefCell::default() }
    }

    /// A tool's arguments are an object, whether or not its schema says so.
    pub(super) fn root(&self) -> Shape<'a> {
        Shape { open: OBJECT, values: Vec::new(), ..self.any_of([self.root]) }
    }

    pub(super) fn any_of(&self, schemas: impl IntoIterator<Item = &'a Value>) -> Shape<'a> {
        self.union(schemas, &mut Vec::new())
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.steps.get() > MOST_STEPS
    }

    fn union(&self, schemas: impl IntoIterator<Item = &'a Value>, above: &mut Vec<&'a Value>) -> Shape<'a> {
        schemas.into_iter().map(|schema| self.read(schema, above)).reduce(Shape::or).unwrap_or_else(Shape::anything)
    }

    fn read(&self, schema: &'a Value, above: &mut Vec<&'a Value>) -> Shape<'a> {
        let is_cycle = above.iter().any(|outer| std::ptr::eq(*outer, schema));
        let Some(keywords) = schema.as_object().filter(|_| !is_cycle && above.len() < DEEPEST && !self.is_exhausted())
        else {
            return if schema == false { Shape::default() } else { Shape::anything() };
        };
        above.push(schema);
        let (mut shape, mut parts) = (Shape::anything(), Vec::new());
        for (key, value) in keywords {
            let steps = match (key.as_str(), value) {
                ("$defs" | "definitions" | "items" | "allOf" | "anyOf" | "oneOf", _) => 0,
                ("properties", Value::Object(named)) => named.len(),
                _ => json::size(value) / BYTES_A_STEP,
            };
            self.steps.set(self.steps.get() + 1 + steps);
            match (key.as_str(), value) {
                ("$defs" | "definitions", _) => {}
                ("$ref", Value::String(address)) if let Some(target) = self.resolve(address) => {
                    parts.push(self.read(target, above))
                }
                ("allOf", Value::Array(all)) => parts.extend(all.iter().map(|part| self.read(part, above))),
                ("anyOf" | "oneOf", Value::Array(branches)) => parts.push(self.union(branches, above)),
                ("type", _) if let Some(types) = types_named(value) => shape.open = types,
                ("enum", Value::Array(values)) => parts.push(Shape::one_of(values)),
                ("const", _) => parts.push(Shape::one_of(std::slice::from_ref(value))),
                ("properties", Value::Object(named)) => {
                    shape.properties = named.iter().map(|(name, schema)| (name.as_str(), vec![schema])).collect();
                }
                ("required", Value::Array(names)) => shape.required = names.iter().filter_map(Value::as_str).collect(),
                ("items", Value::Object(_)) => shape.items = vec![value],
                _ => drop(shape.keywords.insert(key, vec![value])),
            }
        }
        above.pop();
        if keywords.get("nullable") == Some(&Value::Bool(true)) {
            shape.open |= NULL;
        }
        parts.into_iter().fold(shape, Shape::and)
    }

    fn resolve(&self, address: &'a str) -> Option<&'a Value> {
        let target = self.root.pointer(address.strip_prefix('#')?)?;
        self.followed.borrow_mut().insert(address);
        Some(target)
    }
}

fn types_named(names: &Value) -> Option<u8> {
    let names = names.as_array().map_or(std::slice::from_ref(names), Vec::as_slice);
    names.iter().try_fold(0, |all, name| Some(all | TYPES.iter().find(|(known, _)| name == known)?.1))
}

fn type_of(value: &Value) -> u8 {
    match value {
        Value::Null => NULL,
        Value::Bool(_) => BOOLEAN,
        Value::Number(number) if number.is_f64() => NUMBER,
        Value::Number(_) => INTEGER,
        Value::String(_) => STRING,
        Value::Array(_) => ARRAY,
        Value::Object(_) => OBJECT,
    }
}

impl<'a> Shape<'a> {
    fn anything() -> Self {
        Self { open: ANY, ..Self::default() }
    }

    fn one_of(values: &'a [Value]) -> Self {
        let open = if values.contains(&Value::Null) { NULL } else { 0 };
        Self { open, values: values.iter().filter(|value| !value.is_null()).collect(), ..Self::default() }
    }

    /// A test for whether it takes a value.
    fn taker(&self) -> impl Fn(&Value) -> bool + use<'a> {
        let (open, values): (_, HashSet<_>) = (self.open, self.values.iter().copied().collect());
        move |value| type_of(value) & !open == 0 || values.contains(value)
    }

    fn and(mut self, mut other: Self) -> Self {
        let (ours, theirs) = (self.taker(), other.taker());
        self.values.append(&mut other.values);
        self.values.retain(|value| ours(value) && theirs(value));
        self.open &= other.open;
        self.required.extend(&other.required);
        self.with_parts_of(other)
    }

    fn or(mut self, mut other: Self) -> Self {
        // What a branch that is no object requires says nothing of those that are.
        match (self.open & OBJECT, other.open & OBJECT) {
            (_, 0) => {}
            (0, _) => self.required = std::mem::take(&mut other.required),
            _ => self.required.retain(|name| other.required.contains(name)),
        }
        self.open |= other.open;
        self.values.append(&mut other.values);
        self.with_parts_of(other)
    }

    fn with_parts_of(mut self, other: Self) -> Self {
        other.properties.into_iter().for_each(|(name, more)| self.properties.entry(name).or_default().extend(more));
        other.keywords.into_iter().for_each(|(key, more)| self.keywords.entry(key).or_default().extend(more));
        self.items.extend(other.items);
        self
    }

    /// Whether it takes everything that `other` takes, going by types and enums.
    pub(super) fn covers(&self, other: &Self) -> bool {
        other.open & !self.open == 0 && other.values.iter().copied().all(self.taker())
    }

    /// Whether it takes text of the caller's choosing, alone or in a list or an object.
    pub(super) fn takes_free_text(&self) -> bool {
        self.open & (STRING | ARRAY | OBJECT) != 0
    }

    pub(super) fn takes_lists(&self) -> bool {
        self.open & ARRAY != 0
    }

    pub(super) fn takes_objects(&self) -> bool {
        self.open & OBJECT != 0
    }

    pub(super) fn description(&self) -> &'a str {
        self.keywords.get("description").and_then(|texts| texts.first()?.as_str()).unwrap_or_default()
    }

    /// What it takes, as `"asc" | "desc" | null`.
    pub(super) fn accepted(&self) -> String {
        if self.open == ANY {
            return "anything".to_owned();
        }
        let values: BTreeSet<_> = self.values.iter().map(ToString::to_string).collect();
        let types = TYPES
            .iter()
            .filter(|(_, bits)| self.open & bits == *bits && (*bits != INTEGER || self.open & NUMBER != NUMBER));
        values.into_iter().chain(types.map(|(name, _)| (*name).to_owned())).collect::<Vec<_>>().join(" | ")
    }
}
