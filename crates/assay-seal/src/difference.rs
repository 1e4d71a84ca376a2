//! Naming the first figure in which two sets of outputs differ.

use assay_core::text::one_line;
use serde_json::Value;

/// The figures that others follow from come first, so that the cause is named and not its effect.
const LEADING: [&str; 6] = ["name", "host", "operators", "servers", "score", "index"];

pub(crate) fn first(path: &str, stated: &Value, computed: &Value) -> Option<String> {
    match (stated, computed) {
        _ if stated == computed => None,
        (Value::Object(stated), Value::Object(computed)) => {
            let mut keys = LEADING.into_iter().chain(computed.keys().map(String::as_str));
            keys.find_map(|key| first(&format!("{path}.{key}"), stated.get(key)?, computed.get(key)?))
        }
        (Value::Array(stated), Value::Array(computed)) => (0..stated.len().max(computed.len())).find_map(|index| {
            let [stated, computed] = [stated, computed].map(|items| items.get(index).unwrap_or(&Value::Null));
            // An edited input can reorder a board, so a row that stands in another's place is named as that.
            let name =
                ["name", "host"].iter().find_map(|key| stated[key].as_str().filter(|name| computed[key] == *name));
            first(&format!("{path}[{}]", name.map_or(index.to_string(), |name| one_line(name, 200))), stated, computed)
        }),
        _ => {
            let [stated, computed] = [stated, computed].map(|value| one_line(&value.to_string(), 200));
            Some(format!("{path} is {stated}, but its inputs give {computed}"))
        }
    }
}
