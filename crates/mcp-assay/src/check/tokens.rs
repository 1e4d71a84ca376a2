//! What a listing costs in a model's context.

use assay_core::{json, surface::field};
use serde::Serialize;
use serde_json::{Value, json};

/// A long run of one character takes the tokenizer far more than linear time.
const LONGEST_PIECE: usize = 4096;

#[derive(Serialize)]
pub(super) struct ContextTokens {
    pub(super) tokenizer: &'static str,
    pub(super) total: usize,
    pub(super) instructions: usize,
    /// In the order of the listing.
    pub(super) tools: Vec<ToolTokens>,
}

#[derive(Serialize)]
pub(super) struct ToolTokens {
    pub(super) name: String,
    pub(super) tokens: usize,
}

impl ContextTokens {
    /// A tool is counted as the compact JSON of the three fields that clients pass to a model.
    pub(super) fn of(tools: &[Value], instructions: &Value) -> Self {
        let tools = tools.iter().map(|tool| {
            let given =
                ["name", "description", "inputSchema"].into_iter().filter_map(|key| Some((key, tool.get(key)?)));
            let passed: Value = given.map(|(key, value)| (key, json!(value))).collect();
            ToolTokens { name: field(tool, "name").to_owned(), tokens: count(&json::compact(&passed)) }
        });
        let (tools, instructions): (Vec<_>, _) = (tools.collect(), instructions.as_str().map_or(0, count));
        let total = instructions + tools.iter().map(|tool| tool.tokens).sum::<usize>();
        Self { tokenizer: "o200k_base", total, instructions, tools }
    }
}

fn count(mut text: &str) -> usize {
    let mut tokens = 0;
    while !text.is_empty() {
        let most = text.floor_char_boundary(LONGEST_PIECE);
        // A token begins with its space, so a cut before one changes nothing.
        let end = text[..most].rfind(' ').filter(|at| most < text.len() && *at > most / 2).unwrap_or(most);
        tokens += tiktoken_rs::o200k_base_singleton().encode_ordinary(&text[..end]).len();
        text = &text[end..];
    }
    tokens
}
