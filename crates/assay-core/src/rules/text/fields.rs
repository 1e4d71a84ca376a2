//! Every string of a definition that a model reads, with where it stands.

use serde_json::Value;

/// Keys whose values are for programs.
const UNREAD: &[&str] = &["$schema", "$ref", "$id", "mimeType", "icons"];

pub(super) struct Field<'a> {
    /// The keys down to it.
    pub(super) path: Vec<&'a str>,
    pub(super) text: &'a str,
    /// Whether the text is the name of a parameter or a definition, and so has no spaces.
    pub(super) is_name: bool,
}

impl Field<'_> {
    /// The name of the parameter that it belongs to.
    pub(super) fn parameter(&self) -> Option<&str> {
        let at = self.path.iter().rposition(|key| *key == "properties")?;
        self.path.get(at + 1).copied()
    }

    pub(super) fn is_input(&self) -> bool {
        matches!(self.path.first(), Some(&("inputSchema" | "arguments")))
    }
}

/// The description comes first, since it says what the definition is about.
pub(super) fn of(definition: &Value) -> Vec<Field<'_>> {
    let mut fields = Vec::new();
    collect(definition, &mut Vec::new(), &mut fields);
    fields.sort_by(|a, b| a.path.cmp(&b.path));
    fields.sort_by_key(|field| field.path != ["description"]);
    fields
}

fn collect<'a>(value: &'a Value, path: &mut Vec<&'a str>, fields: &mut Vec<Field<'a>>) {
    // A plain word can say nothing, and most strings of a schema are one.
    let can_speak = |text: &str| text.len() > 11 || !text.bytes().all(|byte| byte.is_ascii_graphic());
    match value {
        Value::String(text) if can_speak(text) => {
            fields.push(Field { path: path.clone(), text, is_name: path.last() == Some(&"name") });
        }
        Value::Array(items) => items.iter().for_each(|item| collect(item, path, fields)),
        Value::Object(entries) => {
            let holds_names = path.last() == Some(&"properties");
            for (key, value) in entries.iter().filter(|(key, _)| holds_names || !UNREAD.contains(&key.as_str())) {
                path.push(key);
                if can_speak(key) && (holds_names || key.contains(|c: char| !c.is_ascii_alphanumeric())) {
                    fields.push(Field { path: path.clone(), text: key, is_name: true });
                }
                collect(value, path, fields);
                path.pop();
            }
        }
        _ => {}
    }
}
