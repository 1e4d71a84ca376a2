//! Who Assay says that it is, in a handshake. The User-Agent always names Assay.

use serde_json::{Value, json};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Client {
    /// Another name than our own.
    alias: Option<String>,
    is_capable: bool,
}

impl Client {
    /// A client of another name, which declares what an agent's would.
    pub(super) fn second(name: &str) -> Self {
        Self { alias: Some(name.to_owned()), is_capable: true }
    }

    /// Our own name, with the second client's capabilities.
    pub(super) fn capable() -> Self {
        Self { alias: None, is_capable: true }
    }

    pub(super) fn info(&self) -> Value {
        match &self.alias {
            Some(name) => json!({ "name": name, "version": "1.0.0" }),
            None => json!({ "name": "mcp-assay", "version": env!("CARGO_PKG_VERSION") }),
        }
    }

    pub(super) fn capabilities(&self) -> Value {
        if self.is_capable { json!({ "elicitation": {}, "roots": {}, "sampling": {} }) } else { json!({}) }
    }
}
