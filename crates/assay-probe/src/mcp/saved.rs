//! A listing that someone saved to a file.

use std::{
    collections::HashMap,
    io::{self, Read},
    path::Path,
};

use assay_core::{
    json,
    probe::{Reason, Report, State},
    surface::{List, Listing},
};
use serde_json::{Value, value::RawValue};

use super::{Decoder, Outcome, rpc};
use crate::{Limits, limits};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum UnreadableListing {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{0}")]
    Content(String),
}

/// Reads a `tools/list` result, the JSON-RPC response or event stream around one, a bare array of
/// tools, or the JSON that `assay check` prints.
pub fn read_saved(path: &Path, limits: Limits) -> Result<Outcome, UnreadableListing> {
    let content = |problem: &str| UnreadableListing::Content(problem.to_owned());
    let mut bytes = Vec::new();
    crate::open_text(path)?.take(limits.listing_bytes as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limits.listing_bytes {
        return Err(content(&limits::exceeded("it", limits::size(limits.listing_bytes), "max-listing-bytes").detail));
    }
    let mut decoder = Decoder::default();
    if !matches!(bytes.trim_ascii_start(), [b'{' | b'[', ..]) {
        decoder.feed(&bytes);
    }
    decoder.close();
    let bytes = std::iter::from_fn(|| decoder.next_event()).last().map_or(bytes, |event| event.data);
    let text =
        String::from_utf8(bytes).map_err(|_| content("it is neither UTF-8 nor UTF-16 with a byte order mark"))?;
    if text.trim().is_empty() {
        return Err(content("it is empty"));
    }
    if json::nests_deeper_than(text.as_bytes(), limits.json_depth) {
        return Err(content(&limits::exceeded("its nesting", limits.json_depth, "max-json-depth").detail));
    }
    rpc::check_values(rpc::count_values(text.as_bytes()), &limits).map_err(|fault| content(&fault.detail))?;

    let whole: &RawValue =
        serde_json::from_str(&text).map_err(|error| content(&format!("it is not valid JSON: {error}")))?;
    let fields_of = |raw| serde_json::from_str::<HashMap<String, &RawValue>>(RawValue::get(raw)).ok();
    let mut fields = fields_of(whole).unwrap_or_else(|| HashMap::from([(List::Tools.to_string(), whole)]));
    if let Some(result) = fields.get("result").and_then(|result| fields_of(result)) {
        fields = result;
    }
    // `assay check` writes these names in snake case.
    let raw = |keys: &[&str]| keys.iter().find_map(|key| fields.get(*key)).map(|raw| raw.get());
    let value = |keys: &[&str]| raw(keys).and_then(|raw| json::parse(raw).ok()).unwrap_or(Value::Null);

    let mut listing = Listing {
        server_info: value(&["serverInfo", "server_info"]),
        capabilities: value(&["capabilities"]),
        instructions: value(&["instructions"]),
        ..Listing::default()
    };
    let mut has_a_list = false;
    for &list in List::ALL {
        let alias = if list == List::ResourceTemplates { "resource_templates" } else { list.as_str() };
        let Some(items) = raw(&[list.as_str(), alias]).filter(|items| *items != "null") else { continue };
        let items: Vec<Box<RawValue>> =
            serde_json::from_str(items).map_err(|_| content(&format!("its `{list}` is not an array")))?;
        if items.len() > limits.items {
            return Err(content(&limits::exceeded(&format!("the number of {list}"), limits.items, "max-items").detail));
        }
        if !items.is_empty() && !items.iter().any(|item| item.get().starts_with('{') && item.get().contains("\"name\""))
        {
            return Err(content(&format!("nothing in its `{list}` has a name: expected a saved tools/list result")));
        }
        listing.items[list as usize] = items;
        has_a_list = true;
    }
    if !has_a_list {
        return Err(content(match raw(&["mcpServers", "servers", "error"]) {
            _ if fields.contains_key("verdict") => "it is the report of a check that listed nothing",
            Some(_) if fields.contains_key("error") => "it holds an error response, and no listing",
            Some(_) => "it is a list of servers; give `check` one server's URL, or its command after `--`",
            None => "it has no `tools`, `resources` or `prompts`: expected a saved tools/list result",
        }));
    }

    let mut report = Report::new(State::Local);
    report.protocol_version = value(&["protocolVersion", "protocol_version"]).as_str().map(str::to_owned);
    if value(&["nextCursor"]).as_str().is_some_and(|cursor| !cursor.is_empty()) || value(&["partial"]) == true {
        report.state = State::Degraded;
        report.reason = Some(Reason::ListingFailed);
        report.detail = Some("the file holds only a part of the listing".to_owned());
    }
    Ok(Outcome { listing: Some(listing), ..report.into() })
}
