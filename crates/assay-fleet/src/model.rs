//! A model behind OpenAI's chat completions, which gives every tool the same marks.

use serde_json::{Value, json};

use crate::http::{Reply, Request};

const DIMENSIONS: [&str; 6] = [
    "purpose_clarity",
    "usage_guidelines",
    "behavioral_transparency",
    "parameter_semantics",
    "conciseness_structure",
    "contextual_completeness",
];

/// The definition that `request` asks about.
pub fn definition(request: &Request) -> Value {
    serde_json::from_str(request.json["messages"][1]["content"].as_str().unwrap_or_default()).unwrap_or_default()
}

pub fn marks(score: u8, quote: &str) -> Value {
    let mark = json!({ "quote": quote, "reason": "It <b>reads</b> so.", "score": score, "edit": "Say more." });
    DIMENSIONS.map(|name| (name, mark.clone())).into_iter().chain([("contradicts_annotations", false.into())]).collect()
}

pub fn completion(content: impl ToString) -> Reply {
    let message = json!({ "role": "assistant", "content": content.to_string() });
    Reply::json(
        json!({ "object": "chat.completion", "choices": [{ "index": 0, "message": message, "finish_reason": "stop" }] }),
    )
}

/// `score` on every dimension, with the description as its quote.
pub fn answer(request: &Request, score: u8) -> Reply {
    match request.path.as_str() {
        "/v1/chat/completions" => {
            completion(marks(score, definition(request)["description"].as_str().unwrap_or_default()))
        }
        _ => Reply::status(404),
    }
}
