//! Writing a surface as RFC 8785 JSON in one pass. Stored hashes depend on every byte of it.

use serde_json::{Map, Value};

use super::{Surface, field};
use crate::json;

/// What a value is, which decides which of its lists are sets.
#[derive(Clone, Copy)]
enum Role {
    Data,
    Tool,
    Schema,
    /// A map from names, which may be spelt like keywords, to schemas.
    NamedSchemas,
    Set,
}

impl Role {
    fn of_field(self, key: &str, value: &Value) -> Self {
        match (self, key, value) {
            (Self::Schema, "required" | "enum" | "type", Value::Array(_)) => Self::Set,
            // These hold data, whose order is meant.
            (Self::Schema, "default" | "const" | "examples" | "example", _) => Self::Data,
            (
                Self::Schema,
                "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions",
                Value::Object(_),
            ) => Self::NamedSchemas,
            (Self::Schema | Self::NamedSchemas, ..) | (Self::Tool, "inputSchema" | "outputSchema", _) => Self::Schema,
            _ => Self::Data,
        }
    }
}

pub(super) fn of(surface: &Surface) -> Vec<u8> {
    let mut out = b"{\"capabilities\":".to_vec();
    write(&surface.capabilities, Role::Data, &mut out);
    if !surface.extra.is_empty() {
        out.extend(b",\"extra\":");
        write_object(&surface.extra, Role::Data, &mut out);
    }
    out.extend(b",\"instructions\":");
    write(&surface.instructions, Role::Data, &mut out);
    for (key, items) in [
        ("prompts", &surface.prompts),
        ("resource_templates", &surface.resource_templates),
        ("resources", &surface.resources),
    ] {
        out.extend(format!(",\"{key}\":").bytes());
        write_sorted(items, Role::Data, |item| field(item, "name"), &mut out);
    }
    out.extend(b",\"server_info\":");
    write(&surface.server_info, Role::Data, &mut out);
    out.extend(b",\"tools\":");
    write_sorted(&surface.tools, Role::Tool, |item| field(item, "name"), &mut out);
    out.push(b'}');
    out
}

pub(super) fn of_tool(tool: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    write(tool, Role::Tool, &mut out);
    out
}

fn write(value: &Value, role: Role, out: &mut Vec<u8>) {
    match (value, role) {
        (Value::Object(fields), _) => write_object(fields, role, out),
        (Value::Array(items), Role::Set) => write_sorted(items, Role::Data, |_| "", out),
        (Value::Array(items), _) => {
            let role = if matches!(role, Role::Schema) { role } else { Role::Data };
            write_each(*b"[]", items, out, |item, out| write(item, role, out));
        }
        (Value::Number(_), _) => out.extend(json::canonical(value)),
        // For strings and literals, serde_json's own output is the canonical one.
        _ => serde_json::to_writer(out, value).expect("writing to memory cannot fail"),
    }
}

fn write_object(fields: &Map<String, Value>, role: Role, out: &mut Vec<u8>) {
    let mut fields: Vec<_> = fields.iter().collect();
    fields.sort_unstable_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
    write_each(*b"{}", fields, out, |(key, value), out| {
        serde_json::to_writer(&mut *out, key).expect("writing to memory cannot fail");
        out.push(b':');
        write(value, role.of_field(key, value), out);
    });
}

/// By `name`, and then by their own bytes.
fn write_sorted(items: &[Value], role: Role, name: fn(&Value) -> &str, out: &mut Vec<u8>) {
    let written = items.iter().map(|item| {
        let mut bytes = Vec::new();
        write(item, role, &mut bytes);
        (name(item), bytes)
    });
    let mut written: Vec<_> = written.collect();
    written.sort_unstable();
    write_each(*b"[]", written, out, |(_, bytes), out| out.extend(bytes));
}

fn write_each<T>(
    [open, close]: [u8; 2],
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>),
) {
    out.push(open);
    for (index, item) in items.into_iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        write(item, out);
    }
    out.push(close);
}
