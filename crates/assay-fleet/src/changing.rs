//! An MCP server whose answers can be changed while it runs.

use std::sync::{Arc, RwLock};

use serde_json::{Value, json};

use crate::{
    http::{Reply, Request, Server},
    mcp::{Mcp, Style},
};

type Answer = Box<dyn Fn(&Request) -> Reply + Send + Sync>;

pub struct Changing {
    pub server: Server,
    answer: Arc<RwLock<Answer>>,
}

/// One tool, `add`.
pub fn described(description: &str) -> Value {
    json!([{ "name": "add", "description": description, "inputSchema": { "type": "object" } }])
}

impl Changing {
    pub async fn start(tools: Value) -> Self {
        let answer = Arc::new(RwLock::<Answer>::new(Box::new(|_| Reply::status(503))));
        let shared = answer.clone();
        let server = Server::start(move |request| match request.path.starts_with("/.well-known") {
            true => Reply::status(404),
            false => shared.read().unwrap()(request),
        });
        let changing = Self { server: server.await, answer };
        changing.list(tools);
        changing
    }

    pub fn url(&self) -> String {
        self.server.url("/mcp")
    }

    /// Its version stays the same.
    pub fn list(&self, tools: Value) {
        let mcp = Mcp::new(Style::Stateless, tools);
        self.answer_with(move |request| mcp.answer(request));
    }

    /// Lists what `tools` gives for the client's name and capabilities.
    pub fn list_by_client(&self, tools: impl Fn(&str, &Value) -> Value + Send + Sync + 'static) {
        self.answer_with(move |request| {
            let meta = |key: &str| &request.json["params"]["_meta"][format!("io.modelcontextprotocol/{key}")];
            let is_listing = request.rpc() == "tools/list";
            let listed = is_listing
                .then(|| tools(meta("clientInfo")["name"].as_str().unwrap_or_default(), meta("clientCapabilities")));
            Mcp::new(Style::Modern, listed.unwrap_or_default()).answer(request)
        });
    }

    pub fn answer_with(&self, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        *self.answer.write().unwrap() = Box::new(answer);
    }
}
