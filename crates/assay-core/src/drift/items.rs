//! Pairing the definitions of two lists, and comparing each pair.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{DriftClass, log::Log, place::Place, schema, sensitive};
use crate::{
    rules::text::examine_definition,
    surface::{List, field},
};

type Pair<'a> = (&'a str, Option<&'a Value>, Option<&'a Value>);

/// The items that differ, by what `key` names them. A rename is a removal and an addition.
fn differing<'a>(old: &'a [Value], new: &'a [Value], key: impl Fn(&'a Value) -> &'a str) -> Vec<Pair<'a>> {
    let mut named = BTreeMap::<_, [Vec<_>; 2]>::new();
    for (side, items) in [old, new].into_iter().enumerate() {
        items.iter().for_each(|item| named.entry(key(item)).or_default()[side].push(item));
    }
    let mut pairs = Vec::new();
    for (name, [old, new]) in named {
        let (old, new) = if old.len().max(new.len()) > 1 { without_common(old, new) } else { (old, new) };
        let both = (0..old.len().max(new.len())).map(|index| (name, old.get(index).copied(), new.get(index).copied()));
        pairs.extend(both.filter(|(_, old, new)| old != new));
    }
    pairs
}

/// Several items can have one name.
fn without_common<'a>(old: Vec<&'a Value>, mut new: Vec<&'a Value>) -> (Vec<&'a Value>, Vec<&'a Value>) {
    let mut unmatched = BTreeMap::<_, Vec<_>>::new();
    old.into_iter().for_each(|item| unmatched.entry(item.to_string()).or_default().push(item));
    new.retain(|item| unmatched.get_mut(&item.to_string()).and_then(Vec::pop).is_none());
    (unmatched.into_values().flatten().collect(), new)
}

pub(super) fn compare(list: List, old: &[Value], new: &[Value], log: &mut Log) {
    for (name, old, new) in differing(old, new, |item| list.identity(item)) {
        let (place, start) = (Place::item(list, name), log.position());
        let Some(new) = new else {
            log.add(&place, DriftClass::Breaking, "was removed", old, None);
            continue;
        };
        match (old, list) {
            (None, _) => match reach_of(new).filter(|_| list == List::Tools) {
                Some(effect) => {
                    log.add(&place, DriftClass::Sensitive, &format!("is new, and {effect}"), None, Some(new))
                }
                None => log.add(&place, DriftClass::Additive, "is new", None, Some(new)),
            },
            (Some(old), _) if !old.is_object() || !new.is_object() => log.compare(&place, Some(old), Some(new)),
            (Some(old), List::Tools) => compare_tools(&place, old, new, log),
            (Some(old), List::Prompts) => compare_prompts(&place, old, new, log),
            (Some(old), _) => log.compare(&place, Some(old), Some(new)),
        }
        log.note_addresses(start, &place, new);
        let earlier = old.map(|old| examine_definition(list, old)).unwrap_or_default();
        let mut found = examine_definition(list, new);
        // A finding's place has the name, and a resource's change has its address.
        if name != field(new, "name") {
            found.iter_mut().flat_map(|finding| &mut finding.places).for_each(|path| *path = place.holding(path, new));
        }
        log.note_findings(start, &earlier, found);
    }
}

fn reach_of(new_tool: &Value) -> Option<String> {
    let takes = || schema::input_of_tool(&new_tool["inputSchema"]).map(|input| format!("takes {input}"));
    sensitive::effect_of(new_tool).map(str::to_owned).or_else(takes)
}

fn compare_tools(place: &Place, old: &Value, new: &Value, log: &mut Log) {
    log.compare_fields(place, [old, new], &["inputSchema", "annotations"]);
    let (hints, [before, after]) = (place.key("annotations"), [old, new].map(|tool| &tool["annotations"]));
    let flipped = sensitive::flipped_hints(before, after);
    for (key, deed) in &flipped {
        log.add_at(place, &hints.key(key), DriftClass::Sensitive, deed, [before.get(key), after.get(key)]);
    }
    match flipped.iter().map(|(key, _)| *key).collect::<Vec<_>>() {
        flipped if flipped.is_empty() => log.compare(&hints, old.get("annotations"), new.get("annotations")),
        flipped => log.compare_fields(&hints, [before, after], &flipped),
    }
    schema::compare(&place.key("inputSchema"), old.get("inputSchema"), new.get("inputSchema"), log);
}

fn compare_prompts(place: &Place, old: &Value, new: &Value, log: &mut Log) {
    log.compare_fields(place, [old, new], &["arguments"]);
    let start = log.position();
    let [before, after] = [old, new].map(|prompt| prompt["arguments"].as_array().map_or(&[][..], Vec::as_slice));
    for (name, old, new) in differing(before, after, |argument| field(argument, "name")) {
        let place = place.parameter("arguments", name);
        let is_required = |argument: &Value| argument["required"] == true;
        match (old, new) {
            (_, None) => log.add(&place, DriftClass::Breaking, "was removed", old, None),
            (None, Some(new)) => {
                let input = sensitive::input_of(name, field(new, "description"));
                schema::note_new_parameter(&place, input, is_required(new), new, log);
            }
            (Some(old), Some(new)) if is_required(new) && !is_required(old) => {
                log.add(&place, DriftClass::Breaking, "is now required", None, None);
                log.compare_fields(&place, [old, new], &["required"]);
            }
            _ => log.compare(&place, old, new),
        }
    }
    if log.position() == start {
        log.compare(&place.key("arguments"), old.get("arguments"), new.get("arguments"));
    }
}
