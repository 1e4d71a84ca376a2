//! Removing every order that carries no meaning, so that what is left can be compared with `==`.

use serde_json::Value;

use crate::surface::Surface;

/// The canonical form, and beyond it the branches of a union and a prompt's arguments. Stored hashes keep
/// those in the order in which they were served.
pub(super) fn without(surface: &Surface) -> Surface {
    let mut surface = surface.in_canonical_order();
    for tool in &mut surface.tools {
        for key in ["inputSchema", "outputSchema"] {
            tool.get_mut(key).into_iter().for_each(sort_branches);
        }
    }
    surface.prompts.iter_mut().filter_map(|prompt| prompt.get_mut("arguments")).for_each(sort);
    surface
}

fn sort(list: &mut Value) {
    if let Value::Array(items) = list {
        items.sort_by_cached_key(Value::to_string);
    }
}

fn sort_branches(schema: &mut Value) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(sort_branches),
        Value::Object(keywords) => {
            for (key, value) in keywords {
                match (key.as_str(), &mut *value) {
                    ("default" | "const" | "enum" | "examples" | "example", _) => {}
                    ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(named)) => {
                        named.values_mut().for_each(sort_branches);
                    }
                    ("anyOf" | "oneOf" | "allOf", _) => {
                        sort_branches(value);
                        sort(value);
                    }
                    _ => sort_branches(value),
                }
            }
        }
        _ => {}
    }
}
