//! The parameters of an input schema, however odd it is.

use serde_json::Value;

use crate::{surface::field, text};

const MOST_PARAMETERS: usize = 500;
/// References can multiply each other, so the parts that are visited are counted.
const MOST_STEPS: usize = 5000;
const LONGEST_COMPARED: usize = 200;
const DEEPEST: usize = 16;

pub(in crate::quality) struct Parameter<'a> {
    pub(in crate::quality) name: &'a str,
    pub(in crate::quality) is_required: bool,
    /// Whether the schema says more of it than its name does.
    pub(in crate::quality) is_described: bool,
    /// Whether the schema shows what a value looks like.
    pub(in crate::quality) has_example: bool,
}

#[derive(Default)]
pub(in crate::quality) struct Schema<'a> {
    pub(in crate::quality) parameters: Vec<Parameter<'a>>,
    /// Whether there is no schema to read, as opposed to one without parameters.
    pub(in crate::quality) is_absent: bool,
    pub(in crate::quality) notes: Vec<&'static str>,
}

struct Reader<'a> {
    root: &'a Value,
    steps: usize,
    notes: Vec<&'static str>,
}

impl<'a> Schema<'a> {
    pub(super) fn read(root: &'a Value) -> Self {
        let absent = |note| Self { is_absent: true, notes: vec![note], ..Self::default() };
        match root {
            Value::Null => return absent("It has no input schema."),
            Value::Object(_) => {}
            _ => return absent("Its input schema is not an object."),
        }
        let mut reader = Reader { root, steps: 0, notes: Vec::new() };
        let mut found = reader.properties(root);
        // Python servers often wrap all their arguments in one model.
        if let [(_, only, _)] = found[..] {
            found = Some(reader.properties(only)).filter(|inner| !inner.is_empty()).unwrap_or(found);
        }
        let parameters = found.into_iter().map(|(name, schema, is_required)| Parameter {
            name,
            is_required,
            is_described: reader.is_described(name, schema),
            has_example: has_example(schema),
        });
        let parameters: Vec<_> = parameters.collect();
        Self { is_absent: parameters.is_empty() && !reader.notes.is_empty(), parameters, notes: reader.notes }
    }
}

fn has_example(schema: &Value) -> bool {
    let Some(keywords) = schema.as_object() else { return false };
    keywords.iter().take(16).any(|(key, value)| match (key.as_str(), value.as_str()) {
        ("type", Some(kind)) => kind != "string",
        ("description", Some(text)) => {
            let start = &text[..text.floor_char_boundary(LONGEST_COMPARED)];
            ["e.g", "xample", "ormat", "YYYY"].iter().any(|sign| start.contains(sign))
        }
        (key, _) => matches!(key, "enum" | "format" | "pattern" | "examples" | "default"),
    })
}

impl<'a> Reader<'a> {
    fn note(&mut self, note: &'static str) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Calls `visit` on `schema` and on each schema that it refers to or combines.
    fn walk(&mut self, schema: &'a Value, above: &mut Vec<&'a Value>, visit: &mut impl FnMut(&mut Self, &'a Value)) {
        self.steps += 1;
        if above.iter().any(|outer| std::ptr::eq(*outer, schema)) {
            return self.note("Its input schema refers to itself, and was read once.");
        }
        if self.steps > MOST_STEPS || above.len() > DEEPEST {
            return self.note("Its input schema is too large or tangled to read whole.");
        }
        visit(self, schema);
        for (key, value) in schema.as_object().into_iter().flatten() {
            let parts = match (key.as_str(), value) {
                ("allOf" | "anyOf" | "oneOf", Value::Array(parts)) => &parts[..parts.len().min(MOST_STEPS)],
                ("$ref", Value::String(address)) => {
                    match address.strip_prefix('#').and_then(|at| self.root.pointer(at)) {
                        Some(target) => std::slice::from_ref(target),
                        None => return self.note("A `$ref` in its input schema leads nowhere."),
                    }
                }
                _ => continue,
            };
            above.push(schema);
            parts.iter().for_each(|part| self.walk(part, above, visit));
            above.pop();
        }
    }

    /// Each with its schema, and whether it is required.
    fn properties(&mut self, schema: &'a Value) -> Vec<(&'a str, &'a Value, bool)> {
        let mut found: Vec<(&str, _, _)> = Vec::new();
        self.walk(schema, &mut Vec::new(), &mut |reader, part| match &part["properties"] {
            Value::Object(named) => {
                let required =
                    part["required"].as_array().map_or(&[][..], |all| &all[..all.len().min(MOST_PARAMETERS)]);
                let earlier = found.len();
                for (name, schema) in named {
                    reader.steps += 1;
                    if found.len() == MOST_PARAMETERS || reader.steps > MOST_STEPS {
                        return reader.note("Its input schema is too large or tangled to read whole.");
                    }
                    if found[..earlier].iter().all(|(known, ..)| known != name) {
                        found.push((name, schema, required.iter().any(|it| it == name)));
                    }
                }
            }
            Value::Null => {}
            _ => reader.note("The `properties` of its input schema are not an object."),
        });
        found
    }

    fn is_described(&mut self, name: &str, schema: &'a Value) -> bool {
        let says_more = |schema: &Value| {
            let whole = field(schema, "description");
            let description = whole[..whole.floor_char_boundary(LONGEST_COMPARED)].trim();
            let is_blank = description.starts_with('<') && description.ends_with('>');
            !description.is_empty()
                && !is_blank
                && !text::letters(description).eq(text::letters(&name[..name.floor_char_boundary(LONGEST_COMPARED)]))
        };
        let mut is_described = says_more(schema);
        if !is_described {
            self.walk(schema, &mut Vec::new(), &mut |_, part| {
                is_described |= says_more(part) || says_more(&part["items"])
            });
        }
        is_described
    }
}
